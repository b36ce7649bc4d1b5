"""Values that may mean "unlabelled" or be a class, on which the user is asked."""

from collections.abc import Collection
from itertools import pairwise

import numpy as np

from sklearn_segclass._core.typing import Array
from sklearn_segclass.io.rasters._samples import Samples

_VOID_VALUES = (255, 65535)  # what many collections use for unlabelled pixels
_STEP = 2  # pixels, to reach across an edge that is a little blurred
_ENOUGH_STEPS = 3000  # of one class
_SHARPER, _ONE_SIDED = 1.5, 0.3  # the two signs of an edge in the image
_MOST_CONTACT, _LEAST_UNSEEN = 0.2, 0.15  # shares of the outlines


def check_void(stored: set[int], known: Collection[object]) -> None:
    """Refuse to guess whether a 255 beside 0, 1, 2 is a class."""
    for void in stored.intersection(_VOID_VALUES).difference(known):
        others = sorted(stored - {void})
        if any(b == a + 1 for a, b in pairwise(others)) and others[-1] < void / 2:
            finding = f"The masks hold {void} beside the classes"
            raise question(f"{finding} {others[0]} to {others[-1]}", void)


def question(finding: str, value: int) -> ValueError:
    """Return the error that asks whether a value is a class."""
    return ValueError(
        f"{finding}. If {value} means unlabelled, pass --ignore {value} or set "
        f"ignore_label={value}; if a class, pass --ignore none or set "
        "ignore_label=None."
    )


class Outlines:
    """How the images change where their masks go from a class to 0.

    Strokes on zeros have the shape of vessels, and dabs that of small objects. But an
    object ends at an edge in the image, and a stroke on the background at none.
    """

    def __init__(self, classes: Collection[int]) -> None:
        self._classes = np.array(sorted(classes))
        self._n_steps = np.zeros(len(classes))
        self._n_seen = np.zeros(len(classes))  # the steps of outlines that are edges
        self._n_contacts = 0

    def wants(self, values: Collection[int]) -> bool:
        """Tell whether too little is known of any of these classes."""
        lacking = self._classes[self._n_steps < _ENOUGH_STEPS]
        return not set(lacking.tolist()).isdisjoint(values)

    def add(self, values: Array, samples: Samples) -> None:
        """Look at a window of a mask, and the same one of its image, by planes."""
        if values.ndim == 3:
            for z in np.flatnonzero(values.any(axis=(1, 2))):
                missing = None if samples.missing is None else samples.missing[z]
                self.add(values[z], Samples(samples.bands[z], missing))
            return
        for own in (values, values.T):
            is_contact = (own[1:] != own[:-1]) & (own[1:] > 0) & (own[:-1] > 0)
            self._n_contacts += int(is_contact.sum())
        has_data = np.ones(values.shape, bool)
        if samples.missing is not None:
            has_data = ~samples.missing
        steps = [
            _steps_out(*(np.rot90(a, k) for a in (values, samples.bands, has_data)))
            for k in range(4)
        ]
        classes, across, beyond = map(np.concatenate, zip(*steps, strict=True))
        for value in np.intersect1d(classes, self._classes):
            own, code = classes == value, self._classes.searchsorted(value)
            self._n_steps[code] += own.sum()
            self._n_seen[code] += own.sum() * _is_edge(across[own], beyond[own])

    def are_of_strokes(self) -> bool:
        """Tell whether the classes keep apart, and some of them follow no edges."""
        total = self._n_steps.sum()
        unseen = self._n_steps[self._n_seen < self._n_steps / 2].sum()
        keep_apart = self._n_contacts < _MOST_CONTACT * total
        return bool(keep_apart and unseen > _LEAST_UNSEEN * total)


def _steps_out(values: Array, bands: Array, has_data: Array) -> tuple[Array, ...]:
    """Find the n pixels of a class that have zeros below them.

    Returns their (n,) classes, and the (n, n_bands) changes over one step down from
    them, and over the next.
    """
    y, x = np.nonzero((values[:-1] != 0) & (values[1:] == 0))
    is_kept = y + 2 * _STEP < len(values)
    x, y = x[is_kept], y[is_kept] + _STEP * np.arange(3)[:, None]
    is_kept = np.all([*has_data[y, x], *(values[y[1:], x] == 0)], axis=0)
    x, y = x[is_kept], y[:, is_kept]
    across, beyond = np.diff(bands[y, x].astype(np.float32), axis=0)
    return values[y[0], x], across, beyond


def _is_edge(across: Array, beyond: Array) -> bool:
    """Tell whether a band changes more across an outline, or mostly in one way."""
    change, chance = abs(across).mean(axis=0), 3 / np.sqrt(len(across))
    is_sharper = change > (_SHARPER + chance) * abs(beyond).mean(axis=0)
    is_one_sided = abs(across.mean(axis=0)) > (_ONE_SIDED + chance) * change
    return bool((is_sharper | is_one_sided).any())
