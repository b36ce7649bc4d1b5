"""What a fitted model reads: RGBA, earlier steps' pixels, and their size."""

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline

import sklearn_segclass as sc
from sklearn_segclass.image import reading_of
from sklearn_segclass.io import Source
from sklearn_segclass.labeling._scoring import predicted_tiles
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


def test_a_size_that_stood_in_yields_to_a_files_own(tmp_path):
    path = tmp_path / "a.tif"
    tifffile.imwrite(
        path, IMAGE, imagej=True, resolution=(4, 4), metadata={"unit": "um"}
    )

    def widths(step):
        return [record.pixel_size.width for record in step.transform([IMAGE, path])]

    sc.save_model(sc.Rescale(pixel_size=0.5).fit([IMAGE]), tmp_path / "m")
    step = sc.load_model(tmp_path / "m")
    assert widths(step) == [0.5, 0.25]
    assert widths(step.set_params(pixel_size=2)) == [2, 2]
    assert widths(step.fit([path])) == [2, 2]  # it overrules files such as these
    assert reading_of(sc.Rescale(pixel_size=0.25).fit([path])).pixel_size is None


def test_clear_pixels_of_a_scene_are_in_no_score(tmp_path):
    bands = np.dstack([IMAGE, IMAGE[..., :2], CUT])
    options = {"photometric": "minisblack", "planarconfig": "contig"}
    tifffile.imwrite(tmp_path / "a.tif", bands, extrasamples=[0] * 4 + [2], **options)
    model = make_pipeline(sc.RegionFeatures(), sc.SegmentLabeler())
    model.fit([sc.Segmentation(tmp_path / "a.tif", MASK)], [MASK])
    (tile,) = predicted_tiles(model, Source.of(tmp_path / "a.tif"))
    assert_array_equal(tile.missing, CUT == 0)
