"""Smoothing the classes on a grid of blocks."""

import numpy as np

from sklearn_segclass._core.typing import Array

# The centre comes first, so that it wins a tie.
_WINDOW = ((1, 1), (0, 1), (1, 0), (1, 2), (2, 1), (0, 0), (0, 2), (2, 0), (2, 2))


def smooth(segments: Array, classes: Array, rule: str) -> Array:
    """Hand each block to a segment, among the 3x3 around it, of the winning class.

    `segments` is the (h, w) grid of segment indices, and `classes`, (n_segments,), each
    one's class as an integer. Handing over segments keeps classes and class scores in
    agreement.
    """
    height, width = segments.shape
    padded = np.pad(segments, 1, "edge")
    around = np.stack([padded[y : y + height, x : x + width] for y, x in _WINDOW])
    votes = classes.astype(np.min_scalar_type(classes.max())).take(around)
    if rule == "median":
        merit = votes == np.sort(votes, axis=0)[len(_WINDOW) // 2]
    else:
        merit = (votes[:, None] == votes).sum(axis=0, dtype=np.uint8)
    return np.take_along_axis(around, merit.argmax(axis=0)[None], axis=0)[0]
