"""The difference of two hues."""

import numpy as np
from numpy.typing import ArrayLike

from sklearn_segclass._core.angles import FULL_TURN
from sklearn_segclass._core.typing import Array


def hue_distance(a: ArrayLike, b: ArrayLike) -> Array:
    """Return the shorter way round the colour circle between two hues.

    Parameters
    ----------
    a, b : array-like
        Hues in degrees, of shapes that broadcast.

    Returns
    -------
    ndarray
        Degrees, from 0 to 180.

    Examples
    --------
    >>> from sklearn_segclass import hue_distance
    >>> hue_distance([350, 90], 10)
    array([20., 80.])
    """
    difference = np.abs(np.subtract(a, b, dtype=np.float64)) % FULL_TURN
    return np.minimum(difference, FULL_TURN - difference)
