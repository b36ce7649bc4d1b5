"""An open image taken for a photo: by a viewer, or by a model of colours."""

import numpy as np

from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.io.rasters._alpha import looks_transparent, marks_missing
from sklearn_segclass.io.rasters._raster import Alpha
from sklearn_segclass.io.rasters._samples import OpenImage, Samples


class ColorImage(OpenImage):
    """The measurements for a model of grey or RGB, to which a further band is no use.

    So that band is transparency if it is plainly a mask, or if the format says so.
    """

    def _is_alpha(self, band: int) -> bool:
        if self._palette is not None:
            return True
        kind, samples = self.raster.alpha, self._surveyed()
        if marks_missing(samples, band, kind):
            return True
        is_declared = kind in (Alpha.DECLARED, Alpha.PREMULTIPLIED)
        return is_declared and looks_transparent(samples[..., band], kind)


class ShownImage(ColorImage):
    """Lookup tables are applied, white is high, and a photo may fade to any degree."""

    def read(self, window: Window | None = None) -> Samples:
        """Return a window's samples, or all. Transparent pixels are not missing."""
        return self._read(window)

    def as_measured(self) -> OpenImage:
        measured = OpenImage(self.raster, self.name, self._reading)
        is_alike = (
            not self.raster.white_is_zero
            and measured.n_samples == self.n_samples
            and measured.band_indices == self.band_indices
            and measured.has_alpha == self.has_alpha
        )
        return self if is_alike else measured

    @property
    def _palette(self) -> Array | None:
        bands = self._reading.bands or ()
        is_one_band = bands and all(isinstance(b, str) or b == 0 for b in bands)
        return super()._palette if is_one_band else self.raster.palette

    def _is_alpha(self, band: int) -> bool:
        if super()._is_alpha(band):
            return True
        kind = self.raster.alpha
        if kind not in (Alpha.PERHAPS, Alpha.TAGGED):
            return False
        alpha = self._surveyed()[..., band]
        return self._may_be_photo(alpha) and looks_transparent(alpha, kind)

    def _may_be_photo(self, alpha: Array) -> bool:
        """Tell whether nothing speaks for bands, where no format vouches for alpha."""
        raster = self.raster
        if self._reading.bands or raster.place or raster.band_names:
            return False
        if self.n_samples == 2:
            return raster.alpha is Alpha.TAGGED
        is_blank_channel = alpha.dtype != np.uint8 and not alpha.any()
        is_rgba = self.n_samples == 4 and raster.alpha_band in (-1, 3)
        return is_rgba and not is_blank_channel

    def _values(self, stored: Array) -> Array:
        values = super()._values(stored)
        if not self.raster.white_is_zero or self._palette is not None:
            return values
        shown, grey, top = values.copy(), values[..., 0], self.raster.full_scale
        if values.dtype.kind == "f":
            shown[..., 0] = 1 - grey
        else:
            shown[..., 0] = top - grey if top and top > 255 else ~grey
        return shown
