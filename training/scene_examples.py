"""Choosing and altering labelled photos, to teach what the collections lack."""

import numpy as np
from PIL import Image
from scipy.ndimage import binary_dilation, gaussian_filter

from sklearn_segclass import SCENE_CLASSES, rgb_to_lab
from sklearn_segclass._core.typing import Array
from sklearn_segclass.grid.enlarge import resize_nearest
from sklearn_segclass.image._degrade import degrade
from sklearn_segclass.segmentation.learned._examples import veiled
from training.datasets import UNLABELLED

SKY, WATER, SKIN, OTHER = map(SCENE_CLASSES.index, ("sky", "water", "skin", "other"))
UPRIGHT = [SCENE_CLASSES.index("trees"), SCENE_CLASSES.index("urban")]
_VEILED_SHARE = 0.2

Scene = tuple[Array, Array]  # (h, w, 3) bytes, and (h, w) scene classes


def doubt_skin_colored_objects(example: Scene) -> Scene:
    """Unlabel what may be skin: the scene collections count people as "other"."""
    image, mask = example
    colors = np.array(Image.fromarray(image).convert("YCbCr"))
    blue, red = colors[..., 1], colors[..., 2]
    may_be_skin = (blue >= 77) & (blue <= 127) & (red >= 137) & (red <= 173)
    return image, np.where(may_be_skin & (mask == OTHER), UNLABELLED, mask)


def retone(example: Scene, rng: np.random.Generator) -> Scene:
    """Darken the skin, as melanin does: most in blue, least in red."""
    image, mask = example
    darkening = rng.uniform(0.3, 1) ** np.array([1, 1.15, 1.2])
    tint = rng.uniform(0.95, 1.05, 3)
    darker = (image * darkening * tint).clip(0, 255).astype(np.uint8)
    return np.where((mask == SKIN)[..., None], darker, image), mask


def lighten(example: Scene, rng: np.random.Generator) -> Scene:
    """Make the skin paler, by up to about a third of the way to a warm white."""
    image, mask = example
    paler = image + rng.uniform(0, 0.35) * (np.array([255, 240, 235]) - image)
    return np.where((mask == SKIN)[..., None], paler.astype(np.uint8), image), mask


def shows_open_water(example: Scene) -> bool:
    """Tell whether sky and water each fill a fair part of a photo."""
    return all(np.mean(example[1] == k) > 0.04 for k in (SKY, WATER))


def haze(example: Scene, rng: np.random.Generator) -> Scene:
    """Fade the water towards the colour of the sky, as distance does."""
    image, mask = example
    share = rng.uniform(0.2, 0.8) * gaussian_filter(1.0 * (mask == WATER), 2)
    air = image[mask == SKY].mean(axis=0) * rng.uniform(0.75, 1)
    return (image + share[..., None] * (air - image)).astype(np.uint8), mask


def has_skyline(example: Scene) -> bool:
    """Tell whether trees and buildings fill about half of a photo, under some sky."""
    mask = example[1]
    return 0.3 < np.isin(mask, UPRIGHT).mean() < 0.7 and np.mean(mask == SKY) > 0.2


def behind(example: Scene, skyline: Scene) -> Scene:
    """Stand another photo's trees and buildings in front, as water is often seen."""
    image, mask = example
    size, cubic = mask.shape[::-1], Image.Resampling.BICUBIC
    pixels = np.array(Image.fromarray(skyline[0]).resize(size, cubic))
    classes = resize_nearest(skyline[1], mask.shape)
    covers = np.isin(classes, UPRIGHT)
    return np.where(covers[..., None], pixels, image), np.where(covers, classes, mask)


def darkest_and_palest(portraits: list[Scene]) -> tuple[list[Scene], list[Scene]]:
    """Return the third of the portraits at each end of the range of skin tones."""
    with_skin = [(image, mask) for image, mask in portraits if (mask == SKIN).any()]
    with_skin.sort(key=lambda pair: np.median(rgb_to_lab(pair[0])[pair[1] == SKIN, 0]))
    third = len(with_skin) // 3
    return with_skin[:third], with_skin[-third:]


def paste(person: Scene, scene: Scene, rng: np.random.Generator) -> Scene:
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


def vary(example: Scene, rng: np.random.Generator) -> Scene:
    """Return most of an example, perhaps mirrored, veiled or degraded."""
    image, mask = example
    kept = [round(side * rng.uniform(0.7, 1)) for side in mask.shape]
    top, left = rng.integers(np.subtract(mask.shape, kept) + 1)
    window = slice(top, top + kept[0]), slice(left, left + kept[1])
    step = rng.choice([-1, 1])
    image, mask = image[window][:, ::step], mask[window][:, ::step]
    if rng.random() < _VEILED_SHARE:
        image = veiled(image, rng)
    return degrade(image, rng), mask
