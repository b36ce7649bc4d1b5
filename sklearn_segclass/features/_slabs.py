"""Reading a window of some planes, with the planes around them that filters need."""

from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.features._bands import Channels
from sklearn_segclass.features._view import View
from sklearn_segclass.features._volume_filters import VolumeFilters
from sklearn_segclass.grid.planes import fill_missing, halve
from sklearn_segclass.grid.stacks import planes_reached
from sklearn_segclass.grid.windows import grown, shape_of, strips_of

_VOXELS_AT_ONCE = 2**21


class Slab(NamedTuple):
    """Some planes of a window. A flat image is a stack of one plane.

    Attributes
    ----------
    channels : Channels
        Values of shape (n_channels, d, h, w): the planes, and those near them.
    own : range
        The planes that were asked for, in `channels`.
    cells : ndarray of shape (n_channels, D, h / 4, w / 4) or None
        For the wide filters of a stack: more planes, at less memory each.
    lead : int
        The number of planes that `cells` has before those of `channels`.
    step : float
        How many planes make one of the stacks that the model learnt.
    """

    channels: Channels
    own: range
    cells: Array | None = None
    lead: int = 0
    step: float = 1

    @property
    def shape(self) -> tuple[int, ...]:
        """The height and width."""
        return self.channels.values.shape[2:]

    def plane(self, z: int) -> Channels:
        """Return the (n_channels, h, w) values of one plane."""
        values, missing = self.channels
        if missing is None or not missing[z].any():
            return Channels(values[:, z], None)
        return Channels(values[:, z], missing[z])


class SlabReader:
    """Reads the slabs of one image, on the model's grid."""

    def __init__(self, view: View, filters: VolumeFilters | None, step: float) -> None:
        self.view, self.filters, self.step = view, filters, step
        # Slabs are mostly read in order, and then share most of their cells.
        self._window: Window = ()
        self._cells: dict[int, Array] = {}

    def needs(self, window: Window) -> Window:
        """Return all that is read for a window."""
        if self.filters is None:
            return window
        return self._with_planes(window, self.filters.fine + self.filters.wide)

    def read(self, window: Window) -> Slab:
        """Return the slab of a window of two or three axes."""
        if len(window) == 2:
            values, missing = self.view.read(window)
            missing = None if missing is None else missing[None]
            return Slab(Channels(values[:, None], missing), range(1))
        if self.filters is None:
            return Slab(self.view.read(window), range(shape_of(window)[0]))
        near, far = self._with_planes(window, self.filters.fine), self.needs(window)
        first = near[0].start
        own = range(window[0].start - first, window[0].stop - first)
        cells = self._cells_of(far)
        return Slab(self._filled(near), own, cells, first - far[0].start, self.step)

    def _with_planes(self, window: Window, sigmas: tuple[float, ...]) -> Window:
        assert self.filters is not None
        reach = planes_reached(self.filters.radius(sigmas), self.step)
        return grown(window, (reach, 0, 0), self.view.shape)

    def _filled(self, window: Window) -> Channels:
        """Read a window, and continue each plane into its missing pixels."""
        values, missing = self.view.read(window)
        if missing is not None:
            for z in np.flatnonzero(missing.any(axis=(1, 2))):
                values[:, z] = fill_missing(values[:, z], missing[z])
        return Channels(values, missing)

    def _cells_of(self, window: Window) -> Array:
        planes, in_plane = range(window[0].start, window[0].stop), window[1:]
        known = self._cells if in_plane == self._window else {}
        cells = {z: known[z] for z in planes if z in known}
        lacking = [z for z in planes if z not in cells]
        if lacking:
            unread = slice(lacking[0], lacking[-1] + 1), *in_plane
            for part in strips_of(unread, _VOXELS_AT_ONCE):
                by_plane = self._filled(part).values.swapaxes(0, 1)
                for z, values in enumerate(by_plane, part[0].start):
                    cells[z] = halve(halve(values))
        self._window, self._cells = in_plane, cells
        return np.stack([cells[z] for z in planes], axis=1)
