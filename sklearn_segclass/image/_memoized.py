"""Keeping ``Pipeline(memory=...)`` from answering for a file that has been replaced.

joblib stores a fitted step under the hash of its arguments, which for a file is just
that of its path, and offers the step no say in this. But it computes afresh whatever
it fails to load. So the stored step gets a part that fails once its files have changed.

A step is not told who calls it or who pickles it, hence the look at the call stack.
Without that, the user's own pickles would hold paths, and fail in the same way.
"""

import os
import sys
import traceback
from pathlib import Path
from typing import Any, Self

from joblib.memory import MemorizedFunc
from sklearn.base import BaseEstimator

from sklearn_segclass._core.files import Stamp, stamp_of
from sklearn_segclass.image._batch import Batch
from sklearn_segclass.image._fingerprint import stamp_with_sidecars
from sklearn_segclass.io import Source
from sklearn_segclass.io.masks import each_map
from sklearn_segclass.io.rasters import Reference, zarr_headers


def is_memoized() -> bool:
    """Tell whether the caller runs within a call that `joblib.Memory` stores."""
    frames = traceback.walk_stack(sys._getframe())
    return any(
        isinstance(frame.f_locals.get("self"), MemorizedFunc)
        for frame, _ in frames
        if frame.f_globals.get("__name__") == "joblib.memory"
    )


class FileWatch:
    """The files behind a stored result. In any other pickle it is empty."""

    def __init__(self, stamps: dict[str, Stamp]) -> None:
        self.stamps = stamps

    @classmethod
    def over(cls, step: BaseEstimator, batch: Batch, y: Any) -> Self:
        """Watch the images, masks and parameters of a fit that are files."""
        values = [item.data for item in batch.items if isinstance(item, Source)]
        values += step.get_params(deep=False).values()
        for target in [] if y is None else batch.targets(y):
            values += each_map(target)
        paths = [path for value in values for path in _paths_in(value)]
        found = [path for path in paths if os.path.isfile(path) or zarr_headers(path)]
        return cls({path: _stamp(path) for path in found})

    def __reduce__(self) -> tuple[Any, ...]:
        return _checked, (self.stamps if is_memoized() else {},)


def _checked(stamps: dict[str, Stamp]) -> FileWatch:
    for path, stamp in stamps.items():
        if _stamp(path) != stamp:
            raise ValueError(f"{path} has changed, so its stored result is not used.")
    return FileWatch(stamps)


def _paths_in(value: Any) -> list[str]:
    if isinstance(value, Reference):
        return value.paths
    return [os.path.abspath(value)] if isinstance(value, str | os.PathLike) else []


def _stamp(path: str) -> Stamp:
    if os.path.isdir(path):
        return stamp_of(sorted(map(str, Path(path).rglob("*"))))
    return stamp_with_sidecars(path)
