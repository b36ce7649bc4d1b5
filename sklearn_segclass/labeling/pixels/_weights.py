"""How much each labelled pixel has to teach."""

import numpy as np
from scipy import ndimage

from sklearn_segclass._core.jit import kernel
from sklearn_segclass._core.typing import Array
from sklearn_segclass._core.validation import for_kernel

UNLABELLED = -1
_ONE_PIECE = 0.95  # the share of a background that its largest patch holds
_AT_OUTLINES, _IN_GAPS = 4, 20  # the emphasis that is added to 1
_DISC = np.hypot(*np.ogrid[-2:3, -2:3]) < 2.5  # a gap is too narrow for it
_SQUARE = np.ones_like(_DISC)  # around a pixel of an outline, it holds both parts
_CROWD_RADIUS, _CROWD_POWER = 6, 0.85


def emphasis_of(codes: Array) -> Array:
    """Return how many times each pixel of a mask's (h, w) codes counts, as uint8.

    Where objects lie on a background, their outlines count more, and most of all the
    narrow gaps between them: those have few pixels, but each makes two objects of one.
    A mosaic of classes or a network of lines gains nothing by that.
    """
    emphasis = np.ones(codes.shape, np.uint8)
    labelled = codes != UNLABELLED
    background = _background(codes, labelled)
    if background is not None:
        objects = labelled & ~background
        is_outline = _dilated(objects, _SQUARE) & _dilated(background, _SQUARE)
        closed = ~_dilated(~_dilated(objects, _DISC), _DISC, outside=True)
        emphasis[is_outline] += _AT_OUTLINES
        emphasis[background & closed] += _IN_GAPS
    return emphasis


def _dilated(mask: Array, footprint: Array, outside: bool = False) -> Array:
    """Do what ``ndimage.binary_dilation`` does, in a tenth of its time."""
    padded = np.pad(mask, len(footprint) // 2, constant_values=outside)
    (height, width), dilated = mask.shape, np.zeros_like(mask)
    for top, left in np.argwhere(footprint):
        dilated |= padded[top : top + height, left : left + width]
    return dilated


def _background(codes: Array, labelled: Array) -> Array | None:
    """Mark the commonest class in (h, w) codes, if it is nearly all of one piece."""
    commonest = codes == np.bincount(codes[labelled]).argmax()
    patches, _ = ndimage.label(commonest, np.ones((3, 3)))
    areas = np.bincount(patches[commonest])
    return commonest if areas.max() >= _ONE_PIECE * areas.sum() else None


def novelty(codes: Array, y: Array, x: Array) -> Array:
    """Weigh n pixels of (h, w) codes down where their class crowds, and so repeats.

    A dab on a thin vessel then holds its own against a long stroke on a thick one.
    """
    crowd = np.empty(len(y))
    _count_alike(for_kernel(codes, np.int32), y, x, _CROWD_RADIUS, crowd)
    return crowd**-_CROWD_POWER


@kernel
def _count_alike(codes: Array, ys: Array, xs: Array, radius: int, out: Array) -> None:
    """Count the pixels within a radius of each of n that have the same code."""
    height, width = codes.shape
    for i in range(len(out)):
        y, x, n_alike = ys[i], xs[i], 0
        for row in range(max(y - radius, 0), min(y + radius + 1, height)):
            half = int(np.sqrt(radius**2 - (row - y) ** 2))
            for column in range(max(x - half, 0), min(x + half + 1, width)):
                n_alike += codes[row, column] == codes[y, x]
        out[i] = n_alike
