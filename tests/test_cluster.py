import tracemalloc
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster.hierarchy import fcluster, ward
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.cluster import DBSCAN, KMeans
from sklearn.datasets import make_blobs

from sklearn_segclass import (
    AdaptiveWard,
    HSVBlockFeatures,
    L1KMeans,
    NeuralGas,
    RegionClusterer,
    Segmentation,
    VarianceSplitInit,
    hue_distance,
    load_model,
)
from sklearn_segclass._core.rows import distinct_rows, priority_sample
from sklearn_segclass.cluster._distances import (
    Metric,
    all_distances,
    nearest,
)
from sklearn_segclass.cluster._l1_labels import L1Labels
from sklearn_segclass.cluster._medians import ClusterMedians
from sklearn_segclass.cluster._screening import nearest_labels
from sklearn_segclass.cluster._seeding import plus_plus
from tests.helpers import landscape, same_partition, seeds
from tests.model_files.write import FOLDER, restored

CLUSTERERS = [AdaptiveWard, L1KMeans, NeuralGas, VarianceSplitInit]


def table(seed, least=12):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rng.integers(least, 400), rng.integers(1, 10)))


def awkward_table(seed, n_rows, n_columns):
    """Clusters with an offset, a scale, ties or outliers, in either precision."""
    rng = np.random.default_rng(seed)
    X, _ = make_blobs(n_rows, n_columns, centers=6, cluster_std=3, random_state=seed)
    X = X.round() if rng.random() < 0.3 else X
    X[rng.integers(n_rows, size=rng.integers(3))] *= rng.choice([1e3, 1e9])
    dtype, offset, power = [("f4", 1e4, 4), ("f8", 1e13, 80)][rng.integers(2)]
    X = (X + rng.choice([0, offset])) * 10.0 ** rng.choice([0, 0, power, -power])
    return X.astype(dtype)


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


@given(seeds, st.integers(1, 20), st.booleans())
def test_l1_labels_follow_the_centres_exactly(seed, n_columns, circular):
    X, rng = awkward_table(seed, 1500, n_columns), np.random.default_rng(seed)
    metric = Metric(circular * (np.arange(n_columns) % 9 == 0), squared=False)
    X[:, metric.is_angle] = rng.integers(360, size=(len(X), metric.is_angle.sum()))
    found = L1Labels(X, X[:8].copy(), metric)
    for share in (0, 0.01, 0.3, 0.3, 0.001, 1, 0.1):
        found.move_to(found.centers + share * (X[rng.choice(1500, 8)] - found.centers))
        assert_array_equal(found.labels, nearest(X, found.centers, metric).labels)
        if share == 0:
            found.regroup()


@given(seeds, st.integers(1, 12))
def test_medians_follow_the_labels(seed, n_columns):
    X, rng = awkward_table(seed, 300, n_columns), np.random.default_rng(seed)
    X[::2] = np.nextafter(X[1::2], rng.choice([-1, 1], X[::2].shape).astype(X.dtype))
    repeats, labels = rng.integers(1, 4, 300), np.arange(300, dtype=np.int32) % 5
    medians_of = ClusterMedians(X, repeats / 10, np.zeros(n_columns, bool), 5)
    for n_moves in (0, 3, 40, 300, 1, 20):
        labels[rng.integers(5, 300, n_moves)] = rng.integers(5, size=n_moves)
        members = (X[labels == k].repeat(repeats[labels == k], 0) for k in range(5))
        assert_array_equal(medians_of(labels), [np.median(m, axis=0) for m in members])


@given(seeds, st.integers(8, 20))
def test_the_matrix_product_finds_the_same_centres(seed, n_columns):
    X, rng = awkward_table(seed, 2100, n_columns), np.random.default_rng(seed)
    centers, metric = X[:60].copy(), Metric(np.zeros(n_columns, bool), squared=True)
    share = (0.5 + 1e-7 * rng.normal(size=(300, 1))).astype(X.dtype)
    X[-300:] = share * centers[0] + (1 - share) * centers[rng.integers(60, size=300)]
    X[100] = 1e14 if X.dtype == "f4" else 1e99
    expected = nearest(X, centers, metric).labels
    assert_array_equal(nearest_labels(X, centers, metric), expected)


@pytest.mark.parametrize("cls", CLUSTERERS)
@pytest.mark.parametrize("n_clusters", [3, 25])
def test_predict_score_and_inertia_equal_scipys(cls, n_clusters):
    X = np.random.default_rng(0).normal(1e9, 1, (2100, 18))
    weights = np.arange(len(X)) % 3
    model = seeded(cls, n_clusters).fit(X, sample_weight=weights)
    metric = "cityblock" if cls is L1KMeans else "sqeuclidean"
    distances = cdist(X, model.cluster_centers_, metric)
    assert_array_equal(model.predict(X), distances.argmin(axis=1))
    assert_array_equal(model.labels_[::3], model.predict(X[::3]))
    assert model.score(X, None, weights) == pytest.approx(-weights @ distances.min(1))
    own = distances[np.arange(len(X)), model.labels_]
    assert model.inertia_ == pytest.approx(weights @ own)


def test_rows_that_share_a_hash_stay_apart():
    X = np.array([[1.0], [1 + 2**-21], [1.0], [-0.0], [0.0]])
    rows, weights, inverse = distinct_rows(X, np.ones(5))
    assert_array_equal(rows[inverse], X)
    assert sorted(weights) == [1, 2, 2]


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
    X, n_steps = table(seed), 300
    rows = distinct_rows(X, np.ones(len(X))).rows
    numbers = np.random.RandomState(seed).random_sample(5 + n_steps)
    centers, samples = np.split(rows[(numbers * len(X)).astype(int)], [5])
    assume(len(np.unique(centers, axis=0)) == 5)
    for t, x in enumerate(samples):
        rate, reach = 0.5 * 0.01 ** (t / n_steps), 2.5 * 0.004 ** (t / n_steps)
        ranks = np.linalg.norm(x - centers, axis=1).argsort().argsort()
        pull = np.exp(-ranks / reach)
        centers += rate * np.where(pull < 1e-4, 0, pull)[:, None] * (x - centers)
    rates = {"initial_rate": 0.5, "final_rate": 0.005}
    ranges = {"initial_range": 2.5, "final_range": 0.01}
    gas = NeuralGas(5, n_steps=n_steps, **rates, **ranges, random_state=seed)
    assert_allclose(gas.fit(X).cluster_centers_, centers, atol=1e-9)


@pytest.mark.parametrize("gas", [NeuralGas(), NeuralGas(n_steps=99, random_state=5)])
def test_the_error_curve_holds_the_errors_of_separate_fits(gas):
    X = table(3, least=200)
    weights = 1 + np.arange(len(X)) % 4
    ward = AdaptiveWard(count_estimator=gas, max_clusters=24, random_state=1)
    for count, error in ward.fit(X, sample_weight=weights).error_curve_:
        alone = clone(gas).set_params(
            n_clusters=int(count), random_state=gas.random_state or 1
        )
        assert error == alone.fit(X, sample_weight=weights).inertia_ / weights.sum()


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


@pytest.mark.parametrize("n_clusters", [32, 100])
def test_neural_gas_gives_nearly_every_blob_a_centre(n_clusters):
    X, _ = make_blobs(
        100 * n_clusters, 20, centers=n_clusters, cluster_std=3, random_state=0
    )
    least_error = X.size * 3**2
    assert NeuralGas(n_clusters, random_state=0).fit(X).inertia_ < 1.1 * least_error


def test_many_regions_are_clustered_by_a_sample(monkeypatch):
    image, mask = landscape(0)
    blocks, sizes, fit = HSVBlockFeatures(1).transform([image]), [], KMeans.fit

    def counting_fit(self, X, y=None, sample_weight=None):
        sizes.append(len(X))
        return fit(self, X, y, sample_weight)

    monkeypatch.setattr(KMeans, "fit", counting_fit)
    colors = [blocks[0].with_features(image.reshape(-1, 3), "rgb")]
    for max_regions in (200, None):
        step = RegionClusterer(KMeans(3), max_regions=max_regions)
        assert same_partition(step.predict(colors)[0], mask)
    assert sizes == [200, mask.size]
    without_predict = RegionClusterer(DBSCAN(30, min_samples=1), max_regions=200)
    assert same_partition(without_predict.predict(colors)[0], mask)


@pytest.mark.parametrize("version", [1, 2])
def test_older_files_cluster_all_regions(version, tmp_path):
    (path := tmp_path / "old.model").write_bytes(
        restored(FOLDER / f"v{version}-blocks.model")
    )
    assert load_model(path)["segment"].max_regions is None


@pytest.mark.parametrize(
    "model",
    [
        *(seeded(cls, 1) for cls in CLUSTERERS),
        L1KMeans(1, center="mean"),
        AdaptiveWard(1, max_rows=2, random_state=0),
    ],
)
def test_a_heavy_row_draws_the_centre(model):
    X, weights = np.array([[0.0], [8], [9], [10]]), [997, 1, 1, 1]
    is_median = getattr(model, "center", "mean") == "median"
    center = model.fit(X, sample_weight=weights).cluster_centers_.item()
    slack = 0.2 if isinstance(model, NeuralGas) else 1e-12
    assert center == pytest.approx(0 if is_median else 0.027, abs=slack)


def test_more_starts_keep_the_best():
    X, rng = table(2, least=200), np.random.RandomState(0)
    singles = [L1KMeans(9, random_state=rng).fit(X).inertia_ for _ in range(5)]
    assert L1KMeans(9, n_init=5, random_state=0).fit(X).inertia_ == min(singles)
    assert min(singles) < max(singles)


def test_the_tolerance_is_a_share_of_the_first_mean_error():
    X = np.array([[0.0], [4], [5], [6], [35]])  # a mean error of 10, and a shift of 5
    for tol, n_iter in ((0.51, 1), (0.49, 2)):
        assert L1KMeans(1, init=[[0]], tol=tol).fit(X).n_iter_ == n_iter


def test_kmeans_plus_plus_finds_small_far_clusters():
    X, truth = make_blobs(
        [1000, *[4] * 11], 12, centers=900 * np.eye(12), random_state=0
    )
    assert same_partition(
        L1KMeans(12, max_iter=1, random_state=0).fit_predict(X), truth
    )


def test_starts_go_by_weight_or_by_a_function():
    X, weights = np.arange(100.0)[:, None], np.r_[1, 1, np.full(98, 1e-9)]

    def first_rows(X, n_clusters, random_state):
        return np.sort(X, axis=0)[:n_clusters]

    for init in ("random", "k-means++", first_rows):
        model = L1KMeans(2, init=init, max_iter=1, random_state=0)
        assert sorted(model.fit(X, None, weights).cluster_centers_.ravel()) == [0, 1]


def test_a_start_that_knows_no_angles_gets_them_embedded():
    X = np.array([[130.0], [135], [140], [220], [225], [230]])  # with equal cosines
    start = KMeans(n_init=3)
    model = L1KMeans(2, init=start, circular_features=[0], random_state=0)
    assert model.fit(X).n_iter_ == 1
    assert model.inertia_ == pytest.approx(20)


def test_the_variance_split_cuts_the_worst_cell_until_the_error_is_small():
    X = np.r_[np.linspace(0, 1, 8), 90, 110][:, None]
    centers = VarianceSplitInit(3).fit(X).cluster_centers_
    assert_allclose(np.sort(centers.ravel()), [0.5, 90, 110])
    share = (200 + 8 * X[:8].var()) / (10 * X.var())  # left by the first cut
    for factor, count in ((1.01, 2), (0.99, 3)):
        assert VarianceSplitInit(max_error=factor * share).fit(X).n_clusters_ == count
    assert VarianceSplitInit(max_error=0, max_clusters=4).fit(X).n_clusters_ == 4


@given(seeds)
def test_the_variance_split_opens_the_circle_between_the_angles(seed):
    rng = np.random.default_rng(seed)
    angles = rng.uniform(0, 360) + rng.uniform(-60, 60, (20, 1))
    model = VarianceSplitInit(1, circular_features=[0]).fit(angles)
    assert hue_distance(model.cluster_centers_.item(), angles.mean()) < 1e-9


@pytest.mark.parametrize(("n_clusters", "initial_range"), [(6, 3), (24, 10)])
def test_the_coarse_schedule(n_clusters, initial_range):
    X, n_steps = table(0, least=300), max(60 * n_clusters, 1000)
    coarse, explicit = (
        NeuralGas(n_clusters, n_steps=n, initial_range=start, random_state=0).fit(X)
        for n, start in ((None, None), (n_steps, initial_range))
    )
    assert_array_equal(coarse.cluster_centers_, explicit.cluster_centers_)


def test_a_centre_of_the_gas_without_rows_is_moved():
    gas = NeuralGas(6, n_steps=1, random_state=0)
    X, weights = np.arange(8.0)[:, None], np.r_[1e9, np.ones(7)]
    assert len(set(gas.fit_predict(X, sample_weight=weights))) == 6


def test_any_clusterer_can_give_the_error_curve():
    X, truth = make_blobs(300, centers=40 * np.eye(5), random_state=0)
    model = AdaptiveWard(count_estimator=KMeans(), random_state=0)
    assert same_partition(model.fit_predict(X), truth)


def test_ward_on_a_sample_keeps_its_cut_and_averages_all_rows():
    X = np.random.default_rng(0).normal(size=(600, 2))
    rows, weights, _ = distinct_rows(X, np.where(X[:, 0] > 0, 1, 50))
    model = AdaptiveWard(6, max_rows=400, random_state=0).fit(rows, None, weights)
    kept, kept_weights = priority_sample(weights, 400, 0)
    assert kept_weights.sum() == pytest.approx(weights.sum(), rel=0.005)
    alone = AdaptiveWard(6).fit(rows[kept], sample_weight=kept_weights)
    assert same_partition(model.labels_[kept], alone.labels_)
    for k, center in enumerate(model.cluster_centers_):
        assert_allclose(center, np.average(rows, 0, weights * (model.labels_ == k)))


def test_regions_weigh_by_their_area():
    labels = np.repeat([1, 2, 3], [30, 30, 1])[None]
    regions = Segmentation(np.zeros(labels.shape), labels)
    regions = regions.with_features([[0.0], [4], [10]], ["size"])
    (segments,) = RegionClusterer(AdaptiveWard(2)).transform([regions])
    assert sorted(segments.features.ravel()) == pytest.approx([0, (4 * 30 + 10) / 31])


@pytest.mark.parametrize("n_columns", [1, 2, 4])
def test_ward_equals_scipy_where_its_search_is_narrow(n_columns):
    X = np.random.default_rng(0).normal(size=(2000, n_columns))
    tree = ward(X)
    for n_clusters in (5, 300):
        expected = fcluster(tree, n_clusters, "maxclust")
        assert same_partition(AdaptiveWard(n_clusters).fit_predict(X), expected)


def naive_plus_plus(X, weights, metric, n_clusters, rng):
    closest, odds, chosen = np.inf, weights, []
    for uniform in rng.random_sample((n_clusters, 2 + 2 * int(np.log(n_clusters)))):
        trials = odds.cumsum().searchsorted(uniform * odds.sum())
        distances = np.minimum(all_distances(X, X[trials], metric), closest)
        best = np.argmin(distances @ weights)
        chosen.append(trials[best])
        closest, odds = distances[best], weights * distances[best]
    return X[chosen]


@pytest.mark.hypothesis  # so that it also runs under bounds checks
@pytest.mark.parametrize("n_rows", [1, 255, 256, 600])
@pytest.mark.parametrize(
    ("n_features", "has_angle", "scale", "offset"),
    [(1, True, 1, 0), (9, True, 1, 0), (5, False, 1, 1e12), (4, False, 1e60, 0)],
)
def test_seeding_is_greedy_kmeans_plus_plus(
    n_rows, n_features, has_angle, scale, offset
):
    rng = np.random.default_rng(0)
    X = scale * rng.uniform(0, 360, (n_rows, n_features)) + offset
    metric = Metric((np.arange(n_features) == 0) & has_angle, squared=False)
    arguments = X, rng.uniform(1, 5, n_rows), metric, min(n_rows, 6)
    found = plus_plus(*arguments, np.random.RandomState(0))
    assert_array_equal(found, naive_plus_plus(*arguments, np.random.RandomState(0)))
