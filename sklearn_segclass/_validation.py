"""Checks of parameters, tables and weights that several estimators share."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from sklearn_segclass._typing import Array

FLOATS = (np.float64, np.float32)


def check_count(value: Any, name: str, least: int = 1, optional: bool = False) -> None:
    """Require an integer of at least `least` or, if `optional`, None."""
    if not (optional and value is None):
        check_scalar(value, name, Integral, min_val=least)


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


def check_table(estimator: BaseEstimator, X: ArrayLike, reset: bool) -> Array:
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
        and _is_finite(X)
    ):
        estimator.n_features_in_ = X.shape[1]
        return for_kernel(X)
    return for_kernel(validate_data(estimator, X, dtype=list(FLOATS), reset=reset))


def _is_finite(array: Array) -> bool:
    return bool(array.size and np.isfinite(array.min()) and np.isfinite(array.max()))


def check_weights(sample_weight: ArrayLike | None, n_samples: int) -> Array:
    """Return one non-negative float64 weight per sample."""
    if sample_weight is None:
        return np.ones(n_samples)
    weights = for_kernel(sample_weight, np.float64)
    if weights.shape != (n_samples,):
        raise ValueError(
            f"sample_weight has shape {weights.shape}; expected ({n_samples},)."
        )
    if not _is_finite(weights):
        raise ValueError("sample_weight contains NaN or infinity.")
    if weights.min() < 0:
        raise ValueError("Negative values in sample_weight are not allowed.")
    if not weights.any():
        raise ValueError("Sample weights must contain at least one non-zero number.")
    return weights


def for_kernel(array: ArrayLike, dtype: Any = None) -> Array:
    """Return the one layout that kernels are compiled for, copying only if needed."""
    array = np.asarray(array, dtype, order="C")
    return array if array.flags.behaved else array.copy()
