"""Learned texture and appearance, averaged over regions and their surroundings."""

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
    """Learned descriptions of a grid of cells, each as (channels, rows, columns)."""

    fine_texture: Array
    coarse_texture: Array
    parts: Array
    appearance: Array


def describe_cells(image: Array, weights: Mapping[str, Array]) -> Cells:
    """Run the texture network, and bring the layers that are read to one grid."""
    layers = ConvNet.from_arrays(weights).forward(input_planes(image)).outputs
    coarse = interior(layers[_COARSE])
    _, n_rows, n_columns = coarse.shape
    parts, appearance = (
        _doubled(interior(layers[i]))[:, :n_rows, :n_columns]
        for i in (_PARTS, _APPEARANCE)
    )
    return Cells(interior(shrink(layers[_FINE], 1 / 4)), coarse, parts, appearance)


def cell_shares(labels: Array, areas: Array) -> csr_array:
    """Return the share of each region that lies in each cell."""
    region, cell, count = overlaps(labels, grid_labels(labels.shape, CELL))
    shares = (count / areas[region - 1]).astype(np.float32)
    return csr_array((shares, (region - 1, cell - 1)))


def pool(shares: csr_array, planes: Array) -> Array:
    """Return each region's mean of the planes."""
    return shares @ planes.reshape(len(planes), -1).T


def shifted(planes: Array, n_rows: int) -> Array:
    """Return what lies `n_rows` below each cell, repeating the image's edge."""
    return planes.take(np.arange(planes.shape[1]) + n_rows, axis=1, mode="clip")


def _doubled(planes: Array) -> Array:
    """Enlarge twofold, with linear interpolation."""
    for axis in (2, 1):
        fine = np.arange(2 * planes.shape[axis])
        other = planes.take(fine // 2 + 2 * (fine % 2) - 1, axis, mode="clip")
        planes = 0.75 * planes.take(fine // 2, axis) + 0.25 * other
    return planes
