"""Photos with people's segmentations, and varied copies of them for training."""

import numpy as np
from PIL import Image

from sklearn_segclass._core.typing import Array
from sklearn_segclass.grid.enlarge import resize_nearest
from sklearn_segclass.image import degrade

_LEAST_CROP = 0.65  # of a side
_RECOLORED_SHARE, _TURNED_SHARE, _VEILED_SHARE = 0.4, 0.4, 0.15

# An (h, w, 3) photo and each person's (h, w) labels, of which 0 is unlabelled.
SegmentedPhoto = tuple[Array, list[Array]]


def resized(
    example: SegmentedPhoto, scale: float, resampling: Image.Resampling
) -> SegmentedPhoto:
    """Return the example with its sides multiplied by `scale`."""
    image, people = example
    height, width = (max(round(side * scale), 1) for side in image.shape[:2])
    image = np.array(Image.fromarray(image).resize((width, height), resampling))
    return image, [resize_nearest(labels, (height, width)) for labels in people]


def vary(example: SegmentedPhoto, rng: np.random.Generator) -> SegmentedPhoto:
    """Return the example rescaled, and perhaps mirrored, veiled or degraded."""
    scale = min(rng.uniform(0.6, 1.3), 1)
    image, people = resized(example, scale, Image.Resampling.HAMMING)
    step = rng.choice([-1, 1])
    people = [labels[:, ::step] for labels in people]
    image = np.ascontiguousarray(image[:, ::step])
    if rng.random() < _VEILED_SHARE:
        image = veiled(image, rng)
    return degrade(image, rng), people


def veiled(image: Array, rng: np.random.Generator) -> Array:
    """Put one side of an (h, w, 3) photo in shade or haze, where edges are faint."""
    height, width = image.shape[:2]
    rows, columns = np.ogrid[:height, :width]
    angle = rng.uniform(0, 2 * np.pi)
    down, across = rows / height - 0.5, columns / width - 0.5
    depth = np.sin(angle) * down + np.cos(angle) * across + rng.uniform(-0.1, 0.3)
    cover = rng.uniform(0.5, 0.8) * (depth / rng.uniform(0.05, 0.4)).clip(0, 1)
    veil = np.float32(rng.choice([0, rng.uniform(60, 220)]))
    change = cover[..., None].astype(np.float32) * (veil - image)
    return np.rint(image + change).astype(np.uint8)


def cropped(example: SegmentedPhoto, rng: np.random.Generator) -> SegmentedPhoto:
    """Return most of the example, so that no region is known by its place or size."""
    image, people = example
    window = []
    for side in image.shape[:2]:
        length = int(np.ceil(side * rng.uniform(_LEAST_CROP, 1)))
        start = rng.integers(side - length + 1)
        window.append(slice(start, start + length))
    return image[*window], [labels[*window] for labels in people]


def turned_and_recolored(
    example: SegmentedPhoto, rng: np.random.Generator
) -> SegmentedPhoto:
    """Keep an example's boundaries, but let no network know the photo again."""
    image, people = example
    gamma = np.exp(rng.uniform(-0.5, 0.5))
    tones = 255 * np.linspace(0, 1, 256) ** gamma
    image = tones.astype(np.uint8)[image]
    if rng.random() < _RECOLORED_SHARE:
        image = image[..., rng.permutation(3)]
    turns = int(rng.integers(4)) if rng.random() < _TURNED_SHARE else 0
    return np.rot90(image, turns).copy(), [np.rot90(labels, turns) for labels in people]
