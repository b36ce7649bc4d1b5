"""Sharing out a bounded amount of work among the labelled patches."""

from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.typing import Array
from sklearn_segclass.labeling.pixels._survey import Patch, Survey, is_sparse

# These count the pixels that are described, copies included.
_MOST_PIXELS, _PIXELS_PER_LABEL = 2**26, 3000
_QUICK_PIXELS = 2**20  # for strokes on one patch, which are soon added to
_COPIED_PIXELS = 2**23  # in the copies of grey images with masks
_LEAST_REVISED_PIXELS = 2**22  # from which the second pass is learnt
_N_UNLABELLED = 4000


class VisitPlan(NamedTuple):
    """How often each patch is visited, and what is drawn from it."""

    visits: Array  # (n_patches,)
    rates: Array  # (n_patches, n_classes): a labelled pixel's chance in one visit
    n_unlabelled: Array  # (n_patches,) pixels drawn anywhere, in the first visit
    n_described: int  # pixels, in all visits
    most_rows: int  # that all visits draw together


def first_pass_pixels(survey: Survey, n_channels: int) -> int:
    """Return how many pixels are worth describing for the first pass.

    Strokes gain from every copy, and so do images whose tint can change. The masks of
    grey images show most of what further copies would.
    """
    sparse = is_sparse(survey.patches)
    if sparse and len(survey.patches) == 1:
        return _QUICK_PIXELS
    if survey.plane_step is not None:  # whose pixels each take twice the work
        return _MOST_PIXELS // 2
    if sparse or n_channels > 1:
        return _MOST_PIXELS
    return min(_cost_of(survey) + _COPIED_PIXELS, _MOST_PIXELS)


def second_pass_pixels(survey: Survey, depth: int) -> int:
    """Do the same for the second pass, which needs `depth` planes on either side.

    It has few weights, so one look at each image is enough.
    """
    most = _MOST_PIXELS // 4 // (1 + 2 * depth)
    return min(max(_cost_of(survey), _LEAST_REVISED_PIXELS), most)


def _cost_of(survey: Survey) -> int:
    return sum(patch.cost for patch in survey.patches)


def count_labels(patches: list[Patch], classes: Array) -> Array:
    """Return the (n_patches, n_classes) numbers of labelled pixels."""
    table = np.zeros((len(patches), len(classes)))
    for row, patch in zip(table, patches, strict=True):
        row[classes.searchsorted(patch.classes)] = patch.counts
    return table


def plan_visits(
    patches: list[Patch],
    table: Array,
    n_rows: int,
    most_pixels: int,
    most_copies: int,
    rng: np.random.Generator,
) -> VisitPlan:
    """Spread about `n_rows` draws over the classes, and visits over the patches.

    `table` counts their labels. The visits describe about `most_pixels` at most. A
    class gets rows by the root of its count. Half of the visits are spread evenly, and
    half go where the rows are, so that a rare class is seen in many copies.
    """
    counts = table.sum(axis=0)
    rates = n_rows / np.sqrt(counts) / np.sqrt(counts).sum()
    demand = 1 + len(table) * (table @ rates) / n_rows

    costs = np.array([patch.cost for patch in patches])
    budget = min(_PIXELS_PER_LABEL * counts.sum(), most_pixels)
    least_copies = 1 if costs.sum() <= most_pixels else 0
    expected = (demand * budget / (demand @ costs)).clip(least_copies, most_copies)
    richest = table.argmax(axis=0)
    expected[richest] = expected[richest].clip(min=1)  # so that no class is lost
    ends = np.floor(np.cumsum([rng.random(), *expected]))
    visits = np.diff(ends).astype(int)

    n_pixels = np.array([patch.n_pixels for patch in patches]) * (visits > 0)
    n_unlabelled = np.ceil(_N_UNLABELLED * n_pixels / n_pixels.sum()).astype(int)
    rates = rates / np.where(expected < 1, expected, visits)[:, None]
    per_visit = np.minimum(np.ceil(rates * table), table).sum(axis=1)
    most_rows = int(visits @ per_visit + n_unlabelled.sum())
    return VisitPlan(visits, rates, n_unlabelled, int(visits @ costs), most_rows)
