"""The numbers from which a network tells whether an atom is part of the object.

The shipped weights read them by position: after any change, train those again.
"""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
from scipy.spatial.distance import cdist

from sklearn_segclass._core.typing import Array
from sklearn_segclass.cutting._graph import AtomGraph
from sklearn_segclass.cutting._hints import Hints
from sklearn_segclass.cutting._ties import Ties, path_lengths, walk_ends

_N_LOOKS = 32  # leading axes of the appearance, which tell things from their ground
_MOST_POINTS = 150  # of the strokes of one kind, to measure distances from
_Columns = Iterator[Array | float]


class Seeds(NamedTuple):
    """The hints, on the atoms."""

    on_object: Array  # (n,) the share of each atom under object strokes
    on_background: Array
    in_box: Array
    in_frame: Array  # (n,) the share of the photo's border that each atom has
    box: Array  # (2, 2) the first and last corner; the photo's, without a box

    @classmethod
    def of(cls, graph: AtomGraph, hints: Hints) -> Self:
        """Take hints at the graph's size."""
        box = hints.box or tuple(slice(0, side) for side in hints.shape)
        frame = graph.borders.sum(axis=1)
        return cls(
            graph.shares(graph.labels[tuple(hints.on_object.T)]),
            graph.shares(graph.labels[tuple(hints.on_background.T)]),
            graph.shares(graph.labels[box]),
            frame / frame.sum(),
            np.array([[side.start, side.stop] for side in box]).T,
        )


def cues_of_hints(graph: AtomGraph, ties: Ties, hints: Hints, seeds: Seeds) -> Array:
    """Return (n_atoms, n_cues): what each atom is, and how it lies to the hints."""
    columns = [
        *_own_traits(graph, seeds),
        *_places(graph, hints, seeds),
        *_bonds_to_seeds(graph, ties, seeds),
        *_regions_with_seeds(graph, seeds),
    ]
    return _table(columns, graph.n_atoms)


def cues_of_guess(graph: AtomGraph, ties: Ties, seeds: Seeds, chances: Array) -> Array:
    """Return (n_atoms, n_cues): how each atom lies to an earlier guess."""
    columns = [
        _log_odds(chances),
        *_bonds_to_guess(graph, ties, seeds, chances),
        *_places_in_guess(graph, seeds, chances),
    ]
    return _table(columns, graph.n_atoms)


def _own_traits(graph: AtomGraph, seeds: Seeds) -> _Columns:
    yield np.log(graph.areas)
    yield np.log1p(graph.color_spreads)
    yield graph.colors[:, 0]
    yield np.hypot(*graph.colors[:, 1:].T)
    yield from graph.borders.T > 0
    yield from graph.looks[:, :_N_LOOKS].T
    yield from (seeds.on_object > 0, np.sqrt(seeds.on_object))
    yield from (seeds.on_background > 0, np.sqrt(seeds.on_background))
    yield from (seeds.in_box, seeds.in_box > 0.99)


def _places(graph: AtomGraph, hints: Hints, seeds: Seeds) -> _Columns:
    """Yield where the atoms lie in the box, and how far from the strokes."""
    first, last = seeds.box
    down, across = (2 * (graph.centers - first) / (last - first) - 1).clip(-2, 2).T
    yield hints.box is not None
    yield np.prod((last - first) / hints.shape)
    yield from (down, abs(down), abs(across), np.hypot(down, across))
    yield np.maximum(abs(down), abs(across))

    side, distances = np.sqrt(graph.labels.size), []
    for points in (hints.on_object, hints.on_background):
        distance = np.full(graph.n_atoms, 2.0)
        extent = 0.0
        if len(points):
            some = points[:: -(-len(points) // _MOST_POINTS)]
            distance = (cdist(graph.centers, some).min(axis=1) / side).clip(max=2)
            extent = np.hypot(*some.std(axis=0)) / side
        distances.append(distance + 0.02)
        yield from (len(points) > 0, extent, np.log(distances[-1]))
    yield distances[0] / (distances[0] + distances[1])


def _bonds_to_seeds(graph: AtomGraph, ties: Ties, seeds: Seeds) -> _Columns:
    """Yield how like each kind of seed the atoms are, and how well joined to it."""
    background = np.maximum(seeds.on_background > 0, 1 - seeds.in_box)
    is_start = seeds.on_object > 0, background > 0.5, seeds.in_frame > 0
    weights = np.column_stack(
        [
            np.sqrt(graph.areas * seeds.on_object),
            np.sqrt(graph.areas) * background,
            seeds.in_frame,
            graph.areas * seeds.in_box,
        ]
    )
    weights = (weights / (weights.sum(axis=0) + 1e-9)).astype(np.float32)
    for likeness in ties.likenesses:
        yield from np.log(likeness @ weights + weights + 1e-5).T
    for starts in is_start[:2]:
        yield np.log(ties.likenesses[1][starts].max(axis=0, initial=1e-4))
    for costs in ties.costs:
        lengths = [path_lengths(costs, starts) + 0.01 for starts in is_start]
        yield from np.log(np.minimum(lengths, 5))
        yield lengths[0] / (lengths[0] + lengths[1])
    traps = np.column_stack([30 * is_start[0], 30 * background**2, 20 * seeds.in_frame])
    for contacts in ties.contacts[1:]:
        ends = walk_ends(contacts, traps + [1e-3, 0, 0] * seeds.in_box[:, None])
        yield from _log_odds(ends[:, :2]).T


def _regions_with_seeds(graph: AtomGraph, seeds: Seeds) -> _Columns:
    """Yield what the region around each atom holds, at each height of the tree."""
    for groups in graph.groups:
        area = _group_sums(groups, graph.areas)
        yield np.log(area)
        yield _group_sums(groups, seeds.on_object) > 0
        yield _group_sums(groups, seeds.on_background) > 0
        outside = _group_sums(groups, graph.areas * (1 - seeds.in_box))
        yield np.sqrt(outside / area)
        yield np.sqrt(_group_sums(groups, seeds.in_frame))


def _bonds_to_guess(
    graph: AtomGraph, ties: Ties, seeds: Seeds, chances: Array
) -> _Columns:
    """Yield the chances of the atoms that each is like, touches or is grouped with."""
    inside = chances * seeds.in_box
    sides = np.column_stack([inside, 1 - inside])
    weights = (sides * np.sqrt(graph.areas)[:, None]).astype(np.float32)
    for likeness in ties.likenesses:
        like_inside, like_outside = np.log(likeness @ weights + 1e-5).T
        yield from (like_inside - like_outside, like_inside)
    for contacts in ties.contacts:
        to_inside, to_outside = (contacts @ sides + 1e-2).T
        yield np.log(to_inside / to_outside)
        yield (to_inside - to_outside) / np.sqrt(graph.areas * graph.labels.size)
    for groups in graph.groups:
        area = _group_sums(groups, graph.areas)
        yield _log_odds(_group_sums(groups, graph.areas * inside) / area)
    yield _log_odds(
        walk_ends(ties.contacts[2], 300 * graph.areas[:, None] * sides)[:, 0]
    )
    for starts in (inside > 0.9, inside < 0.1):
        yield np.log(path_lengths(ties.costs[0], starts).clip(max=5) + 0.01)

    # What the object's core cannot reach without leaving the guess is an island.
    core = seeds.on_object > 0
    core[np.argmax(graph.areas * inside**4)] |= not core.any()
    tolls = ties.contacts[0].copy()
    tolls.data = (1 - inside[tolls.indices]) ** 2 + 1e-6
    yield np.log(path_lengths(tolls, core) + 0.01)


def _places_in_guess(graph: AtomGraph, seeds: Seeds, chances: Array) -> _Columns:
    """Yield how well the guess fills the box, and where the atoms lie in it."""
    weights = graph.areas * seeds.in_box * chances + 1e-9
    first, last = seeds.box
    yield np.log(weights.sum() / (graph.areas @ seeds.in_box))
    yield weights @ chances / weights.sum()
    middle = np.average(graph.centers, axis=0, weights=weights)
    offsets = graph.centers - middle
    spread = np.sqrt(np.average(offsets**2, axis=0, weights=weights) + 1)
    yield np.log(np.hypot(*(offsets / spread).T) + 0.3)

    likely = graph.centers[chances >= min(0.5, chances.max())]
    low, high = likely.min(axis=0), likely.max(axis=0)
    beyond = np.maximum(low - graph.centers, graph.centers - high) / (last - first)
    gaps = np.where(offsets < 0, low - first, last - high) / (last - first)
    yield beyond.max(axis=1).clip(-0.3, 0.3)
    yield (gaps * (beyond > 0)).max(axis=1)


def _group_sums(groups: Array, values: Array) -> Array:
    return np.bincount(groups, values)[groups]


def _log_odds(chances: Array) -> Array:
    return np.log((chances + 2e-3) / (1 + 2e-3 - chances))


def _table(columns: list[Array | float], n_rows: int) -> Array:
    table = np.empty((len(columns), n_rows), np.float32)
    for row, column in zip(table, columns, strict=True):
        row[:] = column
    return table.T
