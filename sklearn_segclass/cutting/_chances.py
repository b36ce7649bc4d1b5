"""The chance that each atom belongs to the object, as a guess and its revision.

References
----------
Z. Tu and X. Bai, "Auto-context and its application to high-level vision tasks and 3D
brain image segmentation", IEEE Transactions on Pattern Analysis and Machine
Intelligence 32(10), 2010.
"""

import functools

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from scipy.special import softmax

from sklearn_segclass import _weights
from sklearn_segclass._core.typing import Array
from sklearn_segclass.cutting._cues import Seeds, cues_of_guess, cues_of_hints
from sklearn_segclass.cutting._graph import AtomGraph
from sklearn_segclass.cutting._hints import Hints
from sklearn_segclass.cutting._ties import Ties
from sklearn_segclass.neural import Perceptron

N_ROUNDS = 2
_LEAST_PIECE = 0.05  # of the largest
_LEAST_DISPUTE = 20  # working pixels of a stroke; with fewer, it only grazes an atom


def object_chances(graph: AtomGraph, ties: Ties, hints: Hints) -> Array:
    """Return each working pixel's chance, for hints at the graph's size."""
    seeds = Seeds.of(graph, hints)
    cues = cues_of_hints(graph, ties, hints, seeds)
    first, *later = _shipped_networks()
    chances = guess(first, cues, seeds)
    for network in later:
        context = cues_of_guess(graph, ties, seeds, chances)
        chances = guess(network, np.hstack([cues, context]), seeds)
    return _without_crumbs(_following_strokes(graph, hints, seeds, chances), hints)


def guess(network: Perceptron, cues: Array, seeds: Seeds) -> Array:
    """Return one round's chances, which hold for the part of an atom in the box."""
    chances = softmax(network.logits(cues), axis=1)[:, 1]
    return chances * (seeds.in_box > 0)


def networks_to_arrays(networks: list[Perceptron]) -> dict[str, Array]:
    """Return the network of each round, in the form in which they ship."""
    return {
        f"round{i}_{name}": array
        for i, network in enumerate(networks)
        for name, array in network.to_arrays().items()
    }


def _following_strokes(
    graph: AtomGraph, hints: Hints, seeds: Seeds, chances: Array
) -> Array:
    """Spread (n_atoms,) chances over the pixels, unless a stroke says otherwise.

    In an atom that a stroke contradicts, each pixel goes with the nearest stroke in it.
    So a correction changes more than the pixels under the brush.
    """
    pixels = chances.take(graph.labels)
    against = np.where(chances > 0.5, seeds.on_background, seeds.on_object)
    is_disputed = against * graph.areas * graph.labels.size >= _LEAST_DISPUTE
    points = np.concatenate([hints.on_object, hints.on_background])
    is_on_object = np.arange(len(points)) < len(hints.on_object)
    atom_of_point = graph.labels[tuple(points.T)]
    for atom in np.flatnonzero(is_disputed):
        is_own, members = atom_of_point == atom, graph.labels == atom
        _, nearest = KDTree(points[is_own]).query(np.argwhere(members))
        pixels[members] = is_on_object[is_own][nearest]
    return pixels


def _without_crumbs(chances: Array, hints: Hints) -> Array:
    """Drop the small loose pieces of (h, w) chances, unless a stroke is on them."""
    hints.impose(chances, 1)
    pieces, _ = ndimage.label(chances > 0.5, np.ones((3, 3)))
    sizes = np.bincount(pieces.ravel())
    is_kept = sizes >= _LEAST_PIECE * sizes[1:].max(initial=0)
    is_kept[0] = is_kept[pieces[tuple(hints.on_object.T)]] = True
    return chances * is_kept.take(pieces)


@functools.cache
def _shipped_networks() -> list[Perceptron]:
    rounds: list[dict[str, Array]] = [{} for _ in range(N_ROUNDS)]
    for key, array in _weights.load("cutouts").items():
        number, name = key.removeprefix("round").split("_", 1)
        rounds[int(number)][name] = array
    return [Perceptron.from_arrays(arrays) for arrays in rounds]
