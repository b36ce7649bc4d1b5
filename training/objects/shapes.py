"""Generated layouts of objects: blobs, rods, polygons and leaves, apart or crowded."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

SIDE = 256
SHAPES = ("blob", "ball", "rod", "polygon", "leaf")
_MOST_OBJECTS = 400


class Layout(NamedTuple):
    """Objects on a square. Each array is (SIDE, SIDE)."""

    labels: np.ndarray  # 0 outside, and a number for each object
    radius: np.ndarray  # from 0 at an object's centre to 1 at its own outline
    thickness: np.ndarray  # summed over all objects, hidden ones too
    diameter: float

    def per_object(self, values: np.ndarray) -> np.ndarray:
        """Spread values, one for each possible label, over the objects."""
        return values[self.labels]

    def depth(self) -> np.ndarray:
        """Return the distance in pixels to the nearest change of label."""
        lowest = ndimage.minimum_filter(self.labels, 2)
        highest = ndimage.maximum_filter(self.labels[::-1, ::-1], 2)[::-1, ::-1]
        is_inner = (lowest == self.labels) & (highest == self.labels)
        if is_inner.all():
            return np.full(self.labels.shape, float(SIDE))
        return ndimage.distance_transform_edt(is_inner)


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    """Draw a number whose logarithm is uniform."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def lay_out(
    rng: np.random.Generator, shape: str, *, piled: bool, spacing: float | None = None
) -> Layout:
    """Scatter objects. `piled` ones hide each other; the rest press together.

    `spacing` is the least distance of two centres, as a share of their radii's sum.
    """
    diameter = log_uniform(rng, 18, 64)
    spread = rng.choice([0.08, 0.15, 0.25, 0.45])
    stretch = {"ball": 0.04, "rod": 1.3, "leaf": 0.9}.get(shape, rng.uniform(0.15, 0.8))
    roughness = 0 if shape == "ball" else log_uniform(rng, 0.01, 0.12)
    heading, disorder = rng.uniform(0, np.pi), rng.choice([0.3, 3, 3])
    labels = np.zeros((SIDE, SIDE), np.int32)
    nearest = np.ones((SIDE, SIDE), np.float32)
    thickness = np.zeros((SIDE, SIDE), np.float32)
    discs = _discs(rng, diameter, spread, spacing or rng.uniform(0.7, 1.1))
    for number, (y, x, size) in enumerate(discs, 1):
        ratio = np.exp(stretch * rng.uniform(0.3, 1.5) / 2)
        reach = 1.7 * size * ratio
        box = tuple(
            slice(int(np.clip(c - reach, 0, SIDE)), int(np.clip(c + reach, 0, SIDE)))
            for c in (y, x)
        )
        rows, columns = np.ogrid[box]
        angle = heading + rng.normal(0, disorder)
        turned = ((columns - x) + 1j * (rows - y)) * np.exp(1j * angle) / size
        along, across = turned.real / ratio, turned.imag * ratio
        radius = _radius(rng, shape, along, across, roughness)
        thickness[box] += np.sqrt((1 - radius**2).clip(0))
        is_won = radius < (1 if piled else nearest[box])
        labels[box][is_won] = number
        nearest[box][is_won] = radius[is_won]
    return Layout(labels, nearest, thickness, diameter)


def _discs(
    rng: np.random.Generator, diameter: float, spread: float, spacing: float
) -> np.ndarray:
    """Return the (n, 3) rows, columns and radii of discs, some of them in clumps."""
    cover = 2.5 if spacing < 0.7 else log_uniform(rng, 0.06, 2)
    n_tries = int(np.clip(1.5 * cover * (SIDE / diameter) ** 2, 3, _MOST_OBJECTS))
    clumping = rng.choice([0, 0.5, 0.9])
    discs = np.empty((0, 3))
    for _ in range(n_tries):
        size = diameter / 2 * np.exp(rng.normal(0, spread))
        center = rng.uniform(-10, SIDE + 10, 2)
        if len(discs) and rng.random() < clumping:
            other, angle = rng.choice(discs), rng.uniform(0, 2 * np.pi)
            gap = (other[2] + size) * spacing * rng.uniform(1, 1.15)
            center = other[:2] + gap * np.array([np.sin(angle), np.cos(angle)])
        distances = np.hypot(*(discs[:, :2] - center).T)
        if (distances >= spacing * (discs[:, 2] + size)).all():
            discs = np.vstack([discs, [*center, size]])
    return discs


def _radius(
    rng: np.random.Generator,
    shape: str,
    along: np.ndarray,
    across: np.ndarray,
    roughness: float,
) -> np.ndarray:
    """Return a measure of distance from the centre that is 1 on a shape's outline."""
    if shape in ("blob", "leaf"):
        across = across + rng.normal(0, 0.18) * along**2
    if shape == "rod":
        return (along**4 + across**4) ** 0.25
    if shape == "leaf":
        return np.sqrt(along**2 + abs(across) ** 1.3)
    angle, radius = np.arctan2(across, along), np.hypot(along, across)
    if shape == "polygon":
        n_sides = rng.integers(4, 8)
        normals = (np.arange(n_sides) + rng.normal(0, roughness, n_sides)) / n_sides
        facing = np.cos(angle[..., None] - 2 * np.pi * normals).clip(0)
        return 1.08 * radius * (facing**14).sum(axis=-1) ** (1 / 14)
    for order in range(2, 8):
        wave = np.cos(order * angle + rng.uniform(0, 2 * np.pi))
        radius = radius * (1 + rng.normal(0, 2 * roughness / order) * wave)
    return radius
