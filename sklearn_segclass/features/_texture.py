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
    return shares @ np.moveaxis(planes, 0, 2).reshape(-1, len(planes))


def shifted(planes: Array, n_rows: int) -> Array:
    """Return what lies `n_rows` below each cell, repeating the image's edge."""
    return planes.take(np.arange(planes.shape[1]) + n_rows, axis=1, mode="clip")


def _doubled(planes: Array) -> Array:
    """Enlarge twofold, with linear interpolation. Channels come last in memory."""
    cells = np.moveaxis(planes, 0, 2)
    for _ in range(2):
        far = np.concatenate([cells[:1], cells, cells[-1:]]) / 4
        near = 3 * far[1:-1]
        doubled = np.empty((cells.shape[1], 2 * len(cells), len(planes)), np.float32)
        np.add(near, far[:-2], out=doubled[:, ::2].swapaxes(0, 1))
        np.add(near, far[2:], out=doubled[:, 1::2].swapaxes(0, 1))
        cells = doubled
    return np.moveaxis(cells, 2, 0)
