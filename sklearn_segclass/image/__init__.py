"""The record that travels between the steps, and the steps' base classes."""

from sklearn_segclass.image._batch import Batch, TimeSeries
from sklearn_segclass.image._cache import Cache, remembered
from sklearn_segclass.image._segmentation import Segmentation
from sklearn_segclass.image._step import ImageStep, reading_of
from sklearn_segclass.image._transformer import ImageTransformer, Stage
from sklearn_segclass.image._tree import MergeTree

__all__ = [
    "Batch",
    "Cache",
    "ImageStep",
    "ImageTransformer",
    "MergeTree",
    "Segmentation",
    "Stage",
    "TimeSeries",
    "reading_of",
    "remembered",
]
