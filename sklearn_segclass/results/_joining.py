"""Which of the files in a folder are the channels, planes or frames of one image."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sklearn_segclass.io import Joined, Source
from sklearn_segclass.io.rasters import Reference, gap_among, natural_key
from sklearn_segclass.results._folders import check_regular, is_regular

_NOUNS = {"C": "channels", "Z": "planes", "T": "time points"}

Join = tuple[str, str]  # an axis, and the text before what differs in the files' names


class NamedImage(NamedTuple):
    """What is read, and its name below the folder that was given."""

    files: Path | Joined
    name: Path


def join_files(
    names: dict[Path, Path], joins: Sequence[Join], on_error: Callable[[str], None]
) -> dict[Path, NamedImage]:
    """Join files, axis by axis. Each image is found under a path that stands for it.

    A file whose name lacks the text of a join stays as it is. Without a text, all the
    files in one folder are joined.
    """
    images = {path: NamedImage(path, name) for path, name in names.items()}
    whole_folders_last = sorted(joins, key=lambda join: not join[1])
    for along, text in whole_folders_last:
        images = _along(images, along, text, on_error)
    return images


def _along(
    images: dict[Path, NamedImage],
    along: str,
    text: str,
    on_error: Callable[[str], None],
) -> dict[Path, NamedImage]:
    groups: dict[NamedImage, list[tuple[str, Path | Joined]]] = defaultdict(list)
    joined = {}
    for path, image in images.items():
        found = _split(path, image.name, text)
        if found is None:
            joined[path] = image
        else:
            group, mark = found
            groups[group].append((mark, image.files))
    if not groups:
        raise ValueError(f"No file has {text!r} in its name, so none can be joined.")
    all_marks = {mark for members in groups.values() for mark, _ in members}
    for (whole, name), members in groups.items():
        assert isinstance(whole, Path)
        members.sort(key=lambda member: natural_key(member[0]))
        marks, files = zip(*members, strict=True)
        lacking = _lacking(marks, all_marks) if along == "C" else gap_among(marks)
        if lacking:
            on_error(f"{whole} lacks one of its {_NOUNS[along]}: {lacking}.")
        elif whole in images:
            on_error(f"{whole} is both a file and the name of joined ones.")
        else:
            joined[whole] = NamedImage(Joined(files, along, str(whole)), name)
    return dict(sorted(joined.items()))


def _split(path: Path, name: Path, text: str) -> tuple[NamedImage, str] | None:
    """Return the image that a file is part of, and the mark of its place in that.

    The mark is a number after a letter, and else a word; the last such one counts.
    """
    if not text:
        own = name.parent if name.parent.name else Path(path.parent.name or "image")
        return NamedImage(path.parent, own.with_name(f"{own.name}.tif")), path.stem
    mark = r"(\d+)" if text[-1].isalpha() else r"([^\W_]+)"
    found = re.fullmatch(f"(.*){re.escape(text)}{mark}(.*)", path.stem, re.DOTALL)
    if found is None:
        return None
    stem = (found[1] + found[3]).lstrip("-_. ") or path.parent.name
    whole = stem + path.suffix
    return NamedImage(path.with_name(whole), name.with_name(whole)), found[2]


def _lacking(marks: Sequence[str], all_marks: set[str]) -> str | None:
    """Name a channel that other images have. Without it, the rest would shift."""
    lacking = all_marks.difference(marks)
    return f"others have {min(lacking)!r}" if lacking else None


def are_regular(files: Any) -> bool:
    """Tell whether `check_files` would pass."""
    return all(map(is_regular, paths_of(files)))


def check_files(files: Any) -> None:
    """Require regular files of an image or a mask, as others may never end."""
    for path in paths_of(files):
        check_regular(path)


def paths_of(files: Any) -> list[Path]:
    """Return the paths of an image, a mask or a source."""
    files = files.data if isinstance(files, Source) else files
    paths = files.paths if isinstance(files, Reference) else [files]
    return [Path(path) for path in paths]
