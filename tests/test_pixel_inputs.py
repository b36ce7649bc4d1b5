"""Which pixels the pixel labeler and the filter bank read: RGBA, and earlier steps'."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline

import sklearn_segclass as sc
from tests.helpers import landscape, save

IMAGE, MASK = landscape(0)
OPAQUE = np.full(MASK.shape, 255, np.uint8)
CUT = np.where(np.arange(80) < 70, OPAQUE, 0)
FADING = OPAQUE - np.arange(80, dtype=np.uint8)
GRAINY = np.random.default_rng(0).integers(1, 200, MASK.shape, np.uint8)


def rgba(alpha):
    return np.dstack([IMAGE, alpha])


def fitted(*images):
    labeler = sc.PixelLabeler(backbone=None, max_samples=2000)
    return labeler.fit(images, [MASK] * len(images))


@pytest.fixture(scope="module")
def of_rgb():
    return fitted(IMAGE)


def test_a_model_of_colours_takes_rgba(of_rgb, tmp_path):
    (expected,) = of_rgb.predict([IMAGE])
    fading = save(tmp_path / "a.png", rgba(FADING))
    for found in of_rgb.predict([rgba(OPAQUE), rgba(OPAQUE) / 255, fading]):
        assert_array_equal(found, expected)
    assert_array_equal(of_rgb.predict([rgba(CUT)])[0] == -1, CUT == 0)
    features = sc.FilterBank([1]).fit([IMAGE]).transform([IMAGE, rgba(OPAQUE)])
    assert_array_equal(*features)


@pytest.mark.parametrize("band", [GRAINY, FADING, 0 * OPAQUE])
def test_an_arrays_fourth_band_is_not_dropped_by_a_guess(of_rgb, band):
    with pytest.raises(ValueError, match="has 4 bands, but the training images have 3"):
        of_rgb.predict([rgba(band)])


def test_rgba_photos_train_a_model_of_colours(of_rgb, tmp_path):
    (expected,) = of_rgb.predict([IMAGE])
    assert_array_equal(fitted(rgba(OPAQUE)).predict([IMAGE])[0], expected)
    alphas = OPAQUE, CUT, FADING
    paths = [save(tmp_path / f"{i}.png", rgba(a)) for i, a in enumerate(alphas)]
    for found, alpha in zip(fitted(*paths).predict(paths), alphas, strict=True):
        assert_array_equal(found == -1, alpha == 0)
        assert np.mean((found == MASK)[alpha > 0]) > 0.97


def test_a_band_that_is_full_in_one_image_stays_a_band():
    assert len(fitted(rgba(OPAQUE), rgba(GRAINY)).filter_bank_.mean_) == 4


def test_the_filter_bank_sees_earlier_steps():
    model = make_pipeline(sc.Rescale(1200), sc.FilterBank([1])).fit([IMAGE])
    small = model[0].transform([IMAGE])[0].image
    (expected,) = sc.FilterBank([1]).fit_transform([small])
    features, of_rgba = model.transform([IMAGE, rgba(OPAQUE)])
    assert_array_equal(features, expected)
    assert_allclose(of_rgba, expected, atol=0.05)  # shrinking rounds bands otherwise
