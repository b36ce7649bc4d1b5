"""Running a job on an image, frame by frame, and counting the objects that it finds."""

from collections import Counter
from collections.abc import Collection
from typing import Any

import numpy as np

from sklearn_segclass._core.spool import Plane, scratch
from sklearn_segclass._core.typing import Progress
from sklearn_segclass.grid.windows import strips_of, whole
from sklearn_segclass.io import Source
from sklearn_segclass.objects import (
    Counting,
    Objects,
    Scale,
    objects_of_classes,
    take_census,
)
from sklearn_segclass.results._csv import Rows
from sklearn_segclass.results._jobs import Job, Outcome
from sklearn_segclass.results._mask_types import COPIED_PIXELS, narrowed

_FRAME = "frame"


def run_job(
    job: Job,
    source: Source,
    parts: Collection[str],
    counting: Counting | None,
    progress: Progress,
) -> Outcome:
    """Run a job on a plane or a stack, or on each frame of a series."""
    frames = source.frames()
    if len(frames) == 1:
        return _counted(job(source, parts, progress), source, counting)
    series = _Series(len(frames))
    parts = set(parts) - {"overlay"}  # that of a series shows several frames
    for frame in frames:
        outcome = job(frame, parts, progress)
        has_own_mask = outcome.objects is None
        series.add(_counted(outcome, frame, counting), has_own_mask)
    return series.joined()


def _counted(outcome: Outcome, source: Source, rules: Counting | None) -> Outcome:
    """Add a frame's objects, their rows and their counts, if there are rules for it."""
    if rules is None:
        return outcome
    names = outcome.legend.names
    counted = [v for v in names if rules.classes is None or v in rules.classes]
    objects = outcome.objects
    if objects is None:
        sides = Scale.of(source).proportions
        objects = objects_of_classes(outcome.mask, counted, rules, sides)
    objects, columns = take_census(objects, source, rules)
    values = objects.values.tolist()
    cells = [names[v] for v in values], *(c.tolist() for c in columns.values())
    rows = Rows.of(["class", *columns], zip(*cells, strict=True))
    tally = Counter(values)
    counts = {f"{names[value]} count": tally[value] for value in counted}
    return outcome._replace(objects=objects, rows=rows, shares=outcome.shares | counts)


class _Series:
    """Gathers frames, each kind of map in one array that is on disk if it is large."""

    def __init__(self, n_frames: int) -> None:
        self._n_frames = n_frames
        self._maps: dict[str, Plane] = {}
        self._shares: list[dict[str, Any]] = []
        self._rows: list[Rows] = []
        self._values = np.empty(0, int)
        self._mask_type: np.dtype[Any] = np.dtype(np.uint8)

    def add(self, outcome: Outcome, has_own_mask: bool) -> None:
        """Take the next frame. Without a mask of its own, its objects are its mask."""
        objects = outcome.objects
        self._mask_type = np.result_type(self._mask_type, outcome.mask.dtype)
        if has_own_mask:
            # A later frame may have more regions than this one's type can number.
            dtype = outcome.mask.dtype if outcome.legend.names else np.int32
            self._keep("mask", outcome.mask, dtype)
        if outcome.probabilities is not None:
            self._keep("probabilities", outcome.probabilities, np.float32)
        if objects is not None:
            self._keep("objects", objects.numbers, np.int32)
            self._values = max(self._values, objects.values, key=len)
        self._legend = outcome.legend
        self._rows.append(outcome.rows.after(_FRAME, len(self._shares)))
        self._shares.append(outcome.shares)

    def joined(self) -> Outcome:
        """Return all frames as one."""
        numbers = self._maps.get("objects")
        objects = None if numbers is None else Objects(numbers, self._values)
        mask = self._maps["mask" if "mask" in self._maps else "objects"]
        mask = narrowed(mask, self._mask_type)
        shares = {_FRAME: list(range(self._n_frames))} if self._shares[0] else {}
        for title in self._shares[0]:
            own = f"{title} (class)" if title == _FRAME else title
            shares[own] = [row[title] for row in self._shares]
        probabilities, rows = self._maps.get("probabilities"), Rows.joined(self._rows)
        return Outcome(
            mask, self._legend, shares, None, probabilities, objects, rows=rows
        )

    def _keep(self, kind: str, values: Plane, dtype: Any) -> None:
        if kind not in self._maps:
            self._maps[kind] = scratch((self._n_frames, *values.shape), dtype)
        frame = slice(len(self._shares), len(self._shares) + 1)
        for strip in strips_of(whole(values.shape), COPIED_PIXELS):
            self._maps[kind][frame, *strip] = values[strip]
