"""The pixels that the steps work on: an image's own, or what a step made of them."""

from functools import cached_property
from typing import Any, Self

import numpy as np

from sklearn_segclass._core.typing import Array, Shape
from sklearn_segclass.grid.shrink import shrink_bands, shrink_by_area, shrink_missing
from sklearn_segclass.image._original import Original
from sklearn_segclass.io import Reading, Samples, Source
from sklearn_segclass.io.rasters import Alpha, ArrayRaster, PixelSize, check_whole


class WorkingImage:
    """What all records of one image share. Each part is made when it is asked for.

    Parameters
    ----------
    original : Original
    shape : (int, int)
    held : Samples or None
        The measurements, if they need not be read from the original.
    colors : uint8 ndarray of shape (h, w, 3) or None
        The RGB view, if it has been made.
    is_filtered : bool
        Whether `colors` have taken the place of the original's bands.
    """

    def __init__(
        self,
        original: Original,
        shape: Shape,
        held: Samples | None = None,
        colors: Array | None = None,
        is_filtered: bool = False,
    ) -> None:
        self.original = original
        self.shape = shape
        self.is_filtered = is_filtered
        self._held = held
        self._colors = colors

    @classmethod
    def of(cls, source: Source) -> Self:
        """Start from an image as it is."""
        with source.open(shown=True) as image:
            original = Original(source, image)
            views = original.hold(image)
        if views is None:
            return cls(original, original.shape)
        measured, shown = views
        colors = None
        # Learnt levels may not suit the image, and the step that reads it says so.
        if original.has_color and (source.reading.levels or shown is not measured):
            colors = original.colors_of(shown)
        return cls(original, original.shape, measured, colors)

    def __getstate__(self) -> dict[str, Any]:
        made_on_demand = "image", "missing", "_small_samples"
        return {k: v for k, v in vars(self).items() if k not in made_on_demand}

    @property
    def is_shrunk(self) -> bool:
        """Whether it is smaller than the original."""
        return self.shape != self.original.shape

    @property
    def has_color(self) -> bool:
        """Whether there is an `image`."""
        return self._colors is not None or self.original.has_color

    @cached_property
    def image(self) -> Array:
        """The (h, w, 3) bytes."""
        if self._colors is not None:
            return self._colors
        if self._held and self.original.has_one_view:
            return self.original.colors_of(self._held)
        return self.original.colors_of(self.original.read(shown=True))

    @cached_property
    def missing(self) -> Array | None:
        """The (h, w) pixels that hold no data, if there are any."""
        return shrink_missing(self.original.missing, self.shape)

    @property
    def bands(self) -> Array:
        """The (h, w, n_bands) values. Those of a scene's file are read each time."""
        if self.is_filtered:
            return self.image
        if self._held:
            return self._held.bands
        if self.is_shrunk:
            return self._small_samples.bands
        return np.require(self.original.read().bands, requirements="O")

    @property
    def band_names(self) -> tuple[str, ...] | None:
        """The names of the `bands`, if they have any."""
        return None if self.is_filtered else self.original.band_names

    @property
    def pixel_size(self) -> PixelSize | None:
        """The size of one of these pixels, if it is known."""
        size = self.original.pixel_size
        if size is None or not self.is_shrunk:
            return size
        down, across = np.divide(self.original.shape, self.shape).tolist()
        return size._replace(height=size.height * down, width=size.width * across)

    def as_source(self) -> Source:
        """Return the original's source, or else one of what has taken its place."""
        source = self.original.source
        if not (self.is_filtered or self.is_shrunk):
            self.original.check_unchanged()
            return source
        values, absent = self.bands, self._absent()
        if absent is not None:
            mask = np.broadcast_to(absent[..., None], values.shape)
            values = np.ma.masked_array(values, mask)
        raster = ArrayRaster(values, source.name)
        if not self.original.is_photo:
            raster.alpha = Alpha.NO
        raster.band_names = self.band_names
        raster.is_calibrated = self.original.is_calibrated and not self.is_filtered
        reading = Reading(
            levels=source.reading.levels,
            fills_missing=source.reading.fills_missing,
            pixel_size=self.pixel_size,
            is_former=source.reading.is_former,
        )
        return Source(raster, source.name, reading)

    def filtered(self, colors: Array) -> "WorkingImage":
        """Put (h, w, 3) bytes in the place of all bands."""
        return WorkingImage(self.original, colors.shape[:2], None, colors, True)

    def shrunk(self, shape: Shape) -> "WorkingImage":
        """Return a smaller one, with the same bands."""
        check_whole(self.shape, self.original.source.name)
        if not self.has_color:
            return WorkingImage(self.original, shape)
        colors = shrink_by_area(self.image, shape)
        is_plain_rgb = self._held is not None and self._held.bands is self.image
        held = Samples(colors) if is_plain_rgb else None
        return WorkingImage(self.original, shape, held, colors, self.is_filtered)

    @cached_property
    def _small_samples(self) -> Samples:
        samples = self.original.read()
        absent = samples.absent()
        bands = shrink_bands(samples.bands, absent, self.shape)
        return Samples(bands, shrink_missing(absent, self.shape))

    def _absent(self) -> Array | None:
        """Return the (h, w) pixels that are missing or clear, after a change."""
        if self._held:
            return None
        if self.is_filtered:
            return shrink_missing(self.original.read().absent(), self.shape)
        return self._small_samples.missing
