"""From format 4 to 5, in which images are read as their files describe them."""

from typing import Any

from sklearn.utils import get_tags

from sklearn_segclass._core.base import Estimator
from sklearn_segclass.image import ImageStep
from sklearn_segclass.labeling import PixelLabeler
from sklearn_segclass.segmentation import LearnedRegionMerger


def migrate(estimator: Estimator, state: dict[str, Any]) -> dict[str, Any]:
    """Return the state in format 5: a step goes on seeing the values that it learnt."""
    if not isinstance(estimator, ImageStep):
        return state
    if isinstance(estimator, LearnedRegionMerger) and estimator.n_regions:
        estimator.threshold = None  # a number of regions used to override it
    # Format 1's migration gives levels to every step, fitted or not.
    has_learnt = bool(state.keys() - {"levels_"})
    if get_tags(estimator).requires_fit and not has_learnt:
        return {}
    if isinstance(estimator, PixelLabeler):
        state = state | {"exposure_": [], "pixel_size_": None}
    return state | {"former_reading_": True}
