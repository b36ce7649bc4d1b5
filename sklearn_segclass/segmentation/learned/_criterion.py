"""Merging by the network that tells how often people would part two regions."""

from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

import sklearn_segclass.segmentation.learned._evidence as column
from sklearn_segclass._jit import kernel
from sklearn_segclass._typing import Array
from sklearn_segclass._validation import for_kernel
from sklearn_segclass.image._tree import MergeTree
from sklearn_segclass.neural._perceptron import Perceptron
from sklearn_segclass.segmentation._engine import (
    AREA,
    Graph,
    Renewal,
    contract,
    ends,
    has_edges,
    n_merges,
    needs_cost,
    new_graph,
    next_edge,
    set_cost,
)
from sklearn_segclass.segmentation.learned._evidence import Evidence, Photo
from sklearn_segclass.segmentation.learned._pair_features import (
    EARLY_AREA,
    N_FEATURES,
    PAIR_FEATURES,
    PROFILE,
    describe_pair,
    renew_profile,
)

HIDDEN = (64,)  # the loop over fewer units would not vectorise
_INPUTS_PER_PASS = 15  # divides N_FEATURES; the sums stay in registers meanwhile
_RENEWAL = Renewal(few_neighbours=0, growth=1.4)


class ScoredPairs(NamedTuple):
    """The pairs that were scored, for training."""

    features: Array
    regions: Array  # (n, 3): the smaller region, the larger, and the merges before


def criterion_arrays(network: Perceptron) -> dict[str, Array]:
    """Return the network as named arrays, with the names of its inputs."""
    return network.to_arrays() | {"pair_features": np.array(PAIR_FEATURES)}


def criterion_from(arrays: Mapping[str, Array]) -> Perceptron:
    """Rebuild the network for today's features; any it never saw count nothing."""
    network, names = Perceptron.from_arrays(arrays), arrays["pair_features"].tolist()
    if tuple(names) != PAIR_FEATURES:
        first = np.zeros((N_FEATURES, *HIDDEN), np.float32)
        first[[PAIR_FEATURES.index(name) for name in names]] = network.weights[0]
        network.weights[0] = first
    return network


def merge_all(
    evidence: Evidence, network: Perceptron, min_size: int = 0, n_logged: int = 0
) -> tuple[MergeTree, ScoredPairs]:
    """Merge down to one region, always the pair that people would least often part.

    Pairs with a region under `min_size` go first, and their heights are negative.
    """
    shapes = [array.shape for array in (*network.weights, *network.biases)]
    widths = (N_FEATURES, *HIDDEN, 2)
    if shapes != [*pairwise(widths), *zip(widths[1:])]:
        raise ValueError("The model does not hold a network for pairs of regions.")
    graph = new_graph(
        evidence.pairs, evidence.region_sums.copy(), evidence.edge_sums.copy(), _RENEWAL
    )
    n = n_logged + 1
    log = ScoredPairs(np.empty((n, N_FEATURES), np.float32), np.empty((n, 3), np.int32))
    (weights, last), (bias, last_bias) = network
    judge = _Judge(
        for_kernel(weights).ravel(),
        for_kernel(bias),
        bias.copy(),
        np.diff(last)[:, 0],
        np.diff(last_bias)[0],
    )
    profiles = np.empty(len(graph.regions), PROFILE)
    n = _merge(graph, profiles, evidence.photo, judge, float(min_size), log)
    return graph.tree(), ScoredPairs(log.features[:n], log.regions[:n])


class _Judge(NamedTuple):
    """The network, with room for its hidden units, and one output instead of two."""

    weights: Array
    bias: Array
    units: Array
    verdict: Array
    verdict_bias: np.float32


@kernel
def _merge(
    graph: Graph,
    profiles: Array,
    photo: Photo,
    judge: _Judge,
    min_size: float,
    log: ScoredPairs,
) -> int:
    sums, n_rows = graph.region_sums, 0
    for region in range(len(sums)):
        renew_profile(sums, region, photo, profiles)
    while has_edges(graph):
        edge = next_edge(graph)
        a, b = ends(graph, edge)
        if sums[a, AREA] > sums[b, AREA]:
            a, b = b, a
        boundary = graph.edge_sums[edge]
        if needs_cost(graph, edge):
            features, entry = log.features[n_rows], log.regions[n_rows]
            entry[0], entry[1], entry[2] = a, b, n_merges(graph)
            n_rows = min(n_rows + 1, len(log.features) - 1)
            describe_pair(profiles, a, b, boundary, photo, features)
            chance = _chance_apart(features, judge)
            if sums[a, AREA] < EARLY_AREA:
                boundary[column.EARLY_CHANCE] = chance * boundary[column.LENGTH]
            set_cost(graph, edge, chance - 2 * (sums[a, AREA] < min_size))
        else:
            sums[a, column.PERIMETER] -= 2 * boundary[column.LENGTH]
            sums[a, column.PERIMETER_STRENGTH] -= 2 * boundary[column.STRENGTH]
            renew_profile(sums, contract(graph, edge), photo, profiles)
    return n_rows


@kernel
def _chance_apart(x: Array, judge: _Judge) -> float:
    weights, bias, units, verdict, logit = judge
    for j in range(len(units)):
        units[j] = bias[j]
    for i in range(0, len(x), _INPUTS_PER_PASS):
        inputs, rows = x[i:], weights[i * HIDDEN[0] :]
        for j in range(len(units)):
            total = units[j]
            for k in range(_INPUTS_PER_PASS):
                total += inputs[k] * rows[k * HIDDEN[0] + j]
            units[j] = total
    for j in range(len(units)):
        logit += max(units[j], np.float32(0)) * verdict[j]
    return 1 / (1 + np.exp(-logit))
