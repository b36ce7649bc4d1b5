"""Generated stacks of crowded nuclei, as a confocal microscope would show them."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

EXTENT = (3.5, 6, 6)  # of a stack, in diameters
N_TRIES = 3000
LEAST_PLANES = 3  # through a typical nucleus


class Stack(NamedTuple):
    image: np.ndarray  # (Z, Y, X) uint16
    objects: np.ndarray
    spacing: tuple[float, float, float]  # in pixels' widths
    diameter: float  # in pixels


def nuclei_stack(seed, extent=EXTENT, is_blank=False):
    """Draw a stack's spacing, nuclei, stain and optics at random."""
    rng = np.random.default_rng(seed)
    diameter = np.exp(rng.uniform(np.log(8), np.log(40)))
    spacing = (rng.uniform(1, min(5, diameter / LEAST_PLANES)), 1.0, 1.0)
    shape = tuple(np.rint(np.multiply(extent, diameter) / spacing).astype(int))
    objects, radii = place_nuclei(shape, spacing, diameter, rng)
    if is_blank:
        objects[:] = 0
    stain = stain_nuclei(objects, radii, spacing, diameter, rng)
    return Stack(
        take_picture(stain, spacing, diameter, rng), objects, spacing, diameter
    )


def place_nuclei(shape, spacing, diameter, rng):
    """Return ellipsoids that press on each other, and how far out each voxel lies."""
    size_spread, shape_spread = rng.uniform(0.05, 0.2, 2)
    closeness = rng.uniform(0.7, 0.95)  # of two centres, over the sum of their radii
    extent = np.multiply(shape, spacing)
    most = rng.uniform(0.5, 1.4) * extent.prod() / diameter**3
    centers, sizes = np.zeros((0, 3)), np.zeros(0)
    for _ in range(N_TRIES * int(np.ceil(most / 200))):
        size = diameter / 2 * np.exp(rng.normal(0, size_spread))
        center = rng.uniform(0.5 * size, extent - 0.5 * size)
        gaps = np.linalg.norm(centers - center, axis=1) / (sizes + size)
        if len(sizes) < most and (gaps > closeness).all():
            centers, sizes = np.vstack([centers, center]), np.r_[sizes, size]

    bumps = 1 + rng.uniform(0, 0.08) * grain(shape, spacing, diameter / 5, rng)
    objects, radii = np.zeros(shape, np.int32), np.ones(shape)
    for number, (center, size) in enumerate(zip(centers, sizes, strict=True), 1):
        axes = np.exp(rng.normal(0, shape_spread, 3))
        axes *= size / np.cbrt(axes.prod())
        to_ball = Rotation.from_quat(rng.normal(size=4)).as_matrix() / axes
        starts = ((center - 1.3 * axes.max()) / spacing).astype(int).clip(0)
        stops = ((center + 1.3 * axes.max()) / spacing + 1).astype(int).clip(0, shape)
        box = tuple(map(slice, starts, stops))
        offsets = (np.moveaxis(np.mgrid[box], 0, -1) + 0.5) * spacing - center
        own = np.linalg.norm(offsets @ to_ball, axis=-1) * bumps[box]
        objects[box][own < radii[box]] = number
        radii[box] = np.minimum(own, radii[box])
    return objects, radii


def stain_nuclei(objects, radii, spacing, diameter, rng):
    """Give each nucleus a brightness, a texture, and a dimmer or brighter rim."""
    levels = np.exp(rng.normal(0, rng.uniform(0.05, 0.3), objects.max() + 1))
    levels[0] = 0
    rim = rng.choice([0, 0, -0.3, -0.5, 0.4])
    texture = grain(objects.shape, spacing, diameter * rng.uniform(0.04, 0.12), rng)
    return (
        levels[objects] * (1 + rim * radii**2) * np.exp(rng.uniform(0, 0.3) * texture)
    )


def take_picture(stain, spacing, diameter, rng):
    """Blur, most along the axis; add haze, dim with depth, and count photons."""
    across = max(diameter * rng.uniform(0.02, 0.06), 0.5)
    along = min(across * rng.uniform(1, 3.5), 0.16 * diameter)
    light = ndimage.gaussian_filter(stain, np.divide([along, across, across], spacing))
    haze = ndimage.uniform_filter(stain, np.ceil(np.divide(diameter, spacing)))
    light += rng.uniform(0, 0.3) * haze + rng.uniform(0.02, 0.3)
    light *= np.geomspace(1, rng.uniform(0.4, 1), len(light))[:, None, None]
    photons = np.exp(rng.uniform(np.log(10), np.log(300)))
    counts = rng.poisson(photons * light) + rng.normal(0, 1.5, light.shape)
    return (100 + rng.uniform(1, 20) * (counts + 8)).astype(np.uint16)


def grain(shape, spacing, size, rng):
    """Return noise of unit variance, with grains of about this size."""
    noise = rng.standard_normal(shape, np.float32)
    noise = ndimage.gaussian_filter(noise, np.divide(size, spacing), truncate=2.5)
    return noise / noise.std()
