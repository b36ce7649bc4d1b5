"""An image as the pixel labeler sees it: read by slabs, and described on demand."""

import math
from functools import cached_property, partial
from typing import NamedTuple

from sklearn_segclass._core.typing import Array, Shape, Window
from sklearn_segclass.features._exposure import Exposure, Spread
from sklearn_segclass.features._memory import ImageMemory
from sklearn_segclass.features._pixels import PixelDescriber, PixelFeatures
from sklearn_segclass.features._slabs import Slab, SlabReader
from sklearn_segclass.features._spread import measure_spread
from sklearn_segclass.features._view import View, missing_in, planes_per_step, shape_at
from sklearn_segclass.grid.resampling import Resampling
from sklearn_segclass.grid.windows import shape_of
from sklearn_segclass.image import Cache
from sklearn_segclass.image._fingerprint import fingerprint
from sklearn_segclass.labeling.pixels._copies import Change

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
        image, (bank, _, plane_step, _) = memory.image, optics.describer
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
        is_kept = is_kept and self.optics.can_keep(math.prod(shape_of(window)))
        key = self.key(window) if is_kept else None
        if cache is None or key is None:
            return Piece(self.optics, read(), None)
        return Piece(self.optics, cache.remember(read, "slab", key), key)

    @cached_property
    def _settings(self) -> bytes | None:
        return fingerprint(
            self.optics.describer, self._levels, self.view.shape, self.step
        )


class Piece:
    """A slab, whose planes are described when they are asked for.

    It holds no open file, so it can be sent to a worker.
    """

    def __init__(
        self,
        optics: Optics,
        slab: Slab,
        key: bytes | None,
        change: Change | None = None,
    ) -> None:
        self.optics, self.slab, self._key, self.change = optics, slab, key, change

    def changed(self, change: Change) -> "Piece":
        """Return a piece whose features are those of the changed slab."""
        return Piece(self.optics, self.slab, self._key, change)

    def features(self, z: int, window: Window) -> PixelFeatures:
        """Describe a window of one plane."""
        cache = self.optics.cache
        if cache is None or self._key is None:
            return self.optics.describer.describe(self._seen, z, window)

        def describe() -> PixelFeatures:
            features = self.optics.describer.describe(self._seen, z, window)
            return features.finished() if self.optics.is_live else features

        inputs = self._key, self.change, z, window, self.optics.is_live
        return cache.remember(describe, "pixel features", *inputs)

    @cached_property
    def _seen(self) -> Slab:
        return self.slab if self.change is None else self.change.apply(self.slab)


def missing_pixels(memory: ImageMemory, window: Window, shape: Shape) -> Array | None:
    """Return which pixels hold no data, if any, in a window of a grid of `shape`."""
    find = partial(missing_in, memory.image, window, shape)
    own = Resampling(memory.image.shape, shape).needs(window)
    return memory.remember(find, [own], "missing pixels", window, shape)
