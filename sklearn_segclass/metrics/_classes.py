"""Measures of class masks, pooled over the labelled pixels of all images."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from sklearn_segclass._core.typing import Array
from sklearn_segclass.io.masks import ColorTable, MaskRules
from sklearn_segclass.metrics._tables import Comparison, compare_classes, is_one_of


class ClassPairs(NamedTuple):
    """The classes that are true or predicted, and n counts of pixels by both."""

    classes: Array  # (n_classes,)
    true: Array  # (n,) indices into `classes`
    predicted: Array  # (n,) the same, or n_classes for no class
    counts: Array  # (n,)

    @classmethod
    def of(cls, comparisons: list[Comparison]) -> Self:
        """Pool the tables of a batch."""
        parts = [
            (true, predicted, weight * count, ~is_one_of(predicted, no_class))
            for weight, tables, no_class in comparisons
            for true, predicted, count in tables
        ]
        true, predicted, count, is_class = map(np.concatenate, zip(*parts, strict=True))
        if (true.dtype.kind == "U") != (predicted.dtype.kind == "U"):
            raise ValueError("y_true and y_pred mix names and numbers as classes.")
        predicted = np.where(is_class, predicted, true)
        classes, (i, j) = np.unique(np.stack([true, predicted]), return_inverse=True)
        return cls(classes, i, np.where(is_class, j, len(classes)), count)

    @property
    def has_unanswered(self) -> bool:
        """Whether any pixel was given no class."""
        return bool(self.predicted.max() == len(self.classes))

    def matrix(self, labels: Sequence[Any]) -> Array:
        """Return the confusion matrix of these classes. None stands for no class."""
        n = len(labels)
        place_of = {value: place for place, value in enumerate(labels)}
        places = np.array([place_of.get(x, n) for x in [*self.classes.tolist(), None]])
        matrix = np.zeros((n + 1, n + 1))
        np.add.at(matrix, (places[self.true], places[self.predicted]), self.counts)
        return matrix[:n, :n]


class ClassCounts(NamedTuple):
    """Each class that is true or predicted, and its pixels: all (n_classes,)."""

    classes: Array
    true: Array
    predicted: Array
    right: Array

    @classmethod
    def of(cls, comparisons: list[Comparison]) -> Self:
        """Pool the tables of a batch."""
        classes, true, predicted, counts = ClassPairs.of(comparisons)
        total = partial(np.bincount, minlength=len(classes) + 1)
        right = total(true, counts * (true == predicted))
        totals = total(true, counts), total(predicted, counts), right
        return cls(classes, *(own[:-1] for own in totals))

    def accuracy(self) -> float:
        """Return the share of pixels that are right."""
        return float(self.right.sum() / self.true.sum())

    def kappa(self) -> float:
        """Return Cohen's kappa; NaN if one class is all that is true and predicted."""
        chance = float(self.true @ self.predicted / self.true.sum() ** 2)
        return (self.accuracy() - chance) / (1 - chance) if chance < 1 else np.nan

    def precision(self) -> dict[Any, float]:
        """Return the share that is right of each class's predictions, or else 0."""
        return dict.fromkeys(self.classes.tolist(), 0.0) | self._shares(self.predicted)

    def recall(self) -> dict[Any, float]:
        """Return the share that is right of each true class."""
        return self._shares(self.true)

    def iou(self) -> dict[Any, float]:
        """Return each class's intersection over union."""
        return self._shares(self.true + self.predicted - self.right)

    def _shares(self, totals: Array) -> dict[Any, float]:
        rows = zip(self.classes.tolist(), self.right, totals, strict=True)
        return {value: float(right / total) for value, right, total in rows if total}


def accuracy_of(comparisons: list[Comparison]) -> float:
    """Return `pixel_accuracy` from a batch's tables."""
    return ClassCounts.of(comparisons).accuracy()


def mean_recall_of(comparisons: list[Comparison]) -> float:
    """Return `class_mean_accuracy` from a batch's tables."""
    return mean_of(ClassCounts.of(comparisons).recall())


def mean_iou_of(comparisons: list[Comparison]) -> float:
    """Return `mean_iou` from a batch's tables."""
    return mean_of(ClassCounts.of(comparisons).iou())


def mean_of(by_class: dict[Any, float]) -> float:
    """Average a measure over the classes that have it."""
    return float(np.mean(list(by_class.values())))


def pixel_accuracy(
    y_true: Any,
    y_pred: Any,
    *,
    images: Any = None,
    sample_weight: ArrayLike | None = None,
    ignore_label: Any = -1,
    color_table: ColorTable | None = None,
) -> float:
    """Return the share of labelled pixels whose class is right.

    Parameters
    ----------
    y_true : sequence
        For each image, a mask (array or path), or one class for all of it.
    y_pred : sequence
        For each image, a mask. With a single mask here, `y_true` is that image's.
    images : sequence of images or None, default=None
        The images that were labelled. They tell which pixels hold no data, and they
        place a truth of polygons or points, or one on another grid.
    sample_weight : array-like of shape (n_images,) or None, default=None
        How many times each image counts.
    ignore_label : default=-1
        The true value of unlabelled pixels, which are left out. In `y_pred` it marks
        pixels without data, which are left out too; but a 0 there is a miss. With
        `images`, and in the scorers, it is a miss wherever the image holds data.
    color_table : dict or None, default=None
        For true masks drawn in colour; see :func:`~sklearn_segclass.read_mask`.

    Returns
    -------
    float

    Examples
    --------
    >>> from sklearn_segclass.metrics import pixel_accuracy
    >>> pixel_accuracy([[0, 0, 0, 1, -1]], [[0, 0, 0, 0, 0]])
    0.75
    """
    rules = MaskRules(color_table, ignore_label)
    comparisons = compare_classes(y_true, y_pred, sample_weight, rules, images)
    return accuracy_of(comparisons)


def class_recall(
    y_true: Any,
    y_pred: Any,
    *,
    images: Any = None,
    sample_weight: ArrayLike | None = None,
    ignore_label: Any = -1,
    color_table: ColorTable | None = None,
) -> dict[Any, float]:
    """Return the share of pixels found, for each class that occurs in `y_true`.

    The parameters are :func:`pixel_accuracy`'s.

    Examples
    --------
    >>> from sklearn_segclass.metrics import class_recall
    >>> class_recall([[0, 0, 0, 1]], [[0, 0, 0, 0]])
    {0: 1.0, 1: 0.0}
    """
    rules = MaskRules(color_table, ignore_label)
    comparisons = compare_classes(y_true, y_pred, sample_weight, rules, images)
    return ClassCounts.of(comparisons).recall()


def class_iou(
    y_true: Any,
    y_pred: Any,
    *,
    images: Any = None,
    sample_weight: ArrayLike | None = None,
    ignore_label: Any = -1,
    color_table: ColorTable | None = None,
) -> dict[Any, float]:
    """Return the intersection over union of each class that is true or predicted.

    The parameters are :func:`pixel_accuracy`'s.

    Examples
    --------
    >>> from sklearn_segclass.metrics import class_iou
    >>> class_iou([[0, 0, 0, 1]], [[0, 0, 0, 0]])
    {0: 0.75, 1: 0.0}
    """
    rules = MaskRules(color_table, ignore_label)
    comparisons = compare_classes(y_true, y_pred, sample_weight, rules, images)
    return ClassCounts.of(comparisons).iou()


def class_mean_accuracy(y_true: Any, y_pred: Any, **options: Any) -> float:
    """Return the mean of :func:`class_recall`, which gets the `options`.

    Examples
    --------
    >>> from sklearn_segclass.metrics import class_mean_accuracy
    >>> class_mean_accuracy([[0, 0, 0, 1]], [[0, 0, 0, 0]])
    0.5
    """
    return mean_of(class_recall(y_true, y_pred, **options))


def mean_iou(y_true: Any, y_pred: Any, **options: Any) -> float:
    """Return the mean of :func:`class_iou`, which gets the `options`.

    As in the PASCAL VOC challenge [1]_, a class's pixels are pooled over the images.

    References
    ----------
    .. [1] M. Everingham, L. Van Gool, C. K. I. Williams, J. Winn and A. Zisserman, "The
       PASCAL Visual Object Classes (VOC) challenge", IJCV 88(2), 2010.

    Examples
    --------
    >>> from sklearn_segclass.metrics import mean_iou
    >>> mean_iou([[0, 0, 0, 1]], [[0, 0, 0, 0]])
    0.375
    """
    return mean_of(class_iou(y_true, y_pred, **options))
