"""What a file's name says about it."""

import os
from abc import ABC, abstractmethod
from pathlib import PurePath
from typing import Any

from PIL import Image

HEIF_SUFFIXES = frozenset([".heic", ".heif", ".hif"])
RAW_SUFFIXES = frozenset([
    ".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".iiq", ".kdc",
    ".mef", ".mos", ".mrw", ".nef", ".nrw", ".orf", ".pef", ".raf", ".raw", ".rw2",
    ".rwl", ".sr2", ".srf", ".srw", ".x3f",
])  # fmt: skip
GDAL_SUFFIXES = frozenset([".asc", ".bil", ".bip", ".bsq", ".flt", ".img", ".vrt"])
VENDOR_SUFFIXES = frozenset([".czi", ".lif", ".nd2"])
# Some cannot be read. They are listed so that they are reported, not passed over.
IMAGE_SUFFIXES = GDAL_SUFFIXES | HEIF_SUFFIXES | RAW_SUFFIXES | VENDOR_SUFFIXES | {
    ".avif", ".bmp", ".btf", ".gif", ".j2k", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg",
    ".jxl", ".lsm", ".pbm", ".pgm", ".png", ".ppm", ".svs", ".tif", ".tiff", ".webp",
    ".zarr",
}  # fmt: skip
MASK_SUFFIXES = IMAGE_SUFFIXES | {".geojson", ".gpkg", ".npy", ".shp"}
_OTHER_DATA_SUFFIXES = frozenset([
    ".csv", ".dcm", ".gz", ".h5", ".hdf5", ".json", ".mat", ".mha", ".mrc", ".nii",
    ".npz", ".nrrd", ".pkl", ".psd", ".roi", ".tga", ".txt", ".xcf", ".xml", ".zip",
])  # fmt: skip
_ZARR_HEADERS = ("zarr.json", ".zattrs", ".zarray", ".zgroup")


class Reference(ABC):
    """An image in files, for which one path is not enough."""

    @property
    @abstractmethod
    def name(self) -> str:
        """What messages call it."""

    @property
    @abstractmethod
    def paths(self) -> list[str]:
        """The absolute paths of its files."""


def zarr_headers(path: str | os.PathLike[str]) -> list[str]:
    """Return the files that make a folder one of Zarr, if it is."""
    if not os.path.isdir(path):
        return []
    return list(filter(os.path.isfile, (os.path.join(path, n) for n in _ZARR_HEADERS)))


def suffix_of(path: str | os.PathLike[str]) -> str:
    """Return the last suffix, in lower case."""
    return PurePath(path).suffix.lower()


def is_file(value: Any) -> bool:
    """Tell a path, an open file or a PIL image from an array."""
    kinds = str, os.PathLike, Reference, Image.Image
    return isinstance(value, kinds) or hasattr(value, "read")


def looks_like_path(text: str) -> bool:
    """Tell a path from a class name, such as "E.coli" or "sand/gravel"."""
    suffix, has_folder = suffix_of(text), "/" in text or "\\" in text
    if suffix in MASK_SUFFIXES | _OTHER_DATA_SUFFIXES or os.path.isabs(text):
        return True
    if suffix[1:].isalnum() and has_folder:
        return True
    return bool(suffix or has_folder) and os.path.exists(text)


def name_of(value: Any, otherwise: str) -> str:
    """Return what to call an image or a mask in a message."""
    if isinstance(value, Reference):
        return value.name
    return os.fspath(value) if isinstance(value, str | os.PathLike) else otherwise
