"""From format 2 to 3, in which a learned merger's weights hold its settings."""

from typing import Any

from sklearn_segclass._core.base import Estimator
from sklearn_segclass.segmentation import LearnedRegionMerger, Settings

_SETTINGS = Settings(atom_size=30, n_colors=32, renewal_growth=1.4)


def migrate(estimator: Estimator, state: dict[str, Any]) -> dict[str, Any]:
    """Return the state in format 3."""
    if isinstance(estimator, LearnedRegionMerger) and "weights_" in state:
        return state | {"weights_": state["weights_"] | _SETTINGS.to_arrays()}
    return state
