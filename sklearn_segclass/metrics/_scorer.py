"""Scorers that read masks the way the scored estimator does."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike
from sklearn.pipeline import Pipeline

from sklearn_segclass._typing import Array


@dataclass(frozen=True)
class Scorer:
    """A measure as `scoring`, with the last step's ignored label and colour table."""

    measure: Callable[..., float]
    sign: int = 1

    def __call__(
        self, estimator: Any, X: Any, y: Any, sample_weight: ArrayLike | None = None
    ) -> float:
        predicted: Array = estimator.predict(X)
        last = getattr(estimator, "best_estimator_", estimator)
        while isinstance(last, Pipeline):
            last = last[-1]
        return self.sign * self.measure(
            y,
            predicted[:, None] if predicted.ndim == 2 else predicted,  # rows of a table
            sample_weight=sample_weight,
            ignore_label=getattr(last, "ignore_label", -1),
            color_table=getattr(last, "color_table", None),
        )
