"""Measures of segmentations, class masks and objects, each with a scorer.

Use these scorers in a search: scikit-learn's own cannot compare batches of maps.
"""

from sklearn_segclass.metrics._classes import (
    ClassCounts,
    ClassPairs,
    accuracy_of,
    class_iou,
    class_mean_accuracy,
    class_recall,
    mean_iou,
    mean_iou_of,
    mean_recall_of,
    pixel_accuracy,
)
from sklearn_segclass.metrics._description import (
    DescriptionLengthScorer,
    description_length,
)
from sklearn_segclass.metrics._importance import band_importance
from sklearn_segclass.metrics._objects import (
    ObjectCounts,
    ObjectScorer,
    count_error,
    object_f1,
    object_precision,
    object_recall,
    object_table,
)
from sklearn_segclass.metrics._regions import (
    covering,
    covering_of,
    probabilistic_rand_index,
    rand_index_of,
    variation_of,
    variation_of_information,
)
from sklearn_segclass.metrics._report import (
    ClassNames,
    classification_report,
    confusion_matrix,
    confusion_text,
    names_by_value,
    report_text,
)
from sklearn_segclass.metrics._scored_image import labelled_overlaps
from sklearn_segclass.metrics._scorer import Scorer, rules_of
from sklearn_segclass.metrics._tables import Comparison, marginal

covering_scorer = Scorer("covering", covering_of)
probabilistic_rand_index_scorer = Scorer("probabilistic_rand_index", rand_index_of)
variation_of_information_scorer = Scorer("variation_of_information", variation_of, -1)
description_length_scorer = DescriptionLengthScorer()
pixel_accuracy_scorer = Scorer("pixel_accuracy", accuracy_of)
class_mean_accuracy_scorer = Scorer("class_mean_accuracy", mean_recall_of)
mean_iou_scorer = Scorer("mean_iou", mean_iou_of)
object_f1_scorer = ObjectScorer("object_f1", ObjectCounts.f1)
object_precision_scorer = ObjectScorer("object_precision", ObjectCounts.precision)
object_recall_scorer = ObjectScorer("object_recall", ObjectCounts.recall)
count_error_scorer = ObjectScorer("count_error", ObjectCounts.count_error, -1)

__all__ = [
    "band_importance",
    "class_iou",
    "class_mean_accuracy",
    "class_mean_accuracy_scorer",
    "class_recall",
    "classification_report",
    "confusion_matrix",
    "count_error",
    "count_error_scorer",
    "covering",
    "covering_scorer",
    "description_length",
    "description_length_scorer",
    "mean_iou",
    "mean_iou_scorer",
    "object_f1",
    "object_f1_scorer",
    "object_precision",
    "object_precision_scorer",
    "object_recall",
    "object_recall_scorer",
    "pixel_accuracy",
    "pixel_accuracy_scorer",
    "probabilistic_rand_index",
    "probabilistic_rand_index_scorer",
    "variation_of_information",
    "variation_of_information_scorer",
]
