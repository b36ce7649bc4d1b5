"""Scorers that read masks the way the scored estimator does."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sklearn_segclass.image import Batch, reading_of
from sklearn_segclass.image._batch import check_images, is_table
from sklearn_segclass.image._step import steps_of
from sklearn_segclass.io._targets import MaskRules
from sklearn_segclass.metrics._tables import Comparison, tabulate


@dataclass(frozen=True)
class Scorer:
    """A measure as `scoring`, under the estimator's orientation, colours and labels."""

    name: str
    measure: Callable[[list[Comparison]], float]
    sign: int = 1

    def __repr__(self) -> str:
        return f"{self.name}_scorer"

    def __call__(
        self, estimator: Any, X: Any, y: Any, sample_weight: ArrayLike | None = None
    ) -> float:
        reading, last = reading_of(estimator), steps_of(estimator)[-1]
        if isinstance(X, Iterator):
            X = check_images(X, reading)
        predicted = estimator.predict(X)
        is_strips = predicted.ndim == 2 and is_table(X)
        maps = list(predicted[:, None] if is_strips else predicted)
        images = [np.zeros((1, 1))] * len(maps) if is_table(X) else X
        batch = Batch(check_images(images, reading), is_strips)
        targets, sources = batch.targets(y), batch.sources
        rules = MaskRules(
            getattr(last, "color_table", None), getattr(last, "ignore_label", -1)
        )
        if hasattr(last, "classes_"):
            names = getattr(last, "class_names", None) or {}
            known = {c: names.get(c, str(c)) for c in last.classes_.tolist()}
            rules = rules.settled(targets, sources, known)
        return self.sign * self.measure(
            tabulate(targets, maps, sources, sample_weight, rules)
        )
