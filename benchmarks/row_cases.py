"""The estimators of tables, beside their peers."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.cluster import (
    AgglomerativeClustering,
    BisectingKMeans,
    KMeans,
    MiniBatchKMeans,
)
from sklearn.datasets import make_blobs
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import SGDClassifier
from sklearn.metrics import pairwise_distances_argmin
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import sklearn_segclass as sc
from benchmarks import peers
from benchmarks.timing import Case

TABLES = (
    (1000, 3, 8),
    (50_000, 15, 32),
    (1_000_000, 50, 256),
)  # rows, columns, clusters
ITERATIONS, JUDGED_ROWS = 20, 5000


def fitted(estimator, *data):
    return lambda: clone(estimator).fit(*data)


def mean_error(X, metric, model):
    """Return the mean distance to the nearest centre, of whatever holds centres."""
    if isinstance(model, AgglomerativeClustering):
        model = [X[model.labels_ == k].mean(axis=0) for k in range(model.n_clusters)]
    return (
        cdist(X[:JUDGED_ROWS], getattr(model, "cluster_centers_", model), metric)
        .min(1)
        .mean()
    )


def k_medians_cases(X, start, size, max_iter) -> Iterator[Case]:
    ours = fitted(sc.L1KMeans(len(start), init=start, max_iter=max_iter), X)
    quality = "L1 error", partial(mean_error, X, "cityblock")
    k_means = KMeans(len(start), init=start, n_init=1, max_iter=max_iter)
    yield Case("L1KMeans.fit", size, ours, "KMeans", fitted(k_means, X), *quality)
    if X.size < 10**6:
        peer = partial(peers.k_medians, X.tolist(), start.tolist(), max_iter)
        yield Case("L1KMeans.fit", size, ours, "pyclustering", peer, *quality)


def clusterer_cases(n_rows, n_columns, k) -> Iterator[Case]:
    X, _ = make_blobs(n_rows, n_columns, centers=k, cluster_std=3, random_state=1)
    size, centers = f"{n_rows:,}×{n_columns}, k={k}", X[:k]
    yield from k_medians_cases(X, centers, size, ITERATIONS)
    model = sc.L1KMeans(k, init=centers).fit(X[: 20 * k])
    peer = partial(pairwise_distances_argmin, X, centers, metric="manhattan")
    yield Case(
        "L1KMeans.predict",
        size,
        partial(model.predict, X),
        "pairwise_distances_argmin",
        peer,
    )
    peer = partial(cdist, X, centers, "cityblock")
    yield Case("L1KMeans.transform", size, partial(model.transform, X), "cdist", peer)

    bisecting = BisectingKMeans(k, random_state=0)
    ward = AgglomerativeClustering(k) if n_rows <= JUDGED_ROWS else bisecting
    for ours, peer in (
        (sc.VarianceSplitInit(k), bisecting),
        (sc.NeuralGas(k, random_state=0), MiniBatchKMeans(k, random_state=0)),
        (sc.AdaptiveWard(k, random_state=0), ward),
    ):
        name = type(ours).__name__
        quality = "error", partial(mean_error, X, "sqeuclidean")
        yield Case(
            f"{name}.fit",
            size,
            fitted(ours, X),
            type(peer).__name__,
            fitted(peer, X),
            *quality,
        )
        ours, peer = (model.fit(X[: 20 * k]) for model in (ours, KMeans(k, max_iter=1)))
        yield Case(
            f"{name}.predict",
            size,
            partial(ours.predict, X),
            "KMeans",
            partial(peer.predict, X),
        )


def scaled_svcs():
    return make_pipeline(
        StandardScaler(), OneVsRestClassifier(SVC(class_weight="balanced"))
    )


def classifier_cases(n_rows, n_columns, k) -> Iterator[Case]:
    spread = 1.2 * n_columns**0.5
    X, y = make_blobs(
        n_rows + JUDGED_ROWS, n_columns, centers=k, cluster_std=spread, random_state=1
    )
    y %= 8
    (X_test, X), (y_test, y) = np.split(X, [JUDGED_ROWS]), np.split(y, [JUDGED_ROWS])
    size = f"{n_rows:,}×{n_columns}"
    quality = "accuracy", lambda m: m.score(X_test, y_test)
    svm_peer = "SVC", scaled_svcs()
    if n_rows > JUDGED_ROWS:  # SVC would take hours
        linear = SGDClassifier(average=True, max_iter=2, tol=None, random_state=0)
        parts = StandardScaler(), Nystroem(n_components=600, random_state=0), linear
        svm_peer = "Nystroem, SGD", make_pipeline(*parts)
    epochs = min(max(600_000 // n_rows, 2), 150)
    perceptron = MLPClassifier(256, max_iter=epochs, random_state=0)
    for ours, (peer_name, peer) in (
        (sc.OneVsAllSegmentClassifier(random_state=0), svm_peer),
        (
            sc.NeuralSegmentClassifier(n_epochs=min(epochs, 12), random_state=0),
            ("MLPClassifier", make_pipeline(StandardScaler(), perceptron)),
        ),
    ):
        name = type(ours).__name__
        yield Case(
            f"{name}.fit",
            size,
            partial(ours.fit, X, y),
            peer_name,
            partial(peer.fit, X, y),
            *quality,
        )
        if not hasattr(ours, "classes_"):  # the case above was filtered out
            ours.fit(X[:20_000], y[:20_000]), peer.fit(X[:20_000], y[:20_000])
        yield Case(
            f"{name}.predict",
            size,
            partial(ours.predict, X),
            peer_name,
            partial(peer.predict, X),
        )


def cases() -> Iterator[Case]:
    for table in TABLES:
        yield from clusterer_cases(*table)
        yield from classifier_cases(*table)
