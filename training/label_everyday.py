"""Give the photos that have no masks model-labelled ones, for `train_scenes`.

    python -m training.label_everyday DATA WORK

A ten-class head on DINOv2-small learns from the labelled collections, and writes
WORK/everyday/ID.png. The head sees in coarse cells, so regions that look alike first
agree on its chances, which trims its halos. Each pixel's class is then drawn at random
by them, so the shares of the classes in a region tell how sure it was. It needs the
``training`` extra.
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.ndimage import uniform_filter
from scipy.special import softmax

from sklearn_segclass import SCENE_CLASSES, Segmentation
from sklearn_segclass._core.typing import Array
from sklearn_segclass.features import Map, RegionMeans
from sklearn_segclass.labeling.regions._agreement import agree
from sklearn_segclass.neural._perceptron import Perceptron, Schedule, train_perceptron
from training.datasets import (
    everyday_mask,
    everyday_paths,
    read_scene_classes,
    scene_paths,
)
from training.scene_tables import scene_steps
from training.teacher import embeddings

# The weight of each collection, and the step at which its photos are taken.
COLLECTIONS = {
    "coco": (0.35, 1), "stanford": (0.25, 2), "siftflow": (0.3, 6),
    "clothing": (0.08, 2), "faces": (0.02, 2), "offroad": (0.05, 1),
}  # fmt: skip
SCHEDULE = Schedule(n_steps=2000, batch_size=256, rate=3e-3, decay=1.0, dropout=0.5)
_SURROUNDINGS = 5  # cells a side
_LEAST_LABELLED = 0.5  # of a cell


def described_cells(path: Path, work: Path) -> Array:
    """Return (rows, columns, 768) cells: their embeddings, and the mean ones around."""
    own = embeddings(path, work).astype(np.float32)
    around = uniform_filter(own, _SURROUNDINGS, mode="nearest", axes=(0, 1))
    return np.dstack([own, around])


def class_shares(mask: Array, rows: int, columns: int) -> Array:
    """Return how much of each cell each class fills, as (rows, columns, n_classes)."""
    planes = (Image.fromarray(np.float32(mask == k)) for k in range(len(SCENE_CLASSES)))
    return np.dstack([x.resize((columns, rows), Image.Resampling.BOX) for x in planes])


def labelled_cells(folder: Path, step: int, work: Path) -> tuple[Array, Array]:
    """Return a collection's (n, 768) cells, and the (n, n_classes) shares in them."""
    paths = scene_paths(folder, "fit")[0][::step]
    masks = read_scene_classes(folder, "fit")[1][::step]
    all_cells, all_shares = [], []
    for path, mask in zip(paths, masks, strict=True):
        cells = described_cells(path, work)
        shares = class_shares(mask, *cells.shape[:2])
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


def region_chances(head: Perceptron, cells: Array, record: Segmentation) -> Array:
    """Return the regions' (n_regions, n_classes) chances, from the photo's cells."""
    rows, columns, _ = cells.shape
    logits = head.logits(cells.reshape(rows * columns, -1))
    planes = softmax(logits, axis=1).T.reshape(-1, rows, columns)
    height, width = record.working_shape
    chances = Map(planes, (height / rows, width / columns))
    means = RegionMeans(record.working_labels, record.areas)
    return agree(record, means.of_map(chances))


def drawn_classes(chances: Array, labels: Array, rng: np.random.Generator) -> Array:
    """Return a mask for (h, w) labels, by their (n_regions, n_classes) chances."""
    limits = chances.cumsum(axis=1)[labels - 1, :-1]
    return (limits < rng.random((*labels.shape, 1))).sum(axis=2, dtype=np.uint8)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    options = parser.parse_args()
    rng = np.random.default_rng(0)
    head = fit_head(options.data, options.work, rng)
    (options.work / "everyday").mkdir(exist_ok=True)
    describer = scene_steps()[:-1]
    for path in everyday_paths(options.data):
        (record,) = describer.transform([path])
        chances = region_chances(head, described_cells(path, options.work), record)
        mask = drawn_classes(chances, record.working_labels, rng)
        Image.fromarray(mask).save(everyday_mask(path, options.work))


if __name__ == "__main__":
    main()
