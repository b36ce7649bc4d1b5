"""Writing a file so that it is either whole or as it was."""

import contextlib
import os
import re
import sys
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import IO

if sys.platform != "win32":
    import fcntl

_DRAFT_NAME = re.compile(r"\.[0-9a-f]{32}\.part")


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """Open a hidden draft beside `path`, which takes its place if all goes well."""
    target = Path(path).resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with open(draft, "xb+") as file, locked(draft):
            yield file
            file.flush()
            os.fsync(file.fileno())
            file.close()
            with contextlib.suppress(FileNotFoundError):
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
    except OSError as error:
        if not error.errno or error.filename not in (None, str(draft)):
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def write_atomically(path: str | os.PathLike[str], data: bytes) -> None:
    """Write to a hidden file beside `path`, and rename that."""
    with replacing(path) as file:
        file.write(data)


def clear_drafts(folder: Path) -> None:
    """Delete the drafts that killed processes left. A live one has locked its own."""
    for draft in folder.glob(".*.part"):
        if _DRAFT_NAME.fullmatch(draft.name) and draft.is_file():
            with contextlib.suppress(OSError), locked(draft, waits=False):
                draft.unlink()


@contextlib.contextmanager
def locked(path: Path, *, waits: bool = True) -> Iterator[None]:
    """Keep a file or a folder from others who lock it, if the system has such locks."""
    with contextlib.ExitStack() as stack:
        if sys.platform != "win32":
            try:
                stack.callback(os.close, handle := os.open(path, os.O_RDONLY))
                fcntl.flock(handle, fcntl.LOCK_EX | (0 if waits else fcntl.LOCK_NB))
            except BlockingIOError:
                raise
            except OSError:  # as on some network drives
                pass
        yield
