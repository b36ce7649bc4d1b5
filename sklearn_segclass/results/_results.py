"""From what was found in a photo to its stamped files."""

import dataclasses
import math
from collections.abc import Iterator
from typing import IO, NamedTuple

import numpy as np

from sklearn_segclass._core.spool import Plane
from sklearn_segclass._core.typing import Array, Progress
from sklearn_segclass.grid.windows import whole
from sklearn_segclass.io import Source
from sklearn_segclass.io.geo._writing import Feature, write_geojson, write_geopackage
from sklearn_segclass.io.rasters._writing import write_png, write_tiff
from sklearn_segclass.objects._census import (
    Counting,
    Objects,
    objects_of_classes,
    take_census,
)
from sklearn_segclass.objects._outlines import object_outlines, outlines
from sklearn_segclass.objects._scale import Scale
from sklearn_segclass.objects._strips import looked_up
from sklearn_segclass.results._csv import Rows
from sklearn_segclass.results._jobs import NUMBERS, Job, Legend, mask_type
from sklearn_segclass.results._overlays import object_overlay
from sklearn_segclass.results._parts import OF_OBJECTS
from sklearn_segclass.results._polygons import features_of
from sklearn_segclass.results._stamps import Stamp, seal

_MARGIN = "...."  # tifffile would strip the end of a line that ended the text
_VECTOR_WRITERS = {"polygons": write_geojson, "geopackage": write_geopackage}


class Task(NamedTuple):
    """What is to be made of one photo."""

    source: Source
    stamp: Stamp
    suffix: str  # of its mask
    parts: tuple[str, ...]
    counting: Counting | None


class Results:
    """The outcome of a task, ready to be written."""

    def __init__(self, job: Job, task: Task, progress: Progress = id) -> None:
        self._task, self._outcome = task, job(task.source, task.parts, progress)
        self._are_all_of_objects = job.finds_objects
        with task.source.open() as image:
            self._place, self._pixel_size = image.place, image.pixel_size
        self._objects: Objects | None = None
        self.rows, shares = Rows((), ""), self._outcome.shares
        if task.counting:
            shares = shares | self._count(task.counting)
        self.stamp = dataclasses.replace(
            task.stamp, shares=shares, objects=self.rows.digest()
        )

    def _count(self, rules: Counting) -> dict[str, int]:
        """Find the objects and their rows; return the count of each class."""
        mask, names = self._outcome.mask, self._outcome.legend.names
        counted = [v for v in names if rules.classes is None or v in rules.classes]
        found = self._outcome.objects or objects_of_classes(mask, counted, rules)
        self._objects, columns = take_census(found, self._task.source, rules)
        values = self._objects.values.tolist()
        cells = [names[v] for v in values], *(c.tolist() for c in columns.values())
        self.rows = Rows.of(["class", *columns], zip(*cells, strict=True))
        return {f"{names[value]} count": values.count(value) for value in counted}

    def write(self, part: str, file: IO[bytes], n_threads: int = 1) -> None:
        """Write one part to a file that can be read back, and seal it."""
        outcome, kind = self._outcome, part.removeprefix(OF_OBJECTS)
        objects = self._objects if kind != part or self._are_all_of_objects else None
        stamp = dataclasses.replace(self._task.stamp, part=part)
        line = (self.stamp if part == "mask" else stamp).line()
        if kind in _VECTOR_WRITERS:
            crs = self._place.crs if self._place else None
            _VECTOR_WRITERS[kind](file, self._features(objects), crs, line)
        elif kind == "overlay" and objects:
            self._write_picture(file, object_overlay(self._task.source, objects), line)
        elif kind == "overlay" and outcome.overlay is not None:
            self._write_picture(file, outcome.overlay, line)
        elif kind == "probabilities" and outcome.probabilities is not None:
            write_tiff(
                file, outcome.probabilities, description=f"{line}{_MARGIN}",
                place=self._place, pixel_size=self._pixel_size, no_data=math.nan,
                band_names=list(outcome.legend.names.values()), n_threads=n_threads,
            )  # fmt: skip
        elif objects:
            n_objects = len(objects.values)
            narrow: Array = np.arange(n_objects + 1, dtype=mask_type(n_objects))
            numbers = looked_up(objects.numbers, narrow)
            self._write_mask(file, numbers, NUMBERS, line, n_threads)
        else:
            self._write_mask(file, outcome.mask, outcome.legend, line, n_threads)
        seal(file)

    def _features(self, objects: Objects | None) -> Iterator[Feature]:
        mask, legend = self._outcome.mask, self._outcome.legend
        scale = Scale.of(self._task.source)
        if self._place and not scale.place:
            raise ValueError(
                "Polygons need an image that has been orthorectified, or that has at "
                "least three control points."
            )
        if objects is None:
            return features_of(outlines(mask, legend.no_data), legend, scale)
        found = object_outlines(objects.numbers)
        return features_of(found, legend, scale, objects.values)

    def _write_picture(self, file: IO[bytes], picture: Array, line: str) -> None:
        is_preview = picture.shape[:2] != self._outcome.mask.shape
        size = None if is_preview else self._pixel_size
        write_png(file, picture, {"segclass": line}, pixel_size=size)

    def _write_mask(
        self, file: IO[bytes], mask: Plane, legend: Legend, line: str, n_threads: int
    ) -> None:
        if self._task.suffix == ".png":
            write_png(
                file, mask[whole(mask.shape)], {"segclass": line}, legend.palette,
                pixel_size=self._pixel_size,
            )  # fmt: skip
            return
        write_tiff(
            file, mask, description=f"{line}{_MARGIN}", place=self._place,
            pixel_size=self._pixel_size, no_data=legend.no_data, palette=legend.palette,
            class_names=legend.names, n_threads=n_threads,
        )  # fmt: skip
