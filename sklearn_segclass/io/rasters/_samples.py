"""An open image's bands: upright, with transparency and missing pixels set apart."""

from collections.abc import Sequence
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from sklearn_segclass._core.typing import Array, Shape, Window
from sklearn_segclass.grid.windows import whole
from sklearn_segclass.io.geo._place import Place
from sklearn_segclass.io.rasters._alpha import marks_missing, split_alpha
from sklearn_segclass.io.rasters._band_names import find_bands
from sklearn_segclass.io.rasters._limits import check_whole
from sklearn_segclass.io.rasters._opening import decoding
from sklearn_segclass.io.rasters._pixel_size import PixelSize
from sklearn_segclass.io.rasters._raster import Alpha, Calibration, Raster
from sklearn_segclass.io.rasters._reading import Reading
from sklearn_segclass.io.rasters._turn import Turn

_SURVEY_SIDE, _SURVEY_GRID = 256, 5
_SURVEY_DEPTH = 2  # planes
# As in GDAL, floats match a no-data value that was rounded when it was written out.
_NO_DATA_TOLERANCE = 4 * float(np.finfo(np.float32).eps)
_END_OF_FLOATS = 1e38


class Samples(NamedTuple):
    """The pixels of an image, or of a window of it.

    Attributes
    ----------
    bands : ndarray of shape (H, W, n_bands)
        In the file's own sample type; floats if it states a scale or an offset. In a
        stack, this and the other arrays have an axis for Z before the others.
    missing : bool ndarray of shape (H, W) or None
        The pixels that hold no data, if there are any.
    opacity : uint8 ndarray of shape (H, W) or None
        From 0 to 255, if any pixel is transparent.
    """

    bands: Array
    missing: Array | None = None
    opacity: Array | None = None

    def absent(self) -> Array | None:
        """Return the pixels that are missing or fully transparent, if there are any."""
        if self.opacity is None or self.opacity.all():
            return self.missing
        return (self.opacity == 0) | (False if self.missing is None else self.missing)


class OpenImage:
    """An image whose windows of measurements can be read, one at a time."""

    def __init__(self, raster: Raster, name: str, reading: Reading) -> None:
        self.raster, self.name, self._reading = raster, name, reading

    @cached_property
    def turn(self) -> Turn:
        """How the stored pixels are turned."""
        with decoding(self.name):
            return self.raster.turn() if self._reading.upright else Turn.of(1)

    @cached_property
    def shape(self) -> Shape:
        """The height and width; in a stack, the depth comes before them."""
        with decoding(self.name):
            return self.turn.shape(self.raster.shape[:-1])

    @property
    def n_frames(self) -> int | None:
        """The number of time points in the series that this is, or is a frame of."""
        return self.raster.layout.n_frames if self.raster.layout else None

    @property
    def frame(self) -> int | None:
        """Which time point of a series this is, if it is one."""
        return self.raster.layout.frame if self.raster.layout else None

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the bands."""
        with decoding(self.name):
            stored = self.raster.dtype
            if self._palette is not None:
                return np.dtype(np.uint8)
            if self._calibration:
                return np.result_type(stored, np.float32)
            return np.dtype(np.uint8) if stored.kind == "b" else stored

    @cached_property
    def n_samples(self) -> int:
        """The number of bands, with that of transparency."""
        with decoding(self.name):
            palette = self._palette
            return self.raster.shape[-1] if palette is None else palette.shape[1]

    @property
    def n_bands(self) -> int:
        """The number of bands that `read` gives."""
        return len(self.band_indices)

    @cached_property
    def band_indices(self) -> tuple[int, ...]:
        """The place in the file, from 0, of each band that `read` gives."""
        alpha = self._alpha_band
        return self._chosen or tuple(i for i in range(self.n_samples) if i != alpha)

    @property
    def band_names(self) -> tuple[str, ...] | None:
        """The name of each band that `read` gives, if each has one of its own."""
        names = self.raster.band_names
        if names is None or len(names) != self.n_samples:
            return None
        own = tuple(names[i] or "" for i in self.band_indices)
        return own if all(own) else None

    @property
    def is_calibrated(self) -> bool:
        """Whether the file states a scale, an offset or a unit for its values."""
        return self._calibration is not None or self.raster.is_calibrated

    @property
    def place(self) -> Place | None:
        """Where the pixels lie on the map as they are stored, before any `turn`."""
        return self.raster.place

    @cached_property
    def pixel_size(self) -> PixelSize | None:
        """The size of an upright pixel: the user's, the file's, or the assumed one.

        On a map it is that on the ground at the image's centre, in metres.
        """
        n_axes, size = len(self.shape), self.raster.pixel_size
        given: PixelSize | None = self._reading.pixel_size
        if given:
            return given.on_axes(n_axes, self.name, size)
        with decoding(self.name):
            size = _size_on_the_ground(self.raster) or size
        if size and self.turn.transposes:
            return PixelSize(size.width, size.height, size.unit)
        if size and len(size.sides) == n_axes:
            return size
        assumed = self._reading.assumed_pixel_size
        return assumed.on_axes(n_axes, self.name) if assumed else None

    @property
    def has_alpha(self) -> bool:
        """Whether one of the samples is transparency, and not a band."""
        return self._alpha_band is not None

    def as_measured(self) -> "OpenImage":
        """Return the image whose bands are measurements: this one, if its own are."""
        return self

    def stored(self, window: Window) -> Array:
        """Return a window's (*spatial, n_samples) values as the file holds them."""
        with decoding(self.name):
            inner = self.turn.stored_window(window, self.raster.shape[:-1])
            return self.turn.apply(self.raster.read(inner))

    def missing(
        self, window: Window, stored: Array, bands: Sequence[int] | None = None
    ) -> Array | None:
        """Return which pixels hold no data, given a window's `stored` values.

        Only the values in `bands` count, if those are given.
        """
        with decoding(self.name):
            inner = self.turn.stored_window(window, self.raster.shape[:-1])
            masked = self.raster.read_missing(inner)
        signs: list[Any] = [] if masked is None else [self.turn.apply(masked)]
        if bands is None or stored.shape[-1] == 1:
            bands = range(stored.shape[-1])
        if stored.dtype.kind == "f":
            signs.append(~np.isfinite(_taken(stored, bands)).all(axis=-1))
        if self.raster.no_data is not None:
            signs += self._signs_of_no_data(stored, bands, self.raster.no_data)
        missing = np.logical_or.reduce(signs)
        return missing if missing.any() else None

    def read(self, window: Window | None = None) -> Samples:
        """Return a window's samples, or all. Fully transparent pixels are missing."""
        samples = self._read(window)
        return samples._replace(missing=samples.absent())

    def _read(self, window: Window | None) -> Samples:
        if self.n_frames and self.frame is None:
            raise ValueError(
                f"{self.name} is a series of {self.n_frames} time points, and this "
                "takes one at a time."
            )
        if window is None:
            check_whole(self.shape, self.name, self.n_samples * self.dtype.itemsize)
            window = whole(self.shape)
        indices = self.band_indices
        stored = self.stored(window)
        values = self._values(stored)
        bands, opacity = _taken(values, indices), None
        if self._alpha_band is not None:
            alpha = values[..., self._alpha_band]
            bands, opacity = split_alpha(bands, alpha, self.raster.alpha)
        if self._calibration:
            bands = self._calibration.applied(bands, indices, self.dtype)
        return Samples(bands, self.missing(window, stored, indices), opacity)

    @property
    def _palette(self) -> Array | None:
        """The colours that stand in for the stored values, if those mean nothing."""
        return None if self.raster.has_lookup_table else self.raster.palette

    @property
    def _calibration(self) -> Calibration | None:
        return self.raster.calibration if self._palette is None else None

    @cached_property
    def _chosen(self) -> tuple[int, ...]:
        """The indices of the bands that were asked for, if any were."""
        if not self._reading.bands:
            return ()
        names = self.raster.band_names or ()
        return find_bands(self._reading.bands, names, self.n_samples, self.name)

    @cached_property
    def _alpha_band(self) -> int | None:
        band = self.raster.alpha_band % self.n_samples
        if band in self._chosen:
            return None
        if self._palette is not None:
            return band if self.n_samples == 4 and self._is_alpha(band) else None
        if self.raster.alpha is Alpha.NO:
            return None
        return band if self._is_alpha(band) else None

    def _is_alpha(self, band: int) -> bool:
        """Decide on a band that may be transparency. A palette's always is."""
        if self._palette is not None:
            return True
        kind = self.raster.alpha
        return kind is not Alpha.PERHAPS and marks_missing(self._surveyed(), band, kind)

    def _surveyed(self) -> Array:
        """Return (h, w, n_samples) values from all over the image."""
        windows = survey_windows(self.shape)
        parts = [self._values(self.stored(window)) for window in windows]
        return np.concatenate([part.reshape(-1, *part.shape[-2:]) for part in parts])

    def _values(self, stored: Array) -> Array:
        """Look up a palette, or widen (h, w, n_samples) values of under 8 bits."""
        if self._palette is not None:
            return self._palette.take(stored[..., 0], axis=0, mode="clip")
        top = 1 if stored.dtype == bool else self.raster.full_scale
        if not top or top >= 255 or self._calibration:
            return stored
        levels = np.rint(np.arange(256).clip(max=top) * (255 / top))
        return levels.astype(np.uint8).take(stored.view(np.uint8))

    def _signs_of_no_data(
        self, stored: Array, bands: Sequence[int], no_data: Sequence[float | None]
    ) -> list[Array]:
        """Return (h, w) booleans, of which any one marks a pixel as missing."""
        signs, everywhere = [], []
        for band in bands:
            value = no_data[band]
            if value is None:
                continue
            equal = self._is_no_data(stored[..., band], value)
            everywhere.append(equal)
            # One band of a dark or a bright pixel can measure just that value.
            is_level = value == 0 or (value == 255 and stored.dtype == np.uint8)
            if not is_level:
                signs.append(equal)
        if len(everywhere) > len(signs):
            signs.append(np.logical_and.reduce(everywhere))
        return signs

    def _is_no_data(self, band: Array, value: float) -> Array:
        if band.dtype.kind != "f":
            return np.equal(band, value)
        with np.errstate(over="ignore", invalid="ignore"):
            if abs(value) > _END_OF_FLOATS:
                return np.greater(band if value > 0 else -band, _END_OF_FLOATS)
            return np.less_equal(abs(band - value), _NO_DATA_TOLERANCE * abs(value))


def survey_windows(shape: Shape) -> list[Window]:
    """Return windows of one size, spread evenly, that stand for a whole image."""
    spans = []
    lengths = (_SURVEY_DEPTH, _SURVEY_SIDE, _SURVEY_SIDE)[-len(shape) :]
    for side, length in zip(shape, lengths, strict=True):
        if side <= length * _SURVEY_GRID:
            spans.append([slice(0, side)])
        else:
            starts = np.linspace(0, side - length, _SURVEY_GRID, dtype=int)
            spans.append([slice(start, start + length) for start in starts.tolist()])
    return list(product(*spans))


def _taken(values: Array, bands: Sequence[int]) -> Array:
    """Return some bands of (..., n) values; as a view if they are the first ones."""
    if tuple(bands) == tuple(range(len(bands))):
        return values[..., : len(bands)]
    return values.take(bands, axis=-1)


def _size_on_the_ground(raster: Raster) -> PixelSize | None:
    """Measure the middle pixel. The height is square to the width, even if sheared."""
    if raster.place is None:
        return None
    n_rows, n_columns = raster.shape[-3:-1]
    steps = raster.place.ground_steps(n_columns / 2, n_rows / 2)
    if steps is None:
        return None
    (down_east, right_east), (down_north, right_north) = steps[0].tolist()
    area = abs(down_east * right_north - right_east * down_north)
    width = float(np.hypot(right_east, right_north))
    return PixelSize(area / width, width, "m") if area > 0 else None
