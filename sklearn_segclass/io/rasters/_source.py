"""The gate for one image: a reference to it, with the rules by which it is read."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from sklearn_segclass._core.typing import Array, Shape
from sklearn_segclass.io.rasters._arrays import ArrayRaster, check_type
from sklearn_segclass.io.rasters._axes import (
    Layout,
)
from sklearn_segclass.io.rasters._extent import Extent, extent_of, kind_of
from sklearn_segclass.io.rasters._former import FormerImage, read_former_tags
from sklearn_segclass.io.rasters._levels import BYTES, choose_scale, unclipped
from sklearn_segclass.io.rasters._limits import check_whole
from sklearn_segclass.io.rasters._names import Reference, name_of
from sklearn_segclass.io.rasters._opening import Data, held, opened
from sklearn_segclass.io.rasters._pictures import PictureRaster
from sklearn_segclass.io.rasters._reading import Reading
from sklearn_segclass.io.rasters._rgb import check_colors, to_rgb, visible_pixels
from sklearn_segclass.io.rasters._samples import OpenImage, Samples
from sklearn_segclass.io.rasters._shown import ColorImage, ShownImage
from sklearn_segclass.io.rasters._vrt import files_of


def read_image(
    image: Any,
    *,
    upright: bool = True,
    bands: Sequence[int | str] | None = None,
    axes: str | None = None,
) -> Array:
    """Return an image as the steps that work on colour see it.

    Parameters
    ----------
    image : path, open file, PIL image or array-like
        An array is ``(H, W)`` or ``(H, W, n_bands)``, of any real type and range.
    upright : bool, default=True
        Apply a file's orientation tag, as a viewer does.
    bands : sequence of int or str, or None, default=None
        Which bands, from 0 or by name, are red, green and blue. Needed for more than
        three.
    axes : str or None, default=None
        One letter for each axis, as in "ZYX" or "TCYX", where the image does not name
        them: T is time, Z depth and C channels.

    Returns
    -------
    uint8 ndarray of shape (H, W, 3)
        RGB, with white behind transparent pixels. Any axes T and Z come first.

    Examples
    --------
    >>> from sklearn_segclass import read_image
    >>> read_image([[0.0, 1.0]]).tolist()
    [[[0, 0, 0], [255, 255, 255]]]
    """
    source = Source.of(image, reading=Reading(upright, bands, axes=axes))
    return np.array(source.rgb(), order="C")


def read_samples(
    image: Any,
    *,
    upright: bool = True,
    bands: Sequence[int | str] | None = None,
    axes: str | None = None,
) -> Samples:
    """Return an image's measurements, and which pixels hold no data.

    They are the stored values, with any scale and offset that the file states.
    The parameters are :func:`read_image`'s, but `bands` may name any number.

    Returns
    -------
    Samples
        A named tuple of ``bands``, ``missing`` and ``opacity``. Any axes T and Z come
        first in each, in that order.

    Examples
    --------
    >>> from sklearn_segclass import read_samples
    >>> samples = read_samples([[1500.0, float("nan")]])
    >>> samples.bands.shape, samples.missing.tolist()
    ((1, 2, 1), [[False, True]])
    """
    return Source.of(image, reading=Reading(upright, bands, axes=axes)).read()


class Header(NamedTuple):
    """What the checks before a fit ask of each image, several times over."""

    shape: Shape
    dtype: np.dtype[Any]
    names_bands: bool


@dataclass(frozen=True, eq=False)
class Source:
    """A reference to an image: a path, a file's content, or a checked array."""

    data: Data
    name: str
    reading: Reading

    @classmethod
    def of(
        cls, image: Any, name: str = "the image", reading: Reading | None = None
    ) -> Self:
        """Check what can be checked without opening a file."""
        name = name_of(image, name)
        reading = reading or Reading()
        data = held(image, name, reading.picking(name))
        if isinstance(data, ArrayRaster):
            check_type(data.dtype, name)
        return cls(data, name, reading)

    def with_reading(self, **changes: Any) -> Self:
        """Return the same image, with some fields of its `reading` changed."""
        return replace(self, reading=replace(self.reading, **changes))

    @contextlib.contextmanager
    def open(self, shown: bool = False) -> Iterator[OpenImage]:
        """Read the header, so that windows can be read.

        They hold measurements or, if `shown`, what the 8-bit view is made from.
        """
        reading, picking = self.reading, self.reading.picking(self.name)
        with opened(
            self.data, self.name, is_former=reading.is_former, picking=picking
        ) as raster:
            if not isinstance(raster, PictureRaster):  # which would be decoded to tell
                check_type(raster.dtype, self.name)
            if reading.is_former:
                read_former_tags(raster)
            yield _kind_of_image(reading, shown)(raster, self.name, reading)

    def files(self) -> list[str]:
        """Return the path, and then those of its sidecars and of a VRT's sources.

        An image that is in memory has none. One of several files can be read only by
        its path, and not from its content.
        """
        if isinstance(self.data, Reference):
            return [file for path in self.data.paths for file in files_of(path, path)]
        return files_of(self.data, self.name) if isinstance(self.data, str) else []

    @cached_property
    def layout(self) -> Layout | None:
        """The stored axes, unless the format holds only planes. It decodes nothing."""
        with self.open() as image:
            return image.raster.layout

    @cached_property
    def header(self) -> Header:
        """What the image said of itself when it was first asked."""
        with self.open() as image:
            return Header(image.shape, image.dtype, bool(image.raster.band_names))

    @property
    def is_stack(self) -> bool:
        """Whether it has several planes."""
        return self.layout is not None and self.layout.length("Z") > 1

    def frames(self) -> list[Self]:
        """Return each time point of a series; any other image is its only one."""
        n_frames = self.layout and self.layout.n_frames
        if n_frames is None or self.reading.frame is not None:
            return [self]
        return [self.with_reading(frame=frame) for frame in range(n_frames)]

    def shape(self) -> Shape:
        """Return the height and width; in a stack, the depth comes before them."""
        return self.header.shape

    def read(self, shown: bool = False) -> Samples:
        """Return all samples. Those of a whole series have time as their first axis."""
        with self.open(shown) as image:
            if image.n_frames is None or image.frame is not None:
                return image.read()
            n_bytes = image.n_samples * image.dtype.itemsize
            check_whole((image.n_frames, *image.shape), self.name, n_bytes)
        return _stacked([frame.read(shown) for frame in self.frames()])

    def rgb(self) -> Array:
        """Return the (H, W, 3) 8-bit view. It may share memory with the source."""
        samples = self.read(shown=True)
        check_colors(samples, self.name, self.reading.fills_missing)
        return self.colors_of(samples)

    def colors_of(self, shown: Samples) -> Array:
        """Return the (h, w, 3) bytes that some of the image's samples show."""
        if kind_of(shown.bands.dtype) is None:
            return to_rgb(shown, BYTES)
        pixels = visible_pixels(shown)
        scale = choose_scale(pixels, self.reading.levels, self.name)
        if not self.reading.is_former:
            scale = unclipped(scale, pixels)
        return to_rgb(shown, scale)

    def extent(self) -> Extent | None:
        """Return the values that the RGB view must span; None if they are bytes."""
        with self.open(shown=True) as image:
            if kind_of(image.dtype) is None:
                return None
            samples = image.read()
        check_colors(samples, self.name, self.reading.fills_missing)
        pixels = visible_pixels(samples)
        return extent_of(pixels) if len(pixels) else None


def _stacked(frames: list[Samples]) -> Samples:
    bands, missing, opacity = zip(*frames, strict=True)

    def stacked(maps: Sequence[Array | None], usual: np.generic) -> Array | None:
        if all(own is None for own in maps):
            return None
        blank = np.broadcast_to(usual, bands[0].shape[:-1])
        return np.stack([blank if own is None else own for own in maps])

    return Samples(
        np.stack(bands), stacked(missing, np.False_), stacked(opacity, np.uint8(255))
    )


def _kind_of_image(reading: Reading, shown: bool) -> type[OpenImage]:
    if reading.is_former:
        return FormerImage
    if shown:
        return ShownImage
    return ColorImage if reading.expects_color else OpenImage
