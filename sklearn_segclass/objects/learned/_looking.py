"""Showing the network a window of an image, at any zoom."""

import copy
import math
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.features import (
    Backbone,
    Channels,
    Levels,
    View,
    measure_spread,
    missing_in,
    read_channels,
)
from sklearn_segclass.grid.windows import whole
from sklearn_segclass.image import Cache, remembered
from sklearn_segclass.io.rasters import OpenImage
from sklearn_segclass.objects.learned._flows import INSIDE, Candidates, follow_flows
from sklearn_segclass.objects.learned._noise import with_pixel_noise
from sklearn_segclass.objects.learned._ripples import with_ripples_as_noise
from sklearn_segclass.objects.learned._sections import plane_fields, volume_fields

_HELD_VALUES = 2**23
_DIMMING = 100  # of an image that shows only noise and uneven light
_LEAST_CONTRAST = 30  # times the noise, so that a blank field is not blown up
_WIDEST_STEP = 11  # between planes on the network's grid: half of a typical object


class Sight(NamedTuple):
    """What the network makes of a window: on its own grid, or half that of a volume."""

    objects: Candidates
    logits: Array  # of the foreground

    @classmethod
    def of(cls, network: Backbone, colors: Array) -> "Sight":
        """Look at the (3, ...) levelled colours of a plane or a volume, or at greys."""
        fields_of = plane_fields if colors.ndim == 3 else volume_fields
        fields = fields_of(network, colors)
        return cls(follow_flows(fields), fields[INSIDE].copy())


class Eye(NamedTuple):
    """A network that looks at nothing twice, if it has a cache."""

    network: Backbone
    cache: Cache | None = None

    def look(self, colors: Array) -> Sight:
        """Do as `Sight.of`. The result may be shared."""
        look = partial(Sight.of, self.network, colors)
        return remembered(self.cache, look, "a sight", self.network, colors)


class Subject:
    """An open image, read as levelled and mixed bands.

    Each band is centred on its median, and scaled to a range of 1.

    Attributes
    ----------
    spacing : float or None
        How many pixels apart a stack's planes lie, if that is stated.
    is_crowded : bool
        Whether small objects lie so close that they could pass for noise.
    """

    def __init__(
        self, image: OpenImage, mixture: Array | None, find_crowds: bool = True
    ) -> None:
        if mixture is None:
            mixture = plain_mixture(image.n_bands)
        if (mixture == mixture[:, :1]).all():
            mixture = mixture[:, :1]  # grey takes a third of the room
        spread = measure_spread(image, len(mixture))
        levels = Levels(np.zeros(len(mixture)), np.ones(len(mixture)))
        self.is_crowded = False
        if spread is not None:
            spread = with_ripples_as_noise(spread, image)
            coarse_noise = spread.noise
            if find_crowds:
                spread = with_pixel_noise(spread, image)
            self.is_crowded = bool((spread.noise < coarse_noise).any())
            span = np.maximum(spread.high - spread.low, _LEAST_CONTRAST * spread.noise)
            # From afar, the bright middle of an empty field would look like an object.
            span *= 1 + _DIMMING * spread.blankness().min()
            levels = Levels(spread.middle, np.where(span > 0, span, np.inf))
        self.image, self._has_gaps = image, False
        self._components = mixture.T / levels.span
        self._darkest = levels.black if spread is None else spread.low
        self._center_on(levels.black)
        size = image.pixel_size
        self._aspect = size.height / size.width if size else 1
        self.spacing = None
        if size and size.depth:
            self.spacing = size.depth / math.sqrt(size.height * size.width)

    @property
    def n_channels(self) -> int:
        """The number of colours that a view gives."""
        return len(self._components)

    def on_black(self) -> Self:
        """Return the same image, with its darkest parts at 0 instead of its median."""
        other = copy.copy(self)
        other._center_on(self._darkest)
        return other

    def in_grey(self, channel: int, ground: float, span: float) -> Self:
        """Return one of the image's colours, with its `ground` at 0 and `span` as 1."""
        other, weights = copy.copy(self), self._components[channel]
        other._components = weights[None] / span
        black = self._black + ground * weights / (weights @ weights)
        other._center_on(black, holds=False)  # most often, only a patch of it is seen
        return other

    def view(self, zoom: float) -> View:
        """Return the image in square pixels, `zoom` times as fine; planes stay."""
        *planes, height, width = self.image.shape
        zooms = zoom * self._aspect ** np.array([0.5, -0.5])
        sides = np.rint(zooms * (height, width)).clip(1).astype(int).tolist()
        return View(self.image, self._read, (*planes, *sides), self.image.shape)

    def volume(self, zoom: float, spacing: float) -> View:
        """Return a stack in cubes, of which each axis has an even number."""
        view = self.view(zoom)
        depth, height, width = view.shape
        sides = np.array([depth * min(zoom * spacing, _WIDEST_STEP), height, width])
        shape = 2 * np.rint(sides / 2).clip(1).astype(int)
        return view._replace(shape=tuple(shape.tolist()))

    def clear_gaps(self, numbers: Array, window: Window) -> None:
        """Put 0 where a window of the image, which has been viewed, holds no data."""
        if self._has_gaps:
            missing = missing_in(self.image, window, self.image.shape)
            if missing is not None:
                numbers[missing] = 0

    def _center_on(self, black: Array, holds: bool = True) -> None:
        self._black = black
        self._held: Channels | None = None
        if holds and np.prod(self.image.shape) * self.n_channels <= _HELD_VALUES:
            self._held = self._read(whole(self.image.shape))  # it is seen several times

    def _read(self, window: Window) -> Channels:
        if self._held is not None:
            values, gaps = self._held
            return Channels(values[:, *window], None if gaps is None else gaps[window])
        channels = read_channels(self.image, window, self._black, self._components)
        self._has_gaps |= channels.missing is not None
        return channels


def plain_mixture(n_bands: int) -> Array:
    """Return the (n_bands, 3) way to colours: three bands as such, others as grey."""
    mixture = np.eye(3) if n_bands == 3 else np.full((n_bands, 3), 1 / n_bands)
    return mixture.astype(np.float32)
