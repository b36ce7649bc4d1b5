"""An image as the pixel labeler sees it: read by slabs, and described on demand."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

from sklearn_segclass._core.typing import Array, Shape, Window
from sklearn_segclass.features import (
    Exposure,
    ImageMemory,
    PixelDescriber,
    PixelFeatures,
    Slab,
    SlabReader,
    Spread,
    View,
    measure_spread,
    missing_in,
    planes_per_step,
    shape_at,
)
from sklearn_segclass.grid.resampling import Resampling
from sklearn_segclass.grid.windows import shape_of
from sklearn_segclass.image import Cache, fingerprint, remembered
from sklearn_segclass.labeling.pixels._copies import Change

_Value = TypeVar("_Value")
_COARSE_VALUES = 7  # about how many a pixel has, counting each map by its stride
_CACHE_SHARE = 0.25  # that the features of one job may take, or they would flush it


class Optics(NamedTuple):
    """How all images are brought to one scale and described, and what is kept of that.

    Attributes
    ----------
    describer : PixelDescriber
    exposure : Exposure or None
        How values are levelled, if they are.
    pixel_size : ndarray of shape (2,) or None
    cache : Cache or None
    is_live : bool
        Whether the same features will be used after each stroke, so that those at full
        size are worth keeping too.
    """

    describer: PixelDescriber
    exposure: Exposure | None
    pixel_size: Array | None
    cache: Cache | None = None
    is_live: bool = False

    def can_keep(self, n_pixels: float) -> bool:
        """Tell whether the cache has room for the features of so many pixels."""
        n_values = _COARSE_VALUES + self.describer.n_fine * self.is_live
        room = _CACHE_SHARE * self.cache.max_bytes if self.cache else 0
        return 4 * n_values * n_pixels <= room


class Look:
    """One open image, seen through the optics."""

    def __init__(
        self,
        optics: Optics,
        memory: ImageMemory,
        shape: Shape,
        spread: Spread | None = None,
    ) -> None:
        """Take the `shape` of the user's image, and its `spread` if that is known."""
        self.optics, self.memory = optics, memory
        image = memory.image
        bank, plane_step = optics.describer.bank, optics.describer.plane_step
        self._levels, self.step = None, 1.0
        if optics.exposure is not None:
            spread = spread or measure_spread(image, len(bank.mean_), memory)
            self._levels = spread and optics.exposure.levels(spread)
        if plane_step is not None:
            self.step = planes_per_step(image, optics.pixel_size, plane_step)
        read = partial(bank.read, image, levels=self._levels)
        self.view = View(image, read, shape_at(image, optics.pixel_size), shape)
        self._reader = SlabReader(self.view, optics.describer.volume_filters, self.step)

    def key(self, window: Window) -> bytes | None:
        """Return what stands for the features of a window of the model's grid."""
        to_model = Resampling(self.view.image.shape, self.view.shape)
        content = self.memory.digest([to_model.needs(self._reader.needs(window))])
        return fingerprint(content, window, self._settings)

    def piece(self, window: Window, is_kept: bool = True) -> "Piece":
        """Read a window of the model's grid, and keep it if the cache has room."""
        read, cache = partial(self._reader.read, window), self.optics.cache
        key = None if cache is None else self.key(window)
        is_kept = is_kept and self.optics.can_keep(math.prod(shape_of(window)))
        if key is None or not is_kept:
            return Piece(self.optics, read(), key, is_kept=False)
        return Piece(self.optics, remembered(cache, read, "slab", key), key, is_kept)

    @cached_property
    def _settings(self) -> bytes | None:
        return fingerprint(
            self.optics.describer, self._levels, self.view.shape, self.step
        )


@dataclass(eq=False)
class Piece:
    """A slab, whose planes are described when they are asked for.

    It holds no open file, so it can be sent to a worker.

    Attributes
    ----------
    optics : Optics
    slab : Slab
    key : bytes or None
        What stands for it in the cache.
    is_kept : bool
        Whether its features go there.
    change : Change or None
        What is done to the slab before it is described.
    """

    optics: Optics
    slab: Slab
    key: bytes | None
    is_kept: bool
    change: Change | None = None

    def remember(self, compute: Callable[[], _Value], *inputs: Any) -> _Value:
        """Return ``compute()``, which depends only on the features and `inputs`."""
        cache = self.optics.cache if self.key else None
        return remembered(cache, compute, self.key, self.change, *inputs)

    def features(self, z: int, window: Window) -> PixelFeatures:
        """Describe a window of one plane."""
        if not self.is_kept:
            return self.optics.describer.describe(self._seen, z, window)

        def describe() -> PixelFeatures:
            features = self.optics.describer.describe(self._seen, z, window)
            return features.finished() if self.optics.is_live else features

        return self.remember(describe, "features", z, window, self.optics.is_live)

    @cached_property
    def _seen(self) -> Slab:
        return self.slab if self.change is None else self.change.apply(self.slab)


def missing_pixels(memory: ImageMemory, window: Window, shape: Shape) -> Array | None:
    """Return which pixels hold no data, if any, in a window of a grid of `shape`."""
    find = partial(missing_in, memory.image, window, shape)
    own = Resampling(memory.image.shape, shape).needs(window)
    return memory.remember(find, [own], "missing pixels", window, shape)
