"""Rebuild the ten-class model behind `label_scene`.

    python -m training.label_everyday DATA WORK
    python -m training.train_scenes DATA WORK

It leaves out every sixth training photo of each collection, and scores on those.
"""

import argparse
from collections.abc import Iterator
from itertools import islice, product
from pathlib import Path

import numpy as np
from sklearn.pipeline import Pipeline

from sklearn_segclass import (
    SCENE_CLASSES,
    Segmentation,
    SpeckMerger,
    _weights,
    make_scene_labeler,
    metrics,
    read_image,
    read_mask,
)
from sklearn_segclass._core.typing import Array
from sklearn_segclass.grid.enlarge import resize_nearest
from sklearn_segclass.image._degrade import degrade
from sklearn_segclass.persistence._archive import model_bytes
from sklearn_segclass.persistence._values import Encoder
from training.datasets import (
    UNLABELLED,
    everyday_mask,
    everyday_paths,
    read_scene_classes,
)
from training.scene_examples import (
    Example,
    behind,
    darkest,
    doubt_skin_colored_objects,
    has_skyline,
    haze,
    paste,
    retone,
    shows_open_water,
    vary,
)

COPIES = {
    "stanford": 2,
    "siftflow": 1,
    "clothing": 3,
    "faces": 1,
    "offroad": 4,
    "coco": 6,
}
PASTED_PEOPLE, DARK_COPIES, HIDDEN_COPIES = 600, 6, 2
# The share of a photo's regions that teach. It sets each collection's weight.
KEPT_REGIONS = {
    "stanford": 0.4, "siftflow": 0.25, "clothing": 1, "faces": 1, "offroad": 0.5,
    "coco": 0.6, "everyday": 0.4, "pasted": 0.5, "hazy": 0.4,
}  # fmt: skip
_BACKBONE_PIXELS = 66_000  # less than it learns from: a tenth faster, and about as good


def examples(
    data: Path, work: Path, rng: np.random.Generator
) -> Iterator[tuple[str, Example]]:
    """Yield each training photo, with the name of its collection."""
    found = {
        name: list(zip(*read_scene_classes(data / name, "fit"), strict=True))
        for name in COPIES
    }
    for name in ("stanford", "siftflow"):
        found[name] = list(map(doubt_skin_colored_objects, found[name]))
    for name, n_copies in COPIES.items():
        for copy, example in product(range(n_copies), found[name]):
            if copy and name == "clothing":
                example = retone(example, rng)
            yield name, vary(example, rng) if copy else example
    dark = darkest(found["clothing"])
    for example in dark * DARK_COPIES:
        yield "clothing", vary(example, rng)
    everyday = [
        (read_image(path), read_mask(everyday_mask(path, work)))
        for path in everyday_paths(data)
    ]
    for example in everyday:
        yield "everyday", example
    outdoors = found["stanford"] + found["siftflow"]
    skylines = list(filter(has_skyline, outdoors))
    for example in filter(shows_open_water, outdoors + found["coco"] + everyday):
        yield "hazy", vary(haze(example, rng), rng)
        for i in rng.integers(len(skylines), size=HIDDEN_COPIES):
            yield "hazy", vary(behind(haze(example, rng), skylines[i]), rng)
    scenes = found["stanford"] + found["siftflow"][::2] + everyday[::2]
    people = found["clothing"] + dark + found["faces"]
    for _ in range(PASTED_PEOPLE):
        person = people[rng.integers(len(people))]
        if rng.random() < 0.6:
            person = retone(person, rng)
        image, mask = paste(person, scenes[rng.integers(len(scenes))], rng)
        yield "pasted", (degrade(image, rng), mask)


def described(
    model: Pipeline, data: Path, work: Path
) -> Iterator[tuple[Segmentation, Array]]:
    """Yield records with features, and masks in which only some regions are labelled.

    It goes a few photos at a time, as the maps of all would not fit in memory.
    """
    rng = np.random.default_rng(0)
    stream = examples(data, work, rng)
    while chunk := list(islice(stream, 100)):
        records = model[:-1].fit_transform([image for _, (image, _) in chunk])
        for (name, (_, mask)), record in zip(chunk, records, strict=True):
            yield thinned(record, mask, KEPT_REGIONS[name], rng)


def thinned(
    record: Segmentation, mask: Array, share: float, rng: np.random.Generator
) -> tuple[Segmentation, Array]:
    """Keep the features of a share of the labelled regions, and unlabel the others."""
    regions = resize_nearest(record.working_labels, mask.shape) - 1
    is_kept = rng.random(record.n_regions) < share
    is_kept &= np.bincount(regions[mask != UNLABELLED], minlength=len(is_kept)) > 0
    mask = np.where(is_kept[regions], mask, np.uint8(UNLABELLED))
    is_kept[0] = True  # the others become part of it
    fewer = record.with_groups(np.where(is_kept, is_kept.cumsum(), 1)).detached()
    features = record.features[is_kept], record.feature_names, record.circular_features
    return fewer.with_features(*features), mask


def new_model() -> Pipeline:
    return make_scene_labeler(n_jobs=-1).set_params(
        merge=SpeckMerger(n_jobs=-1),  # far faster, and nearly as good on val
        label__ignore_label=UNLABELLED,
        label__class_names=dict(enumerate(SCENE_CLASSES)),
        label__max_samples_per_class=None,
        label__balance=0.25,
        label__classifier__n_epochs=3,
        label__classifier__weight_decay=0.1,
        label__classifier__hidden_layer_sizes=(128, 128),
    )


def report(model: Pipeline, data: Path) -> None:
    for name in COPIES:
        images, masks = read_scene_classes(data / name, "val")
        found = model.predict(images)
        recall = metrics.class_recall(masks, found, ignore_label=UNLABELLED)
        right = metrics.pixel_accuracy(masks, found, ignore_label=UNLABELLED)
        print(
            name,
            f"{right:.1%}",
            {SCENE_CLASSES[k]: round(v, 2) for k, v in recall.items()},
        )


def ship(model: Pipeline) -> None:
    model.set_params(
        label__ignore_label=-1,
        **{f"{name}__n_jobs": None for name in model.named_steps},
    )
    _weights.path("scenes").write_bytes(model_bytes(model, Encoder(names_shipped=True)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    options, model = parser.parse_args(), new_model()
    model[-1].fit(*zip(*described(model, options.data, options.work), strict=True))
    model.set_params(features__backbone_pixels=_BACKBONE_PIXELS)
    report(model, options.data)
    ship(model)


if __name__ == "__main__":
    main()
