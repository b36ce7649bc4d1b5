"""Model files: a zip of plain arrays and one JSON description, which runs no code.

``model.json`` holds ``format``, ``version``, ``written_by`` and ``model``. In the
model, JSON's own values stand for themselves, and any other is an object with one
key that names its kind. Arrays are ``.npy`` members of the zip.
"""

import io
import json
import os
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from sklearn_segclass import (
    __version__,
    _weights,
    cluster,
    color,
    features,
    labeling,
    segmentation,
)
from sklearn_segclass._atomic import write_atomically
from sklearn_segclass._typing import Array

FORMAT, FORMAT_VERSION = "sklearn-segclass model", 1
MAX_UNPACKED_BYTES = 2**29
_MAX_DESCRIPTION_BYTES = 2**24
_DESCRIPTION = "model.json"
_SHIPPED = ("regions", "scenes")
_ESTIMATORS = {"Pipeline": Pipeline} | {
    name: value
    for module in (cluster, color, features, labeling, segmentation)
    for name, value in vars(module).items()
    if name in module.__all__ and isinstance(value, type) and name != "Segmenter"
}

_Members = dict[int, tuple[str, Array]]  # by identity, so a shared array is stored once


def save_model(pipeline: BaseEstimator, path: str | os.PathLike[str]) -> None:
    """Save a pipeline of this package's estimators, or one of them, to one file.

    The file is written atomically, and opens in every later release.

    Parameters
    ----------
    pipeline : estimator
        Fitted or not. Use joblib or skops for one with foreign steps or functions.
    path : path
        Where to write, under exactly this name.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from sklearn_segclass import load_model, make_color_segmenter, save_model
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save_model(make_color_segmenter(), path := pathlib.Path(folder, "my.model"))
    ...     list(load_model(path).named_steps)
    ['filter', 'segment', 'merge']
    """
    arrays: _Members = {}
    header = {"format": FORMAT, "version": FORMAT_VERSION, "written_by": __version__}
    description = json.dumps(header | {"model": _encode(pipeline, arrays)})
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(
            zipfile.ZipInfo(_DESCRIPTION), description, zipfile.ZIP_DEFLATED
        )
        for name, array in arrays.values():
            np.save(member := io.BytesIO(), array, allow_pickle=False)
            info = zipfile.ZipInfo(name)
            archive.writestr(info, member.getbuffer(), zipfile.ZIP_DEFLATED)
        _check_size(archive, "This model")
    write_atomically(path, file.getvalue())


def load_model(path: str | os.PathLike[str]) -> Any:
    """Open a model that :func:`save_model` wrote, or a shipped one.

    It builds only this package's estimators, and runs no code from the file.

    Parameters
    ----------
    path : path, "regions" or "scenes"
        The two names mean the models behind :func:`segment` and :func:`label_scene`.
        For a file of such a name, pass ``"./regions"`` or a :class:`pathlib.Path`.

    Returns
    -------
    estimator
        A new object on each call.

    Examples
    --------
    >>> from sklearn_segclass import load_model
    >>> list(load_model("regions").named_steps)
    ['rescale', 'segment', 'merge']
    """
    if path in _SHIPPED:
        path = _weights.path(str(path))
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                return _read(archive, os.fspath(path))
        except _Refusal:
            raise
        except Exception as error:  # zip, JSON and NumPy each have several kinds
            raise ValueError(
                f"{path} is cut off, damaged, or not a model file that save_model "
                f"wrote ({type(error).__name__}: {error})."
            ) from error


class _Refusal(ValueError):
    """The file is whole, but not one to open."""


def _check_size(archive: zipfile.ZipFile, name: str) -> None:
    size = sum(member.file_size for member in archive.infolist())
    text = archive.getinfo(_DESCRIPTION).file_size
    if size > MAX_UNPACKED_BYTES or text > _MAX_DESCRIPTION_BYTES:
        raise _Refusal(
            f"{name} is too large: it unpacks to {size:,} bytes, and the limit is "
            f"{MAX_UNPACKED_BYTES:,}, of which {_MAX_DESCRIPTION_BYTES:,} as JSON."
        )


def _read(archive: zipfile.ZipFile, name: str) -> BaseEstimator:
    _check_size(archive, name)
    description = json.loads(_member(archive, _DESCRIPTION))
    if description["format"] != FORMAT:
        raise ValueError(f"its format is {description['format']!r}")
    if description["version"] > FORMAT_VERSION:
        raise _Refusal(
            f"{name} has format version {description['version']}, which is newer than "
            f"this release's {FORMAT_VERSION}. Upgrade sklearn-segclass."
        )
    members = set(archive.namelist()) - {_DESCRIPTION}
    arrays = {key: np.load(io.BytesIO(_member(archive, key))) for key in members}
    if not isinstance(model := _decode(description["model"], arrays), BaseEstimator):
        raise ValueError("it holds no estimator")
    return model


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    """Unpack no more than the size that the member declares."""
    info = archive.getinfo(name)
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} has an unknown compression")
    with archive.open(info) as file:
        return file.read(info.file_size)


def _is_fitted_attribute(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


def _encode(value: Any, arrays: _Members) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list):
        return [_encode(item, arrays) for item in value]
    if isinstance(value, tuple):
        return {"tuple": _encode(list(value), arrays)}
    if isinstance(value, Mapping):
        return {"dict": [_encode(list(pair), arrays) for pair in value.items()]}
    if isinstance(value, np.ndarray) and value.dtype == object:
        return {"objects": _encode(value.tolist(), arrays)}
    if isinstance(value, np.ndarray):
        name, _ = arrays.setdefault(id(value), (f"{len(arrays)}.npy", value))
        return {"array": name}
    if _ESTIMATORS.get(name := type(value).__name__) is not type(value):
        raise ValueError(
            f"save_model holds only this package's estimators and plain values, not "
            f"{getattr(value, '__name__', name)}. Use joblib or skops for this model."
        )
    return _encode_estimator(name, value, arrays)


def _encode_estimator(name: str, value: BaseEstimator, arrays: _Members) -> Any:
    parameters = value.get_params(deep=False)
    if isinstance(value, Pipeline):  # the rest are scikit-learn's to change
        parameters = {"steps": value.steps}
    state = {
        key: item for key, item in vars(value).items() if _is_fitted_attribute(key)
    }
    return {"estimator": _encode([name, parameters, state], arrays)}


def _decode(value: Any, arrays: dict[str, Array]) -> Any:
    match value:
        case list():
            return [_decode(item, arrays) for item in value]
        case {"tuple": items}:
            return tuple(_decode(items, arrays))
        case {"dict": pairs}:
            return dict(_decode(pairs, arrays))
        case {"objects": items}:
            return np.array(_decode(items, arrays), object)
        case {"array": name}:
            return arrays[name]
        case {"estimator": parts}:
            return _build(*_decode(parts, arrays))
        case dict():
            raise ValueError(f"unknown kind of value {list(value)}")
    return value


def _build(
    name: str, parameters: dict[str, Any], state: dict[str, Any]
) -> BaseEstimator:
    if name not in _ESTIMATORS:
        raise ValueError(f"{name!r} is not one of this package's estimators")
    if not all(map(_is_fitted_attribute, state)):
        raise ValueError(f"{name} has unknown attributes")
    if name == "Pipeline":
        return Pipeline(parameters["steps"])
    estimator = _ESTIMATORS[name](**parameters)
    vars(estimator).update(state)
    return estimator
