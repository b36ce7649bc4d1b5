"""How long and how the pixel network trains, for each kind of labels."""

from typing import NamedTuple

import numpy as np

from sklearn_segclass.neural._perceptron import (
    Schedule,
)

# The steps, rate and decay for strokes: in a fresh fit, and in a round after a stroke.
_ONE_PLANE, _SEVERAL_PLANES = (250, 0.014, 1.0), (1000, 0.008, 2.5)
_BRIEF_ROUND, _LONG_ROUND = (40, 0.007, 4), (150, 0.015, 2.5)


class Recipe(NamedTuple):
    """How to train, how far to trust the context, and the least hidden units."""

    schedule: Schedule
    trust: float
    n_hidden: int

    def for_round(self, is_brief: bool) -> "Recipe":
        """Return the recipe for a round that follows a stroke.

        It has far fewer steps, so the weights decay more in each.
        """
        n_steps, rate, decay = _BRIEF_ROUND if is_brief else _LONG_ROUND
        schedule = self.schedule._replace(n_steps=n_steps, rate=rate, decay=decay)
        return self._replace(schedule=schedule)


FOR_MASKS = Recipe(Schedule(4000, 256, rate=0.006, decay=0.2, dropout=0.3), 0.9, 16)
# The planes of a stack repeat each other, so their context would be learnt by heart.
FOR_STACK_MASKS = Recipe(
    Schedule(6000, 256, rate=0.006, decay=0.3, dropout=0.5), 0.6, 32
)
FOR_DIRECTED_MASKS = Recipe(
    Schedule(8000, 256, rate=0.006, decay=0.2, dropout=0.3), 0.9, 32
)


def for_scribbles(n_images: int, n_planes: int) -> Recipe:
    """Return the recipe for strokes, which trusts context more on several images."""
    trust = float(np.interp(n_images, [1, 4], [0.42, 0.62]))
    n_steps, rate, decay = _ONE_PLANE if n_planes == 1 else _SEVERAL_PLANES
    schedule = Schedule(n_steps, 256, rate, decay, dropout=0.65)
    return Recipe(schedule, trust, 24)
