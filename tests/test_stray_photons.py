"""A photomultiplier's single bright pixels are noise; the cells among them are not."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter, label

import sklearn_segclass as sc
from sklearn_segclass.metrics import object_f1

SHAPE = 256, 256


def scanned(photons, gain=400, read_noise=0):
    rng = np.random.default_rng(0)
    light = rng.gamma(rng.poisson(photons), gain)
    return np.rint(light + rng.normal(100, read_noise, light.shape)).astype(np.uint16)


def discs(n, radius):
    y, x = np.indices(SHAPE)
    is_taken = (y // 32 * 8 + x // 32) * 27 % 64 < n
    return is_taken & (np.hypot(y % 32 - 16, x % 32 - 16) < radius)


@pytest.mark.parametrize("shape", [SHAPE, (16, 128, 128)])
@pytest.mark.parametrize("read_noise", [0, 3])
@pytest.mark.parametrize("photons", [0.003, 0.01, 0.03, 0.1])
def test_an_empty_field_has_no_objects(photons, read_noise, shape):
    image = scanned(np.full(shape, photons), read_noise=read_noise)
    assert not sc.segment_objects(image, axes="ZYX"[-len(shape) :]).any()


def test_an_empty_field_with_gaps_has_no_objects():
    image = scanned(np.full(SHAPE, 0.01)).astype(float)
    image[:, :8] = np.nan
    assert not sc.segment_objects(image).any()


def test_an_empty_field_gets_no_class():
    cells = discs(25, 9)
    labeler = sc.PixelLabeler().fit([scanned(0.03 + 20 * cells)], [cells])
    assert labeler.predict([scanned(np.full(SHAPE, 0.03))])[0].sum() < 10


@pytest.mark.parametrize(("n", "photons"), [(1, 10), (40, 2)])
def test_cells_among_stray_photons_are_found(n, photons):
    cells = discs(n, 9)
    found = sc.segment_objects(scanned(0.01 + photons * cells))
    assert object_f1(label(cells)[0], found) > 0.95


@pytest.mark.parametrize("height", [-300, 300])
def test_hot_pixels_hide_no_cells(height):
    cells = discs(3, 9)
    image = np.random.default_rng(0).normal(1000, 3, SHAPE)
    image += height * gaussian_filter(cells * 1.0, 1)
    image[[33, 64, 97, 160], [190, 2, 130, 63]] += 20_000
    assert object_f1(label(cells)[0], sc.segment_objects(image)) > 0.85
