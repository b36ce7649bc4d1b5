"""Scoring an object segmenter on whole images that a trial fit has not seen."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from sklearn_segclass.io import Source
from sklearn_segclass.io.masks import mask_windows, open_objects
from sklearn_segclass.metrics import ObjectCounts, object_table

_PARTS = 4  # of which one is held back
_MOST_IMAGES, _MOST_PIXELS = 16, 2**26
_LEAST_OBJECTS = 10  # on either side; with fewer, luck decides the score


def try_on_held_back(
    model: Pipeline, sources: Sequence[Source], targets: Sequence[Any]
) -> dict[str, float] | None:
    """Return the scores of a trial fit, and the F1 without any, on some images.

    A trial takes as long as the fit itself, so there is none if it could tell little.
    """
    if len(sources) < _PARTS:
        return None
    step = max(_PARTS, -(-len(sources) // _MOST_IMAGES))
    held = np.arange(step // 2, len(sources), step)
    areas = np.array([_n_pixels(sources[i]) for i in held.tolist()])
    held = held[areas.cumsum() - areas < _MOST_PIXELS]
    pairs = list(zip(sources, targets, strict=True))
    test = [pairs[i] for i in held]
    train = [pair for i, pair in enumerate(pairs) if i not in held]
    if not all(_has_enough(part, model[-1].ignore_label) for part in (test, train)):
        return None
    fitted = clone(model).fit(*map(list, zip(*train, strict=True)))
    untrained = _count(clone(model)[-1], test).f1()
    return _count(fitted[-1], test).scores() | {"untrained_f1": untrained}


def _n_pixels(source: Source) -> int:
    return math.prod(source.shape()) * len(source.frames())


def _by_frame(pairs: list[tuple[Source, Any]]) -> list[tuple[Source, Any]]:
    return [(frame, target) for source, target in pairs for frame in source.frames()]


def _has_enough(pairs: list[tuple[Source, Any]], ignore_label: Any) -> bool:
    found: set[tuple[int, int]] = set()
    for index, (source, target) in enumerate(_by_frame(pairs)):
        with open_objects(target, source, ignore_label) as read:
            for window in mask_windows(source.shape()):
                numbers = np.unique(read(window)).tolist()
                found.update((index, number) for number in numbers if number > 0)
                if len(found) >= _LEAST_OBJECTS:
                    return True
    return False


def _count(segmenter: Any, pairs: list[tuple[Source, Any]]) -> ObjectCounts:
    def table_of(source: Source, target: Any) -> Any:
        numbers = segmenter.number_objects(source)[0]
        return object_table(target, numbers, source, segmenter.ignore_label)

    pairs = _by_frame(pairs)
    return ObjectCounts.pooled((table_of(*pair) for pair in pairs), [1] * len(pairs))
