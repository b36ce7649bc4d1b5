"""Checks of parameters, tables and weights that several estimators share."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from sklearn_segclass._core.typing import Array

FLOATS = (np.float64, np.float32)
_MOST_COUNT, _MOST_WEIGHT = 2**62, 1e30


def check_count(value: Any, name: str, least: int = 1, optional: bool = False) -> None:
    """Require an integer of at least `least` or, if `optional`, None."""
    if not (optional and value is None):
        check_scalar(value, name, Integral, min_val=least, max_val=_MOST_COUNT)


def check_number(
    value: Any, name: str, positive: bool = False, most: float | None = None
) -> None:
    """Require a number from 0 (or above it, if `positive`) up to `most`."""
    check_scalar(value, name, Real, min_val=0, max_val=most)
    if np.isnan(value) or (positive and value == 0):
        raise ValueError(f"{name} == {value}, must be a positive number.")


def check_option(value: Any, name: str, options: Collection[Any]) -> None:
    """Require one of `options`."""
    if value not in options:
        raise ValueError(f"{name} must be one of {list(options)}; got {value!r}.")


def check_table(estimator: BaseEstimator, X: Any, reset: bool) -> Array:
    """Do what `validate_data` does for floats, at once for an array that is in order.

    Its general checks would take a tenth of the time that one image gets.
    """
    if not (reset or hasattr(estimator, "n_features_in_")):
        check_is_fitted(estimator)
    if (
        type(X) is np.ndarray
        and X.dtype in FLOATS
        and X.ndim == 2
        and (reset or X.shape[1] == estimator.n_features_in_)
        and not hasattr(estimator, "feature_names_in_")
        and np.isfinite(largest := magnitude(X))
    ):
        estimator.n_features_in_ = X.shape[1]
    else:
        X = validate_data(estimator, X, dtype=list(FLOATS), reset=reset)
        largest = magnitude(X)
    check_magnitude(largest, X.dtype, "X", tiny_too=reset)
    return for_kernel(X)


def magnitude(array: Array) -> float:
    """Return the largest absolute value; NaN if there is a NaN, or no value."""
    return float(np.maximum(-array.min(), array.max())) if array.size else np.nan


def check_magnitude(largest: float, dtype: Any, name: str, tiny_too: bool) -> None:
    """Refuse values whose sums of squares would overflow or, if `tiny_too`, vanish."""
    limit = 1e15 if dtype == np.float32 else 1e100
    if not largest <= limit or (tiny_too and 0 < largest < 1 / limit):
        raise ValueError(
            f"The largest magnitude in {name} is {largest:g}; as {dtype} it "
            f"must lie between {1 / limit:g} and {limit:g}. Rescale the data."
        )


def check_weights(sample_weight: ArrayLike | None, n_samples: int) -> Array:
    """Return one non-negative float64 weight per sample."""
    if sample_weight is None:
        return np.ones(n_samples)
    weights = np.asarray(sample_weight, np.float64)
    if weights.shape != (n_samples,):
        raise ValueError(
            f"sample_weight has shape {weights.shape}; expected ({n_samples},)."
        )
    largest = magnitude(weights)
    if not np.isfinite(largest):
        raise ValueError("sample_weight contains NaN or infinity.")
    if weights.min() < 0:
        raise ValueError("Negative values in sample_weight are not allowed.")
    if largest == 0:
        raise ValueError("Sample weights must contain at least one non-zero number.")
    if not 1 / _MOST_WEIGHT <= largest <= _MOST_WEIGHT:
        raise ValueError(
            f"The largest sample_weight is {largest:g}; it must lie between "
            f"{1 / _MOST_WEIGHT:g} and {_MOST_WEIGHT:g}. Rescale the weights."
        )
    # Products of far smaller weights would vanish, and then divide by zero.
    return np.where(weights < largest / _MOST_WEIGHT**2, 0, weights)


def for_kernel(array: ArrayLike, dtype: Any = None) -> Array:
    """Return a kernel's input in the one form that it is compiled for: C, read-only."""
    view = np.asarray(array, dtype, order="C").view()
    view = view if view.flags.aligned else view.copy()
    view.flags.writeable = False
    return view


def sealed(array: Array) -> Array:
    """Return a view that cannot be written to, nor made writable again."""
    return np.asarray(array.data.toreadonly())
