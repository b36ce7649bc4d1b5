"""All that is known about the pixels of a window, each part at its own stride."""

from typing import NamedTuple, Self

import numpy as np

from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.features._backbone import SIDE_MULTIPLE, Backbone
from sklearn_segclass.features._bands import Channels
from sklearn_segclass.features._filter_bank import FilterBank
from sklearn_segclass.grid.planes import (
    CELL,
    Planes,
    fill_missing,
    halve,
    interpolate,
    mix,
)
from sklearn_segclass.grid.windows import grown, shape_of, strips_of, within

GRID = 64  # windows start at multiples of this, so that all share their cells
_BACKBONE_REACH = 128
_STRIP_PIXELS = 2**15  # whose features stay in the processor's cache
_GREY, _CONTRAST = np.float32(0.45), np.float32(0.225)  # those of photos, in 0..1


class PixelFeatures(NamedTuple):
    """The features of a window. Those at full size are made a strip at a time.

    Attributes
    ----------
    bank : FilterBank
    channels : ndarray of shape (n_channels, H, W)
        The window and its surroundings.
    window : (slice, slice)
        Where it lies in `channels`.
    coarse : list of Planes
        The bank's wide scales and the backbone's maps, from the window's corner on.
    """

    bank: FilterBank
    channels: Array
    window: Window
    coarse: list[Planes]

    @classmethod
    def of(
        cls,
        channels: Channels,
        window: Window,
        bank: FilterBank,
        backbone: Backbone | None,
    ) -> Self:
        """Describe a window of the channels, which must start on the `GRID`."""
        values = fill_missing(*channels)
        below, right = (-side % GRID for side in values.shape[1:])
        if below or right:
            values = np.pad(values, [(0, 0), (0, below), (0, right)], "symmetric")
        coarse = [planes.crop(window) for planes in bank.wide(values)]
        if backbone is not None:
            colors = mix(_CONTRAST * bank.color_mixture().T, values)
            colors += _GREY
            colors.clip(-0.5, 1.5, out=colors)
            near = grown(window, _BACKBONE_REACH, colors.shape[1:], SIDE_MULTIPLE)
            coarse += _maps(backbone, colors[:, *near], 1, within(window, near))
            coarse += _maps(backbone, halve(colors), 2, window)
        return cls(bank, values, window, coarse)

    @property
    def shape(self) -> tuple[int, ...]:
        """The window's height and width."""
        return shape_of(self.window)

    def strips(self) -> list[slice]:
        """Divide the window's rows into strips that are quick to work on."""
        parts = strips_of(self.window, _STRIP_PIXELS, CELL)
        return [within(part, self.window)[0] for part in parts]

    def fine(self, rows: slice) -> Array:
        """Return the (n_fine, h, w) full-size features in some of the window's rows."""
        top = self.window[0].start
        strip = slice(top + rows.start, top + rows.stop), self.window[1]
        return self.bank.fine(self.channels, strip)

    def at(self, y: Array, x: Array) -> Array:
        """Return the (n, n_features) table of pixels whose rows `y` do not fall."""
        column = self.bank.count_fine()
        table = interpolate(self.coarse, y, x, column)
        for rows in self.strips():
            own = slice(*y.searchsorted([rows.start, rows.stop]))
            if own.start < own.stop:
                table[own, :column] = self.fine(rows)[:, y[own] - rows.start, x[own]].T
        return table


def reach_of(bank: FilterBank, backbone: Backbone | None) -> int:
    """Return the margin that a window needs for the features of the whole image."""
    return max(bank.reach(), 0 if backbone is None else 2 * _BACKBONE_REACH)


def _maps(
    backbone: Backbone, colors: Array, stride: int, window: Window
) -> list[Planes]:
    """Return the maps of (3, h, w) colours in a window, but none finer than a cell."""
    found = []
    for name, values in backbone.run(np.ascontiguousarray(colors)).items():
        step, across = np.divide(colors.shape[1:], values.shape[1:])
        if step != across or SIDE_MULTIPLE % step:
            raise ValueError(
                f"The backbone's map {name!r} must have a stride that divides "
                f"{SIDE_MULTIPLE}, to describe pixels."
            )
        if stride * step >= CELL:
            found.append(Planes(values, stride * int(step)).crop(window))
    return found
