"""From true and predicted maps to contingency tables, which all measures read."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sklearn_segclass._core.typing import Array
from sklearn_segclass._core.validation import check_weights
from sklearn_segclass.grid.label_maps import Overlaps, overlaps
from sklearn_segclass.image import Segmentation
from sklearn_segclass.image._batch import is_table
from sklearn_segclass.io import Source, read_mask
from sklearn_segclass.io.masks._mask_colors import ColorTable
from sklearn_segclass.io.masks._targets import (
    MaskRules,
    each_map,
    is_mask,
    one_per_image,
    single_class,
)
from sklearn_segclass.io.rasters._names import is_file


class Comparison(NamedTuple):
    """One image's weight, and a table (true, predicted) for each labelled truth."""

    weight: float
    tables: list[Overlaps]


def labelled_overlaps(
    target: Any, labels: Array, image: Source, rules: MaskRules
) -> Overlaps:
    """Count each true value's labelled pixels in each region of the (H, W) `labels`.

    `target` is a mask, or one value for the whole image.
    """
    if is_mask(target):
        table = overlaps(rules.read(target, image, labels.shape), labels)
    else:
        value = single_class(target, image.name, labels.shape)
        table = overlaps(labels, labels)
        table = table._replace(first=value.repeat(len(table.counts)))
    keep = rules.is_labelled(table.first)
    return Overlaps(*(column[keep] for column in table))


def compare(
    y_true: Any,
    y_pred: Any,
    sample_weight: ArrayLike | None,
    ignore_label: Any,
    color_table: ColorTable | None,
) -> list[Comparison]:
    """Tabulate a batch or one image, as the measures take them."""
    if is_table(y_pred) or is_file(y_pred) or isinstance(y_pred, Segmentation):
        y_true, y_pred = [y_true], [y_pred]
    if len(y_pred) == 0:
        raise ValueError("The batch is empty: y_pred holds 0 images.")
    # A plain map has no file or orientation, so a stand-in carries just its name.
    sources = [
        x.source if isinstance(x, Segmentation) else Source.of([[0]], f"image {i}")
        for i, x in enumerate(y_pred)
    ]
    targets = one_per_image(y_true, len(y_pred))
    rules = MaskRules(color_table, ignore_label)
    return tabulate(targets, y_pred, sources, sample_weight, rules)


def tabulate(
    targets: Sequence[Any],
    predictions: Sequence[Any],
    images: Sequence[Source],
    sample_weight: ArrayLike | None,
    rules: MaskRules,
) -> list[Comparison]:
    """Compare each image's truths with its prediction, where they are labelled."""
    weights, comparisons = check_weights(sample_weight, len(images)), []
    for target, predicted, image, weight in zip(
        targets, predictions, images, weights, strict=True
    ):
        labels = read_mask(predicted, name=f"the prediction for {image.name}")
        tables = [labelled_overlaps(t, labels, image, rules) for t in each_map(target)]
        if weight and (tables := [table for table in tables if len(table.counts)]):
            comparisons.append(Comparison(weight, tables))
    if not comparisons:
        raise ValueError("y_true has not one labelled pixel, so there is no score.")
    return comparisons


def marginal(values: Array, counts: Array) -> tuple[Array, Array]:
    """Sum (n_entries,) `counts` by their `values`.

    Returns each entry's index among the distinct values, and (n_distinct,) totals.
    """
    index = np.unique(values, return_inverse=True)[1]
    return index, np.bincount(index, counts)
