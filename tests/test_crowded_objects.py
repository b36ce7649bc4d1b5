"""A field that is packed with small objects is not blank, and noise is."""

import numpy as np
import pytest
from scipy import ndimage

import sklearn_segclass as sc

SIDE = 200


def packed(diameter, noise):
    """Return discs that nearly touch, as in a confluent well, and their numbers."""
    rng = np.random.default_rng(0)
    rows, columns = np.mgrid[:SIDE, :SIDE].reshape(2, -1)
    centres = 1.05 * diameter * np.column_stack([0.87 * rows, columns + rows % 2 / 2])
    centres += rng.normal(0, 0.06 * diameter, centres.shape)
    centres = centres[((centres >= 0) & (centres < SIDE - 1)).all(axis=1)]
    seeds = np.zeros((SIDE, SIDE), int)
    seeds[*centres.round().astype(int).T] = 1 + np.arange(len(centres))
    distances, nearest = ndimage.distance_transform_edt(seeds == 0, return_indices=True)
    numbers = seeds[*nearest] * (distances < diameter / 2)
    light = rng.uniform(0.6, 1, len(centres) + 1)[numbers] * (numbers > 0)
    light *= 1 - 1.2 * (distances / diameter) ** 2
    image = ndimage.gaussian_filter(light, 0.8) + rng.normal(0, noise, light.shape)
    return (1000 * image + 1000).astype(np.uint16), numbers


@pytest.mark.parametrize(("diameter", "noise"), [(8, 0.07), (11, 0.03), (14, 0.15)])
def test_a_confluent_field_is_counted(diameter, noise):
    image, numbers = packed(diameter, noise)
    assert sc.metrics.object_f1([numbers], [sc.segment_objects(image)]) > 0.9


def colony():
    """Return a round patch of noisy 7-pixel objects, away from the image's middle."""
    image, numbers = packed(7, 0)
    y, x = np.indices(image.shape)
    kept = np.unique(numbers[np.hypot(y - 60, x - 140) < 45])
    numbers = numbers * np.isin(numbers, kept)
    light = (image - 1000.0) * ndimage.binary_dilation(numbers > 0)
    return light + np.random.default_rng(0).normal(2000, 100, image.shape), numbers


@pytest.mark.parametrize("sign", [1, -1])
def test_a_colony_is_not_one_object(sign):
    image, numbers = colony()
    assert sc.metrics.object_f1([numbers], [sc.segment_objects(sign * image)]) > 0.8


def test_a_colony_in_one_colour_is_seen_as_in_grey():
    image, _ = colony()
    green = np.dstack([0 * image, image, 0 * image])
    assert np.mean(sc.segment_objects(green) == sc.segment_objects(image)) > 0.99


@pytest.mark.parametrize("diameter", [None, 6])
def test_a_small_field_of_tiny_objects_is_counted(diameter):
    image, numbers = (own[:96, :96] for own in packed(6, 0.05))
    found = sc.ObjectSegmenter(diameter).predict([image])
    assert sc.metrics.object_f1([numbers], found) > 0.75


def test_without_find_crowds_a_colony_is_one_object():
    (found,) = sc.ObjectSegmenter(find_crowds=False).predict([colony()[0]])
    assert found.max() == 1


@pytest.mark.parametrize(("blur", "stripes"), [(0.7, 0), (1.5, 0), (0, 7)])
def test_smoothed_noise_and_a_sensors_stripes_stay_blank(blur, stripes):
    noise = np.random.default_rng(0).normal(size=(SIDE, SIDE))
    noise = ndimage.gaussian_filter(noise, blur) + stripes * np.sin(
        np.arange(SIDE) / 1.5
    )
    assert not sc.segment_objects((5000 + 300 * noise).astype(np.uint16)).any()


@pytest.mark.parametrize("seed", range(3))
def test_noise_that_is_cut_off_or_enlarged_is_no_crowd(seed):
    noise = np.random.default_rng(seed).normal(0, 100, (2 * SIDE, 2 * SIDE))
    subtracted = ndimage.gaussian_filter(noise, 0.8).clip(0)
    enlarged = 1000 + noise[:100, :100].repeat(4, axis=0).repeat(4, axis=1)
    for image in subtracted, enlarged:
        assert not sc.segment_objects(image.astype(np.uint16)).any()
