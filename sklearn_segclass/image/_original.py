"""The image that a record was made of, and the guard against its changing."""

import dataclasses
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
from imagecodecs import deflate_crc32

from sklearn_segclass._core.files import stamp_of
from sklearn_segclass._core.typing import Array
from sklearn_segclass.grid.windows import windows_of
from sklearn_segclass.io import Samples, Source
from sklearn_segclass.io.rasters._limits import MAX_BYTES, MAX_PIXELS
from sklearn_segclass.io.rasters._rgb import check_colors, to_rgb
from sklearn_segclass.io.rasters._samples import OpenImage

MOST_COLOR_BANDS = 3


class Original:
    """What an image said of itself when it was opened. It holds no pixels.

    Reading it again gives the same pixels as before, or else an error.
    """

    def __init__(self, source: Source, image: OpenImage) -> None:
        self.source = source
        self.shape = image.shape
        self.n_bands = image.n_bands
        measured = image.as_measured()
        self.is_shown_as_measured = measured is image
        self.n_measured = measured.n_bands
        self.band_names = measured.band_names
        self.pixel_size = image.pixel_size
        self.place = image.place
        self.is_calibrated = image.is_calibrated
        self._stamp = stamp_of(source.files())
        self._checksum: tuple[object, ...] | None = None

    def hold(self, image: OpenImage) -> Samples | None:
        """Return a copy of a photo, or of an array in memory. The rest is left unread.

        Those are cheap to keep, and their owners reuse them without a thought.
        """
        n_pixels = self.shape[0] * self.shape[1]
        n_bytes = n_pixels * image.n_samples * image.dtype.itemsize
        if n_pixels > MAX_PIXELS or n_bytes > MAX_BYTES:
            return None
        values = getattr(self.source.data, "values", None)
        is_in_memory = type(values) in (np.ndarray, np.ma.MaskedArray)
        if self.n_bands > MOST_COLOR_BANDS and not is_in_memory:
            return None
        samples = image.read()
        samples = samples._replace(bands=np.array(samples.bands, order="C"))
        self._checksum = _checksum(samples)
        self.missing = self._missing_in(samples)
        return samples

    @cached_property
    def missing(self) -> Array | None:
        """The (H, W) pixels that hold no data, if there are any."""
        self.check_unchanged()
        missing = np.zeros(self.shape, bool)
        with self.source.open(shown=True) as image:
            for window in windows_of(self.shape):
                if (found := self._missing_in(image.read(window))) is not None:
                    missing[window] = found
        return missing if missing.any() else None

    @property
    def has_color(self) -> bool:
        """Whether there is an RGB view."""
        if self.n_bands > MOST_COLOR_BANDS:
            return False
        return self.source.reading.fills_missing or self.missing is None

    def read(self) -> Samples:
        """Return all samples as shown. They may share memory with the source."""
        if self._checksum is None and self._has_other_files():
            self._refuse()
        samples = self.source.read(shown=True)
        samples = samples._replace(bands=np.ascontiguousarray(samples.bands))
        checksum = _checksum(samples)
        if self._checksum not in (None, checksum):
            self._refuse()
        self._checksum = checksum
        return samples

    def measure(self) -> Samples:
        """Return all samples as they are stored, without a lookup table or the like."""
        if self.is_shown_as_measured:
            return self.read()
        self.check_unchanged()
        return self.source.read()

    def colors_of(self, samples: Samples) -> Array:
        """Return the (H, W, 3) view of the samples, or say why there is none."""
        name, reading = self.source.name, self.source.reading
        check_colors(samples, name, reading.fills_missing)
        return np.ascontiguousarray(to_rgb(samples, reading.levels, name))

    def check_unchanged(self) -> None:
        """Require the source to give the pixels that it gave before."""
        is_watched_array = self._checksum is not None and not self._stamp
        if is_watched_array or self._has_other_files():
            self.read()

    def _has_other_files(self) -> bool:
        return stamp_of(self.source.files()) != self._stamp

    def _missing_in(self, samples: Samples) -> Array | None:
        """A photo shows white behind clear pixels; other bands have nothing to show."""
        is_photo = self.n_bands <= MOST_COLOR_BANDS
        return samples.missing if is_photo else samples.absent()

    def _refuse(self) -> NoReturn:
        raise ValueError(f"{self.source.name} has changed since it was segmented.")


def reading_bands(source: Source, bands: Sequence[Any]) -> Source:
    """Return the same image, read with another choice of bands."""
    reading = dataclasses.replace(source.reading, bands=bands)
    return dataclasses.replace(source, reading=reading)


def _checksum(samples: Samples) -> tuple[object, ...]:
    parts = [np.ascontiguousarray(part) for part in samples if part is not None]
    flat: list[Any] = [part.reshape(-1).view(np.uint8) for part in parts]
    return samples.bands.shape, *map(deflate_crc32, flat)
