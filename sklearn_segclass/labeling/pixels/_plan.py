"""Sharing out a bounded amount of work among the labelled patches."""

from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.typing import Array
from sklearn_segclass.labeling.pixels._survey import Patch

_PIXELS_PER_LABEL = 3000  # that are worth describing, copies included
_N_UNLABELLED = 4000


class VisitPlan(NamedTuple):
    """How often each patch is visited, and what is drawn from it."""

    visits: Array  # (n_patches,)
    rates: Array  # (n_patches, n_classes): a labelled pixel's chance in one visit
    n_unlabelled: Array  # (n_patches,) pixels drawn anywhere, in the first visit
    n_described: int  # pixels, in all visits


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
    return VisitPlan(visits, rates, n_unlabelled, int(visits @ costs))
