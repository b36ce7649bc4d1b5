"""Measures of numbered objects, which are matched one to one and pooled."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from sklearn_segclass._core.spool import Plane
from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass._core.validation import check_weights
from sklearn_segclass.grid.label_maps import Overlaps, overlaps
from sklearn_segclass.image import Segmentation, TimeSeries, is_table
from sklearn_segclass.io import Source
from sklearn_segclass.io.masks import (
    UNKNOWN,
    MaskReader,
    mask_windows,
    one_per_image,
    open_objects,
    stack_or_series,
)
from sklearn_segclass.io.rasters import is_file
from sklearn_segclass.metrics._scorer import BaseScorer, predicted_maps, rules_of
from sklearn_segclass.metrics._tables import marginal, weights_of


class ObjectCounts(NamedTuple):
    """How many objects are true, found and matched, and by how many counts are off."""

    true: float
    found: float
    matched: float
    miscounted: float

    @classmethod
    def of(cls, table: Overlaps, iou_threshold: float = 0.5) -> Self:
        """Match the objects of one image, from its table (true, found)."""
        true, found, counts = table
        is_known = (true != UNKNOWN) & (found != UNKNOWN)
        true_index, true_areas = marginal(true, counts * is_known)
        found_index, found_areas = marginal(found, counts * is_known)
        is_counted = 2 * found_areas >= marginal(found, counts)[1]
        is_true = is_known & (true > 0)
        is_found = is_known & (found > 0) & is_counted[found_index]
        unions = true_areas[true_index] + found_areas[found_index] - counts
        is_pair = is_true & is_found & (counts > iou_threshold * unions)
        n_true = len(np.unique(true[is_true]))
        n_found = len(np.unique(found[is_found]))
        n_matched = _n_matched(true_index[is_pair], found_index[is_pair])
        return cls(n_true, n_found, n_matched, abs(n_found - n_true))

    @classmethod
    def pooled(
        cls,
        tables: Iterable[Overlaps],
        weights: Iterable[float],
        iou_threshold: float = 0.5,
    ) -> Self:
        """Add up the counts of several images."""
        if not 0 <= iou_threshold < 1:
            raise ValueError(f"iou_threshold must be in [0, 1); got {iou_threshold}.")
        totals, has_labels = np.zeros(len(cls._fields)), False
        for table, weight in zip(tables, weights, strict=True):
            is_known = (table.first != UNKNOWN) & (table.second != UNKNOWN)
            has_labels |= bool(weight and is_known.any())
            totals += np.multiply(weight, cls.of(table, iou_threshold))
        if not has_labels:
            raise ValueError(
                "y_true has not one labelled pixel that holds data, so there is no "
                "score."
            )
        return cls(*totals.tolist())

    def f1(self) -> float:
        """Return the harmonic mean of precision and recall."""
        return self._share_of((self.true + self.found) / 2)

    def precision(self) -> float:
        """Return the share of the found objects that are matched."""
        return self._share_of(self.found)

    def recall(self) -> float:
        """Return the share of the true objects that are matched."""
        return self._share_of(self.true)

    def count_error(self) -> float:
        """Return how far the images' counts are off, as a share of the true count."""
        return self.miscounted / (self.true or 1)

    def scores(self) -> dict[str, float]:
        """Return all four measures, under the names of their functions."""
        return {
            "object_f1": self.f1(),
            "object_precision": self.precision(),
            "object_recall": self.recall(),
            "count_error": self.count_error(),
        }

    def _share_of(self, total: float) -> float:
        if self.true == self.found == 0:
            return 1.0
        return self.matched / total if total else 0.0


def _n_matched(true: Array, found: Array) -> int:
    """Count the most of (n,) pairs of indices that have no object in common."""
    if len(true) == 0:
        return 0
    indices = true.astype(np.int32), found.astype(np.int32)
    pairs = sparse.csr_array((np.ones(len(true)), indices))
    return int((sparse.csgraph.maximum_bipartite_matching(pairs) >= 0).sum())


def _table(
    target: Any, read_found: MaskReader, image: Source, ignore_label: Any
) -> Overlaps:
    """Count the pixels of each true number and found one."""
    with open_objects(target, image, ignore_label) as read_true:
        parts = [
            overlaps(read_true(window), read_found(window))
            for window in mask_windows(image.shape())
        ]
    true, found, counts = map(np.concatenate, zip(*parts, strict=True))
    pairs, index = np.unique([true, found], axis=1, return_inverse=True)
    return Overlaps(pairs[0], pairs[1], np.bincount(index.ravel(), counts))


def object_table(
    target: Any, found: Plane, image: Source, ignore_label: Any
) -> Overlaps:
    """Do the same for the objects found in an image, where that holds data."""

    def read_found(window: Window) -> Array:
        numbers, absent = found[window].astype(np.int32), opened.read(window).absent()
        return numbers if absent is None else np.where(absent, UNKNOWN, numbers)

    if image.shape() != found.shape:  # it is a stand-in for a row of a table
        image = Source.of(found, image.name)
    with image.open() as opened:
        return _table(target, read_found, image, ignore_label)


def _tables_of_masks(
    target: Any, found: Any, name: str, ignore_label: Any, axes: str | None
) -> Iterator[Overlaps]:
    """Yield the table of an image, or one for each frame of a series."""
    if isinstance(found, Segmentation | TimeSeries):
        records: Any = found if isinstance(found, TimeSeries) else [found]
        for record in records:
            yield object_table(target, record.labels, record.source, ignore_label)
        return
    stack = stack_or_series(found, name, axes)
    for image in stack.frames() if stack else [Source.of(found, name)]:
        with open_objects(found, image) as read_found:
            yield _table(target, read_found, image, ignore_label)


def _count(
    y_true: Any,
    y_pred: Any,
    iou_threshold: float,
    sample_weight: ArrayLike | None,
    ignore_label: Any,
    axes: str | None,
) -> ObjectCounts:
    has_the_axes = axes is not None and getattr(y_pred, "ndim", 0) == len(axes)
    is_record = isinstance(y_pred, Segmentation | TimeSeries)
    if has_the_axes or is_record or is_file(y_pred) or is_table(y_pred):
        y_true, y_pred = [y_true], [y_pred]
    elif axes is None and getattr(y_pred, "ndim", 0) == 3 and _may_be_a_stack(y_true):
        raise ValueError(
            f"y_pred has shape {y_pred.shape}, which may be one stack or a batch of "
            "planes. Give axes='ZYX' for a stack, or axes='YX' for planes."
        )
    if len(y_pred) == 0:
        raise ValueError("The batch is empty: y_pred holds 0 images.")
    targets = one_per_image(y_true, len(y_pred))
    weights = check_weights(sample_weight, len(targets))

    def weighted_tables() -> Iterator[tuple[Overlaps, float]]:
        for i, (target, found) in enumerate(zip(targets, y_pred, strict=True)):
            name = f"the prediction for image {i}"
            for table in _tables_of_masks(target, found, name, ignore_label, axes):
                yield table, weights[i]

    tables, repeated = zip(*weighted_tables(), strict=True)
    return ObjectCounts.pooled(tables, repeated, iou_threshold)


def _may_be_a_stack(masks: Any) -> bool:
    """Tell an array of three axes whose objects go on from each plane to the next."""
    if not isinstance(masks, np.ndarray) or masks.ndim != 3:
        return False
    in_both = (masks[:-1] > 0) & (masks[1:] > 0)
    goes_on = in_both & (masks[:-1] == masks[1:])
    n_in_both, n_going_on = in_both.sum(axis=(1, 2)), goes_on.sum(axis=(1, 2))
    return bool(goes_on.any() and (n_going_on >= n_in_both / 2).all())


@dataclass(frozen=True, repr=False)
class ObjectScorer(BaseScorer):
    """A scorer of numbered objects."""

    name: str
    measure: Callable[[ObjectCounts], float]
    sign: int = 1

    def _measured(self, estimator: Any, X: Any, y: Any, sample_weight: Any) -> float:
        batch, maps = predicted_maps(estimator, X)
        targets = batch.targets(y)
        if batch.strips:  # one value stands for all of a row
            targets = [*map(np.broadcast_to, targets, map(np.shape, maps))]
        ignore_label = rules_of(estimator).ignore_label
        tables = (
            object_table(target, labels, source, ignore_label)
            for target, source, labels in zip(targets, batch.sources, maps, strict=True)
        )
        weights = weights_of(batch, sample_weight)
        return self.measure(ObjectCounts.pooled(tables, weights))


def object_f1(
    y_true: Any,
    y_pred: Any,
    *,
    iou_threshold: float = 0.5,
    sample_weight: ArrayLike | None = None,
    ignore_label: Any = -1,
    axes: str | None = None,
) -> float:
    """Return twice the matched objects, over the true and the found ones together.

    The objects of all images are pooled. If none is true and none is found, it is 1.

    Parameters
    ----------
    y_true : sequence
        For each image, a mask (array or path) with 0 for the background and a number
        for each object. One with a single value beside 0 is numbered by its connected
        parts. A file of outlines will do too: see :doc:`/masks`.
    y_pred : sequence
        For each image, a numbered mask. With a single one here, `y_true` is that
        image's. A mask may be a stack. One array of three axes is a batch of planes,
        but needs `axes` if its true objects go on from plane to plane.
    iou_threshold : float, default=0.5
        Two objects match if their intersection over union is above this. No object
        matches more than one.
    sample_weight : array-like of shape (n_images,) or None, default=None
        How many times each image counts.
    ignore_label : default=-1
        The true value of unlabelled pixels. These and pixels without data are left
        out, and so is a found object that lies mostly on them.
    axes : str or None, default=None
        The axes of each mask, such as "ZYX" or "TYX". Three that have no names are
        "ZYX". The frames of a time series are matched each on its own.

    Returns
    -------
    float

    Examples
    --------
    >>> from sklearn_segclass.metrics import object_f1
    >>> object_f1([[1, 1, 0, 2, 2, 3]], [[7, 7, 0, 4, 4, 4]])
    0.8
    """
    counts = _count(y_true, y_pred, iou_threshold, sample_weight, ignore_label, axes)
    return counts.f1()


def object_precision(
    y_true: Any,
    y_pred: Any,
    *,
    iou_threshold: float = 0.5,
    sample_weight: ArrayLike | None = None,
    ignore_label: Any = -1,
    axes: str | None = None,
) -> float:
    """Return the share of the found objects that match a true one.

    The parameters are :func:`object_f1`'s.

    Examples
    --------
    >>> from sklearn_segclass.metrics import object_precision
    >>> object_precision([[1, 1, 0, 0]], [[1, 1, 0, 2]])
    0.5
    """
    counts = _count(y_true, y_pred, iou_threshold, sample_weight, ignore_label, axes)
    return counts.precision()


def object_recall(
    y_true: Any,
    y_pred: Any,
    *,
    iou_threshold: float = 0.5,
    sample_weight: ArrayLike | None = None,
    ignore_label: Any = -1,
    axes: str | None = None,
) -> float:
    """Return the share of the true objects that match a found one.

    The parameters are :func:`object_f1`'s.

    Examples
    --------
    >>> from sklearn_segclass.metrics import object_recall
    >>> object_recall([[1, 1, 0, 2]], [[1, 1, 0, 0]])
    0.5
    """
    counts = _count(y_true, y_pred, iou_threshold, sample_weight, ignore_label, axes)
    return counts.recall()


def count_error(
    y_true: Any,
    y_pred: Any,
    *,
    iou_threshold: float = 0.5,
    sample_weight: ArrayLike | None = None,
    ignore_label: Any = -1,
    axes: str | None = None,
) -> float:
    """Return how far each image's count is off, summed, over the true total.

    So too many in one image do not make up for too few in another. If no object is
    true, it is the number found. The parameters are :func:`object_f1`'s.

    Examples
    --------
    >>> from sklearn_segclass.metrics import count_error
    >>> count_error([[1, 2, 3, 4]], [[1, 2, 3, 3]])
    0.25
    """
    counts = _count(y_true, y_pred, iou_threshold, sample_weight, ignore_label, axes)
    return counts.count_error()
