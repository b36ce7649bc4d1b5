"""Poor copies of a photo, so that training meets what cameras and the web do.

Each function takes and returns (h, w, 3) bytes.
"""

import io

import numpy as np
from PIL import Image

from sklearn_segclass._core.typing import Array


def to_grey(image: Array) -> Array:
    """Drop the colour."""
    return np.array(Image.fromarray(image).convert("L").convert("RGB"))


def darken(image: Array, factor: float | Array) -> Array:
    """Multiply by `factor`: one number, or one per channel."""
    return _to_bytes(image * np.float32(factor))


def flatten_contrast(image: Array, factor: float) -> Array:
    """Keep `factor` of each value's distance from the mean."""
    mean = np.float32(image.mean())
    return _to_bytes((image - mean) * np.float32(factor) + mean)


def add_noise(image: Array, sigma: float, rng: np.random.Generator) -> Array:
    """Add Gaussian noise of `sigma` grey levels to each channel."""
    return _to_bytes(image + sigma * rng.standard_normal(image.shape, np.float32))


def compress(image: Array, quality: int) -> Array:
    """Pass through a JPEG file."""
    file = io.BytesIO()
    Image.fromarray(image).save(file, "JPEG", quality=quality)
    return np.array(Image.open(file))


def degrade(image: Array, rng: np.random.Generator) -> Array:
    """Return the photo with a colour cast and, half of the time, one fault."""
    image = darken(image, rng.uniform(0.85, 1.1, 3))
    match rng.integers(10):
        case 0:
            return to_grey(image)
        case 1:
            return darken(image, rng.uniform(0.25, 0.7))
        case 2:
            return flatten_contrast(image, rng.uniform(0.25, 0.7))
        case 3:
            return add_noise(image, rng.uniform(4, 18), rng)
        case 4:
            return compress(image, int(rng.integers(15, 50)))
        case _:
            return image


def _to_bytes(values: Array) -> Array:
    return np.rint(values).clip(0, 255).astype(np.uint8)
