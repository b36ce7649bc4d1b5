"""A network's layers as named arrays, the form in which they are stored."""

from collections.abc import Mapping

import numpy as np

from sklearn_segclass._core.typing import Array
from sklearn_segclass._core.validation import magnitude

_LARGEST_WEIGHT = 1e9


def named(prefix: str, layers: list[Array]) -> dict[str, Array]:
    """Name each layer's array by its number."""
    return {f"{prefix}{i}": layer for i, layer in enumerate(layers)}


def numbered(arrays: Mapping[str, Array], prefix: str, n_layers: int) -> list[Array]:
    """Undo `named`."""
    return [np.asarray(arrays[f"{prefix}{i}"], np.float32) for i in range(n_layers)]


def check_range(arrays: Mapping[str, Array]) -> None:
    """Refuse weights that a kernel could not compute with."""
    for name, values in arrays.items():
        if values.dtype.kind == "f" and not magnitude(values) < _LARGEST_WEIGHT:
            raise ValueError(
                f"The model's {name} hold NaN, or values out of all range."
            )
