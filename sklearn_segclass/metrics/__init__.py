"""Measures of segmentations and of class masks, each with a scorer.

Use these scorers in a search: scikit-learn's own cannot compare batches of maps.
"""

from sklearn_segclass.metrics._classes import (
    accuracy_of,
    class_iou,
    class_mean_accuracy,
    class_recall,
    mean_iou,
    mean_iou_of,
    mean_recall_of,
    pixel_accuracy,
)
from sklearn_segclass.metrics._regions import (
    covering,
    covering_of,
    probabilistic_rand_index,
    rand_index_of,
    variation_of,
    variation_of_information,
)
from sklearn_segclass.metrics._scorer import Scorer

covering_scorer = Scorer("covering", covering_of)
probabilistic_rand_index_scorer = Scorer("probabilistic_rand_index", rand_index_of)
variation_of_information_scorer = Scorer("variation_of_information", variation_of, -1)
pixel_accuracy_scorer = Scorer("pixel_accuracy", accuracy_of)
class_mean_accuracy_scorer = Scorer("class_mean_accuracy", mean_recall_of)
mean_iou_scorer = Scorer("mean_iou", mean_iou_of)

__all__ = [
    "class_iou",
    "class_mean_accuracy",
    "class_mean_accuracy_scorer",
    "class_recall",
    "covering",
    "covering_scorer",
    "mean_iou",
    "mean_iou_scorer",
    "pixel_accuracy",
    "pixel_accuracy_scorer",
    "probabilistic_rand_index",
    "probabilistic_rand_index_scorer",
    "variation_of_information",
    "variation_of_information_scorer",
]
