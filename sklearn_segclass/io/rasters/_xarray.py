"""A DataArray of xarray, whose dimensions and attributes say what it holds."""

from typing import Any

import numpy as np

from sklearn_segclass.io.rasters._band_names import true_names
from sklearn_segclass.io.rasters._raster import ArrayRaster, Calibration

_BAND_DIMENSIONS = frozenset([
    "band", "bands", "c", "channel", "channels", "rgb", "s", "variable", "wavelength",
])  # fmt: skip
_PLANE_DIMENSIONS = frozenset([
    "col", "column", "lat", "latitude", "lon", "longitude", "row", "x", "y",
])  # fmt: skip
_STACK_DIMENSIONS = frozenset(["t", "time", "z"])


def is_data_array(value: Any) -> bool:
    """Tell a DataArray, without importing xarray."""
    return all(hasattr(value, name) for name in ("dims", "coords", "dtype"))


class LabelledRaster(ArrayRaster):
    """Coordinates name the bands, and attributes are those of CF and rioxarray."""

    def __init__(self, values: Any, name: str, kinds: str) -> None:
        values = _with_bands_last(values, name)
        super().__init__(values, name, kinds)
        n_bands, attributes = self.shape[2], values.attrs
        if values.ndim == 3 and values.dims[2] in values.coords:
            self.band_names = true_names(values[values.dims[2]].values.tolist())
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


def _with_bands_last(values: Any, name: str) -> Any:
    """Order a DataArray by the names of its dimensions, as far as they tell."""
    names = {dimension: str(dimension).lower() for dimension in values.dims}
    others = [d for d in values.dims if names[d] not in _PLANE_DIMENSIONS]
    if values.ndim - len(others) != 2:
        others = [d for d in others if names[d] in _BAND_DIMENSIONS | _STACK_DIMENSIONS]
    for dimension in others:
        is_stack = names[dimension] in _STACK_DIMENSIONS
        length = values.sizes[dimension]
        if length == 1 and (is_stack or values.ndim > 3):
            values = values.squeeze(dimension)
        elif is_stack:
            raise ValueError(
                f"{name} is a stack of {length} images along {dimension!r}. Pass each "
                "as an image of its own or, if they are bands, rename it to 'band'."
            )
    return values.transpose(..., *(d for d in others if d in values.dims))
