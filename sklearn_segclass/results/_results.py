"""From what was found in a photo to its stamped files."""

import dataclasses
import math
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

from sklearn_segclass._core.spool import Plane
from sklearn_segclass._core.typing import Array, Progress
from sklearn_segclass.grid.windows import whole
from sklearn_segclass.io import Place, Source
from sklearn_segclass.io.geo import Feature, write_geojson, write_geopackage
from sklearn_segclass.io.rasters import (
    Form,
    write_png,
    write_stack,
    write_tiff,
    write_zarr,
)
from sklearn_segclass.objects import Counting, Objects, object_outlines, outlines
from sklearn_segclass.results._jobs import Job
from sklearn_segclass.results._legends import NUMBERS, Legend
from sklearn_segclass.results._mask_types import mask_type, narrowed
from sklearn_segclass.results._overlays import overlay
from sklearn_segclass.results._parts import OF_OBJECTS
from sklearn_segclass.results._polygons import features_of, polygon_scale
from sklearn_segclass.results._running import run_job
from sklearn_segclass.results._seals import seal, seal_folder
from sklearn_segclass.results._stamps import Stamp

_MARGIN = "...."  # tifffile would strip the end of a line that ended the text
_VECTOR_WRITERS = {"polygons": write_geojson, "geopackage": write_geopackage}


class Task(NamedTuple):
    """What is to be made of one photo."""

    source: Source
    stamp: Stamp
    suffix: str  # of its mask
    parts: tuple[str, ...]
    counting: Counting | None
    place: Place | None = None


class Results:
    """The outcome of a task, ready to be written."""

    def __init__(self, job: Job, task: Task, progress: Progress = id) -> None:
        self._task, self._are_all_of_objects = task, job.finds_objects
        with task.source.open() as image:
            self._place, self._pixel_size = image.place, image.pixel_size
            self._form = Form.of(image)
        self._outcome = run_job(job, task.source, task.parts, task.counting, progress)
        self.rows = self._outcome.rows
        self.stamp = dataclasses.replace(
            task.stamp, shares=self._outcome.shares, objects=self.rows.digest()
        )

    def write(self, part: str, file: IO[bytes], n_threads: int = 1) -> None:
        """Write one part to a file that can be read back, and seal it."""
        kind, objects = part.removeprefix(OF_OBJECTS), self._objects_in(part)
        line = self._stamp_of(part).line()
        if kind in _VECTOR_WRITERS:
            crs = self._place.crs if self._place else None
            _VECTOR_WRITERS[kind](file, self._features(objects), crs, line)
        elif kind == "overlay":
            self._write_picture(file, self._overlay(objects), line)
        elif kind == "probabilities":
            self._write_probabilities(file, line, n_threads)
        else:
            self._write_mask(file, *self._mask(objects), line, n_threads)
        seal(file)

    def write_folder(self, part: str, folder: Path) -> None:
        """Write a mask or the probabilities as OME-Zarr, and seal it."""
        attributes = self._stamp_of(part).attributes()
        if part == "probabilities":
            values, names = self._probabilities()
            write_zarr(
                folder, values, self._form, attributes=attributes, band_names=names
            )
        else:
            mask, legend = self._mask(self._objects_in(part))
            write_zarr(
                folder, mask, self._form, attributes=attributes,
                palette=legend.palette, class_names=legend.names,
            )  # fmt: skip
        seal_folder(folder)

    def _stamp_of(self, part: str) -> Stamp:
        if part == "mask":
            return self.stamp
        return dataclasses.replace(self._task.stamp, part=part)

    def _objects_in(self, part: str) -> Objects | None:
        shows_objects = part.startswith(OF_OBJECTS) or self._are_all_of_objects
        return self._outcome.objects if shows_objects else None

    def _mask(self, objects: Objects | None) -> tuple[Plane, Legend]:
        if objects is None:
            return self._outcome.mask, self._outcome.legend
        return narrowed(objects.numbers, mask_type(len(objects.values))), NUMBERS

    def _probabilities(self) -> tuple[Plane, list[str]]:
        assert self._outcome.probabilities is not None
        return self._outcome.probabilities, list(self._outcome.legend.names.values())

    def _overlay(self, objects: Objects | None) -> Array:
        outcome = self._outcome
        if objects is not None:
            return overlay(self._task.source, objects.numbers)
        if outcome.overlay is not None:
            return outcome.overlay
        palette = outcome.legend.palette if outcome.legend.names else None
        return overlay(self._task.source, outcome.mask, palette)

    def _features(self, objects: Objects | None) -> Iterator[Feature]:
        mask, legend = self._outcome.mask, self._outcome.legend
        scale = polygon_scale(self._task.source)
        if objects is None:
            shapes, columns = outlines(mask, legend.no_data), self._outcome.attributes
            return features_of(shapes, legend, scale, attributes=columns)
        found = object_outlines(objects.numbers)
        return features_of(found, legend, scale, objects.values)

    def _write_picture(self, file: IO[bytes], picture: Array, line: str) -> None:
        is_preview = picture.shape[:2] != self._outcome.mask.shape
        size = None if is_preview else self._pixel_size
        write_png(file, picture, {"segclass": line}, pixel_size=size)

    def _write_probabilities(self, file: IO[bytes], line: str, n_threads: int) -> None:
        values, names = self._probabilities()
        text = f"{line}{_MARGIN}"
        if self._form.axes != "YX":
            write_stack(file, values, self._form, text=text, band_names=names)
            return
        write_tiff(
            file, values, description=text, place=self._place,
            pixel_size=self._pixel_size, no_data=math.nan, band_names=names,
            n_threads=n_threads,
        )  # fmt: skip

    def _write_mask(
        self, file: IO[bytes], mask: Plane, legend: Legend, line: str, n_threads: int
    ) -> None:
        if self._task.suffix == ".png":
            write_png(
                file, mask[whole(mask.shape)], {"segclass": line}, legend.palette,
                pixel_size=self._pixel_size,
            )  # fmt: skip
            return
        if self._form.axes != "YX":
            no_data = legend.no_data if legend.names else None
            write_stack(
                file, mask, self._form, text=f"{line}{_MARGIN}",
                no_data=no_data, palette=legend.palette,
            )  # fmt: skip
            return
        write_tiff(
            file, mask, description=f"{line}{_MARGIN}", place=self._place,
            pixel_size=self._pixel_size, no_data=legend.no_data, palette=legend.palette,
            class_names=legend.names, n_threads=n_threads,
        )  # fmt: skip
