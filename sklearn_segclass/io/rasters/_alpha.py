"""Whether a band that may be transparency is a mask, and taking it from the others."""

import numpy as np
from scipy.ndimage import minimum_filter

from sklearn_segclass._core.typing import Array
from sklearn_segclass.io.rasters._raster import Alpha

_OPAQUE_PER_SOFT = 4  # the least pixels within a mask for each on its soft edge
_GRAINY_SHARE = 0.05


def marks_missing(samples: Array, band: int, kind: Alpha) -> bool:
    """Tell whether a band of (h, w, n) samples plainly marks where the others hold.

    Its pixels must be clear or opaque, but for a soft edge. A format in which alpha is
    never a default gets the benefit of a wider edge, and of one even opacity.
    """
    alpha = samples[..., band]
    opaque = _opaque_value(alpha, kind)
    n_opaque = np.count_nonzero(alpha == opaque)
    n_clear = np.count_nonzero(alpha == 0)
    n_soft = alpha.size - n_opaque - n_clear
    if n_clear == alpha.size:  # an empty tile, unless other bands show something
        return bool((samples == samples[0, 0]).all())
    if kind in (Alpha.DECLARED, Alpha.PREMULTIPLIED):
        return bool(n_soft <= n_opaque or alpha.min() == alpha.max())
    if n_clear == 0:
        return bool(n_soft == 0)
    return bool(n_soft * _OPAQUE_PER_SOFT <= n_opaque)


def looks_transparent(band: Array, kind: Alpha) -> bool:
    """Tell whether a photo is to be shown through its (h, w) last band.

    A measurement shows two signs: no pixel is opaque, and its values are grainy, where
    transparency is flat or fades evenly. If the format declares transparency, it takes
    both signs to overrule that.
    """
    opaque = _opaque_value(band, kind)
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


def split_alpha(bands: Array, alpha: Array, kind: Alpha) -> tuple[Array, Array | None]:
    """Return (h, w, n) bands free of their alpha, and the opacity unless it is full."""
    opaque = _opaque_value(alpha, kind)
    if alpha.min() == opaque:
        return bands, None
    share = np.nan_to_num(alpha / np.float32(opaque)).clip(0, 1)
    if kind is Alpha.PREMULTIPLIED:
        undone = bands / share.clip(1e-6)[..., None]
        bands = undone.clip(0, opaque).astype(bands.dtype)
    return bands, np.rint(255 * share).astype(np.uint8)


def _opaque_value(alpha: Array, kind: Alpha) -> float:
    """Return the value that means opaque in a band of this type and range."""
    top = alpha.max()
    if alpha.dtype.kind == "f" and not top > 2:
        return 1
    if kind is Alpha.TAGGED and top == 32767:  # as gdalwarp writes it in int16
        return 32767
    return 255 if top <= 255 else 65535
