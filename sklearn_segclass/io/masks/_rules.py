"""The rules by which a set of masks is read as classes."""

import contextlib
import dataclasses
import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from sklearn_segclass._core.typing import Array, Shape, Window
from sklearn_segclass.grid.windows import whole
from sklearn_segclass.io.geo._polygons import is_vector
from sklearn_segclass.io.masks._blank_planes import (
    PlaneAreas,
    blank_question,
    is_only_background,
    planes_in_doubt,
    stacks_and_series,
)
from sklearn_segclass.io.masks._burning import Burnt, burnt
from sklearn_segclass.io.masks._mask_axes import (
    check_single_plane,
)
from sklearn_segclass.io.masks._mask_colors import ColorTable, paper_color
from sklearn_segclass.io.masks._masks import (
    MaskReader,
    OpenMask,
    open_on,
    with_value,
)
from sklearn_segclass.io.masks._placing import placed
from sklearn_segclass.io.masks._rois import is_roi_set
from sklearn_segclass.io.masks._soft_edges import harden_greys, true_greys
from sklearn_segclass.io.masks._survey import MaskSurvey
from sklearn_segclass.io.masks._targets import (
    ConvertedMask,
    PreparedMask,
    check_mask_shape,
    is_mask,
)
from sklearn_segclass.io.masks._unlabelled import StrokeEvidence, check_void, question
from sklearn_segclass.io.rasters._limits import check_whole
from sklearn_segclass.io.rasters._names import name_of
from sklearn_segclass.io.rasters._reading import Reading
from sklearn_segclass.io.rasters._samples import OpenImage
from sklearn_segclass.io.rasters._source import Source

_NO_LABEL = -(2**31)  # marks unlabelled pixels where the user has no value for them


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
        """Look through masks to be scored; the values that have `names` are classes."""
        rules = self._surveyed(targets, images, names)
        for frames, _, in_doubt in rules._blank_planes(targets, images):
            raise blank_question(images[frames[0]], in_doubt)
        return rules

    def settled_for_fit(
        self, targets: Sequence[Any], images: Sequence[Source]
    ) -> tuple[Self, list[Any]]:
        """Look through masks to be learnt, and return those too.

        Their planes and frames that may never have been painted are unlabelled.
        """
        rules, learnt = self._surveyed(targets, images), list(targets)
        for frames, areas, in_doubt in rules._blank_planes(targets, images):
            if is_only_background(areas, in_doubt):
                raise blank_question(images[frames[0]], in_doubt)
            for index, planes in zip(frames, in_doubt, strict=True):
                if planes.any():
                    arguments = targets[index], images[index], planes
                    opening = functools.partial(rules._open_without, *arguments)
                    learnt[index] = PreparedMask(images[index].shape(), opening)
        return rules, learnt

    def _surveyed(
        self,
        targets: Sequence[Any],
        images: Sequence[Source],
        names: Mapping[Any, str] | None = None,
    ) -> Self:
        """Return the rules, with the fields that all masks together decide."""
        rules = dataclasses.replace(self, class_names=names or self.class_names)
        names = rules.class_names or {}
        pairs = [
            (target, image)
            for target, image in zip(targets, images, strict=True)
            if _is_users_mask(target)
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
        return rules

    def _blank_planes(
        self, targets: Sequence[Any], images: Sequence[Source]
    ) -> Iterator[tuple[list[int], list[PlaneAreas], Array]]:
        """Yield the indices, areas and `planes_in_doubt` of each mask that has any."""
        if self.ignore_label != -1:
            return
        for frames in stacks_and_series(images):
            if all(_may_be_unpainted(targets[index]) for index in frames):
                areas = [self._areas(targets[index], images[index]) for index in frames]
                in_doubt = planes_in_doubt(areas)
                if in_doubt.any():
                    yield frames, areas, in_doubt

    def _areas(self, target: Any, image: Source) -> PlaneAreas:
        with self.open(target, image, image.shape()) as mask:
            stored, background = mask.stored, 0
            if self.color_table and stored and stored.is_drawn(self.in_doubt_drawn):
                paper = paper_color(self.color_table, self.unlabelled)
                background = self.color_table.get(paper, self.unlabelled)
            return PlaneAreas.of(mask.read, mask.shape, background, self.is_labelled)

    @contextlib.contextmanager
    def _open_without(
        self, target: Any, image: Source, planes: Array
    ) -> Iterator[MaskReader]:
        """Open a mask, of which the planes that (n_planes,) marks are unlabelled."""

        def read(window: Window) -> Array:
            is_left_out = planes[window[0], None, None] if len(window) == 3 else planes
            return with_value(mask.read(window), is_left_out, self.unlabelled)

        with self.open(target, image) as mask:
            yield read

    def _check_strokes(
        self, pairs: list[tuple[Any, Source]], survey: MaskSurvey, classes: set[int]
    ) -> None:
        """Refuse to guess whether the zeros around strokes are a class."""
        evidence = StrokeEvidence(classes)
        for index, window, values in survey.windows:
            if not evidence.wants(values):
                continue
            target, source = pairs[index]
            with self.open(target, source) as mask, source.open() as image:
                if mask.shape == image.shape:
                    evidence.add(mask.read(window), image.read(window))
        if evidence.are_of_strokes():
            raise question("The masks seem to be strokes on a ground of 0", 0)

    def _open_on(
        self, image: Source, mask: Any
    ) -> contextlib.AbstractContextManager[OpenMask]:
        """Open a mask; one that has coordinates is brought onto the image's pixels."""
        name = name_of(mask, f"the mask of {image.name}")
        if is_roi_set(mask):
            raise ValueError(
                f"{name} is taken for a ROI set, which marks objects and not classes. "
                "Give it to train_labeler, or to an object segmenter."
            )
        if is_vector(mask):
            check_single_plane(image, name)
            raster = burnt(mask, image, self.class_names or {})
            opened = OpenImage(raster, name, Reading(image.reading.upright))
            return contextlib.nullcontext(OpenMask(opened, None))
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


def _is_users_mask(target: Any) -> bool:
    return is_mask(target) and not isinstance(target, PreparedMask)


def _may_be_unpainted(target: Any) -> bool:
    return _is_users_mask(target) or isinstance(target, ConvertedMask)


def _white(stored: set[int], has_bits: bool, known: set[Any]) -> int | None:
    """Return the one class that True and 255 stand for, where both mean white."""
    if stored == {0, 255} and known == {0, 1}:
        return 1
    return 255 if has_bits and {255} <= stored | known <= {0, 255} else None
