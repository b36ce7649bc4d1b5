"""The files that make up an image: its sidecars, and the sources of a VRT."""

import os
import re
from xml.etree import ElementTree

from sklearn_segclass.io.rasters._names import suffix_of

_AFTER_NAME = (".aux.xml", ".msk")
_AFTER_STEM = (".wld", ".tab")
# These count only beside a file that they could belong to.
_PROJECTION, _HEADER, _SPILL = ".prj", ".hdr", ".ige"
_HEADED_SUFFIXES = ("", ".img", ".dat", ".bil", ".bip", ".bsq", ".flt", ".bin", ".raw")
_SOURCE_TAGS = ("sourcefilename", "sourcedataset")
_ADDRESS = re.compile(r"://|^[/\\]vsi|^[/\\]{2}|<")


def sidecars_of(path: str) -> list[str]:
    """Return the files beside an image that GDAL reads with it."""
    stem, suffix = os.path.splitext(path)
    letters = suffix[1:].lower()
    world_files = f".{letters[:1]}{letters[-1:]}w", f".{letters}w"
    found = _existing(path, *_AFTER_NAME) + _existing(stem, *world_files, *_AFTER_STEM)
    if suffix.lower() in _HEADED_SUFFIXES:
        found += _existing(stem, _HEADER, _SPILL) + _existing(path, _HEADER)
    if found or suffix.lower() == ".asc":
        found += _existing(stem, _PROJECTION)
    return list(dict.fromkeys(found))


def files_of(path: str, name: str) -> list[str]:
    """Return an image's path, and then those of all else that it is read from."""
    found: dict[str, str] = {}
    waiting = [path]
    while waiting:
        file = waiting.pop()
        if os.path.realpath(file) in found:
            continue
        found |= {os.path.realpath(own): own for own in (file, *sidecars_of(file))}
        if suffix_of(file) == ".vrt":
            waiting += reversed(vrt_sources(file, name))
    return list(found.values())


def vrt_sources(path: str, name: str) -> list[str]:
    """Return the files that a VRT names. Refuse any that is not on this computer."""
    try:
        root = ElementTree.parse(path).getroot()
    except ElementTree.ParseError as error:
        raise ValueError(f"{name} is damaged: {error}.") from None
    sources = []
    for element in root.iter():
        if element.tag.lower() not in _SOURCE_TAGS:
            continue
        source = element.text or ""
        if _ADDRESS.search(source):
            raise ValueError(
                f"{name} names {source}, and only local files are read. Copy its "
                "pixels to a file first, as gdal_translate does."
            )
        attributes = {key.lower(): value for key, value in element.attrib.items()}
        if attributes.get("relativetovrt", "0") != "0":
            source = os.path.join(os.path.dirname(os.path.realpath(path)), source)
        if not os.path.isfile(source):
            raise ValueError(f"{name} names {source}, which is not a file.")
        sources.append(os.path.abspath(source))
    return sources


def _existing(start: str, *endings: str) -> list[str]:
    """Return the files with these endings, each in lower case or else in upper."""
    found = []
    for ending in endings:
        spellings = start + ending, start + ending.upper()
        found += [path for path in spellings if os.path.isfile(path)][:1]
    return found
