"""Rebuild the ten-class model behind `label_scene`.

    python -m training.train_scenes DATA [--validate]

With ``--validate`` it leaves out every sixth photo, scores on those, and saves nothing.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.ndimage import binary_dilation
from sklearn.pipeline import Pipeline

from sklearn_segclass import (
    SCENE_CLASSES,
    _weights,
    make_scene_labeler,
    metrics,
    save_model,
)
from sklearn_segclass._typing import Array
from sklearn_segclass.image._degrade import degrade
from training.datasets import UNLABELLED, read_scene_classes

COPIES = {"stanford": 3, "siftflow": 1, "clothing": 1, "faces": 1, "offroad": 6}
PASTED_PEOPLE = 900
SKIN, OTHER = SCENE_CLASSES.index("skin"), SCENE_CLASSES.index("other")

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


def examples(data: Path, split: str, rng: np.random.Generator) -> Iterator[Example]:
    found = {
        name: list(zip(*read_scene_classes(data / name, split), strict=True))
        for name in COPIES
    }
    for name in ("stanford", "siftflow"):
        found[name] = list(map(doubt_skin_colored_objects, found[name]))
    for name, n_copies in COPIES.items():
        for copy in range(n_copies):
            for image, mask in found[name]:
                if copy % 2:
                    image, mask = degrade(image[:, ::-1], rng), mask[:, ::-1]
                yield image, mask
    scenes = found["stanford"] + found["siftflow"]
    people = found["clothing"] + found["faces"]
    for _ in range(PASTED_PEOPLE):
        person = people[rng.integers(len(people))]
        if rng.random() < 0.6:
            person = retone(person, rng)
        image, mask = paste(person, scenes[rng.integers(len(scenes))], rng)
        yield degrade(image, rng), mask


def new_model() -> Pipeline:
    return make_scene_labeler(n_jobs=-1).set_params(
        label__ignore_label=UNLABELLED,
        label__class_names=dict(enumerate(SCENE_CLASSES)),
        label__max_samples_per_class=None,
        label__balance=0.4,
        label__classifier__n_epochs=6,
        label__classifier__hidden_layer_sizes=(384,),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--validate", action="store_true")
    options = parser.parse_args()
    split, rng = "fit" if options.validate else "train", np.random.default_rng(0)
    images, masks = zip(*examples(options.data, split, rng), strict=True)
    model = new_model().fit(images, [mask.astype(np.int32) for mask in masks])
    if options.validate:
        for name in COPIES:
            images, masks = read_scene_classes(options.data / name, "val")
            found = model.predict(images)
            recall = metrics.class_recall(masks, found, ignore_label=UNLABELLED)
            right = metrics.pixel_accuracy(masks, found, ignore_label=UNLABELLED)
            print(
                name,
                f"{right:.1%}",
                {SCENE_CLASSES[k]: round(v, 2) for k, v in recall.items()},
            )
    else:
        for step in model:
            step.set_params(n_jobs=None)
        save_model(model.set_params(label__ignore_label=-1), _weights.path("scenes"))


if __name__ == "__main__":
    main()
