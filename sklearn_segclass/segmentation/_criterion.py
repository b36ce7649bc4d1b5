"""Merging by the network that tells how often people would part two regions."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

import sklearn_segclass.segmentation._evidence as column
from sklearn_segclass._jit import kernel
from sklearn_segclass._typing import Array
from sklearn_segclass.image._tree import MergeTree
from sklearn_segclass.neural._perceptron import Perceptron
from sklearn_segclass.segmentation._engine import (
    AREA,
    Graph,
    contract,
    ends,
    has_edges,
    n_merges,
    needs_cost,
    new_graph,
    next_edge,
    set_cost,
)
from sklearn_segclass.segmentation._evidence import Evidence, Photo
from sklearn_segclass.segmentation._pair_features import (
    EARLY_AREA,
    N_FEATURES,
    PROFILE,
    describe_pair,
    renew_profile,
)


class ScoredPairs(NamedTuple):
    """The pairs that were scored, for training."""

    features: Array
    regions: Array  # (n, 3): the smaller region, the larger, and the merges before


def merge_all(
    evidence: Evidence, network: Perceptron, min_size: int = 0, n_logged: int = 0
) -> tuple[MergeTree, ScoredPairs]:
    """Merge down to one region, always the pair that people would least often part.

    Pairs with a region under `min_size` go first, and their heights are negative.
    """
    widths = [N_FEATURES, *(len(bias) for bias in network.biases)]
    shapes = [weights.shape for weights in network.weights]
    if (
        shapes != list(pairwise(widths))
        or widths[3:] != [2]
        or any(n % 4 for n in widths[:3])
    ):
        raise ValueError("The model does not hold a network for pairs of regions.")
    graph = new_graph(
        evidence.pairs, evidence.region_sums.copy(), evidence.edge_sums.copy()
    )
    n = n_logged + 1
    log = ScoredPairs(np.empty((n, N_FEATURES), np.float32), np.empty((n, 3), np.int32))
    verdict = network.weights[2] @ np.float32([-1, 1]), np.diff(network.biases[2])[0]
    layers = tuple(
        _Layer(weights, bias, np.empty_like(bias))
        for weights, bias in zip(network.weights[:2], network.biases[:2], strict=True)
    )
    profiles = np.empty(len(graph.regions), PROFILE)
    n = _merge(graph, profiles, evidence.photo, layers, verdict, float(min_size), log)
    return graph.tree(), ScoredPairs(log.features[:n], log.regions[:n])


class _Layer(NamedTuple):
    weights: Array
    bias: Array
    out: Array


@kernel
def _merge(
    graph: Graph,
    profiles: Array,
    photo: Photo,
    layers: tuple[_Layer, ...],
    verdict: tuple[Array, np.float32],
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
            chance = _chance_apart(features, layers, verdict)
            if sums[a, AREA] < EARLY_AREA:
                boundary[column.EARLY_CHANCE] = chance * boundary[column.LENGTH]
            set_cost(graph, edge, chance - 2 * (sums[a, AREA] < min_size))
        else:
            sums[a, column.PERIMETER] -= 2 * boundary[column.LENGTH]
            sums[a, column.PERIMETER_STRENGTH] -= 2 * boundary[column.STRENGTH]
            renew_profile(sums, contract(graph, edge), photo, profiles)
    return n_rows


@kernel
def _chance_apart(
    x: Array, layers: tuple[_Layer, ...], verdict: tuple[Array, np.float32]
) -> float:
    for weights, bias, out in layers:
        for j in range(len(out)):
            out[j] = bias[j]
        for i in range(0, len(x), 4):
            x0, x1, x2, x3 = x[i], x[i + 1], x[i + 2], x[i + 3]
            w0, w1, w2, w3 = weights[i], weights[i + 1], weights[i + 2], weights[i + 3]
            for j in range(len(out)):
                out[j] += x0 * w0[j] + x1 * w1[j] + x2 * w2[j] + x3 * w3[j]
        for j in range(len(out)):
            out[j] = max(out[j], np.float32(0))
        x = out
    weights_out, logit = verdict
    for j in range(len(x)):
        logit += x[j] * weights_out[j]
    return 1 / (1 + np.exp(-logit))
