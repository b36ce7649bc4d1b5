"""Kernels on label maps: components, boundaries and overlaps.

A label map is a C-ordered int32 array with regions 1..n. In arrays that have an
entry for each region, region ``i + 1`` has index ``i``.
"""

from typing import NamedTuple

import numpy as np

from sklearn_segclass._jit import inline_kernel, kernel
from sklearn_segclass._rows import group_rows, look_up
from sklearn_segclass._typing import Array
from sklearn_segclass._validation import for_kernel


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
    """Label the 4-connected areas of equal value; return the map and their number."""
    labels = np.empty(values.shape, np.int32)
    parent = np.empty(values.size, np.int32)
    return labels, _label(for_kernel(values, np.int32), parent, labels)


def color_codes(image: Array) -> Array:
    """Return one int32 for each colour of an (h, w, 3) image."""
    return image @ np.array([1 << 16, 1 << 8, 1], np.int32)


def grid_labels(shape: tuple[int, ...], size: int) -> Array:
    """Return the label map of square blocks, row by row; partial ones count."""
    rows, columns = (
        np.arange(side, dtype=np.int32) // np.int32(min(size, side)) for side in shape
    )
    return (rows[:, None] * (columns[-1] + 1) + 1) + columns


def find_cracks(labels: Array) -> Cracks:
    """List every boundary between two pixels."""
    n = np.count_nonzero(labels[1:] != labels[:-1])
    n += np.count_nonzero(labels[:, 1:] != labels[:, :-1])
    cracks = Cracks(np.empty((n + 1, 2), np.int32), np.empty(n + 1, np.int32))
    _list_cracks(for_kernel(labels), cracks)
    return Cracks(cracks.regions[:n], cracks.place[:n])


def find_edges(cracks: Cracks) -> Edges:
    """Group the cracks by the two regions that they part."""
    groups = group_rows(cracks.regions)
    return Edges(cracks.regions[groups.first_row], groups.of_row)


def overlaps(first: Array, second: Array) -> Overlaps:
    """Return the sparse contingency table of two maps of any integers or strings."""
    (names_1, codes_1), (names_2, codes_2) = _encode(first), _encode(second)
    runs, lengths = np.empty((first.size, 2), np.int32), np.empty(first.size, np.int32)
    n_runs = _list_runs(codes_1, codes_2, runs, lengths)
    groups = group_rows(runs[:n_runs])
    a, b = runs[groups.first_row].T
    return Overlaps(
        a.astype(first.dtype) if names_1 is None else names_1[a],
        b.astype(second.dtype) if names_2 is None else names_2[b],
        np.bincount(groups.of_row, lengths[:n_runs]),
    )


def renumber(values: Array) -> tuple[Array, int]:
    """Number a map's distinct values 1..n in rising order; return the map and n."""
    codes = _encode(values)[1]
    groups = group_rows(codes[:, None])
    ranks = np.argsort(np.argsort(codes[groups.first_row])).astype(np.int32)
    return (ranks + 1).take(groups.of_row).reshape(values.shape), len(ranks)


def paint(labels: Array, values: Array) -> Array:
    """Give each pixel its region's entry of `values`."""
    return look_up(values, labels, first=1)


def _encode(values: Array) -> tuple[Array | None, Array]:
    """Return flat int32 codes, and what they stand for unless they are the values."""
    if np.can_cast(values.dtype, np.int32) or (
        values.dtype.kind in "iu" and -(2**31) <= values.min() <= values.max() < 2**31
    ):
        return None, for_kernel(values, np.int32).ravel()
    names, codes = np.unique(values, return_inverse=True)
    return names, for_kernel(codes, np.int32).ravel()


@inline_kernel
def find_root(parent: Array, node: int) -> int:
    """Return the representative of a node's set, halving the path to it."""
    while parent[np.uint32(node)] != node:
        parent[np.uint32(node)] = parent[np.uint32(parent[np.uint32(node)])]
        node = parent[np.uint32(node)]
    return node


@inline_kernel
def unite(parent: Array, a: int, b: int) -> None:
    """Join two sets under the lower of their representatives."""
    a, b = find_root(parent, a), find_root(parent, b)
    parent[np.uint32(max(a, b))] = min(a, b)


@kernel
def number_sets(parent: Array) -> int:
    """Replace each node's parent by its set's index; return the number of sets."""
    n_sets = 0
    for node in range(len(parent)):
        is_root = parent[node] == node
        parent[node] = n_sets if is_root else parent[np.uint32(parent[node])]
        n_sets += is_root
    return n_sets


@kernel
def _label(values: Array, parent: Array, labels: Array) -> int:
    """Give each run along a row a number, and unite runs that touch."""
    height, width = values.shape
    run = -1
    for y in range(height):
        row, runs = values[y], labels[y]
        previous = ~row[0]
        for x in range(width):
            run += row[x] != previous
            runs[x] = parent[np.uint32(run)] = run
            previous = row[x]
        if y > 0:
            above, runs_above, last = values[y - 1], labels[y - 1], -1
            for x in range(width):
                pair = runs[x] + runs_above[x]  # rises whenever either run ends
                if (row[x] == above[x]) & (pair != last):
                    unite(parent, runs[x], runs_above[x])
                last = pair
    n_components = number_sets(parent[: run + 1])
    for y in range(height):
        for x in range(width):
            labels[y, x] = parent[np.uint32(labels[y, x])] + 1
    return n_components


@inline_kernel
def _note_crack(cracks: Cracks, n: int, a: int, b: int, place: int) -> int:
    """Write to the next free slot without a branch; keep it if the regions differ."""
    slot = np.uint64(n)
    cracks.regions[slot, 0], cracks.regions[slot, 1] = min(a, b) - 1, max(a, b) - 1
    cracks.place[slot] = place
    return n + (a != b)


@kernel
def _list_cracks(labels: Array, cracks: Cracks) -> None:
    height, width = labels.shape
    n = 0
    for y in range(height):
        row, below = labels[y], labels[min(y + 1, height - 1)]
        for x in range(width - 1):
            n = _note_crack(cracks, n, row[x], row[x + 1], 2 * (y * width + x))
        for x in range(width):
            n = _note_crack(cracks, n, row[x], below[x], 2 * (y * width + x) + 1)


@kernel
def _list_runs(first: Array, second: Array, runs: Array, lengths: Array) -> int:
    n_runs = start = 0
    while start < len(first):
        a, b, end = first[start], second[start], start + 1
        while end < len(first) and first[end] == a and second[end] == b:
            end += 1
        runs[n_runs, 0], runs[n_runs, 1], lengths[n_runs] = a, b, end - start
        n_runs, start = n_runs + 1, end
    return n_runs
