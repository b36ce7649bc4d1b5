"""The small files beside an image that describe it."""

import os

_AFTER_NAME = (".aux.xml", ".msk")
_AFTER_STEM = (".wld", ".tab")
# Bare samples, which a header beside them describes, as for ENVI.
_HEADED_SUFFIXES = ("", ".bil", ".bin", ".bip", ".bsq", ".dat", ".flt", ".img", ".raw")


def header_of(path: str | os.PathLike[str]) -> str | None:
    """Return the header that makes an image of a file of bare samples, if any."""
    stem, suffix = os.path.splitext(path)
    if suffix.lower() not in _HEADED_SUFFIXES:
        return None
    headers = existing(stem + suffix, ".hdr") or existing(stem, ".hdr")
    return headers[0] if headers else None


def sidecars_of(path: str) -> list[str]:
    """Return the files beside an image that GDAL reads with it."""
    stem, suffix = os.path.splitext(path)
    letters = suffix[1:].lower()
    world_files = f".{letters[:1]}{letters[-1:]}w", f".{letters}w"
    found = existing(path, *_AFTER_NAME) + existing(stem, *world_files, *_AFTER_STEM)
    header = header_of(path)
    if header:
        found.append(header)
    if letters == "img":
        found += existing(stem, ".ige")
    if found or letters == "asc":
        found += existing(stem, ".prj")
    return found


def existing(start: str, *endings: str) -> list[str]:
    """Return the files with these endings, each in lower case or else in upper."""
    found = []
    for ending in endings:
        spellings = start + ending, start + ending.upper()
        found += [path for path in spellings if os.path.isfile(path)][:1]
    return found
