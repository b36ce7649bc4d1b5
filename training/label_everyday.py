"""Give the photos that have no masks model-labelled ones, for `train_scenes`.

    python -m training.label_everyday DATA WORK

A ten-class head on DINOv2-small learns from the labelled collections, and writes
WORK/everyday/ID.png wherever it is sure. Needs the ``training`` extra.
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image

from sklearn_segclass import SCENE_CLASSES, NeuralSegmentClassifier
from sklearn_segclass._core.typing import Array
from training.datasets import (
    UNLABELLED,
    everyday_mask,
    everyday_paths,
    read_scene_classes,
    scene_paths,
)
from training.teacher import embeddings

# The weight of each collection's cells, and the step at which its photos are taken.
COLLECTIONS = {
    "coco": (12, 1), "stanford": (1, 1), "siftflow": (0.7, 2), "clothing": (3, 1),
    "faces": (1.5, 1), "offroad": (2, 1),
}  # fmt: skip
LEAST_PURITY, LEAST_CHANCE = 0.7, 0.6


def cell_shares(mask: Array, shape: tuple[int, ...]) -> Array:
    """Return the (n_cells, n_classes) shares of the classes in a grid's cells."""
    planes = (
        Image.fromarray((mask == k).astype("f")) for k in range(len(SCENE_CLASSES))
    )
    return np.column_stack(
        [np.ravel(plane.resize(shape[1::-1], Image.Resampling.BOX)) for plane in planes]
    )


def fit_head(data: Path, work: Path) -> NeuralSegmentClassifier:
    rows, classes, weights = [], [], []
    for name, (weight, step) in COLLECTIONS.items():
        paths = scene_paths(data / name, "fit")[0][::step]
        masks = read_scene_classes(data / name, "fit")[1][::step]
        for path, mask in zip(paths, masks, strict=True):
            grid = embeddings(path, work)
            shares = cell_shares(mask, grid.shape)
            pure = np.flatnonzero(shares.max(axis=1) > LEAST_PURITY)
            pure = pure if weight > 1 else pure[::3]
            rows.append(grid.reshape(len(shares), -1)[pure].astype(np.float32))
            classes.append(shares[pure].argmax(axis=1))
            weights.append(np.full(len(pure), weight if weight > 1 else 3 * weight))
    head = NeuralSegmentClassifier(n_epochs=4, dropout=0.3, random_state=0)
    return head.fit(*map(np.concatenate, (rows, classes, weights)))


def sure_classes(head: NeuralSegmentClassifier, path: Path, work: Path) -> Array:
    grid = embeddings(path, work)
    chances = head.predict_proba(grid.reshape(-1, grid.shape[2]).astype(np.float32))
    with Image.open(path) as photo:
        planes = np.array(
            [
                Image.fromarray(plane.copy()).resize(
                    photo.size, Image.Resampling.BILINEAR
                )
                for plane in chances.T.reshape(-1, *grid.shape[:2])
            ]
        )
    is_sure = planes.max(axis=0) > LEAST_CHANCE
    return np.where(is_sure, planes.argmax(axis=0), UNLABELLED).astype(np.uint8)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    options = parser.parse_args()
    head = fit_head(options.data, options.work)
    (options.work / "everyday").mkdir(exist_ok=True)
    for path in everyday_paths(options.data):
        mask = Image.fromarray(sure_classes(head, path, options.work))
        mask.save(everyday_mask(path, options.work))


if __name__ == "__main__":
    main()
