"""From whatever a user holds to an open raster, and errors that name the file."""

import contextlib
import io
import os
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
from PIL import Image

from sklearn_segclass.io.rasters._gdal import place_in
from sklearn_segclass.io.rasters._names import RAW_SUFFIXES, suffix_of
from sklearn_segclass.io.rasters._pictures import PictureRaster
from sklearn_segclass.io.rasters._raster import ArrayRaster, Raster
from sklearn_segclass.io.rasters._sidecars import sidecars_of
from sklearn_segclass.io.rasters._tiff import TiffRaster, camera_raw

Data = str | bytes | Raster  # an absolute path, a file's content, or pixels in memory

_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_NPY_START = b"\x93NUMPY"


def held(value: Any, name: str, kinds: str = "biuf") -> Data:
    """Return a form that can be pickled and opened again. A path stays unread."""
    if isinstance(value, str | os.PathLike):
        return os.path.abspath(value)
    if isinstance(value, Image.Image):
        with decoding(name):
            return PictureRaster(value, name).detached()
    if hasattr(value, "read"):
        with contextlib.suppress(AttributeError, OSError):  # a pipe cannot seek
            value.seek(0)
        return bytes(value.read())
    return ArrayRaster(value, name, kinds)


@contextlib.contextmanager
def opened(data: Data, name: str, kinds: str = "biuf") -> Iterator[Raster]:
    """Read the header. Whoever goes on to the pixels does so within `decoding`."""
    if isinstance(data, Raster):
        yield data
        return
    if suffix_of(name) in RAW_SUFFIXES:
        raise ValueError(camera_raw(name))
    with open(data, "rb") if isinstance(data, str) else io.BytesIO(data) as file:
        with decoding(name):
            raster = _raster_in(file, data, name, kinds)
            if raster.geotags or (isinstance(data, str) and sidecars_of(data)):
                raster.place = place_in(data)
        yield raster


@contextlib.contextmanager
def decoding(name: str) -> Iterator[None]:
    """Turn whatever a decoder raises into a ValueError that names the file."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        is_ours = isinstance(error, ValueError) and str(error).startswith(name)
        if is_ours or (isinstance(error, OSError) and error.errno):
            raise
        raise ValueError(f"{name} is damaged or unsupported: {error}") from error


def _raster_in(file: IO[bytes], data: str | bytes, name: str, kinds: str) -> Raster:
    start = file.read(len(_NPY_START))
    file.seek(0)
    if start.startswith(_TIFF_STARTS):
        return TiffRaster(file, name)
    if start == _NPY_START:
        values = np.load(data, "r") if isinstance(data, str) else np.load(file)
        return ArrayRaster(values, name, kinds)
    return PictureRaster.open(file, name)
