"""An open image as the models of formats 1 to 4 learnt to see it.

They measured what a viewer shows, took any band that looked like transparency for it,
and knew neither a scale and offset nor what sidecars say of the values.
"""

import numpy as np

from sklearn_segclass._core.typing import Array
from sklearn_segclass.io.rasters._alpha import looks_transparent
from sklearn_segclass.io.rasters._raster import Alpha, Raster
from sklearn_segclass.io.rasters._shown import ShownImage
from sklearn_segclass.io.rasters._tiff import TiffRaster
from sklearn_segclass.io.rasters._tiff_tags import no_data


class FormerImage(ShownImage):
    """Its raster must have been opened with ``is_former``."""

    @property
    def is_calibrated(self) -> bool:
        return False

    def as_measured(self) -> "FormerImage":
        return self

    @property
    def _palette(self) -> Array | None:
        return self.raster.palette

    @property
    def _calibration(self) -> None:
        return None

    def _is_alpha(self, band: int) -> bool:
        if self._palette is not None:
            return True
        if self.n_samples not in (2, 4) or band != self.n_samples - 1:
            return False
        return looks_transparent(self._surveyed()[..., -1], self.raster.alpha)

    def _is_no_data(self, band: Array, value: float) -> Array:
        with np.errstate(over="ignore"):
            return np.equal(band, value)


def read_former_tags(raster: Raster) -> None:
    """Take a TIFF's alpha and no-data value from its own tags, to the letter."""
    if not isinstance(raster, TiffRaster):
        return
    if len(raster.page.extrasamples) != 1:
        raster.alpha = Alpha.NO
    elif raster.alpha is Alpha.TAGGED:
        raster.alpha = Alpha.PERHAPS
    raster.no_data = no_data(raster.page, raster.shape[-1])
