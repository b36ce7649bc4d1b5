"""The arrays that ship with the package. The model cards say how each was made."""

import functools
from pathlib import Path

import numpy as np

from sklearn_segclass._core.typing import Array
from sklearn_segclass._core.validation import sealed


def path(name: str, suffix: str = ".npz") -> Path:
    """Return where the shipped file called `name` lies."""
    return Path(__file__).with_name(name + suffix)


def load(name: str) -> dict[str, Array]:
    """Return a shipped file's named arrays, read-only; halves become singles."""
    return {key: array.view() for key, array in _read(name).items()}


@functools.cache
def _read(name: str) -> dict[str, Array]:
    with np.load(path(name)) as arrays:
        return {
            key: sealed(array.astype("f") if array.dtype == np.float16 else array)
            for key, array in arrays.items()
        }
