"""From true and predicted maps to contingency tables, which all measures read."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from sklearn_segclass._core.typing import Array
from sklearn_segclass._core.validation import check_weights
from sklearn_segclass.grid.label_maps import Overlaps, overlaps
from sklearn_segclass.grid.windows import whole
from sklearn_segclass.image import Batch, Segmentation
from sklearn_segclass.image._batch import check_images, is_table
from sklearn_segclass.io import Reading, Source, read_mask
from sklearn_segclass.io.masks._masks import mask_windows, open_mask
from sklearn_segclass.io.masks._targets import (
    MaskRules,
    each_map,
    is_mask,
    one_per_image,
    single_class,
)
from sklearn_segclass.io.rasters._limits import check_whole
from sklearn_segclass.io.rasters._names import is_file


class Comparison(NamedTuple):
    """One image's weight, and a table (true, predicted) for each labelled truth."""

    weight: float
    tables: list[Overlaps]
    no_class: tuple[Any, ...] = ()  # predicted values that are misses, and no class


class Prediction(NamedTuple):
    """An image's predicted (H, W) map, and which of its pixels hold no data."""

    labels: Array
    no_data: Array | None
    image: Source

    @classmethod
    def on(cls, image: Source, labels: Any, blank: Any) -> Self:
        """Take a map of an image. A clear pixel lacks data if the map has `blank`."""
        labels = read_mask(labels, name=f"the prediction for {image.name}")
        is_blank = is_one_of(labels, [blank])
        with image.open() as opened:
            is_photo = opened.dtype == np.uint8 and opened.raster.no_data is None
            # A stand-in has another shape; and a photo need not be decoded again.
            if opened.shape != labels.shape or (is_photo and not is_blank.any()):
                return cls(labels, None, image)
            no_data = np.zeros(labels.shape, bool)
            for window in mask_windows(labels.shape):
                samples = opened.read(window)
                if samples.missing is not None:
                    no_data[window] = samples.missing
                if samples.opacity is not None:
                    no_data[window] |= (samples.opacity == 0) & is_blank[window]
        return cls(labels, no_data, image)

    @classmethod
    def alone(cls, predicted: Any, name: str, blanks: Sequence[Any]) -> Self:
        """Take a map without its image. Its no-data value and `blanks` mark gaps."""
        if isinstance(predicted, Segmentation):
            return cls(predicted.labels, predicted.missing, predicted.source)
        # It has no file or orientation, so a stand-in carries just its name.
        image, name = Source.of([[0]], name), f"the prediction for {name}"
        with open_mask(predicted, name, upright=True) as mask:
            check_whole(mask.shape, mask.name)
            labels, no_data = mask.read(whole(mask.shape))
        is_blank = is_one_of(labels, blanks)
        return cls(labels, is_blank if no_data is None else is_blank | no_data, image)


def labelled_overlaps(
    target: Any,
    labels: Array,
    image: Source,
    rules: MaskRules,
    left_out: Array | None = None,
) -> Overlaps:
    """Count each true value's labelled pixels in each region of the (H, W) `labels`.

    `target` is a mask, or one value for the whole image.
    """
    if is_mask(target):
        value, truth = None, rules.read(target, image, labels.shape)
    else:
        value, truth = single_class(target, image.name, labels.shape), labels
    if left_out is not None and left_out.any():
        truth, labels = truth[~left_out][None], labels[~left_out][None]
    if labels.size == 0:
        return Overlaps(truth[0], labels[0], np.zeros(0))
    table = overlaps(truth, labels)
    if value is not None:
        table = table._replace(first=value.repeat(len(table.counts)))
    keep = rules.is_labelled(table.first)
    return Overlaps(*(column[keep] for column in table))


def compare(
    y_true: Any,
    y_pred: Any,
    sample_weight: ArrayLike | None,
    rules: MaskRules,
    images: Any = None,
    are_classes: bool = False,
) -> list[Comparison]:
    """Tabulate a batch or one image, as the measures take them."""
    if is_one_map(y_pred):
        y_true, y_pred = [y_true], [y_pred]
        images = None if images is None else [images]
    if len(y_pred) == 0:
        raise ValueError("The batch is empty: y_pred holds 0 images.")
    if images is None:
        # A labeler writes this where there is no data. But 0 is too often an answer.
        blanks = [rules.unlabelled] if are_classes and rules.ignore_label != 0 else []
        predictions = (
            Prediction.alone(labels, f"image {i}", blanks)
            for i, labels in enumerate(y_pred)
        )
    else:
        predictions = (
            Prediction.on(source, labels, rules.unlabelled)
            for source, labels in zip(sources_for(images, y_pred), y_pred, strict=True)
        )
    targets = one_per_image(y_true, len(y_pred))
    return tabulate(targets, predictions, sample_weight, rules)


def is_one_map(maps: Any) -> bool:
    """Tell a single map from a batch of them."""
    return is_table(maps) or is_file(maps) or isinstance(maps, Segmentation)


def sources_for(images: Any, maps: Sequence[Any]) -> list[Source]:
    """Check that there is an image for each map."""
    sources = Batch(check_images(images, Reading()), strips=False).sources
    if len(sources) != len(maps):
        raise ValueError(f"There are {len(sources)} images for {len(maps)} maps.")
    return sources


def tabulate(
    targets: Sequence[Any],
    predictions: Iterable[Prediction],
    sample_weight: ArrayLike | None,
    rules: MaskRules,
) -> list[Comparison]:
    """Compare each image's truths with its prediction, where there are both."""
    weights, comparisons = check_weights(sample_weight, len(targets)), []
    for target, prediction, weight in zip(targets, predictions, weights, strict=True):
        labels, no_data, image = prediction
        tables = [
            labelled_overlaps(truth, labels, image, rules, no_data)
            for truth in each_map(target)
        ]
        tables = [table for table in tables if len(table.counts)]
        if weight and tables:
            comparisons.append(Comparison(weight, tables, (rules.unlabelled,)))
    if not comparisons:
        raise ValueError(
            "y_true has not one labelled pixel that holds data, so there is no score."
        )
    return comparisons


def is_one_of(values: Array, labels: Sequence[Any]) -> Array:
    """Mark the values that are among a few labels; among text, as text."""
    marked = np.zeros(values.shape, bool)
    for label in labels:
        marked |= ~MaskRules(None, label).is_labelled(values)
    return marked


def marginal(values: Array, counts: Array) -> tuple[Array, Array]:
    """Sum (n_entries,) `counts` by their `values`.

    Returns each entry's index among the distinct values, and (n_distinct,) totals.
    """
    index = np.unique(values, return_inverse=True)[1]
    return index, np.bincount(index, counts)
