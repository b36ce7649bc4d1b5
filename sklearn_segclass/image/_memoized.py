"""Keeping ``Pipeline(memory=...)`` from answering for a file that has been replaced.

joblib stores a fitted step under the hash of its arguments, which for a file is just
that of its path, and offers the step no say in this. But it computes afresh whatever
it fails to load. So the stored step gets a part that fails once its files have changed.
"""

import os
import sys
import traceback
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from joblib.memory import MemorizedFunc

from sklearn_segclass._core.files import Stamp, stamp_of
from sklearn_segclass.io.geo import is_vector, version_of
from sklearn_segclass.io.rasters import Reference, files_of, zarr_headers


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

    def __init__(self, values: Iterable[Any] = ()) -> None:
        """Watch those of the values that are paths, with their sidecars."""
        paths = []
        for value in values:
            if isinstance(value, Reference):
                paths += value.paths
            elif isinstance(value, str | os.PathLike):
                paths.append(os.path.abspath(value))
        self.stamps = {
            path: _stamp(path)
            for path in paths
            if os.path.isfile(path) or zarr_headers(path)
        }

    def __reduce__(self) -> tuple[Any, ...]:
        return _checked, (self.stamps if is_memoized() else {},)


def _checked(stamps: dict[str, Stamp]) -> FileWatch:
    for path, stamp in stamps.items():
        if _stamp(path) != stamp:
            raise ValueError(f"{path} has changed, so its stored result is not used.")
    watch = FileWatch()
    watch.stamps = stamps
    return watch


def _stamp(path: str) -> Stamp:
    if os.path.isdir(path):
        return stamp_of(sorted(map(str, Path(path).rglob("*"))))
    return version_of(path) if is_vector(path) else stamp_of(files_of(path, path))
