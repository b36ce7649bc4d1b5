"""Objects: finding, separating, measuring and outlining them."""

from sklearn_segclass.objects._measuring import measure_objects
from sklearn_segclass.objects._separating import separate_objects
from sklearn_segclass.objects.learned._segmenter import ObjectSegmenter

__all__ = ["ObjectSegmenter", "measure_objects", "separate_objects"]
