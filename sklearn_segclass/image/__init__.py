"""Reading images and masks, and the record that travels between the steps."""

from sklearn_segclass.image._files import MAX_PIXELS
from sklearn_segclass.image._masks import read_mask
from sklearn_segclass.image._segmentation import Segmentation
from sklearn_segclass.image._source import read_image

__all__ = ["MAX_PIXELS", "Segmentation", "read_image", "read_mask"]
