"""From pixels to the small regions that a merger of bands starts from.

First each pixel joins its most alike neighbour. Then, in a few waves, so does each
region under a growing size, unless it stands out. All choose at once and by their
neighbours alone, so time is linear, and a tile with a margin gets the leaves that the
whole image would.

References
----------
X. Wei, Q. Yang, Y. Gong, N. Ahuja and M.-H. Yang, "Superpixel hierarchy", IEEE
Transactions on Image Processing 27(10), 2018.
"""

import numpy as np

from sklearn_segclass._core.jit import kernel
from sklearn_segclass._core.rows import look_up
from sklearn_segclass._core.sets import number_sets, unite
from sklearn_segclass._core.typing import Array, Scalar
from sklearn_segclass.segmentation._engine import AREA

LEAF_SIZES = (1, 2, 12, 48, 96, 192, 384, 768, 1536, 3072)  # a wave for each but 1
FIRST_CHANNEL = AREA + 1  # in a region's sums; the last column is the sum of squares
_STANDS_OUT = 3.0  # a region's area times its squared distance to the nearest
_USUAL_SIZE = 48  # past which that limit grows in step
_NO_CHOICE = np.iinfo(np.int64).max


def find_leaves(channels: Array, missing: Array | None, size: int) -> tuple[Array, int]:
    """Return (h, w) labels of (n_channels, h, w) values, 0 if `missing`, and a count.

    The regions are connected, and few of them are under `size`, one of `LEAF_SIZES`.
    """
    labels, n_regions = _join_pixels(channels, missing, size > 1)
    sizes = [wave for wave in LEAF_SIZES[2:] if wave <= size]
    if not sizes:
        return labels, n_regions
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
    return look_up(groups, labels), len(sums) - 1


def channel_sums(channels: Array, labels: Array, n_regions: int) -> Array:
    """Return the area, each channel's sum and the sum of squares of labels 0..n."""
    sums = np.zeros((n_regions + 1, len(channels) + 2))
    flat = np.ascontiguousarray(channels).reshape(len(channels), -1)
    _sum_channels(flat, labels.flatten(), sums)
    return sums


def _join_pixels(
    channels: Array, missing: Array | None, joins: bool
) -> tuple[Array, int]:
    """Label the pixels that hold data, each with its nearest neighbour or alone."""
    _, height, width = channels.shape
    sets = np.arange(height * width + 1, dtype=np.int32)  # the first is the outside
    if missing is not None:
        sets[1:][missing.ravel()] = 0
    across = np.full((height, width + 1), np.inf, np.float32)
    down = np.full((height + 1, width), np.inf, np.float32)
    if joins:
        _measure_steps(channels, across, down)
    if missing is not None:
        for steps in (across[:, :-1], across[:, 1:], down[:-1], down[1:]):
            steps[missing] = np.inf
    n_sets = _join_nearest(across, down, sets)
    return sets[1:].reshape(height, width), n_sets - 1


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
def _join_nearest(across: Array, down: Array, sets: Array) -> int:
    """Unite each pixel with its nearest neighbour; number the sets, and count them."""
    height, width = len(across), down.shape[1]
    for y in range(height):
        for x in range(width):
            step, least = -width, down[y, x]
            step, least = -1 if across[y, x] < least else step, min(least, across[y, x])
            right, below = across[y, x + 1], down[y + 1, x]
            step, least = 1 if right < least else step, min(least, right)
            step, least = width if below < least else step, min(least, below)
            if least < np.inf:
                pixel = y * width + x + 1
                unite(sets, pixel, pixel + step)
    return number_sets(sets)


@kernel
def _sum_channels(channels: Array, labels: Array, sums: Array) -> None:
    """Add (n_channels, n_pixels) values to the sums of their (n_pixels,) labels."""
    n_channels = len(channels)
    for i in range(len(labels)):
        row, squares = sums[np.uint32(labels[i])], 0.0
        for c in range(n_channels):
            value = np.float64(channels[c, i])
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
