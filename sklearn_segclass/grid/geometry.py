"""The places and shapes of regions. Positions are shares of the image's sides."""

import numpy as np
from scipy.sparse import csr_array

from sklearn_segclass._core.jit import kernel
from sklearn_segclass._core.typing import Array
from sklearn_segclass._core.validation import for_kernel
from sklearn_segclass.grid.label_maps import find_cracks, find_edges


def position_sums(labels: Array, n_regions: int) -> Array:
    """Return the (n_regions, 5) sums of 1, x, y, x² and y² over (h, w) labels."""
    sums = np.zeros((n_regions + 1, 5))
    _sum_runs(for_kernel(labels), sums)
    return sums[1:]


def border_lengths(labels: Array, n_regions: int) -> Array:
    """Return the (n_regions, 3) pixels along the top, the bottom, and the sides."""
    borders = labels[0], labels[-1], np.concatenate([labels[:, 0], labels[:, -1]])
    return np.array([np.bincount(b, minlength=n_regions + 1) for b in borders]).T[1:]


def boundary_lengths(labels: Array, n_regions: int) -> csr_array:
    """Return the (n_regions, n_regions) sides of pixels that two regions share."""
    pairs, edge_of_crack = find_edges(find_cracks(labels))
    is_inside = pairs[:, 0] >= 0
    pairs, lengths = pairs[is_inside], np.bincount(edge_of_crack)[is_inside]
    ends = pairs.ravel(), pairs[:, ::-1].ravel()
    return csr_array((lengths.repeat(2), ends), (n_regions, n_regions))


def covariances(labels: Array, n_regions: int) -> Array:
    """Return the (n_regions, n_axes, n_axes) spread of each region, in pixels.

    A pixel counts as a square, not as a point, so that no spread is 0.
    """
    places = np.nonzero(labels)
    regions = labels[places] - 1
    counts = np.bincount(regions, minlength=n_regions).clip(1)

    def mean(values: Array) -> Array:
        return np.bincount(regions, values, n_regions) / counts

    offsets = [along - mean(along)[regions] for along in places]
    products = np.array([[mean(a * b) for a in offsets] for b in offsets])
    spread: Array = np.moveaxis(products, -1, 0) + np.eye(labels.ndim) / 12
    return spread


def outline_lengths(labels: Array, n_regions: int) -> Array:
    """Return the (n_regions, n_axes) sides of pixels at which each region ends."""
    padded, lengths = np.pad(labels, 1), []
    for axis in range(labels.ndim):
        along = np.moveaxis(padded, axis, 0)
        differs = along[1:] != along[:-1]
        sides = np.concatenate([along[1:][differs], along[:-1][differs]])
        lengths.append(np.bincount(sides, minlength=n_regions + 1)[1:])
    return np.column_stack(lengths)


@kernel
def _sum_runs(labels: Array, sums: Array) -> None:
    """Add each run along the rows of (h, w) labels to the (n_regions + 1, 5) sums."""
    height, width = labels.shape
    for i in range(height):
        y, start = (i + 0.5) / height, 0
        for end in range(1, width + 1):
            if end == width or labels[i, end] != labels[i, start]:
                n, x = float(end - start), (start + end) / 2 / width
                xx, yy = x * x + (n / width) ** 2 / 12, y * y + 1 / height**2 / 12
                terms, row = (1.0, x, y, xx, yy), sums[labels[i, start]]
                for k in range(len(terms)):
                    row[k] += n * terms[k]
                start = end
