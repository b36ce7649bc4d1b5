"""Running a job over many photos: in parallel, in flat memory, and resumably."""

import argparse
import contextlib
import hashlib
import io
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import joblib
from PIL import Image
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from sklearn_segclass import __version__
from sklearn_segclass._atomic import write_atomically
from sklearn_segclass.cli._console import say
from sklearn_segclass.cli._folders import find_images
from sklearn_segclass.cli._jobs import Outcome
from sklearn_segclass.cli._results import Slot, Slots, Stamp, png_bytes, read_stamp
from sklearn_segclass.image import Segmentation
from sklearn_segclass.io import Reading, Source

_Job = Callable[[Segmentation, bool], Outcome]
_PHOTOS_FOR_PROCESSES = 1000  # below this, threads win by starting at once
_CHUNK_PHOTOS, _CHUNK_BYTES = 16, 2**22


class Finished(NamedTuple):
    """A photo whose results are on disk."""

    mask: Path
    stamp: Stamp


class _Task(NamedTuple):
    path: Path
    data: bytes
    slot: Slot
    stamp: Stamp


class _Reply(NamedTuple):
    slot: Slot
    stamp: Stamp
    files: list[bytes]  # the mask, and perhaps the overlay
    error: str = ""


class BatchRun:
    """One run of `segment` or `label`. Only this process reads and writes files."""

    def __init__(self, job: _Job, options: argparse.Namespace) -> None:
        self._job, self._options = job, options
        # Results in a searched folder, from this command or another, are not photos.
        found = find_images(options.photos).items()
        self._photos = {path: name for path, name in found if not read_stamp(path)}
        if not self._photos:
            raise ValueError("There is no photo there, only results of segclass.")
        self._settings = joblib.hash(
            (__version__, job, options.raw_orientation)
        ).encode()
        self.finished: list[Finished] = []
        self.n_failed = 0

    def run(self) -> None:
        """Bring every photo's results up to date."""
        options = self._options
        options.output.mkdir(parents=True, exist_ok=True)
        work = partial(_work, self._job, options.overlay, not options.raw_orientation)
        with (
            self._backend() as size,
            tqdm(total=len(self._photos), unit="photo") as self._bar,
        ):
            # Bound into the task, data is not scattered by Dask, which would lose it
            # for good when a worker dies.
            calls = (
                joblib.delayed(partial(work, chunk))() for chunk in self._chunks(size)
            )
            parallel = joblib.Parallel(
                options.jobs, return_as="generator_unordered", batch_size=1
            )
            try:
                for replies in parallel(calls):
                    for reply in replies:
                        self._store(reply)
            except BrokenExecutor:
                raise OSError(
                    "A worker died; if memory ran out, use fewer --jobs."
                ) from None

    @contextlib.contextmanager
    def _backend(self) -> Iterator[int]:
        """Choose where the work runs; yield how many photos a task should hold."""
        with contextlib.ExitStack() as stack:
            stack.enter_context(threadpool_limits(1))
            if self._options.scheduler:
                stack.enter_context(_connect(self._options.scheduler))
                backend = "dask"
            else:
                is_large = len(self._photos) >= _PHOTOS_FOR_PROCESSES
                backend = "loky" if is_large else "threading"
            if backend == "loky":  # compile here and once, not in every worker
                self._job(Segmentation([[0, 255]]), False)
            stack.enter_context(joblib.parallel_config(backend))
            yield 1 if backend == "threading" else _CHUNK_PHOTOS

    def _chunks(self, size: int) -> Iterator[list[_Task]]:
        slots = Slots(self._options.output, self._photos.values())
        chunk: list[_Task] = []
        for path, name in self._photos.items():
            if task := self._task(path, name, slots.claim(name)):
                chunk.append(task)
            if len(chunk) == size or sum(len(t.data) for t in chunk) > _CHUNK_BYTES:
                yield chunk
                chunk = []
        if chunk:
            yield chunk

    def _task(self, path: Path, name: Path, slot: Slot) -> _Task | None:
        """Delete the photo's outdated results; return what is left to do."""
        data, failure = b"", None
        try:
            data = path.read_bytes()
        except OSError as error:
            failure = f"{path} cannot be read: {error.strerror}."
        fingerprint = hashlib.sha256(self._settings + data).hexdigest()
        current = {}
        for file in slot:
            if (stamp := read_stamp(file)) and stamp.fingerprint == fingerprint:
                current[file] = stamp
            elif stamp:
                file.unlink()
        if failure:
            self._fail(failure)
        elif slot.mask in current and (
            slot.overlay in current or not self._options.overlay
        ):
            self._finish(slot, current[slot.mask])
        else:
            return _Task(path, data, slot, Stamp(name.as_posix(), fingerprint, []))
        return None

    def _store(self, reply: _Reply) -> None:
        if reply.error:
            self._fail(reply.error)
            return
        reply.slot.mask.parent.mkdir(parents=True, exist_ok=True)
        for file, data in zip(reply.slot, reply.files, strict=False):
            write_atomically(file, data)
        self._finish(reply.slot, reply.stamp)

    def _finish(self, slot: Slot, stamp: Stamp) -> None:
        self.finished.append(Finished(slot.mask, stamp))
        self._bar.update()

    def _fail(self, message: str) -> None:
        say(f"skipped: {message}")
        self.n_failed += 1
        self._bar.update()


def _connect(address: str) -> contextlib.AbstractContextManager[object]:
    try:
        from distributed import Client
    except ImportError:
        raise ValueError(
            "--scheduler needs Dask: install this package's dask extra."
        ) from None
    return Client(address, timeout=10)


def _work(job: _Job, overlay: bool, upright: bool, tasks: list[_Task]) -> list[_Reply]:
    replies = []
    for path, data, slot, stamp in tasks:
        try:
            photo = Segmentation(
                Source.of(io.BytesIO(data), str(path), Reading(upright))
            )
        except ValueError as error:
            replies.append(_Reply(slot, stamp, [], str(error)))
            continue
        mask, drawn, shares = job(photo, overlay)
        stamp = stamp._replace(shares=shares)
        pictures = [mask] if drawn is None else [mask, Image.fromarray(drawn)]
        replies.append(_Reply(slot, stamp, [png_bytes(p, stamp) for p in pictures]))
    return replies
