"""Anti-aliased masks: telling blends from classes, and giving each blend a class."""

from collections.abc import Collection, Iterable
from itertools import product

import numpy as np

from sklearn_segclass._core.jit import inline_kernel, kernel
from sklearn_segclass._core.typing import Array
from sklearn_segclass._core.validation import for_kernel

SOFT = -1  # in a map of codes: not one of the classes' own colours
_LEAST_RANGE = 32  # levels; class numbers that lie closer leave no room for blends
_RINGING = 0.12  # how far, as a share of the range, resampling overshoots
_REACH = 5  # pixels from a blend to the classes that it is made of
_LEAST_BLENDS, _LEAST_THIN_PIXELS, _THIN_EXCESS = 3, 8, 5
_FEW_LEVELS = 32  # as a legend has; soft edges mostly have many more
_WHITES = (255, 65535)

# For each grey level, its pixels: all; inside an area; on a slope; within a line.
Tally = dict[int, Array]


def tally_greys(values: Array, levels: list[int]) -> Tally:
    """Count how each of the `levels` in a mask sits among its neighbours."""
    if len(levels) < 3 or max(levels) - min(levels) < _LEAST_RANGE:
        return {level: np.array([1, 1, 0, 0]) for level in levels}
    n_equal, is_slope = _surroundings(values)
    present, codes = np.unique(values.ravel(), return_inverse=True)
    kinds = None, n_equal.ravel() == 8, is_slope.ravel(), n_equal.ravel() >= 2
    counts = np.column_stack([np.bincount(codes, kind) for kind in kinds])
    found = dict(zip(present.tolist(), counts, strict=True))
    return {level: found[level] for level in levels}


def true_greys(tallies: Iterable[Tally], named: Collection[object]) -> list[int] | None:
    """Return the levels that are classes, or None if all of them are.

    A blend fills no area and lies on a slope, and blends are many and scattered. A thin
    class fills no area either, but is a ridge or a valley of one level. A level that
    is `named` is a class, however it lies.
    """
    pooled: Tally = {}
    for tally in tallies:
        for level, counts in tally.items():
            pooled[level] = pooled.get(level, 0) + counts
    levels = np.array(sorted(pooled))
    if len(levels) < _LEAST_BLENDS + 2:
        return None
    n, inside, sloping, in_lines = np.array([pooled[level] for level in levels]).T
    is_class = (inside >= 0.1 * n) | [level in named for level in levels.tolist()]
    is_blend = ~is_class & (sloping > 0.5 * n)
    n_scattered = np.count_nonzero(is_blend & (in_lines < 0.9 * n))
    if is_blend.sum() < max(_LEAST_BLENDS, len(levels) / 4) or n_scattered < 2:
        return None
    if not is_class.any():
        return None
    gap = abs(levels[:, None] - levels[is_class]).min(axis=1)
    is_far = gap > _RINGING * np.ptp(levels)
    ridges = n - sloping
    usual = np.median(ridges[~is_class])
    is_class |= (
        is_far & ~is_blend & (ridges >= max(_LEAST_THIN_PIXELS, _THIN_EXCESS * usual))
    )
    is_class[[0, -1]] |= is_far[[0, -1]]  # the colour of lines too thin to reach it
    soft_share = n[~is_class].sum() / n.sum()
    if len(levels) <= _FEW_LEVELS and (soft_share > 0.25 or not _fade_to_white(levels)):
        return None  # the codes of a fine-grained map, such as 10, 20, 30
    if soft_share > 0.5:
        raise ValueError(
            f"The masks hold {len(levels)} values, and {soft_share:.0%} of their "
            "pixels lie between others, as at a blurred edge. If each value is a "
            "class, name them with --classes or class_names; if not, save the masks "
            "with hard edges."
        )
    classes: list[int] = levels[is_class].tolist()
    return classes


def _fade_to_white(levels: Array) -> bool:
    """Tell whether rising levels reach white by steps, as those of a drawing do."""
    return levels[-1] in _WHITES and np.diff(levels).max() <= np.ptp(levels) / 2


def harden_greys(values: Array, classes: list[int]) -> Array:
    """Return a mask in which each blend has the level of its main part."""
    if values.ndim == 3:
        return np.stack([harden_greys(plane, classes) for plane in values])
    levels = np.array(classes)
    codes = levels.searchsorted(values).clip(max=len(levels) - 1)
    n_equal, is_slope = _surroundings(values)
    # A blend of two classes can happen to have the level of a third.
    codes[(levels[codes] != values) | (is_slope & (n_equal < 2))] = SOFT
    scale = 255 / max(np.ptp(levels), 1)
    codes = resolve_blends(scale * values[..., None], scale * levels[:, None], codes)[0]
    return levels[codes].astype(values.dtype)


def resolve_blends(pixels: Array, colors: Array, codes: Array) -> tuple[Array, Array]:
    """Give each `SOFT` pixel the nearer of the two colours that explain it best.

    `pixels` is (h, w, n_channels), `colors` (n_colors, n_channels) and `codes` (h, w).
    Returns the codes, and which pixels are no blend: those that no colours around them
    explain, and those inside an area of their own colour.
    """
    resolved, is_foreign = codes.astype(np.int32), np.zeros(codes.shape, bool)
    _resolve(
        for_kernel(pixels, np.float32),
        for_kernel(colors, np.float32),
        for_kernel(codes, np.int32),
        np.empty(len(colors), bool),
        resolved,
        is_foreign,
    )
    return resolved, is_foreign


def _surroundings(values: Array) -> tuple[Array, Array]:
    """Count equal neighbours within each plane, and mark pixels on a slope."""
    *depth, height, width = values.shape
    padded = np.pad(values, [(0, 0)] * len(depth) + [(1, 1)] * 2, "edge")
    n_equal = np.full(values.shape, -1, np.int8)
    has_lower, has_higher = np.zeros((2, *values.shape), bool)
    for y, x in product(range(3), range(3)):
        neighbour = padded[..., y : y + height, x : x + width]
        n_equal += neighbour == values
        has_lower |= neighbour < values
        has_higher |= neighbour > values
    return n_equal, has_lower & has_higher


@kernel
def _resolve(
    pixels: Array,
    colors: Array,
    codes: Array,
    is_near: Array,
    resolved: Array,
    is_foreign: Array,
) -> None:
    """Fill the (h, w) results of `resolve_blends`; `is_near` is (n_colors,) room."""
    height, width = codes.shape
    tolerance = _RINGING * 255
    for y in range(height):
        for x in range(width):
            if codes[y, x] != SOFT:
                continue
            pixel, n_equal, n_around = pixels[y, x], 0, 0
            for k in range(len(colors)):
                is_near[k] = False
            for i in range(max(y - _REACH, 0), min(y + _REACH + 1, height)):
                for j in range(max(x - _REACH, 0), min(x + _REACH + 1, width)):
                    if codes[i, j] != SOFT:
                        is_near[codes[i, j]] = True
                    if abs(i - y) <= 1 and abs(j - x) <= 1:
                        n_around += 1
                        n_equal += _mixture(pixel, pixels[i, j], pixels[i, j])[1] == 0
            least = least_miss = np.inf
            for a in range(len(colors)):
                for b in range(a + 1):
                    share, miss = _mixture(pixel, colors[a], colors[b])
                    cost = miss + tolerance * (2 - is_near[a] - is_near[b])
                    if cost < least:
                        least, least_miss = cost, miss
                        resolved[y, x] = b if share > 0.5 else a
            is_blend = least_miss < tolerance or _is_among(pixel, colors, is_near)
            is_foreign[y, x] = not is_blend or n_equal == n_around


@inline_kernel
def _mixture(pixel: Array, first: Array, second: Array) -> tuple[float, float]:
    """Return the share of `second` in the mix nearest a (c,) pixel, and its miss."""
    along = length = 0.0
    for c in range(len(pixel)):
        along += (pixel[c] - first[c]) * (second[c] - first[c])
        length += (second[c] - first[c]) ** 2
    share, miss = min(max(along / max(length, 1e-9), 0.0), 1.0), 0.0
    for c in range(len(pixel)):
        miss += (first[c] + share * (second[c] - first[c]) - pixel[c]) ** 2
    return share, np.sqrt(miss)


@inline_kernel
def _is_among(pixel: Array, colors: Array, is_near: Array) -> bool:
    """Tell whether a (c,) pixel lies between three or more colours that are near."""
    for c in range(len(pixel)):
        low, high, n_near = np.inf, -np.inf, 0
        for k in range(len(colors)):
            if is_near[k]:
                low, high = min(low, colors[k, c]), max(high, colors[k, c])
                n_near += 1
        if n_near < 3 or not low <= pixel[c] <= high:
            return False
    return True
