"""Give the photos that have no masks model-labelled ones, for `train_scenes`.

    python -m training.label_everyday DATA WORK

A ten-class head on DINOv2-small learns from the labelled collections, and writes
WORK/everyday/ID.png. Each pixel's class is drawn at random by the head's chances, so
the shares of the classes in a region tell how sure it was. It needs the ``training``
extra.
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.ndimage import uniform_filter
from scipy.special import softmax

from sklearn_segclass import SCENE_CLASSES
from sklearn_segclass._core.typing import Array
from sklearn_segclass.neural._perceptron import Perceptron, Schedule, train_perceptron
from training.datasets import (
    everyday_mask,
    everyday_paths,
    read_scene_classes,
    scene_paths,
)
from training.teacher import embeddings

# The weight of each collection, and the step at which its photos are taken.
COLLECTIONS = {
    "coco": (0.35, 1), "stanford": (0.25, 2), "siftflow": (0.3, 6),
    "clothing": (0.08, 2), "faces": (0.02, 2), "offroad": (0.05, 1),
}  # fmt: skip
SCHEDULE = Schedule(n_steps=2000, batch_size=256, rate=3e-3, decay=1.0, dropout=0.5)
_SURROUNDINGS = 5  # cells a side
_LEAST_LABELLED = 0.5  # of a cell
_MASK_PIXELS = 8  # along the side of a cell


def described_cells(path: Path, work: Path) -> Array:
    """Return (rows, columns, 768) cells: their embeddings, and the mean ones around."""
    own = embeddings(path, work).astype(np.float32)
    around = uniform_filter(own, _SURROUNDINGS, mode="nearest", axes=(0, 1))
    return np.dstack([own, around])


def resized_planes(values: Array, rows: int, columns: int, resampling: int) -> Array:
    """Resize (h, w, n) float32 values."""
    planes = map(Image.fromarray, np.moveaxis(values, 2, 0).copy())
    return np.dstack([plane.resize((columns, rows), resampling) for plane in planes])


def labelled_cells(folder: Path, step: int, work: Path) -> tuple[Array, Array]:
    """Return a collection's (n, 768) cells, and the (n, n_classes) shares in them."""
    paths = scene_paths(folder, "fit")[0][::step]
    masks = read_scene_classes(folder, "fit")[1][::step]
    all_cells, all_shares = [], []
    for path, mask in zip(paths, masks, strict=True):
        cells = described_cells(path, work)
        planes = np.float32(mask[..., None] == np.arange(len(SCENE_CLASSES)))
        shares = resized_planes(planes, *cells.shape[:2], Image.Resampling.BOX)
        is_labelled = shares.sum(axis=2) > _LEAST_LABELLED
        all_cells.append(cells[is_labelled])
        all_shares.append(shares[is_labelled])
    return np.concatenate(all_cells), np.concatenate(all_shares)


def fit_head(data: Path, work: Path, rng: np.random.Generator) -> Perceptron:
    rows, targets = [], []
    for name, (weight, step) in COLLECTIONS.items():
        cells, shares = labelled_cells(data / name, step, work)
        rows.append(cells)
        targets.append(shares * weight / shares.sum())
    return train_perceptron(np.vstack(rows), np.vstack(targets), [256], SCHEDULE, rng)


def drawn_classes(head: Perceptron, cells: Array, rng: np.random.Generator) -> Array:
    """Return a mask for (rows, columns, 768) cells."""
    rows, columns, _ = cells.shape
    logits = head.logits(cells.reshape(rows * columns, -1))
    chances = softmax(logits, axis=1).reshape(rows, columns, -1)
    shape = rows * _MASK_PIXELS, columns * _MASK_PIXELS
    limits = chances.cumsum(axis=2)[..., :-1]
    limits = resized_planes(limits, *shape, Image.Resampling.BILINEAR)
    return (limits < rng.random((*shape, 1))).sum(axis=2, dtype=np.uint8)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    options = parser.parse_args()
    rng = np.random.default_rng(0)
    head = fit_head(options.data, options.work, rng)
    (options.work / "everyday").mkdir(exist_ok=True)
    for path in everyday_paths(options.data):
        mask = drawn_classes(head, described_cells(path, options.work), rng)
        Image.fromarray(mask).save(everyday_mask(path, options.work))


if __name__ == "__main__":
    main()
