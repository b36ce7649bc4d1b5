"""Which objects of an image count, and their measures, at any size of image."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.spool import Plane
from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass._core.validation import check_count, check_number
from sklearn_segclass.io import Source
from sklearn_segclass.objects._measuring import WIDEST_RING, columns_of, with_all_bands
from sklearn_segclass.objects._scale import Scale
from sklearn_segclass.objects._separating import NECK, separate
from sklearn_segclass.objects._shapes import Shapes, on_border
from sklearn_segclass.objects._strips import renumbered, strips, zeros_like


@dataclass(frozen=True)
class Counting:
    """Which objects count, and what is measured of them."""

    classes: tuple[int, ...] | None = None  # values in the mask; None for all
    neck: float = NECK
    min_size: int | None = None
    ring: float = 0
    counts_border: bool = True

    def __post_init__(self) -> None:
        check_number(self.neck, "neck", most=1)
        check_count(self.min_size, "min_size", optional=True)
        check_number(self.ring, "ring", most=WIDEST_RING)


class Objects(NamedTuple):
    """The objects of an image."""

    numbers: Plane  # int32: 0 outside, and the objects 1..n
    values: Array  # (n,) the class of each


def objects_of_classes(
    mask: Plane, values: Iterable[int], rules: Counting, sides: Array
) -> Objects:
    """Separate the objects of some of a mask's classes; number them class by class.

    `sides` are those of a pixel, of which the last is 1.
    """
    numbers = zeros_like(mask, np.int32)
    found: list[int] = []
    for value in values:

        def is_inside(window: Window, value: int = value) -> Array:
            return np.equal(mask[window], value)

        if not any(is_inside(strip).any() for strip in strips(mask)):
            continue
        own, n_objects = separate(is_inside, mask, rules.neck, rules.min_size, sides)
        for strip in strips(mask):
            part = own[strip]
            numbers[strip] = np.where(part > 0, part + len(found), numbers[strip])
        found += [value] * n_objects
    return Objects(numbers, np.array(found, np.int64))


def take_census(
    objects: Objects, source: Source, rules: Counting
) -> tuple[Objects, dict[str, Array]]:
    """Return the objects that count, and the columns of `measure_objects` for them.

    Those on the border are left out last, so that they still bound the others' rings.
    """
    shapes = Shapes.of(objects.numbers, len(objects.values))
    is_large = shapes.area >= (rules.min_size or 1)
    objects, shapes = _only(objects, is_large), Shapes(*(c[is_large] for c in shapes))
    source = with_all_bands(source)
    columns = columns_of(objects.numbers, shapes, source, Scale.of(source), rules.ring)
    counts = ~on_border(objects.numbers, len(objects.values)) | rules.counts_border
    columns = {title: column[counts] for title, column in columns.items()}
    return _only(objects, counts), {"object": np.arange(counts.sum()) + 1} | columns


def _only(objects: Objects, is_kept: Array) -> Objects:
    if is_kept.all():
        return objects
    numbers = renumbered(objects.numbers, len(is_kept), np.flatnonzero(is_kept))
    return Objects(numbers, objects.values[is_kept])
