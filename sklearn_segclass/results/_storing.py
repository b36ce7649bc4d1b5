"""Putting a result in its place, whole or not at all: a file, or a Zarr folder."""

import contextlib
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path

from sklearn_segclass._core.atomic import rename

_DRAFTS = ".*.zarr-part"


@contextlib.contextmanager
def replacing_folder(path: Path) -> Iterator[Path]:
    """Yield a hidden draft, which takes the place of `path` if all goes well.

    The caller holds the lock of the output folder. So any other draft is a dead one.
    """
    target = path.resolve()
    _clear_drafts(target.parent)
    draft, old = _hidden_beside(target), _hidden_beside(target)
    try:
        yield draft
        if target.exists():
            rename(target, old)
        rename(draft, target)
    finally:
        if old.exists() and not target.exists():
            rename(old, target)
        _clear_drafts(target.parent)


def remove(path: Path) -> None:
    """Delete a result."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink()


def _hidden_beside(path: Path) -> Path:
    return path.with_name(_DRAFTS.replace("*", uuid.uuid4().hex))


def _clear_drafts(folder: Path) -> None:
    for draft in folder.glob(_DRAFTS):
        shutil.rmtree(draft, ignore_errors=True)
