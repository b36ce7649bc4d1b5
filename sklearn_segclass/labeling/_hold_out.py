"""Holding back a part of the training data, and scoring a labeler on it."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.pipeline import Pipeline

from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.grid.windows import whole
from sklearn_segclass.io import MAX_PIXELS
from sklearn_segclass.io.masks._masks import with_value
from sklearn_segclass.io.masks._targets import MaskRules
from sklearn_segclass.labeling._labelled import LabelledImages
from sklearn_segclass.labeling._scoring import confusions
from sklearn_segclass.metrics._classes import accuracy_of, mean_iou_of
from sklearn_segclass.metrics._tables import Comparison

_PARTS = 4  # of which one is held back
_MOST_IMAGES, _MOST_PIXELS = 100, 2**26
_BLOCK_SIDES = (16, 512)


class Trial(NamedTuple):
    """How a labeler did on held-back data."""

    pooled: dict[str, float]
    mean_ious: list[float]  # of each image


def split(
    data: LabelledImages, classes: list[Counter[Any]]
) -> tuple[LabelledImages, LabelledImages] | None:
    """Return what to train on and what to score on, or None if there is too little.

    Every fourth image is held back, unless training would lose a class with it. If
    there are too few images for that, a quarter of each is, in blocks.
    """
    labelled = [i for i, own in enumerate(classes) if own]
    n_images = Counter(value for own in classes for value in own)
    step = max(_PARTS, len(labelled) // _MOST_IMAGES)
    held, n_pixels = [], 0
    for i in labelled[step // 2 :: step] if len(labelled) >= _PARTS else ():
        if n_pixels < _MOST_PIXELS and all(n_images[c] > 1 for c in classes[i]):
            held.append(i)
            n_images.subtract(set(classes[i]))
            n_pixels += int(np.prod(data.sources[i].shape()))
    if held:
        return data.take(sorted(set(labelled) - set(held))), data.take(held)
    train, test = (_in_blocks(data.take(labelled), held) for held in (False, True))
    is_complete = set().union(*train.count_classes()) == set(n_images)
    return (train, test) if is_complete and any(test.count_classes()) else None


def score(model: Pipeline, data: LabelledImages) -> Trial | None:
    """Score a fitted labeler; return None if no labelled pixel holds data."""
    found = (confusions(model, data, index) for index in range(len(data.sources)))
    if not (images := [Comparison(1, tables) for tables in found if tables]):
        return None
    pooled = {"pixel_accuracy": accuracy_of(images), "mean_iou": mean_iou_of(images)}
    return Trial(pooled, [mean_iou_of([image]) for image in images])


def _in_blocks(data: LabelledImages, held: bool) -> LabelledImages:
    """Keep the labels in the blocks that are held back, or in the others."""
    masks = [
        _Blocks(data.take([index]), source.shape(), held)
        for index, source in enumerate(data.sources)
    ]
    return data._replace(
        targets=[
            m if np.prod(m.shape) > MAX_PIXELS else m[whole(m.shape)] for m in masks
        ],
        rules=MaskRules(None, data.rules.ignore_label),
    )


@dataclass(frozen=True)
class _Blocks:
    """A mask with labels in some blocks only, which is sliced like an array."""

    image: LabelledImages  # just one
    shape: tuple[int, int]
    held: bool
    ndim = 2

    @property
    def dtype(self) -> np.dtype[Any]:
        return self[slice(0, 1), slice(0, 1)].dtype

    def __getitem__(self, window: Window) -> Array:
        side = np.clip(min(self.shape) // (2 * _PARTS), *_BLOCK_SIDES)
        rows, columns = (np.arange(span.start, span.stop) // side for span in window)
        is_held = (rows[:, None] + 1) % _PARTS == columns % _PARTS
        with self.image.open_target(0) as read:
            unlabelled = self.image.rules.unlabelled
            return with_value(read(window), is_held != self.held, unlabelled)
