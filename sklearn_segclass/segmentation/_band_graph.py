"""The graph of an image's leaves, gathered tile by tile.

A tile finds its leaves with a margin around it, and keeps their pieces that lie within
it. Pieces on the two sides of a seam are joined again if they came from one leaf. So a
seam is no more likely to be a boundary than any other line.
"""

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.rows import group_rows
from sklearn_segclass._core.sets import sets_joined_by
from sklearn_segclass._core.spool import Plane
from sklearn_segclass._core.typing import Array, Progress, Shape, Window
from sklearn_segclass.grid.label_maps import (
    connected_components,
    find_cracks,
    find_edges,
    paint,
)
from sklearn_segclass.grid.tiles import side_by_side
from sklearn_segclass.grid.windows import grown, tiles_of, whole, within
from sklearn_segclass.image import Segmentation
from sklearn_segclass.io import Samples, Source
from sklearn_segclass.io.rasters import OpenImage
from sklearn_segclass.segmentation._band_channels import (
    N_PAIRS,
    Mixing,
    neighbouring_pixels,
)
from sklearn_segclass.segmentation._band_leaves import channel_sums, find_leaves

_TILE_SIDE, _TILE_VALUES = 1200, 2**25
_MARGIN = 5  # in sides of a leaf
_SURVEY_SIDE, _SURVEY_GRID = 96, 6


class Grain(NamedTuple):
    """How fine the leaves are."""

    size: int  # one of LEAF_SIZES
    block: int | None = None  # the side of a grid's squares, which cut up flat areas


_SMALL_LEAVES = Grain(12)


class LeafGraph(NamedTuple):
    """Leaves, from 0, with their sums and their common boundaries."""

    leaf_of_piece: Array  # (n_pieces,) labels, from 1
    sums: Array  # (n_leaves, n_channels + 2)
    pairs: Array  # (n_edges, 2)
    lengths: Array  # (n_edges,)


class _Tile(NamedTuple):
    pieces: Array  # (h, w) labels
    sums: Array
    pairs: Array
    lengths: Array
    goes_on: tuple[Array, Array]  # where the top row's and left column's leaves do


def tiles_for(shape: Shape, n_bands: int = 1) -> list[Window]:
    """Divide an image into tiles of about one size."""
    most = min(_TILE_SIDE, math.isqrt(_TILE_VALUES // n_bands))
    sides = (math.ceil(side / math.ceil(side / most)) for side in shape)
    return tiles_of(whole(shape), *sides)


def gather_leaves(
    source: Source,
    weights: Array,
    start: Grain | Array,
    pieces: Plane,
    n_jobs: int | None = None,
    progress: Progress = id,
) -> LeafGraph:
    """Fill in the (H, W) int32 `pieces` of the leaves, and return their graph.

    The leaves are grown to a grain, or are the connected parts of (H, W) labels.
    """
    sums, pairs, lengths, joints, n_pieces = [], [], [], [], 0
    for window, tile in _tiles(source, weights, start, n_jobs):
        labels = tile.pieces
        if n_pieces:
            labels = np.where(labels > 0, labels + np.int32(n_pieces), labels)
        pieces[window] = labels
        sums.append(tile.sums)
        pairs.append(tile.pairs + np.int32(n_pieces))
        lengths.append(tile.lengths)
        for across, is_one_leaf in _seams(pieces, window, tile):
            joints.append(across[is_one_leaf])
            pairs.append(across)
            lengths.append(np.ones(len(across), np.float32))
        n_pieces += len(tile.sums)
        progress(window)
    own = np.arange(1, n_pieces + 1, dtype=np.int32)
    graph = LeafGraph(own, *map(np.concatenate, (sums, pairs, lengths)))
    del sums, pairs, lengths
    return _joined(graph, np.concatenate(joints)) if joints else graph


def leaves_of(record: Segmentation) -> tuple[Array, LeafGraph]:
    """Return the (h, w) labels and the graph of a record's connected regions.

    A bare image is first divided into small leaves. All bands weigh the same.
    """
    labels = np.empty(record.working_shape, np.int32)
    start = _SMALL_LEAVES if record.is_bare else record.working_labels
    graph = gather_leaves(record.working_source, np.ones(record.n_bands), start, labels)
    return paint(labels, graph.leaf_of_piece), graph


def _tiles(
    source: Source, weights: Array, start: Grain | Array, n_jobs: int | None
) -> Iterator[tuple[Window, _Tile]]:
    """Work the tiles out side by side, and yield them row by row."""
    margin = _MARGIN * math.isqrt(start.size) if isinstance(start, Grain) else 1
    with source.open() as image:
        windows = tiles_for(image.shape, image.n_bands)
        if len(windows) == 1:
            samples, window = image.read(), windows[0]
            mixing = Mixing.learn(neighbouring_pixels([samples], N_PAIRS), weights)
            yield window, _tile(samples, mixing, start, window, window)
            return
        mixing = Mixing.learn(_surveyed_pixels(image, windows), weights)
        outers = [grown(window, margin, image.shape) for window in windows]
        tasks = (
            partial(_tile, image.read(outer), mixing, start, window, outer)
            for window, outer in zip(windows, outers, strict=True)
        )
        yield from zip(windows, side_by_side(tasks, n_jobs), strict=True)


def _surveyed_pixels(image: OpenImage, tiles: list[Window]) -> Array:
    """Sample windows all over the image or, if they hold little data, every tile."""
    spans = []
    for side in image.shape:
        starts = np.linspace(0, max(side - _SURVEY_SIDE, 0), _SURVEY_GRID, dtype=int)
        spans.append([slice(s, min(s + _SURVEY_SIDE, side)) for s in starts.tolist()])
    windows = [(rows, columns) for rows in spans[0] for columns in spans[1]]
    pixels = neighbouring_pixels(map(image.read, windows), 4 * N_PAIRS // len(windows))
    if pixels.shape[2] >= N_PAIRS and (pixels != pixels[:, :1, :1]).any():
        return pixels
    return neighbouring_pixels(map(image.read, tiles), N_PAIRS // 4)


def _tile(
    samples: Samples,
    mixing: Mixing,
    start: Grain | Array,
    window: Window,
    outer: Window,
) -> _Tile:
    """Describe the pieces in a window, given the samples of an `outer` one."""
    channels = mixing.channels_of(samples)
    if isinstance(start, Grain):
        leaves = find_leaves(channels, samples.missing, start.size, mixing.noise)
        if start.block:
            y, x = np.ogrid[outer]
            squares = y // start.block % 2 * 2 + x // start.block % 2
            leaves = np.where(leaves, 4 * leaves + squares, 0)
    elif samples.missing is None:
        leaves = start[outer]
    else:
        leaves = np.where(samples.missing, 0, start[outer])

    rows, columns = within(window, outer)
    pieces, n_pieces = _connected(leaves[rows, columns])
    sums = channel_sums(channels[:, rows, columns], pieces, n_pieces)[1:]
    pairs, edge_of_crack = find_edges(find_cracks(pieces))
    is_inside = pairs[:, 0] >= 0
    lengths = np.bincount(edge_of_crack).astype(np.float32)
    goes_on = (
        leaves[rows.start, columns] == leaves[rows.start - 1, columns],
        leaves[rows, columns.start] == leaves[rows, columns.start - 1],
    )
    return _Tile(pieces, sums, pairs[is_inside], lengths[is_inside], goes_on)


def _connected(labels: Array) -> tuple[Array, int]:
    """Number the connected parts of (h, w) labels, and count them. 0 stays 0."""
    parts, n_parts = connected_components(labels)
    if labels.all():
        return parts, n_parts
    is_inside = np.ones(n_parts, bool)
    is_inside[parts[labels == 0] - 1] = False
    numbers = np.cumsum(is_inside, dtype=np.int32) * is_inside
    return paint(parts, numbers), int(is_inside.sum())


def _seams(pieces: Plane, window: Window, tile: _Tile) -> Iterator[tuple[Array, Array]]:
    """Yield the (n, 2) pieces across the top and left, and which are of one leaf."""
    for axis, span in enumerate(window):
        if span.start == 0:
            continue
        seam = list(window)
        seam[axis] = slice(span.start - 1, span.start + 1)
        across = np.moveaxis(pieces[tuple(seam)], axis, 1)
        is_inside = across.all(axis=1)
        yield across[is_inside] - 1, tile.goes_on[axis][is_inside]


def _joined(graph: LeafGraph, joints: Array) -> LeafGraph:
    """Make leaves of pieces, given the (n, 2) pairs that belong together."""
    leaves = sets_joined_by(joints, len(graph.sums))
    sums = np.column_stack([np.bincount(leaves, column) for column in graph.sums.T])
    first, second = leaves[graph.pairs.T]
    is_edge = first != second
    pairs = np.column_stack([np.minimum(first, second), np.maximum(first, second)])
    pairs = pairs[is_edge]
    edges = group_rows(pairs)
    lengths = np.bincount(edges.of_row, graph.lengths[is_edge])
    return LeafGraph(leaves + 1, sums, pairs[edges.first_row], lengths)
