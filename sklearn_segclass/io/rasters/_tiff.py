"""TIFF files: which pages make up the image, and reading a window of them."""

import contextlib
import math
import re
from functools import cached_property
from itertools import product
from typing import IO, Any

import numpy as np
import tifffile
from PIL import Image
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from sklearn_segclass._core.spool import Spool
from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.io.rasters._codecs import (
    is_lossy_jpeg2000,
    is_lossy_webp,
    screen_colors,
)
from sklearn_segclass.io.rasters._limits import MAX_BYTES, check_shape, check_whole
from sklearn_segclass.io.rasters._raster import Alpha, Raster, Turn
from sklearn_segclass.io.rasters._tiff_tags import (
    calibration,
    channel_names,
    pixel_size,
)

_HELD_BYTES = 2**26  # a smaller image is decoded once, and kept while it is open
_MOST_UNNAMED_BANDS = 32
_COMPANION = re.compile(
    r"(?<![a-z])(label|macro|overview|preview|thumbnail)(?![a-z])", re.IGNORECASE
)
_SLIDE_PER_COMPANION = 16  # in pixels, at the least, for one that has no such name
_STACKS = {"Z": "a stack in Z", "T": "a stack in time"}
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
_JPEG, _WEBP = (6, 7, 33007, 34892), (34927, 50001)
_JPEG2000, _UNTOLD = (33003, 33004, 33005, 34712), (22610, 34934, 50002, 52546)


class TiffRaster(Raster):
    """The one full-size image in a TIFF file. It must stay open while this is used."""

    def __init__(self, file: IO[bytes], name: str) -> None:
        self._tiff, self._series = _main_series(file, name)
        page = self.page = self._series.keyframe
        self._name, self._order = name, _axis_order(self._series, name)
        height, width, *bands = (self._series.shape[axis] for axis in self._order)
        self._stored_shape = height, width, math.prod(bands)
        check_shape(self._stored_shape, name)
        ends = [_end_of(page) for page in self._series if page is not None]
        if max(ends) > self._tiff.filehandle.size:
            raise ValueError(f"{name} is damaged: it is cut off.")
        self.dtype = self._series.dtype.newbyteorder("=")
        if self.dtype.kind not in "biuf":
            raise ValueError(f"{name} holds {self.dtype}, not real numbers.")
        self.shape = self._stored_shape
        self._read_color_model(page)
        self.pixel_size = pixel_size(self._tiff, self._series)
        self.band_names = channel_names(self._tiff, self._series, self.shape[2])
        self.calibration = calibration(self._tiff, self.shape[2])

    def _read_color_model(self, page: Any) -> None:
        self._mode = _COLOR_MODES.get(page.photometric)
        if page.photometric == PHOTOMETRIC.YCBCR and page.compression in _JPEG:
            self._mode = None  # the decoder converts it
        if self._mode and self.shape[2] >= Image.getmodebands(self._mode):
            self.shape, self.dtype = (*self.shape[:2], 3), np.dtype(np.uint8)
            return
        self._mode = None
        self.white_is_zero = page.photometric == PHOTOMETRIC.MINISWHITE
        if self.dtype.kind == "u" and page.bitspersample in range(2, 16):
            self.full_scale = 2**page.bitspersample - 1
        if page.photometric == PHOTOMETRIC.PALETTE and self.shape[2] == 1:
            colors = page.colormap.T
            self.palette = (colors >> 8 if colors.max() > 255 else colors).astype("u1")
            self.has_lookup_table = True
        if self.shape[2] == page.samplesperpixel:
            for band, role in enumerate(page.extrasamples, -len(page.extrasamples)):
                if role in _ALPHAS and self.alpha is Alpha.NO:
                    self.alpha, self.alpha_band = _ALPHAS[role], band

    def read(self, window: Window) -> Array:
        if self._unpacked is not None:
            values = self._unpacked[window]
        else:
            parts = [_read_window(page, window) for page in self._series.pages]
            values = np.concatenate(parts, axis=2) if len(parts) > 1 else parts[0]
        if not self._mode:
            return values
        inks = values[..., : Image.getmodebands(self._mode)]
        inks = (inks >> 8 * (inks.itemsize - 1)).astype(np.uint8)
        picture = Image.frombytes(self._mode, inks.shape[1::-1], inks.tobytes())
        return screen_colors(picture, self.page.iccprofile)

    def read_missing(self, window: Window) -> Array | None:
        if self._mask_page is None:
            return super().read_missing(window)
        return _read_window(self._mask_page, window)[..., 0] == 0

    def turn(self) -> Turn:
        return Turn.of(self.page.tags.valueof("Orientation"))

    def is_lossy(self) -> bool:
        page = self.page
        if page.compression in _WEBP + _JPEG2000:
            is_lossy = is_lossy_webp if page.compression in _WEBP else is_lossy_jpeg2000
            return is_lossy(_segment(page, int(np.argmax(page.databytecounts))))
        has_tolerance = "MAX_Z_ERROR" in str(page.tags.valueof("GDAL_METADATA"))
        return page.compression in _JPEG + _UNTOLD or has_tolerance

    @cached_property
    def _mask_page(self) -> Any:
        if len(self._series) > 1:
            return None
        for page in self._tiff.pages:
            if getattr(page, "is_mask", False) and page.shape == self.shape[:2]:
                return page
        return None

    @cached_property
    def _unpacked(self) -> Array | Spool | None:
        """The whole image, unless its windows can be decoded on their own.

        Compressed strips span the image, so each would be decoded for every window
        along it. They are unpacked once, into a temporary file.
        """
        page, shape, dtype = self.page, self._stored_shape, self._series.dtype
        n_samples = len(self._series) * page.samplesperpixel
        has_plain_pages = (page.imagelength, page.imagewidth, n_samples) == shape
        if math.prod(shape) * dtype.itemsize <= _HELD_BYTES or not has_plain_pages:
            check_whole(shape, self._name, shape[2] * dtype.itemsize)
            values = self._series.asarray(maxworkers=1).transpose(self._order)
            return values.reshape(shape).astype(dtype.newbyteorder("="), copy=False)
        if page.is_final:
            return None
        if math.prod(page.chunks) * dtype.itemsize > MAX_BYTES:
            raise ValueError(
                f"{self._name} is stored in pieces past the limit of {MAX_BYTES:,} "
                "bytes. Save it in tiles."
            )
        if page.is_tiled:
            return None
        spool = Spool(shape, dtype.newbyteorder("="))
        strip_bytes = page.rowsperstrip * shape[1] * shape[2] * dtype.itemsize
        step = page.rowsperstrip * max(_HELD_BYTES // 4 // strip_bytes, 1)
        for top in range(0, shape[0], step):
            rows = slice(top, min(top + step, shape[0])), slice(0, shape[1])
            parts = [_read_window(page, rows) for page in self._series.pages]
            spool[rows] = np.concatenate(parts, axis=2)
        return spool


def _main_series(file: IO[bytes], name: str) -> tuple[tifffile.TiffFile, Any]:
    """Find the image among overviews, masks and thumbnails."""
    is_described = False
    with contextlib.suppress(Exception):  # a description can be broken in any way
        tiff = tifffile.TiffFile(file, name="a.tif", _multifile=False)
        found = list(tiff.series)
        is_described = None not in list(found[0].pages[:1])
    if not is_described:
        file.seek(0)
        plain = dict.fromkeys(["is_ome", "is_imagej", "is_shaped"], False)
        tiff = tifffile.TiffFile(file, name="a.tif", **plain)  # type: ignore[arg-type]
        found = list(tiff.series)
    if not found:
        raise ValueError(f"{name} is damaged: it holds no page.")
    first = found[0].keyframe
    if first.is_dng or first.photometric in (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW):
        raise ValueError(camera_raw(name))
    images = [s for s in found if not (s.keyframe.is_reduced or s.keyframe.is_mask)]
    if len(images) > 1 and images[0].kind in ("generic", "shaped", "ome"):
        largest = max(images, key=_n_pixels)
        images = [s for s in images if not _accompanies(s, largest)]
        if len(images) > 1:
            what = f"a multi-page file of {len(images)}"
            raise ValueError(_several_images(name, what))
    return tiff, (images or found)[0]


def _n_pixels(series: Any) -> int:
    return int(series.keyframe.imagelength * series.keyframe.imagewidth)


def _accompanies(series: Any, slide: Any) -> bool:
    """Tell a slide's label, macro or thumbnail from a further scene."""
    if _n_pixels(series) == _n_pixels(slide):
        return False
    if _COMPANION.search(series.name):
        return True
    is_small = _n_pixels(series) * _SLIDE_PER_COMPANION <= _n_pixels(slide)
    return bool(is_small and slide.is_pyramidal and not series.is_pyramidal)


def _end_of(page: Any) -> int:
    """Return where a page's pixels end. tifffile may pad those that a file lacks."""
    # Some writers count a short last strip as a full one.
    if page.keyframe.is_contiguous:
        return int(page.dataoffsets[0] + page.keyframe.nbytes)
    return int(np.add(page.dataoffsets, page.databytecounts).max(initial=0))


def camera_raw(name: str) -> str:
    """Return the message for a file of undeveloped sensor data."""
    return f"{name} is a camera raw file. Develop it to TIFF or JPEG first."


def _several_images(name: str, what: str) -> str:
    return (
        f"{name} is {what} images. Pass each as an image of its own or, if they are "
        "bands, save them as channels, as tifffile does with metadata={'axes': 'CYX'}."
    )


def _axis_order(series: Any, name: str) -> list[int]:
    """Return the positions of the rows, the columns and the bands among the axes."""
    axes, shape = series.axes, series.shape
    # Told nothing, tifffile stores an (H, W, bands) array as H narrow pages.
    if axes == "QYX" and shape[2] <= _MOST_UNNAMED_BANDS and shape[2] < min(shape[:2]):
        return [0, 1, 2]
    for axis, length in zip(axes, shape, strict=True):
        if axis not in "YXSCE" and length > 1:
            what = _STACKS.get(axis, "a multi-page file, or a stack,")
            raise ValueError(_several_images(name, f"{what} of {length}"))
    rows, columns = axes.index("Y"), axes.index("X")
    return [rows, columns, *(i for i in range(len(axes)) if i not in (rows, columns))]


def _segment(page: Any, index: int) -> bytes:
    file = page.parent.filehandle
    file.seek(page.dataoffsets[index])
    data: bytes = file.read(page.databytecounts[index])
    return data


def _read_window(page: Any, window: Window) -> Array:
    """Decode the tiles or strips of one page that a window touches."""
    key, (rows, columns) = page.keyframe, window
    n_planes, _, height, width, n_samples = key.shaped
    out = np.full(
        (rows.stop - rows.start, columns.stop - columns.start, n_planes, n_samples),
        key.nodata,
        key.dtype,
    )
    if key.is_final:  # plain rows, perhaps all in one strip
        file, stored = page.parent.filehandle, page.parent.byteorder + key.dtype.char
        for plane, y in product(range(n_planes), range(len(out))):
            first = (plane * height + rows.start + y) * width + columns.start
            file.seek(page.dataoffsets[0] + first * n_samples * out.itemsize)
            line = file.read_array(stored, out.shape[1] * n_samples)
            out[y, :, plane] = line.reshape(-1, n_samples)
        return out.reshape(*out.shape[:2], -1)
    tall, wide = (
        (key.tilelength, key.tilewidth) if key.is_tiled else (key.rowsperstrip, width)
    )
    for plane, i, j in product(
        range(n_planes),
        range(rows.start // tall, -(-rows.stop // tall)),
        range(columns.start // wide, -(-columns.stop // wide)),
    ):
        index = (plane * -(-height // tall) + i) * -(-width // wide) + j
        if not page.databytecounts[index]:  # a sparse file leaves out empty tiles
            continue
        tables = {"jpegtables": page.jpegtables, "jpegheader": key.jpegheader}
        piece = key.decode(_segment(page, index), index, **tables)[0][0]
        top, left = i * tall - rows.start, j * wide - columns.start
        target = out[max(top, 0) : top + tall, max(left, 0) : left + wide, plane]
        piece = piece[max(-top, 0) :, max(-left, 0) :]
        target[:] = piece[: target.shape[0], : target.shape[1]]
    return out.reshape(*out.shape[:2], -1)
