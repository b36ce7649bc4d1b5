"""Martinetz and Schulten's neural gas."""

import math

import numpy as np
from sklearn.utils import check_random_state

from sklearn_segclass._jit import kernel
from sklearn_segclass._typing import Array, Seed
from sklearn_segclass._validation import check_count, check_number
from sklearn_segclass.cluster._base import CenterClusterer
from sklearn_segclass.cluster._distances import Metric, argmin

_STEPS_PER_CLUSTER = 60
_LEAST_STEPS = 1000
_NEGLIGIBLE_PULL = 1e-4  # of the winner's


class NeuralGas(CenterClusterer):
    r"""Online clustering in which every centre follows each sample, by its rank.

    At step :math:`t`, the centre :math:`w` that is :math:`k`-th nearest to a random
    row :math:`x`, from 0, moves by :math:`\epsilon(t) e^{-k/\lambda(t)} (x - w)`.
    Both schedules decay as :math:`g_i (g_f/g_i)^{t/t_{max}}`. The result depends less
    on the start than that of k-means.

    Parameters
    ----------
    n_clusters : int, default=8
        Capped at the number of distinct rows.
    n_steps : int or None, default=None
        Rows to draw. None takes 60 a cluster, and at least 1,000.
    initial_rate, final_rate : float, default=0.5 and 0.005
        The schedule of :math:`\epsilon`.
    initial_range : float or None, default=None
        Where :math:`\lambda` starts. None takes half the clusters, and at most 10.
    final_range : float, default=0.01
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

    Examples
    --------
    >>> from sklearn_segclass import NeuralGas
    >>> gas = NeuralGas(2, random_state=0).fit([[0], [2], [20], [22]])
    >>> sorted(gas.cluster_centers_.round().ravel().tolist())
    [1.0, 21.0]
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        n_steps: int | None = None,
        initial_rate: float = 0.5,
        final_rate: float = 0.005,
        initial_range: float | None = None,
        final_range: float = 0.01,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_steps = n_steps
        self.initial_rate = initial_rate
        self.final_rate = final_rate
        self.initial_range = initial_range
        self.final_range = final_range
        self.random_state = random_state

    def _find_centers(self, rows: Array, weights: Array, metric: Metric) -> Array:
        check_count(self.n_clusters, "n_clusters")
        check_count(self.n_steps, "n_steps", optional=True)
        initial_range = self.initial_range
        if initial_range is None:
            initial_range = min(self.n_clusters / 2, 10)
        check_number(initial_range, "initial_range", positive=True, most=1e9)
        check_number(self.final_range, "final_range", positive=True, most=1e9)
        check_number(self.initial_rate, "initial_rate", positive=True, most=1)
        check_number(self.final_rate, "final_rate", positive=True, most=1)
        if len(rows) <= self.n_clusters:
            return rows.copy()

        rng = check_random_state(self.random_state)
        n_steps = self.n_steps or max(
            _LEAST_STEPS, _STEPS_PER_CLUSTER * self.n_clusters
        )
        cumulative = np.cumsum(weights)
        targets = rng.random_sample(self.n_clusters + n_steps) * cumulative[-1]
        drawn = rows[cumulative.searchsorted(targets)].astype(np.float64)
        columns = drawn[: self.n_clusters].T.copy()
        _adapt(
            columns,
            drawn[self.n_clusters :],
            (float(self.initial_rate), float(self.final_rate)),
            (float(initial_range), float(self.final_range)),
            np.empty(self.n_clusters),
        )
        return columns.T


@kernel
def _adapt(
    columns: Array,
    samples: Array,
    rates: tuple[float, float],
    ranges: tuple[float, float],
    distances: Array,
) -> None:
    """Move the centres, given as (n_features, n_clusters), towards each sample."""
    n_features, n_clusters = columns.shape
    for t in range(len(samples)):
        progress = t / len(samples)
        rate = rates[0] * (rates[1] / rates[0]) ** progress
        decay = math.exp(-1 / (ranges[0] * (ranges[1] / ranges[0]) ** progress))
        for k in range(n_clusters):
            distances[k] = 0
        for j in range(n_features):
            column, value = columns[j], samples[t, j]
            for k in range(n_clusters):
                distances[k] += (value - column[k]) ** 2
        pull = 1.0
        for _ in range(n_clusters):
            winner = argmin(distances)
            distances[winner] = np.inf
            for j in range(n_features):
                columns[j, winner] += rate * pull * (samples[t, j] - columns[j, winner])
            pull *= decay
            if pull < _NEGLIGIBLE_PULL:
                break
