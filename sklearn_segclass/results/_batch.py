"""Running a job over many photos: in parallel, in flat memory, and resumably."""

import contextlib
import dataclasses
import errno
import hashlib
import io
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from functools import partial
from pathlib import Path

import joblib

from sklearn_segclass._core.atomic import (
    clear_drafts,
    locked,
    replacing,
)
from sklearn_segclass.io import Place, Source
from sklearn_segclass.io.geo import sidecar_of, update_sidecar
from sklearn_segclass.results._csv import Rows
from sklearn_segclass.results._folders import find_images, walk
from sklearn_segclass.results._jobs import Job
from sklearn_segclass.results._joining import (
    NamedImage,
    check_files,
    join_files,
    paths_of,
)
from sklearn_segclass.results._parts import OF_OBJECTS, ZARR, parts_of
from sklearn_segclass.results._planning import plan_for, with_series
from sklearn_segclass.results._replies import Reply, reply_to
from sklearn_segclass.results._request import Request, common_stamp
from sklearn_segclass.results._results import Results, Task
from sklearn_segclass.results._slots import Slots, is_current
from sklearn_segclass.results._stamps import Stamp, digest_of, origin_of, read_stamp
from sklearn_segclass.results._storing import remove, replacing_folder
from sklearn_segclass.results._tables import Tables
from sklearn_segclass.results._watching import Watcher, explain
from sklearn_segclass.results._workers import workers

_PHOTOS_FOR_PROCESSES = 1000  # below this, threads win by starting at once
_CHUNK_PHOTOS, _CHUNK_BYTES = 16, 2**22
_DISK_TROUBLE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)

_Write = Callable[[str, Path], object]  # one part, to its place


class BatchRun:
    """One job over many photos. Only this process reads and writes files."""

    def __init__(self, job: Job, request: Request, watcher: Watcher) -> None:
        self._job, self._request, self._watcher = job, request, watcher
        self._folder = request.folder
        self.n_done = self.n_failed = 0
        # Results in a searched folder, from this command or another, are not photos.
        found = find_images(request.photos, self._fail).items()
        photos = {path: name for path, name in found if not read_stamp(path)}
        if not photos:
            raise ValueError("There is no photo there, only results of segclass.")
        self._photos = {
            path: image._replace(name=with_series(image.name, request.reading.series))
            for path, image in join_files(photos, request.joins, self._fail).items()
        }
        self._stamp = common_stamp(job, request)
        counts = request.counting is not None
        self._parts = parts_of(request.extras, counts and not job.finds_objects)
        self._tables = None
        if job.has_tables:
            self._tables = Tables(self._folder, counts, watcher.say)
        self._large: list[Task] = []
        self._bound: list[Task] = []  # to this machine, as they are several files
        self.large_maps: list[Path] = []  # that a model of photos was given
        names = [image.name for image in self._photos.values()]
        self.slots = Slots(self._folder, names)

    def run(self) -> None:
        """Bring every photo's results up to date, and the tables come what may."""
        self._folder.mkdir(parents=True, exist_ok=True)
        if not os.access(self._folder, os.W_OK):
            raise PermissionError(f"{self._folder} cannot be written to.")
        for folder, _ in walk(self._folder):
            clear_drafts(folder)
        with contextlib.ExitStack() as stack:
            if self._tables:
                self._tables.update()
                stack.callback(self._tables.update)
            stack.enter_context(self._watcher.photos(len(self._photos)))
            self._run_side_by_side()
            self._run_by_tiles()

    def _run_side_by_side(self) -> None:
        scheduler = self._request.scheduler
        processes = not scheduler and len(self._photos) >= _PHOTOS_FOR_PROCESSES
        if processes:  # compile here and once, not in every worker
            with contextlib.suppress(ValueError):
                self._job(Source.of([[0, 255]]), ())
        chunks = self._chunks(_CHUNK_PHOTOS if processes or scheduler else 1)
        with workers(scheduler, processes):
            self._work_off(chunks)
        if self._bound:
            with workers():
                self._work_off([task] for task in self._bound)

    def _work_off(self, chunks: Iterable[list[Task]]) -> None:
        # Bound into the task, data is not scattered by Dask, which would lose it for
        # good when a worker dies.
        calls = (
            joblib.delayed(partial(reply_to, self._job, chunk))() for chunk in chunks
        )
        parallel = joblib.Parallel(
            self._request.n_jobs, return_as="generator_unordered", batch_size=1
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
        if not self._large:
            return
        self._job.share_tiles(self._request.n_jobs)
        n_threads = joblib.effective_n_jobs(self._request.n_jobs)
        with workers(self._request.scheduler):
            for task in self._large:
                with self._alone(task.source.name):
                    with self._watcher.tiles(task.source) as progress:
                        results = Results(self._job, task, progress)
                    write = partial(_write, results, n_threads)
                    self._store(task._replace(stamp=results.stamp), write, results.rows)

    def _chunks(self, size: int) -> Iterator[list[Task]]:
        chunk: list[Task] = []
        n_bytes = 0
        for path, image in self._photos.items():
            with self._alone(path):
                task, is_large = self._plan(path, image)
                if not task.parts:
                    self._finish()
                elif is_large:
                    self._large.append(task)
                elif self._request.scheduler and task.source.files():
                    self._bound.append(task)
                else:
                    chunk.append(task)
                    n_bytes += sum(map(os.path.getsize, paths_of(image.files)))
            if len(chunk) == size or n_bytes > _CHUNK_BYTES:
                yield chunk
                chunk, n_bytes = [], 0
        if chunk:
            yield chunk

    def _plan(self, path: Path, image: NamedImage) -> tuple[Task, bool]:
        """Return what is left to do for a photo, and whether to do it by tiles."""
        check_files(image.files)
        source = Source.of(image.files, reading=self._request.reading)
        plan = plan_for(self._job, source, self._request.extras)
        if plan.loses_detail:
            self.large_maps.append(path)
        if plan.place:  # it holds for the pixels as they are stored
            source = source.with_reading(upright=False)
        if not plan.can_be_sent:
            content = digest_of(source.files())
        else:
            data = path.read_bytes()
            source = Source.of(io.BytesIO(data), source.name, source.reading)
            content = hashlib.sha256(data).hexdigest()
        origin = origin_of(path, self._folder)
        stamp = dataclasses.replace(
            self._stamp, photo=image.name.as_posix(), origin=origin, content=content
        )
        parts = self._lacking(stamp, plan.suffix, plan.place)
        shows_objects = self._job.finds_objects or any(
            part == "mask" or part.startswith(OF_OBJECTS) for part in parts
        )
        counting = self._request.counting if shows_objects else None
        task = Task(source, stamp, plan.suffix, parts, counting, plan.place)
        return task, plan.is_large

    def _lacking(
        self, stamp: Stamp, suffix: str, place: Place | None
    ) -> tuple[str, ...]:
        paths = self.slots.claim(stamp, suffix, self._parts)
        lacking = tuple(p for p in self._parts if not is_current(paths[p], stamp))
        old = read_stamp(paths["mask"])
        if old is None or "mask" in lacking:
            return self._parts
        if self._tables and stamp.counting and not self._tables.has_objects(old):
            return self._parts
        kept = (paths[part] for part in self._parts if part not in lacking)
        _place_on_map([p for p in kept if not os.path.exists(sidecar_of(p))], place)
        return lacking

    def _receive(self, reply: Reply | str) -> None:
        if isinstance(reply, str):
            self._fail(reply)
            return
        with self._alone(reply.task.source.name):
            self._store(reply.task, reply.write, reply.rows)

    def _store(self, task: Task, write: _Write, rows: Rows) -> None:
        """Claim the names again, as a user or another run may have been at them."""
        with locked(self._folder):
            if self._tables and "mask" in task.parts:
                self._tables.add_objects(rows)
            paths = self.slots.claim(task.stamp, task.suffix, task.parts)
            paths["mask"].parent.mkdir(parents=True, exist_ok=True)
            for part in task.parts:
                write(part, paths[part])
            _place_on_map([paths[part] for part in task.parts], task.place)
            for path in self.slots.outdated(paths["mask"], task.stamp):
                remove(path)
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
        self._watcher.skipped(message)
        self.n_failed += 1
        self._watcher.advance()


def _write(results: Results, n_threads: int, part: str, path: Path) -> None:
    if path.suffix == ZARR:
        with replacing_folder(path) as folder:
            results.write_folder(part, folder)
    else:
        with replacing(path) as file:
            results.write(part, file, n_threads)


def _place_on_map(paths: list[Path], place: Place | None) -> None:
    for path in paths:
        if place and place.crs and path.suffix == ".tif":
            update_sidecar(path, place.crs)
