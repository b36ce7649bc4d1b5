"""From what was found in a photo to its stamped files."""

import dataclasses
import math
from typing import IO, NamedTuple

import numpy as np

from sklearn_segclass.grid.windows import whole
from sklearn_segclass.io import Source
from sklearn_segclass.io.geo._geojson import write_polygons
from sklearn_segclass.io.geo._maps import grid_of
from sklearn_segclass.io.rasters._writing import Geotags, write_png, write_tiff
from sklearn_segclass.objects._census import take_census
from sklearn_segclass.objects._outlines import outlines
from sklearn_segclass.results._csv import Rows
from sklearn_segclass.results._jobs import Job, Outcome
from sklearn_segclass.results._stamps import Stamp, seal
from sklearn_segclass.results._watching import Progress


class Task(NamedTuple):
    """What is to be made of one photo."""

    source: Source
    stamp: Stamp
    place: Geotags
    suffix: str  # of its mask
    parts: tuple[str, ...]
    counts_objects: bool


class Results:
    """The outcome of a task, ready to be written."""

    def __init__(self, job: Job, task: Task, progress: Progress = id) -> None:
        self._task, self._outcome = task, job(task.source, task.parts, progress)
        shares, self.objects = self._outcome.shares, Rows((), "")
        if task.counts_objects:
            counts, self.objects = _objects(self._outcome, task.source)
            shares = shares | counts
        self.stamp = dataclasses.replace(
            task.stamp, shares=shares, objects=self.objects.digest()
        )

    def write(self, part: str, file: IO[bytes], n_threads: int = 1) -> None:
        """Write one part to a file that can be read back, and seal it."""
        task, (mask, legend, _, overlay, probabilities) = self._task, self._outcome
        is_mask = part == "mask"
        line = (
            self.stamp if is_mask else dataclasses.replace(task.stamp, part=part)
        ).line()
        if part == "overlay" and overlay is not None:
            write_png(file, overlay, {"segclass": line})
        elif part == "probabilities" and probabilities is not None:
            write_tiff(
                file, probabilities, description=f"{line}{_MARGIN}", geotags=task.place,
                no_data=math.nan, band_names=list(legend.names.values()),
                n_threads=n_threads,
            )  # fmt: skip
        elif part == "polygons":
            write_polygons(
                file, outlines(mask, legend.no_data), legend.names, legend.palette,
                grid_of(task.place, "--polygons"), {"segclass": line},
            )  # fmt: skip
        elif task.suffix == ".tif":
            write_tiff(
                file, mask, description=f"{line}{_MARGIN}", geotags=task.place,
                no_data=legend.no_data, palette=legend.palette,
                class_names=legend.names, n_threads=n_threads,
            )  # fmt: skip
        else:
            write_png(file, mask[whole(mask.shape)], {"segclass": line}, legend.palette)
        seal(file)


_MARGIN = "...."  # tifffile would strip the end of a line that ended the text


def _objects(outcome: Outcome, source: Source) -> tuple[dict[str, int], Rows]:
    """Return each class's count, and a row for each object."""
    names = outcome.legend.names
    values, columns = take_census(outcome.mask, outcome.legend.no_data, source)
    counts = {
        f"{name} count": int(np.count_nonzero(values == value))
        for value, name in names.items()
    }
    rows = (
        [names[int(value)], *(column[i].item() for column in columns.values())]
        for i, value in enumerate(values)
    )
    return counts, Rows.of(["class", *columns], rows)
