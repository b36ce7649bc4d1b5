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
_MOST_CONTACT_OF_SOLIDS = 0.01  # whose outlines are whole surfaces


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


class StrokeEvidence:
    """How the images change where their masks go from a class to 0.

    Strokes on zeros have the shape of vessels, and dabs that of small objects. But an
    object ends at an edge in the image, and a stroke on the background at none. In a
    stack, solids that meet each other are no strokes either, however faint their edges.
    """

    def __init__(self, classes: Collection[int]) -> None:
        self._classes = np.array(sorted(classes))
        self._n_steps = np.zeros(len(classes))
        self._n_seen = np.zeros(len(classes))  # the steps of outlines that are edges
        self._n_contacts = 0
        self._n_voxels = self._n_continued = 0  # in the next plane

    def wants(self, values: Collection[int]) -> bool:
        """Tell whether too little is known of any of these classes."""
        lacking = self._classes[self._n_steps < _ENOUGH_STEPS]
        return not set(lacking.tolist()).isdisjoint(values)

    def add(self, values: Array, samples: Samples) -> None:
        """Look at a window of a mask, and the same one of its image, by planes."""
        if values.ndim == 2:
            self._add_plane(values, samples)
            return
        self._n_contacts += _n_contacts(values)
        is_painted = values[:-1] > 0
        self._n_voxels += int(is_painted.sum())
        self._n_continued += int((is_painted & (values[:-1] == values[1:])).sum())
        for z in np.flatnonzero(values.any(axis=(1, 2))):
            missing = None if samples.missing is None else samples.missing[z]
            self._add_plane(values[z], Samples(samples.bands[z], missing))

    def _add_plane(self, values: Array, samples: Samples) -> None:
        self._n_contacts += _n_contacts(values) + _n_contacts(values.T)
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
        are_solids = self._n_continued > self._n_voxels / 2
        most_contact = _MOST_CONTACT_OF_SOLIDS if are_solids else _MOST_CONTACT
        keep_apart = self._n_contacts < most_contact * total
        return bool(keep_apart and unseen > _LEAST_UNSEEN * total)


def _n_contacts(values: Array) -> int:
    """Count the steps along the first axis that lead from one class to another."""
    first, second = values[:-1], values[1:]
    return int(np.count_nonzero((first != second) & (first > 0) & (second > 0)))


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
