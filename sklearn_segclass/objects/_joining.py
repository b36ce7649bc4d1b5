"""Which basins are one object, and which necks are cut.

In a volume, read ball for disc, ellipsoid for ellipse, and volume for area.
"""

from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.jit import inline_kernel, kernel
from sklearn_segclass._core.sets import find_root, number_sets, unite
from sklearn_segclass._core.typing import Array
from sklearn_segclass.objects._basins import Necks
from sklearn_segclass.objects._shapes import Shapes, ball_area, ellipse_area

_NARROW = 0.6  # of the widest neck that is cut, if only one side is a blob
_MOST_DISCS = 2.7  # the area of a blob, in discs of its own width
_MOST_MISFIT, _CLEAN_MISFIT = 0.1, 0.03  # as shares of a blob's area
# A ball that others press on from all sides is a poor ellipsoid, but has a clear neck.
_PRESSED_MISFIT, _PRESSED_NECK = 0.3, 0.85
_LEAST_GAIN = 1.5  # the factor by which a cut must lower the misfit
_LEAST_RADIUS, _SMALLEST_PAIR = 1.5, 20  # pixels
_UPPER = np.triu_indices(3)  # the terms of a covariance that a part keeps


class _Part(NamedTuple):
    """One basin, or several that are joined."""

    area: float
    radius: float  # of the largest disc within it
    z: float  # the centre
    y: float
    x: float
    zz: float  # the covariance; a plane has 1 here, and no other term of z
    zy: float
    zx: float
    yy: float
    yx: float
    xx: float
    n_axes: float


def join_basins(
    shapes: Shapes, radii: Array, necks: Necks, neck: float, sides: Array
) -> Array:
    """Join n basins until all are apart; return each one's object, after a 0."""
    n_basins, n_axes = shapes.center.shape
    centers, spreads = np.zeros((n_basins, 3)), np.zeros((n_basins, 3, 3))
    centers[:, -n_axes:] = shapes.center * sides
    spreads[:, 0, 0] = 1  # in a plane
    spreads[:, -n_axes:, -n_axes:] = shapes.spreads(sides)
    columns = (
        shapes.area * sides.prod(),
        radii,
        centers,
        spreads[:, *_UPPER],
    )
    parts = np.full((n_basins + 1, len(_Part._fields)), float(n_axes))
    parts[1:, :-1] = np.column_stack(columns)
    sets = np.arange(len(parts), dtype=np.int32)
    _join(parts, necks.pairs.copy(), necks.saddles.astype(float), float(neck), sets)
    return sets


@inline_kernel
def _part(row: Array) -> _Part:
    center = row[2], row[3], row[4]
    spread = row[5], row[6], row[7], row[8], row[9], row[10]
    return _Part(row[0], row[1], *center, *spread, row[11])


@inline_kernel
def _joined(a: _Part, b: _Part) -> _Part:
    area = a.area + b.area
    p, q = a.area / area, b.area / area
    deeper, down, right = b.z - a.z, b.y - a.y, b.x - a.x
    return _Part(
        area,
        max(a.radius, b.radius),
        a.z + q * deeper,
        a.y + q * down,
        a.x + q * right,
        p * a.zz + q * b.zz + p * q * deeper * deeper,
        p * a.zy + q * b.zy + p * q * deeper * down,
        p * a.zx + q * b.zx + p * q * deeper * right,
        p * a.yy + q * b.yy + p * q * down * down,
        p * a.yx + q * b.yx + p * q * down * right,
        p * a.xx + q * b.xx + p * q * right * right,
        a.n_axes,
    )


@inline_kernel
def _misfit(a: _Part) -> float:
    determinant = (
        a.zz * (a.yy * a.xx - a.yx * a.yx)
        - a.zy * (a.zy * a.xx - a.yx * a.zx)
        + a.zx * (a.zy * a.yx - a.yy * a.zx)
    )
    return float(ellipse_area(determinant, a.n_axes) - a.area)


@inline_kernel
def _n_discs(part: _Part) -> float:
    return part.area / ball_area(part.radius + 0.5, part.n_axes)


@inline_kernel
def _is_blob(part: _Part, most_misfit: float) -> bool:
    """Tell whether a part is close to an ellipse, and not a long one."""
    is_short = _n_discs(part) <= _MOST_DISCS ** (part.n_axes - 1)
    return bool(is_short and _misfit(part) < most_misfit * part.area)


@inline_kernel
def _are_apart(a: _Part, b: _Part, saddle: float, neck: float) -> bool:
    """Tell whether two parts, which meet at a depth of `saddle`, are two objects."""
    radius = min(a.radius, b.radius)
    if radius < _LEAST_RADIUS or a.area + b.area < _SMALLEST_PAIR:
        return False
    smaller = a if a.area <= b.area else b
    is_pressed = a.n_axes == 3 and _is_blob(smaller, _PRESSED_MISFIT)
    is_pressed &= _n_discs(smaller) <= _MOST_DISCS
    if is_pressed and saddle < _PRESSED_NECK * neck * radius:
        return True
    n_blobs = int(_is_blob(a, _MOST_MISFIT)) + int(_is_blob(b, _MOST_MISFIT))
    if saddle >= (0.0, _NARROW * neck, neck)[n_blobs] * radius:
        return False
    # The misfit of a large clump would drown the gain from cutting one blob off.
    if saddle < _NARROW * neck * radius and _is_blob(smaller, _CLEAN_MISFIT):
        return True
    return _misfit(_joined(a, b)) > _LEAST_GAIN * (_misfit(a) + _misfit(b))


@kernel
def _join(parts: Array, pairs: Array, saddles: Array, neck: float, sets: Array) -> None:
    """Go through the necks, and again through those that held, until all hold."""
    n_necks, n_before = len(pairs), 0
    while n_necks != n_before:
        n_before, n_necks = n_necks, 0
        for i in range(n_before):
            one, other = find_root(sets, pairs[i, 0]), find_root(sets, pairs[i, 1])
            if one == other:
                continue
            a, b = _part(parts[one]), _part(parts[other])
            if _are_apart(a, b, saddles[i], neck):
                pairs[n_necks, 0], pairs[n_necks, 1] = one, other
                saddles[n_necks] = saddles[i]
                n_necks += 1
                continue
            unite(sets, one, other)
            for k, value in enumerate(_joined(a, b)):
                parts[min(one, other), k] = value
    number_sets(sets)
