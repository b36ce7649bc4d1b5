"""Handing seeds, angles and weights to an estimator that a user plugged in."""

from contextlib import nullcontext
from typing import Any

import numpy as np
from sklearn import config_context, get_config
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.pipeline import Pipeline
from sklearn.utils import check_random_state
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping
from sklearn.utils.validation import has_fit_parameter

from sklearn_segclass._core.angles import embed_angles
from sklearn_segclass._core.rows import group_rows
from sklearn_segclass._core.typing import Array, Seed


def fixed_seed(random_state: Seed) -> int:
    """Return an integer seed, so that several fits can each start afresh."""
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    return int(check_random_state(random_state).randint(np.iinfo(np.int32).max))


def seeded_clone(estimator: BaseEstimator, seed: int) -> BaseEstimator:
    """Clone, and fill in every `random_state` inside that the user left at None."""
    unseeded = {
        name: seed
        for name, value in estimator.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    }
    return clone(estimator).set_params(**unseeded)


def pass_angles(
    estimator: BaseEstimator, X: Array, is_angle: Array, radius: float = 1.0
) -> Array:
    """Tell the estimator which columns are angles, and return the rows to fit it on.

    `X` is (n_rows, n_columns), and `is_angle` (n_columns,) booleans.
    """
    if is_angle.any() and hasattr(estimator, "circular_features"):
        estimator.set_params(circular_features=np.flatnonzero(is_angle).tolist())
    return rows_for(estimator, X, is_angle, radius)


def rows_for(
    estimator: BaseEstimator, X: Array, is_angle: Array, radius: float = 1.0
) -> Array:
    """Return `X`, or (n_rows, n_columns + n_angles) if the estimator takes no angles.

    Each angle then becomes a point on a circle of this `radius`.
    """
    takes_angles = hasattr(estimator, "circular_features")
    return X if takes_angles else embed_angles(X, is_angle, radius)


def fit_nested(
    estimator: BaseEstimator, *data: Array, weights: Array, method: str = "fit"
) -> Any:
    """Fit, with the (n_rows,) weights if it takes any, with or without routing."""
    is_routing = get_config()["enable_metadata_routing"]
    arguments = dict.fromkeys(_weight_arguments(estimator, is_routing), weights)
    with config_context(enable_metadata_routing=False) if is_routing else nullcontext():
        return getattr(estimator, method)(*data, **arguments)


def _weight_arguments(
    estimator: Any, is_routing: bool, is_last: bool = True
) -> list[str]:
    """Name who gets the weights: the last step, unless requests say otherwise."""
    if isinstance(estimator, Pipeline):
        return [
            f"{name}__{argument}"
            for name, step in estimator.steps
            for argument in _weight_arguments(
                step, is_routing, is_last and step is estimator.steps[-1][1]
            )
        ]
    if not (
        hasattr(estimator, "fit") and has_fit_parameter(estimator, "sample_weight")
    ):
        return []
    request = _requests_weights(estimator) if is_routing else None
    return ["sample_weight"] if (is_last if request is None else request) else []


def _requests_weights(estimator: Any) -> bool | None:
    """Tell whether `fit` asks for weights by metadata routing; None if it is unset.

    As in scikit-learn, a request under an alias is for other weights than these.
    """
    router = MetadataRouter(owner="fit_nested").add(
        method_mapping=MethodMapping().add(caller="fit", callee="fit"), inner=estimator
    )
    try:
        routed = router.route_params(caller="fit", params={"sample_weight": True})
    except UnsetMetadataPassedError:
        return None
    return bool(routed["inner"]["fit"])


def cap_clusters(estimator: BaseEstimator, X: Array) -> None:
    """Lower `n_clusters` to the number of distinct rows, which a flat image lacks.

    `X` is (n_rows, n_columns).
    """
    if isinstance(estimator, Pipeline):
        cap_clusters(estimator[-1], X)
        return
    n_clusters = getattr(estimator, "n_clusters", None)
    if n_clusters is not None:
        n_distinct = len(group_rows(X).first_row)
        estimator.set_params(n_clusters=min(n_clusters, n_distinct))


def cluster_rows(clusterer: BaseEstimator, X: Array, weights: Array) -> Array:
    """Fit any clusterer on (n_rows, n_columns); return int32 labels without gaps."""
    if len(X) == 1:
        return np.zeros(1, np.int32)
    cap_clusters(clusterer, X)
    labels = fit_nested(clusterer, X, weights=weights, method="fit_predict")
    if np.shape(labels) != (len(X),):
        raise ValueError(f"{clusterer!r} did not give one label for each row.")
    return np.unique(labels, return_inverse=True)[1].astype(np.int32)
