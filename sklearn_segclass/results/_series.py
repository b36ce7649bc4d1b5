"""Running a job on each frame of a time series, and joining what it finds."""

from collections.abc import Collection
from typing import Any

import numpy as np

from sklearn_segclass._core.spool import Plane, scratch
from sklearn_segclass._core.typing import Progress
from sklearn_segclass.grid.windows import strips_of, tiles_of, whole
from sklearn_segclass.io import Source
from sklearn_segclass.objects import (
    Counting,
    Objects,
)
from sklearn_segclass.results._csv import Rows
from sklearn_segclass.results._found import Found, find_in_frame
from sklearn_segclass.results._jobs import Job, Outcome

_FRAME = "frame"
_COPIED_PIXELS = 2**21


def find(
    job: Job,
    source: Source,
    parts: Collection[str],
    counting: Counting | None,
    progress: Progress,
) -> Found:
    """Run a job on a plane or a stack, or on each frame of a series."""
    frames = source.frames()
    if len(frames) == 1:
        return find_in_frame(job, source, parts, counting, progress)
    series = _Series(len(frames))
    parts = set(parts) - {"overlay"}  # that of a series shows several frames
    for frame in frames:
        series.add(find_in_frame(job, frame, parts, counting, progress))
    return series.joined()


def narrowed(values: Plane, dtype: Any) -> Plane:
    """Return a plane, a stack or a series of them in a type that holds its values."""
    if values.dtype == dtype:
        return values
    *outer, _, width = values.shape
    result = scratch(values.shape, dtype)
    n_rows = max(_COPIED_PIXELS // width, 1)
    sides = [1] * len(outer) + [n_rows, width]
    for strip in tiles_of(whole(values.shape), *sides):
        result[strip] = values[strip]
    return result


class _Series:
    """Gathers frames, each kind of map in one array that is on disk if it is large."""

    def __init__(self, n_frames: int) -> None:
        self._n_frames = n_frames
        self._maps: dict[str, Plane] = {}
        self._shares: list[dict[str, Any]] = []
        self._rows: list[Rows] = []
        self._values = np.empty(0, int)
        self._mask_type: np.dtype[Any] = np.dtype(np.uint8)

    def add(self, found: Found) -> None:
        """Take the next frame."""
        outcome, objects = found.outcome, found.objects
        self._mask_type = np.result_type(self._mask_type, outcome.mask.dtype)
        if outcome.objects is None:
            # A later frame may have more regions than this one's type can number.
            dtype = outcome.mask.dtype if outcome.legend.names else np.int32
            self._keep("mask", outcome.mask, dtype)
        if outcome.probabilities is not None:
            self._keep("probabilities", outcome.probabilities, np.float32)
        if objects is not None:
            self._keep("objects", objects.numbers, np.int32)
            self._values = max(self._values, objects.values, key=len)
        self._legend = outcome.legend
        self._rows.append(found.rows.after(_FRAME, len(self._shares)))
        self._shares.append(found.shares)

    def joined(self) -> Found:
        """Return all frames as one."""
        numbers = self._maps.get("objects")
        objects = None if numbers is None else Objects(numbers, self._values)
        mask = self._maps["mask" if "mask" in self._maps else "objects"]
        mask = narrowed(mask, self._mask_type)
        outcome = Outcome(mask, self._legend, {}, None, self._maps.get("probabilities"))
        shares = {_FRAME: list(range(self._n_frames))} if self._shares[0] else {}
        for title in self._shares[0]:
            own = f"{title} (class)" if title == _FRAME else title
            shares[own] = [row[title] for row in self._shares]
        return Found(outcome, objects, Rows.joined(self._rows), shares)

    def _keep(self, kind: str, values: Plane, dtype: Any) -> None:
        if kind not in self._maps:
            self._maps[kind] = scratch((self._n_frames, *values.shape), dtype)
        frame = slice(len(self._shares), len(self._shares) + 1)
        for strip in strips_of(whole(values.shape), _COPIED_PIXELS):
            self._maps[kind][frame, *strip] = values[strip]
