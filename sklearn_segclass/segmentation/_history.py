"""Pujol and Chen's history rule, which keeps merges from creeping along a gradient.

For each node of the engine's tree, it keeps the node's sums, the box of the means below
it and their least variance, which lets a check pass a subtree at once.
"""

from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.jit import inline_kernel, kernel
from sklearn_segclass._core.typing import Array
from sklearn_segclass.segmentation._engine import AREA, Graph
from sklearn_segclass.segmentation._moments import (
    FIRST_CHANNEL,
    fisher_distance_of,
    variance_of,
)

_MAX_VISITS = 1024  # a check that needs more refuses the merge, so time stays linear
_LOW, _HIGH = 0, 1


class History(NamedTuple):
    """What the rule knows of each node, the graph's arrays, and room for a search."""

    node_sums: Array  # (n_nodes, n_channels + 2)
    boxes: Array  # (n_nodes, n_channels, 2)
    least_variances: Array  # (n_nodes,)
    sums: Array
    regions: Array
    children: Array
    stack: Array


def new_history(graph: Graph) -> History:
    """Start to follow a graph in which nothing has merged yet."""
    n_nodes, n_sums = 2 * len(graph.regions) - 1, graph.region_sums.shape[1]
    history = History(
        np.empty((n_nodes, n_sums)),
        np.empty((n_nodes, n_sums - 2, 2)),
        np.empty(n_nodes),
        graph.region_sums,
        graph.regions,
        graph.children,
        np.empty(_MAX_VISITS + 2, np.int32),
    )
    _record_leaves(history)
    return history


@inline_kernel
def record_region(history: History, region: int) -> None:
    """Fill in the node of a leaf, or of a region that has just merged."""
    node, own = history.regions[region].node, history.sums[region]
    box, least_variance, share = history.boxes[node], variance_of(own), 1 / own[AREA]
    for j in range(len(own)):
        history.node_sums[node, j] = own[j]
    for c in range(len(box)):
        box[c, _LOW] = box[c, _HIGH] = own[FIRST_CHANNEL + c] * share
    step = node - len(history.regions)
    if step >= 0:
        for side in range(2):
            child = history.children[step, side]
            least_variance = min(least_variance, history.least_variances[child])
            for c in range(len(box)):
                box[c, _LOW] = min(box[c, _LOW], history.boxes[child, c, _LOW])
                box[c, _HIGH] = max(box[c, _HIGH], history.boxes[child, c, _HIGH])
    history.least_variances[node] = least_variance


@inline_kernel
def all_parts_agree(
    history: History, region: int, other: Array, threshold: float, floor: float
) -> bool:
    """Tell whether every region that `region` was built from could merge `other`.

    That is given by its (n_channels + 2,) sums.
    """
    stack, area, variance = history.stack, other[AREA], variance_of(other)
    stack[0], depth, share = history.regions[region].node, 1, 1 / area
    for _ in range(_MAX_VISITS):
        depth -= 1
        node = stack[depth]
        own, box = history.node_sums[node], history.boxes[node]
        if fisher_distance_of(own, other, floor) >= threshold:
            return False
        step = node - len(history.regions)
        if step >= 0:
            farthest = 0.0
            for c in range(len(box)):
                mean = other[FIRST_CHANNEL + c] * share
                farthest += max(mean - box[c, _LOW], box[c, _HIGH] - mean) ** 2
            scatter = own[AREA] * history.least_variances[node] + area * variance
            least_pooled = min(variance, scatter / (own[AREA] + area))
            if farthest >= threshold * max(least_pooled, floor):
                stack[depth], stack[depth + 1] = history.children[step]
                depth += 2
        if depth == 0:
            return True
    return False


@kernel
def _record_leaves(history: History) -> None:
    for region in range(len(history.regions)):
        record_region(history, region)
