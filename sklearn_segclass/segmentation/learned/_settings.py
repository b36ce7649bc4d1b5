"""The economies under which a merger applies its criterion."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from sklearn_segclass._core.typing import Array

MOST_COLORS = 32


class Settings(NamedTuple):
    """They lie among its weights, so that a saved merger keeps its own."""

    atom_size: int = 64  # under this, and `min_size`, colour alone decides a merge
    n_colors: int = 12  # in the palette of the colour histograms
    renewal_growth: float = 4.0  # the growth after which a region's costs are renewed

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """Undo `to_arrays`."""
        settings = cls(*(arrays[name].item() for name in cls._fields))
        if settings.n_colors not in range(1, MOST_COLORS + 1):
            raise ValueError(f"The model's palette has {settings.n_colors} colours.")
        return settings

    def to_arrays(self) -> dict[str, Array]:
        """Return the settings as named plain arrays."""
        return {name: np.array([value]) for name, value in self._asdict().items()}


# For training: a criterion learnt under the defaults is worse, even when applied so.
THOROUGH = Settings(atom_size=30, n_colors=MOST_COLORS, renewal_growth=1.4)
