"""From true and predicted maps to contingency tables, which all measures read."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from sklearn_segclass._core.typing import Array, Shape
from sklearn_segclass._core.validation import check_weights
from sklearn_segclass.grid.label_maps import Overlaps
from sklearn_segclass.grid.runs import Runs
from sklearn_segclass.grid.windows import whole
from sklearn_segclass.image import Batch, Segmentation, is_table
from sklearn_segclass.io import Reading, Source, read_mask
from sklearn_segclass.io.masks import (
    MOST_SAMPLES,
    MaskRules,
    axes_by_shape,
    check_mask_shape,
    open_mask,
    open_on,
)
from sklearn_segclass.io.rasters import UNNAMED, Picking, check_whole, is_file
from sklearn_segclass.metrics._scored_image import ScoredImage


class Comparison(NamedTuple):
    """One image's weight, and a table (true, predicted) for each labelled truth."""

    weight: float
    tables: list[Overlaps]
    no_class: tuple[Any, ...] = ()  # predicted values that are misses, and no class


class Prediction(NamedTuple):
    """An image's predicted map, and which of its pixels hold no data."""

    labels: Array
    no_data: Array | None
    image: ScoredImage

    @classmethod
    def on(cls, image: ScoredImage, labels: Any, blank: Any) -> Self:
        """Take a map of an image. A clear pixel lacks data if the map has `blank`."""
        axes = "ZYX" if len(image.shape) == 3 else None
        labels = read_mask(labels, name=_name_for(image.source.name), axes=axes)
        return cls(labels, image.no_data(is_one_of(labels, [blank])), image)


def compare(
    y_true: Any,
    y_pred: Any,
    sample_weight: ArrayLike | None,
    rules: MaskRules,
    images: Any = None,
    blanks: Sequence[Any] = (),
) -> list[Comparison]:
    """Tabulate a batch or one image, as the measures take them.

    Without `images`, the predicted values in `blanks` mark pixels without data.
    """
    if is_one_map(y_pred):
        y_true, y_pred = [y_true], [y_pred]
        images = None if images is None else [images]
    if len(y_pred) == 0:
        raise ValueError("The batch is empty: y_pred holds 0 images.")
    if images is None:
        stand_ins = [_stand_in(own, f"image {i}") for i, own in enumerate(y_pred)]
        batch = batch_for(stand_ins, y_pred)
        predictions = _without_images(batch, y_pred, blanks)
    else:
        batch = batch_for(images, y_pred)
        predictions = _on_images(batch, y_pred, rules.unlabelled)
    return tabulate(batch, batch.targets(y_true), predictions, sample_weight, rules)


def compare_classes(
    y_true: Any,
    y_pred: Any,
    sample_weight: ArrayLike | None,
    rules: MaskRules,
    images: Any,
) -> list[Comparison]:
    """Do the same for masks of classes."""
    # A labeler writes this where there is no data. But 0 is too often an answer.
    blanks = [] if rules.ignore_label == 0 else [rules.unlabelled]
    return compare(y_true, y_pred, sample_weight, rules, images, blanks)


def is_one_map(maps: Any) -> bool:
    """Tell a single map from a batch of them."""
    return is_table(maps) or is_file(maps) or isinstance(maps, Segmentation)


def batch_for(images: Any, maps: Sequence[Any]) -> Batch:
    """Check that there is an image for each map."""
    batch = Batch.of(images, Reading())
    if len(batch.samples) != len(maps):
        raise ValueError(f"There are {len(batch.samples)} images for {len(maps)} maps.")
    return batch


def read_maps(
    batch: Batch, maps: Sequence[Any]
) -> Iterator[tuple[Array, Array | None]]:
    """Yield each item's map, and where the map itself says that it has no data."""
    for source, own in zip(batch.sources, batch.repeated(maps), strict=True):
        if isinstance(own, Segmentation):
            yield own.labels, _missing_in(own)
            continue
        name = _name_for(source.name)
        with open_on(source, own, name, None, lambda raster: raster) as mask:
            check_whole(mask.shape, mask.name)
            yield mask.read(whole(mask.shape))


def _missing_in(record: Segmentation) -> Array | None:
    """Return the pixels without data, at the size of the image passed."""
    if record.missing is None or record.working_shape == record.shape:
        return record.missing
    return record.source.read().missing


def _on_images(batch: Batch, maps: Sequence[Any], blank: Any) -> Iterator[Prediction]:
    for source, (labels, _) in zip(batch.sources, read_maps(batch, maps), strict=True):
        check_mask_shape(labels.shape, source.shape(), source.name, "its prediction")
        yield Prediction.on(ScoredImage(source), labels, blank)


def _without_images(
    batch: Batch, maps: Sequence[Any], blanks: Sequence[Any]
) -> Iterator[Prediction]:
    """Take a map's no-data value and the `blanks` for pixels without data."""
    found = zip(batch.sources, read_maps(batch, maps), strict=True)
    for source, (labels, no_data) in found:
        gaps = is_one_of(labels, blanks)
        if no_data is not None:
            gaps |= no_data
        yield Prediction(labels, gaps, ScoredImage(source))


def _stand_in(predicted: Any, name: str) -> Source:
    """Return a blank image with a map's axes, on which its truth can be read."""
    if isinstance(predicted, Segmentation):
        return predicted.source
    picking = Picking(_axes_of_map)
    with open_mask(predicted, _name_for(name), True, picking=picking) as mask:
        shape = (mask.image.n_frames or 1, *(1, *mask.shape)[-3:])
    if shape[:2] == (1, 1):
        return Source.of([[0]], name)
    return Source.of(np.broadcast_to(np.uint8(0), shape), name, Reading(axes="TZYX"))


def _axes_of_map(stated: str, shape: Shape) -> str | None:
    """Four bare axes, of which the last cannot be colours, are a series of stacks."""
    is_series = stated == 4 * UNNAMED and shape[-1] > MOST_SAMPLES
    return "TZYX" if is_series else axes_by_shape(stated, shape)


def _name_for(image_name: str) -> str:
    return f"the prediction for {image_name}"


def tabulate(
    batch: Batch,
    targets: Sequence[Any],
    predictions: Iterable[Prediction],
    sample_weight: ArrayLike | None,
    rules: MaskRules,
) -> list[Comparison]:
    """Compare each image's truths with its prediction, where there are both."""
    weights, comparisons = weights_of(batch, sample_weight), []
    for target, prediction, weight in zip(targets, predictions, weights, strict=True):
        labels, no_data, image = prediction
        truths = image.truths(target, labels.shape, rules)
        predicted = Runs.of(labels, no_data)
        tables = [truth.overlaps(predicted) for truth in truths]
        tables = [table for table in tables if len(table.counts)]
        if weight and tables:
            comparisons.append(Comparison(weight, tables, (rules.unlabelled,)))
    if not comparisons:
        raise ValueError(
            "y_true has not one labelled pixel that holds data, so there is no score."
        )
    return comparisons


def weights_of(batch: Batch, sample_weight: ArrayLike | None) -> list[float]:
    """Return a weight for each item; each frame has that of its series."""
    return batch.repeated(check_weights(sample_weight, len(batch.samples)).tolist())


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
