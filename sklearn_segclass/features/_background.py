"""Undoing another exposure in an image of objects, by what lies between them.

The objects cannot set the levels: in a control, all of them may be dim. But the
background's median follows the camera's offset, and its noise the gain. The noise grows
in step with an amplifier's gain, and by the root of the light that is gathered. It may
also change alone. Of those three causes, the one is taken that best explains how bright
the objects are, over all bands.
"""

from typing import NamedTuple, Self

import numpy as np

from sklearn_segclass._core.typing import Array
from sklearn_segclass.image import Segmentation

_POWERS = np.array([0, 1, 2])  # of the noise's growth, for the gain by each cause
_QUIET_SHARE = 0.8  # of the steps between neighbours; the rest may be edges
_LEAST_STEPS, _MOST_PIXELS = 500, 2**20


class Background(NamedTuple):
    """What an image of objects shows of its exposure. Each field is (n_bands,)."""

    level: Array
    noise: Array
    contrast: Array  # of the objects against the level

    @classmethod
    def of(cls, record: Segmentation, bands: Array) -> Self | None:
        """Measure a record's (h, w, n_bands) values, unless it lacks either part."""
        labels = record.working_labels
        rows = slice(None, None, labels.size // _MOST_PIXELS + 1)
        is_object = labels[rows] > 0
        is_ground = ~is_object
        if record.missing is not None:
            is_object &= ~record.missing[rows]
            is_ground &= ~record.missing[rows]
        is_pair = is_ground[:, 1:] & is_ground[:, :-1]
        if is_pair.sum() < _LEAST_STEPS or not is_object.any():
            return None
        columns = []
        for band in np.moveaxis(bands[rows], 2, 0):
            left, right = band[:, :-1][is_pair], band[:, 1:][is_pair]
            steps = np.sort(abs(np.subtract(left, right, dtype=float)))
            noise = steps[: int(_QUIET_SHARE * len(steps))].mean()
            level = np.median(left.astype(float))
            contrast = abs(band[is_object].mean(dtype=float) - level)
            columns.append((level, noise, contrast))
        return cls(*np.transpose(columns))

    def gains_over(self, usual: "Background") -> Array:
        """Return the (n_bands,) factors by which this image is exposed more."""
        gains = _ratio(self.noise, usual.noise) ** _POWERS[:, None]
        misses = abs(np.log(gains / _ratio(self.contrast, usual.contrast)))
        return np.asarray(gains[misses.sum(axis=1).argmin()])


def _ratio(values: Array, usual: Array) -> Array:
    """Divide (n,) values; where either is 0, nothing is known of a change."""
    is_known = (values > 0) & (usual > 0)
    return np.divide(values, usual, out=np.ones(len(values)), where=is_known)
