import tracemalloc
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import fcluster, ward
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs

from sklearn_segclass import (
    AdaptiveWard,
    L1KMeans,
    NeuralGas,
    VarianceSplitInit,
    hue_distance,
)
from sklearn_segclass.cluster._neural_gas import _adapt
from tests.helpers import same_partition, seeds

CLUSTERERS = [AdaptiveWard, L1KMeans, NeuralGas, VarianceSplitInit]


def table(seed, least=12):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rng.integers(least, 400), rng.integers(1, 10)))


def seeded(cls, *arguments):
    clusterer = cls(*arguments)
    return (
        clusterer.set_params(random_state=0)
        if hasattr(clusterer, "random_state")
        else clusterer
    )


@given(seeds, st.sampled_from(["median", "mean"]))
def test_l1_kmeans_equals_naive_lloyd(seed, center):
    X = table(seed)
    centers = X[:4]
    for _ in range(30):
        labels = cdist(X, centers, "cityblock").argmin(axis=1)
        centers = np.array(
            [getattr(np, center)(X[labels == k], axis=0) for k in range(4)]
        )
    model = L1KMeans(4, init=X[:4], center=center, max_iter=30, tol=0).fit(X)
    assert_allclose(model.cluster_centers_, centers, atol=1e-12)
    assert_allclose(model.transform(X), cdist(X, centers, "cityblock"), atol=1e-12)


@given(seeds, st.booleans())
def test_l1_error_never_rises(seed, circular):
    X = np.round(table(seed) * 100)
    model = L1KMeans(5, circular_features=[0] if circular else None, random_state=0)
    errors = [model.set_params(max_iter=n).fit(X).inertia_ for n in range(1, 7)]
    assert all(after <= before + 1e-9 for before, after in pairwise(errors))


@given(seeds)
def test_the_circular_median_has_the_least_error(seed):
    rng = np.random.default_rng(seed)
    angles, weights = rng.uniform(-360, 360, (25, 1)), rng.random(25)
    model = L1KMeans(1, circular_features=[0]).fit(angles, sample_weight=weights)
    assert model.inertia_ == pytest.approx(
        (hue_distance(angles, angles.T) @ weights).min()
    )


@pytest.mark.parametrize(
    "model",
    [
        L1KMeans(2, random_state=0),
        L1KMeans(2, center="mean", random_state=0),
        VarianceSplitInit(2),
    ],
)
def test_angles_wrap(model):
    X = np.array([[350.0], [355], [5], [10], [170], [180], [190]])
    labels = model.set_params(circular_features=[0]).fit_predict(X)
    assert same_partition(labels, [0, 0, 0, 0, 1, 1, 1])
    assert hue_distance(model.cluster_centers_[labels[0]], 0) <= 5


def test_no_cluster_stays_empty():
    X = table(0)
    labels = L1KMeans(6, init=np.full((6, X.shape[1]), 1e3)).fit_predict(X)
    assert len(set(labels)) == 6


def test_outliers_do_not_drag_the_median():
    X = np.append(np.linspace(-1, 1, 99), 1e6)[:, None]
    assert abs(L1KMeans(1).fit(X).cluster_centers_.item()) < 0.02


def test_the_init_can_decide_the_count():
    X, truth = make_blobs(300, centers=[[0, 0], [20, 0], [0, 20]], random_state=0)
    assert same_partition(
        L1KMeans(None, init=VarianceSplitInit()).fit_predict(X), truth
    )
    with pytest.raises(ValueError, match="needs an init that decides"):
        L1KMeans(None).fit(X)


@given(seeds)
def test_the_variance_split_cuts_where_the_error_is_least(seed):
    X = table(seed)
    rows = X[X[:, X.var(axis=0).argmax()].argsort()]
    splits = [(rows[:i], rows[i:]) for i in range(1, len(rows))]
    best = min(
        splits, key=lambda halves: sum(len(h) * h.var(axis=0).sum() for h in halves)
    )
    centers = VarianceSplitInit(2).fit(X).cluster_centers_
    assert_allclose(centers, [half.mean(axis=0) for half in best], atol=1e-12)


def test_the_variance_split_starts_kmeans():
    X, truth = make_blobs(200, centers=4, cluster_std=0.3, random_state=3)
    assert same_partition(
        KMeans(4, init=VarianceSplitInit(), n_init=1).fit_predict(X), truth
    )
    assert VarianceSplitInit()(np.zeros((9, 2)), 5).shape == (5, 2)


@given(seeds, st.integers(1, 10))
def test_ward_equals_scipy_with_weights_as_repeats(seed, n_clusters):
    X = table(seed)[:80]
    repeats = np.random.default_rng(seed).integers(1, 4, len(X))
    expected = fcluster(ward(X.repeat(repeats, axis=0)), n_clusters, "maxclust")
    labels = AdaptiveWard(n_clusters).fit(X, sample_weight=repeats).labels_
    assert same_partition(labels.repeat(repeats), expected)


def test_adaptive_ward_finds_the_count():
    X, truth = make_blobs(1000, centers=40 * np.eye(4), random_state=0)
    model = AdaptiveWard(
        error_ratio=8, max_clusters=32, max_rows=300, random_state=0
    ).fit(X)
    assert same_partition(model.labels_, truth)
    errors = dict(model.error_curve_)
    assert errors[4] <= 8 * errors[32] < errors[3]


@given(seeds)
def test_neural_gas_equals_its_formula(seed):
    X = table(seed)
    centers, columns = X[:5].copy(), X[:5].T.copy()
    for t, x in enumerate(X):
        rate, reach = 0.5 * 0.01 ** (t / len(X)), 2.5 * 0.004 ** (t / len(X))
        ranks = np.linalg.norm(x - centers, axis=1).argsort().argsort()
        pull = np.exp(-ranks / reach)
        centers += rate * np.where(pull < 1e-4, 0, pull)[:, None] * (x - centers)
    _adapt(columns, X, (0.5, 0.005), (2.5, 0.01), np.empty(5))
    assert_allclose(columns.T, centers, atol=1e-9)


@pytest.mark.parametrize("cls", CLUSTERERS)
def test_weights_equal_repeats_in_any_order(cls):
    X, rng = table(1), np.random.default_rng(0)
    repeats = rng.integers(0, 4, len(X))
    weighted = seeded(cls, 4).fit(X, sample_weight=repeats)
    repeated = seeded(cls, 4).fit(rng.permutation(X.repeat(repeats, axis=0)))
    assert_array_equal(weighted.cluster_centers_, repeated.cluster_centers_)


@pytest.mark.parametrize("cls", CLUSTERERS)
def test_clusters_are_capped_at_the_distinct_rows(cls):
    assert seeded(cls, 5).fit([[0.0], [-0.0], [1], [1], [1], [1]]).n_clusters_ == 2


@pytest.mark.parametrize("cls", CLUSTERERS)
def test_memory_is_linear(cls):
    X = np.random.default_rng(0).random((40_000, 3))
    seeded(cls, 100).fit(X[:500])
    tracemalloc.start()
    seeded(cls, 100).fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 15 * X.nbytes
