"""Pujol and Chen's history rule, which keeps merges from creeping along a gradient.

For each node of the engine's tree, it keeps the node's moments, the box of the mean
colours below it and their least variance, which lets a check pass a subtree at once.
"""

from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.jit import inline_kernel, kernel, record_type
from sklearn_segclass._core.typing import Array
from sklearn_segclass.segmentation._engine import Graph
from sklearn_segclass.segmentation._moments import Moments, fisher_distance, moments

_MAX_VISITS = 1024  # a check that needs more refuses the merge, so time stays linear

_NODE = record_type(
    *((name, np.float64) for name in Moments._fields),
    ("least_variance", np.float64),
    ("low", np.float64, 3),
    ("high", np.float64, 3),
)


class History(NamedTuple):
    """What the rule knows of each node, the graph's arrays, and room for a search."""

    nodes: Array  # (2 * n_regions - 1,) records
    sums: Array
    regions: Array
    children: Array
    stack: Array


def new_history(graph: Graph) -> History:
    """Start to follow a graph in which nothing has merged yet."""
    nodes = np.zeros(2 * len(graph.regions) - 1, _NODE)
    stack = np.empty(_MAX_VISITS + 2, np.int32)
    history = History(nodes, graph.region_sums, graph.regions, graph.children, stack)
    _record_leaves(history)
    return history


@inline_kernel
def record_region(history: History, region: int) -> None:
    """Fill in the node of a leaf, or of a region that has just merged."""
    index, own = history.regions[region].node, moments(history.sums, region)
    node = history.nodes[index]
    node.area, node.l, node.a, node.b, node.variance = own
    node.least_variance = own.variance
    for c, value in enumerate((own.l, own.a, own.b)):
        node.low[c] = node.high[c] = value
    step = index - len(history.regions)
    if step >= 0:
        for side in range(2):
            child = history.nodes[history.children[step, side]]
            node.least_variance = min(node.least_variance, child.least_variance)
            for c in range(3):
                node.low[c] = min(node.low[c], child.low[c])
                node.high[c] = max(node.high[c], child.high[c])


@inline_kernel
def all_parts_agree(
    history: History, region: int, other: Moments, threshold: float, floor: float
) -> bool:
    """Tell whether every region that `region` was built from could merge `other`."""
    stack, color = history.stack, (other.l, other.a, other.b)
    stack[0], depth = history.regions[region].node, 1
    for _ in range(_MAX_VISITS):
        depth -= 1
        node, step = history.nodes[stack[depth]], stack[depth] - len(history.regions)
        own = Moments(node.area, node.l, node.a, node.b, node.variance)
        if fisher_distance(own, other, floor) >= threshold:
            return False
        farthest = 0.0
        for c in range(3):
            farthest += max(color[c] - node.low[c], node.high[c] - color[c]) ** 2
        scatter = node.area * node.least_variance + other.area * other.variance
        least_pooled = min(other.variance, scatter / (node.area + other.area))
        if step >= 0 and farthest >= threshold * max(least_pooled, floor):
            stack[depth], stack[depth + 1] = history.children[step]
            depth += 2
        if depth == 0:
            return True
    return False


@kernel
def _record_leaves(history: History) -> None:
    for region in range(len(history.regions)):
        record_region(history, region)
