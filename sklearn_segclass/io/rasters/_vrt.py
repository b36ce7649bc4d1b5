"""The files from which an image is read, if a VRT names others. All must be local."""

import os
import re
from collections.abc import Iterator
from xml.etree import ElementTree

from sklearn_segclass.io.rasters._names import zarr_headers
from sklearn_segclass.io.rasters._sidecars import sidecars_of

_SOURCES = ("sourcefilename", "sourcedataset", "dempath")
_REMARKS = ("metadata", "description")
_ADDRESS = re.compile(r"://|^\s*[/\\]vsi|<")
_WKT = re.compile(r"\s*[A-Z_]+\[")
_HEAD_BYTES = 1024  # in which GDAL looks for a file's format


def files_of(path: str, name: str) -> list[str]:
    """Return an image's path, and then those of all else that it is read from.

    Of a Zarr folder, only its headers are listed.
    """
    if os.path.isdir(path):
        return [path, *zarr_headers(path)]
    images = images_in(path, name)
    return [file for image in images for file in (image, *sidecars_of(image))]


def images_in(path: str, name: str) -> list[str]:
    """Return an image's path and, if it is a VRT, those of its sources at any depth."""
    if not _is_vrt_file(path):
        return [path]
    found: dict[str, str] = {}
    waiting = [path]
    while waiting:
        image = waiting.pop()
        if os.path.realpath(image) in found:
            continue
        found[os.path.realpath(image)] = image
        if _is_vrt_file(image):
            waiting += reversed(_vrt_sources(image, name))
    return list(found.values())


def head_of(path: str) -> bytes:
    """Return the text, if any, with which a file starts."""
    with open(path, "rb") as file:
        return file.read(_HEAD_BYTES).partition(b"\0")[0]


def is_vrt(head: bytes) -> bool:
    """Tell a VRT as GDAL does: by its first bytes, whatever its name."""
    return b"<VRTDataset" in head.partition(b"\0")[0]


def not_local(name: str, what: str) -> ValueError:
    """Return the error for an image that would make GDAL fetch something."""
    return ValueError(
        f"{name} refers to {what}, and only local image files are read. Copy its "
        "pixels to one first, as gdal_translate does."
    )


def _is_vrt_file(path: str) -> bool:
    return os.path.isfile(path) and is_vrt(head_of(path))


def _vrt_sources(path: str, name: str) -> list[str]:
    """Return the files that a VRT names. Refuse it if it names anything else."""
    try:
        root = ElementTree.parse(path).getroot()
    except ElementTree.ParseError as error:
        raise ValueError(f"{name} is damaged: {error}.") from None
    sources = []
    for key, text, is_relative in _settings(root):
        if _ADDRESS.search(text) and (key in _SOURCES or not _WKT.match(text)):
            raise not_local(name, text.strip())
        if key == "geoloctransformer":
            raise not_local(name, "arrays of coordinates")
        if key not in _SOURCES:
            continue
        folder = os.path.dirname(os.path.realpath(path)) if is_relative else ""
        source = os.path.join(folder, text)
        if not os.path.isfile(source):
            raise ValueError(f"{name} refers to {source}, which is not a file.")
        sources.append(os.path.abspath(source))
    return sources


def _settings(element: ElementTree.Element) -> Iterator[tuple[str, str, bool]]:
    """Yield each name and value, and whether a path there starts at the VRT.

    To GDAL, elements and attributes are alike, and neither case nor namespace counts.
    """
    tag = element.tag.rpartition("}")[2].lower()
    if tag in _REMARKS:
        return
    attributes = {k.lower(): v for k, v in element.attrib.items() if "}" not in k}
    yield tag, element.text or "", attributes.get("relativetovrt") == "1"
    for key, value in attributes.items():
        yield key, value, False
    for child in element:
        yield from _settings(child)
