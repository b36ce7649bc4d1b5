"""What makes a step a segmenter: `predict` and `score`."""

from collections.abc import Callable
from functools import partial
from typing import Any

from numpy.typing import ArrayLike

from sklearn_segclass._core.typing import Array
from sklearn_segclass.image import (
    ImageTransformer,
    MergeTree,
    Segmentation,
    Stage,
    with_key,
)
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


class TreeMerger(Segmenter):
    """A merger that builds a whole tree, and then cuts it.

    With a cache, the tree is built once for all values of the `cut_parameters`.
    """

    cut_parameters: tuple[str, ...] = ("threshold", "n_regions")

    def build_tree(self, record: Segmentation) -> Segmentation:
        """Return the record that ``with_tree`` gives, at any level."""
        raise NotImplementedError

    def level(self, tree: MergeTree) -> int:
        """Return the number of regions at which the tree is cut."""
        raise NotImplementedError

    def transform_one(self, record: Segmentation) -> Segmentation:
        return self._cut(self.build_tree(record))

    def item_transformer(self) -> Stage:
        if type(self).transform_one is not TreeMerger.transform_one:
            return super().item_transformer()  # a subclass does more than these stages
        build = self.stage(self.build_tree, but=self.cut_parameters)
        return partial(_in_turn, build, self._cut)

    def _cut(self, merged: Segmentation) -> Segmentation:
        tree = merged.tree
        if tree is None:  # there was no region to merge
            return merged
        level = self.level(tree)
        return with_key(merged.cut(level), merged, "cut", level)


def _in_turn(
    first: Stage, second: Callable[[Segmentation], Segmentation], item: Any
) -> Segmentation:
    return second(first(item))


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
