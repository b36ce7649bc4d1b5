"""Finding the boxes that meet another one, without looking at all of them."""

import numpy as np
from scipy.spatial import KDTree

from sklearn_segclass._core.typing import Array


class BoxIndex:
    """A tree of centres for each order of size, so that a large box slows no search.

    The (n, 4) `boxes` hold the least x and y, and the greatest. One that is not finite
    is never found.
    """

    def __init__(self, boxes: Array) -> None:
        self.boxes = boxes
        finite = np.flatnonzero(np.isfinite(boxes).all(axis=1))
        centres, radii = _around(boxes[finite])
        orders = np.frexp(radii.clip(min=np.finfo(float).tiny))[1] // 3
        self._trees = [
            (KDTree(centres[own]), radii[own].max(), finite[own])
            for own in (orders == order for order in np.unique(orders))
        ]

    def meeting(self, box: Array) -> Array:
        """Return the rising indices of the boxes that meet a (4,) box."""
        centre, radius = _around(box)
        near = [np.empty(0, int)]
        for tree, reach, members in self._trees:
            near.append(members[tree.query_ball_point(centre, radius + reach, np.inf)])
        found = np.sort(np.concatenate(near))
        low, high = self.boxes[found, :2], self.boxes[found, 2:]
        return found[((low <= box[2:]) & (high >= box[:2])).all(axis=1)]


def _around(boxes: Array) -> tuple[Array, Array]:
    """Return the centres of (..., 4) boxes, and half of their longer sides."""
    low, high = boxes[..., :2], boxes[..., 2:]
    return (low + high) / 2, (high - low).max(axis=-1) / 2
