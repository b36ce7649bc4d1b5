"""How closely atoms belong together: by likeness, and by the paths between them."""

from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.sparse.csgraph import dijkstra
from scipy.sparse.linalg import splu

from sklearn_segclass._core.typing import Array
from sklearn_segclass.cutting._graph import AtomGraph

_COLOR_WEIGHTS = np.array([0.5, 1, 1]) / 6  # of Lab; shadows change the lightness most
_FAR = 100.0  # the length of a path from nowhere


class Ties(NamedTuple):
    """Measures on the pairs of atoms, each as an (n, n) matrix."""

    likenesses: list[Array]  # from 0 to 1, for all pairs
    contacts: list[csr_array]  # for neighbours: how easily one passes to the other
    costs: list[csr_array]  # for neighbours: how hard that is

    @classmethod
    def of(cls, graph: AtomGraph) -> Self:
        """Compare the atoms by colour, by appearance and by place."""
        colors = np.column_stack(
            [graph.colors * _COLOR_WEIGHTS, graph.color_spreads / 8]
        )
        color = _squared_distances(colors)
        look = _squared_distances(graph.looks)
        place = _squared_distances(graph.centers / np.sqrt(graph.labels.size))
        exponents = color, 4 * look, 12 * look, color / 3 + 4 * look + 30 * place
        likenesses = [np.exp(-exponent.clip(max=30)) for exponent in exponents]
        for likeness in likenesses:
            np.fill_diagonal(likeness, 0)

        color, look, place = (x[tuple(graph.pairs.T)] for x in (color, look, place))
        strengths, lengths = graph.strengths, graph.lengths
        contacts = [
            lengths,
            lengths * np.exp(-8 * strengths),
            lengths * np.exp(-4 * strengths - 4 * look) / (1 + color),
        ]
        costs = [
            strengths**3 + 0.02 * np.sqrt(place),
            strengths * np.sqrt(color) / 10 + 0.02 * np.sqrt(place),
            look + 0.02 * np.sqrt(place),
        ]
        return cls(
            likenesses,
            [_symmetric(graph, values) for values in contacts],
            [_symmetric(graph, values + 1e-6) for values in costs],
        )


def path_lengths(costs: csr_array, is_start: Array) -> Array:
    """Return the cost of the cheapest path to each atom from any of the starts."""
    starts = np.flatnonzero(is_start)
    if not len(starts):
        return np.full(len(is_start), _FAR)
    return dijkstra(costs, indices=starts, min_only=True).clip(max=_FAR)


def walk_ends(contacts: csr_array, traps: Array) -> Array:
    """Return the (n, k) chances that a random walk from each atom ends in each trap.

    `traps` is (n, k): how strongly each kind of trap holds at each atom.

    References
    ----------
    L. Grady, "Random walks for image segmentation", IEEE Transactions on Pattern
    Analysis and Machine Intelligence 28(11), 2006.
    """
    outflow = diags_array(contacts.sum(axis=1) + traps.sum(axis=1) + 1e-6)
    factors = splu((outflow - contacts).T, "MMD_AT_PLUS_A", relax=1, panel_size=1)
    return factors.solve(traps)


def _squared_distances(rows: Array) -> Array:
    rows = (rows - rows.mean(axis=0)).astype(np.float32)
    squares = np.square(rows).sum(axis=1)
    distances = rows @ (-2 * rows.T)
    distances += squares
    distances += squares[:, None]
    return distances.clip(0, out=distances)


def _symmetric(graph: AtomGraph, values: Array) -> csr_array:
    ends = graph.pairs.ravel(), graph.pairs[:, ::-1].ravel()
    return csr_array((values.repeat(2).astype(float), ends), (graph.n_atoms,) * 2)
