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
from PIL import Image
from scipy.ndimage import binary_dilation
from sklearn.pipeline import Pipeline

from sklearn_segclass import (
    SCENE_CLASSES,
    Segmentation,
    _weights,
    make_scene_labeler,
    metrics,
    read_image,
    read_mask,
    rgb_to_lab,
)
from sklearn_segclass._typing import Array
from sklearn_segclass.image._degrade import degrade
from sklearn_segclass.image._enlarge import resize_nearest
from sklearn_segclass.persistence._archive import model_bytes
from sklearn_segclass.persistence._values import Encoder
from training.datasets import (
    UNLABELLED,
    everyday_mask,
    everyday_paths,
    read_scene_classes,
)

COPIES = {
    "stanford": 2,
    "siftflow": 1,
    "clothing": 3,
    "faces": 1,
    "offroad": 4,
    "coco": 6,
}
PASTED_PEOPLE, DARK_COPIES = 600, 6
# The share of a photo's regions that teach. It sets each collection's weight.
KEPT_REGIONS = {
    "stanford": 0.5, "siftflow": 0.3, "clothing": 1, "faces": 1, "offroad": 0.6,
    "coco": 0.8, "everyday": 0.5, "pasted": 0.6,
}  # fmt: skip
SKIN, OTHER = SCENE_CLASSES.index("skin"), SCENE_CLASSES.index("other")
_BACKBONE_PIXELS = 55_000  # under the default: a seventh faster, and as good on val

Example = tuple[Array, Array]


def doubt_skin_colored_objects(example: Example) -> Example:
    """Unlabel what may be skin: the scene collections count people as "other"."""
    image, mask = example
    _, blue, red = np.moveaxis(np.array(Image.fromarray(image).convert("YCbCr")), 2, 0)
    may_be_skin = (blue >= 77) & (blue <= 127) & (red >= 137) & (red <= 173)
    return image, np.where(may_be_skin & (mask == OTHER), UNLABELLED, mask)


def retone(example: Example, rng: np.random.Generator) -> Example:
    """Darken the skin, as melanin does: most in blue, least in red."""
    image, mask = example
    factors = rng.uniform(0.3, 1) ** np.array([1, 1.15, 1.2]) * rng.uniform(
        0.95, 1.05, 3
    )
    darker = (image * factors).clip(0, 255).astype(np.uint8)
    return np.where((mask == SKIN)[..., None], darker, image), mask


def darkest(portraits: list[Example]) -> list[Example]:
    """Return the third of the portraits whose skin is darkest."""
    with_skin = [(image, mask) for image, mask in portraits if (mask == SKIN).any()]
    with_skin.sort(key=lambda pair: np.median(rgb_to_lab(pair[0])[pair[1] == SKIN, 0]))
    return with_skin[: len(with_skin) // 3]


def paste(person: Example, scene: Example, rng: np.random.Generator) -> Example:
    """Put a person into a scene, so that skin is not tied to a kind of photo."""
    image, mask = (Image.fromarray(part) for part in scene)
    scale = rng.uniform(0.4, 1.8) * image.height / len(person[1])
    size = [round(side * scale) for side in person[1].shape[::-1]]
    pixels = Image.fromarray(person[0]).resize(size, Image.Resampling.BICUBIC)
    classes = Image.fromarray(person[1]).resize(size, Image.Resampling.NEAREST)
    cover = Image.fromarray(binary_dilation(np.array(classes) != UNLABELLED))
    left = round(rng.uniform(0.1, 0.9) * image.width - size[0] / 2)
    top = round(rng.uniform(0, 1) * max(image.height - size[1], 0))
    image.paste(pixels, (left, top), cover)
    mask.paste(classes, (left, top), cover)
    return np.array(image), np.array(mask)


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
    for example in darkest(found["clothing"]) * DARK_COPIES:
        yield "clothing", vary(example, rng)
    everyday = [
        (read_image(path), read_mask(everyday_mask(path, work)))
        for path in everyday_paths(data)
    ]
    for example in everyday:
        yield "everyday", example
    scenes = found["stanford"] + found["siftflow"][::2] + everyday[::2]
    people = found["clothing"] + darkest(found["clothing"]) + found["faces"]
    for _ in range(PASTED_PEOPLE):
        person = people[rng.integers(len(people))]
        if rng.random() < 0.6:
            person = retone(person, rng)
        image, mask = paste(person, scenes[rng.integers(len(scenes))], rng)
        yield "pasted", (degrade(image, rng), mask)


def vary(example: Example, rng: np.random.Generator) -> Example:
    """Return most of an example, perhaps mirrored and degraded."""
    image, mask = example
    kept = [round(side * rng.uniform(0.7, 1)) for side in mask.shape]
    top, left = rng.integers(np.subtract(mask.shape, kept) + 1)
    window = slice(top, top + kept[0]), slice(left, left + kept[1])
    step = rng.choice([-1, 1])
    return degrade(image[window][:, ::step], rng), mask[window][:, ::step]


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
            is_kept = rng.random(record.n_regions + 1) < KEPT_REGIONS[name]
            labels = resize_nearest(record.working_labels, mask.shape)
            yield record, np.where(is_kept[labels], mask, np.uint8(UNLABELLED))


def new_model() -> Pipeline:
    return make_scene_labeler(n_jobs=-1).set_params(
        merge__backbone_pixels=_BACKBONE_PIXELS,
        features__backbone_pixels=_BACKBONE_PIXELS,
        label__ignore_label=UNLABELLED,
        label__class_names=dict(enumerate(SCENE_CLASSES)),
        label__max_samples_per_class=None,
        label__balance=0.25,
        label__classifier__n_epochs=5,
        label__classifier__weight_decay=0.1,
        label__classifier__hidden_layer_sizes=(256,),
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
    report(model, options.data)
    ship(model)


if __name__ == "__main__":
    main()
