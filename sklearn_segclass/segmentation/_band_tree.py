"""The order in which leaves merge, by the mean and the spread of their channels."""

import math

import numpy as np

from sklearn_segclass._core.jit import inline_kernel, kernel
from sklearn_segclass._core.typing import Array, Scalar
from sklearn_segclass.image import MergeTree
from sklearn_segclass.segmentation._band_graph import LeafGraph
from sklearn_segclass.segmentation._engine import (
    AREA,
    Graph,
    Renewal,
    bridged_graph,
    contract,
    ends,
    has_edges,
    needs_cost,
    next_edge,
    set_cost,
)
from sklearn_segclass.segmentation._moments import contrast_of

_RENEWAL = Renewal(few_neighbours=0, growth=1.5)
_SPREAD_WEIGHT = 2.0
_LEAST_DISTANCE = 1e-9  # so that in a flat area, the small regions go first


def merge_leaves(leaves: LeafGraph, min_size: float) -> MergeTree:
    """Return the tree over one or more leaves, whose sums are used up.

    Merges of a region under `min_size` have negative heights. Those between islands,
    which do not touch, have infinite ones.
    """
    graph = bridged_graph(leaves.pairs, leaves.sums, leaves.lengths, _RENEWAL)
    _merge_all(graph, float(min_size))
    return graph.tree()


@inline_kernel
def _cost(sums: Array, a: int, b: int, length: Scalar) -> float:
    """Return the cost that :class:`BandRegionMerger` states, for a common boundary."""
    p, q = sums[np.uint32(a)], sums[np.uint32(b)]
    apart, variance_p, variance_q = contrast_of(p, q)
    spreads = math.sqrt(variance_p) - math.sqrt(variance_q)
    distance = apart + _SPREAD_WEIGHT * spreads**2 + _LEAST_DISTANCE
    size = p[AREA] * q[AREA] / ((p[AREA] + q[AREA]) * math.sqrt(length))
    return distance * size * math.sqrt(size)


@kernel
def _merge_all(graph: Graph, min_size: float) -> None:
    sums = graph.region_sums
    while has_edges(graph):
        edge = next_edge(graph)
        if not needs_cost(graph, edge):
            contract(graph, edge)
            continue
        a, b = ends(graph, edge)
        length, cost = np.float64(graph.edge_sums[edge, 0]), np.inf
        if length > 0:
            cost = _cost(sums, a, b, length)
            if min(sums[a, AREA], sums[b, AREA]) < min_size:
                cost = -1 / cost
        set_cost(graph, edge, cost)
