"""How closely atoms belong together: by likeness, and by the paths between them."""

from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csc_array, csr_array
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
        """Compare the atoms by colour, by appearance, by texture and by place."""
        colors = np.column_stack(
            [graph.colors * _COLOR_WEIGHTS, graph.color_spreads / 8]
        )
        color = _squared_distances(colors)
        look = _squared_distances(graph.looks)
        texture = _squared_distances(graph.textures)
        place = _squared_distances(graph.centers / np.sqrt(graph.labels.size))
        likenesses = [
            _likeness(color),
            _likeness(4 * look),
            _likeness(6 * look + 2 * texture),
            _likeness(color / 3 + 3 * look + texture / 2 + 30 * place),
        ]

        pairs = _numbered_pairs(graph)
        first, second = graph.pairs.T
        color, look = color[first, second], look[first, second]
        texture, step = texture[first, second], 0.02 * np.sqrt(place[first, second])
        strengths, lengths = graph.strengths, graph.lengths
        contacts = [
            lengths,
            lengths * np.exp(-8 * strengths),
            lengths * np.exp(-4 * strengths - 4 * look - texture) / (1 + color),
        ]
        costs = strengths**3, strengths * np.sqrt(color) / 10, look + texture / 10
        return cls(
            likenesses,
            [_filled(pairs, values) for values in contacts],
            [_filled(pairs, values + step) for values in costs],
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
    starts, columns = contacts.indptr, contacts.indices
    rows = np.arange(len(traps)).repeat(np.diff(starts))
    laplacian = -contacts.data
    laplacian[rows == columns] = contacts.sum(axis=1) + traps.sum(axis=1) + 1e-6
    system = csc_array((laplacian, columns, starts), contacts.shape)
    return splu(system, "MMD_AT_PLUS_A", relax=1, panel_size=1).solve(traps)


def _squared_distances(rows: Array) -> Array:
    rows = (rows - rows.mean(axis=0)).astype(np.float32)
    squares = np.square(rows).sum(axis=1)
    distances = rows @ (-2 * rows.T)
    distances += squares
    distances += squares[:, None]
    return distances.clip(0, out=distances)


def _likeness(exponents: Array) -> Array:
    """Return ``exp(-exponents)``, but that no atom counts as like itself."""
    likeness = np.negative(exponents)
    np.exp(likeness.clip(min=-30, out=likeness), out=likeness)
    np.fill_diagonal(likeness, 0)
    return likeness


def _numbered_pairs(graph: AtomGraph) -> csr_array:
    """Return each pair's index, on both sides of the diagonal, and -1 on it."""
    atoms, numbers = np.arange(graph.n_atoms), np.arange(len(graph.pairs))
    first, second = graph.pairs.T
    rows = np.concatenate([first, second, atoms], dtype=np.int32)
    columns = np.concatenate([second, first, atoms], dtype=np.int32)
    entries = np.concatenate([numbers, numbers, np.full_like(atoms, -1)])
    pairs = csr_array((entries, (rows, columns)))
    pairs.sort_indices()  # or a solver would, in the indices that all matrices share
    return pairs


def _filled(pairs: csr_array, values: Array) -> csr_array:
    """Put (n_pairs,) values in the pairs' places, and zeros on the diagonal."""
    entries = np.append(values.astype(float), 0)[pairs.data]
    return csr_array((entries, pairs.indices, pairs.indptr), pairs.shape)
