"""The raster of a TIFF file: its colours, its metadata, and its windows."""

import copy
import functools
import io
import math
import time
from functools import cached_property
from typing import IO, Any, Self

import numpy as np
import tifffile
from PIL import Image
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from sklearn_segclass._core.files import Stamp, stamp_of
from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.io.rasters._axes import AS_STATED, Layout, Picking
from sklearn_segclass.io.rasters._codecs import (
    is_lossy_jpeg2000,
    is_lossy_webp,
    screen_colors,
)
from sklearn_segclass.io.rasters._limits import MAX_BYTES, check_whole
from sklearn_segclass.io.rasters._pixel_size import PixelSize
from sklearn_segclass.io.rasters._raster import Alpha, Raster
from sklearn_segclass.io.rasters._tiff_pages import (
    Decoder,
    Pages,
    read_page,
    segment_of,
)
from sklearn_segclass.io.rasters._tiff_series import layout_of, main_series
from sklearn_segclass.io.rasters._tiff_tags import (
    calibration,
    channel_names,
    frame_interval,
    no_data,
    pixel_size,
    stated_unit,
    tags_for_gdal,
)
from sklearn_segclass.io.rasters._turn import Turn
from sklearn_segclass.io.rasters._unpacking import Unpacked

_HELD_BYTES = 2**26  # a smaller image is decoded once, and kept while it is open
_KEPT_HEADERS = 8
_SETTLED_NS = 2 * 10**9  # a younger file may change, and keep its time
_COLOR_MODES = {
    PHOTOMETRIC.SEPARATED: "CMYK",
    PHOTOMETRIC.YCBCR: "YCbCr",
    PHOTOMETRIC.CIELAB: "LAB",
}
_ALPHAS = {
    EXTRASAMPLE.ASSOCALPHA: Alpha.PREMULTIPLIED,
    EXTRASAMPLE.UNASSALPHA: Alpha.TAGGED,
}
# Compressions, by their numbers.
_JPEG = 6, 7, 33007, 34892
_JPEG2000 = 33003, 33004, 33005, 34712
_JPEG_XR_AND_XL = 22610, 34934, 50002, 52546  # which do not say if they are lossy
_WEBP = 34927, 50001
_PNG = 34933
_NOT_IN_GDAL = *_JPEG2000, *_JPEG_XR_AND_XL, _PNG


def open_tiff(
    file: IO[bytes], data: str | bytes, name: str, picking: Picking
) -> "TiffRaster":
    """Read the header; that of a series only once for all its frames.

    It lists the pages of all of them, so the time would grow with their square.
    """
    if picking.frame and isinstance(data, str):
        stamp = stamp_of([data])
        if stamp[0][2] < time.time_ns() - _SETTLED_NS:
            header = _header(data, name, picking._replace(frame=None), stamp)
            if header and picking.frame < header.layout.length("T"):
                return header.at_frame(file, picking.frame)
    return TiffRaster(file, name, picking)


@functools.lru_cache(_KEPT_HEADERS)
def _header(path: str, name: str, picking: Picking, _: Stamp) -> "TiffRaster | None":
    with open(path, "rb") as file:
        raster = TiffRaster(file, name, picking)
        return raster if raster.is_detached() else None


class TiffRaster(Raster):
    """One image in a TIFF file. It must stay open while this is used."""

    layout: Layout

    def __init__(
        self, file: IO[bytes], name: str, picking: Picking = AS_STATED
    ) -> None:
        self._tiff, full_size = main_series(file, name, picking)
        levels = full_size.levels
        self._file, self._series = file, levels[picking.level_among(len(levels), name)]
        page = self.page = self._series.keyframe
        self._name, self._pages = name, Pages(self._series)
        self.layout = layout_of(self._series, name, picking)
        if not (self.layout.is_single_plane or self._pages.are_all_there):
            raise ValueError(f"{name} is damaged: it lacks some of its planes.")
        if self._pages.end() > self._tiff.filehandle.size:
            raise ValueError(f"{name} is damaged: it is cut off.")
        self.dtype = self._series.dtype.newbyteorder("=")
        if self.dtype.kind not in "biuf":
            raise ValueError(f"{name} holds {self.dtype}, not real numbers.")
        self.shape = self.layout.shape
        self._read_color_model(page)
        self.pixel_size = self._pixel_size(full_size)
        self.band_names = channel_names(self._tiff, full_size, self.shape[-1])
        self.calibration = calibration(self._tiff, self.shape[-1])
        if not self.layout.is_single_plane:
            self.no_data = no_data(page, self.shape[-1])
            self.stated_unit = stated_unit(self._tiff, full_size)
            self.frame_interval = frame_interval(self._tiff, full_size)
            self.is_ome = full_size.kind == "ome"

    def is_detached(self) -> bool:
        """Tell whether its pixels can be read by another handle, without this one."""
        _ = self.page.tags.valueof("GDAL_METADATA"), self.page.iccprofile
        return self._pages.has_blocks

    def at_frame(self, file: IO[bytes], frame: int) -> Self:
        """Return a frame of a series that `is_detached`, and of which none was read."""
        other = copy.copy(self)
        other._file, other.layout = file, self.layout._replace(frame=frame)
        return other

    def stand_in_for_gdal(self) -> bytes | None:
        """Return a file of one pixel with the same tags, if GDAL lacks the codec."""
        if self.page.compression not in _NOT_IN_GDAL:
            return None
        n_samples, file = self.shape[-1], io.BytesIO()
        tifffile.imwrite(
            file,
            np.zeros((n_samples, 1, 1), self.dtype),
            photometric="minisblack",
            planarconfig="separate" if n_samples > 1 else None,
            extratags=tags_for_gdal(self.page),
        )
        return file.getvalue()

    def _pixel_size(self, full_size: Any) -> PixelSize | None:
        """Return the size at this level, from that which is stated for the first."""
        size = pixel_size(self._tiff, full_size, self.layout.spatial)
        if size is None or self._series is full_size:
            return size
        first = self.layout._replace(lengths=tuple(full_size.shape))
        axes = self.layout.spatial[-len(size.sides) :]
        zooms = [first.length(axis) / self.layout.length(axis) for axis in axes]
        return PixelSize.of_sides(np.multiply(size.sides, zooms).tolist(), size.unit)

    def _read_color_model(self, page: Any) -> None:
        self._mode = _COLOR_MODES.get(page.photometric)
        if page.photometric == PHOTOMETRIC.YCBCR and page.compression in _JPEG:
            self._mode = None  # the decoder converts it
        if self._mode and self.shape[-1] >= Image.getmodebands(self._mode):
            self.shape, self.dtype = (*self.shape[:-1], 3), np.dtype(np.uint8)
            return
        self._mode = None
        self.white_is_zero = page.photometric == PHOTOMETRIC.MINISWHITE
        if self.dtype.kind == "u" and page.bitspersample in range(2, 16):
            self.full_scale = 2**page.bitspersample - 1
        if page.photometric == PHOTOMETRIC.PALETTE and self.shape[-1] == 1:
            colors = page.colormap.T
            self.palette = (colors >> 8 if colors.max() > 255 else colors).astype("u1")
            self.has_lookup_table = True
        if self.shape[-1] == page.samplesperpixel:
            for band, role in enumerate(page.extrasamples, -len(page.extrasamples)):
                if role in _ALPHAS and self.alpha is Alpha.NO:
                    self.alpha, self.alpha_band = _ALPHAS[role], band

    def read(self, window: Window) -> Array:
        values = self._stored(window)
        if not self._mode:
            return values
        inks = values[..., : Image.getmodebands(self._mode)]
        inks = (inks >> 8 * (inks.itemsize - 1)).astype(np.uint8)
        size = inks.shape[-2], math.prod(inks.shape[:-2])
        picture = Image.frombytes(self._mode, size, inks.tobytes())
        return screen_colors(picture, self.page.iccprofile).reshape(*inks.shape[:-1], 3)

    def read_missing(self, window: Window) -> Array | None:
        if self._mask_page is None:
            return super().read_missing(window)
        return read_page(self._decoder, self._mask_page, window)[0, ..., 0] == 0

    def turn(self) -> Turn:
        orientation = self.page.tags.valueof("Orientation")
        return Turn.of(orientation if self.layout.is_single_plane else 1)

    def is_lossy(self) -> bool:
        page = self.page
        if page.compression in _WEBP + _JPEG2000:
            is_lossy = is_lossy_webp if page.compression in _WEBP else is_lossy_jpeg2000
            largest = int(np.argmax(page.databytecounts))
            return is_lossy(segment_of(self._file, page, largest))
        has_tolerance = "MAX_Z_ERROR" in str(page.tags.valueof("GDAL_METADATA"))
        return page.compression in _JPEG + _JPEG_XR_AND_XL or has_tolerance

    @cached_property
    def _mask_page(self) -> Any:
        if len(self._series) > 1 or not self.layout.is_single_plane:
            return None
        for page in self._tiff.pages:
            if getattr(page, "is_mask", False) and page.shape == self.shape[:-1]:
                return page
        return None

    def _stored(self, window: Window) -> Array:
        if self._held is not None:
            return self.layout.arranged(self._held[self.layout.key(window)])
        if self._unpacked is None:
            return self._decoded(window)
        return self._unpacked.read(window, self._decoded)

    def _decoded(self, window: Window) -> Array:
        block = self.layout.key(window)
        return self.layout.arranged(self._pages.read(self._decoder, block))

    @cached_property
    def _decoder(self) -> Decoder:
        return Decoder(self._file, self.page)

    @cached_property
    def _held(self) -> Array | None:
        """All stored values, if they are one small plane or can only be read whole."""
        series, shape = self._series, self.layout.shape[:-1]
        is_small = self.layout.is_single_plane and series.nbytes <= _HELD_BYTES
        if self._pages.has_blocks and not is_small:
            return None
        check_whole(shape, self._name, series.nbytes // math.prod(shape))
        values = series.asarray(maxworkers=1).reshape(self.layout.lengths)
        return np.asarray(values, self._pages.dtype)

    @cached_property
    def _unpacked(self) -> Unpacked | None:
        """The decoded planes, unless its windows can be decoded on their own.

        Compressed strips span a plane, so each would be decoded for every window along
        it. They are unpacked once, into a temporary file.
        """
        page, dtype = self.page, self._pages.dtype
        if page.is_final:
            return None
        if math.prod(page.chunks) * dtype.itemsize > MAX_BYTES:
            raise ValueError(
                f"{self._name} is stored in pieces past the limit of {MAX_BYTES:,} "
                "bytes. Save it in tiles."
            )
        if page.is_tiled:
            return None
        return Unpacked(self.layout.shape, dtype, page.rowsperstrip)
