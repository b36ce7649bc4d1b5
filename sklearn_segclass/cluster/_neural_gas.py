"""Martinetz and Schulten's neural gas."""

import functools
import math
from collections.abc import Callable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment
from sklearn.utils import check_random_state

from sklearn_segclass._core import state
from sklearn_segclass._core.jit import kernel
from sklearn_segclass._core.rows import distinct_rows, group_means
from sklearn_segclass._core.typing import Array, Seed
from sklearn_segclass._core.validation import (
    check_count,
    check_number,
    check_weights,
    for_kernel,
)
from sklearn_segclass.cluster._base import CenterClusterer, Partition, partition_by
from sklearn_segclass.cluster._distances import (
    Metric,
    all_distances,
    argmin,
    as_columns,
    column_distances,
)
from sklearn_segclass.cluster._screening import assign

_AUTO_STEPS = (300, 1000)  # the fewest and the most, for each cluster
_COARSE_STEPS = 60  # for each cluster
_LEAST_STEPS, _MOST_PASSES = 1000, 10
_NEGLIGIBLE_PULL = 1e-4  # of the winner's


class NeuralGas(CenterClusterer):
    r"""Online clustering in which every centre follows each sample, by its rank.

    At step :math:`t`, the centre :math:`w` that is :math:`k`-th nearest to a random
    row :math:`x`, from 0, moves by :math:`\epsilon(t) e^{-k/\lambda(t)} (x - w)`.
    Both schedules decay as :math:`g_i (g_f/g_i)^{t/t_{max}}`. The result depends less
    on the start than that of k-means.

    The default schedules suit short runs: a high rate lets a spare centre jump to rows
    that lack one, and a short range keeps the centres from collapsing into each other.
    Martinetz et al.'s schedules, which need more steps, are ``initial_rate=0.5,
    final_rate=0.005, initial_range=10, final_range=0.01``.

    Parameters
    ----------
    n_clusters : int, default=8
        Capped at the number of distinct rows.
    n_steps : int, "auto" or None, default="auto"
        Rows to draw. "auto" takes half as many as there are distinct rows, but from
        300 to 1,000 a cluster, and at most 10 a row. None takes 60 a cluster, for
        coarse centres. Both take at least 1,000.
    initial_rate, final_rate : float, default=1.0 and 0.01
        The schedule of :math:`\epsilon`.
    initial_range : float or None, default=1.0
        Where :math:`\lambda` starts. None takes half the clusters, and at most 10.
    final_range : float, default=0.05
        Where it ends.
    random_state : int, RandomState or None, default=None
        Seeds the start and the draws.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
    labels_ : ndarray of shape (n_samples,)
    n_clusters_ : int
    inertia_ : float
        The weighted sum of squared distances to the nearest centre.
    cluster_weights_ : ndarray of shape (n_clusters,)
        The weight of all rows that each centre has been given.

    References
    ----------
    T. Martinetz and K. Schulten, "A 'neural-gas' network learns topologies",
    Artificial Neural Networks, 1991.

    T. Martinetz, S. Berkovich and K. Schulten, "'Neural-gas' network for vector
    quantization and its application to time-series prediction", IEEE Transactions on
    Neural Networks 4(4), 1993.

    Examples
    --------
    >>> from sklearn_segclass import NeuralGas
    >>> gas = NeuralGas(2, random_state=0).fit([[0], [2], [20], [22]])
    >>> sorted(gas.cluster_centers_.round().ravel().tolist())
    [1.0, 21.0]
    """

    saved = state.table(cluster_weights_=state.optional(state.numbers("clusters")))

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        n_steps: int | str | None = "auto",
        initial_rate: float = 1.0,
        final_rate: float = 0.01,
        initial_range: float | None = 1.0,
        final_range: float = 0.05,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_steps = n_steps
        self.initial_rate = initial_rate
        self.final_rate = final_rate
        self.initial_range = initial_range
        self.final_range = final_range
        self.random_state = random_state

    def partial_fit(
        self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Learn from one more batch of rows, which `labels_` and `inertia_` describe.

        Each centre stands in for the rows that it has been given, so earlier batches
        are not forgotten, and the batches need not be shuffled.
        """
        if not hasattr(self, "cluster_centers_"):
            return self.fit(X, sample_weight=sample_weight)
        table, metric = self._validate(X, reset=False)
        batch_weights = check_weights(sample_weight, len(table))
        old = self.cluster_centers_
        # A file of an earlier release has no weights.
        old_weights = getattr(self, "cluster_weights_", np.bincount(self.labels_))
        rows, weights, _ = distinct_rows(
            np.vstack([old, table.astype(old.dtype)]),
            np.concatenate([old_weights, batch_weights]),
        )

        # A new run can find clusters that the earlier batches lacked.
        fresh = _in_order_of(old, self._find_centers(rows, weights, metric), metric)
        starts = [old, fresh] if len(fresh) == len(old) else [fresh]
        updates = [_to_means(start, rows, weights, metric) for start in starts]
        centers, labels, _ = min(updates, key=lambda found: weights @ found.distances)

        self.cluster_centers_, self.n_clusters_ = centers, len(centers)
        self.cluster_weights_ = np.bincount(labels, weights, len(centers))
        self.labels_, distances = assign(table, centers, metric)
        self.inertia_ = float(batch_weights @ distances)
        return self

    def _partition(self, rows: Array, weights: Array, metric: Metric) -> Partition:
        found = super()._partition(rows, weights, metric)
        self.cluster_weights_ = np.bincount(found.labels, weights, len(found.centers))
        return found

    def _find_centers(self, rows: Array, weights: Array, metric: Metric) -> Array:
        check_count(self.n_clusters, "n_clusters")
        _check_schedules(self)
        if len(rows) <= self.n_clusters:
            return rows
        rng = check_random_state(self.random_state)
        n_draws = _n_draws(self, len(rows), self.n_clusters)
        draws = _draw(weights, rng.random_sample(n_draws))
        return _run(self, rows, draws, self.n_clusters)


def coarse_neural_gas() -> NeuralGas:
    """Return the short run whose errors :class:`AdaptiveWard`'s rule was tuned on."""
    return NeuralGas(
        n_steps=None,
        initial_rate=0.5,
        final_rate=0.005,
        initial_range=None,
        final_range=0.01,
    )


def inertia_by_count(
    gas: NeuralGas, rows: Array, weights: Array, most: int, seed: int
) -> Callable[[int], float]:
    """Return the `inertia_` that `gas` would have, as a function of `n_clusters`.

    The (n_rows, n_features) rows are as `distinct_rows` gives them. All counts, up to
    `most`, share their checks and draws, which on a photo's palette take longer than
    the steps do.
    """
    _check_schedules(gas)
    draws = _draw(weights, _uniform_numbers(seed, _n_draws(gas, len(rows), most)))
    metric = Metric(np.zeros(rows.shape[1], bool), squared=True)

    def inertia(n_clusters: int) -> float:
        if len(rows) <= n_clusters:
            return 0.0
        n_draws = _n_draws(gas, len(rows), n_clusters)
        centers = _run(gas, rows, draws[:n_draws], n_clusters)
        return float((weights * partition_by(centers, rows, metric).distances).sum())

    return inertia


def _in_order_of(old: Array, new: Array, metric: Metric) -> Array:
    """Sort (n, n_features) centres, so that each takes the number of a near old one."""
    _, matched = linear_sum_assignment(all_distances(new, old, metric))
    return np.vstack([new[matched], np.delete(new, matched, axis=0)])


def _to_means(centers: Array, rows: Array, weights: Array, metric: Metric) -> Partition:
    """Move each centre to the mean of the (n_rows, n_features) rows nearest to it."""
    labels = partition_by(centers, rows, metric).labels
    means, _ = group_means(rows, labels, weights, len(centers))
    return partition_by(means, rows, metric)


def _check_schedules(gas: NeuralGas) -> None:
    if gas.n_steps != "auto":
        check_count(gas.n_steps, "n_steps", optional=True)
    if gas.initial_range is not None:
        check_number(gas.initial_range, "initial_range", positive=True, most=1e9)
    check_number(gas.final_range, "final_range", positive=True, most=1e9)
    check_number(gas.initial_rate, "initial_rate", positive=True, most=1)
    check_number(gas.final_rate, "final_rate", positive=True, most=1)


def _n_draws(gas: NeuralGas, n_rows: int, n_clusters: int) -> int:
    """Return how many rows to draw: the first centres, and one for each step."""
    if gas.n_steps is None:
        return n_clusters + max(_COARSE_STEPS * n_clusters, _LEAST_STEPS)
    if gas.n_steps == "auto":
        fewest, most = (n * n_clusters for n in _AUTO_STEPS)
        n_steps = min(max(n_rows // 2, fewest), most, _MOST_PASSES * n_rows)
        return n_clusters + max(n_steps, _LEAST_STEPS)
    return n_clusters + int(gas.n_steps)


@functools.lru_cache(maxsize=1)  # each photo asks for the same, and seeding is slow
def _uniform_numbers(seed: int, n: int) -> Array:
    return np.random.RandomState(seed).random_sample(n)


def _draw(weights: Array, uniform: Array) -> Array:
    """Turn (n,) numbers in [0, 1) into indices, each as likely as its weight."""
    cumulative = np.cumsum(weights)
    order = uniform.argsort()  # in rising order, the searches stay in the cache
    draws = np.empty_like(order)
    draws[order] = cumulative.searchsorted(uniform[order] * cumulative[-1])
    return draws


def _run(gas: NeuralGas, rows: Array, draws: Array, n_clusters: int) -> Array:
    """Return (n_clusters, n_features) centres, started on the first rows drawn."""
    initial_range = gas.initial_range or min(n_clusters / 2, 10)
    columns = as_columns(rows[draws[:n_clusters]])
    _adapt(
        columns,
        for_kernel(rows),
        draws[n_clusters:],
        (float(gas.initial_rate), float(gas.final_rate)),
        (float(initial_range), float(gas.final_range)),
        np.zeros(len(columns)),
        np.empty(n_clusters),
    )
    return columns[: rows.shape[1], :n_clusters].T


@kernel
def _adapt(
    columns: Array,  # (width, n_clusters or more): the centres
    rows: Array,  # (n_rows, n_features)
    draws: Array,  # (n_steps,)
    rates: tuple[float, float],
    ranges: tuple[float, float],
    sample: Array,  # (width,) zeros
    distances: Array,  # (n_clusters,)
) -> None:
    """Move the centres towards each row drawn."""
    rate, rate_decay = rates[0], (rates[1] / rates[0]) ** (1 / len(draws))
    range_, range_decay = ranges[0], (ranges[1] / ranges[0]) ** (1 / len(draws))
    for drawn in draws:
        for j in range(rows.shape[1]):
            sample[j] = rows[drawn, j]
        column_distances(columns, sample, None, True, distances)
        pull, per_rank = 1.0, math.exp(-1 / range_)
        for _ in range(len(distances)):
            k = np.uint64(argmin(distances))
            distances[k] = np.inf
            for j in range(rows.shape[1]):
                columns[j, k] += rate * pull * (sample[j] - columns[j, k])
            pull *= per_rank
            if pull < _NEGLIGIBLE_PULL:
                break
        rate, range_ = rate * rate_decay, range_ * range_decay
