"""K-means under the L1 distance, also known as k-medians."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array, check_random_state

from sklearn_segclass._core import state
from sklearn_segclass._core.angles import embed_angles, recover_angles, wrap_columns
from sklearn_segclass._core.nested import (
    fit_nested,
    fixed_seed,
    pass_angles,
    seeded_clone,
)
from sklearn_segclass._core.rows import group_means
from sklearn_segclass._core.typing import Array, Seed
from sklearn_segclass._core.validation import (
    FLOATS,
    check_count,
    check_magnitude,
    check_number,
    check_option,
    magnitude,
)
from sklearn_segclass.cluster._base import CenterClusterer, Partition
from sklearn_segclass.cluster._distances import Metric
from sklearn_segclass.cluster._l1_labels import L1Labels
from sklearn_segclass.cluster._medians import ClusterMedians
from sklearn_segclass.cluster._seeding import plus_plus

_REGROUP_AT = 2  # the iteration by which most rows have found their cluster


class L1KMeans(CenterClusterer):
    """K-medians: k-means with the L1 distance, which outliers cannot drag.

    Memory is linear in the rows, and no cluster ends up empty.

    Parameters
    ----------
    n_clusters : int or None, default=8
        Capped at the number of distinct rows. None lets `init` decide.
    init : {"k-means++", "random"}, array-like, clusterer or callable, \
default="k-means++"
        The first centres: an array of them, a clusterer that has
        ``cluster_centers_`` such as :class:`VarianceSplitInit`, or a function of
        ``(X, n_clusters, random_state)``.
    center : {"median", "mean"}, default="median"
        Only the median minimises the L1 error.
    circular_features : array-like of int, str or bool, default=None
        Columns that hold angles in degrees.
    n_init : int, default=1
        Random starts, of which the best is kept.
    max_iter : int, default=250
        The most iterations of one start.
    tol : float, default=3e-3
        Stop once no centre moves by more than this share of the first mean error,
        which is about as strict as k-means' own default. 0 runs until none moves.
    random_state : int, RandomState or None, default=None
        Seeds the start.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
    labels_ : ndarray of shape (n_samples,)
    n_clusters_ : int
    inertia_ : float
        The weighted sum of L1 distances to the nearest centre.
    n_iter_ : int

    References
    ----------
    P. S. Bradley, O. L. Mangasarian and W. N. Street, "Clustering via concave
    minimization", NIPS 1996.

    D. Arthur and S. Vassilvitskii, "k-means++: the advantages of careful seeding",
    SODA 2007.

    Examples
    --------
    >>> from sklearn_segclass import L1KMeans
    >>> X = [[1], [2], [3], [20], [21], [40]]
    >>> L1KMeans(2, init=[[0], [30]]).fit(X).cluster_centers_
    array([[ 2.],
           [21.]])
    """

    _squared_distances = False

    saved = state.table(n_iter_=state.size("iterations"))

    def __init__(
        self,
        n_clusters: int | None = 8,
        *,
        init: Any = "k-means++",
        center: str = "median",
        circular_features: ArrayLike | None = None,
        n_init: int = 1,
        max_iter: int = 250,
        tol: float = 3e-3,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.center = center
        self.circular_features = circular_features
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def _partition(self, rows: Array, weights: Array, metric: Metric) -> Partition:
        check_count(self.n_clusters, "n_clusters", optional=True)
        check_count(self.n_init, "n_init")
        check_count(self.max_iter, "max_iter")
        check_number(self.tol, "tol")
        check_option(self.center, "center", ("median", "mean"))
        rng = check_random_state(self.random_state)
        runs = (self._run(rows, weights, metric, rng) for _ in range(self.n_init))
        best, self.n_iter_ = min(runs, key=lambda run: weights @ run[0].distances)
        return best

    def _run(
        self, rows: Array, weights: Array, metric: Metric, rng: np.random.RandomState
    ) -> tuple[Partition, int]:
        """Cluster (n_rows, n_features) from one start; count the iterations too."""
        centers = self._centers_init(rows, weights, metric, rng)[: len(rows)]
        check_magnitude(magnitude(centers), rows.dtype, "init", tiny_too=False)
        centers = wrap_columns(centers.astype(rows.dtype), metric.is_angle)
        rule = ClusterMedians if self.center == "median" else _cluster_means
        centers_of = rule(rows, weights, metric.is_angle, len(centers))
        nearest = L1Labels(rows, centers, metric)
        least_shift = self.tol * (weights @ nearest.distances()) / weights.sum()
        for n_iter in range(1, self.max_iter + 1):
            if nearest.move_to(centers_of(nearest.labels)) <= least_shift:
                break
            if n_iter == _REGROUP_AT:
                nearest.regroup()
        return Partition(nearest.centers, nearest.labels, nearest.distances()), n_iter

    def _centers_init(
        self, rows: Array, weights: Array, metric: Metric, rng: np.random.RandomState
    ) -> Array:
        """Return the (n_clusters, n_features) centres that `init` stands for."""
        n_clusters = self.n_clusters and min(self.n_clusters, len(rows))
        if hasattr(self.init, "fit"):
            return _centers_from(self.init, rows, weights, metric, n_clusters, rng)
        if not (isinstance(self.init, str) or callable(self.init)):
            return _check_centers(self.init, self.n_clusters, rows.shape[1])
        if n_clusters is None:
            raise ValueError(
                "n_clusters=None needs an init that decides the number: an array of "
                "centres, or a clusterer such as VarianceSplitInit()."
            )
        if callable(self.init):
            centers = self.init(rows, n_clusters, random_state=rng)
            return _check_centers(centers, n_clusters, rows.shape[1])
        check_option(self.init, "init", ("k-means++", "random"))
        if self.init == "random":
            return rows[
                rng.choice(len(rows), n_clusters, False, weights / weights.sum())
            ]
        return plus_plus(rows, weights, metric, n_clusters, rng)


def _check_centers(init: ArrayLike, n_clusters: int | None, n_features: int) -> Array:
    """Return `init` as an array, if its shape is (n_clusters, n_features)."""
    centers: Array
    if isinstance(init, np.ndarray) and _is_clean_table(init):
        centers = np.asarray(init)  # the general checks take a twentieth of a small fit
    else:
        centers = check_array(init, input_name="init")
    expected = n_clusters or len(centers), n_features
    if centers.shape != expected:
        raise ValueError(f"init has shape {centers.shape}; expected {expected}.")
    return centers


def _is_clean_table(values: Array) -> bool:
    is_table = values.ndim == 2 and values.size > 0 and values.dtype in FLOATS
    return bool(is_table and np.isfinite(values).all())


def _centers_from(
    clusterer: Any,
    rows: Array,
    weights: Array,
    metric: Metric,
    n_clusters: int | None,
    rng: np.random.RandomState,
) -> Array:
    """Return the (n_clusters, n_features) centres that another clusterer finds."""
    clusterer = seeded_clone(clusterer, fixed_seed(rng))
    if n_clusters is not None:
        clusterer.set_params(n_clusters=n_clusters)
    table = pass_angles(clusterer, rows, metric.is_angle, radius=np.degrees(1))
    centers = fit_nested(clusterer, table, weights=weights).cluster_centers_
    return centers if table is rows else recover_angles(centers, metric.is_angle)


def _cluster_means(
    rows: Array, weights: Array, is_angle: Array, n_clusters: int
) -> Callable[[Array], Array]:
    """Return a function from (n_rows,) labels to (n_clusters, n_features) means."""
    embedded = embed_angles(rows, is_angle)

    def means(labels: Array) -> Array:
        centers, _ = group_means(embedded, labels, weights, n_clusters)
        return recover_angles(centers.astype(rows.dtype), is_angle)

    return means
