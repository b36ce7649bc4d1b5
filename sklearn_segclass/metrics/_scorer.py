"""Scorers that read masks the way the scored estimator does."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sklearn_segclass._core.typing import Array
from sklearn_segclass.image import (
    Batch,
    Cache,
    ImageStep,
    check_images,
    is_table,
    reading_of,
    remembered,
    steps_of,
)
from sklearn_segclass.io import Source
from sklearn_segclass.io.masks import MaskRules
from sklearn_segclass.metrics._scored_image import ScoredImage
from sklearn_segclass.metrics._tables import Comparison, Prediction, tabulate


class BaseScorer:
    """A measure in the form that a search takes as `scoring`: more is better."""

    name: str
    sign: int

    def __repr__(self) -> str:
        return f"{self.name}_scorer"

    def __call__(
        self,
        estimator: Any,
        X: Any,
        y: Any = None,
        sample_weight: ArrayLike | None = None,
    ) -> float:
        if isinstance(X, Iterator):  # it is needed twice
            X = check_images(X, reading_of(estimator))
        return self.sign * self._measured(estimator, X, y, sample_weight)

    def _measured(self, estimator: Any, X: Any, y: Any, sample_weight: Any) -> float:
        raise NotImplementedError


@dataclass(frozen=True, repr=False)
class Scorer(BaseScorer):
    """A scorer of maps, under the estimator's orientation, colours and labels."""

    name: str
    measure: Callable[[list[Comparison]], float]
    sign: int = 1

    def _measured(self, estimator: Any, X: Any, y: Any, sample_weight: Any) -> float:
        batch, maps = predicted_maps(estimator, X)
        targets, sources = batch.targets(y), batch.sources
        step = steps_of(estimator)[-1]
        cache = cache_of(step)
        rules = _settled_rules(step, targets, sources)
        blank = rules.unlabelled if hasattr(step, "classes_") else 0
        predictions = (
            Prediction.on(ScoredImage(source, cache), labels, blank)
            for source, labels in zip(sources, maps, strict=True)
        )
        return self.measure(tabulate(batch, targets, predictions, sample_weight, rules))


def predicted_maps(estimator: Any, X: Any) -> tuple[Batch, list[Array]]:
    """Return the images as the estimator reads them, and its map of each item."""
    reading = reading_of(estimator)
    predicted = estimator.predict(X)
    if not is_table(X):
        batch = Batch.of(X, reading)
        return batch, batch.divided(predicted)
    # Rows have no file or orientation, so stand-ins carry just their names.
    stand_ins = check_images([np.zeros((1, 1))] * len(predicted), reading)
    is_strips = predicted.ndim == 2
    maps = predicted[:, None] if is_strips else predicted
    return Batch(stand_ins, is_strips), list(maps)


def batch_as_read(model: Any, X: Any) -> Batch:
    """Return the images with the bands, and in the shape, that a model gives them."""
    first = steps_of(model)[0]
    if isinstance(first, ImageStep):
        return first.check_batch(X)
    return Batch.of(X, reading_of(model))


def cache_of(model: Any) -> Cache | None:
    """Return the cache of a model's last step, which scoring uses too."""
    cache = getattr(steps_of(model)[-1], "cache", None)
    return cache if isinstance(cache, Cache) else None


def rules_of(model: Any) -> MaskRules:
    """Return how the parameters of a model's last step say that masks are read."""
    step = steps_of(model)[-1]
    return MaskRules(
        getattr(step, "color_table", None),
        getattr(step, "ignore_label", -1),
        getattr(step, "class_names", None),
    )


def _settled_rules(step: Any, targets: list[Any], sources: list[Source]) -> MaskRules:
    """Return how a fitted step reads these masks."""
    rules = rules_of(step)
    if not hasattr(step, "classes_"):
        return rules
    names = {value: str(value) for value in step.classes_.tolist()}
    names.update(rules.class_names or {})
    settle = partial(rules.settled, targets, sources, names)
    inputs = rules, targets, sources, [source.name for source in sources], names
    return remembered(cache_of(step), settle, "rules", *inputs)
