"""Shrinking large photos to a working size."""

import math

import numpy as np
from PIL import Image

from sklearn_segclass._typing import Array
from sklearn_segclass._validation import check_count
from sklearn_segclass.image import Segmentation
from sklearn_segclass.image._step import ImageTransformer


class Rescale(ImageTransformer):
    """Shrink larger images to a working size, keeping their aspect ratio.

    Later steps work at that size; their labels and masks come back at the original.

    Parameters
    ----------
    max_pixels : int, default=640 * 480
        Images with more pixels are shrunk to about this many.
    upright : bool, default=True
        Apply files' EXIF orientation. Turn it off for masks drawn on the raw pixels.
    image_shape : tuple or None, default=None
        The shape of one image, if `X` is a table of flattened ones.
    n_jobs : int or None, default=None
        Images to work on at once.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_segclass import Rescale
    >>> (small,) = Rescale().fit_transform([np.zeros((960, 1280, 3))])
    >>> small.image.shape, small.labels.shape
    ((480, 640, 3), (960, 1280))
    """

    def __init__(
        self,
        max_pixels: int = 640 * 480,
        *,
        upright: bool = True,
        image_shape: tuple[int, ...] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.max_pixels = max_pixels
        self.upright = upright
        self.image_shape = image_shape
        self.n_jobs = n_jobs

    def _check_parameters(self) -> None:
        check_count(self.max_pixels, "max_pixels")

    def _transform_one(self, record: Segmentation) -> Segmentation:
        image = shrink_to(record.image, self.max_pixels)
        return record if image is record.image else record._with_image(image)


def shrink_to(image: Array, max_pixels: int) -> Array:
    """Return an RGB image with about `max_pixels` pixels, unless it has fewer."""
    height, width, _ = image.shape
    scale = math.sqrt(max_pixels / (height * width))
    if scale >= 1:
        return image
    size = [min(max(round(side * scale), 1), max_pixels) for side in (width, height)]
    # Hamming's window is sharp, yet does not ring as the cubic ones do.
    small = Image.fromarray(image).resize(
        size, Image.Resampling.HAMMING, reducing_gap=2
    )
    return np.array(small)
