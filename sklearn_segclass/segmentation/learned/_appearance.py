"""The directions of a backbone's appearance that tell people's segments apart."""

import numpy as np
from scipy.linalg import eigh

from sklearn_segclass._core.typing import Array
from sklearn_segclass.features import MapsOf, appearance_of
from sklearn_segclass.grid.enlarge import resize_nearest
from sklearn_segclass.segmentation.learned._evidence import N_APPEARANCE
from sklearn_segclass.segmentation.learned._examples import SegmentedPhoto

_CELL = 8  # working pixels
_MOST_PHOTOS = 400
_SHRINKAGE = 1.0  # of the scatter within segments, towards a sphere


def learn_appearance_axes(
    examples: list[SegmentedPhoto], maps_of: MapsOf
) -> dict[str, Array]:
    """Find Fisher's axes: along them, cells vary much, but little within a segment.

    References
    ----------
    J. H. Friedman, "Regularized discriminant analysis", Journal of the American
    Statistical Association 84(405), 1989.
    """
    cells, within = [], []
    for image, people in examples[:_MOST_PHOTOS]:
        values = appearance_of(maps_of(image)).values
        rows = values.reshape(len(values), -1).T.astype(float)
        cells.append(rows)
        labels = resize_nearest(people[0], values.shape[1:]).ravel()
        members = labels == np.unique(labels[labels > 0])[:, None]
        means = members @ rows / members.sum(axis=1, keepdims=True)
        within.append((rows - members.T @ means)[labels > 0])
    rows, offsets = np.concatenate(cells), np.concatenate(within)
    origin = rows.mean(axis=0)
    total, inner = _scatter(rows - origin), _scatter(offsets)
    sphere = max(np.trace(inner) / len(inner), 1e-12)
    inner = (inner / sphere + _SHRINKAGE * np.eye(len(inner))) / (1 + _SHRINKAGE)
    variances, axes = eigh(total, inner)
    spread = np.sqrt(max(variances[-N_APPEARANCE:].mean(), 1e-12))
    leading = np.zeros((N_APPEARANCE, len(axes)), np.float32)
    leading[: len(axes)] = axes.T[::-1][:N_APPEARANCE] / spread
    return {
        "look_axes": leading,
        "look_origin": origin.astype("f"),
        "look_cell": np.array([_CELL]),
    }


def _scatter(offsets: Array) -> Array:
    """Return the (k, k) mean products of (n, k) offsets, of which there may be none."""
    return offsets.T @ offsets / max(len(offsets), 1)
