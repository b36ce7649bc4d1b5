"""One look through a set of masks, for what a single one cannot tell."""

from typing import Any

import numpy as np

from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.io.masks._masks import MaskReader, OpenMask, mask_windows
from sklearn_segclass.io.masks._soft_edges import Tally, tally_greys


class MaskSurvey:
    """What the masks hold.

    Attributes
    ----------
    forms : set
        Each mask's `is_drawing`.
    has_bits : bool
        Whether any holds booleans.
    values : set of int
        The stored ones.
    windows : list of (int, window, list of int)
        The index of a mask, one of its windows, and the values in that.
    tallies : list of Tally
    """

    def __init__(self, unlabelled: Any) -> None:
        self.forms: set[bool | None] = set()
        self.has_bits = False
        self.values: set[int] = set()
        self.windows: list[tuple[int, Window, list[int]]] = []
        self.tallies: list[Tally] = []
        self._unlabelled, self._n_pixels, self._n_painted = unlabelled, 0, 0

    @property
    def is_mostly_zero(self) -> bool:
        """Whether over half of the stored values are 0."""
        return self._n_painted < self._n_pixels / 2

    def add(self, index: int, mask: OpenMask, read: MaskReader) -> None:
        """Look at a mask of pixels."""
        self.forms.add(mask.is_drawing)
        if mask.is_drawing is not False:
            return
        for window in mask_windows(mask.shape):
            values = read(window)
            if values.dtype.kind not in "biu":
                return
            if values.dtype == bool:
                self.has_bits = True
                continue
            levels = _distinct(values)
            self.values.update(levels)
            self.windows.append((index, window, levels))
            self._n_pixels += values.size
            self._n_painted += int(np.count_nonzero(values))
            if mask.could_be_soft:
                classes = [level for level in levels if level != self._unlabelled]
                self.tallies.append(tally_greys(values, classes))


def _distinct(values: Array) -> list[int]:
    """Return the values in an (h, w) mask, sorting only one of each run."""
    flat = values.ravel()
    starts = np.flatnonzero(flat[1:] != flat[:-1]) + 1
    distinct: list[int] = np.union1d(flat[:1], flat[starts]).tolist()
    return distinct
