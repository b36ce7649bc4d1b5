"""The learned merge criterion: features of a pair, and the network that reads them."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sklearn_segclass._jit import inline_kernel, kernel
from sklearn_segclass._typing import Array
from sklearn_segclass.image._tree import MergeTree
from sklearn_segclass.neural._perceptron import Perceptron
from sklearn_segclass.segmentation import _evidence as column
from sklearn_segclass.segmentation._engine import (
    AREA,
    Graph,
    has_edges,
    contract,
    ends,
    n_merges,
    needs_cost,
    new_graph,
    next_edge,
    set_cost,
)
from sklearn_segclass.segmentation._evidence import Evidence, Photo
from sklearn_segclass.segmentation._moments import fisher_distance, moments

_N_OF_REGION, _N_OF_PAIR = 16, 28
N_FEATURES = 2 * _N_OF_REGION + _N_OF_PAIR
_LEAST_VARIANCE = 1e-3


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
    n = _merge(graph, evidence.photo, layers, verdict, float(min_size), log)
    return graph.tree(), ScoredPairs(log.features[:n], log.regions[:n])


class _Layer(NamedTuple):
    weights: Array
    bias: Array
    out: Array


@kernel
def _merge(
    graph: Graph,
    photo: Photo,
    layers: tuple[_Layer, ...],
    verdict: tuple[Array, np.float32],
    min_size: float,
    log: ScoredPairs,
) -> int:
    sums, n_rows = graph.region_sums, 0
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
            _describe_pair(sums, a, b, boundary, photo, features)
            chance = _chance_apart(features, layers, verdict)
            set_cost(graph, edge, chance - 2 * (sums[a, AREA] < min_size))
        else:
            sums[a, column.PERIMETER] -= 2 * boundary[column.LENGTH]
            sums[a, column.PERIMETER_STRENGTH] -= 2 * boundary[column.STRENGTH]
            contract(graph, edge)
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


@inline_kernel
def _log(value: float, floor: float) -> float:
    """A rough base-2 logarithm of ``value + floor``, read off the float's bits."""
    return np.float32(max(value, 0.0) + floor).view(np.int32) * 2.0**-23 - 127


@inline_kernel
def _hellinger(p: Array, q: Array, start: int, n: int) -> float:
    """Return the squared Hellinger distance of two histograms that are not scaled."""
    p, q = p[start : start + n], q[start : start + n]
    shared = total_p = total_q = 0.0
    for k in range(len(p)):
        shared += np.sqrt(p[k] * q[k])
        total_p += p[k]
        total_q += q[k]
    return 1 - shared / np.sqrt(total_p * total_q)


@inline_kernel
def _place(row: Array) -> tuple[float, float, float, float]:
    """Return a region's centre, and its variance along the two axes."""
    share = 1 / row[AREA]
    x, y = row[column.X] * share, row[column.Y] * share
    return x, y, row[column.XX] * share - x * x, row[column.YY] * share - y * y


@kernel
def _describe_region(
    sums: Array, index: int, boundary: Array, photo: Photo, out: Array
) -> None:
    row, color = sums[index], moments(sums, index)
    x, y, spread_x, spread_y = _place(row)
    per_sample = 1 / row[column.SAMPLES]
    border = row[column.TOP] + row[column.BOTTOM] + row[column.SIDES]
    outline = row[column.PERIMETER] + border
    other_length = row[column.PERIMETER] - boundary[column.LENGTH]
    other_strength = row[column.PERIMETER_STRENGTH] - boundary[column.STRENGTH]
    features = (
        _log(color.area / (photo.height * photo.width), 0.0),
        _log(color.variance, _LEAST_VARIANCE),
        _log(row[column.INNER_STRENGTH] * per_sample, 1e-3),
        _log(row[column.LIGHTNESS_STEPS] * per_sample, 0.01),
        _log(row[column.CHROMA_STEPS] * per_sample, 0.01),
        _log(outline * outline / color.area, 0.0),
        _log(boundary[column.LENGTH] / outline, 0.0),
        _log(other_strength / (other_length + 1), 3e-3),
        _log(spread_x, 1e-5),
        _log(spread_y, 1e-5),
        _log(color.a**2 + color.b**2, 0.01),
        border / outline,
        row[column.TOP] / photo.width,
        row[column.BOTTOM] / photo.width,
        abs(x - 0.5),
        y,
    )
    for k in range(len(features)):
        out[k] = features[k]


@kernel
def _describe_pair(
    sums: Array, small: int, large: int, boundary: Array, photo: Photo, out: Array
) -> None:
    _describe_region(sums, small, boundary, photo, out)
    _describe_region(sums, large, boundary, photo, out[_N_OF_REGION:])
    a, b, p, q = sums[small], sums[large], moments(sums, small), moments(sums, large)
    xa, ya, _, _ = _place(a)
    xb, yb, _, _ = _place(b)
    per_length = 1 / boundary[column.LENGTH]
    strength = boundary[column.STRENGTH] * per_length
    colors = _hellinger(a, b, column.COLORS, column.N_COLORS)
    textures = _hellinger(a, b, column.TEXTURES, column.N_TEXTURES)
    features = (
        _log(boundary[column.LENGTH], 0.0),
        strength,
        _log(strength, 1e-3),
        _log(boundary[column.STRENGTH2] * per_length - strength**2, 1e-5),
        boundary[column.LOG_STRENGTH] * per_length,
        boundary[column.FAR_STRENGTH] * per_length,
        _log(boundary[column.FAR_STRENGTH] * per_length, 3e-3),
        _log(boundary[column.LIGHTNESS_STEP] * per_length, 0.02),
        _log(boundary[column.CHROMA_STEP] * per_length, 0.02),
        boundary[column.LEVEL] * per_length,
        boundary[column.HEIGHT] * per_length,
        _log(fisher_distance(p, q, _LEAST_VARIANCE), 0.02),
        _log(abs(p.l - q.l), 0.03),
        _log(abs(p.a - q.a), 0.02),
        _log(abs(p.b - q.b), 0.02),
        _log(abs(p.a * q.b - p.b * q.a), 0.01),  # a change of hue, not of chroma
        p.l - q.l,
        p.b - q.b,
        colors,
        _log(1 - colors, 0.01),
        _log(textures, 1e-3),
        abs(xa - xb),
        ya - yb,
        _log(p.area, 0.0),
        _log(p.area / q.area, 0.05),
        _log(photo.contrast, 0.0),
        _log(photo.chroma, 0.05),
        _log(photo.strength, 1e-3),
    )
    for k in range(len(features)):
        out[2 * _N_OF_REGION + k] = features[k]
