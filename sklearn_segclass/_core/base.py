"""The root of this package's estimators."""

import inspect
import warnings
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, ClassVar

from sklearn.base import BaseEstimator
from sklearn.exceptions import InconsistentVersionWarning

import sklearn_segclass
from sklearn_segclass._core.state import (
    Saved,
    check_saved,
    names,
    optional,
    size,
    table,
)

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
    """An estimator that states what a model file holds of it.

    Each class lists its own fitted attributes in `saved`; those of its bases count too.
    Its pickle warns in another version, as scikit-learn's own do.
    """

    saved: ClassVar[Mapping[str, Saved]] = table(
        n_features_in_=optional(size("features")),
        feature_names_in_=optional(names("features")),
    )
    # For each parameter that older files lack, the value that does what they did.
    former_defaults: ClassVar[Mapping[str, Any]] = MappingProxyType({})

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # Nested estimators are cloned for each image, and most of that time went into
        # working out this signature again.
        constructor = vars(cls).get("__init__")
        if constructor is not None:
            constructor.__signature__ = inspect.signature(constructor)

    def saved_state(self) -> dict[str, Any]:
        """Return the fitted attributes that a model file holds."""
        return {
            name: vars(self)[name] for name in self._all_saved() if name in vars(self)
        }

    def restore_state(self, state: Mapping[str, Any]) -> None:
        """Take over what :meth:`saved_state` gave, if it is whole and fits together."""
        name, saved = type(self).__name__, self._all_saved()
        check_saved(name, state, saved)
        self.__dict__.update(state)
        if any(saved[key].is_required for key in state):
            try:
                self.check_state()
            except (ArithmeticError, AttributeError, LookupError, TypeError) as error:
                raise ValueError(f"The state of {name} is broken: {error!r}") from error

    def check_state(self) -> None:
        """Raise if restored attributes disagree in a way that `saved` cannot say."""

    @classmethod
    def _all_saved(cls) -> dict[str, Saved]:
        tables = (vars(base).get("saved", {}) for base in reversed(cls.__mro__))
        return {name: saved for own in tables for name, saved in own.items()}

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), _VERSION_KEY: sklearn_segclass.__version__}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = {**self.former_defaults, **state}
        version = state.pop(_VERSION_KEY, "unknown")
        if version != sklearn_segclass.__version__:
            warning = PickleVersionWarning(
                estimator_name=type(self).__name__,
                current_sklearn_version=sklearn_segclass.__version__,
                original_sklearn_version=version,
            )
            warnings.warn(warning, stacklevel=2)
        super().__setstate__(state)
