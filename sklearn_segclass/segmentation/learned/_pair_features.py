"""What the merge criterion sees of two adjacent regions.

Each region has a profile, renewed when it grows, so a pair costs few operations.
"""

import numpy as np

import sklearn_segclass.segmentation.learned._evidence as column
from sklearn_segclass._core.jit import inline_kernel, record_type
from sklearn_segclass._core.typing import Array, Scalar
from sklearn_segclass.segmentation._moments import (
    MOMENT_FIELDS,
    fisher_distance,
    moments,
)
from sklearn_segclass.segmentation.learned._evidence import (
    N_APPEARANCE,
    N_TEXTURES,
    Photo,
)
from sklearn_segclass.segmentation.learned._settings import MOST_COLORS

# The features' names, in the order in which the kernels below write them. Model files
# hold these names; in them, a region's "look" is its appearance.
_OF_REGION = (
    "share", "variance", "inner_strength", "raggedness", "width", "height", "chroma",
    "border", "top", "bottom", "off_center", "y", "commonness",
)  # fmt: skip
_OF_SIDE = ("contact", "strength_elsewhere")
_OF_PAIR = (
    "length", "strength", "log_strength", "strength_variance", "far_strength",
    "log_far_strength", "level", "is_late", "early_chance", "fisher_distance",
    "l_distance", "a_distance", "b_distance", "hue_change", "l_step", "b_step",
    "colors_alike", "log_colors_alike", "texture_distance", "leading_look_distance",
    "other_look_distance", "look_angle", "look_ratio", "x_distance", "y_step", "area",
    "area_ratio", "photo_contrast", "photo_chroma", "photo_strength",
)  # fmt: skip
PAIR_FEATURES = (
    *(
        f"{side}_{name}"
        for side in ("small", "large")
        for name in _OF_REGION + _OF_SIDE
    ),
    *_OF_PAIR,
)
_N_OF_REGION, _N_OF_SIDE, _N_OF_PAIR = map(len, (_OF_REGION, _OF_SIDE, _OF_PAIR))
N_FEATURES = len(PAIR_FEATURES)
EARLY_AREA = 600  # up to which a boundary remembers the chance that it was given
_N_LEADING = 16
_LEAST_VARIANCE = np.float32(1e-3)

PROFILE = record_type(
    *((name, np.float32) for name in ("x", "y", "outline", "perimeter", "strength")),
    ("appearance_norm", np.float32),
    *MOMENT_FIELDS,  # not first: Numba would warn that this is a subtype of theirs
    ("features", np.float32, _N_OF_REGION),
    ("colors", np.float32, MOST_COLORS),  # square roots of shares
    ("textures", np.float32, N_TEXTURES),  # likewise
    ("appearance", np.float32, N_APPEARANCE),
)


@inline_kernel
def _log(value: Scalar, floor: Scalar) -> Scalar:
    """Mitchell's logarithm of ``value + floor``: ``2**e * (1 + m)`` gives ``e + m``.

    That is a float's own bits, read as a fixed-point number. Saved criteria have learnt
    this logarithm; and with `np.log2` or `math.frexp`, merging takes a fifth longer.
    """
    x = np.float32(max(np.float32(value), np.float32(0)) + np.float32(floor))
    return np.float32(x.view(np.int32)) * np.float32(2.0**-23) - np.float32(127)


@inline_kernel
def _dot(p: Array, q: Array) -> Scalar:
    """Multiply two (n,) float32 vectors; `np.dot` would call a BLAS."""
    total = np.float32(0)
    for k in range(len(p)):
        total += p[k] * q[k]
    return total


@inline_kernel
def _root_shares(counts: Array, out: Array) -> None:
    """Fill (n,) `out` with the square roots of the shares of the first n counts.

    One minus a dot product of two such is their squared Hellinger distance.
    """
    total = 0.0
    for k in range(len(out)):
        total += counts[k]
    for k in range(len(out)):
        out[k] = np.sqrt(np.float32(counts[k]) * np.float32(1 / total))


@inline_kernel
def renew_profile(sums: Array, region: int, photo: Photo, profiles: Array) -> None:
    """Work out, from a row of (n_regions, n_sums), all that depends on it alone."""
    row, own, color = sums[region], profiles[region], moments(sums, region)
    own.area, own.l, own.a, own.b, own.variance = color
    share, per_sample = 1 / color.area, 1 / row[column.SAMPLES]
    x, y = row[column.X] * share, row[column.Y] * share
    border = row[column.TOP] + row[column.BOTTOM] + row[column.SIDES]
    own.x, own.y, own.outline = x, y, row[column.PERIMETER] + border
    own.perimeter, own.strength = row[column.PERIMETER], row[column.PERIMETER_STRENGTH]
    _root_shares(row[column.COLORS :], own.colors)
    _root_shares(row[column.TEXTURES :], own.textures)
    for k in range(N_APPEARANCE):
        own.appearance[k] = row[column.APPEARANCE + k] * per_sample
    own.appearance_norm = np.sqrt(_dot(own.appearance, own.appearance)) + 1e-3
    features = (
        _log(color.area / (photo.height * photo.width), 0.0),
        _log(color.variance, _LEAST_VARIANCE),
        _log(row[column.INNER_STRENGTH] * per_sample, 1e-3),
        _log(own.outline**2 * share, 0.0),
        _log(row[column.XX] * share - x * x, 1e-5),
        _log(row[column.YY] * share - y * y, 1e-5),
        _log(color.a**2 + color.b**2, 0.01),
        np.float32(border / own.outline),
        np.float32(row[column.TOP] / photo.width),
        np.float32(row[column.BOTTOM] / photo.width),
        np.float32(abs(x - 0.5)),
        np.float32(y),
        _dot(own.colors, photo.color_roots),  # how little it stands out
    )
    for k in range(len(features)):
        own.features[k] = features[k]


@inline_kernel
def describe_pair(
    profiles: Array, small: int, large: int, boundary: Array, photo: Photo, out: Array
) -> None:
    """Fill (N_FEATURES,) `out` from two regions, and the sums of their boundary."""
    p, q, length = profiles[small], profiles[large], boundary[column.LENGTH]
    for side, own in enumerate((p, q)):
        part = out[side * (_N_OF_REGION + _N_OF_SIDE) :]
        for k in range(_N_OF_REGION):
            part[k] = own.features[k]
        elsewhere = (own.strength - boundary[column.STRENGTH]) / (
            own.perimeter - length + 1
        )
        part[_N_OF_REGION] = _log(length / own.outline, 0.0)
        part[_N_OF_REGION + 1] = _log(elsewhere, 3e-3)

    strength = np.float32(boundary[column.STRENGTH] / length)
    far_strength = np.float32(boundary[column.FAR_STRENGTH] / length)
    alike, is_late = _dot(p.colors, q.colors), np.float32(p.area >= EARLY_AREA)
    leading = np.float32(0)
    for k in range(_N_LEADING):
        step = p.appearance[k] - q.appearance[k]
        leading += step * step
    shared = _dot(p.appearance, q.appearance)
    p_norm, q_norm = p.appearance_norm, q.appearance_norm
    features = (
        _log(length, 0.0),
        strength,
        _log(strength, 1e-3),
        _log(boundary[column.STRENGTH2] / length - strength**2, 1e-5),
        far_strength,
        _log(far_strength, 3e-3),
        np.float32(boundary[column.LEVEL] / length),
        is_late,
        is_late * _log(boundary[column.EARLY_CHANCE] / length, 0.01),
        _log(fisher_distance(p, q, _LEAST_VARIANCE), 0.02),
        _log(abs(p.l - q.l), 0.03),
        _log(abs(p.a - q.a), 0.02),
        _log(abs(p.b - q.b), 0.02),
        _log(abs(p.a * q.b - p.b * q.a), 0.01),  # a change of hue, not of chroma
        p.l - q.l,
        p.b - q.b,
        alike,
        _log(alike, 0.01),
        _log(1 - _dot(p.textures, q.textures), 1e-3),
        _log(leading, 0.1),
        _log(p_norm**2 + q_norm**2 - 2 * shared - leading, 0.1),
        _log(1 - shared / (p_norm * q_norm), 0.003),
        _log(p_norm / q_norm, 0.01),
        abs(p.x - q.x),
        p.y - q.y,
        _log(p.area, 0.0),
        _log(p.area / q.area, 0.05),
        _log(photo.contrast, 0.0),
        _log(photo.chroma, 0.05),
        _log(photo.strength, 1e-3),
    )
    for k in range(len(features)):
        out[N_FEATURES - _N_OF_PAIR + k] = features[k]
