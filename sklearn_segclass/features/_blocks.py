"""The block grid of Sopovska and Ivanovski."""

from sklearn_segclass._core.validation import check_count
from sklearn_segclass.features._hsv import describe_by_hsv
from sklearn_segclass.image import Cache, ImageTransformer, Segmentation


class HSVBlockFeatures(ImageTransformer):
    """Divide each image into square blocks, and describe each by 15 HSV features.

    They are the means of hue, saturation and value; their spreads; and nine 20° bins
    of the gradient of the value, from -90° to 90°, weighted by its L1 magnitude and
    divided by the block's area. Hue is an angle in degrees, averaged with saturation
    as its weight. The others are in 8-bit levels, so that no group swamps the rest.

    Parameters
    ----------
    block_size : int, default=6
        The side in working pixels. Partial blocks at the border count.
    image_shape : tuple or None, default=None
        The shape of one image, if `X` is a table of flattened ones.
    n_jobs : int or None, default=None
        Images to work on at once.
    cache : Cache or None, default=None
        Keeps what was worked out, for searches and other repeated calls.

    References
    ----------
    I. Lj. Sopovska and Z. A. Ivanovski, "Fast image segmentation and classification",
    section II.A.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_segclass import HSVBlockFeatures
    >>> green = np.full((12, 15, 3), (0, 200, 0), np.uint8)
    >>> (blocks,) = HSVBlockFeatures().fit_transform([green])
    >>> blocks.features.shape
    (6, 15)
    >>> blocks.features[0, :3].round()
    array([120., 255., 200.])
    """

    def __init__(
        self,
        block_size: int = 6,
        *,
        image_shape: tuple[int, ...] | None = None,
        n_jobs: int | None = None,
        cache: Cache | None = None,
    ) -> None:
        self.block_size = block_size
        self.image_shape = image_shape
        self.n_jobs = n_jobs
        self.cache = cache

    def check_parameters(self) -> None:
        check_count(self.block_size, "block_size")

    def transform_one(self, record: Segmentation) -> Segmentation:
        return describe_by_hsv(record.with_blocks(self.block_size))
