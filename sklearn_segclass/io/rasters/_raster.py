"""An opened image as it is stored, whatever holds it."""

import enum
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.io.geo._place import Place
from sklearn_segclass.io.rasters._limits import check_shape
from sklearn_segclass.io.rasters._pixel_size import PixelSize

# For each EXIF orientation: whether to transpose, and then to reverse rows and columns.
_TURNS = {
    1: (False, False, False), 2: (False, False, True), 3: (False, True, True),
    4: (False, True, False), 5: (True, False, False), 6: (True, False, True),
    7: (True, True, True), 8: (True, True, False),
}  # fmt: skip


class Alpha(enum.Enum):
    """What the container says of a sample that may be transparency."""

    NO = enum.auto()
    PERHAPS = enum.auto()  # nothing, but there are as many samples as RGBA or LA has
    TAGGED = enum.auto()  # as GDAL and tifffile also tag any fourth band of bytes
    DECLARED = enum.auto()
    PREMULTIPLIED = enum.auto()


class Calibration(NamedTuple):
    """Each band's scale and offset, which lead from stored values to true ones."""

    scales: tuple[float, ...]
    offsets: tuple[float, ...]

    @classmethod
    def of(
        cls, scales: Sequence[float], offsets: Sequence[float]
    ) -> "Calibration | None":
        """Return None if they would change nothing, or are broken."""
        changes = any(scale != 1 for scale in scales) or any(offsets)
        is_sound = all(scales) and np.isfinite([*scales, *offsets]).all()
        return cls(tuple(scales), tuple(offsets)) if changes and is_sound else None

    def applied(self, stored: Array, bands: Sequence[int], dtype: Any) -> Array:
        """Return the true values of (h, w, len(bands)) stored ones.

        They are rounded only once, so that two encodings of a scene give the same.
        """
        values = np.empty(stored.shape, dtype)
        with np.errstate(over="ignore", invalid="ignore"):
            for k, band in enumerate(bands):
                scaled = np.multiply(stored[..., k], self.scales[band], dtype=float)
                values[..., k] = scaled + self.offsets[band]
        return values


class Turn(NamedTuple):
    """How stored pixels are brought upright."""

    transposes: bool
    reverses_rows: bool
    reverses_columns: bool

    @classmethod
    def of(cls, orientation: Any) -> "Turn":
        """Read an orientation tag; a meaningless one turns nothing."""
        return cls(*_TURNS[orientation if orientation in range(1, 9) else 1])

    def undone(self) -> "Turn":
        """Return the turn that leads back."""
        return Turn(True, self[2], self[1]) if self.transposes else self

    def shape(self, stored: tuple[int, ...]) -> tuple[int, int]:
        """Return the height and width after the turn."""
        return (stored[1], stored[0]) if self.transposes else (stored[0], stored[1])

    def apply(self, stored: Array) -> Array:
        """Return a turned view of (h, w, ...) values."""
        values = stored.swapaxes(0, 1) if self.transposes else stored
        return values[:: 1 - 2 * self.reverses_rows, :: 1 - 2 * self.reverses_columns]

    def stored_window(self, window: Window, stored: tuple[int, ...]) -> Window:
        """Return where a window of the turned image lies in the stored one."""
        rows, columns = (
            slice(side - span.stop, side - span.start) if reverses else span
            for span, side, reverses in zip(
                window, self.shape(stored), self[1:], strict=True
            )
        )
        return (columns, rows) if self.transposes else (rows, columns)


class Raster:
    """Stored samples that can be read by window, and what the container says of them.

    Attributes
    ----------
    shape : (int, int, int)
        The stored height, width and number of samples.
    palette : uint8 ndarray of shape (n_colors, 3 or 4) or None
        If the one sample is an index.
    has_lookup_table : bool
        Whether the palette only shows values that have a meaning of their own.
    full_scale : int or None
        The largest value, where that is not the largest of the sample type.
    no_data : tuple or None
        For each sample, the value that marks a pixel as missing, or None.
    band_names : tuple or None
        For each sample, its name or None.
    is_calibrated : bool
        Whether the values have a unit, even without a `calibration`.
    """

    shape: tuple[int, int, int]
    dtype: np.dtype[Any]
    alpha = Alpha.NO
    alpha_band = -1
    palette: Array | None = None
    has_lookup_table = False
    full_scale: int | None = None
    white_is_zero = False
    is_keyed = False  # its transparency only marks one of the stored values
    has_gaps = False  # it was placed on another grid, which it need not cover
    no_data: tuple[float | None, ...] | None = None
    read_gdal_mask: Callable[[Window], Array] | None = None
    place: Place | None = None
    pixel_size: PixelSize | None = None
    band_names: tuple[str | None, ...] | None = None
    calibration: Calibration | None = None
    is_calibrated = False

    def read(self, window: Window) -> Array:
        """Return (h, w, n_samples) values."""
        raise NotImplementedError

    def read_missing(self, window: Window) -> Array | None:
        """Return (h, w) booleans, if a mask of missing pixels is stored beside them."""
        return self.read_gdal_mask(window) if self.read_gdal_mask else None

    def turn(self) -> Turn:
        """Return what the orientation tag asks for."""
        return Turn.of(1)

    def is_lossy(self) -> bool:
        """Tell whether the compression may have changed values."""
        return False


class ArrayRaster(Raster):
    """An array, or anything that is sliced like one: a memory map, Zarr or Dask."""

    def __init__(self, values: Any, name: str, kinds: str = "biuf") -> None:
        if not isinstance(getattr(values, "dtype", None), np.dtype):
            try:
                values = np.asarray(values)
            except ValueError:
                raise ValueError(f"{name} has rows of different lengths.") from None
        if values.dtype == object and "O" in kinds:
            values = np.array(values.tolist())
        if values.dtype.kind not in kinds:
            raise ValueError(
                f"{name} must be a path, a PIL image or an array of real numbers; "
                f"it holds {values.dtype}."
            )
        check_shape(tuple(values.shape), name)
        self.values, self.dtype = values, values.dtype.newbyteorder("=")
        height, width, *bands = values.shape
        self.shape = height, width, bands[0] if bands else 1
        self.alpha = Alpha.PERHAPS if self.shape[2] in (2, 4) else Alpha.NO
        self._last_mask: tuple[Window | None, Array | None] = None, None

    def read(self, window: Window) -> Array:
        part = self._part(window)
        # A lazy array would compute its values again to tell their mask.
        self._last_mask = window, _mask_of(part)
        return np.atleast_3d(np.asarray(part, self.dtype))

    def read_missing(self, window: Window) -> Array | None:
        last_window, mask = self._last_mask
        return mask if window == last_window else _mask_of(self._part(window))

    def _part(self, window: Window) -> Any:
        part = self.values[window]
        return part.compute() if hasattr(part, "compute") else part


def _mask_of(part: Any) -> Array | None:
    if not isinstance(part, np.ma.MaskedArray):
        return None
    return np.asarray(np.atleast_3d(np.ma.getmaskarray(part)).any(axis=2))
