"""The chance that each atom belongs to the object, in rounds of ever better guesses.

References
----------
Z. Tu and X. Bai, "Auto-context and its application to high-level vision tasks and 3D
brain image segmentation", IEEE Transactions on Pattern Analysis and Machine
Intelligence 32(10), 2010.
"""

import functools

import numpy as np
from scipy.special import softmax

from sklearn_segclass import _weights
from sklearn_segclass._core.typing import Array
from sklearn_segclass.cutting._cues import Seeds, cues_of_guess, cues_of_hints
from sklearn_segclass.cutting._graph import AtomGraph
from sklearn_segclass.cutting._hints import Hints
from sklearn_segclass.cutting._ties import Ties
from sklearn_segclass.neural._perceptron import Perceptron

N_ROUNDS = 3


def object_chances(graph: AtomGraph, ties: Ties, hints: Hints) -> Array:
    """Return (n_atoms,) chances, for hints at the graph's size."""
    seeds = Seeds.of(graph, hints)
    cues = cues_of_hints(graph, ties, hints, seeds)
    first, *later = _shipped_networks()
    chances = guess(first, cues, seeds)
    for network in later:
        context = cues_of_guess(graph, ties, seeds, chances)
        chances = guess(network, np.hstack([cues, context]), seeds)
    return chances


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


@functools.cache
def _shipped_networks() -> list[Perceptron]:
    rounds: list[dict[str, Array]] = [{} for _ in range(N_ROUNDS)]
    for key, array in _weights.load("cutouts").items():
        number, name = key.removeprefix("round").split("_", 1)
        rounds[int(number)][name] = array
    return [Perceptron.from_arrays(arrays) for arrays in rounds]
