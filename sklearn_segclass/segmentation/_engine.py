"""The merge engine: a region graph that always offers its cheapest edge.

A merger supplies the cost, and drives the engine like this::

    while has_edges(graph):
        edge = next_edge(graph)
        if needs_cost(graph, edge):
            set_cost(graph, edge, ...)
        else:
            contract(graph, edge)

Regions and edges carry rows of sums, which add when they merge. A merge moves only
the edges of the side that has fewer. The other costs are renewed as `Renewal` says, and
whenever one is about to merge, so a background with a million specks does not take
quadratic time.

Every region that ever existed is a node of a binary tree: first the leaves, then one
for each merge, which `children` records.

References
----------
K. Haris, S. N. Efstratiadis, N. Maglaveras and A. K. Katsaggelos, "Hybrid image
segmentation using watersheds and fast region merging", IEEE Transactions on Image
Processing 7(12), 1998.
"""

from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.jit import inline_kernel, kernel, record_type
from sklearn_segclass._core.rows import hash_in
from sklearn_segclass._core.sets import sets_joined_by
from sklearn_segclass._core.typing import Array
from sklearn_segclass.image import MergeTree

NONE = -1
AREA = 0  # the one column of a region's sums that the engine reads

_REGION = record_type(
    ("first_side", np.int32),  # of its linked list of edge sides
    ("degree", np.int32),
    ("node", np.int32),
    ("changed_at", np.int32),  # times count merges
    ("renewed_area", np.float32),
)
_EDGE = record_type(
    ("next_in_bucket", np.int32),
    ("heap_slot", np.int32),
    ("costed_at", np.int32),
    ("alive", np.bool_),
    ("waiting", np.bool_),
)
_SIDE = record_type(("region", np.int32), ("next", np.int32))
_ENTRY = record_type(("cost", np.float32), ("edge", np.int32))
_COUNTS = record_type(("heap", np.int64), ("waiting", np.int64), ("merges", np.int64))


class Renewal(NamedTuple):
    """When a region that has merged has all its edges' costs renewed."""

    few_neighbours: int  # always, with up to this many
    growth: float  # otherwise, once its area has grown by this factor


class Graph(NamedTuple):
    """The engine's state. Edge ``e`` has the sides ``2 * e`` and ``2 * e + 1``."""

    region_sums: Array  # (n_regions, n_sums)
    edge_sums: Array  # (n_edges, n_sums)
    regions: Array  # (n_regions,) records
    edges: Array  # (n_edges,) records
    sides: Array  # (2 * n_edges,) records
    buckets: Array  # a hash table from two regions to their edge
    heap: Array  # (n_edges,) records, the cheapest first
    waiting: Array  # a stack of the edges that need a cost
    counts: Array  # one record
    merges: Array  # (n_regions - 1, 2) regions: the one kept, and the one gone
    children: Array  # (n_regions - 1, 2) nodes
    costs: Array  # (n_regions - 1,)
    renewal: Renewal

    def tree(self) -> MergeTree:
        """Return the merges made, once one region is left."""
        return MergeTree(self.merges, np.maximum.accumulate(self.costs))


def new_graph(
    pairs: Array, region_sums: Array, edge_sums: Array, renewal: Renewal
) -> Graph:
    """Start from (n_edges, 2) pairs of adjacent regions. The sums will be changed."""
    n_regions, n_edges = len(region_sums), len(pairs)
    graph = Graph(
        region_sums,
        edge_sums,
        np.zeros(n_regions, _REGION),
        np.zeros(n_edges, _EDGE),
        np.zeros(2 * n_edges, _SIDE),
        np.full(2 << n_edges.bit_length(), NONE, np.int32),
        np.zeros(n_edges, _ENTRY),
        np.zeros(n_edges, np.int32),
        np.zeros(1, _COUNTS),
        np.zeros((n_regions - 1, 2), np.int32),
        np.zeros((n_regions - 1, 2), np.int32),
        np.zeros(n_regions - 1),
        renewal,
    )
    graph.regions["first_side"], graph.regions["node"] = NONE, np.arange(n_regions)
    graph.regions["renewed_area"] = region_sums[:, AREA]
    graph.edges["alive"] = True
    graph.sides["region"] = pairs.ravel()
    _attach_all(graph)
    renew_all(graph)
    return graph


def bridged_graph(
    pairs: Array, region_sums: Array, lengths: Array, renewal: Renewal
) -> Graph:
    """Start from regions that may lie on islands, and their (n_edges,) boundaries.

    The engine ends at one region, so further edges chain the islands up. An edge's one
    sum is its length, and a merger prices those of length 0 at infinity.
    """
    islands = sets_joined_by(pairs, len(region_sums))
    firsts = np.unique(islands, return_index=True)[1].astype(np.int32)
    pairs = np.vstack([pairs, np.column_stack([firsts[:-1], firsts[1:]])])
    edge_sums = np.zeros((len(pairs), 1), np.float32)
    edge_sums[: len(lengths), 0] = lengths
    return new_graph(pairs, region_sums, edge_sums, renewal)


def renew_all(graph: Graph) -> None:
    """Forget all costs, as when the rule changes."""
    alive = np.flatnonzero(graph.edges["alive"])
    graph.edges["heap_slot"], graph.edges["waiting"] = NONE, graph.edges["alive"]
    graph.waiting[: len(alive)] = alive[::-1]
    graph.counts["heap"], graph.counts["waiting"] = 0, len(alive)


@inline_kernel
def _index(stored: np.int32) -> int:
    """Widen a stored index, so that what takes it is compiled for one type only."""
    return np.int64(stored)  # type: ignore[return-value]


@inline_kernel
def ends(graph: Graph, edge: int) -> tuple[int, int]:
    """Return the two regions that an edge joins."""
    first, second = graph.sides[2 * edge], graph.sides[2 * edge + 1]
    return _index(first.region), _index(second.region)


@inline_kernel
def n_merges(graph: Graph) -> int:
    """Return the number of merges so far."""
    return graph.counts[0].merges


@inline_kernel
def least_cost(graph: Graph) -> float:
    """Return the cost of the edge on offer."""
    return graph.heap[0].cost


@inline_kernel
def has_edges(graph: Graph) -> bool:
    """Tell whether more than one region is left."""
    return n_merges(graph) < len(graph.merges)


@inline_kernel
def next_edge(graph: Graph) -> int:
    """Return an edge that waits for a cost, or else the cheapest."""
    counts = graph.counts[0]
    while counts.waiting:
        counts.waiting -= 1
        edge = _index(graph.waiting[counts.waiting])
        if graph.edges[edge].alive:
            return edge
    while not graph.edges[graph.heap[0].edge].alive:
        counts.heap -= 1
        heap, last = graph.heap[: counts.heap + 1], graph.heap[counts.heap]
        _place(heap, graph.edges, 0, _index(last.edge), last.cost)
    return _index(graph.heap[0].edge)


@inline_kernel
def needs_cost(graph: Graph, edge: int) -> bool:
    """Tell whether the edge has no cost, or its regions have changed since."""
    a, b = ends(graph, edge)
    changed_at = max(graph.regions[a].changed_at, graph.regions[b].changed_at)
    return graph.edges[edge].waiting or graph.edges[edge].costed_at < changed_at


@inline_kernel
def set_cost(graph: Graph, edge: int, cost: float) -> None:
    """Give an edge its cost."""
    state, counts = graph.edges[edge], graph.counts[0]
    state.waiting, state.costed_at = False, counts.merges
    if state.heap_slot == NONE:
        state.heap_slot = counts.heap
        counts.heap += 1
    heap, slot = graph.heap[: counts.heap], _index(state.heap_slot)
    _place(heap, graph.edges, slot, edge, np.float32(cost))


@inline_kernel
def contract(graph: Graph, edge: int) -> int:
    """Merge the cheapest edge's regions; return the one that stands for both."""
    kept, gone = ends(graph, edge)
    if graph.regions[kept].degree < graph.regions[gone].degree:
        kept, gone = gone, kept
    step = n_merges(graph)
    graph.merges[step, 0], graph.merges[step, 1] = kept, gone
    graph.children[step, 0] = graph.regions[kept].node
    graph.children[step, 1] = graph.regions[gone].node
    graph.regions[kept].node = len(graph.regions) + step
    graph.costs[step] = least_cost(graph)
    graph.counts[0].merges = graph.regions[kept].changed_at = step + 1
    _add_row(graph.region_sums, gone, kept)
    _unhash(graph, edge)
    graph.edges[edge].alive = False
    graph.regions[kept].degree -= 1

    side = _index(graph.regions[gone].first_side)
    while side != NONE:
        following = _index(graph.sides[side].next)
        if graph.edges[side >> 1].alive:
            _move(graph, side, kept)
        side = following

    region, area = graph.regions[kept], graph.region_sums[kept, AREA]
    few_neighbours, growth = graph.renewal
    if region.degree <= few_neighbours or area >= growth * region.renewed_area:
        region.renewed_area = area
        _renew(graph, kept)
    return kept


@inline_kernel
def _move(graph: Graph, side: int, region: int) -> None:
    """Hand an edge to `region`, or add it to the edge that is there already."""
    edge, neighbour = side >> 1, graph.sides[side ^ 1].region
    _unhash(graph, edge)
    graph.sides[side].region = region
    twin = _index(graph.buckets[_bucket(graph, edge)])
    while twin != NONE and _key(graph, twin) != _key(graph, edge):
        twin = _index(graph.edges[twin].next_in_bucket)
    if twin == NONE:
        _hash(graph, edge)
        _link(graph, side)
        graph.regions[region].degree += 1
    else:
        _add_row(graph.edge_sums, edge, twin)
        graph.edges[edge].alive = False
        graph.regions[neighbour].degree -= 1
    _wait(graph, edge if twin == NONE else twin)


@inline_kernel
def _renew(graph: Graph, region: int) -> None:
    """Ask for new costs of a region's edges, and drop the dead from its list."""
    side = _index(graph.regions[region].first_side)
    graph.regions[region].first_side = NONE
    while side != NONE:
        following = _index(graph.sides[side].next)
        if graph.edges[side >> 1].alive:
            _link(graph, side)
            _wait(graph, side >> 1)
        side = following


@kernel
def _attach_all(graph: Graph) -> None:
    for side in range(len(graph.sides)):
        _link(graph, side)
        graph.regions[graph.sides[side].region].degree += 1
        if side & 1:
            _hash(graph, side >> 1)


@inline_kernel
def _link(graph: Graph, side: int) -> None:
    region = graph.regions[graph.sides[side].region]
    graph.sides[side].next, region.first_side = region.first_side, side


@inline_kernel
def _wait(graph: Graph, edge: int) -> None:
    if not graph.edges[edge].waiting:
        graph.edges[edge].waiting = True
        graph.waiting[graph.counts[0].waiting] = edge
        graph.counts[0].waiting += 1


@inline_kernel
def _add_row(sums: Array, source: int, target: int) -> None:
    """Add one row of (n, n_sums) to another."""
    for j in range(sums.shape[1]):
        sums[target, j] += sums[source, j]


@inline_kernel
def _key(graph: Graph, edge: int) -> int:
    a, b = ends(graph, edge)
    return min(a, b) << 32 | max(a, b)


@inline_kernel
def _bucket(graph: Graph, edge: int) -> np.uint64:
    return hash_in(np.uint64(0), _key(graph, edge)) & np.uint64(len(graph.buckets) - 1)


@inline_kernel
def _hash(graph: Graph, edge: int) -> None:
    bucket = _bucket(graph, edge)
    graph.edges[edge].next_in_bucket = graph.buckets[bucket]
    graph.buckets[bucket] = edge


@inline_kernel
def _unhash(graph: Graph, edge: int) -> None:
    bucket, following = _bucket(graph, edge), graph.edges[edge].next_in_bucket
    before = graph.buckets[bucket]
    if before == edge:
        graph.buckets[bucket] = following
    else:
        while graph.edges[before].next_in_bucket != edge:
            before = graph.edges[before].next_in_bucket
        graph.edges[before].next_in_bucket = following


@inline_kernel
def _place(heap: Array, edges: Array, slot: int, edge: int, cost: np.float32) -> None:
    """Put an entry into a slot of the (n,) heap, and sift it up or down."""
    while True:
        other = (slot - 1) >> 1
        if slot == 0 or heap[other].cost <= cost:
            other = 2 * slot + 1
            if other + 1 < len(heap):
                other += heap[other + 1].cost < heap[other].cost
            if other >= len(heap) or heap[other].cost >= cost:
                break
        heap[slot] = heap[other]
        edges[heap[slot].edge].heap_slot = slot
        slot = other
    heap[slot].cost, heap[slot].edge, edges[edge].heap_slot = cost, edge, slot
