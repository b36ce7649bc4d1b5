"""The gate for an image's objects, however they were marked."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.io.masks._masks import (
    MaskReader,
    OpenMask,
    mask_windows,
    open_mask,
)
from sklearn_segclass.io.masks._parts import Parts
from sklearn_segclass.io.masks._placing import placed
from sklearn_segclass.io.masks._targets import check_mask_shape, is_mask
from sklearn_segclass.io.rasters._names import name_of
from sklearn_segclass.io.rasters._raster import Raster
from sklearn_segclass.io.rasters._source import Source

UNKNOWN = -1


@contextlib.contextmanager
def open_objects(
    target: Any, source: Source, ignore_label: Any = -1
) -> Iterator[MaskReader]:
    """Open the objects that are marked on an image, turned as the image is.

    The reader gives a window's (h, w) int32 numbers: -1 where nothing is known, 0 for
    the background, and for each object one above 0, which is the same in every window.
    A mask with one value beside 0 is numbered by its 4-connected parts.
    """
    name = name_of(target, f"the mask of {source.name}")
    if not is_mask(target):
        raise ValueError(
            f"The target of {source.name} is no mask. Objects are marked by a mask in "
            "which each has its own number, or by a file of outlines."
        )
    place = functools.partial(_placed, source=source, name=name)
    with open_mask(target, name, source.reading.upright, place=place) as mask:
        shape = source.shape()
        check_mask_shape(mask.shape, shape, source.name, name_of(target, "its mask"))
        read = functools.partial(_numbers, mask, ignore_label)
        yield Parts(read, shape).read if _has_one_number(read, shape) else read


def _placed(raster: Raster, source: Source, name: str) -> Raster:
    if raster.no_data == (0,):  # as maps have it, to show only the objects
        raster.no_data = None
    return placed(raster, source, name)


def _numbers(mask: OpenMask, ignore_label: Any, window: Window) -> Array:
    values, no_data = mask.read(window, UNKNOWN)
    if values.dtype.kind == "U":
        raise ValueError(f"{mask.name} holds names, but objects are numbered.")
    is_unknown = np.zeros(values.shape, bool) if no_data is None else no_data.copy()
    if ignore_label is not None:
        is_unknown |= values == np.array(ignore_label)
    known = np.where(is_unknown, 0, values)
    for value in (int(known.min()), int(known.max())):
        if not UNKNOWN <= value < 2**31:
            raise ValueError(
                f"{mask.name} holds {value}, but objects are numbered from 1 to "
                f"{2**31 - 1}. If that value means unlabelled, pass --ignore {value} "
                f"or set ignore_label={value}."
            )
    numbers = known.astype(np.int32)
    numbers[is_unknown] = UNKNOWN
    return numbers


def _has_one_number(read: MaskReader, shape: tuple[int, int]) -> bool:
    found: set[int] = set()
    for window in mask_windows(shape):
        numbers = read(window)
        numbers = numbers[numbers > 0]
        if numbers.size:
            found |= {int(numbers.min()), int(numbers.max())}
        if len(found) > 1:
            return False
    return len(found) == 1
