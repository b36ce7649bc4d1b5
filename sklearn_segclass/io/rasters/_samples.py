"""An open image's bands: upright, with transparency and missing pixels set apart."""

from collections.abc import Sequence
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy.ndimage import minimum_filter

from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.grid.windows import whole
from sklearn_segclass.io.geo._place import Place
from sklearn_segclass.io.rasters._limits import check_whole
from sklearn_segclass.io.rasters._opening import decoding
from sklearn_segclass.io.rasters._raster import Alpha, PixelSize, Raster, Turn

_SURVEY_SIDE, _SURVEY_GRID = 256, 5
_GRAINY_SHARE = 0.05


class Samples(NamedTuple):
    """The pixels of an image, or of a window of it.

    Attributes
    ----------
    bands : ndarray of shape (H, W, n_bands)
        In the file's own sample type.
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
    """An image whose windows can be read, one at a time."""

    def __init__(
        self,
        raster: Raster,
        name: str,
        upright: bool,
        bands: Sequence[int] | None,
        pixel_size: PixelSize | None = None,
    ) -> None:
        self._pixel_size = pixel_size
        self.raster, self.name = raster, name
        self._upright, self._bands = upright, bands

    @cached_property
    def turn(self) -> Turn:
        """How the stored pixels are turned."""
        with decoding(self.name):
            return self.raster.turn() if self._upright else Turn.of(1)

    @property
    def shape(self) -> tuple[int, int]:
        """The height and width."""
        with decoding(self.name):
            return self.turn.shape(self.raster.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the bands."""
        with decoding(self.name):
            raster = self.raster
            is_bytes = raster.dtype == bool or raster.palette is not None
            return np.dtype(np.uint8) if is_bytes else raster.dtype

    @property
    def n_samples(self) -> int:
        """The number of bands, with that of transparency."""
        with decoding(self.name):
            palette = self.raster.palette
            return self.raster.shape[2] if palette is None else palette.shape[1]

    @property
    def n_bands(self) -> int:
        """The number of bands that `read` gives."""
        return len(self._bands) if self._bands else self.n_samples - self.has_alpha

    @property
    def band_indices(self) -> tuple[int, ...]:
        """The place in the file, from 0, of each band that `read` gives."""
        return tuple(self._bands or range(self.n_bands))

    @property
    def band_names(self) -> tuple[str, ...] | None:
        """The name of each band that `read` gives, if each has one of its own."""
        names = self.raster.band_names
        return names and tuple(names[i] for i in self.band_indices)

    @property
    def is_calibrated(self) -> bool:
        """Whether the file states a scale, an offset or a unit for its values."""
        return self.raster.is_calibrated

    @property
    def place(self) -> Place | None:
        """Where the pixels lie on the map as they are stored, before any `turn`."""
        return self.raster.place

    @property
    def pixel_size(self) -> PixelSize | None:
        """The size of an upright pixel: the user's, or else the file's.

        On a map it is that on the ground at the image's centre, in metres.
        """
        if self._pixel_size:
            return self._pixel_size
        size = self.raster.pixel_size
        if self.place:
            height, width, _ = self.raster.shape
            steps = self.place.ground_steps(width / 2, height / 2)
            if steps is not None:
                down, right = np.linalg.norm(steps[0], axis=0).tolist()
                size = PixelSize(down, right, "m")
        if size and self.turn.transposes:
            return PixelSize(size.width, size.height, size.unit)
        return size

    @cached_property
    def has_alpha(self) -> bool:
        """Whether the last sample is transparency, and not a measurement."""
        if self.n_samples not in (2, 4) or self.n_samples - 1 in (self._bands or ()):
            return False
        if self.raster.alpha is Alpha.NO:
            return self.raster.palette is not None
        parts = [self._colors(window)[..., -1] for window in survey(self.shape)]
        return _is_transparency(np.concatenate(parts), self.raster.alpha)

    def stored(self, window: Window) -> Array:
        """Return a window's (h, w, n_samples) values as the file holds them."""
        with decoding(self.name):
            inner = self.turn.stored_window(window, self.raster.shape)
            return self.turn.apply(self.raster.read(inner))

    def missing(self, window: Window, stored: Array) -> Array | None:
        """Return which (h, w) pixels hold no data, given a window's `stored` values."""
        with decoding(self.name):
            inner = self.turn.stored_window(window, self.raster.shape)
            masked = self.raster.read_missing(inner)
        signs: list[Any] = [] if masked is None else [self.turn.apply(masked)]
        if stored.dtype.kind == "f":
            signs.append(~np.isfinite(stored).all(axis=2))
        if (no_data := self.raster.no_data) is not None:
            with np.errstate(over="ignore"):
                equal = stored == no_data
            # One band of a dark or a bright pixel can measure just that value.
            is_level = no_data == 0 or (no_data == 255 and stored.dtype == np.uint8)
            signs.append(equal.all(axis=2) if is_level else equal.any(axis=2))
        missing = np.logical_or.reduce(signs)
        return missing if missing.any() else None

    def read(self, window: Window | None = None) -> Samples:
        """Return a window's samples, or all."""
        if window is None:
            check_whole(self.shape, self.name, self.n_samples * self.dtype.itemsize)
            window = whole(self.shape)
        stored = self.stored(window)
        bands, opacity = self._shown(stored), None
        if self.has_alpha:
            bands, opacity = _split_alpha(bands, self.raster.alpha)
            stored = stored[..., : bands.shape[2]]
        if self._bands:
            if max(self._bands) >= bands.shape[2]:
                raise ValueError(
                    f"{self.name} has {bands.shape[2]} bands, so it lacks one of those "
                    "named. Python counts them from 0, and the command from 1."
                )
            bands = bands.take(self._bands, axis=2)
            stored = stored.take(self._bands, axis=2, mode="clip")
        return Samples(bands, self.missing(window, stored), opacity)

    def _colors(self, window: Window) -> Array:
        return self._shown(self.stored(window))

    def _shown(self, stored: Array) -> Array:
        """Look up a palette, widen samples of under 8 bits, and let white be high.

        `stored` is (h, w, n_samples).
        """
        raster = self.raster
        if raster.palette is not None:
            return raster.palette.take(stored[..., 0], axis=0, mode="clip")
        top = 1 if stored.dtype == bool else raster.full_scale
        if top and top < 255:
            levels = np.rint(np.arange(256).clip(max=top) * (255 / top))
            stored, top = levels.astype(np.uint8).take(stored.view(np.uint8)), 255
        if not raster.white_is_zero:
            return stored
        shown, grey = stored.copy(), stored[..., 0]
        if stored.dtype.kind == "f":
            shown[..., 0] = 1 - grey
        else:
            shown[..., 0] = top - grey if top else ~grey
        return shown


def survey(shape: tuple[int, int]) -> list[Window]:
    """Return windows of one size, spread evenly, that stand for a whole image."""
    spans = []
    for side in shape:
        if side <= _SURVEY_SIDE * _SURVEY_GRID:
            spans.append([slice(0, side)])
        else:
            starts = np.linspace(0, side - _SURVEY_SIDE, _SURVEY_GRID, dtype=int)
            spans.append(
                [slice(start, start + _SURVEY_SIDE) for start in starts.tolist()]
            )
    return list(product(*spans))


def opaque_value(alpha: Array) -> float:
    """Return the value that means opaque in a band of this type and range."""
    top = alpha.max()
    return (
        1 if alpha.dtype.kind == "f" and not top > 2 else 255 if top <= 255 else 65535
    )


def _is_transparency(band: Array, kind: Alpha) -> bool:
    """Tell an (h, w) band of transparency from one of, say, infrared.

    A measurement shows two signs: no pixel is opaque, and its values are grainy, where
    transparency is flat or fades evenly. If the format declares transparency, it takes
    both signs to overrule that.
    """
    opaque = opaque_value(band)
    if band.min() == band.max():
        return bool(0 <= band.max() <= opaque)
    between = (band != 0) & (band != opaque)
    steps = np.sign(np.diff(band.astype(np.float32), axis=1))
    turning = steps[:, 1:] * steps[:, :-1] < 0
    is_grainy = between.any() and np.count_nonzero(
        turning & minimum_filter(between, 5)[:, 1:-1]
    ) > _GRAINY_SHARE * np.count_nonzero(band)
    signs = is_grainy, not (band == opaque).any()
    return not (all(signs) if kind is Alpha.DECLARED else any(signs))


def _split_alpha(samples: Array, kind: Alpha) -> tuple[Array, Array | None]:
    """Split (h, w, n) samples into bands, and (h, w) opacity unless it is full."""
    bands, alpha = samples[..., :-1], samples[..., -1]
    if alpha.min() == (opaque := opaque_value(alpha)):
        return bands, None
    share = np.nan_to_num(alpha / np.float32(opaque)).clip(0, 1)
    if kind is Alpha.PREMULTIPLIED:
        bands = (
            (bands / share.clip(1e-6)[..., None]).clip(0, opaque).astype(bands.dtype)
        )
    return bands, np.rint(255 * share).astype(np.uint8)
