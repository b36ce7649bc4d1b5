"""A DataArray of xarray, whose dimensions and attributes say what it holds."""

from typing import Any

import numpy as np

from sklearn_segclass.io.rasters._arrays import ArrayRaster
from sklearn_segclass.io.rasters._axes import UNNAMED
from sklearn_segclass.io.rasters._band_names import true_names
from sklearn_segclass.io.rasters._pixel_size import (
    MICRONS,
    PixelSize,
    in_microns,
    microns_in,
)
from sklearn_segclass.io.rasters._raster import Calibration

_NAMES_OF_AXES = {
    "T": ("frame", "t", "time"),
    "Z": ("depth", "plane", "pln", "slice", "z"),
    "Y": ("lat", "latitude", "row", "y"),
    "X": ("col", "column", "lon", "longitude", "x"),
    "C": ("band", "bands", "c", "channel", "channels", "variable", "wavelength"),
    "S": ("rgb", "s"),
}
_AXES = {name: axis for axis, names in _NAMES_OF_AXES.items() for name in names}
_UNEVEN = 0.01  # of a step; coordinates that stray further give no spacing


def is_data_array(value: Any) -> bool:
    """Tell a DataArray, without importing xarray."""
    return all(hasattr(value, name) for name in ("dims", "coords", "dtype"))


class XarrayRaster(ArrayRaster):
    """Coordinates name the bands and give the spacing; attributes are those of CF."""

    def stated_axes(self) -> str:
        """Tell the axes by their names, and any that remain by their order."""
        lengths = self.values.shape
        axes = [_AXES.get(str(name).lower(), UNNAMED) for name in self.values.dims]
        known = {axis for axis, n in zip(axes, lengths, strict=True) if n > 1}
        plane = [i for i, axis in enumerate(axes) if axis in "YX"]
        if len(plane) != 2:
            plane = [i for i, axis in enumerate(axes) if axis in "YX" + UNNAMED]
        if len(plane) != 2:
            return "".join(axes) if known & {"Z", "T"} else super().stated_axes()
        if not {"Z", "Y", "X"} <= known:  # a plane is taken as it lies
            axes[plane[0]], axes[plane[1]] = "Y", "X"
        stated = "".join(axes)
        is_bands = not known & set("TZCS")
        return stated.replace(UNNAMED, "C") if is_bands else stated

    def describe(self) -> None:
        super().describe()
        values, n_bands = self.values, self.shape[-1]
        attributes = values.attrs
        dimensions = dict(zip(self.layout.axes, values.dims, strict=True))
        self.pixel_size = _spacing(values, [dimensions[a] for a in self.layout.spatial])
        self.band_names = None
        along = dimensions.get("C", dimensions.get("S"))
        if along in values.coords and values.sizes[along] == n_bands:
            self.band_names = true_names(values[along].values.tolist())
        long_names = np.ravel(attributes.get("long_name", ())).tolist()
        if 1 < len(long_names) == n_bands and not self.band_names:
            self.band_names = true_names(long_names)

        def per_band(key: str, otherwise: Any) -> tuple[Any, ...]:
            return tuple(np.resize(attributes.get(key, otherwise), n_bands).tolist())

        self.calibration = Calibration.of(
            per_band("scales", attributes.get("scale_factor", 1)),
            per_band("offsets", attributes.get("add_offset", 0)),
        )
        self.is_calibrated = any(per_band("units", None))
        if attributes.get("_FillValue") is not None:
            self.no_data = per_band("_FillValue", None)


def _spacing(values: Any, dimensions: list[Any]) -> PixelSize | None:
    """Return the steps of even coordinates. Those of a stack need state no unit."""
    if "spatial_ref" in values.coords:  # a map's units need not be those on the ground
        return None
    sides, units = [], []
    for dimension in dimensions:
        if dimension not in values.coords or values[dimension].dtype.kind not in "iuf":
            return None
        steps = np.diff(values[dimension].values.astype(float))
        if not len(steps) or np.ptp(steps) > _UNEVEN * abs(steps.mean()):
            return None
        sides.append(abs(float(steps.mean())))
        units.append(values[dimension].attrs.get("units", ""))
    if len(sides) == 3 and not any(units) and set(sides) != {1}:
        units = [MICRONS] * 3
    is_length = all(microns_in(str(unit)) for unit in units)
    return in_microns(sides, units) if is_length else None
