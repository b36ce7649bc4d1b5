"""Whole tasks on thin and tiny images, where a kernel would first leave its arrays."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import sklearn_segclass as sc
from tests.helpers import landscape, same_partition

pytestmark = pytest.mark.hypothesis  # so that they also run under bounds checks

SHAPES = [(1, 1), (1, 37), (37, 1), (2, 3), (17, 33), (65, 9)]


def noise(shape):
    return np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)


@pytest.mark.parametrize("factory", [sc.make_pixel_labeler, sc.make_scene_labeler])
def test_labelling(factory):
    image, mask = landscape(0, 33, 47)
    model = factory().fit(
        [image, image[:1], image[:, :1]], [mask, mask[:1], mask[:, :1]]
    )
    assert model.score([image], [mask]) > 0.9
    for shape in SHAPES:
        (shares,) = model.predict_proba([noise(shape)])
        assert shares.shape == (*shape, 3)
        assert_allclose(shares.sum(axis=2), 1, atol=1e-5)
        assert_array_equal(model.predict([noise(shape)])[0], shares.argmax(axis=2))


@pytest.mark.parametrize("shape", SHAPES)
def test_the_filter_bank_finds_nothing_in_a_flat_image(shape):
    bank = sc.FilterBank().fit([noise((9, 9))])
    (features,) = bank.transform([np.full((*shape, 3), 200, np.uint8)])
    assert features.shape[:2] == shape
    assert_allclose(features - features[0, 0], 0, atol=1e-3)


def test_training_the_merger():
    image, mask = landscape(0, 33, 47)
    model = sc.make_region_segmenter().set_params(merge__model=None, merge__n_regions=3)
    model.fit([image, image[:1], image[:, :1]], [mask, mask[:1], mask[:, :1]])
    assert same_partition(model.predict([image])[0], mask)


@pytest.mark.parametrize("height", [1, 2, 7])
def test_blends_at_the_edges_of_a_mask(height):
    reds = np.tile([215, 255, 255, 200, 40, 0, 0, 30], (height, 1))
    mask = np.uint8(reds[..., None] * [1, 0, 0])
    for turn in (np.asarray, lambda x: x.swapaxes(0, 1)):
        found = sc.read_mask(turn(mask), {(0, 0, 0): 0, (255, 0, 0): 1})
        assert_array_equal(found, turn(reds > 127))
