"""Learned texture and appearance on a grid of cells, and their means over regions."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from sklearn_segclass._typing import Array
from sklearn_segclass.image._regions import grid_labels, overlaps
from sklearn_segclass.neural._convnet import ConvNet, input_planes
from sklearn_segclass.neural._planes import interior, shrink

CELL = 8  # pixels a side
_FINE, _COARSE, _PARTS, _APPEARANCE = 2, 4, 9, 10  # the layers that are read


class Cells(NamedTuple):
    """The texture network's layers for one image, as (rows, columns, channels)."""

    layers: list[Array]

    @classmethod
    def of(cls, image: Array, weights: Mapping[str, Array]) -> "Cells":
        """Run the network."""
        network = ConvNet.from_arrays(weights, "texture_")
        return cls(network.forward(input_planes(image)).outputs)

    def fine(self) -> Array:
        """Return the response to grain of a few pixels."""
        return _channels_last(shrink(self.layers[_FINE], 1 / 4))

    def coarse(self) -> Array:
        """Return the response to patterns of about a cell's size."""
        return _channels_last(self.layers[_COARSE])

    def parts(self) -> Array:
        """Return the last hidden layer."""
        return self._doubled(_PARTS)

    def appearance(self) -> Array:
        """Return the embedding in which like materials and objects lie near."""
        return self._doubled(_APPEARANCE)

    def _doubled(self, layer: int) -> Array:
        """Bring a layer of half as many cells to the grid, by linear interpolation."""
        cells = _channels_last(self.layers[layer])
        for _ in range(2):  # each pass doubles the rows, and transposes
            far = np.concatenate([cells[:1], cells, cells[-1:]]) / 4
            near = 3 * far[1:-1]
            cells = np.empty((far.shape[1], 2 * len(near), far.shape[2]), np.float32)
            np.add(near, far[:-2], out=cells[:, ::2].swapaxes(0, 1))
            np.add(near, far[2:], out=cells[:, 1::2].swapaxes(0, 1))
        n_rows, n_columns, _ = self.coarse().shape
        return cells[:n_rows, :n_columns]


def cell_counts(labels: Array, n_regions: int) -> csr_array:
    """Return how many pixels each region has in each cell."""
    grid = grid_labels(labels.shape, CELL)
    region, cell, count = overlaps(labels, grid)
    entries = count.astype(np.float32), (region - 1, cell - 1)
    return csr_array(entries, (n_regions, grid[-1, -1]))


def cell_sums(counts: csr_array, cells: Array) -> Array:
    """Return each region's sum, over its pixels, of their cells' channels."""
    return counts @ cells.reshape(-1, cells.shape[2])


def _channels_last(planes: Array) -> Array:
    return np.moveaxis(interior(planes), 0, 2)
