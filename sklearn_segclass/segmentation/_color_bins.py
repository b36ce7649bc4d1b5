"""Small regions of one colour, as cheaply as they come."""

import numpy as np

from sklearn_segclass._core.jit import kernel
from sklearn_segclass._core.typing import Array
from sklearn_segclass._core.validation import check_number, for_kernel
from sklearn_segclass.image import Cache, Segmentation
from sklearn_segclass.segmentation._base import Segmenter

_SAMPLED_ROWS = 32
_LEAST_SIDE = 2.0  # grey levels; each bin's three indices then fit in ten bits
_BRIGHTNESS = np.array([1, 2, 1], np.float32) / 4


class ColorBinSegmenter(Segmenter):
    """Sort the colours into a grid of bins, and split the bins into connected regions.

    It gives far too many regions, for a merger to start from, in a tenth of the time of
    :class:`ColorSegmenter`. The grid's axes are the brightness ``(r + 2g + b) / 4`` and
    the opponent colours ``r - g`` and ``b - (r + g) / 2``. Along the first, a bin spans

    ``bin_size * sqrt(contrast * roughness)``

    but at most the contrast; along the others, half as much. The contrast is the
    standard deviation of the brightness, and the roughness its mean step from one pixel
    to the next. So exposure does not matter, noise gets wide bins, and a flat drawing
    gets bins that keep all its colours apart.

    Parameters
    ----------
    bin_size : float, default=1.5
        Smaller bins follow fainter edges, and give more regions.
    image_shape : tuple or None, default=None
        The shape of one image, if `X` is a table of flattened ones.
    n_jobs : int or None, default=None
        Images to work on at once.
    cache : Cache or None, default=None
        Keeps what was worked out, for searches and other repeated calls.

    References
    ----------
    Y. Ohta, T. Kanade and T. Sakai, "Color information for region segmentation",
    Computer Graphics and Image Processing 13(3), 1980.

    Examples
    --------
    >>> from sklearn_segclass import ColorBinSegmenter
    >>> ColorBinSegmenter().predict([[[0, 3, 255, 250, 0]]])[0]
    array([[1, 1, 2, 2, 3]], dtype=int32)
    """

    def __init__(
        self,
        bin_size: float = 1.5,
        *,
        image_shape: tuple[int, ...] | None = None,
        n_jobs: int | None = None,
        cache: Cache | None = None,
    ) -> None:
        self.bin_size = bin_size
        self.image_shape = image_shape
        self.n_jobs = n_jobs
        self.cache = cache

    def check_parameters(self) -> None:
        check_number(self.bin_size, "bin_size", positive=True, most=255)

    def transform_one(self, record: Segmentation) -> Segmentation:
        image = record.image
        brightness = image[:: len(image) // _SAMPLED_ROWS | 1] @ _BRIGHTNESS
        contrast = brightness.std()
        roughness = abs(np.diff(brightness)).sum() / brightness.size
        side = min(self.bin_size * np.sqrt(contrast * roughness), contrast)
        bins = np.empty(image.shape[:2], np.int32)
        per_level = np.float32(1 / max(side, _LEAST_SIDE))
        _find_bins(for_kernel(image).ravel(), per_level, bins.ravel())
        return record.with_components(bins)


@kernel
def _find_bins(rgb: Array, per_level: np.float32, bins: Array) -> None:
    """Give (3 * n,) bytes their (n,) bins, with grey in the middle of a bin."""
    middle, quarter = np.float32(512.5), np.float32(0.25)
    for i in range(len(bins)):
        r, g = np.float32(rgb[3 * i]), np.float32(rgb[3 * i + 1])
        b = np.float32(rgb[3 * i + 2])
        brightness = np.int32(middle + per_level * quarter * (r + g + g + b))
        red_green = np.int32(middle + per_level * (r + r - g - g))
        blue_yellow = np.int32(middle + per_level * (b + b - r - g))
        bins[i] = brightness << 20 | red_green << 10 | blue_yellow
