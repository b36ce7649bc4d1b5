"""A network's layers as named arrays, the form in which they are stored."""

from collections.abc import Mapping

import numpy as np

from sklearn_segclass._typing import Array
from sklearn_segclass._validation import for_kernel, magnitude

_LARGEST_WEIGHT = 1e9


def named(prefix: str, layers: list[Array]) -> dict[str, Array]:
    """Name each layer's array by its number."""
    return {f"{prefix}{i}": layer for i, layer in enumerate(layers)}


def numbered(arrays: Mapping[str, Array], prefix: str, n_layers: int) -> list[Array]:
    """Undo `named`, in the layout that the kernels take."""
    layers = [for_kernel(arrays[f"{prefix}{i}"], np.float32) for i in range(n_layers)]
    if not all(magnitude(layer) < _LARGEST_WEIGHT for layer in layers):
        raise ValueError(f"The model's {prefix} hold NaN, or values out of all range.")
    return layers
