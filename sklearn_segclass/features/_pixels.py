"""All that is known about the pixels of a window, each part at its own stride."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sklearn_segclass._core.jit import kernel
from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass._core.validation import for_kernel
from sklearn_segclass.features._backbone import Backbone
from sklearn_segclass.features._filter_bank import FilterBank
from sklearn_segclass.features._fixed_input import SIDE_MULTIPLE
from sklearn_segclass.features._slabs import Slab, SlabReader
from sklearn_segclass.features._view import View, planes_per_step
from sklearn_segclass.features._volume_filters import VolumeFilters
from sklearn_segclass.grid.planes import (
    CELL,
    Planes,
    fill_missing,
    halve,
    interpolate,
)
from sklearn_segclass.grid.windows import (
    grown,
    shape_of,
    strips_of,
    tiles_of,
    whole,
    within,
)
from sklearn_segclass.io import Source

GRID = 64  # windows start at multiples of this, so that all share their cells
_DETAIL_SIGMA = 5  # wider scales are context
_BACKBONE_REACH = 128
_STRIP_PIXELS = 2**15  # whose features stay in the processor's cache
_GREY, _CONTRAST = np.float32(0.45), np.float32(0.225)  # those of photos, in 0..1
_DARKEST, _BRIGHTEST = np.float32(-0.5), np.float32(1.5)


class PixelDescriber(NamedTuple):
    """What describes a pixel: filters on all bands, and a backbone's maps.

    Attributes
    ----------
    bank : FilterBank
        Fitted.
    backbone : Backbone or None
    plane_step : float or None
        The distance between planes in pixels, to filter stacks in three dimensions too.
    is_directed : bool
        Whether some of those filters tell directions apart.
    """

    bank: FilterBank
    backbone: Backbone | None
    plane_step: float | None = None
    is_directed: bool = False

    @property
    def volume_filters(self) -> VolumeFilters | None:
        """The filters in three dimensions, if there are any."""
        if self.plane_step is None:
            return None
        return VolumeFilters.of(self.bank, self.plane_step, self.is_directed)

    @property
    def n_fine(self) -> int:
        """The number of leading features, which are worked out for every pixel."""
        filters = self.volume_filters
        return self.bank.count_fine() + (filters.count(filters.fine) if filters else 0)

    @property
    def n_detail(self) -> int:
        """The number of leading features that are detail. The rest are context."""
        return self.n_fine + self.bank.count(_DETAIL_SIGMA) - self.bank.count_fine()

    @property
    def reach(self) -> int:
        """The margin that a window needs within its plane, to be as in the whole."""
        return max(self.bank.reach(), 2 * _BACKBONE_REACH if self.backbone else 0)

    def planes_of(self, image: Any) -> Iterator["PixelFeatures"]:
        """Describe all of an image, or each plane of a stack, at its own pixel size.

        Parameters
        ----------
        image : path, array-like or Source
            Its values are taken as they are, on the scale that the bank learnt.

        Returns
        -------
        iterator of PixelFeatures
        """
        source = image if isinstance(image, Source) else Source.of(image)
        with source.open() as opened:
            shape, filters = opened.shape, self.volume_filters
            if filters is not None and len(shape) == 2:
                raise ValueError(f"{source.name} is no stack, but plane_step is set.")
            step = planes_per_step(opened, None, filters.plane_step) if filters else 1
            view = View(opened, partial(self.bank.read, opened), shape, shape)
            reader = SlabReader(view, filters, step)
            for window in tiles_of(whole(shape), *(1, *shape[-2:])[-len(shape) :]):
                slab = reader.read(window)
                yield self.describe(slab, slab.own[0], whole(slab.shape))

    def describe(self, slab: Slab, z: int, window: Window) -> "PixelFeatures":
        """Describe a window of one of a slab's planes. It must start on the `GRID`."""
        values = fill_missing(*slab.plane(z))
        below, right = (-side % GRID for side in slab.shape)
        if below or right:
            values = np.pad(values, [(0, 0), (0, below), (0, right)], "symmetric")
        coarse = [planes.crop(window) for planes in self.bank.wide(values)]
        if self.backbone is not None:
            colors = np.empty((3, *values.shape[1:]), np.float32)
            _to_colors(for_kernel(values), self.bank.color_mixture(), colors)
            near = grown(window, _BACKBONE_REACH, colors.shape[1:], SIDE_MULTIPLE)
            coarse += _maps(self.backbone, colors[:, *near], 1, within(window, near))
            coarse += _maps(self.backbone, halve(colors), 2, window)
        filters, across = self.volume_filters, []
        if filters is not None:
            assert slab.cells is not None
            across = filters.across(filters.fine, slab.channels.values, z, slab.step)
            cells = filters.across(filters.wide, slab.cells, slab.lead + z, slab.step)
            coarse += [planes.crop(window) for planes in filters.finish_wide(cells)]
        values = np.ascontiguousarray(values)
        return PixelFeatures(self, window, coarse, _Unfinished(values, across))


class _Unfinished(NamedTuple):
    """What the features at full size are made from: a window and its surroundings."""

    channels: Array  # (n_channels, H, W)
    across: list[Array]  # those of a stack, filtered across its planes


class PixelFeatures(NamedTuple):
    """The features of a window of a plane. Those at full size are made by strips.

    Attributes
    ----------
    describer : PixelDescriber
    window : (slice, slice)
        Where it lies in its slab.
    coarse : list of Planes
        The wide scales and the backbone's maps, from the window's corner on.
    rest
        What the strips are made from or, once `finished`, each by its first row.
    """

    describer: PixelDescriber
    window: Window
    coarse: list[Planes]
    rest: _Unfinished | dict[int, Array]

    @property
    def shape(self) -> tuple[int, ...]:
        """The window's height and width."""
        return shape_of(self.window)

    def strips(self) -> list[slice]:
        """Divide the window's rows into strips that are quick to work on."""
        parts = strips_of(self.window, _STRIP_PIXELS, CELL)
        return [within(part, self.window)[0] for part in parts]

    def fine(self, rows: slice) -> Array:
        """Return the (n_fine, h, w) full-size features in one of the `strips`."""
        if isinstance(self.rest, dict):
            return self.rest[rows.start]
        top, filters = self.window[0].start, self.describer.volume_filters
        strip = slice(top + rows.start, top + rows.stop), self.window[1]
        in_plane = self.describer.bank.fine(self.rest.channels, strip)
        if filters is None:
            return in_plane
        return np.concatenate([in_plane, *filters.finish_fine(self.rest.across, strip)])

    def finished(self) -> "PixelFeatures":
        """Return the same with all strips made: larger, but quicker to use again."""
        return self._replace(rest={x.start: self.fine(x) for x in self.strips()})

    def at(self, y: Array, x: Array) -> Array:
        """Return the (n, n_features) table of pixels whose rows `y` do not fall."""
        column = self.describer.n_fine
        table = interpolate(self.coarse, y, x, column)
        for rows in self.strips():
            own = slice(*y.searchsorted([rows.start, rows.stop]))
            if own.start < own.stop:
                table[own, :column] = self.fine(rows)[:, y[own] - rows.start, x[own]].T
        return table


@kernel
def _to_colors(channels: Array, mixture: Array, colors: Array) -> None:
    """Fill the (3, h, w) input of a backbone, by a (3, n) mixture of n channels."""
    for y in range(colors.shape[1]):
        for color in range(3):
            row = colors[color, y]
            for x in range(len(row)):
                row[x] = 0
            for channel in range(len(channels)):
                weight, values = (
                    _CONTRAST * mixture[color, channel],
                    channels[channel, y],
                )
                for x in range(len(row)):
                    row[x] += weight * values[x]
            for x in range(len(row)):
                row[x] = min(max(row[x] + _GREY, _DARKEST), _BRIGHTEST)


def _maps(
    backbone: Backbone, colors: Array, stride: int, window: Window
) -> list[Planes]:
    """Return the maps of (3, h, w) colours in a window, but none finer than a cell."""
    found = []
    maps = backbone.run(np.ascontiguousarray(colors), is_tile=True)
    for name, values in maps.items():
        step, across = np.divide(colors.shape[1:], values.shape[1:])
        if step != across or SIDE_MULTIPLE % step:
            raise ValueError(
                f"The backbone's map {name!r} must have a stride that divides "
                f"{SIDE_MULTIPLE}, to describe pixels."
            )
        if stride * step >= CELL:
            found.append(Planes(values, stride * int(step)).crop(window))
    return found
