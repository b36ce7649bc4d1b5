"""What JPEG makes of a blank field's noise is not counted; faint cells in it are."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import sklearn_segclass as sc
from sklearn_segclass.image._degrade import compress
from sklearn_segclass.metrics import object_f1

SHAPE = 300, 380


def as_jpeg(light, noise, quality):
    values = np.random.default_rng(0).normal(light, noise).round().astype(np.uint8)
    return compress(values, quality)


@pytest.mark.parametrize(
    ("bands", "noise", "quality"), [((), 3, 50), ((), 4, 60), ((3,), 4, 75)]
)
@pytest.mark.parametrize("crop", [0, 3])
def test_a_blank_field_has_no_objects(bands, noise, quality, crop):
    image = as_jpeg(np.full((*SHAPE, *bands), 100), noise, quality)
    assert not sc.segment_objects(image[crop:, crop:]).any()


def test_a_blank_field_in_uneven_light_has_no_objects():
    y, x = np.indices(SHAPE)
    light = 120 - 3e-4 * ((y - 150) ** 2 + (x - 190) ** 2)
    assert not sc.segment_objects(as_jpeg(light, 4, 50)).any()


def test_a_blank_field_in_floats_has_no_objects():
    assert not sc.segment_objects(as_jpeg(np.full(SHAPE, 100), 4, 60) / 255).any()


@pytest.mark.parametrize(
    ("diameter", "height", "noise", "quality"), [(24, 10, 4, 75), (14, 16, 3, 85)]
)
def test_one_faint_cell_is_found(diameter, height, noise, quality):
    y, x = np.indices(SHAPE)
    cell = np.hypot(y - 70, x - 290) < diameter / 2
    image = as_jpeg(100 + height * gaussian_filter(cell * 1.0, 1), noise, quality)
    assert object_f1([cell.astype(int)], [sc.segment_objects(image)]) == 1
