"""PNG, JPEG and the other formats that Pillow opens."""

import contextlib
import copy
import io
from functools import cached_property
from typing import IO, Any

import imagecodecs
import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.io.rasters._codecs import (
    is_lossy_jpeg2000,
    is_lossy_webp,
    screen_colors,
    without_metadata,
)
from sklearn_segclass.io.rasters._limits import (
    check_shape,
    check_whole,
    too_many_pixels,
)
from sklearn_segclass.io.rasters._raster import Alpha, Raster
from sklearn_segclass.io.rasters._turn import Turn

_FOREIGN_COLORS = ("CMYK", "YCbCr", "LAB", "HSV", "RGBX")
_EXIF_MARKS = b"eXIf", b"exif", b"XML:com.adobe.xmp"  # the chunks and keys of a PNG
_LOSSY = ("JPEG", "MPO", "AVIF", "HEIF")  # the last two do not say whether they were
_WITH_PREVIEWS = ("MPO", "HEIF")  # phones append previews and depth maps
_PACKED_GREYS = {"L;2": 3, "L;4": 15}
_STEEPEST_RAMP = 12  # levels from one entry of a lookup table to the next
_HEIF_BRANDS = (b"ftyphei", b"ftyphev", b"ftypmif1", b"ftypmsf1")


class PictureRaster(Raster):
    """A picture, which is decoded whole when its first pixel is wanted."""

    def __init__(self, picture: Image.Image, name: str, data: bytes = b"") -> None:
        check_shape((picture.height, picture.width), name)
        check_whole((picture.height, picture.width), name)
        self._picture, self._data, self.format = picture, data, picture.format
        # How the file packs its samples is known only until Pillow decodes them.
        self._codec, self._offset, packing = "", 0, ("",)
        if data and picture.format in ("PNG", "PPM"):
            self._codec, _, self._offset, packing = picture.tile[0]  # type: ignore[attr-defined]
        packing = (packing,) if isinstance(packing, str) else packing
        self.full_scale = _PACKED_GREYS.get(packing[0])
        if self._codec.startswith("ppm") and picture.mode != "1":
            self.full_scale = int(packing[-1])
        self.is_keyed = "transparency" in picture.info
        self._is_deep_png = picture.format == "PNG" and ";16" in packing[0]

    @classmethod
    def open(cls, file: IO[bytes], name: str) -> "PictureRaster":
        """Read a file's header."""
        data = file.read()
        if data[4:].startswith(_HEIF_BRANDS) and b"avif" not in data[:32]:
            _enable_heif(name)
        try:
            try:
                picture = Image.open(io.BytesIO(data))
            except (OSError, ValueError):
                picture = Image.open(io.BytesIO(without_metadata(data)))
        except Image.DecompressionBombError:
            raise ValueError(too_many_pixels(name)) from None
        except UnidentifiedImageError:
            raise ValueError(f"{name} is not an image that can be read.") from None
        if picture.format not in _WITH_PREVIEWS and getattr(picture, "n_frames", 1) > 1:
            raise ValueError(
                f"{name} is a multi-page file with several frames. Pass each as an "
                "image of its own."
            )
        return cls(picture, name, data)

    def detached(self) -> "PictureRaster":
        """Decode now, so that the owner may change or close the picture."""
        _ = self._turn, self._values, self.alpha, self.shape, self.dtype
        _ = self.palette, self.has_lookup_table
        detached = copy.copy(self)
        del detached._picture
        return detached

    @cached_property
    def shape(self) -> tuple[int, int, int]:  # type: ignore[override]
        if self._holds_bytes():
            return self._picture.height, self._picture.width, len(self._picture.mode)
        height, width, n_bands = self._values.shape
        return height, width, n_bands

    @cached_property
    def dtype(self) -> np.dtype[Any]:  # type: ignore[override]
        return np.dtype(np.uint8) if self._holds_bytes() else self._values.dtype

    @cached_property
    def alpha(self) -> Alpha:  # type: ignore[override]
        if self.shape[2] not in (2, 4):
            return Alpha.NO
        return Alpha.PERHAPS if self.format == "JPEG2000" else Alpha.DECLARED

    @cached_property
    def palette(self) -> Array | None:  # type: ignore[override]
        if self._picture.mode != "P":
            return None
        entries = self._loaded.crop((0, 0, 256, 1))
        entries.frombytes(bytes(range(256)))
        mode = "RGBA" if entries.has_transparency_data else "RGB"
        return np.asarray(entries.convert(mode))[0]

    @cached_property
    def has_lookup_table(self) -> bool:  # type: ignore[override]
        return self.palette is not None and _is_ramp(self.palette)

    def read(self, window: Window) -> Array:
        return self._values[window]

    def turn(self) -> Turn:
        return self._turn

    def is_lossy(self) -> bool:
        if self._data and self.format == "WEBP":
            return is_lossy_webp(self._data)
        if self._data and self.format == "JPEG2000":
            return is_lossy_jpeg2000(self._data)
        return self.format in _LOSSY

    def _holds_bytes(self) -> bool:
        """Tell whether the header alone says that the samples are bytes."""
        return (
            self._picture.mode in ("L", "LA", "RGB", "RGBA")
            and self.format not in ("JPEG2000", "PPM", "TIFF")
            and not self._is_deep_png
            and "transparency" not in self._picture.info
        )

    @cached_property
    def _turn(self) -> Turn:
        if self.format == "PNG":  # its EXIF may follow the pixels
            if self._data and not any(mark in self._data for mark in _EXIF_MARKS):
                return Turn.of(1)  # without decoding them
            _ = self._loaded
        with contextlib.suppress(Exception):  # EXIF can be broken in any way
            return Turn.of(self._picture.getexif().get(ExifTags.Base.Orientation))
        return Turn.of(1)

    @cached_property
    def _loaded(self) -> Image.Image:
        try:
            self._picture.load()
        except (OSError, ValueError, SyntaxError):
            if not self._data:
                raise
            self._picture = Image.open(io.BytesIO(without_metadata(self._data)))
            self._picture.load()
        return self._picture

    @cached_property
    def _values(self) -> Array:
        """The stored (H, W, n_samples) values, where Pillow would scale or cut them."""
        if self._is_deep_png:
            values = imagecodecs.png_decode(without_metadata(self._data))
        elif self._data and self.format == "JPEG2000":
            values = imagecodecs.jpeg2k_decode(self._data)
        elif self._codec == "ppm" and self.full_scale:
            shape = self._picture.height, self._picture.width, len(self._picture.mode)
            dtype = ">u2" if self.full_scale > 255 else "u1"
            values = np.ndarray(shape, dtype, self._data, self._offset)
        else:
            values = self._from_pillow()
        return np.atleast_3d(values.astype(values.dtype.newbyteorder("="), copy=False))

    def _from_pillow(self) -> Array:
        # Pillow turns a TIFF as it loads it.
        back = self._turn.undone() if self.format == "TIFF" else Turn.of(1)
        picture = self._loaded
        if picture.mode in _FOREIGN_COLORS:
            return back.apply(screen_colors(picture, picture.info.get("icc_profile")))
        if picture.mode in ("PA", "RGBa") or (
            picture.mode in ("L", "RGB") and "transparency" in picture.info
        ):
            picture = picture.convert("LA" if picture.mode == "L" else "RGBA")
        values = back.apply(np.asarray(picture))
        if values.dtype == bool:  # whose bytes are 255
            return values.view(np.uint8) > 0
        if self.full_scale:
            top = 255 if values.dtype == np.uint8 else 65535
            return np.rint(values * (self.full_scale / top)).astype(values.dtype)
        return values


def _is_ramp(palette: Array) -> bool:
    """Tell a lookup table, as Fiji saves one, from the colours chosen for a photo.

    A table runs smoothly through all entries, though its ends may flag saturation.
    Greys count only if each is its own index, as a photo's may be sorted in any way.
    """
    colors = palette[1:-1].astype(int)
    if colors.shape[1] == 4:
        return False
    if (colors == colors[:, :1]).all():
        return np.array_equal(colors[:, 0], np.arange(1, 255))
    steps = abs(np.diff(colors, axis=0)).max(axis=1)
    return bool(steps.max() <= _STEEPEST_RAMP and np.median(steps) > 0)


def _enable_heif(name: str) -> None:
    try:
        from pillow_heif import register_heif_opener
    except ImportError:
        raise ValueError(
            f"{name} is a HEIC photo. To read it, install this package's heic extra: "
            "sklearn-segclass[heic]."
        ) from None
    register_heif_opener()
