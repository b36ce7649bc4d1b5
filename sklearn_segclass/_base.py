"""The root of this package's estimators."""

import warnings
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.exceptions import InconsistentVersionWarning

import sklearn_segclass

_VERSION_KEY = "_sklearn_segclass_version"


class PickleVersionWarning(InconsistentVersionWarning):
    """A pickle was made by another version of this package."""

    def __str__(self) -> str:
        return (
            f"Trying to unpickle estimator {self.estimator_name} from sklearn-segclass "
            f"version {self.original_sklearn_version} when using version "
            f"{self.current_sklearn_version}. This might lead to invalid results. "
            "Files written by save_model open in every later version."
        )


class Estimator(BaseEstimator):
    """An estimator whose pickle warns in another version, as scikit-learn's own do."""

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), _VERSION_KEY: sklearn_segclass.__version__}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        version = state.pop(_VERSION_KEY, "unknown")
        if version != sklearn_segclass.__version__:
            warning = PickleVersionWarning(
                estimator_name=type(self).__name__,
                current_sklearn_version=sklearn_segclass.__version__,
                original_sklearn_version=version,
            )
            warnings.warn(warning, stacklevel=2)
        super().__setstate__(state)
