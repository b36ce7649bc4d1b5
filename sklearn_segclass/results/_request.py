"""What a run over many photos is asked for."""

import dataclasses
import hashlib
from pathlib import Path

import joblib

from sklearn_segclass import __version__
from sklearn_segclass.io import Reading
from sklearn_segclass.objects import Counting
from sklearn_segclass.results._jobs import Job
from sklearn_segclass.results._joining import Join
from sklearn_segclass.results._stamps import Stamp, digest_of, origin_of


@dataclasses.dataclass(frozen=True)
class Request:
    """Which results are wanted of which photos, and where they are worked out."""

    photos: list[Path]  # files and folders
    folder: Path
    reading: Reading
    model: Path | str  # the job's model: its file, or the name of a shipped one
    extras: tuple[str, ...] = ()  # the files besides the mask
    counting: Counting | None = None  # which a job that finds objects needs
    n_jobs: int = -1
    scheduler: str | None = None
    joins: tuple[Join, ...] = ()


def common_stamp(job: Job, request: Request) -> Stamp:
    """Return what the stamps of all photos have in common."""
    model = origin = str(request.model)
    if isinstance(request.model, Path):
        model = digest_of([model])
        path = origin_of(request.model, request.folder)
        origin = _hash((path, list(job.names.values())))
    counting = _hash(request.counting) if request.counting else ""
    given = [getattr(job, field.name) for field in dataclasses.fields(job)]
    reading = request.reading, request.joins
    settings = __version__, given, reading, job.finds_objects and counting
    return Stamp(
        job.command,
        settings=joblib.hash(settings),
        model=model,
        model_origin=origin,
        counting=counting,
    )


def _hash(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:32]
