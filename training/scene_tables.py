"""From labelled photos to tables of regions, which are kept in a folder."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from sklearn.pipeline import Pipeline

from sklearn_segclass import (
    SCENE_CLASSES,
    ColorBinSegmenter,
    Segmentation,
    SpeckMerger,
    make_scene_labeler,
)
from sklearn_segclass._core.typing import Array
from sklearn_segclass.grid.enlarge import resize_nearest
from sklearn_segclass.grid.label_maps import overlaps
from training.datasets import UNLABELLED
from training.scene_examples import Scene


class Table(NamedTuple):
    """Some of the regions of many photos."""

    features: Array  # (n, n_features) halves, to save memory
    shares: Array  # (n, n_classes) of a region's labelled pixels
    areas: Array  # (n,) its labelled pixels, at working size
    odds: Array  # (n,) the chance that it had of being drawn
    photos: Array  # (n,) the index of its example

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as arrays:
            return cls(**arrays)

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez(path, **self._asdict())


def scene_steps() -> Pipeline:
    """Return the steps of the shipped model. All but the last need no fit."""
    return make_scene_labeler().set_params(
        segment=ColorBinSegmenter(),
        merge=SpeckMerger(),  # far faster, and nearly as good on val
        features__kind="photo",
        label__smoothing="alike",
    )


def class_areas(record: Segmentation, mask: Array) -> Array:
    """Count the (n_regions, n_classes) working pixels of each class in each region."""
    labels = record.working_labels
    region, value, count = overlaps(labels, resize_nearest(mask, labels.shape))
    areas = np.zeros((record.n_regions, UNLABELLED + 1), np.float32)
    areas[region - 1, value] = count
    return areas[:, : len(SCENE_CLASSES)]


def tabulate(
    examples: Iterable[Scene],
    describer: Pipeline,
    share: float,
    rng: np.random.Generator,
) -> Table:
    """Describe the examples, and draw about `share` of their labelled regions.

    Large regions are drawn more often, as they weigh more.
    """
    parts = []
    for index, (image, mask) in enumerate(examples):
        (record,) = describer.transform([image])
        by_class = class_areas(record, mask)
        areas = by_class.sum(axis=1)
        if not areas.any():
            continue
        sizes = np.sqrt(areas)
        odds = (share * sizes / sizes[areas > 0].mean()).clip(max=1)
        drawn = np.flatnonzero(rng.random(len(odds)) < odds)
        part = Table(
            record.features[drawn].astype(np.float16),
            by_class[drawn] / areas[drawn, None],
            areas[drawn],
            odds[drawn],
            np.full(len(drawn), index),
        )
        parts.append(part)
    return Table(*map(np.concatenate, zip(*parts, strict=True)))
