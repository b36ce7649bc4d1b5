"""Objects: finding, separating, measuring and outlining them."""

from sklearn_segclass.objects._census import (
    Counting,
    Objects,
    objects_of_classes,
    take_census,
)
from sklearn_segclass.objects._measuring import measure_objects
from sklearn_segclass.objects._outlines import (
    Outline,
    moments_of,
    object_outlines,
    outlines,
)
from sklearn_segclass.objects._scale import Scale
from sklearn_segclass.objects._separating import separate_objects
from sklearn_segclass.objects.learned._segmenter import ObjectSegmenter

__all__ = ["ObjectSegmenter", "measure_objects", "separate_objects"]
