"""What `y` may hold, and the rules by which a set of masks is read as classes."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from sklearn_segclass._core.typing import Array, Shape, Window
from sklearn_segclass.grid.windows import whole
from sklearn_segclass.io.geo._polygons import is_vector
from sklearn_segclass.io.masks._blank_planes import (
    check_blank_frames,
    check_blank_planes,
)
from sklearn_segclass.io.masks._burning import Burnt, burnt
from sklearn_segclass.io.masks._mask_axes import (
    check_axes_are_named,
    check_plain,
    is_plain,
)
from sklearn_segclass.io.masks._mask_colors import ColorTable
from sklearn_segclass.io.masks._masks import (
    MaskReader,
    OpenMask,
    class_values,
    open_on,
    with_value,
)
from sklearn_segclass.io.masks._placing import placed
from sklearn_segclass.io.masks._rois import is_roi_set
from sklearn_segclass.io.masks._soft_edges import harden_greys, true_greys
from sklearn_segclass.io.masks._survey import MaskSurvey
from sklearn_segclass.io.masks._unlabelled import Outlines, check_void, question
from sklearn_segclass.io.rasters._limits import check_whole
from sklearn_segclass.io.rasters._names import is_file, looks_like_path, name_of
from sklearn_segclass.io.rasters._samples import OpenImage
from sklearn_segclass.io.rasters._source import Source

_NO_LABEL = -(2**31)  # marks unlabelled pixels where the user has no value for them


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


def each_map(target: Any, image: Source | None = None) -> list[Any]:
    """Split one image's target into its maps: one, or one for each person.

    If the `image` is a stack or a series, its target is one map.
    """
    if isinstance(target, np.ndarray) and target.dtype != object:
        are_several = target.ndim == 3 and target.shape[2] > 4
        are_several = are_several and (image is None or is_plain(image))
        if are_several and image and target.shape[1:] != image.shape():
            check_axes_are_named(image, target)
        return list(target) if are_several else [target]
    if isinstance(target, list | tuple | np.ndarray) and len(target):
        first = target[0]
        is_row = isinstance(first, list | tuple) and np.shape(first)[1:] in [(3,), (4,)]
        if is_mask(first) and not is_row and (image is None or is_plain(image)):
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
    if len(shape) == 2 and found == shape[::-1]:
        message += (
            " It is transposed: if it was drawn on the raw pixels of a photo with an "
            "EXIF rotation, use upright=False (the command's --raw-orientation)."
        )
    raise ValueError(message)


@dataclasses.dataclass(frozen=True)
class PreparedMask:
    """A mask that brings its own reader, so that no rule changes its classes."""

    shape: Shape
    open: Callable[[], contextlib.AbstractContextManager[MaskReader]]
    ndim = 2


class ClassMask(NamedTuple):
    """An open mask, under its set's rules."""

    shape: Shape
    read: MaskReader  # with ``rules.unlabelled`` for no class
    stored: OpenMask | None  # if it comes from a file or an array

    @property
    def polygons(self) -> Burnt | None:
        """The shapes, if it is made of them."""
        raster = self.stored and self.stored.image.raster
        return raster if isinstance(raster, Burnt) else None


@dataclasses.dataclass(frozen=True)
class MaskRules:
    """How the masks of one set are read, in fitting, scoring and the command alike.

    The first three fields are the user's. `settled` finds the others from the whole
    set, as one mask alone cannot tell them.
    """

    color_table: ColorTable | None = None
    ignore_label: Any = -1
    class_names: Mapping[Any, str] | None = None  # these values are surely classes
    in_doubt_drawn: bool = True  # a black grey or palette mask goes by colour
    greys: list[int] | None = None  # the classes, if other levels are blends
    white: int | None = None  # what 1-bit and 0/255 masks both give, if both occur
    outlined: frozenset[Any] = frozenset()  # the classes with a polygon on an image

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
        with contextlib.ExitStack() as stack:
            if isinstance(mask, PreparedMask):
                found = ClassMask(mask.shape, stack.enter_context(mask.open()), None)
            else:
                stored = stack.enter_context(self._open_on(image, mask))
                read = functools.partial(self._classes, stored)
                found = ClassMask(stored.shape, read, stored)
            if shape is not None:
                name = name_of(mask, "its mask")
                check_mask_shape(found.shape, shape, image.name, name)
            yield found

    def read(self, mask: Any, image: Source, shape: tuple[int, ...]) -> Array:
        """Return the classes of all of a mask."""
        with self.open(mask, image, shape) as found:
            check_whole(shape, image.name)
            return found.read(whole(shape))

    def settled(
        self,
        targets: Sequence[Any],
        images: Sequence[Source],
        names: Mapping[Any, str] | None = None,
    ) -> Self:
        """Look through a set of masks; the values that have `names` are classes."""
        rules = dataclasses.replace(self, class_names=names or self.class_names)
        names = rules.class_names or {}
        pairs = [
            (target, image)
            for target, image in zip(targets, images, strict=True)
            if is_mask(target) and not isinstance(target, PreparedMask)
        ]
        survey, outlined = MaskSurvey(rules.unlabelled), set()
        for index, (target, image) in enumerate(pairs):
            with rules.open(target, image) as mask:
                assert mask.stored
                if mask.polygons:
                    outlined |= mask.polygons.classes_within()
                else:
                    survey.add(index, mask.stored, mask.read)
        greys = true_greys(survey.tallies, names)
        stored = survey.values
        if greys:
            stored = set(greys) | (stored & {rules.unlabelled})
        rules = dataclasses.replace(
            rules,
            in_doubt_drawn=True in survey.forms or False not in survey.forms,
            greys=greys,
            white=_white(stored - {rules.unlabelled}, survey.has_bits, set(names)),
            outlined=frozenset(outlined),
        )
        if rules.ignore_label != -1:
            return rules
        if -1 not in stored:
            check_void(stored, names)
        painted = stored - {0, -1}
        if survey.is_mostly_zero and 0 not in names and len(painted) > 1:
            rules._check_strokes(pairs, survey, painted)
        if -1 not in stored:
            for index, areas in survey.areas.items():
                rules._check_blank_planes(*pairs[index], areas)
            for series in _each_series([image for _, image in pairs]):
                areas = np.array([survey.totals[index] for index in series])
                rules._check_blank_frames([pairs[index] for index in series], areas)
        return rules

    def _check_blank_frames(
        self, frames: list[tuple[Any, Source]], areas: Array
    ) -> None:
        @contextlib.contextmanager
        def open_frame(frame: int) -> Iterator[tuple[MaskReader, OpenImage]]:
            target, source = frames[frame]
            with (
                self.open(target, source, source.shape()) as mask,
                source.open() as image,
            ):
                yield mask.read, image

        check_blank_frames(areas, open_frame, frames[0][1].name)

    def _check_blank_planes(self, target: Any, source: Source, areas: Array) -> None:
        if areas.all():
            return
        with self.open(target, source) as mask, source.open() as image:
            check_blank_planes(areas, mask.read, image)

    def _check_strokes(
        self, pairs: list[tuple[Any, Source]], survey: MaskSurvey, classes: set[int]
    ) -> None:
        """Refuse to guess whether the zeros around strokes are a class."""
        outlines = Outlines(classes)
        for index, window, values in survey.windows:
            if not outlines.wants(values):
                continue
            target, source = pairs[index]
            with self.open(target, source) as mask, source.open() as image:
                if mask.shape == image.shape:
                    outlines.add(mask.read(window), image.read(window))
        if outlines.are_of_strokes():
            raise question("The masks seem to be strokes on a ground of 0", 0)

    def _open_on(
        self, image: Source, mask: Any
    ) -> contextlib.AbstractContextManager[OpenMask]:
        """Open a mask; one that has coordinates is brought onto the image's pixels."""
        name = name_of(mask, f"the mask of {image.name}")
        upright = image.reading.upright
        if is_roi_set(mask):
            raise ValueError(
                f"{name} is taken for a ROI set, which marks objects and not classes. "
                "Give it to train_labeler, or to an object segmenter."
            )
        if is_vector(mask):
            check_plain(image, name)
            raster = burnt(mask, image, self.class_names or {})
            opened = OpenMask(OpenImage(raster, name, upright, None), None)
            return contextlib.nullcontext(opened)
        place = functools.partial(placed, image=image, name=name)
        return open_on(image, mask, name, self.color_table, place)

    def _classes(self, mask: OpenMask, window: Window) -> Array:
        values, no_data = mask.read(window, self.unlabelled, self.in_doubt_drawn)
        is_burnt = isinstance(mask.image.raster, Burnt)
        if not is_burnt and not mask.is_drawn(self.in_doubt_drawn):
            values = self._agreed(values, mask.could_be_soft)
        if no_data is not None:
            values = with_value(values, no_data, self.unlabelled)
        return values

    def _agreed(self, values: Array, could_be_soft: bool) -> Array:
        """Harden (h, w) stored values, and make 1-bit masks agree with the rest."""
        if self.greys and could_be_soft and values.dtype.kind in "iu":
            named = [grey for grey in self.greys if grey in (self.class_names or ())]
            is_kept = np.isin(values, named) | ~self.is_labelled(values)
            values = np.where(is_kept, values, harden_greys(values, self.greys))
        if self.white is not None and values.dtype.kind in "biu":
            is_white = values if values.dtype == bool else values == 255
            return with_value(values, is_white, self.white)
        return values


def _each_series(images: list[Source]) -> list[list[int]]:
    """Return the indices of the frames of each time series among the images."""
    found: list[list[int]] = []
    following = None
    for index, image in enumerate(images):
        frame = image.reading.frame
        if frame is None:
            continue
        if (id(image.data), frame) != following:
            found.append([])
        found[-1].append(index)
        following = id(image.data), frame + 1
    return found


def _white(stored: set[int], has_bits: bool, known: set[Any]) -> int | None:
    """Return the one class that True and 255 stand for, where both mean white."""
    if stored == {0, 255} and known == {0, 1}:
        return 1
    return 255 if has_bits and {255} <= stored | known <= {0, 255} else None
