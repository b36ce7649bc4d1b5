import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator

import sklearn_segclass as sc
from sklearn_segclass.metrics import band_importance, mean_iou_scorer
from tests.helpers import landscape

MASK = landscape(0)[1]
SCENE = np.random.default_rng(0).normal(size=(*MASK.shape, 5)).astype(np.float32)
SCENE[..., 3] += 10 * MASK
SCENE[:9, :30] = np.nan


def test_the_band_that_tells_the_classes_is_named(tmp_path):
    path, names = tmp_path / "a.ome.tif", ["a", "b", "c", "nir", "e"]
    metadata = {"axes": "CYX", "Channel": {"Name": names}}
    tifffile.imwrite(path, SCENE.transpose(2, 0, 1), metadata=metadata)
    model = sc.make_pixel_labeler().set_params(
        label__backbone=None, label__max_samples=2000, label__bands=["nir", "b"]
    )
    model.fit([path], [MASK])
    losses = band_importance(model, [path], [MASK], scoring=mean_iou_scorer)
    assert list(losses) == ["nir", "b"]
    assert losses["nir"] > 0.5 and abs(losses["b"]) < 0.05


def test_only_one_band_moves_and_only_among_pixels_with_data():
    seen = []

    def scorer(model, X, y):
        seen.append(X[0].read().bands)
        return 1

    class Model(BaseEstimator):
        def fit(self):
            pass

    losses = band_importance(Model(), [SCENE], scoring=scorer, n_repeats=1)
    assert losses == dict.fromkeys(range(5), 0)
    assert_array_equal(seen[0], SCENE)
    for band, bands in enumerate(seen[1:]):
        assert_array_equal(np.delete(bands, band, 2), np.delete(SCENE, band, 2))
        assert_array_equal(np.sort(bands, None), np.sort(SCENE, None))
        assert_array_equal(np.isnan(bands), np.isnan(SCENE))
        assert (bands[9:, :, band] != SCENE[9:, :, band]).all()


def test_a_segmenter_is_judged_by_its_own_score():
    image = np.dstack([100 * MASK, 0 * MASK, 0 * MASK])
    losses = band_importance(sc.make_color_segmenter(), [image], [MASK], n_repeats=1)
    assert losses[0] > 0.3 and losses[1] == losses[2] == 0


def test_images_must_have_the_same_bands():
    with pytest.raises(ValueError, match="image 1 has 1 bands"):
        band_importance(sc.make_color_segmenter(), [landscape(0)[0], MASK])
