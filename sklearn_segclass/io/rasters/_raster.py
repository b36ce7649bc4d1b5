"""An opened image as it is stored, whatever holds it."""

import copy
import enum
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from sklearn_segclass._core.typing import Array, Shape, Window
from sklearn_segclass.io.geo._place import Place
from sklearn_segclass.io.rasters._axes import AS_STATED, UNNAMED, Layout, Picking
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

    def shape(self, stored: Shape) -> Shape:
        """Return a spatial shape after the turn. A stack is never turned."""
        return stored[::-1] if self.transposes else stored

    def apply(self, stored: Array) -> Array:
        """Return a turned view of (h, w, ...) values."""
        values = stored.swapaxes(0, 1) if self.transposes else stored
        return values[:: 1 - 2 * self.reverses_rows, :: 1 - 2 * self.reverses_columns]

    def stored_window(self, window: Window, stored: Shape) -> Window:
        """Return where a window of the turned image lies in the stored one."""
        if not any(self):
            return window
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
    shape : tuple of int
        The stored height, width and number of samples; in a stack, the depth first.
    layout : Layout or None
        The stored axes and the frame that is read, in a format that can hold stacks.
    palette : uint8 ndarray of shape (n_colors, 3 or 4) or None
        If the one sample is an index.
    has_lookup_table : bool
        Whether the palette only shows values that have a meaning of their own.
    full_scale : int or None
        The largest value, where that is not the largest of the sample type.
    no_data : tuple or None
        For each sample, the value that marks a pixel as missing, or None.
    stated_unit : str or None
        The file's own unit for the `pixel_size`, which is in µm.
    frame_interval : (float, str) or None
        The time from one frame to the next, and its unit.
    band_names : tuple or None
        For each sample, its name or None.
    is_calibrated : bool
        Whether the values have a unit, even without a `calibration`.
    """

    shape: Shape
    layout: Layout | None = None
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
    stated_unit: str | None = None
    frame_interval: tuple[float, str] | None = None
    is_ome = False
    is_bare = False  # whether its axes are (H, W, bands) only for want of names
    band_names: tuple[str | None, ...] | None = None
    calibration: Calibration | None = None
    is_calibrated = False

    def read(self, window: Window) -> Array:
        """Return (*spatial, n_samples) values."""
        raise NotImplementedError

    def read_missing(self, window: Window) -> Array | None:
        """Return booleans, if a mask of missing pixels is stored beside them."""
        return self.read_gdal_mask(window) if self.read_gdal_mask else None

    def turn(self) -> Turn:
        """Return what the orientation tag asks for."""
        return Turn.of(1)

    def is_lossy(self) -> bool:
        """Tell whether the compression may have changed values."""
        return False


class ArrayRaster(Raster):
    """An array, or anything that is sliced like one: a memory map, Zarr or Dask."""

    layout: Layout
    _last_mask: tuple[Window | None, Array | None]

    def __init__(
        self, values: Any, name: str, kinds: str = "biuf", picking: Picking = AS_STATED
    ) -> None:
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
        self.values, self.dtype = values, values.dtype.newbyteorder("=")
        self._lay_out(name, picking)

    def __getstate__(self) -> dict[str, Any]:
        """Leave out what reading changes, so that a cache knows the array again."""
        return self.__dict__ | {"_last_mask": (None, None)}

    def picked(self, name: str, picking: Picking) -> Self:
        """Return the same values, with other axes or at another frame."""
        other = copy.copy(self)
        other._lay_out(name, picking)
        return other

    def read(self, window: Window) -> Array:
        part = self._part(window)
        # A lazy array would compute its values again to tell their mask.
        self._last_mask = window, self._mask_of(part)
        return self.layout.arranged(np.asarray(part, self.dtype))

    def read_missing(self, window: Window) -> Array | None:
        last_window, mask = self._last_mask
        return mask if window == last_window else self._mask_of(self._part(window))

    def stated_axes(self) -> str:
        """Return what the container calls its axes."""
        n_axes = len(self.values.shape)
        return "YX" if n_axes == 2 else UNNAMED * n_axes

    def describe(self) -> None:
        """Set what the container says of the samples, once their axes are known."""
        if self.layout.is_plain and self.shape[-1] in (2, 4):
            self.alpha = Alpha.PERHAPS

    def _lay_out(self, name: str, picking: Picking) -> None:
        stated, shape = self.stated_axes(), tuple(self.values.shape)
        picked = picking.naming(stated, shape) if picking.naming else None
        self.is_bare = set(stated) <= {UNNAMED} and picked is None
        if self.is_bare:
            check_shape(shape, name)
        usual = "YXC" if self.is_bare else ""
        self.layout = Layout.of(stated, shape, name, picking, usual)
        self.shape, self.alpha = self.layout.shape, Alpha.NO
        self._last_mask = None, None
        self.describe()

    def _part(self, window: Window) -> Any:
        part = self.values[self.layout.key(window)]
        return part.compute() if hasattr(part, "compute") else part

    def _mask_of(self, part: Any) -> Array | None:
        if not isinstance(part, np.ma.MaskedArray):
            return None
        return np.asarray(self.layout.arranged(np.ma.getmaskarray(part)).any(axis=-1))
