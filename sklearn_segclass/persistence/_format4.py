"""From format 4 to 5, in which images are read as their files describe them."""

from typing import Any

from sklearn_segclass._core.base import Estimator
from sklearn_segclass.image import ImageStep


def migrate(estimator: Estimator, state: dict[str, Any]) -> dict[str, Any]:
    """Return the state in format 5: a step goes on seeing the values that it learnt."""
    if isinstance(estimator, ImageStep):
        return state | {"former_reading_": True}
    return state
