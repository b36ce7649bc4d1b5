"""Which basins are one object, and which necks are cut."""

import math
from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.jit import inline_kernel, kernel
from sklearn_segclass._core.sets import find_root, number_sets, unite
from sklearn_segclass._core.typing import Array
from sklearn_segclass.objects._basins import Necks
from sklearn_segclass.objects._shapes import Shapes, ellipse_area

_NARROW = 0.6  # of the widest neck that is cut, if only one side is a blob
_MOST_DISCS = 2.7  # the area of a blob, in discs of its own width
_MOST_MISFIT, _CLEAN_MISFIT = 0.1, 0.03  # as shares of a blob's area
_LEAST_GAIN = 1.5  # the factor by which a cut must lower the misfit
_LEAST_RADIUS, _SMALLEST_PAIR = 1.5, 20  # pixels


class _Part(NamedTuple):
    """One basin, or several that are joined."""

    area: float
    y: float  # the centre
    x: float
    yy: float  # the covariance
    xx: float
    xy: float
    radius: float  # of the largest disc within it


def join_basins(shapes: Shapes, radii: Array, necks: Necks, neck: float) -> Array:
    """Join n basins until all are apart; return each one's object, after a 0."""
    spreads = shapes.covariance[:, [0, 1, 0], [0, 1, 1]]
    parts = np.zeros((len(radii) + 1, len(_Part._fields)))
    parts[1:] = np.column_stack([shapes.area, shapes.center, spreads, radii])
    sets = np.arange(len(parts), dtype=np.int32)
    _join(parts, necks.pairs.copy(), necks.saddles.astype(float), float(neck), sets)
    return sets


@inline_kernel
def _part(row: Array) -> _Part:
    return _Part(row[0], row[1], row[2], row[3], row[4], row[5], row[6])


@inline_kernel
def _joined(a: _Part, b: _Part) -> _Part:
    area = a.area + b.area
    p, q = a.area / area, b.area / area
    down, right = b.y - a.y, b.x - a.x
    return _Part(
        area,
        a.y + q * down,
        a.x + q * right,
        p * a.yy + q * b.yy + p * q * down * down,
        p * a.xx + q * b.xx + p * q * right * right,
        p * a.xy + q * b.xy + p * q * down * right,
        max(a.radius, b.radius),
    )


@inline_kernel
def _misfit(part: _Part) -> float:
    return float(ellipse_area(part.yy, part.xx, part.xy) - part.area)


@inline_kernel
def _is_blob(part: _Part, most_misfit: float) -> bool:
    """Tell whether a part is close to an ellipse, and not a long one."""
    disc = math.pi * (part.radius + 0.5) ** 2
    return part.area <= _MOST_DISCS * disc and _misfit(part) < most_misfit * part.area


@inline_kernel
def _are_apart(a: _Part, b: _Part, saddle: float, neck: float) -> bool:
    """Tell whether two parts, which meet at a depth of `saddle`, are two objects."""
    radius = min(a.radius, b.radius)
    n_blobs = int(_is_blob(a, _MOST_MISFIT)) + int(_is_blob(b, _MOST_MISFIT))
    widest = (0.0, _NARROW * neck, neck)[n_blobs] * radius
    if radius < _LEAST_RADIUS or a.area + b.area < _SMALLEST_PAIR or saddle >= widest:
        return False
    # The misfit of a large clump would drown the gain from cutting one blob off.
    smaller = a if a.area <= b.area else b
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
