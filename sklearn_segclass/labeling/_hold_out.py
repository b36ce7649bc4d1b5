"""Holding back a part of the training data, and scoring a labeler on it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.pipeline import Pipeline

from sklearn_segclass._typing import Array, Window
from sklearn_segclass.image._regions import Overlaps, overlaps
from sklearn_segclass.io import MAX_PIXELS, Source
from sklearn_segclass.io._masks import with_value
from sklearn_segclass.io._raster import whole
from sklearn_segclass.io._targets import MaskRules
from sklearn_segclass.io._windows import tiles_of
from sklearn_segclass.labeling._pixel_examples import open_target
from sklearn_segclass.labeling._pixel_labeler import PixelLabeler
from sklearn_segclass.metrics._classes import accuracy_of, mean_iou_of
from sklearn_segclass.metrics._tables import Comparison

_PARTS = 4  # of which one is held back
_MOST_IMAGES, _MOST_PIXELS = 100, 2**26
_BLOCK_SIDES = (16, 512)
_WINDOW_SIDE = 4096


class LabelledImages(NamedTuple):
    """Images, their targets, and the rules by which those are read."""

    sources: list[Source]
    targets: list[Any]
    rules: MaskRules

    def classes(self) -> list[Counter[Any]]:
        """Count each image's pixels of each class."""
        found: list[Counter[Any]] = []
        for source, target in zip(self.sources, self.targets, strict=True):
            found.append(Counter())
            with open_target(target, source, self.rules) as read:
                for window in tiles_of(whole(source.shape()), *[_WINDOW_SIDE] * 2):
                    values, counts = np.unique(read(window), return_counts=True)
                    keep = self.rules.is_labelled(values)
                    pairs = values[keep].tolist(), counts[keep].tolist()
                    found[-1].update(dict(zip(*pairs, strict=True)))
        return found

    def take(self, indices: list[int]) -> Self:
        """Return some of the images."""
        return self._replace(
            sources=[self.sources[i] for i in indices],
            targets=[self.targets[i] for i in indices],
        )

    def in_blocks(self, held: bool) -> Self:
        """Keep the labels in the blocks that are held back, or in the others."""
        parts = [
            _Blocks(target, source, self.rules, source.shape(), held)
            for source, target in zip(self.sources, self.targets, strict=True)
        ]
        return self._replace(
            targets=[
                part if np.prod(part.shape) > MAX_PIXELS else part[whole(part.shape)]
                for part in parts
            ],
            rules=MaskRules(None, self.rules.ignore_label),
        )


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
    train, test = (data.take(labelled).in_blocks(held) for held in (False, True))
    is_enough = set().union(*train.classes()) == set(n_images) and any(test.classes())
    return (train, test) if is_enough else None


def score(model: Pipeline, data: LabelledImages) -> Trial | None:
    """Score a fitted labeler; return None if no labelled pixel holds data."""
    images = []
    for source, target in zip(data.sources, data.targets, strict=True):
        tables = []
        with open_target(target, source, data.rules) as read:
            for window, found, missing in _predictions(model, source):
                table = overlaps(
                    read(window)
                    if missing is None
                    else with_value(read(window), missing, data.rules.unlabelled),
                    found,
                )
                if (keep := data.rules.is_labelled(table.first)).any():
                    tables.append(Overlaps(*(column[keep] for column in table)))
        if tables:
            images.append(Comparison(1, tables))
    if not images:
        return None
    pooled = {"pixel_accuracy": accuracy_of(images), "mean_iou": mean_iou_of(images)}
    return Trial(pooled, [mean_iou_of([image]) for image in images])


def _predictions(
    model: Pipeline, source: Source
) -> Iterator[tuple[Window, Array, Array | None]]:
    """Yield windows of an image with their (h, w) classes and missing pixels."""
    if isinstance(labeler := model[-1], PixelLabeler):
        for window, codes, missing, _ in labeler.predict_tiles(source):
            yield window, labeler.classes_[codes], missing
    else:
        (found,) = model.predict([source])
        yield whole(found.shape), found, None


@dataclass(frozen=True)
class _Blocks:
    """A mask with labels in some blocks only, which is sliced like an array."""

    target: Any
    source: Source
    rules: MaskRules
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
        with open_target(self.target, self.source, self.rules) as read:
            return with_value(read(window), is_held != self.held, self.rules.unlabelled)
