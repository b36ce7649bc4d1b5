"""Side inputs: fixed maps that a convolutional network adds to a layer's input."""

from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.typing import Array


class Side(NamedTuple):
    """A map, with the matrices that resample it to the grid of the layer it enters.

    Projecting commutes with resampling, so it is done at the map's own, smaller size.
    """

    values: Array  # (channels, h, w)
    rows: Array  # (layer's rows, h)
    columns: Array  # (layer's columns, w)

    def project(self, weights: Array) -> Array:
        """Return (outputs, rows, columns) planes; weights end with the bias."""
        channels, height, width = self.values.shape
        planes = weights[:, :-1] @ self.values.reshape(channels, -1) + weights[:, -1:]
        wide = planes.reshape(-1, width) @ self.columns.T
        resampled: Array = self.rows @ wide.reshape(len(weights), height, -1)
        return resampled

    def gradient(self, error: Array) -> Array:
        """Return the (outputs, channels + 1) gradient, given that of the planes."""
        small = (self.rows.T @ error @ self.columns).reshape(len(error), -1)
        values = self.values.reshape(len(self.values), -1)
        return np.column_stack([small @ values.T, small.sum(axis=1)])

    def crop(self, rows: slice, columns: slice) -> "Side":
        """Return the part that a window of the layer's grid needs."""
        matrices = self.rows[rows], self.columns[columns]
        y, x = (
            slice(used[0], used[-1] + 1)
            for used in (np.flatnonzero(matrix.any(axis=0)) for matrix in matrices)
        )
        return Side(self.values[:, y, x], matrices[0][:, y], matrices[1][:, x])
