"""An image as it is shown: plane by plane, and band by band."""

import functools
import math
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.typing import Array
from sklearn_segclass.grid.windows import whole
from sklearn_segclass.io import Samples, Source
from sklearn_segclass.io.rasters import MAX_BYTES
from sklearn_segclass.painting._sliced import Sliced, as_slice

MAX_SIDE = 16_384  # of the largest texture on most graphics cards
_MOST_SHOWN_BANDS = 12
_KEPT_BYTES = 2**28  # of planes that were shown, besides the last one
_SAMPLE_SIDE, _LIMITS = 512, (0.1, 99.9)  # for the contrast; percentiles


class Picture:
    """A plane, a stack, or a series of either. Making one reads only the header.

    Attributes
    ----------
    frames : list of Source
        One for each time point, or just the image.
    shape, axes
        Those of the image's mask: from (Y, X) to (T, Z, Y, X).
    n_time_axes : {0, 1}
    """

    def __init__(self, source: Source) -> None:
        self.source, self.frames = source, source.frames()
        with source.open(shown=True) as image:
            times = () if image.n_frames is None else (image.n_frames,)
            self.shape = *times, *image.shape
            self.axes = "T" * len(times) + "ZYX"[-len(image.shape) :]
            self.n_bands, self.dtype = image.n_bands, image.dtype
            self._band_names = image.band_names
        self.n_time_axes = len(times)
        n_bytes = math.prod(self.shape[-2:]) * self.n_bands * self.dtype.itemsize
        if max(self.shape[-2:]) > MAX_SIDE or n_bytes > MAX_BYTES:
            raise ValueError(
                f"{source.name} is past the window's limit of {MAX_SIDE:,} pixels a "
                f"side and {MAX_BYTES:,} bytes a plane. Paint on parts of it; the "
                "model can then label all of it."
            )
        self.plane = functools.lru_cache(_KEPT_BYTES // n_bytes + 1)(self._read_plane)

    def times(self) -> list[tuple[int, ...]]:
        """Return the index of each frame in the mask; of a single image, just ()."""
        return list(np.ndindex(self.shape[: self.n_time_axes]))

    def frame_at(self, index: Sequence[int]) -> Source:
        """Return the frame in which an index of the mask lies."""
        return self.frames[index[0] if self.n_time_axes else 0]

    def first_plane(self) -> tuple[int, ...]:
        """Return the plane to show first: the middle one of the first frame."""
        sides = self.shape[self.n_time_axes : -2]
        return (0,) * self.n_time_axes + tuple(side // 2 for side in sides)

    def channels(self) -> list["Channel"]:
        """Return the layers that show it: one in colour, or one for each band."""
        bands, missing, _ = self.plane(self.first_plane())
        step = math.ceil(max(self.shape[-2:]) / _SAMPLE_SIDE)
        sample = bands[::step, ::step]
        if missing is not None:
            sample = sample[~missing[::step, ::step]]
        if self.n_bands == 3 and self.dtype == np.uint8:
            limits = 0, _limits_of(sample)[1]
            return [Channel("image", _Bands(self, slice(None)), limits)]
        names = self._band_names or [f"band {i + 1}" for i in range(self.n_bands)]
        if self.n_bands == 1:
            names = ["image"]
        return [
            Channel(name, _Bands(self, band), _limits_of(sample[..., band]))
            for band, name in enumerate(names[:_MOST_SHOWN_BANDS])
        ]

    def _read_plane(self, index: tuple[int, ...]) -> Samples:
        depth = [slice(z, z + 1) for z in index[self.n_time_axes :]]
        with self.frame_at(index).open(shown=True) as image:
            samples = image.read((*depth, *whole(self.shape[-2:])))
        if not depth:
            return samples
        missing = None if samples.missing is None else samples.missing[0]
        return Samples(samples.bands[0], missing)


class Channel(NamedTuple):
    """One band or three colours, with the values that are shown as black and white."""

    name: str
    values: Sliced
    limits: tuple[float, float]


class _Bands(Sliced):
    """One band of a picture, or all of them along a last axis."""

    def __init__(self, picture: Picture, bands: int | slice) -> None:
        self._picture, self._bands, self.dtype = picture, bands, picture.dtype
        last = (picture.n_bands,) if isinstance(bands, slice) else ()
        self.shape = *picture.shape, *last

    def read(self, spans: Sequence[range]) -> Array:
        n_outer = len(self._picture.shape) - 2
        inner = tuple(map(as_slice, spans[n_outer:]))
        values = np.empty([len(span) for span in spans], self.dtype)
        places = np.ndindex(values.shape[:n_outer])
        for place, index in zip(places, product(*spans[:n_outer]), strict=True):
            values[place] = self._picture.plane(index).bands[..., self._bands][inner]
        return values


def _limits_of(sample: Array) -> tuple[float, float]:
    """Return the values to show as black and as white. They always differ."""
    if not sample.size:
        return 0, 1
    low, high = np.percentile(sample, _LIMITS).tolist()
    if low == high:
        low, high = float(sample.min()), float(sample.max())
    if low == high:
        high += max(abs(low), 1)
    return low, high
