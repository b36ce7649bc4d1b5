"""Disjoint sets, held as the (n,) int32 parents of a forest.

References
----------
R. E. Tarjan and J. van Leeuwen, "Worst-case analysis of set union algorithms", Journal
of the ACM 31(2), 1984.
"""

import numpy as np

from sklearn_segclass._core.jit import inline_kernel, kernel
from sklearn_segclass._core.typing import Array, Scalar
from sklearn_segclass._core.validation import for_kernel


def sets_joined_by(pairs: Array, n_nodes: int) -> Array:
    """Return each node's set after (n_pairs, 2) unions, from 0 by its first node."""
    sets = np.arange(n_nodes, dtype=np.int32)
    _unite_all(for_kernel(pairs, np.int32), sets)
    return sets


@inline_kernel
def find_root(parent: Array, node: np.int32) -> np.int32:
    """Return the representative of a node's set, halving the path to it."""
    while parent[np.uint32(node)] != node:
        parent[np.uint32(node)] = parent[np.uint32(parent[np.uint32(node)])]
        node = parent[np.uint32(node)]
    return node


@inline_kernel
def unite(parent: Array, first: Scalar, second: Scalar) -> None:
    """Join two sets under the lower of their representatives."""
    a, b = find_root(parent, np.int32(first)), find_root(parent, np.int32(second))
    parent[np.uint32(max(a, b))] = min(a, b)


@inline_kernel
def number_sets(parent: Array) -> int:
    """Replace each of the (n,) parents by its set's index; return their number."""
    n_sets = 0
    for node in range(len(parent)):
        is_root = parent[node] == node
        parent[node] = n_sets if is_root else parent[np.uint32(parent[node])]
        n_sets += is_root
    return n_sets


@kernel
def _unite_all(pairs: Array, parent: Array) -> None:
    """Unite (n_pairs, 2) nodes, and number the sets in the (n_nodes,) parents."""
    for i in range(len(pairs)):
        unite(parent, pairs[i, 0], pairs[i, 1])
    number_sets(parent)
