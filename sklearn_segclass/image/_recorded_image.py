"""What a record tells of its image, whatever its regions."""

from typing import Any, TypeVar

from sklearn_segclass._core.typing import Array, Shape
from sklearn_segclass._core.validation import sealed
from sklearn_segclass.image._working import WorkingImage
from sklearn_segclass.io import Source
from sklearn_segclass.io.geo import Place
from sklearn_segclass.io.rasters import PixelSize

_Part = TypeVar("_Part")


class RecordedImage:
    """The base of `Segmentation`: the image that was passed, and its working copy."""

    _pixels: WorkingImage

    @property
    def source(self) -> Source:
        """Where the image came from, and how it is read."""
        return self._pixels.original.source

    @property
    def name(self) -> str:
        """What messages call the image: its path, or its place in the batch."""
        return self.source.name

    @property
    def shape(self) -> Shape:
        """The height and width of the image passed, and so of :attr:`labels`."""
        return self._pixels.original.shape

    @property
    def working_shape(self) -> Shape:
        """The height and width at which the steps work."""
        return self._pixels.shape

    @property
    def working_source(self) -> Source:
        """The working image, to be read by windows.

        It is :attr:`source` itself, unless a step has shrunk or filtered the image.
        """
        return self._pixels.as_source()

    @property
    def bands(self) -> Array:
        """The (h, w, n_bands) values at working size, in their own type."""
        return sealed(self._pixels.bands)

    @property
    def n_bands(self) -> int:
        """The number of :attr:`bands`."""
        return 3 if self._pixels.is_filtered else self._pixels.original.n_bands

    @property
    def band_names(self) -> tuple[str, ...] | None:
        """The names of the :attr:`bands`, if the image gives them."""
        return self._pixels.band_names

    @property
    def missing(self) -> Array | None:
        """The (h, w) working pixels that hold no data, if there are any."""
        missing = self._pixels.missing
        return None if missing is None else sealed(missing)

    @property
    def pixel_size(self) -> PixelSize | None:
        """The size of a pixel of :attr:`labels`, if it is known."""
        return self._pixels.original.pixel_size

    @property
    def place(self) -> Place | None:
        """Where the image passed lies on the map, if it does."""
        return self._pixels.original.place

    @property
    def has_color(self) -> bool:
        """Whether there is an :attr:`image`: at most three bands, none missing."""
        return self._pixels.has_color

    @property
    def image(self) -> Array:
        """The uint8 (h, w, 3) colours at working size; an error if there are none."""
        self._require_plane()
        return sealed(self._pixels.image)

    def _require_plane(self) -> None:
        if len(self.shape) == 3:
            raise ValueError(f"{self.name} is a stack, and this needs a flat image.")

    def _blank(self) -> Array | None:
        """Return the missing working pixels, unless they have been filled in white."""
        return None if self._pixels.original.has_color else self._pixels.missing


def copy_with(part: _Part, **attributes: Any) -> _Part:
    """Return a shallow copy of a record, or of a part of one, with other attributes."""
    copy = object.__new__(type(part))
    vars(copy).update(vars(part), **attributes)
    return copy
