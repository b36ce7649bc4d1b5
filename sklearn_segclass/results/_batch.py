"""Running a job over many photos: in parallel, in flat memory, and resumably."""

import contextlib
import dataclasses
import errno
import hashlib
import io
import math
import os
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

import joblib

from sklearn_segclass import __version__
from sklearn_segclass._core.atomic import clear_drafts, locked, replacing
from sklearn_segclass.io import MAX_PIXELS, Reading, Source
from sklearn_segclass.io.geo._maps import place_of
from sklearn_segclass.io.rasters._limits import check_whole
from sklearn_segclass.results._csv import Rows
from sklearn_segclass.results._folders import check_regular, find_images, walk
from sklearn_segclass.results._jobs import Job, Labelling
from sklearn_segclass.results._results import Results, Task
from sklearn_segclass.results._slots import Slots
from sklearn_segclass.results._stamps import Stamp, is_intact, read_stamp
from sklearn_segclass.results._tables import Tables
from sklearn_segclass.results._watching import Watcher, explain
from sklearn_segclass.results._workers import reuse_memory, workers

_PHOTOS_FOR_PROCESSES = 1000  # below this, threads win by starting at once
_CHUNK_PHOTOS, _CHUNK_BYTES = 16, 2**22
# From here on, the cores share the tiles of one image, and not the images.
_PIXELS_FOR_TILES, _SAMPLES_FOR_TILES = 2**22, 2**26
_DISK_TROUBLE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)

_Write = Callable[[str, IO[bytes]], object]  # one part, to a file


class _Reply(NamedTuple):
    task: Task  # with the stamp of its mask, and without its photo's bytes
    files: dict[str, bytes]
    objects: Rows

    def write(self, part: str, file: IO[bytes]) -> None:
        file.write(self.files[part])


@dataclasses.dataclass(frozen=True)
class Request:
    """Which results are wanted of which photos, and where they are worked out."""

    photos: list[Path]  # files and folders
    folder: Path
    reading: Reading
    parts: tuple[str, ...] = ()  # besides the mask
    counts_objects: bool = False
    n_jobs: int = -1
    scheduler: str | None = None


class BatchRun:
    """One job over many photos. Only this process reads and writes files."""

    def __init__(self, job: Job, request: Request, watcher: Watcher) -> None:
        self._job, self._request, self._watcher = job, request, watcher
        self._folder = request.folder
        self.n_done = self.n_failed = 0
        # Results in a searched folder, from this command or another, are not photos.
        found = find_images(request.photos, self._fail).items()
        self._photos = {path: name for path, name in found if not read_stamp(path)}
        if not self._photos:
            raise ValueError("There is no photo there, only results of segclass.")
        self._reading = request.reading
        self._settings = joblib.hash((__version__, job, self._reading))
        self._parts = ("mask", *request.parts)
        self._counts_objects = request.counts_objects
        self._tables = None
        if job.command == "label":
            self._tables = Tables(self._folder, self._counts_objects, watcher.say)
        self._large: list[Task] = []
        self.large_maps: list[Path] = []  # that a model of photos was given
        self.slots = Slots(self._folder, self._photos.values())

    def run(self) -> None:
        """Bring every photo's results up to date, and the tables come what may."""
        self._folder.mkdir(parents=True, exist_ok=True)
        if not os.access(self._folder, os.W_OK):
            raise PermissionError(f"{self._folder} cannot be written to.")
        for folder, _ in walk(self._folder):
            clear_drafts(folder)
        if self._job.is_tiled:
            reuse_memory()
        with contextlib.ExitStack() as stack:
            if self._tables:
                self._tables.update()
                stack.callback(self._tables.update)
            stack.enter_context(self._watcher.photos(len(self._photos)))
            self._run_side_by_side()
            self._run_by_tiles()

    def _run_side_by_side(self) -> None:
        scheduler, n_jobs = self._request.scheduler, self._request.n_jobs
        processes = not scheduler and len(self._photos) >= _PHOTOS_FOR_PROCESSES
        if processes:  # compile here and once, not in every worker
            with contextlib.suppress(ValueError):
                self._job(Source.of([[0, 255]]), ())
        chunks = self._chunks(_CHUNK_PHOTOS if processes or scheduler else 1)
        # Bound into the task, data is not scattered by Dask, which would lose it for
        # good when a worker dies.
        calls = (joblib.delayed(partial(_work, self._job, chunk))() for chunk in chunks)
        with workers(scheduler, processes):
            parallel = joblib.Parallel(
                n_jobs, return_as="generator_unordered", batch_size=1
            )
            try:
                with contextlib.closing(parallel(calls)) as answers:
                    for replies in answers:
                        for reply in replies:
                            self._receive(reply)
            except BrokenExecutor:
                raise OSError(
                    "A worker died; if memory ran out, use fewer --jobs."
                ) from None

    def _run_by_tiles(self) -> None:
        if not (self._large and isinstance(self._job, Labelling)):
            return
        self._job.share_tiles(self._request.n_jobs)
        n_threads = joblib.effective_n_jobs(self._request.n_jobs)
        with workers(self._request.scheduler):
            for task in self._large:
                with self._alone(task.source.name):
                    with self._watcher.tiles(task.source) as progress:
                        results = Results(self._job, task, progress)
                    write = partial(results.write, n_threads=n_threads)
                    self._store(
                        task._replace(stamp=results.stamp), write, results.objects
                    )

    def _chunks(self, size: int) -> Iterator[list[Task]]:
        chunk: list[Task] = []
        n_bytes = 0
        for path, name in self._photos.items():
            with self._alone(path):
                task, is_large = self._plan(path, name)
                if not task.parts:
                    self._finish()
                elif is_large:
                    self._large.append(task)
                else:
                    chunk.append(task)
                    n_bytes += path.stat().st_size
            if len(chunk) == size or n_bytes > _CHUNK_BYTES:
                yield chunk
                chunk, n_bytes = [], 0
        if chunk:
            yield chunk

    def _plan(self, path: Path, name: Path) -> tuple[Task, bool]:
        """Return what is left to do for a photo, and whether to do it by tiles."""
        check_regular(path)
        source = Source.of(path, reading=self._reading)
        with source.open() as image:
            shape, place = image.raster.shape, place_of(image.raster.geotags, path)
        n_pixels = shape[0] * shape[1]
        if not self._job.is_tiled:
            check_whole(shape, source.name)
            if place and n_pixels > _PIXELS_FOR_TILES:
                self.large_maps.append(path)
        is_large = self._job.is_tiled and (
            n_pixels > _PIXELS_FOR_TILES or math.prod(shape) > _SAMPLES_FOR_TILES
        )
        # A place holds for the pixels as they are stored.
        reading = (
            dataclasses.replace(self._reading, upright=False)
            if place
            else self._reading
        )
        with open(path, "rb") if is_large else io.BytesIO(path.read_bytes()) as file:
            content = hashlib.file_digest(file, "sha256").hexdigest()
            source = Source.of(path if is_large else file, source.name, reading)
        stamp = Stamp(
            self._job.command,
            name.as_posix(),
            origin=_origin(path, self._folder),
            content=content,
            settings=joblib.hash((self._settings, place)) if place else self._settings,
        )
        suffix = ".tif" if place or n_pixels > MAX_PIXELS else ".png"
        parts = self._lacking(stamp, suffix)
        counts_objects = self._counts_objects and "mask" in parts
        return Task(source, stamp, place, suffix, parts, counts_objects), is_large

    def _lacking(self, stamp: Stamp, suffix: str) -> tuple[str, ...]:
        current = {
            part: old
            for part, path in self.slots.claim(stamp, suffix, self._parts).items()
            if (old := read_stamp(path)) and old.is_as_new_as(stamp) and is_intact(path)
        }
        if "mask" not in current or (
            self._tables
            and self._counts_objects
            and not self._tables.has_objects(current["mask"])
        ):
            return self._parts
        return tuple(part for part in self._parts if part not in current)

    def _receive(self, reply: _Reply | str) -> None:
        if isinstance(reply, str):
            self._fail(reply)
            return
        with self._alone(reply.task.source.name):
            self._store(reply.task, reply.write, reply.objects)

    def _store(self, task: Task, write: _Write, objects: Rows) -> None:
        """Claim the names again, as a user or another run may have been at them."""
        if self._tables:
            self._tables.add_objects(task.stamp, objects)
        with locked(self._folder):
            paths = self.slots.claim(task.stamp, task.suffix, task.parts)
            paths["mask"].parent.mkdir(parents=True, exist_ok=True)
            for part in task.parts:
                with replacing(paths[part]) as file:
                    write(part, file)
            for path in self.slots.outdated(paths["mask"], task.stamp):
                path.unlink()
        self._finish()

    @contextlib.contextmanager
    def _alone(self, path: Path | str) -> Iterator[None]:
        """Let a failure cost only this photo, unless the next would meet it too."""
        try:
            yield
        except Exception as error:
            if isinstance(error, OSError) and error.errno in _DISK_TROUBLE:
                raise
            self._fail(explain(error, path))

    def _finish(self) -> None:
        self.n_done += 1
        self._watcher.advance()

    def _fail(self, message: str) -> None:
        self._watcher.say(f"skipped: {message}")
        self.n_failed += 1
        self._watcher.advance()


def _origin(photo: Path, folder: Path) -> str:
    """Return what stays the same when photos and results are moved together."""
    path = os.path.realpath(photo)
    with contextlib.suppress(ValueError):  # they are on two drives
        path = os.path.relpath(path, os.path.realpath(folder))
    return hashlib.sha256(os.fsencode(Path(path).as_posix())).hexdigest()[:32]


def _work(job: Job, tasks: list[Task]) -> list[_Reply | str]:
    """Turn photos' bytes into their results' bytes, or into what went wrong."""
    replies: list[_Reply | str] = []
    for task in tasks:
        try:
            results, files = Results(job, task), {}
            for part in task.parts:
                results.write(part, file := io.BytesIO())
                files[part] = file.getvalue()
        except Exception as error:
            replies.append(explain(error, task.source.name))
            continue
        source = dataclasses.replace(task.source, data=b"")
        done = task._replace(source=source, stamp=results.stamp)
        replies.append(_Reply(done, files, results.objects))
    return replies
