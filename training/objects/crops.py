"""The images that the object network learns from, and random crops of them."""

from pathlib import Path
from typing import NamedTuple

import numba
import numpy as np
import tifffile
from PIL import Image
from scipy.ndimage import gaussian_filter, maximum_filter
from skimage.measure import label

from training.objects.generated import generate
from training.objects.shapes import log_uniform
from training.objects.targets import targets_of

DIAMETER = 24  # in pixels: what the network's sizes are measured against
N_GENERATED = 5000
# Each open collection's share of the crops, and the step at which images are held back.
COLLECTIONS = {
    "objects/more_nuclei": (0.37, 14),
    "fields/nuclei": (0.04, None),
    "objects/cells": (0.10, 10),
    "objects/axons": (0.06, None),
}
_NEURON_SHARE, _GENERATED_SHARE = 0.02, 0.41


class Example(NamedTuple):
    """An image with its objects."""

    image: np.ndarray  # (h, w, 1 or 3) float32, levelled
    labels: np.ndarray  # (h, w) int16
    diameters: np.ndarray  # of each label's disc of equal area
    typical: float  # their median

    @classmethod
    def of(cls, image: np.ndarray, labels: np.ndarray) -> "Example":
        """Centre each band on its median, and scale it to a range of about 1."""
        image = np.atleast_3d(image).astype(np.float32)
        if (image == image[..., :1]).all():
            image = image[..., :1]
        low, middle, high = np.quantile(image[::2, ::2], [0.002, 0.5, 0.998], (0, 1))
        noise = np.median(abs(np.diff(image[::4], axis=1)), (0, 1))
        image = (image - middle) / np.maximum(high - low, 8 * noise).clip(1e-6)
        diameters = 2 * np.sqrt(np.bincount(labels.ravel()) / np.pi)
        present = diameters[1:][diameters[1:] > 0]
        typical = float(np.median(present)) if len(present) else DIAMETER
        return cls(image.astype("f"), labels.astype(np.int16), diameters, typical)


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
            Example.of(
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
    planes = [Example.of(v, label(n)) for v, n in zip(volume, neurons, strict=True)]
    drawn = [Example.of(*generate(seed)) for seed in range(N_GENERATED)]
    for own, share in (planes, _NEURON_SHARE), (drawn, _GENERATED_SHARE):
        groups.append((own, np.full(len(own), share / len(own))))
    examples = [example for own, _ in groups for example in own]
    return examples, np.concatenate([chances for _, chances in groups])


def random_crop(
    example: Example, side: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return a (side, side, 3) image and its (6, side, side) targets.

    They are those of `targets_of`, the logarithm of each object's size, and a weight.
    """
    if rng.random() < 0.12:  # far off, so that the network can tell that it is
        diameter = log_uniform(rng, 6, 130)
    else:
        diameter = DIAMETER * np.exp(rng.normal(-0.05, 0.42))
    zoom = np.clip(diameter / example.typical, 0.3, 4)
    angle, stretch = rng.uniform(0, 2 * np.pi), np.exp(rng.normal(0, 0.1))
    if rng.random() < 0.3:
        angle = rng.integers(4) * np.pi / 2
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    matrix = turn * [stretch, rng.choice([-1, 1]) / stretch] / zoom
    shape = np.array(example.labels.shape)
    margin = np.minimum(0.45 * side / zoom, shape / 2)
    for _ in range(3):
        center = rng.uniform(margin, shape - margin)
        image, labels = _warp(example.image, example.labels, matrix, center, side)
        if np.count_nonzero(labels) > rng.uniform(0, 0.2) * labels.size:
            break

    sizes = (example.diameters * zoom / DIAMETER).clip(0.1)
    weights = (sizes**-0.7).clip(0.4, 2)
    weights[0] = 1
    lowest = -maximum_filter(-np.where(labels > 0, labels, 2**14), 3)
    touches = (labels > 0) & (lowest != maximum_filter(labels, 3))
    extras = np.array([np.log(sizes)[labels], weights[labels] * (1 + touches)], "f")
    targets = targets_of(label(labels, connectivity=1).astype(np.int32))
    return _recolored(image, rng), np.concatenate([targets, extras])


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


@numba.njit(cache=True)
def _warp(
    image: np.ndarray,
    labels: np.ndarray,
    matrix: np.ndarray,
    center: np.ndarray,
    side: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Sample a square linearly. Of four labels, that of most weight wins."""
    height, width, n_bands = image.shape
    pixels = np.zeros((side, side, n_bands), np.float32)
    numbers = np.zeros((side, side), np.int16)
    for row, column in np.ndindex(side, side):
        v, u = row - side / 2, column - side / 2
        y = center[0] + matrix[0, 0] * v + matrix[0, 1] * u
        x = center[1] + matrix[1, 0] * v + matrix[1, 1] * u
        if not (0 <= y < height - 1 and 0 <= x < width - 1):
            continue
        i, j = int(y), int(x)
        a, b = y - i, x - j
        weights = ((1 - a) * (1 - b), (1 - a) * b, a * (1 - b), a * b)
        near = (labels[i, j], labels[i, j + 1], labels[i + 1, j], labels[i + 1, j + 1])
        most = 0.0
        for k in range(4):
            for band in range(n_bands):
                value = image[i + k // 2, j + k % 2, band]
                pixels[row, column, band] += weights[k] * value
            votes = 0.0
            for other in range(4):
                votes += weights[other] * (near[other] == near[k])
            if votes > most:
                most, numbers[row, column] = votes, near[k]
    return pixels, numbers
