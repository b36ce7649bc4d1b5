"""What is found in one photo, on whichever core or machine."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.pipeline import Pipeline

from sklearn_segclass._core.spool import Plane, scratch
from sklearn_segclass._core.typing import Array, Progress
from sklearn_segclass.grid.label_maps import renumber
from sklearn_segclass.image import Segmentation
from sklearn_segclass.image._drawing import (
    class_colors,
    distinct_colors,
    outlined,
    tinted,
)
from sklearn_segclass.image._step import steps_of
from sklearn_segclass.io import Source
from sklearn_segclass.io.rasters._previews import blank_pixels, preview, thinned
from sklearn_segclass.labeling._scoring import is_tiled, predicted_tiles
from sklearn_segclass.objects._census import Objects
from sklearn_segclass.results._overlays import preview_step

_PALETTE = distinct_colors(256)
# Many cores get smaller tiles, which need less memory, but more time for the margins.
_FEW_CORES, _SMALL_TILE = 2, 640
_MASK_TYPES: dict[type, int] = {
    np.uint8: 2**8 - 1,
    np.uint16: 2**16 - 1,
    np.int32: 2**24 - 1,
}


class Legend(NamedTuple):
    """What the values in a mask stand for."""

    names: dict[int, str]  # none for regions
    palette: Array  # (n, 3) colours, which repeat
    no_data: int


NUMBERS = Legend({}, np.vstack([np.zeros((1, 3), np.uint8), _PALETTE[1:]]), 0)


class Outcome(NamedTuple):
    """A photo's mask, each class's share, and what else was asked for."""

    mask: Plane
    legend: Legend
    shares: dict[str, float]
    overlay: Array | None  # if the job has drawn its own
    probabilities: Plane | None = None
    objects: Objects | None = None  # from a job that finds them itself
    attributes: dict[str, Array] | None = None  # of the polygons of regions 1..n

    @classmethod
    def of_objects(cls, numbers: Plane, n_objects: int) -> Self:
        """Hand over (H, W) int32 objects 1..n, all of one class."""
        objects = Objects(numbers, np.ones(n_objects, int))
        legend = NUMBERS._replace(names={1: "object"})
        return cls(numbers, legend, {}, None, objects=objects)


@dataclass(frozen=True)
class Job(ABC):
    """What a command does with each photo."""

    model: Pipeline
    command: ClassVar[str]
    has_tables: ClassVar[bool] = True
    finds_objects: ClassVar[bool] = False  # if so, they are what all its results show

    @property
    def is_tiled(self) -> bool:
        """Whether the model reads an image by windows."""
        return False

    @property
    def takes_stacks(self) -> bool:
        """Whether every step of the model does."""
        return all(
            getattr(step, "takes_stacks", False) for step in steps_of(self.model)
        )

    @property
    def names(self) -> dict[Any, str]:
        """The name of each class value, in the model's order."""
        return {}

    def takes_tiles_of(self, source: Source) -> bool:
        """Tell whether an image is read by windows."""
        return self.is_tiled

    def share_tiles(self, n_jobs: int) -> None:
        """Have the tiles of one image run side by side."""
        self.model[-1].set_params(n_jobs=n_jobs)

    @abstractmethod
    def __call__(
        self, source: Source, parts: Collection[str], progress: Progress = id
    ) -> Outcome:
        """Return what is in a photo, with whatever these parts need."""


@dataclass(frozen=True)
class Segmenting(Job):
    """Find a photo's regions."""

    n_regions: int | None
    command: ClassVar[str] = "segment"
    has_tables: ClassVar[bool] = False

    def __call__(
        self, source: Source, parts: Collection[str], progress: Progress = id
    ) -> Outcome:
        (regions,) = self.model.transform([photo := Segmentation(source)])
        if self.n_regions:
            regions = regions.at_most(self.n_regions)
        labels, n_regions = regions.labels, regions.n_regions
        if (blank := blank_pixels(source)) is not None:
            labels, n_regions = renumber(np.where(blank, 0, labels))
            labels, n_regions = labels - 1, n_regions - 1
        drawn = outlined(photo.image, labels) if "overlay" in parts else None
        mask = labels.astype(mask_type(n_regions))
        return Outcome(mask, Legend({}, _PALETTE, 0), {}, drawn)


@dataclass(frozen=True)
class Labelling(Job):
    """Find a photo's classes."""

    command: ClassVar[str] = "label"

    @property
    def is_tiled(self) -> bool:
        """Whether the model reads an image by windows."""
        return is_tiled(self.model)

    @property
    def names(self) -> dict[Any, str]:
        """The name of each class value, in the model's order."""
        known = self.model[-1].class_names or {}
        return {c: str(known.get(c, c)) for c in self.model[-1].classes_.tolist()}

    @cached_property
    def legend(self) -> Legend:
        """The stored values, with the colours of the training masks if they had any."""
        labeler, names = self.model[-1], list(self.names.values())
        classes = labeler.classes_
        # Text and negative numbers cannot be pixels; their places stand for them.
        is_storable = (
            classes.dtype.kind in "biu" and 0 <= classes[0] <= classes[-1] < 2**24
        )
        values = [*map(int, classes if is_storable else range(len(classes)))]
        top = _MASK_TYPES[mask_type(max(values[-1], len(values)))]
        spare = [labeler.ignore_label, *range(top, top - len(values) - 1, -1)]
        no_data = next(
            int(v)
            for v in spare
            if isinstance(v, Integral) and 0 <= int(v) <= top and v not in values
        )
        own = {c: color for color, c in (labeler.color_table or {}).items()}
        usual = zip(self.names, class_colors(names), strict=True)
        palette = np.resize(_PALETTE, (min(top + 1, 2**16), 3))
        palette[no_data % len(palette)] = 0
        palette[np.mod(values, len(palette))] = [own.get(c, rgb) for c, rgb in usual]
        uses = Counter(["photo", "mask", *names])  # they become titles of columns
        titles = {
            value: name if uses[name] == 1 else f"{name} ({value})"
            for value, name in zip(values, names, strict=True)
        }
        return Legend(titles, palette, no_data)

    def share_tiles(self, n_jobs: int) -> None:
        """Have the tiles of one image run side by side, and small enough for that."""
        super().share_tiles(n_jobs)
        labeler = self.model[-1]
        is_chosen = labeler.tile_size != type(labeler)().tile_size
        if effective_n_jobs(n_jobs) > _FEW_CORES and not is_chosen:
            labeler.set_params(tile_size=_SMALL_TILE)

    def __call__(
        self, source: Source, parts: Collection[str], progress: Progress = id
    ) -> Outcome:
        names, _, no_data = self.legend
        shape, n_classes = source.shape(), len(names)
        values: Array = np.array([*names, no_data], mask_type(max(*names, no_data)))
        mask, counts = scratch(shape, values.dtype), np.zeros(n_classes + 1, int)
        n_with_data = math.prod(shape)  # also those outside all objects
        is_wanted = "probabilities" in parts
        probabilities = scratch((*shape, n_classes), np.float32) if is_wanted else None
        for window, codes, blank, shares in predicted_tiles(
            self.model, source, is_wanted
        ):
            if blank is not None:
                n_with_data -= int(np.count_nonzero(blank))
                codes = np.where(
                    blank, np.min_scalar_type(n_classes).type(n_classes), codes
                )
            mask[window] = values[codes]
            for rows in np.array_split(codes, 16):  # bincount widens what it is given
                counts += np.bincount(rows.ravel(), minlength=len(counts))
            if probabilities is not None and shares is not None:
                probabilities[window] = (
                    shares
                    if blank is None
                    else np.where(blank[..., None], np.nan, shares)
                )
            progress(window)
        cover = (counts[:-1] / max(n_with_data, 1)).tolist()
        draws = "overlay" in parts and len(shape) == 2
        return Outcome(
            mask,
            self.legend,
            dict(zip(names.values(), cover, strict=True)),
            self._overlay(source, mask) if draws else None,
            probabilities,
        )

    def _overlay(self, source: Source, mask: Plane) -> Array:
        step = preview_step(mask.shape) if self.is_tiled else 1
        values = thinned(mask.__getitem__, mask.shape, step)
        return tinted(preview(source, step), values, self.legend.palette)


def mask_type(highest: int) -> type:
    """Return the narrowest type that a mask is stored in, for values up to this."""
    return next((kind for kind, top in _MASK_TYPES.items() if highest <= top), np.int32)
