"""Masks in which only some objects are marked, so that 0 is not all background."""

from collections import defaultdict
from typing import Any

import numpy as np
from scipy.ndimage import maximum_filter

from sklearn_segclass._core.typing import Array
from sklearn_segclass.io.masks import UNKNOWN
from sklearn_segclass.objects.learned._crops import Example
from sklearn_segclass.objects.learned._flows import Candidates

_POSSIBLE = 0.3  # the confidence from which a candidate is not taught as background
_AS_SURE = 0.25  # the quantile of the marked objects' confidence that others must reach
_MANY, _BY_CHANCE = 0.3, 2  # unmarked objects: for each marked one, and in any case
_RIM = 5  # the side of the square by which a candidate is widened


def are_unmarked(example: Example, seen: Candidates) -> Array:
    """Tell which of the (n,) candidates lie mostly on what is marked as background."""
    on_background = np.bincount(
        seen.labels[example.labels == 0], minlength=len(seen.areas) + 1
    )
    return on_background[1:] > seen.areas / 2


def which_are_partial(examples: list[Example], sights: list[Candidates]) -> list[bool]:
    """Tell in which examples many unmarked candidates are as sure as marked ones.

    The sections of a stack are judged together.
    """
    unmarked = [*map(are_unmarked, examples, sights)]
    marked = np.concatenate(
        [
            seen.confidence[~own & seen.are_kept(_POSSIBLE)]
            for seen, own in zip(sights, unmarked, strict=True)
        ]
    )
    if not len(marked):
        return [False] * len(examples)
    least = np.quantile(marked, _AS_SURE)
    excess: defaultdict[Any, float] = defaultdict(float)
    keys = [(i if e.stack is None else None, e.stack) for i, e in enumerate(examples)]
    for key, example, seen, own in zip(keys, examples, sights, unmarked, strict=True):
        n_unmarked = np.count_nonzero(own & seen.are_kept(least))
        excess[key] += n_unmarked - _MANY * (len(example.diameters) - 1)
    return [bool(excess[key] > _BY_CHANCE) for key in keys]


def without_candidates(example: Example, seen: Candidates) -> Example:
    """Make the background unknown wherever the network sees an unmarked object."""
    is_doubtful = np.r_[False, are_unmarked(example, seen) & seen.are_kept(_POSSIBLE)]
    doubtful = maximum_filter(is_doubtful[seen.labels], _RIM) & (example.labels == 0)
    return example._replace(
        labels=np.where(doubtful, np.int32(UNKNOWN), example.labels)
    )


def with_background(example: Example) -> Example:
    """Take all that is not marked for background, in a mask that marks none."""
    return example._replace(labels=example.labels.clip(0))
