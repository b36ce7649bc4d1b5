"""Filling the holes that are flaws, as they would make necks."""

import numpy as np

from sklearn_segclass._core.rows import look_up
from sklearn_segclass._core.spool import Plane
from sklearn_segclass._core.typing import Array
from sklearn_segclass.objects._boundaries import perimeters
from sklearn_segclass.objects._patches import number_patches
from sklearn_segclass.objects._shapes import Shapes, on_border
from sklearn_segclass.objects._strips import Read, strips, values_at, zeros_like

_ROUND = 0.75  # the circularity, 4 π area / perimeter², above which it is no clump
_PINHOLE = 2  # pixels


def solid_patches(is_inside: Read, like: Plane) -> tuple[Plane, int]:
    """Number the patches of a mask 1..n, with their flaws filled; count them.

    All holes of a round patch are flaws. In a clump, they are the gaps between its
    objects, unless they are tiny. In a volume such gaps are open to the outside, so all
    holes are flaws. But a hole with another patch in it is never one.
    """
    patches, n_patches = number_patches(is_inside, like, corners=True)
    gaps, n_gaps = number_patches(lambda w: ~is_inside(w), like, corners=False)
    is_hole = ~on_border(gaps, n_gaps)
    if not is_hole.any():
        return patches, n_patches
    gap_shapes = Shapes.of(gaps, n_gaps)
    owners = np.r_[0, _above(gap_shapes.first, patches) * is_hole].astype(np.int32)
    owners[_above(Shapes.of(patches, n_patches).first, gaps)] = 0

    solid = _filled(patches, gaps, owners)
    if len(like.shape) == 3:
        return solid, n_patches
    areas, lengths = Shapes.of(solid, n_patches).area, perimeters(solid, n_patches)
    is_round = np.r_[False, 4 * np.pi * areas > _ROUND * lengths**2]
    is_flaw = is_round[owners] | np.r_[False, gap_shapes.area <= _PINHOLE]
    return _filled(patches, gaps, owners * is_flaw), n_patches


def _above(pixels: Array, plane: Plane) -> Array:
    """Return what surrounds the parts with these (n, n_axes) first pixels; or 0."""
    above = pixels.copy()
    above[:, 0] -= 1
    return values_at(above, plane)


def _filled(patches: Plane, gaps: Plane, owners: Array) -> Plane:
    """Give each gap to its entry of (n_gaps + 1,) owners."""
    filled = zeros_like(patches, np.int32)
    for strip in strips(patches):
        filled[strip] = patches[strip] + look_up(owners, gaps[strip])
    return filled
