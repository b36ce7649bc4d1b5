"""The arrays that ship with the package. The model cards say how each was made."""

import functools
from pathlib import Path

import numpy as np

from sklearn_segclass._typing import Array


def path(name: str) -> Path:
    """Return where the shipped file called `name` lies."""
    return Path(__file__).with_name(f"{name}.npz")


@functools.cache
def load(name: str) -> dict[str, Array]:
    """Read a shipped file of named arrays, once per process; halves become singles."""
    with np.load(path(name)) as arrays:
        return {
            key: array.astype(np.float32) if array.dtype == np.float16 else array
            for key, array in arrays.items()
        }
