"""Estimators and their values as JSON, with arrays and networks as members beside it.

JSON's own values stand for themselves. Any other is an object with one key, which names
its kind.
"""

import io
import os
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from sklearn_segclass import cluster, color, features, labeling, objects, segmentation
from sklearn_segclass._core.base import Estimator
from sklearn_segclass.features import SHIPPED, Backbone
from sklearn_segclass.image import ImageStep
from sklearn_segclass.persistence._format1 import TextureNetwork

State = dict[str, Any]
Migration = Callable[[Estimator, State], State]

_ESTIMATORS = {
    name: value
    for module in (cluster, color, features, labeling, objects, segmentation)
    for name, value in vars(module).items()
    if name in module.__all__
    and isinstance(value, type)
    and issubclass(value, Estimator)
}


class Encoder:
    """Describes a model, and gathers the members that the description names.

    With `names_shipped`, a shipped backbone is named instead of stored. That is only
    for the files that ship beside it.
    """

    def __init__(self, names_shipped: bool = False) -> None:
        self.members: dict[bytes, str] = {}  # by content, so that each is stored once
        self._names_shipped = names_shipped

    def encode(self, value: Any) -> Any:
        """Return the JSON for a value."""
        if isinstance(value, np.generic):
            value = value.item()
        match value:
            case None | bool() | int() | float() | str():
                return value
            case list():
                return [self.encode(item) for item in value]
            case TextureNetwork():
                return {
                    "texture network": self.encode([value.weights, value.for_merger])
                }
            case tuple() | range():
                return {"tuple": self.encode(list(value))}
            case Mapping():
                return {"dict": [self.encode(list(pair)) for pair in value.items()]}
            case np.ndarray() if value.dtype == object:
                return {"objects": self.encode(value.tolist())}
            case np.ndarray():
                file = io.BytesIO()
                np.save(file, value, allow_pickle=False)
                return {"array": self._member(file.getvalue(), "npy")}
            case Backbone() if self._names_shipped and value.shipped_name:
                return {"shipped backbone": value.shipped_name}
            case Backbone():
                return {"backbone": self._member(value.portable_graph(), "onnx")}
        return {"estimator": self.encode(_parts(value))}

    def _member(self, content: bytes, suffix: str) -> str:
        return self.members.setdefault(content, f"{len(self.members)}.{suffix}")


def _parts(value: Any) -> list[Any]:
    """Return an estimator's name, parameters and state."""
    name = type(value).__name__
    if type(value) is Pipeline:  # its other parameters are scikit-learn's to change
        return [name, {"steps": value.steps}, {}]
    if _ESTIMATORS.get(name) is not type(value):
        raise ValueError(
            f"save_model holds only this package's estimators and plain values, not "
            f"{getattr(value, '__name__', name)}. Use joblib or skops for this model."
        )
    parameters, state = value.get_params(deep=False), value.saved_state()
    parameters.pop("cache", None)
    if _is_path(parameters.get("backbone")):
        # The network takes the place of its path, which would tell of the user's
        # folders, and lead nowhere on another computer.
        fitted = state.get("backbone_")
        parameters["backbone"] = fitted or Backbone.load(parameters["backbone"])
    if isinstance(value, ImageStep):
        value.check_parameters()
    type(value)(**parameters).restore_state(state)  # never write what would not open
    return [name, parameters, state]


def _is_path(backbone: Any) -> bool:
    return isinstance(backbone, str | os.PathLike) and backbone not in SHIPPED


class Decoder:
    """Rebuilds a model from its description and its members."""

    def __init__(
        self, members: Mapping[str, bytes], migrations: list[Migration]
    ) -> None:
        self._migrations = migrations
        self._arrays = {
            name: np.load(io.BytesIO(content))
            for name, content in members.items()
            if name.endswith(".npy")
        }
        self._members = members

    def decode(self, value: Any) -> Any:
        """Undo `Encoder.encode`."""
        match value:
            case list():
                return [self.decode(item) for item in value]
            case {"tuple": items}:
                return tuple(self.decode(items))
            case {"dict": pairs}:
                return dict(self.decode(pairs))
            case {"objects": items}:
                return np.array(self.decode(items), object)
            case {"array": name}:
                return self._arrays[name].view()
            case {"backbone": name}:
                backbone = Backbone(self._members[name])
                shipped = backbone.shipped_name  # which then shares its session
                return Backbone.load(shipped) if shipped else backbone
            case {"shipped backbone": name} if name in SHIPPED:
                return Backbone.load(name)
            case {"texture network": parts}:
                return TextureNetwork(*self.decode(parts))
            case {"estimator": parts}:
                return self._build(*self.decode(parts))
            case dict():
                raise ValueError(f"unknown kind of value {list(value)}")
        return value

    def _build(self, name: str, parameters: State, state: State) -> BaseEstimator:
        if name == "Pipeline":
            return Pipeline(parameters["steps"])
        if name not in _ESTIMATORS:
            raise ValueError(f"{name!r} is not one of this package's estimators")
        cls = _ESTIMATORS[name]
        estimator = cls(**{**cls.former_defaults, **parameters})
        for migrate in self._migrations:
            state = migrate(estimator, state)
        estimator.restore_state(state)
        return estimator
