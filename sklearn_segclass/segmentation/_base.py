"""What makes a step a segmenter: `predict` and `score`."""

from functools import partial
from typing import Any

from numpy.typing import ArrayLike

from sklearn_segclass._core.typing import Array
from sklearn_segclass.image import ImageTransformer, Segmentation, Stage
from sklearn_segclass.metrics import covering_scorer, description_length_scorer


class Segmenter(ImageTransformer):
    """An image step whose result is a set of regions.

    Examples
    --------
    A merger of your own needs only :meth:`transform_one`:

    >>> from sklearn_segclass import Segmentation
    >>> from sklearn_segclass.segmentation import Segmenter
    >>> class LargestAndRest(Segmenter):
    ...     def transform_one(self, record):
    ...         return record.with_groups(1 + (record.areas < record.areas.max()))
    >>> regions = Segmentation([[0, 0, 0, 0]], [[5, 5, 6, 7]])
    >>> LargestAndRest().predict([regions])[0]
    array([[1, 1, 2, 2]], dtype=int32)
    """

    def predict(self, X: Any) -> Array:
        """Return each image's label map, at its size, in a 1-D object array."""
        batch = self.check_batch(X)
        predict_one = partial(_labels_of, self.item_transformer())
        return batch.collect(self.map_items(predict_one, batch.items))

    def score(
        self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return the covering of `y`: for each image, a label map or a list of them.

        Without `y`, return minus the :func:`~.metrics.description_length`.
        """
        scorer = description_length_scorer if y is None else covering_scorer
        return scorer(self, X, y, sample_weight)


def _labels_of(transform: Stage, item: Any) -> Array:
    return transform(item).labels


def mergeable_colors(record: Segmentation) -> Array:
    """Return the (h, w, 3) image, if its regions cover it as a merger requires."""
    image = record.image
    if record.has_outside:
        raise ValueError(
            f"A merger needs regions that cover {record.name}, but these are objects "
            "on a background; with_labels makes that a region too."
        )
    return image
