"""An opened image as it is stored, whatever holds it."""

import enum
from typing import Any, NamedTuple

import numpy as np

from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.io.geo._place import Place
from sklearn_segclass.io.rasters._limits import check_shape
from sklearn_segclass.io.rasters._pixel_size import PixelSize as PixelSize

# For each EXIF orientation: whether to transpose, and then to reverse rows and columns.
_TURNS = {
    1: (False, False, False), 2: (False, False, True), 3: (False, True, True),
    4: (False, True, False), 5: (True, False, False), 6: (True, False, True),
    7: (True, True, True), 8: (True, True, False),
}  # fmt: skip


class Alpha(enum.Enum):
    """What the container says of the last sample."""

    NO = enum.auto()
    PERHAPS = enum.auto()  # an array; or a TIFF, whose writers tag any fourth band so
    DECLARED = enum.auto()
    PREMULTIPLIED = enum.auto()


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
    full_scale : int or None
        The largest value, where that is not the largest of the sample type.
    no_data : float or None
        The value that marks a pixel as missing.
    geotags : tuple
        The TIFF tags that place it on a map, as tifffile's ``extratags``.
    """

    shape: tuple[int, int, int]
    dtype: np.dtype[Any]
    alpha = Alpha.NO
    palette: Array | None = None
    full_scale: int | None = None
    white_is_zero = False
    is_keyed = False  # its transparency only marks one of the stored values
    has_gaps = False  # it was placed on another grid, which it need not cover
    no_data: float | None = None
    geotags: tuple[tuple[Any, ...], ...] = ()
    place: Place | None = None
    pixel_size: PixelSize | None = None
    band_names: tuple[str, ...] | None = None
    is_calibrated = False

    def read(self, window: Window) -> Array:
        """Return (h, w, n_samples) values."""
        raise NotImplementedError

    def read_missing(self, window: Window) -> Array | None:
        """Return (h, w) booleans, if a mask of missing pixels is stored beside them."""
        return None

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

    def read(self, window: Window) -> Array:
        return np.atleast_3d(np.asarray(self.values[window], self.dtype))

    def read_missing(self, window: Window) -> Array | None:
        if not isinstance(self.values, np.ma.MaskedArray):
            return None
        masked = np.atleast_3d(np.ma.getmaskarray(self.values[window]))
        return np.asarray(masked.any(axis=2))
