"""The class measures on stacks and time series."""

import numpy as np
import pytest
import tifffile
from sklearn.metrics import accuracy_score, confusion_matrix

from sklearn_segclass import metrics
from sklearn_segclass.image import ImageStep

SHAPES = {"ZYX": (3, 6, 7), "TYX": (3, 6, 7), "TZYX": (2, 3, 6, 7)}


class Rounding(ImageStep):
    """Takes each pixel's value for its class."""

    takes_stacks, works_on_color = True, False
    classes_ = np.arange(3)

    def __init__(self, axes=None):
        self.axes = axes

    def fit(self, X, y):
        return self

    def predict(self, X):
        batch = self.check_batch(X)
        values = [source.read().bands[..., 0] for source in batch.sources]
        return batch.collect([np.nan_to_num(x, nan=-1).astype(int) for x in values])


@pytest.mark.parametrize("axes", SHAPES)
@pytest.mark.parametrize("in_files", [False, True])
def test_all_voxels_of_all_frames_count(axes, in_files, tmp_path):
    truth, found = np.random.default_rng(0).integers(
        3, size=(2, *SHAPES[axes]), dtype="u1"
    )
    flat = truth.ravel(), found.ravel()
    if in_files:
        for name, values in (("truth.tif", truth), ("found.tif", found)):
            tifffile.imwrite(
                tmp_path / name, values, imagej=True, metadata={"axes": axes}
            )
        truth, found = tmp_path / "truth.tif", tmp_path / "found.tif"
    images = [found] if in_files else None
    for options in ({}, {"images": images}):
        matrix = metrics.confusion_matrix([truth], [found], **options)
        assert matrix.tolist() == confusion_matrix(*flat).tolist()
    score = metrics.pixel_accuracy_scorer(Rounding(axes), [found], [truth])
    assert score == pytest.approx(accuracy_score(*flat))


def test_a_series_has_one_weight_and_its_gaps_are_left_out():
    truth = np.ones((2, 3, 6, 7), int)
    right, wrong = truth * 1.0, truth * 0.0
    right[1] = np.nan
    model, X, y = Rounding("TZYX"), [right, wrong], [truth, truth]
    assert metrics.pixel_accuracy_scorer(model, X, y, [6, 1]) == 0.75
    assert metrics.pixel_accuracy(y, model.predict(X), sample_weight=[6, 1]) == 0.75


def test_the_other_judges_take_series_of_stacks():
    truth = np.indices((2, 3, 6, 8))[-1] // 4
    model, scorer = Rounding("TZYX"), metrics.pixel_accuracy_scorer
    assert metrics.description_length_scorer(model, [truth * 1.0]) > 0.5
    losses = metrics.band_importance(model, [truth * 1.0], [truth], scoring=scorer)
    assert losses == {0: 0.5}
