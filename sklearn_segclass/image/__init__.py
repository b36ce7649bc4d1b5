"""The record that travels between the steps, and the steps' base classes."""

from sklearn_segclass.image._batch import (
    Batch,
    Item,
    TimeSeries,
    as_record,
    check_images,
    check_mask_sizes,
    is_table,
    one_image,
)
from sklearn_segclass.image._cache import Cache, remembered
from sklearn_segclass.image._degrade import degrade
from sklearn_segclass.image._drawing import (
    OUTLINE_COLOR,
    class_colors,
    distinct_colors,
    mean_colors,
    outlined,
    stretched,
    tinted,
)
from sklearn_segclass.image._exposure import level_range, rescue_exposure, spread_levels
from sklearn_segclass.image._fingerprint import fingerprint
from sklearn_segclass.image._kept import with_key
from sklearn_segclass.image._segmentation import Segmentation
from sklearn_segclass.image._step import ImageStep, reading_of, steps_of
from sklearn_segclass.image._transformer import ImageTransformer, IndexedStep, Stage
from sklearn_segclass.image._tree import MergeTree

__all__ = [
    "Batch",
    "Cache",
    "ImageStep",
    "ImageTransformer",
    "MergeTree",
    "Segmentation",
    "remembered",
]
