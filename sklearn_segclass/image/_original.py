"""The image that a record was made of, and the guard against its changing."""

import math
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
from imagecodecs import deflate_crc32

from sklearn_segclass._core.files import stamp_of
from sklearn_segclass._core.typing import Array
from sklearn_segclass.grid.enlarge import enlarge_along_edges
from sklearn_segclass.grid.windows import windows_of
from sklearn_segclass.image._cache import Cache
from sklearn_segclass.io import Samples, Source
from sklearn_segclass.io.rasters import (
    MAX_BYTES,
    MAX_PIXELS,
    MOST_COLOR_BANDS,
    OpenImage,
    check_colors,
)


class Original:
    """What an image said of itself when it was opened. It holds no pixels.

    It has two views: its measurements, and what a viewer shows, of which the colours
    are made. For most images they are one. Reading either again gives the same pixels
    as before, or else an error.
    """

    cache: Cache | None = None

    def __init__(self, source: Source, shown: OpenImage) -> None:
        measured = shown.as_measured()
        if measured.n_frames and source.reading.frame is None:
            raise ValueError(
                f"{source.name} is a time series, and a record holds only one frame. "
                "A step's transform gives a record for each."
            )
        self.source = source
        self.shape = measured.shape
        self.n_bands = measured.n_bands
        self.band_names = measured.band_names
        self.pixel_size = measured.pixel_size
        self.place = measured.place
        self.is_calibrated = measured.is_calibrated
        self.is_photo = shown.n_bands <= MOST_COLOR_BANDS and len(self.shape) == 2
        self.has_one_view = measured is shown
        self._stamp = stamp_of(source.files())
        self._checksums: dict[bool, tuple[object, ...]] = {}

    def hold(self, shown: OpenImage) -> tuple[Samples, Samples] | None:
        """Return copies of both views of a photo, or of an array in memory.

        Those are cheap to keep, and their owners reuse them without a thought. All
        else is left unread.
        """
        n_pixels = math.prod(self.shape)
        n_bytes = n_pixels * shown.n_samples * shown.dtype.itemsize
        if n_pixels > MAX_PIXELS or n_bytes > MAX_BYTES:
            return None
        values = getattr(self.source.data, "values", None)
        if not (self.is_photo or type(values) in (np.ndarray, np.ma.MaskedArray)):
            return None
        seen = measured = self._copy_of(shown, True)
        if not self.has_one_view:
            measured = self._copy_of(shown.as_measured(), False)
        self.missing = self._missing_in(seen)
        return measured, seen

    @cached_property
    def missing(self) -> Array | None:
        """The (H, W) pixels that hold no data, if there are any."""
        self.check_unchanged()
        missing = np.zeros(self.shape, bool)
        with self.source.open(shown=True) as image:
            for window in windows_of(self.shape):
                found = self._missing_in(image.read(window))
                if found is not None:
                    missing[window] = found
        return missing if missing.any() else None

    @property
    def has_color(self) -> bool:
        """Whether there is an RGB view."""
        fills_missing = self.source.reading.fills_missing
        return self.is_photo and (fills_missing or self.missing is None)

    def read(self, shown: bool = False) -> Samples:
        """Return all samples of one view. They may share memory with the source."""
        shown = shown or self.has_one_view
        if shown not in self._checksums and self._has_other_files():
            self._refuse()
        samples = self.source.read(shown)
        samples = samples._replace(bands=np.ascontiguousarray(samples.bands))
        checksum = _checksum(samples)
        if self._checksums.setdefault(shown, checksum) != checksum:
            self._refuse()
        return samples

    def colors_of(self, shown: Samples) -> Array:
        """Return the (H, W, 3) bytes that the samples show, or say why they do not."""
        check_colors(shown, self.source.name, self.source.reading.fills_missing)
        return np.ascontiguousarray(self.source.colors_of(shown))

    def enlarged(self, labels: Array, small: Array) -> Array:
        """Bring the (h, w) labels of a shrunk photo to full size, along its edges."""

        def enlarge() -> Array:
            photo = self.colors_of(self.read(shown=True))
            return enlarge_along_edges(labels, small, photo)

        if self.cache is None:
            return enlarge()
        inputs = self.source, self._checksums, labels, small
        return self.cache.remember(enlarge, "enlarged", *inputs).copy()

    def check_unchanged(self) -> None:
        """Require the source to give the pixels that it gave before."""
        is_watched_array = bool(self._checksums) and not self._stamp
        if is_watched_array or self._has_other_files():
            self.read()

    def _copy_of(self, image: OpenImage, shown: bool) -> Samples:
        samples = image.read()
        samples = samples._replace(bands=np.array(samples.bands, order="C"))
        self._checksums[shown] = _checksum(samples)
        return samples

    def _has_other_files(self) -> bool:
        return stamp_of(self.source.files()) != self._stamp

    def _missing_in(self, shown: Samples) -> Array | None:
        """A photo shows white behind clear pixels; other bands have nothing to show."""
        return shown.missing if self.is_photo else shown.absent()

    def _refuse(self) -> NoReturn:
        raise ValueError(f"{self.source.name} has changed since it was segmented.")


def _checksum(samples: Samples) -> tuple[object, ...]:
    parts = [np.ascontiguousarray(part) for part in samples if part is not None]
    flat: list[Any] = [part.reshape(-1).view(np.uint8) for part in parts]
    return samples.bands.shape, *map(deflate_crc32, flat)
