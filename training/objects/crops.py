"""The images that the object network learns from, and random crops of them."""

from pathlib import Path

import numpy as np
import tifffile
from PIL import Image
from scipy.ndimage import gaussian_filter
from skimage.measure import label

from sklearn_segclass.objects.learned._crops import UNIT_DIAMETER, Example, diameters_of
from training.objects.generated import generate
from training.objects.shapes import log_uniform

N_GENERATED = 5000
# Each open collection's share of the crops, and the step at which images are held back.
COLLECTIONS = {
    "objects/more_nuclei": (0.37, 14),
    "fields/nuclei": (0.04, None),
    "objects/cells": (0.10, 10),
    "objects/axons": (0.06, None),
}
_NEURON_SHARE, _GENERATED_SHARE = 0.02, 0.41


def example_of(image: np.ndarray, labels: np.ndarray) -> Example:
    """Centre each band on its median, and scale it to a range of about 1."""
    image = np.atleast_3d(image).astype(np.float32)
    if (image == image[..., :1]).all():
        image = image[..., :1]
    low, middle, high = np.quantile(image[::2, ::2], [0.002, 0.5, 0.998], (0, 1))
    noise = np.median(abs(np.diff(image[::4], axis=1)), (0, 1))
    image = (image - middle) / np.maximum(high - low, 8 * noise).clip(1e-6)
    diameters = diameters_of(np.bincount(labels.ravel()))
    return Example(image.astype("f", order="C"), labels.astype(np.int32), diameters)


def paths_of(data: Path, name: str, *, held_back: bool) -> list[tuple[Path, Path]]:
    """List a collection's training images with their objects, or those held back."""
    images = sorted((data / name / "train/images").iterdir())
    step = COLLECTIONS[name][1]
    held = images[::step] if step else []
    return [
        (path, data / name / "train/objects" / f"{path.stem}.png")
        for path in images
        if (path in held) == held_back
    ]


def read_examples(data: Path) -> tuple[list[Example], np.ndarray]:
    """Return all examples, and each one's chance to give the next crop."""
    groups = []
    for name, (share, _) in COLLECTIONS.items():
        own = [
            example_of(
                np.array(Image.open(image).convert("RGB")), np.array(Image.open(labels))
            )
            for image, labels in paths_of(data, name, held_back=False)
        ]
        # Crowded and coloured images are rare, and have the most to teach.
        worth = [np.sqrt(len(e.diameters) * e.image.shape[2]) for e in own]
        groups.append((own, share * np.array(worth) / sum(worth)))
    volume, neurons = (
        tifffile.imread(data / "volumes/neurons/train" / part / "medulla.tif")
        for part in ("images", "objects")
    )
    planes = [example_of(v, label(n)) for v, n in zip(volume, neurons, strict=True)]
    drawn = [example_of(*generate(seed)) for seed in range(N_GENERATED)]
    for own, share in (planes, _NEURON_SHARE), (drawn, _GENERATED_SHARE):
        groups.append((own, np.full(len(own), share / len(own))))
    examples = [example for own, _ in groups for example in own]
    return examples, np.concatenate([chances for _, chances in groups])


def random_crop(
    example: Example, side: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return a (side, side, 3) image and its (6, side, side) targets."""
    if rng.random() < 0.12:  # far off, so that the network can tell that it is
        diameter = log_uniform(rng, 6, 130)
    else:
        diameter = UNIT_DIAMETER * np.exp(rng.normal(-0.05, 0.42))
    present = example.diameters[1:][example.diameters[1:] > 0]
    typical = float(np.median(present)) if len(present) else UNIT_DIAMETER
    image, targets = example.crop(side, np.clip(diameter / typical, 0.3, 4), rng)
    return _recolored(image, rng), targets


def _recolored(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Alter the colour, light, focus and noise of an (h, w, 1 or 3) image."""
    side, is_grey = len(image), image.shape[2] == 1
    if not is_grey and rng.random() < 0.15:
        image, is_grey = image @ rng.dirichlet([2, 2, 2])[:, None].astype("f"), True
    if rng.random() < 0.15:
        sigma = rng.uniform(0.5, 1.6)
        image = gaussian_filter(image, (sigma, sigma, 0))
    if rng.random() < 0.4:
        power = log_uniform(rng, 0.6, 1.5)
        image = np.sign(image) * ((abs(image) + 0.1) ** power - 0.1**power)
    if is_grey and rng.random() < 0.2:  # a dye's colour, perhaps in one band alone
        dye = rng.uniform(0.3, 1.2, 3) * (rng.random(3) < 0.6)
        dye[rng.integers(3)] = 1
        image = image * dye.astype("f")
    elif not is_grey:
        mixture = np.eye(3) + rng.normal(0, 0.12, (3, 3))
        order = rng.permutation(3) if rng.random() < 0.2 else slice(None)
        image = image @ mixture[order].astype("f")
    if rng.random() < 0.3:
        ramp = np.linspace(-1, 1, side, dtype="f")
        slope = ramp[:, None, None] * rng.normal() + ramp[:, None] * rng.normal()
        image = image * np.exp(0.2 * slope) + slope * rng.normal(0, 0.08)
    if rng.random() < 0.4:
        noise = rng.standard_normal(image.shape, "f")
        image = image + log_uniform(rng, 0.005, 0.1) * noise
    gain = np.exp(rng.normal(0, 0.5)) * (-1 if rng.random() < 0.2 else 1)
    image = image * float(gain) + rng.normal(0, 0.08)
    return np.broadcast_to(image, (side, side, 3))
