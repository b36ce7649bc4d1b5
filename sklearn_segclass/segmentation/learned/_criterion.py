"""Merging by the network that tells how often people would part two regions."""

from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

import sklearn_segclass.segmentation.learned._evidence as column
from sklearn_segclass._core.jit import inline_kernel, kernel
from sklearn_segclass._core.typing import Array
from sklearn_segclass._core.validation import for_kernel
from sklearn_segclass.image import MergeTree
from sklearn_segclass.neural import Perceptron
from sklearn_segclass.segmentation._engine import (
    AREA,
    Graph,
    Renewal,
    contract,
    ends,
    has_edges,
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
from sklearn_segclass.segmentation.learned._settings import Settings

N_UNITS = 64  # the loop over fewer would not vectorise
_INPUTS_PER_PASS = 15  # with sums held in registers; one a pass takes 60% longer
_N_INPUTS = N_FEATURES + -N_FEATURES % _INPUTS_PER_PASS  # padded with zeros


class ScoredPairs(NamedTuple):
    """The pairs that were scored, for training."""

    features: Array  # (n, N_FEATURES)
    nodes: Array  # (n, 2): of the smaller region, and of the larger
    children: Array  # (n_merges, 2): the tree of those nodes


def criterion_arrays(network: Perceptron) -> dict[str, Array]:
    """Return the network as named arrays, with the names of its inputs."""
    return network.to_arrays() | {"pair_features": np.array(PAIR_FEATURES)}


def criterion_from(arrays: Mapping[str, Array]) -> Perceptron:
    """Rebuild the network for today's features; any it never saw count nothing."""
    network, names = Perceptron.from_arrays(arrays), arrays["pair_features"].tolist()
    if tuple(names) != PAIR_FEATURES:
        first = np.zeros((N_FEATURES, N_UNITS), np.float32)
        first[[PAIR_FEATURES.index(name) for name in names]] = network.weights[0]
        network.weights[0] = first
    return network


def merge_all(
    evidence: Evidence,
    network: Perceptron,
    settings: Settings,
    min_size: int = 0,
    n_logged: int = 0,
) -> tuple[MergeTree, ScoredPairs]:
    """Merge down to one region, always the pair that people would least often part.

    Pairs with a region under `min_size` go first, and their heights are negative.
    """
    shapes = [array.shape for array in (*network.weights, *network.biases)]
    widths = (N_FEATURES, N_UNITS, 2)
    if shapes != [*pairwise(widths), *zip(widths[1:])]:
        raise ValueError("The model does not hold a network for pairs of regions.")
    renewal = Renewal(few_neighbours=0, growth=float(settings.renewal_growth))
    graph = new_graph(
        evidence.pairs, evidence.region_sums.copy(), evidence.edge_sums.copy(), renewal
    )
    log = ScoredPairs(
        np.zeros((n_logged + 1, _N_INPUTS), np.float32),
        np.empty((n_logged + 1, 2), np.int32),
        graph.children,
    )
    (weights, last), (bias, last_bias) = network
    padded = np.zeros((_N_INPUTS, N_UNITS), np.float32)
    padded[:N_FEATURES] = weights
    criterion = _Criterion(
        padded.ravel(),
        for_kernel(bias),
        last[:, 1] - last[:, 0],
        last_bias[1] - last_bias[0],
        np.empty(N_UNITS, np.float32),
    )
    profiles = np.empty(len(graph.regions), PROFILE)
    n = _merge(graph, profiles, evidence.photo, criterion, float(min_size), log)
    scored = ScoredPairs(log.features[:n, :N_FEATURES], log.nodes[:n], log.children)
    return graph.tree(), scored


class _Criterion(NamedTuple):
    """The network, with one output instead of two."""

    weights: Array  # (_N_INPUTS * N_UNITS,), input by input
    bias: Array  # (N_UNITS,)
    output_weights: Array  # (N_UNITS,)
    output_bias: np.float32
    units: Array  # (N_UNITS,) scratch


@kernel
def _merge(
    graph: Graph,
    profiles: Array,
    photo: Photo,
    criterion: _Criterion,
    min_size: float,
    log: ScoredPairs,
) -> int:
    """Run the engine to its end; return the number of pairs logged.

    The log's last row is scratch. `profiles` has room for (n_regions,) records.
    """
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
            features, nodes = log.features[n_rows], log.nodes[n_rows]
            nodes[0], nodes[1] = graph.regions[a].node, graph.regions[b].node
            n_rows = min(n_rows + 1, len(log.features) - 1)
            describe_pair(profiles, a, b, boundary, photo, features)
            chance = _chance_apart(features, criterion)
            if sums[a, AREA] < EARLY_AREA:
                boundary[column.EARLY_CHANCE] = chance * boundary[column.LENGTH]
            set_cost(graph, edge, chance - 2 * (sums[a, AREA] < min_size))
        else:
            sums[a, column.PERIMETER] -= 2 * boundary[column.LENGTH]
            sums[a, column.PERIMETER_STRENGTH] -= 2 * boundary[column.STRENGTH]
            renew_profile(sums, contract(graph, edge), photo, profiles)
    return n_rows


@inline_kernel
def _chance_apart(x: Array, criterion: _Criterion) -> float:
    """Return ``sigmoid(relu(x @ weights + bias) @ output_weights + output_bias)``."""
    weights, bias, output_weights, logit, units = criterion
    for j in range(len(units)):
        units[j] = bias[j]
    for i in range(0, len(x), _INPUTS_PER_PASS):
        inputs, rows = x[i:], weights[i * N_UNITS :]
        for j in range(len(units)):
            total = units[j]
            for k in range(_INPUTS_PER_PASS):
                total += inputs[k] * rows[k * N_UNITS + j]
            units[j] = total
    for j in range(len(units)):
        logit += max(units[j], np.float32(0)) * output_weights[j]
    return 1 / (1 + np.exp(-logit))
