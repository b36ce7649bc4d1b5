"""The stamp by which a result says what it was made from.

It is one line of JSON near the start of the file, in whatever place the format has for
text. A Zarr folder has it among its attributes.
"""

import contextlib
import hashlib
import json
import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from sklearn_segclass.io.rasters import zarr_headers
from sklearn_segclass.results._seals import BLANK_SEAL, find_line, folder_digest

RESULT_SUFFIXES = (".png", ".tif", ".geojson", ".gpkg")


@dataclass(frozen=True)
class Stamp:
    """What a result was made from."""

    command: str
    photo: str = ""  # its name below the folder given
    origin: str = ""  # a digest of its path from the output folder
    content: str = ""  # a digest of its bytes
    settings: str = ""  # a digest of the model, the options and our version
    model: str = ""  # a digest of the model's file, or a shipped one's name
    model_origin: str = ""  # a digest of its classes, and its path from the folder
    counting: str = ""  # a digest of the options for objects, if they were counted
    part: str = "mask"
    # Its row in shares.csv; for a series, the columns of its rows.
    shares: dict[str, Any] = field(default_factory=dict)
    objects: str = ""  # a digest of its rows in objects.csv

    def line(self) -> str:
        """Return the text to store in a file, which must then be sealed."""
        return json.dumps(self.attributes()["segclass"]) + "\n"

    def attributes(self) -> dict[str, Any]:
        """Return the same for a Zarr folder."""
        return {"segclass": {"segclass seal": BLANK_SEAL} | asdict(self)}

    def rows_of_shares(self) -> Iterator[tuple[float, ...]]:
        """Yield its rows in ``shares.csv``."""
        columns = (x if isinstance(x, list) else [x] for x in self.shares.values())
        return zip(*columns, strict=True)

    def is_for_same_photo(self, other: "Stamp") -> bool:
        """Compare command and photo. A photo may have changed or moved, not both."""
        return (self.command, self.photo) == (other.command, other.photo) and (
            self.origin == other.origin or self.content == other.content
        )

    def is_from_same_model(self, other: "Stamp") -> bool:
        """Compare the models. One may have been trained again or moved, not both."""
        return self.model == other.model or self.model_origin == other.model_origin

    def is_as_new_as(self, other: "Stamp") -> bool:
        """Tell whether both come from the same bytes and settings."""
        return (self.content, self.settings) == (other.content, other.settings)

    def is_counted_as(self, other: "Stamp") -> bool:
        """Tell whether objects were counted as `other` asks, if it asks for any."""
        return not other.counting or self.counting == other.counting


def digest_of(files: list[str]) -> str:
    """Return the digest of a file's bytes, or of those of several files or folders."""
    digests = []
    for path in files:
        if os.path.isdir(path):
            digests.append(folder_digest(Path(path)))
            continue
        with open(path, "rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    if len(digests) == 1:
        return digests[0]
    return hashlib.sha256("".join(digests).encode()).hexdigest()


def origin_of(file: Path, folder: Path) -> str:
    """Return what stays the same when a file and the results are moved together."""
    path = os.path.realpath(file)
    with contextlib.suppress(ValueError):  # they are on two drives
        path = os.path.relpath(path, os.path.realpath(folder))
    return hashlib.sha256(os.fsencode(Path(path).as_posix())).hexdigest()[:32]


def read_stamp(path: Path) -> Stamp | None:
    """Return the stamp of a result, edited or not; None for any other file."""
    with contextlib.suppress(OSError, ValueError, TypeError, KeyError):
        if path.suffix == ".zarr" and zarr_headers(path):
            header = json.loads(Path(zarr_headers(path)[0]).read_bytes())
            fields = dict(header).get("attributes", header)["segclass"]
            del fields["segclass seal"]
            return Stamp(**fields)
        if path.suffix.lower() in RESULT_SUFFIXES and path.is_file():
            with open(path, "rb") as file:
                fields = json.loads(find_line(file)[1])
            del fields["segclass seal"]
            return Stamp(**fields)
    return None
