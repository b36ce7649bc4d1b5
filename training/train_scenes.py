"""Rebuild the ten-class model behind `label_scene`.

    python -m training.label_everyday DATA WORK
    python -m training.train_scenes DATA WORK

It leaves out every sixth training photo of each collection, and scores on those. The
regions' features are kept in WORK/tables; delete that after changing how they are made.
"""

import argparse
import zlib
from pathlib import Path

import numpy as np
from sklearn.pipeline import Pipeline

from sklearn_segclass import SCENE_CLASSES, _weights, metrics
from sklearn_segclass._core.angles import embed_angles
from sklearn_segclass._core.typing import Array
from sklearn_segclass.neural._perceptron import Schedule, train_perceptron
from sklearn_segclass.persistence._archive import model_bytes
from sklearn_segclass.persistence._values import Encoder
from training.datasets import UNLABELLED, read_scene_classes
from training.scene_sources import Sources
from training.scene_tables import Table, scene_steps, tabulate

# For each source: its weight, and the share of its regions that are drawn.
SOURCES = {
    "stanford": (0.3, 0.3),
    "siftflow": (0.32, 0.15),
    "clothing": (0.14, 0.7),
    "dark": (0.15, 0.7),
    "pale": (0.05, 0.7),
    "faces": (0.015, 0.7),
    "offroad": (0.015, 0.4),
    "coco": (0.17, 0.4),
    "everyday": (0.6, 0.2),
    "pasted": (0.08, 0.4),
    "hazy": (0.1, 0.2),
}
SCORED = "stanford", "siftflow", "clothing", "faces", "offroad", "coco"
HIDDEN_LAYERS = 128, 128
SCHEDULE = Schedule(n_steps=12_000, batch_size=512, rate=3e-3, decay=0.1, dropout=0.18)
_AREA_EMPHASIS = 0.6  # the power of a region's area that it weighs
_SURENESS_EMPHASIS = 4  # the same for its main class's share, if model-labelled
_BALANCE = 0.28  # how far rare classes are weighted up towards the common ones
_BACKBONE_PIXELS = 66_000  # less than it learns from: a tenth faster, and about as good


def new_model() -> Pipeline:
    """Return the steps, fitted on plain squares: `teach` replaces the network."""
    model = scene_steps().set_params(
        label__class_names=dict(enumerate(SCENE_CLASSES)),
        label__classifier__hidden_layer_sizes=HIDDEN_LAYERS,
    )
    squares = [np.full((8, 8), k, np.uint8) for k in range(len(SCENE_CLASSES))]
    return model.fit(squares, squares)


def source_tables(model: Pipeline, data: Path, work: Path) -> list[Table]:
    """Return each source's regions, and describe those that `work` lacks."""
    sources = Sources(data, work)
    paths = {name: work / "tables" / f"{name}.npz" for name in SOURCES}
    for name, (_, share) in SOURCES.items():
        if not paths[name].exists():
            rng = np.random.default_rng(zlib.crc32(name.encode()))
            examples = sources.examples(name, rng)
            tabulate(examples, model[:-1], share, rng).save(paths[name])
    return [Table.load(path) for path in paths.values()]


def weighted_targets(tables: list[Table]) -> Array:
    """Return the (n_regions, n_classes) weight of each region in each class."""
    parts = []
    for table, (name, (weight, _)) in zip(tables, SOURCES.items(), strict=True):
        weights = table.areas**_AREA_EMPHASIS / table.odds
        if name == "everyday":  # where the teacher doubts, it is often wrong
            weights *= table.shares.max(axis=1) ** _SURENESS_EMPHASIS
        parts.append(table.shares * (weights * weight / weights.sum())[:, None])
    targets = np.concatenate(parts)
    return targets / targets.sum(axis=0) ** _BALANCE


def network_inputs(tables: list[Table]) -> Array:
    """Return the rows as the classifier reads them: the hue as cosine and sine."""
    n_features = tables[0].features.shape[1]
    is_hue = np.arange(n_features) == 0
    ends = np.cumsum([len(table.features) for table in tables])
    inputs = np.empty((ends[-1], n_features + 1), np.float32)
    for table, part in zip(tables, np.split(inputs, ends[:-1]), strict=True):
        part[:] = embed_angles(table.features.astype(np.float32), is_hue)
    return inputs


def teach(model: Pipeline, tables: list[Table]) -> None:
    """Train the classifier on shares of classes, where its `fit` takes one a row."""
    inputs, targets = network_inputs(tables), weighted_targets(tables)
    rng = np.random.default_rng(0)
    network = train_perceptron(inputs, targets, HIDDEN_LAYERS, SCHEDULE, rng)
    classifier = model[-1].classifier_
    classifier.coefs_, classifier.intercepts_ = network
    classifier.data_min_, classifier.data_max_ = inputs.min(axis=0), inputs.max(axis=0)


def report(model: Pipeline, data: Path) -> None:
    for name in SCORED:
        images, masks = read_scene_classes(data / name, "val")
        found = model.predict(images)
        recall = metrics.class_recall(masks, found, ignore_label=UNLABELLED)
        right = metrics.pixel_accuracy(masks, found, ignore_label=UNLABELLED)
        by_name = {SCENE_CLASSES[k]: round(value, 2) for k, value in recall.items()}
        print(name, f"{right:.1%}", by_name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    options = parser.parse_args()
    model = new_model()
    teach(model, source_tables(model, options.data, options.work))
    model.set_params(features__backbone_pixels=_BACKBONE_PIXELS)
    shipped = model_bytes(model, Encoder(names_shipped=True))
    _weights.path("scenes").write_bytes(shipped)
    report(model, options.data)


if __name__ == "__main__":
    main()
