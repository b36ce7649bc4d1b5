"""Kernels on label maps: components, boundaries and overlaps.

A label map is a C-ordered int32 array with regions 1..n, and perhaps 0 outside them. In
arrays that have an entry for each region, region ``i + 1`` has index ``i``.
"""

import math
from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.jit import kernel
from sklearn_segclass._core.rows import group_rows, look_up
from sklearn_segclass._core.sets import number_sets, unite
from sklearn_segclass._core.typing import Array
from sklearn_segclass._core.validation import for_kernel


class Cracks(NamedTuple):
    """The pairs of 4-adjacent pixels that lie in different regions."""

    regions: Array  # (n, 2) region indices, the lower first
    place: Array  # 2 * flat index of the left or upper pixel, + 1 if it is the upper


class Edges(NamedTuple):
    """The pairs of adjacent regions."""

    regions: Array  # (n_edges, 2) region indices, the lower first
    of_crack: Array


class Overlaps(NamedTuple):
    """Each pair of values that two maps take at one pixel, and how often."""

    first: Array
    second: Array
    counts: Array


def connected_components(values: Array) -> tuple[Array, int]:
    """Label the areas of equal value in a plane or a volume; count them.

    Pixels are connected by their sides, and voxels by their faces.
    """
    values = for_kernel(values, np.int32)
    labels = np.empty(values.shape, np.int32)
    parent = np.empty(values.size, np.int32)
    contacts = np.empty(values.shape[-1], np.uint32)
    planes, out = (
        x.reshape(math.prod(x.shape[:-2]), *x.shape[-2:]) for x in (values, labels)
    )
    return labels, _label(planes, parent, contacts, out)


def color_codes(image: Array) -> Array:
    """Return one int32 for each colour of an (h, w, 3) image."""
    return image @ np.array([1 << 16, 1 << 8, 1], np.int32)


def grid_labels(shape: tuple[int, ...], size: int) -> Array:
    """Return the label map of square blocks, row by row; partial ones count."""
    rows, columns = (
        np.arange(side, dtype=np.int32) // np.int32(min(size, side)) for side in shape
    )
    return (rows[:, None] * (columns[-1] + 1) + 1) + columns


def find_cracks(labels: Array, repeats: bool = True) -> Cracks:
    """List every boundary between two pixels of an (h, w) map, row by row.

    Without `repeats`, only the first of each straight stretch between two regions.
    """
    height, width = labels.shape
    differs = np.zeros((height, 2, width), bool)
    across, down = differs[:, 0, :-1], differs[:-1, 1]
    np.not_equal(labels[:, 1:], labels[:, :-1], out=across)
    np.not_equal(labels[1:], labels[:-1], out=down)
    if not repeats:
        turns = across[:-1] | across[1:]
        across[1:] &= down[:, :-1] | down[:, 1:]
        down[:, 1:] &= turns
    found = np.flatnonzero(differs)
    cracks = Cracks(np.empty((len(found), 2), np.int32), np.empty(len(found), np.int32))
    _describe_cracks(for_kernel(labels).ravel(), width, found, cracks)
    return cracks


def find_edges(cracks: Cracks) -> Edges:
    """Group the cracks by the two regions that they part."""
    groups = group_rows(cracks.regions)
    return Edges(cracks.regions[groups.first_row], groups.of_row)


def overlaps(first: Array, second: Array) -> Overlaps:
    """Return the sparse contingency table of two maps of integers or text."""
    first, second = first.ravel(), second.ravel()
    starts_run = np.ones(first.size, bool)
    starts_run[1:] = (first[1:] != first[:-1]) | (second[1:] != second[:-1])
    starts = np.flatnonzero(starts_run)
    lengths = np.diff(starts, append=starts_run.size)
    return summed_overlaps(first[starts], second[starts], lengths)


def summed_overlaps(first: Array, second: Array, counts: Array) -> Overlaps:
    """Add up the (n,) counts of equal pairs, in the order in which those appear."""
    if len(counts) == 0:
        return Overlaps(first, second, np.zeros(0))
    groups = group_rows(np.column_stack([_codes(first), _codes(second)]))
    totals = np.bincount(groups.of_row, counts)
    return Overlaps(first[groups.first_row], second[groups.first_row], totals)


def renumber(values: Array) -> tuple[Array, int]:
    """Number the values of a map 1..n, rising; return the map and n."""
    codes = _codes(values)
    groups = group_rows(codes[:, None])
    ranks = np.argsort(np.argsort(codes[groups.first_row])).astype(np.int32)
    return (ranks + 1).take(groups.of_row).reshape(values.shape), len(ranks)


def renumber_inside(values: Array, outside: Array) -> tuple[Array, int]:
    """Do the same for the values that are not `outside`, and put 0 there."""
    labels, n = renumber(values)
    is_inside = np.bincount(labels[~outside], minlength=n + 1) > 0
    ranks = np.cumsum(is_inside, dtype=np.int32)
    labels = look_up(ranks, labels)
    labels[outside] = 0
    return labels, int(ranks[-1])


def paint(labels: Array, values: Array) -> Array:
    """Give each pixel its region's row of (n_regions, ...) values; zeros outside."""
    outside = np.zeros((1, *values.shape[1:]), values.dtype)
    return look_up(np.concatenate([outside, values]), labels)


def _codes(values: Array) -> Array:
    """Return flat int32 numbers that are in the same order as a map's values."""
    fits = np.can_cast(values.dtype, np.int32)
    if not fits and values.dtype.kind in "iu":
        fits = -(2**31) <= values.min() <= values.max() < 2**31
    if not fits:
        values = np.unique(values, return_inverse=True)[1]
    return for_kernel(values, np.int32).ravel()


@kernel
def _label(values: Array, parent: Array, contacts: Array, labels: Array) -> int:
    """Number each run along a row of (d, h, w) values, and unite the runs that touch.

    `parent` has room for d * h * w runs, and `contacts` for w columns.
    """
    depth, height, width = values.shape
    run = -1
    for z in range(depth):
        for y in range(height):
            row, runs = values[z, y], labels[z, y]
            above, runs_above = values[z, max(y - 1, 0)], labels[z, max(y - 1, 0)]
            previous, last_pair, n_contacts = ~row[0], -1, 0
            for x in range(width):  # no branch here, as none could be predicted
                run += row[x] != previous
                runs[x] = parent[np.uint32(run)] = run
                pair = run + runs_above[x]  # rises whenever either run ends
                contacts[np.uint32(n_contacts)] = x
                n_contacts += (row[x] == above[x]) & (pair != last_pair)
                previous, last_pair = row[x], pair
            for i in range(n_contacts):
                unite(parent, runs[contacts[i]], runs_above[contacts[i]])
            for x in range(width if z else 0):
                if row[x] == values[z - 1, y, x]:
                    unite(parent, runs[x], labels[z - 1, y, x])
    n_components = number_sets(parent[: run + 1])
    for z in range(depth):
        for y in range(height):
            runs = labels[z, y]
            for x in range(width):
                runs[x] = parent[np.uint32(runs[x])] + 1
    return n_components


@kernel
def _describe_cracks(labels: Array, width: int, found: Array, cracks: Cracks) -> None:
    """Fill in cracks from their flat indices into (h, 2, w); `labels` is (h * w,)."""
    row_start = 0
    for i in range(len(found)):
        while found[i] >= 2 * (row_start + width):
            row_start += width
        down = found[i] - 2 * row_start >= width
        pixel = found[i] - row_start - width * down
        a = labels[np.uint64(pixel)]
        b = labels[np.uint64(pixel + (width if down else 1))]
        cracks.regions[i, 0], cracks.regions[i, 1] = min(a, b) - 1, max(a, b) - 1
        cracks.place[i] = 2 * pixel + down
