"""Small regions of one colour, as cheaply as they come."""

import math
from types import MappingProxyType

import numpy as np

from sklearn_segclass._core.jit import kernel
from sklearn_segclass._core.rows import look_up
from sklearn_segclass._core.typing import Array
from sklearn_segclass._core.validation import check_number, for_kernel
from sklearn_segclass.grid.label_maps import connected_components
from sklearn_segclass.image import Cache, Segmentation
from sklearn_segclass.segmentation._base import Segmenter

_SAMPLED_ROWS = 32
_BRIGHTNESS = np.array([1, 2, 1], np.float32) / 4

# A bin is one integer, with ten bits for its index along each axis. Clearing the last
# bit of all three gives the bin of twice the side that holds it.
_LEAST_SIDE = 2.0  # grey levels; the indices then fit
_ZERO = 512  # the index of black, and of grey on the colour axes
_LAST_BITS = 1 << 20 | 1 << 10 | 1
_MOST_HALVINGS = 3

_LARGE_AREA = 500  # pixels; a smaller region tells too little of its own contrast
_ROW_STEP = 4  # between the rows on which regions are measured
_COUNT, _SUM, _SQUARES, _STEPS, _N_SUMS = range(5)


class ColorBinSegmenter(Segmenter):
    """Sort the colours into a grid of bins, and split the bins into connected regions.

    It gives far too many regions, for a merger to start from, in a fraction of the time
    of :class:`ColorSegmenter`. The grid's axes are the brightness ``(r + 2g + b) / 4``
    and the opponent colours ``r - g`` and ``b - (r + g) / 2``. Along the first, a bin
    spans

    ``bin_size * sqrt(contrast * roughness)``

    but at most the contrast; along the others, half as much. The contrast is the
    standard deviation of the brightness, and the roughness its mean step from one pixel
    to the next. So exposure does not matter, noise gets wide bins, and a flat drawing
    gets bins that keep all its colours apart.

    Shade, haze or a white wall may fill one bin, and hide faint edges in it. So each
    large region is then split again, by bins that suit its own contrast and roughness.

    Parameters
    ----------
    bin_size : float, default=2.0
        Smaller bins give more regions, above all in textures.
    local_bin_size : float or None, default=3.0
        The same factor within a region of over 500 pixels, whose bins are halved up to
        three times to come near it. Smaller bins follow fainter edges. None keeps one
        size of bin for the whole image.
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

    R. Ohlander, K. Price and D. R. Reddy, "Picture segmentation using a recursive
    region splitting method", Computer Graphics and Image Processing 8(3), 1978.

    Examples
    --------
    >>> from sklearn_segclass import ColorBinSegmenter
    >>> ColorBinSegmenter().predict([[[0, 3, 255, 250, 0]]])[0]
    array([[1, 1, 2, 2, 3]], dtype=int32)
    """

    former_defaults = MappingProxyType({"local_bin_size": None})

    def __init__(
        self,
        bin_size: float = 2.0,
        *,
        local_bin_size: float | None = 3.0,
        image_shape: tuple[int, ...] | None = None,
        n_jobs: int | None = None,
        cache: Cache | None = None,
    ) -> None:
        self.bin_size = bin_size
        self.local_bin_size = local_bin_size
        self.image_shape = image_shape
        self.n_jobs = n_jobs
        self.cache = cache

    def check_parameters(self) -> None:
        check_number(self.bin_size, "bin_size", positive=True, most=255)
        if self.local_bin_size is not None:
            check_number(self.local_bin_size, "local_bin_size", positive=True, most=255)

    def transform_one(self, record: Segmentation) -> Segmentation:
        image = for_kernel(record.image)
        side = _side_for(image, self.bin_size)
        if self.local_bin_size is None:
            return record.with_components(_bins(image, side, grey=0.5))
        return record.with_components(_local_bins(image, side, self.local_bin_size))


def _side_for(image: Array, bin_size: float) -> float:
    """Return the span of a bin, in grey levels, that suits a whole (h, w, 3) image."""
    brightness = image[:: len(image) // _SAMPLED_ROWS | 1] @ _BRIGHTNESS
    contrast = brightness.std()
    roughness = abs(np.diff(brightness)).sum() / brightness.size
    return max(min(bin_size * np.sqrt(contrast * roughness), contrast), _LEAST_SIDE)


def _bins(image: Array, side: float, grey: float) -> Array:
    """Return the (h, w) bins of an image. Grey lies `grey` bins along each axis."""
    bins = np.empty(image.shape[:2], np.int32)
    origin = np.float32(_ZERO + grey)
    _find_bins(image.ravel(), np.float32(1 / side), origin, bins.ravel())
    return bins


def _local_bins(image: Array, side: float, bin_size: float) -> Array:
    """Return (h, w) bins that span `side`, or less in large and smooth regions."""
    depth = min(int(math.log2(side / _LEAST_SIDE)), _MOST_HALVINGS)
    # A third of the way along the widest bin is a third from an edge in all its halves.
    finest = _bins(image, side / 2**depth, grey=2**depth / 3)
    kept_bits = ~(_LAST_BITS * (2 ** np.arange(depth, -1, -1, dtype=np.int32) - 1))
    labels, n_regions = connected_components(finest & kept_bits[0])

    sums = np.zeros((n_regions + 1, _N_SUMS))
    _sum_brightness(image.reshape(len(image), -1), labels, sums)
    large = np.flatnonzero(sums[:, _COUNT] * _ROW_STEP > _LARGE_AREA)
    _, mean, square, roughness = sums[large].T / sums[large, _COUNT]
    contrast = np.sqrt((square - mean**2).clip(0))
    wanted = (bin_size * np.sqrt(contrast * roughness)).clip(side / 2**depth, side)
    halvings = np.rint(np.log2(side / wanted)).astype(int)

    kept_by_region = np.full(n_regions + 1, kept_bits[0])
    kept_by_region[large] = kept_bits[halvings]
    finest &= look_up(kept_by_region, labels)
    return finest


@kernel
def _find_bins(
    rgb: Array, per_level: np.float32, origin: np.float32, bins: Array
) -> None:
    """Give (3 * n,) bytes their (n,) bins."""
    quarter = np.float32(0.25)
    for i in range(len(bins)):
        r, g = np.float32(rgb[3 * i]), np.float32(rgb[3 * i + 1])
        b = np.float32(rgb[3 * i + 2])
        brightness = np.int32(origin + per_level * quarter * (r + g + g + b))
        red_green = np.int32(origin + per_level * (r + r - g - g))
        blue_yellow = np.int32(origin + per_level * (b + b - r - g))
        bins[i] = brightness << 20 | red_green << 10 | blue_yellow


@kernel
def _sum_brightness(rgb: Array, labels: Array, sums: Array) -> None:
    """Add some rows of (h, 3 * w) bytes to (n_regions + 1, _N_SUMS), by their labels.

    A step counts only between two pixels of one region.
    """
    for y in range(0, len(labels), _ROW_STEP):
        row, regions = rgb[y], labels[y]
        last_region, last_value = 0, 0.0
        for x in range(len(regions)):
            value = 0.25 * row[3 * x] + 0.5 * row[3 * x + 1] + 0.25 * row[3 * x + 2]
            own = sums[np.uint32(regions[x])]
            own[_COUNT] += 1
            own[_SUM] += value
            own[_SQUARES] += value * value
            own[_STEPS] += abs(value - last_value) * (regions[x] == last_region)
            last_region, last_value = regions[x], value
