"""The 8-bit RGB view of an image's samples, for the steps that work on colour."""

import math

import numpy as np
from PIL import Image

from sklearn_segclass._core.typing import Array
from sklearn_segclass.io.rasters._levels import LevelScale, to_bytes
from sklearn_segclass.io.rasters._samples import Samples

MOST_COLOR_BANDS = 3
# Two bands are shown in magenta and green, as microscopists do.
_SHOWN_AS_RGB = {1: [0, 0, 0], 2: [0, 1, 0]}


def check_colors(samples: Samples, name: str, fills_missing: bool = False) -> None:
    """Refuse samples that have no RGB view."""
    *shape, n_bands = samples.bands.shape
    if n_bands > MOST_COLOR_BANDS and len(shape) == 2 and shape[0] <= 4:
        raise ValueError(
            f"{name} has shape {samples.bands.shape}, which means {n_bands} channels. "
            "If it is channel-first, use np.moveaxis(image, 0, -1); or else name three "
            "with bands=(0, 1, 2)."
        )
    if n_bands > MOST_COLOR_BANDS:
        raise ValueError(
            f"{name} has {n_bands} channels of measurements, and this step works on "
            "colour. Name the three bands that are red, green and blue: "
            "bands=(0, 1, 2) in read_image or in the pipeline's first step, or the "
            "command's --bands 1,2,3. The pixel labeler takes them all."
        )
    if samples.missing is not None and not fills_missing:
        values = samples.bands[samples.missing]
        mark = "no-data"
        if not np.isfinite(values).all():
            mark = "NaN" if np.isnan(values).any() else "infinity"
        raise ValueError(
            f"{name} contains {mark} in {len(values):,} of {math.prod(shape):,} "
            "pixels, and this step cannot use missing pixels. Fill them in, as "
            "np.nan_to_num does, or use the pixel labeler, which leaves them "
            "unlabelled."
        )


def visible_pixels(samples: Samples) -> Array:
    """Return the (n_pixels, n_bands) samples that count towards an image's levels."""
    absent = samples.absent()
    if absent is not None:
        return samples.bands[~absent]
    return samples.bands.reshape(-1, samples.bands.shape[-1])


def to_rgb(samples: Samples, scale: LevelScale) -> Array:
    """Return (H, W, 3) bytes, white where pixels are transparent or missing."""
    pixels, missing, opacity = samples
    pixels = to_bytes(pixels, scale)
    if pixels.shape[-1] in _SHOWN_AS_RGB:
        pixels = pixels.take(_SHOWN_AS_RGB[pixels.shape[-1]], axis=-1)
    if missing is not None:
        opacity = np.where(missing, np.uint8(0), 255 if opacity is None else opacity)
    if opacity is not None:
        rows = pixels.reshape(-1, *pixels.shape[-2:])  # of all planes, in a stack
        mask = Image.fromarray(opacity.reshape(rows.shape[:2]))
        canvas = Image.new("RGB", mask.size, "white")
        canvas.paste(Image.fromarray(rows), mask=mask)
        pixels = np.asarray(canvas).reshape(pixels.shape)
    return pixels
