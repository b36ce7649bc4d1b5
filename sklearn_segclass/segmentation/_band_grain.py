"""How finely an image's bands are divided: into leaves, and by default into regions."""

import math

import numpy as np

from sklearn_segclass._core.typing import Array
from sklearn_segclass.segmentation._band_graph import Grain
from sklearn_segclass.segmentation._band_leaves import LEAF_SIZES

_NOISE_HEIGHTS = 4.0  # times the median height, below which a boundary is noise
_FEW_CLEAR = 1 / 8  # of the merges are above that in noise; in scenes, about a quarter
_USUAL_LEAF, _FEW_LEAVES, _MANY_LEAVES = 48, 256, 250_000
_LEAVES_PER_REGION = 2.5
_LARGE_IMAGE = 10**6


def regions_above_noise(heights: Array) -> int:
    """Count the regions that stand out of noise, given a tree's (n,) rising heights.

    In noise, nearly all merges cost about the same. Otherwise every leaf counts.
    """
    n_clear = int(np.count_nonzero(heights > _NOISE_HEIGHTS * np.median(heights)))
    return 1 + (n_clear if n_clear < _FEW_CLEAR * len(heights) else len(heights))


def first_grain(n_pixels: int, n_regions: int) -> Grain:
    """Give a small image finer leaves, and a large one coarser, to bound its graph."""
    if n_pixels < _LARGE_IMAGE:
        usual = _leaf_size(min(n_pixels / _FEW_LEAVES, _USUAL_LEAF))
        region_area = n_pixels / n_regions
        if region_area < usual:  # such leaves would be too few, and found in vain
            return Grain(_leaf_size(region_area / _LEAVES_PER_REGION))
        return Grain(usual)
    size = max(n_pixels / _MANY_LEAVES, 2 * _USUAL_LEAF)
    largest = max(n_pixels / n_regions / _LEAVES_PER_REGION, _USUAL_LEAF)
    return Grain(_leaf_size(min(size, largest)))


def finer_grain(grain: Grain, region_area: float) -> Grain:
    """Return what to try next, when a grain gave fewer leaves than regions."""
    size = _leaf_size(region_area / _LEAVES_PER_REGION)
    if size < grain.size:
        return Grain(size)
    # The image is flat, so only a grid can divide it.
    return grain._replace(block=max(math.isqrt(int(region_area)), 1))


def _leaf_size(most: float) -> int:
    return max(size for size in LEAF_SIZES if size <= max(most, 1))
