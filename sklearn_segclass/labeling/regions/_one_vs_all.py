"""Sopovska and Ivanovski's classifier: one support vector machine for each class."""

from collections.abc import Callable
from functools import partial
from itertools import product
from types import MappingProxyType
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from sklearn_segclass._core import state
from sklearn_segclass._core.nested import fixed_seed
from sklearn_segclass._core.rows import group_means, standardization
from sklearn_segclass._core.typing import Array, Seed
from sklearn_segclass._core.validation import check_count, check_number, check_option
from sklearn_segclass.labeling.regions._base import RowClassifier
from sklearn_segclass.labeling.regions._svm import (
    SHARED_KERNEL_ROWS,
    Machines,
    kernel_sums,
    solve_exactly,
    solve_on_landmarks,
)

_N_FOLDS = 5
_LEAST_SHARE = 0.02  # so that no feature is trusted or dropped altogether
_FACTORS = np.array(list(product((1, 0.1, 10), (1, 0.25, 4))))  # on C and on gamma
_LOG_TEMPERATURES = (-5, 3)

_Solver = Callable[[Array, Array, Array, float], Machines]


class OneVsAllSegmentClassifier(RowClassifier):
    """One class-weighted RBF support vector machine for each class.

    Inputs are standardised. In each machine, the class weighs as much as all the
    others together. The machines share their kernel values, so prediction is a
    matrix product.

    Parameters
    ----------
    C : float, default=1.0
        The cost of a margin error.
    gamma : float or "scale", default="scale"
        The kernel's coefficient; "scale" is one over the number of features.
    other_class : class value or None, default=None
        A class without a machine: its samples count against all the others, and it
        wins where no machine is positive. With None, the highest score always wins.
    search : bool, default=False
        Choose each class's `C` (times 0.1, 1 or 10) and `gamma` (times 0.25, 1 or 4)
        by balanced accuracy over five folds.
    weigh_features : bool, default=False
        Stretch each input by how well it alone parts the classes. With few samples,
        the many features that tell nothing would otherwise drown the few that do.
    probability : bool, default=False
        Also learn :meth:`predict_proba`, which takes five more fits. It changes no
        prediction.
    solver : {"auto", "exact", "approximate"}, default="auto"
        "exact" is libsvm. "approximate" uses kernels on `n_landmarks` rows and the
        squared hinge loss, on a weighted sample of at most 100,000 rows. "auto" is
        exact up to 5,000 distinct rows.
    n_landmarks : int, default=600
        The support vectors of the approximate solver.
    circular_features : array-like of int, str or bool, default=None
        Columns that hold angles in degrees; they enter as cosine and sine.
    random_state : int, RandomState or None, default=None
        Seeds the landmarks.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    C_, gamma_, intercept_ : ndarray of shape (n_classes,)
    support_vectors_ : ndarray of shape (n_vectors, n_inputs)
        Standardised.
    dual_coef_ : ndarray of shape (n_vectors, n_classes)
    mean_, scale_ : ndarray of shape (n_inputs,)
        Inputs are standardised as ``(x - mean_) * scale_``.
    temperature_ : float
        With `probability`: what the scores are divided by before their softmax.

    References
    ----------
    I. Lj. Sopovska and Z. A. Ivanovski, "Fast image segmentation and classification",
    section II.C.

    R. Rifkin and A. Klautau, "In defense of one-vs-all classification", Journal of
    Machine Learning Research 5, 2004.

    C. Williams and M. Seeger, "Using the Nyström method to speed up kernel machines",
    NIPS 2000: the approximate solver.

    C. Guo, G. Pleiss, Y. Sun and K. Weinberger, "On calibration of modern neural
    networks", ICML 2017: the temperature.

    Examples
    --------
    >>> from sklearn_segclass import OneVsAllSegmentClassifier
    >>> X = [[0], [1], [5], [6], [10], [11]]
    >>> y = ["sky"] * 2 + ["other"] * 2 + ["sea"] * 2
    >>> svms = OneVsAllSegmentClassifier(other_class="other").fit(X, y)
    >>> svms.predict([[0.5], [5.5], [10.5]]).tolist()
    ['sky', 'other', 'sea']
    """

    former_defaults = MappingProxyType({"weigh_features": False, "probability": False})
    saved = state.table(
        C_=state.numbers("classes"),
        gamma_=state.numbers("classes"),
        intercept_=state.numbers("classes"),
        support_vectors_=state.numbers("vectors", "inputs"),
        dual_coef_=state.numbers("vectors", "classes"),
        mean_=state.numbers("inputs"),
        scale_=state.numbers("inputs"),
        temperature_=state.optional(state.number()),
    )

    def __init__(
        self,
        C: float = 1.0,
        gamma: float | str = "scale",
        *,
        other_class: Any = None,
        search: bool = False,
        weigh_features: bool = False,
        probability: bool = False,
        solver: str = "auto",
        n_landmarks: int = 600,
        circular_features: ArrayLike | None = None,
        random_state: Seed = None,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.other_class = other_class
        self.search = search
        self.weigh_features = weigh_features
        self.probability = probability
        self.solver = solver
        self.n_landmarks = n_landmarks
        self.circular_features = circular_features
        self.random_state = random_state

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Train the machines. A weight counts as that many repetitions."""
        check_number(self.C, "C", positive=True)
        if self.gamma != "scale":
            check_number(self.gamma, "gamma", positive=True)
        check_option(self.solver, "solver", ("auto", "exact", "approximate"))
        check_count(self.n_landmarks, "n_landmarks")
        rows, codes, weights = self._samples(X, y, sample_weight)
        self.mean_, self.scale_ = standardization(rows, weights)
        if self.weigh_features:
            self.scale_ *= _relevance((rows - self.mean_) * self.scale_, codes, weights)
        rows = (rows - self.mean_) * self.scale_
        targets = self.classes_[codes]
        if self.other_class is not None:
            self._add_other_class()
        signs = np.where(targets[:, None] == self.classes_, 1, -1)
        costs = _balanced(signs, weights)
        solve = self._solver(len(rows))

        gamma = 1 / rows.shape[1] if self.gamma == "scale" else self.gamma
        grid = _FACTORS * [self.C, gamma]
        choice = np.zeros(len(self.classes_), int)
        if self.search and len(rows) >= _N_FOLDS and self._has_machine().any():
            own, folds = self._has_machine(), _stratified_folds(codes)
            choice[own] = _search(
                solve, rows, signs[:, own], costs[:, own], folds, grid
            )
        self.C_, self.gamma_ = grid[choice].T

        support, self.dual_coef_, self.intercept_ = self._train(
            solve, rows, signs, costs
        )
        self.support_vectors_ = rows[support]
        self.__dict__.pop("temperature_", None)
        if self.probability:
            scores = self._held_out_scores(solve, rows, signs, costs)
            self.temperature_ = _temperature(scores, signs > 0, weights)
        return self

    def decision_function(self, X: ArrayLike) -> Array:
        """Return each class's score, with 0 for `other_class`.

        With two classes, return one value a row, positive for the second class.
        """
        scores = self._scores(self._rows(X))
        if len(self.classes_) == 2:
            return (scores[:, 1] - scores[:, 0]) / self._has_machine().sum()
        return scores

    @available_if(lambda self: self.probability)
    def predict_proba(self, X: ArrayLike) -> Array:
        """Return each class's probability. The highest is that of :meth:`predict`.

        They are a softmax of the scores, as sharp as five held-out folds bear out.
        """
        check_is_fitted(self, "temperature_")
        shares: Array = softmax(self._scores(self._rows(X)) / self.temperature_, axis=1)
        return shares

    def _train(
        self, solve: _Solver, rows: Array, signs: Array, costs: Array
    ) -> Machines:
        """Train each class's machine, with its own `C_` and `gamma_`."""
        coefficients, intercepts = np.zeros(signs.shape), np.zeros(signs.shape[1])
        for gamma in np.unique(self.gamma_):
            own = np.flatnonzero((self.gamma_ == gamma) & self._has_machine())
            if len(own):
                found = solve(rows, signs[:, own], costs[:, own] * self.C_[own], gamma)
                coefficients[np.ix_(found.support, own)] = found.coefficients
                intercepts[own] = found.intercepts
        support = np.flatnonzero(coefficients.any(axis=1))
        return Machines(support, coefficients[support], intercepts)

    def _held_out_scores(
        self, solve: _Solver, rows: Array, signs: Array, costs: Array
    ) -> Array:
        """Return (n_rows, n_classes) scores, each by machines that lacked that row."""
        scores = np.zeros(signs.shape)
        if len(rows) == 1:
            return scores
        folds = _stratified_folds(signs.argmax(axis=1))
        for fold in np.unique(folds):
            train, test = folds != fold, folds == fold
            found = self._train(solve, rows[train], signs[train], costs[train])
            sums = self._sums(
                rows[test], rows[train][found.support], found.coefficients
            )
            scores[test] = sums + found.intercepts
        return scores

    def _scores(self, rows: Array) -> Array:
        """Return the (n_rows, n_classes) scores of (n_rows, n_inputs) embedded rows."""
        rows = (rows - self.mean_) * self.scale_
        scores: Array = self._sums(rows, self.support_vectors_, self.dual_coef_)
        scores += self.intercept_
        return scores

    def _sums(self, rows: Array, vectors: Array, coefficients: Array) -> Array:
        """Return the (n_rows, n_classes) kernel sums of standardised rows."""
        sums = np.zeros((len(rows), len(self.gamma_)))
        for gamma in np.unique(self.gamma_):
            own = coefficients * (self.gamma_ == gamma)
            sums += kernel_sums(rows, vectors, gamma, own)
        return sums

    def _has_machine(self) -> Array:
        """Return (n_classes,) booleans, true for all but `other_class`."""
        return np.array([value != self.other_class for value in self.classes_.tolist()])

    def _add_other_class(self) -> None:
        if isinstance(self.other_class, str) != isinstance(self.classes_[0], str):
            raise ValueError(
                f"other_class={self.other_class!r} is not of the same kind as the "
                f"classes in y, such as {self.classes_.tolist()[0]!r}."
            )
        if self._has_machine().all():
            self.classes_ = np.union1d(self.classes_, [self.other_class])

    def _solver(self, n_rows: int) -> _Solver:
        is_small = n_rows <= SHARED_KERNEL_ROWS
        if self.solver == "exact" or (self.solver == "auto" and is_small):
            return solve_exactly
        seed = fixed_seed(self.random_state)
        return partial(solve_on_landmarks, n_landmarks=self.n_landmarks, seed=seed)


def _relevance(rows: Array, codes: Array, weights: Array) -> Array:
    """Return (n_inputs,) factors for standardised rows, with a mean square of 1.

    The squares follow Fisher's ratio of the variances between and within the classes.
    """
    means, totals = group_means(rows, codes, weights, codes.max() + 1)
    between = np.average(means**2, 0, totals)
    ratios = between / (1 - between + _LEAST_SHARE) + _LEAST_SHARE
    factors: Array = np.sqrt(ratios / ratios.mean())
    return factors


def _temperature(scores: Array, is_true: Array, weights: Array) -> float:
    """Return the divisor of (n_rows, n_classes) scores that gives the least log loss.

    As in Platt's method, the targets leave some doubt, so that a few rows that are all
    right do not make for certainty.
    """
    doubt = 1 / (len(scores) + 2)
    targets = weights[:, None] * ((1 - doubt) * is_true + doubt / scores.shape[1])

    def loss(log_temperature: float) -> float:
        logs = log_softmax(scores / np.exp(log_temperature), axis=1)
        return float(-(targets * logs).sum())

    return float(np.exp(minimize_scalar(loss, bounds=_LOG_TEMPERATURES).x))


def _balanced(signs: Array, weights: Array) -> Array:
    """Return (n_rows, n_machines) weights, with half of the total on either side."""
    positive = weights @ (signs > 0)
    own_side = np.where(signs > 0, positive, weights.sum() - positive)
    return weights[:, None] * (weights.sum() / 2 / own_side)


def _stratified_folds(codes: Array) -> Array:
    """Deal out the rows, class by class. Both arrays are (n_rows,)."""
    folds = np.empty(len(codes), int)
    folds[np.argsort(codes, kind="stable")] = np.arange(len(codes)) % _N_FOLDS
    return folds


def _search(
    solve: _Solver,
    rows: Array,  # (n_rows, n_inputs)
    signs: Array,  # (n_rows, n_machines)
    costs: Array,  # (n_rows, n_machines)
    folds: Array,  # (n_rows,)
    grid: Array,  # (n_settings, 2): C and gamma
) -> Array:
    """Return, for each machine, the setting that does best on held-out folds."""
    weight_right = np.zeros((len(grid), signs.shape[1]))
    for (i, (C, gamma)), fold in product(enumerate(grid), range(_N_FOLDS)):
        train, test = folds != fold, folds == fold
        found = solve(rows[train], signs[train], C * costs[train], gamma)
        vectors = rows[train][found.support]
        scores = kernel_sums(rows[test], vectors, gamma, found.coefficients)
        is_right = signs[test] * (scores + found.intercepts) > 0
        weight_right[i] += (costs[test] * is_right).sum(axis=0)
    return weight_right.argmax(axis=0)
