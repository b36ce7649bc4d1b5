"""An opened image as it is stored, whatever holds it."""

import enum
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from sklearn_segclass._core.typing import Array, Shape, Window
from sklearn_segclass.io.geo._place import Place
from sklearn_segclass.io.rasters._axes import Layout
from sklearn_segclass.io.rasters._pixel_size import PixelSize
from sklearn_segclass.io.rasters._turn import Turn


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
