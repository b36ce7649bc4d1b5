"""From whatever a user holds to an open raster, and errors that name the file."""

import contextlib
import io
import os
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
from PIL import Image

from sklearn_segclass.io.rasters._arrays import ArrayRaster
from sklearn_segclass.io.rasters._axes import AS_STATED, Picking
from sklearn_segclass.io.rasters._gdal import GdalRaster, describe_bands, place_of
from sklearn_segclass.io.rasters._gdal_files import gdal_settings, open_dataset
from sklearn_segclass.io.rasters._joined import joined_raster
from sklearn_segclass.io.rasters._names import (
    GDAL_SUFFIXES,
    RAW_SUFFIXES,
    VENDOR_SUFFIXES,
    Reference,
    name_of,
    suffix_of,
    zarr_headers,
)
from sklearn_segclass.io.rasters._pictures import PictureRaster
from sklearn_segclass.io.rasters._raster import Raster
from sklearn_segclass.io.rasters._references import ImageFile, Joined
from sklearn_segclass.io.rasters._sidecars import header_of, sidecars_of
from sklearn_segclass.io.rasters._tiff import TiffRaster, open_tiff
from sklearn_segclass.io.rasters._tiff_series import camera_raw
from sklearn_segclass.io.rasters._tiff_tags import tags_for_gdal
from sklearn_segclass.io.rasters._vendors import VendorRaster
from sklearn_segclass.io.rasters._xarray import XarrayRaster, is_data_array
from sklearn_segclass.io.rasters._zarr import ZarrRaster

# An absolute path, a file's content, pixels in memory, or files that need more words.
Data = str | bytes | Raster | Reference

_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_NPY_START = b"\x93NUMPY"
_JPEG2000_STARTS = (b"\0\0\0\x0cjP", b"\xff\x4f\xff\x51")
_PICTURES_IN_GDAL = ("BMP", "GIF", "JPEG", "JPEG2000", "MPO", "PNG", "PPM", "WEBP")


def held(value: Any, name: str, picking: Picking = AS_STATED) -> Data:
    """Return a form that can be pickled and opened again. A path stays unread."""
    if isinstance(value, str | os.PathLike):
        return os.path.abspath(value)
    if isinstance(value, Reference):
        return value
    if isinstance(value, Image.Image):
        with decoding(name):
            return PictureRaster(value, name).detached()
    if hasattr(value, "read"):
        with contextlib.suppress(AttributeError, OSError):  # a pipe cannot seek
            value.seek(0)
        return bytes(value.read())
    if is_data_array(value):
        return XarrayRaster(value, name, picking)
    return ArrayRaster(value, name, picking)


@contextlib.contextmanager
def opened(
    data: Data,
    name: str,
    is_former: bool = False,
    picking: Picking = AS_STATED,
) -> Iterator[Raster]:
    """Read the header. Whoever goes on to the pixels does so within `decoding`.

    With `is_former`, GDAL tells no more than the place of a TIFF or a picture.
    """
    if isinstance(data, ArrayRaster) and picking != AS_STATED:
        data = data.picked(name, picking)
    if isinstance(data, Raster):
        yield data
        return
    if isinstance(data, ImageFile):
        picking = picking._replace(series=data.series, level=data.level)
        (data,) = data.paths
    with contextlib.ExitStack() as stack:
        if isinstance(data, Joined):
            raster = joined_raster(data, picking, _opened_part, stack)
        else:
            assert isinstance(data, str | bytes)
            with decoding(name):
                raster = _open_file(data, name, is_former, picking, stack)
        yield raster


def needs_path(path: str) -> bool:
    """Tell an image that cannot be read from its file's content."""
    return suffix_of(path) in VENDOR_SUFFIXES or os.path.isdir(path)


def _opened_part(
    part: Data, picking: Picking
) -> contextlib.AbstractContextManager[Raster]:
    return opened(part, name_of(part, ""), picking=picking)


def _open_file(
    data: str | bytes,
    name: str,
    is_former: bool,
    picking: Picking,
    stack: contextlib.ExitStack,
) -> Raster:
    """Open an image in whichever library reads it, for as long as the `stack` lasts."""
    if isinstance(data, str) and zarr_headers(data):
        return ZarrRaster(data, name, picking)
    has_header = isinstance(data, str) and header_of(data) is not None
    if suffix_of(name) in RAW_SUFFIXES and not has_header:
        raise ValueError(camera_raw(name))
    file = open(data, "rb") if isinstance(data, str) else io.BytesIO(data)  # noqa: SIM115
    stack.enter_context(file)
    if isinstance(data, str) and suffix_of(data) in VENDOR_SUFFIXES:
        return VendorRaster(data, name, picking)
    raster = _raster_in(file, data, name, is_former, picking)
    if raster is None or _has_more_for_gdal(raster, data):
        stand_in = None
        if isinstance(raster, TiffRaster):
            stand_in = raster.stand_in_for_gdal()
        dataset = stack.enter_context(open_dataset(stand_in or data, name))
        with gdal_settings():
            raster = raster or GdalRaster(dataset, data, name)
            place = place_of(dataset, data)
            if place and picking.level:
                raise ValueError(
                    f"{name} lies on the map, so it is read only at its full size."
                )
            raster.place = place
            if not is_former or isinstance(raster, GdalRaster):
                describe_bands(raster, dataset)
    return raster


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


def _raster_in(
    file: IO[bytes],
    data: str | bytes,
    name: str,
    is_former: bool,
    picking: Picking,
) -> Raster | None:
    """Return None for a format whose pixels GDAL reads."""
    start = file.read(len(_NPY_START))
    file.seek(0)
    if start.startswith(_TIFF_STARTS):
        return open_tiff(file, data, name, picking)
    picking.check_single(name)
    if start == _NPY_START:
        values = np.load(data, "r") if isinstance(data, str) else np.load(file)
        return ArrayRaster(values, name, picking)
    if start.startswith(_JPEG2000_STARTS) and not is_former:
        return None
    if suffix_of(name) in GDAL_SUFFIXES or (isinstance(data, str) and header_of(data)):
        return None
    return PictureRaster.open(file, name)


def _has_more_for_gdal(raster: Raster, data: str | bytes) -> bool:
    """Tell whether to ask GDAL, which a plain photo or micrograph need not wait for."""
    if raster.layout and not raster.layout.is_single_plane:
        return False
    if isinstance(raster, TiffRaster):
        is_described = bool(tags_for_gdal(raster.page))
    elif isinstance(raster, PictureRaster) and raster.format in _PICTURES_IN_GDAL:
        is_described = raster.format == "JPEG2000"
    else:
        return False
    return is_described or (isinstance(data, str) and bool(sidecars_of(data)))
