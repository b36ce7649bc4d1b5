"""From pixels to the small regions that a merger of bands starts from.

First each pixel joins its most alike neighbour. Then, in a few waves, so does each
region under a growing size, unless it stands out. Last, the outlines that noise has
frayed are smoothed. All choose at once and by their neighbours alone, so time is
linear, and a tile with a margin gets the leaves that the whole image would.

References
----------
X. Wei, Q. Yang, Y. Gong, N. Ahuja and M.-H. Yang, "Superpixel hierarchy", IEEE
Transactions on Image Processing 27(10), 2018.

J. Besag, "On the statistical analysis of dirty pictures", Journal of the Royal
Statistical Society B 48(3), 1986.
"""

import numpy as np

from sklearn_segclass._core.jit import inline_kernel, kernel
from sklearn_segclass._core.rows import look_up
from sklearn_segclass._core.sets import find_root, number_sets, unite
from sklearn_segclass._core.typing import Array, Scalar
from sklearn_segclass._core.validation import for_kernel
from sklearn_segclass.segmentation._engine import AREA
from sklearn_segclass.segmentation._moments import FIRST_CHANNEL

LEAF_SIZES = (1, 2, 12, 48, 96, 192, 384, 768, 1536, 3072)  # a wave for each but 1
_STANDS_OUT = 5.0  # a region's area times its squared distance to the nearest
_USUAL_SIZE = 48  # past which that limit grows in step
_FIRMLY_HELD = 5  # of its eight neighbours keep a pixel in its region
_NO_CHOICE = np.iinfo(np.int64).max


def find_leaves(
    channels: Array, missing: Array | None, size: int, noise: float
) -> Array:
    """Return (h, w) labels of (n_channels, h, w) values, with 0 where `missing`.

    Few regions are under `size`, one of `LEAF_SIZES`. Some may be in several parts.
    `noise` is the usual squared distance between neighbouring pixels.
    """
    labels, n_regions = _join_pixels(channels, missing, size > 1)
    sizes = [wave for wave in LEAF_SIZES[2:] if wave <= size]
    if not sizes:
        return labels
    sums = channel_sums(channels, labels, n_regions)
    pairs = np.empty((2 * labels.size + 1, 2), np.int32)
    pairs = pairs[: _list_pairs(labels, pairs)]
    waves = []
    for wave in sizes:
        means = np.empty((len(sums), len(channels)), np.float32)
        groups = np.arange(len(sums), dtype=np.int32)
        choices = np.full(len(sums), _NO_CHOICE)
        limit = _STANDS_OUT * max(wave / _USUAL_SIZE, 1)
        n_groups = _choose(sums, pairs, wave, limit, means, choices, groups)
        parts, sums = sums, np.zeros((n_groups, sums.shape[1]))
        pairs = pairs[: _regroup(groups, parts, sums, pairs)]
        waves.append(groups)
    groups = waves.pop()
    for earlier in reversed(waves):
        groups = groups.take(earlier)
    labels = look_up(groups, labels)
    means = (sums[:, FIRST_CHANNEL:-1] / sums[:, [AREA]].clip(1)).astype(np.float32)
    smoothed, n_alike = labels.copy(), np.empty(labels.shape[1], np.int32)
    _smooth(channels, labels, means, np.float32(noise), n_alike, smoothed)
    return smoothed


def channel_sums(channels: Array, labels: Array, n_regions: int) -> Array:
    """Return the area, each channel's sum and the sum of squares of labels 0..n."""
    sums = np.zeros((n_regions + 1, len(channels) + 2))
    flat = np.ascontiguousarray(channels).reshape(len(channels), -1)
    _sum_channels(flat, for_kernel(labels).ravel(), sums)
    return sums


def _join_pixels(
    channels: Array, missing: Array | None, joins: bool
) -> tuple[Array, int]:
    """Label the pixels that hold data, each with its nearest neighbour or alone."""
    _, height, width = channels.shape
    across = np.full((height, width + 1), np.inf, np.float32)
    down = np.full((height + 1, width), np.inf, np.float32)
    if joins:
        _measure_steps(channels, across, down)
    if missing is not None:
        for steps in (across[:, :-1], across[:, 1:], down[:-1], down[1:]):
            steps[missing] = np.inf
    parents = np.zeros(height * width + 1, np.int32)  # the first is the outside
    _point_to_nearest(across, down, parents)
    if missing is not None:
        parents[1:][missing.ravel()] = 0
    labels = np.empty_like(parents)
    n_trees = _number_trees(parents, labels)
    return labels[1:].reshape(height, width), n_trees - 1


@kernel
def _measure_steps(channels: Array, across: Array, down: Array) -> None:
    """Write the squared distance of each pixel to the one on its left, and above."""
    n_channels, height, width = channels.shape
    for y in range(height):
        to_left, to_above = across[y, 1:], down[y]
        for x in range(width - 1):
            to_left[x] = 0
        for x in range(width if y else 0):
            to_above[x] = 0
        for c in range(n_channels):
            row, rest, above = channels[c, y], channels[c, y, 1:], channels[c, y - 1]
            for x in range(width - 1):
                to_left[x] += (rest[x] - row[x]) ** 2
            for x in range(width if y else 0):
                to_above[x] += (row[x] - above[x]) ** 2


@kernel
def _point_to_nearest(across: Array, down: Array, parents: Array) -> None:
    """Point each pixel, from 1, to its nearest neighbour, or to itself if it has none.

    Ties go to the earliest, so the only cycles are pairs that point to each other.
    """
    height, width = len(across), down.shape[1]
    for y in range(height):
        for x in range(width):
            step, least = -width, down[y, x]
            step, least = -1 if across[y, x] < least else step, min(least, across[y, x])
            right, below = across[y, x + 1], down[y + 1, x]
            step, least = 1 if right < least else step, min(least, right)
            step, least = width if below < least else step, min(least, below)
            pixel = y * width + x + 1
            parents[np.uint64(pixel)] = pixel + step * (least < np.inf)


@kernel
def _number_trees(parents: Array, labels: Array) -> int:
    """Number the pixels by the pair or the root that they lead to; count those."""
    n_trees = 0
    for node in range(len(parents)):
        parent = parents[node]
        is_root = (parents[np.uint32(parent)] == node) & (node <= parent)
        parents[node] = node if is_root else parent
        labels[node] = n_trees
        n_trees += is_root
    for _ in range(2):  # shortening paths without a branch spares most searches
        for node in range(len(parents)):
            parents[node] = parents[np.uint32(parents[node])]
    for node in range(len(parents)):
        labels[node] = labels[np.uint32(find_root(parents, parents[node]))]
    return n_trees


@kernel
def _sum_channels(channels: Array, labels: Array, sums: Array) -> None:
    """Add (n_channels, n_pixels) values to the sums of their (n_pixels,) labels."""
    n_channels = len(channels)
    for i in range(len(labels)):
        row, squares = sums[np.uint32(labels[i])], 0.0
        for c in range(n_channels):
            value: Scalar = np.float64(channels[c, i])
            row[FIRST_CHANNEL + c] += value
            squares += value * value
        row[AREA] += 1
        row[FIRST_CHANNEL + n_channels] += squares


@kernel
def _list_pairs(labels: Array, pairs: Array) -> Scalar:
    """List the regions that touch in (h, w) labels, with few repeats; count them."""
    height, width = labels.shape
    n = np.uint64(0)
    for y in range(height):
        row, above = labels[y], labels[max(y - 1, 0)]
        left = above_left = np.int32(0)
        for x in range(width):  # no branch here, as none could be predicted
            own, upper = row[x], above[x]
            pairs[n, 0], pairs[n, 1] = own, left
            is_new = (own != upper) | (left != above_left) | (y == 0)
            n += np.uint64((own != left) & (min(own, left) > 0) & is_new)
            pairs[n, 0], pairs[n, 1] = own, upper
            is_new = (own != left) | (upper != above_left)
            n += np.uint64((own != upper) & (min(own, upper) > 0) & is_new)
            left, above_left = own, upper
    return np.int64(n)


@kernel
def _choose(
    sums: Array,  # (n_regions, n_channels + 2)
    pairs: Array,  # (n_pairs, 2): adjacent regions
    size: int,
    limit: float,
    means: Array,  # (n_regions, n_channels): room
    choices: Array,  # (n_regions,): room for the nearest neighbours
    groups: Array,  # (n_regions,): each region's own index, and in the end its group
) -> int:
    """Group each region under `size` with its nearest neighbour; count the groups."""
    n_regions, n_channels = means.shape
    for region in range(1, n_regions):
        share = 1 / sums[region, AREA]
        for c in range(n_channels):
            means[region, c] = sums[region, FIRST_CHANNEL + c] * share
    for i in range(len(pairs)):
        a, b, distance = np.uint32(pairs[i, 0]), np.uint32(pairs[i, 1]), np.float32(0)
        for c in range(n_channels):
            distance += (means[a, c] - means[b, c]) ** 2
        # The distance's bits, then the neighbour: one minimum finds both.
        rank = np.int64(np.float32(distance).view(np.int32)) << 32
        choices[a] = min(choices[a], rank | np.int64(b))
        choices[b] = min(choices[b], rank | np.int64(a))
    for region in range(1, n_regions):
        area, choice = sums[region, AREA], choices[region]
        if area < size and choice != _NO_CHOICE:
            distance = np.int32(choice >> 32).view(np.float32)
            if area * distance < limit:
                unite(groups, region, choice & 0xFFFFFFFF)
    return number_sets(groups)


@kernel
def _regroup(groups: Array, parts: Array, sums: Array, pairs: Array) -> Scalar:
    """Add the parts up into zeroed sums; move the pairs that remain to the front."""
    for region in range(len(parts)):
        for j in range(parts.shape[1]):
            sums[np.uint32(groups[region]), j] += parts[region, j]
    n = np.uint64(0)
    for i in range(len(pairs)):
        a, b = groups[np.uint32(pairs[i, 0])], groups[np.uint32(pairs[i, 1])]
        pairs[n, 0], pairs[n, 1] = a, b
        n += np.uint64(a != b)
    return np.int64(n)


@kernel
def _smooth(
    channels: Array,  # (n_channels, h, w)
    labels: Array,  # (h, w)
    means: Array,  # (n_regions + 1, n_channels)
    pull: np.float32,
    n_alike: Array,  # (w,): room
    smoothed: Array,  # (h, w): a copy of the labels
) -> None:
    """Move pixels that jut out to the adjacent region that suits them best.

    That is the one with the nearest mean, after a `pull` from each neighbour in it.
    """
    height, width = labels.shape
    for y in range(1, height - 1):
        for x in range(1, width - 1):
            n_alike[np.uint32(x)] = _count_around(labels, y, x, labels[y, np.uint32(x)])
        for x in range(1, width - 1):
            if n_alike[x] >= _FIRMLY_HELD or labels[y, x] == 0:
                continue
            least, best = np.float32(np.inf), labels[y, x]
            above, below = smoothed[y - 1, x], smoothed[y + 1, x]
            for label in (best, above, smoothed[y, x - 1], smoothed[y, x + 1], below):
                cost = -pull * np.float32(_count_around(smoothed, y, x, label))
                for c in range(len(channels)):
                    cost += (channels[c, y, x] - means[np.uint32(label), c]) ** 2
                is_better = (cost < least) & (label > 0)
                least, best = cost if is_better else least, label if is_better else best
            smoothed[y, x] = best


@inline_kernel
def _count_around(labels: Array, y: int, x: int, label: np.int32) -> np.int32:
    """Count a label among the eight neighbours of a pixel that is not on the border."""
    above, row, below = labels[y - 1], labels[y], labels[y + 1]
    left, middle, right = np.uint64(x - 1), np.uint64(x), np.uint64(x + 1)
    count = np.int32(row[left] == label) + np.int32(row[right] == label)
    for column in (left, middle, right):
        count += np.int32(above[column] == label) + np.int32(below[column] == label)
    return count
