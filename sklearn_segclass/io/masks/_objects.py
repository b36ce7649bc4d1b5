"""The gate for an image's objects, however they were marked."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from sklearn_segclass._core.typing import Array, Shape, Window
from sklearn_segclass.io.masks._blank_planes import (
    PlaneAreas,
    planes_in_doubt,
    stacks_and_series,
)
from sklearn_segclass.io.masks._masks import (
    MaskReader,
    OpenMask,
    mask_windows,
    open_on,
    with_value,
)
from sklearn_segclass.io.masks._outlined import UNKNOWN, is_outlined, outline_reader
from sklearn_segclass.io.masks._parts import ConnectedParts
from sklearn_segclass.io.masks._placing import placed
from sklearn_segclass.io.masks._rules import MaskRules
from sklearn_segclass.io.masks._targets import (
    ConvertedMask,
    PreparedMask,
    check_mask_shape,
    is_mask,
)
from sklearn_segclass.io.rasters._names import name_of
from sklearn_segclass.io.rasters._raster import Raster
from sklearn_segclass.io.rasters._source import Source

OBJECT_CLASSES = {0: "background", 1: "object"}


@contextlib.contextmanager
def open_objects(
    target: Any, source: Source, ignore_label: Any = -1
) -> Iterator[MaskReader]:
    """Open the objects that are marked on an image, turned as the image is.

    The reader gives a window's int32 numbers: -1 where nothing is known, 0 for
    the background, and for each object one above 0, which is the same in every window.
    A mask with one value beside 0 is numbered by its parts, which join at sides.
    """
    if is_outlined(target):
        yield outline_reader(target, source)
        return
    with open_numbers(target, source, ignore_label) as read:
        shape = source.shape()
        yield ConnectedParts(read, shape).read if _has_one_number(read, shape) else read


def painted_images(
    targets: Sequence[Any], images: Sequence[Source], ignore_label: Any
) -> list[int]:
    """Return the images' indices, without frames whose objects may not be marked."""
    left_out: set[int] = set()
    for frames in stacks_and_series(images):
        if ignore_label == UNKNOWN and len(frames) > 1:
            areas = [_areas(targets[index], images[index]) for index in frames]
            is_blank = planes_in_doubt(areas).all(axis=1)
            left_out.update(np.compress(is_blank, frames).tolist())
    return [index for index in range(len(images)) if index not in left_out]


def _areas(target: Any, image: Source) -> PlaneAreas:
    with open_objects(target, image) as read:
        return PlaneAreas.of(read, image.shape(), 0, lambda values: values != UNKNOWN)


def as_two_classes(target: Any, source: Source, rules: MaskRules) -> PreparedMask:
    """Return an image's objects as a mask of the `OBJECT_CLASSES`."""
    opening = functools.partial(_open_two_classes, target, source, rules)
    return ConvertedMask(source.shape(), opening)


@contextlib.contextmanager
def _open_two_classes(
    target: Any, source: Source, rules: MaskRules
) -> Iterator[MaskReader]:
    def read_classes(window: Window) -> Array:
        numbers = read(window)
        return with_value(numbers.clip(0, 1), numbers == UNKNOWN, rules.unlabelled)

    with open_objects(target, source, rules.ignore_label) as read:
        yield read_classes


@contextlib.contextmanager
def open_numbers(
    target: Any, source: Source, ignore_label: Any
) -> Iterator[MaskReader]:
    """Open a mask of pixels, whose reader gives the stored numbers, or -1."""
    name = name_of(target, f"the mask of {source.name}")
    if not is_mask(target):
        raise ValueError(
            f"The target of {source.name} is no mask. Objects are marked by a mask in "
            "which each has its own number, or by a file of outlines."
        )
    place = functools.partial(_placed, source=source, name=name)
    with open_on(source, target, name, None, place) as mask:
        shape = source.shape()
        check_mask_shape(mask.shape, shape, source.name, name_of(target, "its mask"))
        yield functools.partial(_numbers, mask, ignore_label)


def _placed(raster: Raster, source: Source, name: str) -> Raster:
    if raster.no_data == (0,):  # as maps have it, to show only the objects
        raster.no_data = None
    return placed(raster, source, name)


def _numbers(mask: OpenMask, ignore_label: Any, window: Window) -> Array:
    if mask.image.raster.shape[-1] > 2:
        colors = mask.image.stored(window)[..., :3]
        if (colors != colors[..., :1]).any():
            raise ValueError(
                f"{mask.name} is in RGB colours, which several objects may share. Save "
                "their numbers instead, as a 16-bit TIFF or PNG."
            )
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


def _has_one_number(read: MaskReader, shape: Shape) -> bool:
    found: set[int] = set()
    for window in mask_windows(shape):
        numbers = read(window)
        numbers = numbers[numbers > 0]
        if numbers.size:
            found |= {int(numbers.min()), int(numbers.max())}
        if len(found) > 1:
            return False
    return len(found) == 1
