"""Huge, tiny and edited values give the right result or a ValueError."""

import contextlib

import numpy as np
import pytest
from sklearn.base import BaseEstimator, clone

import sklearn_segclass as sc
from tests.helpers import same_partition

pytestmark = pytest.mark.hypothesis  # so that they also run under bounds checks

RNG = np.random.default_rng(0)
BLOBS = np.arange(90) % 3
X = RNG.normal(size=(90, 3)) + 30 * np.eye(3)[BLOBS]
ROW_ESTIMATORS = [
    sc.AdaptiveWard(3),
    sc.L1KMeans(3, random_state=0),
    sc.NeuralGas(3, random_state=0),
    sc.VarianceSplitInit(3),
    sc.OneVsAllSegmentClassifier(),
    sc.NeuralSegmentClassifier(random_state=0),
]


@pytest.mark.parametrize("estimator", ROW_ESTIMATORS)
@pytest.mark.parametrize(
    ("dtype", "fine", "too_far"), [("f8", 90, [160, 300]), ("f4", 12, [20, 36])]
)
def test_values_of_any_size(estimator, dtype, fine, too_far):
    for sign in (1, -1):
        table = (X * 10.0 ** (sign * fine)).astype(dtype)
        assert same_partition(clone(estimator).fit(table, BLOBS).predict(table), BLOBS)
        for power in too_far:
            with pytest.raises(ValueError, match="Rescale"):
                clone(estimator).fit((X * 10.0 ** (sign * power)).astype(dtype), BLOBS)


@pytest.mark.parametrize("estimator", ROW_ESTIMATORS[:4])
def test_weights_of_any_size(estimator):
    for weights in (
        np.full(90, 1e29),
        np.full(90, 1e-29),
        np.r_[[1e-320] * 9, [1] * 81],
    ):
        found = clone(estimator).fit(X, sample_weight=weights).labels_
        assert same_partition(found, BLOBS)
    for weight in (1e308, 1e-320):
        with pytest.raises(ValueError, match="Rescale the weights"):
            clone(estimator).fit(X, sample_weight=np.full(90, weight))


@pytest.mark.parametrize("estimator", [sc.L1KMeans(3), sc.CMCQuantizer()])
@pytest.mark.parametrize("centers", [np.ones((3, 2)), np.ones((0, 3)), X * np.nan])
def test_edited_centres(estimator, centers):
    fitted = clone(estimator).fit(X)
    fitted.cluster_centers_ = centers
    with pytest.raises(ValueError, match=r"shape|nan|NaN"):
        fitted.predict(X + 500)


@pytest.mark.parametrize("factor", [np.nan, 1e30, 1e8])
def test_edited_weights_of_the_merger(factor, photo):
    merger = sc.LearnedRegionMerger().fit([photo])
    merger.weights_ = {
        name: array * factor if array.ndim > 1 else array
        for name, array in merger.weights_.items()
    }
    with pytest.raises(ValueError, match="out of all range"), np.errstate(all="ignore"):
        merger.transform([photo])


def test_a_fitted_step_cannot_change_the_shipped_weights(photo):
    expected = sc.segment(photo)
    merger = sc.LearnedRegionMerger().fit([photo])
    for array in merger.weights_.values():
        with contextlib.suppress(ValueError):
            array.flags.writeable = True
            array[...] = 0
    merger.weights_.clear()
    assert (sc.make_region_segmenter().predict([photo])[0] == expected).all()


def test_a_clusterer_that_gives_too_few_labels(photo):
    class Careless(BaseEstimator):
        def fit_predict(self, X):
            return np.zeros(2, int)

    with pytest.raises(ValueError, match="one label for each row"):
        sc.ColorSegmenter(clusterer=Careless()).transform([photo])
