"""Turned copies of other brightness, which teach what does not bear on the class."""

from typing import NamedTuple, Self

import numpy as np

from sklearn_segclass._core.typing import Array
from sklearn_segclass.features import Channels, Slab
from sklearn_segclass.grid.planes import CELL
from sklearn_segclass.io.rasters import Turn

N_TURNS = 8
# The spreads of gain, offset and tint, in standard deviations of the channels. They are
# wider for images that are levelled, as an image's levels depend on what it shows.
_SPREADS, _LEVELLED_SPREADS = (0.08, 0.1, 0.02), (0.2, 0.25, 0.06)


class Change(NamedTuple):
    """A turn within the plane, and a gain and an offset for each channel."""

    turn: Turn
    gains: Array
    offsets: Array

    @classmethod
    def draw(
        cls, turn: int, n_channels: int, is_levelled: bool, rng: np.random.Generator
    ) -> Self:
        """Choose how one copy differs, given its turn's number. Number 0 is none."""
        gain, offset, tint = _LEVELLED_SPREADS if is_levelled else _SPREADS
        tints = rng.normal(0, tint, (2, n_channels, 1, 1, 1))
        gains = np.exp(rng.normal(0, gain) + tints[0])
        offsets = rng.normal(0, offset) + tints[1]
        return cls(
            Turn.of(1 + turn % N_TURNS),
            gains.astype(np.float32),
            offsets.astype(np.float32),
        )

    def apply(self, slab: Slab) -> Slab:
        """Return the changed copy of a slab."""
        values, missing = slab.channels
        missing = None if missing is None else self.turned(missing)
        copy = slab._replace(channels=Channels(self._values(values), missing))
        if slab.cells is None:
            return copy
        cells = self._values(slab.cells)
        sides = self.turn.shape(slab.shape)
        for axis, side, is_reversed in zip((2, 3), sides, self.turn[1:], strict=True):
            if is_reversed:
                cells = _shifted(cells, axis, (side - 1) % CELL / CELL)
        return copy._replace(cells=cells)

    def turned(self, values: Array) -> Array:
        """Return a view of (..., h, w) values, with each plane turned."""
        planes_first = np.moveaxis(values, (-2, -1), (0, 1))
        return np.moveaxis(self.turn.apply(planes_first), (0, 1), (-2, -1))

    def _values(self, values: Array) -> Array:
        changed = np.multiply(self.turned(values), self.gains, order="C")
        changed += self.offsets
        return changed


def _shifted(cells: Array, axis: int, share: float) -> Array:
    """Move cells on by a share of one: once reversed, the first lies off the corner."""
    before = cells.take(np.arange(-1, cells.shape[axis] - 1).clip(min=0), axis)
    return cells + np.float32(share) * (before - cells)
