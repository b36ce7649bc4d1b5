"""What `y` may hold, and the rules by which a set of masks is read as classes."""

import contextlib
import dataclasses
import functools
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.grid.windows import whole, windows_of
from sklearn_segclass.io.masks._mask_colors import ColorTable
from sklearn_segclass.io.masks._masks import (
    OpenMask,
    class_values,
    open_mask,
    with_value,
)
from sklearn_segclass.io.masks._placing import burnt, placed
from sklearn_segclass.io.masks._soft_edges import (
    Tally,
    harden_greys,
    tally_greys,
    true_greys,
)
from sklearn_segclass.io.rasters._limits import check_whole
from sklearn_segclass.io.rasters._names import (
    POLYGON_SUFFIXES,
    is_file,
    looks_like_path,
    name_of,
    suffix_of,
)
from sklearn_segclass.io.rasters._samples import OpenImage
from sklearn_segclass.io.rasters._source import Source

_NO_LABEL = -(2**31)  # marks unlabelled pixels where the user has no value for them
_VOID_VALUES = (255, 65535)  # what many collections use for unlabelled pixels


def is_mask(target: Any) -> bool:
    """Tell a mask from a single class value, which may be a string too."""
    if isinstance(target, str):
        return looks_like_path(target)
    return is_file(target) or np.ndim(target) >= 2


def single_class(target: Any, image_name: str, shape: tuple[int, ...]) -> Array:
    """Return, with shape (1,), the class of a target that is no mask."""
    value = class_values(np.ravel(target), f"the target of {image_name}")
    if len(value) != 1:
        raise ValueError(
            f"The target of {image_name} has shape {np.shape(target)}; expected a "
            f"mask of shape {shape}, or one value."
        )
    return value


def each_map(target: Any) -> list[Any]:
    """Split one image's target into its maps: one, or one for each person."""
    if isinstance(target, np.ndarray) and target.dtype != object:
        is_stack = target.ndim == 3 and target.shape[2] > 4
        return list(target) if is_stack else [target]
    if isinstance(target, list | tuple | np.ndarray) and len(target):
        first = target[0]
        is_row = isinstance(first, list | tuple) and np.shape(first)[1:] in [(3,), (4,)]
        if is_mask(first) and not is_row:
            return list(target)
    return [target]


def one_per_image(y: Any, n_images: int) -> list[Any]:
    """Return the targets as a list, one for each image."""
    if y is None:
        raise ValueError("This step requires y to be passed, but the target y is None.")
    if is_file(y) or isinstance(y, Iterator):
        raise ValueError(
            "y must be a list with one target for each image: pass [mask]."
        )
    targets = list(y if isinstance(y, list | tuple) else np.asarray(y))
    if len(targets) != n_images:
        raise ValueError(
            f"Found inconsistent numbers of samples: {n_images} images, but "
            f"{len(targets)} targets in y. For one image, pass [image] and [mask]."
        )
    return targets


def check_mask_shape(
    found: tuple[int, ...],
    shape: tuple[int, ...],
    image_name: str,
    name: str = "its mask",
) -> None:
    """Require a mask to be of its image's size."""
    if found == shape:
        return
    message = f"{image_name} has shape {shape}, but {name} has shape {found}."
    if found == shape[::-1]:
        message += (
            " It is transposed: if it was drawn on the raw pixels of a photo with an "
            "EXIF rotation, use upright=False (the command's --raw-orientation)."
        )
    raise ValueError(message)


class ClassMask(NamedTuple):
    """An open mask, under its set's rules."""

    mask: OpenMask
    rules: "MaskRules"

    @property
    def shape(self) -> tuple[int, int]:
        """The height and width."""
        return self.mask.shape

    def read(self, window: Window) -> Array:
        """Return a window's (h, w) classes, with ``rules.unlabelled`` for none."""
        rules = self.rules
        values, no_data = self.mask.read(window, rules.unlabelled, rules.in_doubt_drawn)
        if not self.mask.is_drawn(rules.in_doubt_drawn):
            values = rules.agreed(values)
        if no_data is not None:
            values = with_value(values, no_data, rules.unlabelled)
        return values


@dataclasses.dataclass(frozen=True)
class MaskRules:
    """How the masks of one set are read, in fitting, scoring and the command alike.

    The first two fields are the user's. `settled` finds the others from the whole set,
    as one mask alone cannot tell them.
    """

    color_table: ColorTable | None = None
    ignore_label: Any = -1
    in_doubt_drawn: bool = True  # a black grey or palette mask goes by colour
    greys: list[int] | None = None  # the classes, if other levels are blends
    white: int | None = None  # what 1-bit and 0/255 masks both give, if both occur
    class_names: Mapping[Any, str] | None = None  # by which polygons give their class

    @property
    def unlabelled(self) -> Any:
        """The value that `read` gives to pixels without a class."""
        return _NO_LABEL if self.ignore_label is None else self.ignore_label

    def is_labelled(self, values: Array) -> Array:
        """Mark the values that are classes."""
        # An array, as NumPy before 2.2 can crash on a Python integer out of range.
        other = np.array(self.unlabelled, str if values.dtype.kind == "U" else None)
        labelled: Array = values != other
        return labelled

    @contextlib.contextmanager
    def open(
        self, mask: Any, image: Source, shape: tuple[int, ...] | None = None
    ) -> Iterator[ClassMask]:
        """Open the mask of an image, turned as the image is, and check its `shape`."""
        with _open_on(image, mask, self) as found:
            if shape is not None:
                check_mask_shape(
                    found.shape, shape, image.name, name_of(mask, "its mask")
                )
            yield ClassMask(found, self)

    def read(self, mask: Any, image: Source, shape: tuple[int, ...]) -> Array:
        """Return the (H, W) classes of all of a mask."""
        with self.open(mask, image, shape) as found:
            check_whole(shape, image.name)
            return found.read(whole(shape))

    def agreed(self, values: Array) -> Array:
        """Harden (h, w) stored values, and make 1-bit masks agree with the rest."""
        if self.greys and values.dtype.kind in "iu":
            values = np.where(
                self.is_labelled(values), harden_greys(values, self.greys), values
            )
        if self.white is not None and values.dtype.kind in "biu":
            is_white = values if values.dtype == bool else values == 255
            return with_value(values, is_white, self.white)
        return values

    def settled(
        self,
        targets: Sequence[Any],
        images: Sequence[Source],
        known: Collection[Any] = (),
    ) -> Self:
        """Look through a set of masks; the values in `known` are classes.

        If `known` maps them to their names, polygons may give a class by its name.
        """
        if isinstance(known, Mapping):
            self = dataclasses.replace(self, class_names=known)
        tallies: list[Tally] = []
        forms, stored, has_bits = set(), set(), False
        for target, image in zip(targets, images, strict=True):
            if not is_mask(target):
                continue
            with self.open(target, image) as (mask, _):
                forms.add(mask.is_drawing)
                if mask.is_drawing is not False:
                    continue
                for window in windows_of(mask.shape):
                    values = ClassMask(mask, self).read(window)
                    has_bits |= values.dtype == bool
                    if values.dtype.kind in "iu":
                        stored.update(levels := _distinct(values))
                        classes = [v for v in levels if v != self.unlabelled]
                        tallies.append(tally_greys(values, classes))
        if greys := true_greys(tallies):
            stored = set(greys) | (stored & {self.unlabelled})
        self._check_void(stored, known)
        return dataclasses.replace(
            self,
            in_doubt_drawn=True in forms or False not in forms,
            greys=greys,
            white=_white(stored - {self.unlabelled}, has_bits, set(known)),
        )

    def _check_void(self, stored: set[int], known: Collection[Any]) -> None:
        """Refuse to guess whether a 255 beside 0, 1, 2 is a class."""
        if self.ignore_label != -1 or -1 in stored:
            return
        for void in stored.intersection(_VOID_VALUES).difference(known):
            others = sorted(stored - {void})
            if any(b == a + 1 for a, b in pairwise(others)) and others[-1] < void / 2:
                raise ValueError(
                    f"The masks hold {void} beside the classes {others[0]} to "
                    f"{others[-1]}. If it means unlabelled, pass --ignore {void} or "
                    f"set ignore_label={void}; if a class, pass --ignore none or "
                    "set ignore_label=None."
                )


@contextlib.contextmanager
def _open_on(image: Source, mask: Any, rules: MaskRules) -> Iterator[OpenMask]:
    """Open a mask; one that has coordinates is brought onto the image's pixels."""
    name, upright = name_of(mask, f"the mask of {image.name}"), image.reading.upright
    if isinstance(mask, str | os.PathLike) and suffix_of(mask) in POLYGON_SUFFIXES:
        raster = burnt(mask, image, rules.class_names or {})
        yield OpenMask(OpenImage(raster, name, upright, None), None)
        return
    place = functools.partial(placed, path=mask, image=image, name=name)
    with open_mask(mask, name, upright, rules.color_table, place) as found:
        yield found


def _white(stored: set[int], has_bits: bool, known: set[Any]) -> int | None:
    """Return the one class that True and 255 stand for, where both mean white."""
    if stored == {0, 255} and known == {0, 1}:
        return 1
    return 255 if has_bits and {255} <= stored | known <= {0, 255} else None


def _distinct(values: Array) -> list[int]:
    """Return the values in an (h, w) mask, sorting only one of each run."""
    flat = values.ravel()
    starts = np.flatnonzero(flat[1:] != flat[:-1]) + 1
    distinct: list[int] = np.union1d(flat[:1], flat[starts]).tolist()
    return distinct
