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
"""

from typing import NamedTuple

import numpy as np

from sklearn_segclass._jit import inline_kernel, kernel
from sklearn_segclass._rows import mix
from sklearn_segclass._typing import Array
from sklearn_segclass.image._tree import MergeTree

NONE = -1
AREA = 0  # the one column of a region's sums that the engine reads

_REGION = np.dtype(
    [
        ("first_side", np.int32),  # of its linked list of edge sides
        ("degree", np.int32),
        ("changed_at", np.int32),  # times count merges
        ("renewed_area", np.float32),
    ]
)
_EDGE = np.dtype(
    [
        ("next_in_bucket", np.int32),
        ("heap_slot", np.int32),
        ("costed_at", np.int32),
        ("alive", np.bool_),
        ("waiting", np.bool_),
    ],
    align=True,
)
_SIDE = np.dtype([("region", np.int32), ("next", np.int32)])
_ENTRY = np.dtype([("cost", np.float32), ("edge", np.int32)])
_COUNTS = np.dtype([("heap", np.int64), ("waiting", np.int64), ("merges", np.int64)])


class Renewal(NamedTuple):
    """When a region that has merged has all its edges' costs renewed."""

    few_neighbours: int  # always, with up to this many
    growth: float  # otherwise, once its area has grown by this factor


class Graph(NamedTuple):
    """The engine's state. Edge ``e`` has the sides ``2 * e`` and ``2 * e + 1``."""

    region_sums: Array
    edge_sums: Array
    regions: Array
    edges: Array
    sides: Array
    buckets: Array  # a hash table from two regions to their edge
    heap: Array
    waiting: Array  # a stack of the edges that need a cost
    counts: Array
    merges: Array
    costs: Array
    renewal: Renewal

    def tree(self) -> MergeTree:
        """Return the merges made, once one region is left."""
        return MergeTree(self.merges, np.maximum.accumulate(self.costs))


def new_graph(
    pairs: Array, region_sums: Array, edge_sums: Array, renewal: Renewal
) -> Graph:
    """Start from the distinct pairs of adjacent regions. The sums will be changed."""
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
        np.zeros(n_regions - 1),
        renewal,
    )
    graph.regions["first_side"] = NONE
    graph.regions["renewed_area"] = region_sums[:, AREA]
    graph.edges["alive"] = True
    graph.sides["region"] = pairs.ravel()
    _attach_all(graph)
    renew_all(graph)
    return graph


def renew_all(graph: Graph) -> None:
    """Forget all costs, as when the rule changes."""
    alive = np.flatnonzero(graph.edges["alive"])
    graph.edges["heap_slot"], graph.edges["waiting"] = NONE, graph.edges["alive"]
    graph.waiting[: len(alive)] = alive[::-1]
    graph.counts["heap"], graph.counts["waiting"] = 0, len(alive)


@inline_kernel
def ends(graph: Graph, edge: int) -> tuple[int, int]:
    """Return the two regions that an edge joins."""
    return graph.sides[2 * edge].region, graph.sides[2 * edge + 1].region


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
        edge = graph.waiting[counts.waiting]
        if graph.edges[edge].alive:
            return edge
    while not graph.edges[graph.heap[0].edge].alive:
        counts.heap -= 1
        last = graph.heap[counts.heap]
        _place(graph.heap[: counts.heap + 1], graph.edges, 0, last.edge, last.cost)
    return graph.heap[0].edge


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
    _place(
        graph.heap[: counts.heap], graph.edges, state.heap_slot, edge, np.float32(cost)
    )


@kernel
def contract(graph: Graph, edge: int) -> int:
    """Merge the cheapest edge's regions; return the one that stands for both."""
    kept, gone = ends(graph, edge)
    if graph.regions[kept].degree < graph.regions[gone].degree:
        kept, gone = gone, kept
    step = n_merges(graph)
    graph.merges[step, 0], graph.merges[step, 1] = kept, gone
    graph.costs[step] = least_cost(graph)
    graph.counts[0].merges = graph.regions[kept].changed_at = step + 1
    _add_row(graph.region_sums, gone, kept)
    _unhash(graph, edge)
    graph.edges[edge].alive = False
    graph.regions[kept].degree -= 1

    side = graph.regions[gone].first_side
    while side != NONE:
        following = graph.sides[side].next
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
    twin = graph.buckets[_bucket(graph, edge)]
    while twin != NONE and _key(graph, twin) != _key(graph, edge):
        twin = graph.edges[twin].next_in_bucket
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
    side = graph.regions[region].first_side
    graph.regions[region].first_side = NONE
    while side != NONE:
        following = graph.sides[side].next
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
    for j in range(sums.shape[1]):
        sums[target, j] += sums[source, j]


@inline_kernel
def _key(graph: Graph, edge: int) -> int:
    a, b = ends(graph, edge)
    return min(a, b) << 32 | max(a, b)


@inline_kernel
def _bucket(graph: Graph, edge: int) -> np.uint64:
    return mix(np.uint64(0), _key(graph, edge)) & np.uint64(len(graph.buckets) - 1)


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


@kernel
def _place(heap: Array, edges: Array, slot: int, edge: int, cost: np.float32) -> None:
    """Put an entry into a slot of the heap, and sift it up or down from there."""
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
