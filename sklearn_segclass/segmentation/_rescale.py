"""Shrinking large photos to a working size."""

import math
from collections.abc import Sequence
from typing import Any

from sklearn_segclass._core.validation import check_count
from sklearn_segclass.image import Cache, ImageTransformer, Segmentation


class Rescale(ImageTransformer):
    """Shrink larger images to a working size, keeping their aspect ratio.

    Later steps work at that size; their labels and masks come back at the original.
    All bands are kept, in their own values. Missing pixels are left out of the means.

    Parameters
    ----------
    max_pixels : int, default=640 * 480
        Images with more pixels are shrunk to about this many.
    upright : bool, default=True
        Apply files' EXIF orientation. Turn it off for masks drawn on the raw pixels.
    bands : sequence of int or str, or None, default=None
        Which bands, from 0 or by name, are red, green and blue. The steps that work
        on colour need that for more than three.
    pixel_size : float, tuple, str or None, default=None
        The size of a pixel, in µm or as ``"0.5 mm"``, in place of the file's.
    axes : str or None, default=None
        The order of the axes, such as "ZYX" or "TYXC", in place of what files state.
    image_shape : tuple or None, default=None
        The shape of one image, if `X` is a table of flattened ones.
    n_jobs : int or None, default=None
        Images to work on at once.
    cache : Cache or None, default=None
        Keeps what was worked out, for searches and other repeated calls.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_segclass import Rescale
    >>> (small,) = Rescale().fit_transform([np.zeros((960, 1280, 3))])
    >>> small.image.shape, small.labels.shape
    ((480, 640, 3), (960, 1280))
    """

    takes_any_bands = True

    def __init__(
        self,
        max_pixels: int = 640 * 480,
        *,
        upright: bool = True,
        bands: Sequence[int | str] | None = None,
        pixel_size: Any = None,
        axes: str | None = None,
        image_shape: tuple[int, ...] | None = None,
        n_jobs: int | None = None,
        cache: Cache | None = None,
    ) -> None:
        self.max_pixels = max_pixels
        self.upright = upright
        self.bands = bands
        self.pixel_size = pixel_size
        self.axes = axes
        self.image_shape = image_shape
        self.n_jobs = n_jobs
        self.cache = cache

    def check_parameters(self) -> None:
        check_count(self.max_pixels, "max_pixels")

    def transform_one(self, record: Segmentation) -> Segmentation:
        height, width = record.working_shape
        scale = math.sqrt(self.max_pixels / (height * width))
        if scale >= 1:
            return record
        height, width = (
            min(max(round(n * scale), 1), self.max_pixels) for n in (height, width)
        )
        return record.shrunk((height, width))
