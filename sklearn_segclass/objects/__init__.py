"""From masks to objects: separating, measuring and outlining them."""

from sklearn_segclass.objects._measuring import measure_objects
from sklearn_segclass.objects._separating import separate_objects

__all__ = ["measure_objects", "separate_objects"]
