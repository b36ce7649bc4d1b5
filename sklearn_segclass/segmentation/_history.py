"""Pujol and Chen's history rule, which keeps merges from creeping along a gradient.

Every region that ever existed is a node of a binary tree. A node also holds the box
of the mean colours below it and their least variance, which lets a check pass a whole
subtree at once.
"""

from typing import NamedTuple

import numpy as np

from sklearn_segclass._jit import inline_kernel, kernel
from sklearn_segclass._typing import Array
from sklearn_segclass.segmentation._engine import NONE
from sklearn_segclass.segmentation._moments import Moments, fisher_distance, moments

_MAX_VISITS = 1024  # a check that needs more refuses the merge, so time stays linear

_NODE = np.dtype(
    [
        *((name, np.float64) for name in Moments._fields),
        ("least_variance", np.float64),
        ("low", np.float64, 3),
        ("high", np.float64, 3),
        ("left", np.int32),
        ("right", np.int32),
    ]
)


class History(NamedTuple):
    """The tree's nodes, each region's present node, and room for a search."""

    nodes: Array
    node_of: Array
    stack: Array


def new_history(sums: Array) -> History:
    """Start with one leaf for each region."""
    n = len(sums)
    stack = np.empty(_MAX_VISITS + 2, np.int32)
    history = History(np.zeros(2 * n, _NODE), np.arange(n, dtype=np.int32), stack)
    _plant(history.nodes, sums)
    return history


@kernel
def record_merge(
    history: History, step: int, kept: int, gone: int, now: Moments
) -> None:
    """Add the node that a merge made."""
    index = len(history.node_of) + step
    node = _start_node(history.nodes, index, now)
    node.left, node.right = history.node_of[kept], history.node_of[gone]
    for child in (history.nodes[node.left], history.nodes[node.right]):
        node.least_variance = min(node.least_variance, child.least_variance)
        for c in range(3):
            node.low[c] = min(node.low[c], child.low[c])
            node.high[c] = max(node.high[c], child.high[c])
    history.node_of[kept] = index


@kernel
def all_parts_agree(
    history: History, region: int, other: Moments, threshold: float, floor: float
) -> bool:
    """Tell whether every region that `region` was built from could merge `other`."""
    stack, color = history.stack, (other.l, other.a, other.b)
    stack[0], depth = history.node_of[region], 1
    for _ in range(_MAX_VISITS):
        depth -= 1
        node = history.nodes[stack[depth]]
        own = Moments(node.area, node.l, node.a, node.b, node.variance)
        if fisher_distance(own, other, floor) >= threshold:
            return False
        farthest = 0.0
        for c in range(3):
            farthest += max(color[c] - node.low[c], node.high[c] - color[c]) ** 2
        scatter = node.area * node.least_variance + other.area * other.variance
        least_pooled = min(other.variance, scatter / (node.area + other.area))
        if node.left != NONE and farthest >= threshold * max(least_pooled, floor):
            stack[depth], stack[depth + 1] = node.left, node.right
            depth += 2
        if depth == 0:
            return True
    return False


@inline_kernel
def _start_node(nodes: Array, index: int, own: Moments) -> np.record:
    node = nodes[index]
    node.area, node.l, node.a, node.b, node.variance = own
    node.least_variance, node.left, node.right = own.variance, NONE, NONE
    for c, value in enumerate((own.l, own.a, own.b)):
        node.low[c] = node.high[c] = value
    return node


@kernel
def _plant(nodes: Array, sums: Array) -> None:
    for region in range(len(sums)):
        _start_node(nodes, region, moments(sums, region))
