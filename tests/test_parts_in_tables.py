"""The row estimators as parts of a table's pipeline."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_blobs, make_classification
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import check_estimator

import sklearn_segclass as sc
from sklearn_segclass.color import lab_to_rgb

CLUSTERERS = sc.L1KMeans, sc.NeuralGas, sc.AdaptiveWard, sc.VarianceSplitInit
VALUES = np.random.default_rng(0).uniform(0, 360, (40, 3))
TABLE = pd.DataFrame(VALUES, np.arange(40) + 100, ["size", "hue", "other"])


@pytest.mark.parametrize("cls", CLUSTERERS)
def test_a_clusterer_gives_named_distances(cls):
    columns = make_column_transformer(
        (cls(3), ["size", "hue"]), verbose_feature_names_out=False
    )
    found = columns.set_output(transform="pandas").fit_transform(TABLE)
    assert found.columns.tolist() == [f"{cls.__name__.lower()}{k}" for k in range(3)]
    assert found.index.equals(TABLE.index)
    centers = columns.transformers_[0][1].cluster_centers_
    metric = "cityblock" if cls is sc.L1KMeans else "euclidean"
    assert_allclose(found, cdist(VALUES[:, :2], centers, metric))


@pytest.mark.parametrize("cls", [sc.L1KMeans, sc.VarianceSplitInit])
def test_angles_go_by_name(cls, tmp_path):
    options = {"random_state": 0} if cls is sc.L1KMeans else {}
    named = cls(3, circular_features=["hue"], **options).fit(TABLE)
    sc.save_model(named, tmp_path / "m")
    assert_array_equal(
        sc.load_model(tmp_path / "m").transform(TABLE),
        cls(3, circular_features=[1], **options).fit_transform(VALUES),
    )
    with pytest.raises(ValueError, match="'hue', but X has no column names"):
        named.fit(VALUES)
    with pytest.raises(ValueError, match="but X has the columns"):
        named.fit(TABLE[["size"]])


@pytest.mark.parametrize("is_sorted", [False, True])
def test_batches_give_the_clusters_of_all_rows(is_sorted):
    X, y = make_blobs(3000, centers=6, center_box=(-50, 50), random_state=0)
    X = X[y.argsort()] if is_sorted else X
    gas = sc.NeuralGas(6, random_state=0)
    for batch in np.split(X, [2, *range(100, 3000, 100)]):
        gas.partial_fit(batch)
    assert gas.n_clusters_ == 6
    assert gas.cluster_weights_.sum() == len(X)
    assert_array_equal(gas.labels_, gas.predict(batch))
    assert -gas.score(X) < 1.05 * sc.NeuralGas(6, random_state=0).fit(X).inertia_


def test_a_further_batch_keeps_the_numbers_of_the_centres(tmp_path):
    X, _ = make_blobs(400, centers=4, center_box=(-50, 50), random_state=0)
    gas = sc.NeuralGas(4).fit(X[:200])
    sc.save_model(gas, tmp_path / "m")
    later = sc.load_model(tmp_path / "m").partial_fit(X[200:])
    assert_allclose(later.cluster_centers_, gas.cluster_centers_, atol=0.5)
    assert later.cluster_weights_.sum() == 400


def test_a_batchs_weights_count_as_repetitions():
    first, batch, weights = [[0.0], [100]], [[4.0], [90]], [3, 1]
    gas = sc.NeuralGas(2).fit(first).partial_fit(batch, sample_weight=weights)
    order = gas.cluster_centers_.ravel().argsort()
    assert_allclose(gas.cluster_centers_[order], [[3], [95]])
    assert gas.cluster_weights_[order].tolist() == [4, 2]
    assert gas.inertia_ == pytest.approx(3 * 1**2 + 5**2)


@pytest.mark.parametrize("seed", range(4))
def test_old_clusters_keep_their_numbers_when_a_new_one_comes(seed):
    old = [[0.0], [50], [100], [150]]
    gas = sc.NeuralGas(5, random_state=seed).fit(old)
    before = gas.predict(old)
    assert gas.partial_fit([[300.0]]).labels_.tolist() == [4]
    assert_array_equal(gas.predict(old), before)


def test_every_colour_comes_back_from_lab():
    colors = np.random.default_rng(0).integers(0, 256, (100, 500, 3), np.uint8)
    colors[0, :256] = np.arange(256)[:, None]
    assert_array_equal(lab_to_rgb(sc.rgb_to_lab(colors)), colors)
    assert lab_to_rgb([[-9, 0, 0], [120, 0, 0]]).tolist() == [[0] * 3, [255] * 3]


@pytest.mark.parametrize("options", [{}, {"other_class": 0}, {"solver": "approximate"}])
def test_the_machines_give_probabilities(options, tmp_path):
    X, y = make_classification(1200, 6, n_informative=4, n_classes=3, random_state=0)
    model = sc.OneVsAllSegmentClassifier(random_state=0, **options)
    plain = model.fit(X[:300], y[:300]).decision_function(X)
    assert not hasattr(model, "predict_proba")
    with pytest.raises(NotFittedError):
        model.set_params(probability=True).predict_proba(X)
    sc.save_model(model.fit(X[:300], y[:300]), tmp_path / "m")
    assert_array_equal(model.decision_function(X), plain)
    shares = sc.load_model(tmp_path / "m").predict_proba(X[300:])
    assert_array_equal(shares.argmax(axis=1), model.predict(X[300:]))
    accuracy = model.score(X[300:], y[300:])
    assert shares.max(axis=1).mean() == pytest.approx(accuracy, abs=0.06)
    assert log_loss(y[300:], shares) < 0.7


def test_the_probabilities_pass_scikit_learns_checks():
    check_estimator(sc.OneVsAllSegmentClassifier(probability=True), on_skip=None)
