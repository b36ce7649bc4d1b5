"""Photos with people's segmentations, and varied copies of them for training."""

import numpy as np
from PIL import Image

from sklearn_segclass._core.typing import Array
from sklearn_segclass.grid.enlarge import resize_nearest
from sklearn_segclass.image._degrade import degrade

_LEAST_CROP = 0.65  # of a side
_DISGUISED_SHARE = 0.4

# An (h, w, 3) photo and each person's (h, w) labels, of which 0 is unlabelled.
Example = tuple[Array, list[Array]]


def resized(example: Example, scale: float, resampling: Image.Resampling) -> Example:
    """Return the example with its sides multiplied by `scale`."""
    image, people = example
    height, width = (max(round(side * scale), 1) for side in image.shape[:2])
    image = np.array(Image.fromarray(image).resize((width, height), resampling))
    return image, [resize_nearest(labels, (height, width)) for labels in people]


def vary(example: Example, rng: np.random.Generator) -> Example:
    """Return the example rescaled, perhaps mirrored, and perhaps degraded."""
    scale = min(rng.uniform(0.6, 1.3), 1)
    image, people = resized(example, scale, Image.Resampling.HAMMING)
    step = rng.choice([-1, 1])
    people = [labels[:, ::step] for labels in people]
    return degrade(np.ascontiguousarray(image[:, ::step]), rng), people


def cropped(example: Example, rng: np.random.Generator) -> Example:
    """Return most of the example, so that no region is known by its place or size."""
    (image, people), window = example, []
    for side in image.shape[:2]:
        length = int(np.ceil(side * rng.uniform(_LEAST_CROP, 1)))
        window.append(slice(start := rng.integers(side - length + 1), start + length))
    return image[*window], [labels[*window] for labels in people]


def disguise(example: Example, rng: np.random.Generator) -> Example:
    """Turn and recolour an example. Its boundaries stay, but it is not recognised."""
    image, people = example
    tones = 255 * np.linspace(0, 1, 256) ** np.exp(rng.uniform(-0.5, 0.5))
    image = tones.astype(np.uint8)[image]
    if rng.random() < _DISGUISED_SHARE:
        image = image[..., rng.permutation(3)]
    turns = int(rng.integers(4)) * (rng.random() < _DISGUISED_SHARE)
    return np.rot90(image, turns).copy(), [np.rot90(labels, turns) for labels in people]
