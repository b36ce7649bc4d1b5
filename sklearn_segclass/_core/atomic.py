"""Writing a file so that it is either whole or as it was, and the locks for that."""

import contextlib
import errno
import os
import re
import time
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import IO

_IS_WINDOWS = os.name == "nt"
_LOCK_FILE = ".segclass-lock"
_PAUSES = (0.02, 0.1, 0.3, 0.6)  # seconds between attempts to rename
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
            rename(draft, target)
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


def rename(source: Path, target: Path) -> None:
    """Move a file or a folder, in place of any file of that name.

    Windows refuses while another program has either open. A virus scanner lets go in
    a moment, and a spreadsheet or a viewer has to be closed.
    """
    for pause in _PAUSES if _IS_WINDOWS else ():
        try:
            os.replace(source, target)
            return
        except PermissionError:
            time.sleep(pause)
    try:
        os.replace(source, target)
    except PermissionError as error:
        if not _IS_WINDOWS:
            raise
        held = target if target.exists() else source
        raise PermissionError(
            f"{held} is read-only, or open in another program. Close it, and run this "
            "again."
        ) from error


def clear_drafts(folder: Path) -> None:
    """Delete the drafts that killed processes left. A live one has locked its own."""
    for draft in folder.glob(".*.part"):
        if _DRAFT_NAME.fullmatch(draft.name) and draft.is_file():
            with contextlib.suppress(OSError), locked(draft, waits=False):
                draft.unlink()


@contextlib.contextmanager
def locked(path: Path, *, waits: bool = True) -> Iterator[None]:
    """Keep a file or a folder from others who lock it, if its drive has such locks.

    Unless it `waits`, raise BlockingIOError if another has it.
    """
    with contextlib.ExitStack() as stack:
        handle = _open(path)
        if handle is not None:
            stack.callback(os.close, handle)
            _lock(handle, waits)
        yield


def _open(path: Path) -> int | None:
    """Return the handle that is locked for a path, if any can or need be.

    Windows cannot open a folder, so a file in it stands for it. A file needs no lock
    there, as nobody can delete it while its writer has it open.
    """
    with contextlib.suppress(OSError):
        if not _IS_WINDOWS:
            return os.open(path, os.O_RDONLY)
        if path.is_dir():
            return os.open(path / _LOCK_FILE, os.O_RDWR | os.O_CREAT, 0o666)
    return None


def _lock(handle: int, waits: bool) -> None:
    import portalocker  # only now, as most programs never write a file of ours

    flags = portalocker.LOCK_EX
    if not waits:
        flags |= portalocker.LOCK_NB
    while True:
        try:
            portalocker.lock(handle, flags)
        except portalocker.AlreadyLocked:
            if not waits:
                raise BlockingIOError(errno.EAGAIN, "Another process has it") from None
            if _IS_WINDOWS:  # which stops waiting after ten seconds
                continue
        except portalocker.LockException:  # as on some network drives
            pass
        return
