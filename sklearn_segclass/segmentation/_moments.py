"""Regions' moments, Fisher's distance on them, and absorbing a photo's specks by it.

A region's row of sums holds its area, the sum of each channel, and that of their
squares. A photo has the three channels of Lab, for which `Moments` is quicker.
"""

from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.jit import inline_kernel, kernel, record_type
from sklearn_segclass._core.sets import number_sets, unite
from sklearn_segclass._core.typing import Array, Scalar
from sklearn_segclass.grid.label_maps import find_cracks
from sklearn_segclass.image import Segmentation
from sklearn_segclass.segmentation._engine import AREA

# Further columns of a region's sums: Lab, and its squared length.
L, A, B, SQUARES, N_MOMENTS = range(AREA + 1, AREA + 6)
FIRST_CHANNEL = L
_SIZE_STEP = 4  # specks are absorbed in waves of this many times the last size


class Moments(NamedTuple):
    """A region's area, mean colour and total colour variance."""

    area: float
    l: float
    a: float
    b: float
    variance: float


MOMENT_FIELDS = [(name, np.float32) for name in Moments._fields]


def color_sums(lab: Array, labels: Array, n_regions: int) -> Array:
    """Return the (n_regions, N_MOMENTS) sums of (h, w, 3) colours by (h, w) labels."""
    sums = np.zeros((n_regions, N_MOMENTS))
    _sum_colors(lab.reshape(-1, 3), labels.ravel(), sums)
    return sums


def absorb_specks(
    regions: Segmentation, lab: Array, min_size: int, floor: float, enough: int = 1
) -> tuple[Segmentation, Array]:
    """Join regions under `min_size` to their nearest neighbours, smallest first.

    All specks of a wave choose at once, so there is no queue and time is linear. It
    stops early once only `enough` regions are left. `lab` is (h, w, 3). Returns the
    regions and their (n_regions, N_MOMENTS) sums.
    """
    labels = regions.working_labels
    sums = color_sums(lab, labels, regions.n_regions)
    if len(sums) <= enough or sums[:, AREA].min() >= min_size:
        return regions, sums
    pairs, size, waves = find_cracks(labels, repeats=False).regions, 1, []
    while len(sums) > enough and len(pairs):
        size = min(size * _SIZE_STEP, min_size)
        groups = np.arange(len(sums), dtype=np.int32)
        choices = np.full(len(sums), np.iinfo(np.int64).max)
        table = np.empty(len(sums), record_type(*MOMENT_FIELDS))
        n_groups = _choose(sums, pairs, size, np.float32(floor), table, choices, groups)
        parts, sums = sums, np.zeros((n_groups, N_MOMENTS))
        pairs = pairs[: _regroup(groups, parts, sums, pairs, min_size)]
        waves.append(groups)
    groups = np.arange(1, len(sums) + 1, dtype=np.int32)
    for wave in reversed(waves):
        groups = groups.take(wave)
    return regions.with_groups(groups).detached(), sums


@inline_kernel
def moments(sums: Array, region: int) -> Moments:
    """Return the moments of one region, from (n_regions, N_MOMENTS or more) sums."""
    row = sums[np.uint32(region)]
    share = 1 / row[AREA]
    l, a, b = row[L] * share, row[A] * share, row[B] * share
    variance = max(row[SQUARES] * share - l * l - a * a - b * b, 0.0)
    return Moments(row[AREA], l, a, b, variance)


@inline_kernel
def fisher_distance(p: Moments, q: Moments, floor: Scalar) -> float:
    """Return the squared distance of the means over the pooled variance."""
    area = p.area + q.area
    apart = (p.l - q.l) ** 2 + (p.a - q.a) ** 2 + (p.b - q.b) ** 2
    return area * apart / max(p.area * p.variance + q.area * q.variance, area * floor)


@inline_kernel
def variance_of(row: Array) -> float:
    """Return the total variance of a region with (n_channels + 2,) sums."""
    share, squares = 1 / row[AREA], len(row) - 1
    variance = row[squares] * share
    for c in range(FIRST_CHANNEL, squares):
        variance -= (row[c] * share) ** 2
    return max(variance, 0.0)


@inline_kernel
def contrast_of(p: Array, q: Array) -> tuple[float, float, float]:
    """Return the squared distance of two regions' means, and their two variances."""
    share_p, share_q, squares = 1 / p[AREA], 1 / q[AREA], len(p) - 1
    apart, variance_p, variance_q = 0.0, p[squares] * share_p, q[squares] * share_q
    for c in range(FIRST_CHANNEL, squares):
        mean_p, mean_q = p[c] * share_p, q[c] * share_q
        apart += (mean_p - mean_q) ** 2
        variance_p -= mean_p**2
        variance_q -= mean_q**2
    return apart, max(variance_p, 0.0), max(variance_q, 0.0)


@inline_kernel
def fisher_distance_of(p: Array, q: Array, floor: float) -> float:
    """Return `fisher_distance` for two rows of sums, of any number of channels."""
    apart, variance_p, variance_q = contrast_of(p, q)
    area, scatter = p[AREA] + q[AREA], p[AREA] * variance_p + q[AREA] * variance_q
    return area * apart / max(scatter, area * floor)


@kernel
def _sum_colors(lab: Array, labels: Array, sums: Array) -> None:
    """Add (n_pixels, 3) colours to the sums of their (n_pixels,) labels, from 1."""
    for i in range(len(labels)):
        row = sums[np.uint32(labels[i] - 1)]
        l, a, b = np.float64(lab[i, 0]), np.float64(lab[i, 1]), np.float64(lab[i, 2])
        row[AREA] += 1
        row[L] += l
        row[A] += a
        row[B] += b
        row[SQUARES] += l * l + a * a + b * b


@kernel
def _choose(
    sums: Array,  # (n_regions, N_MOMENTS)
    pairs: Array,  # (n_pairs, 2): adjacent regions
    size: int,
    floor: np.float32,
    table: Array,  # (n_regions,): room for MOMENT_FIELDS
    choices: Array,  # (n_regions,): room for the nearest neighbours
    groups: Array,  # (n_regions,): each region's own index, and in the end its group
) -> int:
    """Group each region under `size` with its nearest neighbour; count the groups."""
    for region in range(len(sums)):
        row = table[region]
        row.area, row.l, row.a, row.b, row.variance = moments(sums, region)
    for i in range(len(pairs)):
        a, b = np.uint32(pairs[i, 0]), np.uint32(pairs[i, 1])
        distance = fisher_distance(table[a], table[b], floor)
        # The distance's bits, then the neighbour: one minimum finds both.
        rank = np.int64(np.float32(distance).view(np.int32)) << 32
        choices[a] = min(choices[a], rank | np.int64(b))
        choices[b] = min(choices[b], rank | np.int64(a))
    for region in range(len(sums)):
        if sums[region, AREA] < size:
            unite(groups, region, choices[region] & 0xFFFFFFFF)
    return number_sets(groups)


@kernel
def _regroup(
    groups: Array,  # (n_regions,)
    parts: Array,  # (n_regions, N_MOMENTS)
    sums: Array,  # (n_groups, N_MOMENTS) zeros
    pairs: Array,  # (n_pairs, 2)
    size: int,
) -> Scalar:
    """Add up the groups; move the pairs that still touch a speck to the front."""
    for region in range(len(parts)):
        for j in range(N_MOMENTS):
            sums[np.uint32(groups[region]), j] += parts[region, j]
    n = np.uint64(0)
    for i in range(len(pairs)):
        a, b = groups[np.uint32(pairs[i, 0])], groups[np.uint32(pairs[i, 1])]
        smaller = min(sums[np.uint32(a), AREA], sums[np.uint32(b), AREA])
        pairs[n, 0], pairs[n, 1] = a, b
        n += np.uint64((a != b) & (smaller < size))
    return np.int64(n)
