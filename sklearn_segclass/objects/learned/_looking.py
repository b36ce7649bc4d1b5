"""Showing the network a window of an image, at any zoom."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.features import Backbone
from sklearn_segclass.features._bands import Channels, read_channels
from sklearn_segclass.features._exposure import Levels
from sklearn_segclass.features._spread import measure_spread
from sklearn_segclass.features._view import View
from sklearn_segclass.grid.windows import whole
from sklearn_segclass.io.rasters._samples import OpenImage
from sklearn_segclass.objects.learned._flows import INSIDE, Objects, follow_flows

STRIDE = 16  # of the network's coarsest maps
_HELD_VALUES = 2**23
_DIMMING = 100  # of an image that shows only noise and uneven light
_LEAST_CONTRAST = 30  # times the noise, so that a blank field is not blown up


class Sight(NamedTuple):
    """What the network makes of a window of its own grid."""

    objects: Objects
    logits: Array  # (h, w), of the foreground

    @classmethod
    def of(cls, network: Backbone, colors: Array) -> "Sight":
        """Look at (3, h, w) levelled colours."""
        _, height, width = colors.shape
        padding = (0, 0), (0, -height % STRIDE), (0, -width % STRIDE)
        fields = network.run(np.pad(colors, padding))["fields"][:, :height, :width]
        return cls(follow_flows(fields), fields[INSIDE])


class Subject(NamedTuple):
    """An open image, and the means to read its levelled and mixed bands."""

    image: OpenImage
    read: Callable[[Window], Channels]
    aspect: float  # a pixel's height over its width

    @classmethod
    def of(cls, image: OpenImage, mixture: Array | None) -> "Subject":
        """Centre each band on its median, and scale it to a range of 1."""
        if mixture is None:
            mixture = plain_mixture(image.n_bands)
        spread = measure_spread(image, len(mixture))
        levels = Levels(np.zeros(len(mixture)), np.ones(len(mixture)))
        if spread is not None:
            span = np.maximum(spread.high - spread.low, _LEAST_CONTRAST * spread.noise)
            # From afar, the bright middle of an empty field would look like an object.
            span *= 1 + _DIMMING * spread.blankness().min()
            levels = Levels(spread.middle, np.where(span > 0, span, np.inf))
        components = mixture.T / levels.span
        read = partial(read_channels, image, mean=levels.black, components=components)
        if np.prod(image.shape) * len(components) <= _HELD_VALUES:
            read = partial(
                _part_of, read(whole(image.shape))
            )  # it is seen several times
        size = image.pixel_size
        return cls(image, read, size.height / size.width if size else 1)

    def view(self, zoom: float) -> View:
        """Return the image on a grid of square pixels, `zoom` times as fine."""
        zooms = zoom * self.aspect ** np.array([0.5, -0.5])
        height, width = np.rint(zooms * self.image.shape).clip(1).astype(int).tolist()
        return View(self.image, self.read, (height, width), self.image.shape)

    def look(self, network: Backbone, zoom: float, window: Window) -> Sight:
        """Run the network on a window of that grid."""
        return Sight.of(network, self.view(zoom).read(window).values)


def _part_of(channels: Channels, window: Window) -> Channels:
    values, missing = channels
    return Channels(values[:, *window], None if missing is None else missing[window])


def plain_mixture(n_bands: int) -> Array:
    """Return the (n_bands, 3) way to colours: three bands as such, others as grey."""
    mixture = np.eye(3) if n_bands == 3 else np.full((n_bands, 3), 1 / n_bands)
    return mixture.astype(np.float32)
