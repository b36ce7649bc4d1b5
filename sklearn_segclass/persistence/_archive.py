"""The file: a zip of one JSON description, plain arrays and ONNX networks.

``model.json`` holds ``format``, ``version``, ``written_by`` and ``model``.
"""

import io
import json
import os
import zipfile
from typing import Any

from sklearn.base import BaseEstimator

from sklearn_segclass import __version__, _weights
from sklearn_segclass._core.atomic import write_atomically
from sklearn_segclass.persistence import _format1, _format2, _format4
from sklearn_segclass.persistence._values import Decoder, Encoder, Migration

_MIGRATIONS: list[Migration] = [
    _format1.migrate,
    _format2.migrate,
    lambda _, state: state,  # format 4 only adds a merger's networks for thumbnails
    _format4.migrate,
    lambda _, state: state,  # format 6 only adds parameters and optional attributes
]
FORMAT, FORMAT_VERSION = "sklearn-segclass model", len(_MIGRATIONS) + 1
MAX_UNPACKED_BYTES = 2**29
_MAX_DESCRIPTION_BYTES = 2**24
_DESCRIPTION = "model.json"
_SHIPPED = ("regions", "scenes")


def save_model(pipeline: BaseEstimator, path: str | os.PathLike[str]) -> None:
    """Save a pipeline of this package's estimators, or one of them, to one file.

    The file is written atomically, and holds all its networks, so it opens in every
    later release and gives the same answers there.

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
    ...     path = pathlib.Path(folder, "my.model")
    ...     save_model(make_color_segmenter(), path)
    ...     list(load_model(path).named_steps)
    ['filter', 'segment', 'merge']
    """
    write_atomically(path, model_bytes(pipeline, Encoder()))


def model_bytes(model: BaseEstimator, encoder: Encoder) -> bytes:
    """Return the content of a model file."""
    header = {"format": FORMAT, "version": FORMAT_VERSION, "written_by": __version__}
    description = json.dumps(header | {"model": encoder.encode(model)}).encode()
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for content, name in ({description: _DESCRIPTION} | encoder.members).items():
            is_dense = name.endswith(".onnx")  # and would hardly shrink
            method = zipfile.ZIP_STORED if is_dense else zipfile.ZIP_DEFLATED
            archive.writestr(zipfile.ZipInfo(name), content, method)
        _check_size(archive, "This model")
    return file.getvalue()


def load_model(path: str | os.PathLike[str]) -> Any:
    """Open a model that :func:`save_model` wrote, or a shipped one.

    It builds only this package's estimators, runs no code from the file, and reads no
    other file.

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
    members = {key: _member(archive, key) for key in archive.namelist()}
    decoder = Decoder(members, _MIGRATIONS[description["version"] - 1 :])
    model = decoder.decode(description["model"])
    if not isinstance(model, BaseEstimator):
        raise ValueError("it holds no estimator")
    return model


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    """Unpack no more than the size that the member declares."""
    info = archive.getinfo(name)
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} has an unknown compression")
    with archive.open(info) as file:
        return file.read(info.file_size)
