"""A short digest of values, which is equal only if their contents are."""

import enum
import functools
import os
import time
import uuid
import weakref
from collections.abc import Callable, Mapping
from numbers import Number
from types import BuiltinFunctionType, CodeType, FunctionType
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from xxhash import xxh3_128

from sklearn_segclass._core.files import Stamp, stamp_of
from sklearn_segclass._core.typing import Array
from sklearn_segclass.io import Polygons, Source
from sklearn_segclass.io.geo import is_vector, version_of
from sklearn_segclass.io.rasters import files_of

_Add = Callable[[Any], None]  # takes bytes, or an array that lies in one piece
_PLAIN = type(None), int, float, np.generic, np.dtype, enum.Enum, range, slice
_DATA = Number, str, os.PathLike, np.ndarray, list, tuple, dict, set, frozenset
_WITHOUT_BEARING = "cache", "n_jobs", "verbose", "_files"
# Some file systems tell no finer times apart, so a younger file may change unseen.
_SETTLED_NS = 2 * 10**9
_IDENTITIES: weakref.WeakKeyDictionary[Any, bytes] = weakref.WeakKeyDictionary()


class _Opaque(Exception):
    """A value's content cannot be told."""


def fingerprint(*values: Any) -> bytes | None:
    """Return the digest, or None if the content of a value cannot be told.

    The path of a file stands for its name and its content. An object can give its own
    stand-in, by a method ``fingerprinted``.
    """
    digest = xxh3_128()
    try:
        _add_value(digest.update, values)
    except (_Opaque, OSError, RecursionError):
        return None
    return digest.digest()


def step_key(step: BaseEstimator, but: tuple[str, ...] = ()) -> bytes | None:
    """Return the digest of a step's settings, or None if it keeps no results."""
    if getattr(step, "cache", None) is None or getattr(step, "random_state", 0) is None:
        return None
    return fingerprint(_settings_of(step, but))


def _add_value(add: _Add, value: Any) -> None:
    """Add bytes from which the value could be told from any other."""
    if isinstance(value, bytes):
        add(b"bytes %d:" % len(value))
        add(value)
    elif isinstance(value, str):
        _add_text(add, value)
    elif isinstance(value, _PLAIN):
        add(f"{type(value).__name__} {value!r};".encode())
    elif isinstance(value, list | tuple):
        add(f"{type(value).__name__} {len(value)}:".encode())
        for item in value:
            _add_value(add, item)
    elif isinstance(value, np.ndarray):
        _add_array(add, value)
    elif isinstance(value, Mapping):
        add(f"mapping {list(value)!r}:".encode())
        _add_value(add, list(value.values()))
    elif isinstance(value, type | BuiltinFunctionType):
        add(_identity(value))
    elif isinstance(value, os.PathLike) and not isinstance(value, Polygons):
        _add_text(add, os.fsdecode(value))
    else:
        add(_identity(type(value)))
        _add_value(add, _stand_in(value))


def _add_text(add: _Add, text: str) -> None:
    """Add a text and, if it is a path, the content of that file."""
    add(repr(text).encode())
    if os.path.isfile(text):
        add(_files_digest(os.path.abspath(text)))
    elif not text.isidentifier() and os.path.isdir(text):
        raise _Opaque  # a store of many files, and not an option such as "photos"


def _add_array(add: _Add, array: Array) -> None:
    add(f"array {array.dtype.descr} {array.shape}:".encode())
    if array.dtype == object:
        _add_value(add, list(array.flat))
        return
    if isinstance(array, np.ma.MaskedArray):
        _add_array(add, np.ma.getmaskarray(array))
        array = array.data
    for part in [array] if array.flags.c_contiguous else np.atleast_2d(array):
        add(np.ascontiguousarray(part).reshape(-1).view(np.uint8))


def _stand_in(value: Any) -> Any:
    if hasattr(value, "fingerprinted"):
        return value.fingerprinted()
    if isinstance(value, Source):  # its name is only for messages
        return value.data, value.reading
    if isinstance(value, BaseEstimator):
        return _settings_of(value)
    if isinstance(value, functools.partial):
        return value.func, value.args, value.keywords
    if isinstance(value, FunctionType):
        return _identity(value), _named_by(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if isinstance(value, Number):
        return repr(value).encode()
    if isinstance(value, Polygons):
        return vars(value)
    if type(value).__module__.startswith("sklearn_segclass."):
        return value.__getstate__()
    raise _Opaque


def _settings_of(estimator: BaseEstimator, but: tuple[str, ...] = ()) -> Any:
    """Return what bears on an estimator's answers: class, parameters and state."""
    left_out = _WITHOUT_BEARING + but
    own = {
        name: value
        for name, value in vars(estimator).items()
        if name not in left_out and not _is_bookkeeping(name, value)
    }
    return type(estimator), own


def _is_bookkeeping(name: str, value: Any) -> bool:
    """Tell whether scikit-learn has noted this, for routing or callbacks."""
    is_from_sklearn = type(value).__module__.startswith("sklearn.")
    return name[0] == "_" and is_from_sklearn and not isinstance(value, BaseEstimator)


def _named_by(function: FunctionType) -> list[Any]:
    """Return a function's defaults, and the data and the functions that it names."""
    values = [cell.cell_contents for cell in function.__closure__ or ()]
    values += map(function.__globals__.get, _names_in(function.__code__))
    named: list[Any] = [function.__defaults__, function.__kwdefaults__]
    for value in values:
        if isinstance(value, FunctionType) and value is not function:
            # A helper beside it may read data in turn, or be defined anew.
            is_helper = value.__globals__ is function.__globals__
            named.append(value if is_helper else _identity(value))
        elif isinstance(value, _DATA):
            named.append(value)
    return named


def _names_in(code: CodeType) -> list[str]:
    """Return the names that code reads, also in its lambdas and comprehensions."""
    inner = [value for value in code.co_consts if isinstance(value, CodeType)]
    return [*code.co_names, *(name for own in inner for name in _names_in(own))]


def _identity(value: Any) -> bytes:
    """Return a name that no other object has had, in any process."""
    return _IDENTITIES.get(value) or _IDENTITIES.setdefault(value, uuid.uuid4().bytes)


def stamp_with_sidecars(path: str) -> Stamp:
    """Return what changes with a file, or with those that are read along with it."""
    return version_of(path) if is_vector(path) else stamp_of(files_of(path, path))


def _files_digest(path: str) -> bytes:
    """Digest a file with its sidecars."""
    stamp = stamp_with_sidecars(path)
    is_settled = all(changed < time.time_ns() - _SETTLED_NS for *_, changed in stamp)
    return (_settled_digest if is_settled else _digest)(stamp)


def _digest(stamp: Stamp) -> bytes:
    digests = []
    for path, *_ in stamp:
        digest = xxh3_128()
        with open(path, "rb") as file:
            while chunk := file.read(2**18):
                digest.update(chunk)
        digests.append(digest.digest())
    return b"".join(digests)


_settled_digest = functools.lru_cache(maxsize=2**14)(_digest)
