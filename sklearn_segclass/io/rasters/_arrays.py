"""The raster of an array, in memory or computed as it is sliced."""

import copy
from typing import Any, Self

import numpy as np

from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.io.rasters._axes import AS_STATED, UNNAMED, Layout, Picking
from sklearn_segclass.io.rasters._limits import check_shape
from sklearn_segclass.io.rasters._raster import Alpha, Raster


class ArrayRaster(Raster):
    """An array, or anything that is sliced like one: a memory map, Zarr or Dask."""

    layout: Layout
    _last_mask: tuple[Window | None, Array | None]

    def __init__(self, values: Any, name: str, picking: Picking = AS_STATED) -> None:
        if not isinstance(getattr(values, "dtype", None), np.dtype):
            try:
                values = np.asarray(values)
            except ValueError:
                raise ValueError(f"{name} has rows of different lengths.") from None
        check_type(values.dtype, name, may_be_text=True)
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
        if self.layout.is_single_plane and self.shape[-1] in (2, 4):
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


def check_type(dtype: np.dtype[Any], name: str, may_be_text: bool = False) -> None:
    """Require real numbers. A mask may hold the names of its classes instead."""
    if dtype.kind not in ("biufU" if may_be_text else "biuf"):
        raise ValueError(
            f"{name} must be a path, a PIL image or an array of real numbers; "
            f"it holds {dtype}."
        )
