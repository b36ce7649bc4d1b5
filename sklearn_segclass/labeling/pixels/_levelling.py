"""Choosing whether and how a labeler levels each image.

Each way is tried with nearest neighbours on the values of a few labelled pixels. Those
of one image vote on the others', so the error is one that a new image would meet.
"""

import numpy as np
from scipy.spatial.distance import cdist

from sklearn_segclass._core.rows import standardization
from sklearn_segclass._core.typing import Array
from sklearn_segclass.features import Exposure
from sklearn_segclass.labeling.pixels._survey import Survey

EXPOSURES = ("auto", "relative", "absolute")
_MOST_ROWS, _N_NEIGHBORS, _N_FOLDS = 1500, 10, 4
_BLUR = 0.1  # in standard deviations: differences that no camera would repeat
_TIE = 0.02  # mean errors this close go to centred images, which mostly do better
# To overrule what the files suggest, a way must mend a class and cut the mean error.
_CLASS_GAIN, _ERROR_RATIO = 0.25, 1 / 3


def choose_exposure(
    survey: Survey, wanted: str, rng: np.random.Generator
) -> Exposure | None:
    """Return how to level images, or None to keep their values."""
    if wanted == "absolute":
        return None
    spreads = [seen.spread for seen in survey.images.values()]
    stretched = Exposure.of(spreads, is_centred=False)
    keeps_values = wanted == "auto" and survey.is_physical
    if sum(bool(seen.probes) for seen in survey.images.values()) < 2:
        return None if keeps_values else stretched

    trial = _Trial(survey, rng)
    centred = Exposure.of(spreads, is_centred=True)
    best, relative = centred, trial.errors(centred)
    errors = trial.errors(stretched)
    if errors.mean() < relative.mean() - _TIE:
        best, relative = stretched, errors
    if wanted == "relative":
        return best
    absolute = trial.errors(None)
    if keeps_values:
        return best if _is_far_better(relative, absolute) else None
    return None if _is_far_better(absolute, relative) else best


def _is_far_better(errors: Array, others: Array) -> bool:
    """Compare two ways by their (n_classes,) errors."""
    mends_a_class = (others - errors).max() > _CLASS_GAIN
    return bool(mends_a_class and errors.mean() < _ERROR_RATIO * others.mean())


class _Trial:
    """A bounded table of labelled pixels, with the fold and the image of each."""

    def __init__(self, survey: Survey, rng: np.random.Generator) -> None:
        self._spreads = [seen.spread for seen in survey.images.values()]
        parts = [
            (probes.values, probes.classes, np.full(len(probes.classes), index))
            for index, seen in enumerate(survey.images.values())
            for probes in seen.probes
        ]
        values, classes, images = map(np.concatenate, zip(*parts, strict=True))
        rows = rng.permutation(np.flatnonzero(np.isfinite(values).all(axis=1)))
        rows = rows[:_MOST_ROWS]
        self._values, self._images = values[rows], images[rows]
        self._codes = np.unique(classes[rows], return_inverse=True)[1]
        self._noise = rng.normal(0, _BLUR, self._values.shape)
        folds = self._images.copy()
        for code in range(self._codes.max() + 1):
            own = self._codes == code
            is_in_one_image = np.ptp(self._images[own]) == 0
            if is_in_one_image:  # so no other image can vouch for this class
                folds[own] = -1 - rng.integers(_N_FOLDS, size=own.sum())
        self._shares_fold = folds[:, None] == folds

    def errors(self, exposure: Exposure | None) -> Array:
        """Return the share of each class's pixels that are outvoted."""
        rows = self._values
        if exposure is not None:
            levels = np.array([exposure.levels(spread) for spread in self._spreads])
            black, span = levels[self._images].swapaxes(0, 1)
            rows = (rows - black) / span
        mean, scale = standardization(rows)
        rows = (rows - mean) * scale + self._noise
        distances = cdist(rows, rows, "sqeuclidean")
        distances[self._shares_fold] = np.inf
        n_neighbors = min(_N_NEIGHBORS, len(rows))
        nearest = distances.argpartition(n_neighbors - 1, axis=1)[:, :n_neighbors]
        counts = np.bincount(self._codes)
        votes = np.eye(len(counts))[self._codes[nearest]].sum(axis=1)
        is_wrong = votes.argmax(axis=1) != self._codes
        return np.bincount(self._codes, is_wrong) / counts
