"""From true and predicted maps to contingency tables, which all measures read."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sklearn_segclass._typing import Array
from sklearn_segclass._validation import check_weights
from sklearn_segclass.image._batch import is_table
from sklearn_segclass.image._files import is_file
from sklearn_segclass.image._masks import (
    ColorTable,
    check_mask_shape,
    class_values,
    each_map,
    is_mask,
    one_per_image,
    read_mask,
)
from sklearn_segclass.image._regions import Overlaps, overlaps
from sklearn_segclass.image._segmentation import Segmentation


class Comparison(NamedTuple):
    """One image's weight, and a table (true, predicted) for each labelled truth."""

    weight: float
    tables: list[Overlaps]


def labelled_overlaps(
    target: Any,
    labels: Array,
    name: str,
    ignore_label: Any,
    color_table: ColorTable | None = None,
    upright: bool = True,
) -> Overlaps:
    """Count the labelled pixels of a mask, or of one value for all, in each region."""
    if is_mask(target):
        truth = read_mask(
            target, color_table, upright=upright, name=f"the mask of {name}"
        )
        check_mask_shape(truth, labels.shape, name)
        table = overlaps(truth, labels)
    else:
        values = class_values(np.ravel(target), f"the target of {name}")
        if len(values) == 1:
            table = overlaps(labels, labels)
            table = table._replace(first=values.repeat(len(table.counts)))
        else:  # a row of a table
            check_mask_shape(values[None], labels.shape, name)
            table = overlaps(values[None], labels)
    is_text = table.first.dtype.kind == "U"
    keep = table.first != (str(ignore_label) if is_text else ignore_label)
    return Overlaps(*(column[keep] for column in table))


def compare(
    y_true: Any,
    y_pred: Any,
    sample_weight: ArrayLike | None,
    ignore_label: Any,
    color_table: ColorTable | None,
) -> list[Comparison]:
    """Tabulate a batch or one image, leaving out what is unlabelled."""
    if is_table(y_pred) or is_file(y_pred) or isinstance(y_pred, Segmentation):
        y_true, y_pred = [y_true], [y_pred]
    if len(y_pred) == 0:
        raise ValueError("The batch is empty: y_pred holds 0 images.")
    targets = one_per_image(y_true, len(y_pred))
    weights = check_weights(sample_weight, len(y_pred))
    comparisons = []
    for i, (target, predicted) in enumerate(zip(targets, y_pred, strict=True)):
        labels = read_mask(predicted, name=f"the prediction for image {i}")
        tables = [
            labelled_overlaps(truth, labels, f"image {i}", ignore_label, color_table)
            for truth in each_map(target)
        ]
        if weights[i] and (tables := [table for table in tables if len(table.counts)]):
            comparisons.append(Comparison(weights[i], tables))
    if not comparisons:
        raise ValueError("y_true has not one labelled pixel, so there is no score.")
    return comparisons


def marginal(values: Array, counts: Array) -> tuple[Array, Array]:
    """Return each entry's index among the distinct values, and their total counts."""
    index = np.unique(values, return_inverse=True)[1]
    return index, np.bincount(index, counts)
