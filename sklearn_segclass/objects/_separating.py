"""Numbering the objects of a mask, and parting those that touch."""

from typing import Any

import numpy as np

from sklearn_segclass._core.rows import look_up
from sklearn_segclass._core.spool import Plane
from sklearn_segclass._core.typing import Array
from sklearn_segclass._core.validation import check_count, check_number
from sklearn_segclass.grid.windows import whole
from sklearn_segclass.io import read_mask
from sklearn_segclass.io.masks import stack_or_series
from sklearn_segclass.objects._basins import find_basins, find_necks
from sklearn_segclass.objects._depth import radii_of, smooth_depth
from sklearn_segclass.objects._frames import read_frames
from sklearn_segclass.objects._holes import solid_patches
from sklearn_segclass.objects._joining import join_basins
from sklearn_segclass.objects._scale import Scale
from sklearn_segclass.objects._shapes import Shapes
from sklearn_segclass.objects._strips import (
    Read,
    looked_up,
    renumbered,
    strips,
    values_at,
)
from sklearn_segclass.objects._typical import least_size, ragged_patches

NECK = 1.0  # the widest that parts two blobs, as a share of the smaller one's width


def separate_objects(
    mask: Any,
    *,
    neck: float = NECK,
    min_size: int | None = None,
    pixel_size: Any = None,
    axes: str | None = None,
) -> Array:
    """Number the objects of a boolean mask, splitting those that touch.

    A watershed on the distance to the background proposes cuts [1]_. One is made where
    a neck parts two rounded blobs, or a narrow neck parts a blob from something else.
    Unless it frees a clean ellipse, two ellipses must also fit the parts clearly better
    than one fits the whole. So a long or branched object stays whole. So does a ragged
    one, however deep its bays, if it has the size of the mask's uncut objects. In
    a stack, a clear neck is enough to free a compact blob.

    Parameters
    ----------
    mask : array-like of shape (H, W) or (Z, H, W), or path
        True, or any one value but 0, inside. Pixels that meet at a corner are joined.
    neck : float, default=1.0
        From 0 to 1: the widest neck that is cut, as a share of the smaller blob's
        width. 0 cuts nothing.
    min_size : int or None, default=None
        Objects of fewer pixels are dropped; 1 keeps all. None drops specks: those below
        both 50 pixels, or 350 voxels, and a tenth of the typical object. The largest
        patch has no say in what is typical.
    pixel_size : tuple, str or None, default=None
        The spacing ``(z, y, x)`` of a stack, in place of the file's. If neither states
        one, voxels are cubes.
    axes : str or None, default=None
        The order of the axes, such as "TYX", in place of the file's. Three that have no
        names are "ZYX". Each time point is numbered on its own.

    Returns
    -------
    int32 ndarray of shape ([T,] [Z,] H, W)
        0 outside, and the objects from 1, in the order of their centres.

    References
    ----------
    .. [1] L. Vincent and P. Soille, "Watersheds in digital spaces: an efficient
       algorithm based on immersion simulations", IEEE PAMI 13(6), 1991.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_segclass.objects import separate_objects
    >>> y, x = np.indices((30, 50))
    >>> discs = (np.hypot(y - 15, x - 16) < 10) | (np.hypot(y - 15, x - 33) < 10)
    >>> separate_objects(discs)[15, ::8].tolist()
    [0, 1, 1, 1, 2, 2, 0]
    """
    check_number(neck, "neck", most=1)
    check_count(min_size, "min_size", optional=True)
    stack = stack_or_series(mask, "the mask", axes)
    if stack is None:
        return _separated(read_mask(mask, axes=axes), neck, min_size, np.ones(2))
    stack = stack.with_reading(pixel_size=pixel_size)
    sides = Scale.of(stack).proportions
    frames = [
        _separated(values, neck, min_size, sides)
        for _, values in read_frames(mask, "the mask", stack)
    ]
    return np.stack(frames) if len(frames) > 1 else frames[0]


def _separated(values: Array, neck: float, min_size: int | None, sides: Array) -> Array:
    if values.dtype.kind == "U" or _holds_classes(values):
        raise ValueError(
            "mask must be boolean, but it holds several classes. Choose one, as in "
            "separate_objects(mask == 1)."
        )

    mask = values.astype(bool, copy=False)
    objects, _ = separate(mask.__getitem__, mask, neck, min_size, sides)
    return objects[whole(values.shape)]


def _holds_classes(values: Array) -> bool:
    """Tell whether there are several values beside 0."""
    if values.dtype == bool:
        return False
    one = values.max() or values.min()
    return any(((values[s] != 0) & (values[s] != one)).any() for s in strips(values))


def separate(
    is_inside: Read, like: Plane, neck: float, min_size: int | None, sides: Array
) -> tuple[Plane, int]:
    """Do as `separate_objects` for a mask that is read by windows; count the objects.

    Only a strip of pixels is worked on at a time, and the answer does not depend on
    where the strips end. `sides` are those of a pixel, of which the last is 1.
    """
    parts, patches = _cut(is_inside, like, neck, sides)
    shapes = Shapes.of(parts, len(patches))
    is_ragged = ragged_patches(shapes, patches)[patches]
    if is_ragged.any():
        keys = np.where(is_ragged, -patches, np.arange(len(patches)))
        _, first, owners = np.unique(keys, return_index=True, return_inverse=True)
        parts = looked_up(parts, np.r_[0, owners + 1].astype(np.int32))
        patches = patches[first]
        shapes = Shapes.of(parts, len(patches))

    # Rounded, or a pixel that lies exactly on a cut would decide the order in a row.
    order = np.lexsort(shapes.center.round(1).T[::-1])
    order = order[shapes.area[order] >= (min_size or least_size(shapes, patches))]
    return renumbered(parts, len(patches), order), len(order)


def _cut(
    is_inside: Read, like: Plane, neck: float, sides: Array
) -> tuple[Plane, Array]:
    """Cut each patch by its own shape; return the parts 1..n, and their patches."""
    patches, n_patches = solid_patches(is_inside, like)
    depth = smooth_depth(patches, n_patches, sides)
    basins, n_basins = find_basins(depth)
    shapes, necks = Shapes.of(basins, n_basins), find_necks(basins, depth)
    radii = radii_of(basins, n_basins, depth)
    owners = join_basins(shapes, radii[1:], necks, neck, sides)
    patch_of_part = np.zeros(owners.max() + 1, np.int32)
    patch_of_part[owners[1:]] = values_at(shapes.first, patches)
    parts = basins  # written over, to save the room
    for strip in strips(like):
        parts[strip] = look_up(owners, basins[strip]) * is_inside(strip)
    return parts, patch_of_part[1:]
