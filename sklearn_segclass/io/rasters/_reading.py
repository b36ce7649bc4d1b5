"""The rules by which an image is read."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from sklearn_segclass.io.rasters._axes import (
    Picking,
    UsersAxes,
    as_a_stack,
    check_axes,
)
from sklearn_segclass.io.rasters._band_names import check_bands
from sklearn_segclass.io.rasters._levels import Levels
from sklearn_segclass.io.rasters._pixel_size import PixelSize


@dataclass(frozen=True)
class Reading:
    """How an image is read. It is decided once, and travels with its source."""

    upright: bool = True
    bands: Sequence[int | str] | None = None
    levels: Levels = field(default_factory=dict)
    fills_missing: bool = False  # with white, for a caller who blanks them afterwards
    pixel_size: Any = None  # the user's, in place of the file's
    assumed_pixel_size: PixelSize | None = None  # for an image that states none
    expects_color: bool = False  # for a model of grey or RGB, which may get RGBA
    is_former: bool = False  # as for the models of formats 1 to 4
    axes: str | None = None  # the user's
    assumes_axes: bool = False  # they are only for an image that names none
    expects_stack: bool = False  # so three unnamed axes are Z, Y and X
    frame: int | None = None  # the time point, in a series
    series: int | str | None = None  # the image, in a file of several
    level: int = 0  # of a pyramid

    def __post_init__(self) -> None:
        if self.pixel_size is not None:
            object.__setattr__(self, "pixel_size", PixelSize.of(self.pixel_size))
        size = self.pixel_size or self.assumed_pixel_size
        if size and size.depth:
            object.__setattr__(self, "expects_stack", True)
        if self.bands is not None:
            object.__setattr__(self, "bands", check_bands(self.bands))
        if self.axes is not None:
            object.__setattr__(self, "axes", check_axes(self.axes))

    def picking(self, name: str) -> Picking:
        """Return the part of it that bears on the axes of the image with this name."""
        picking = Picking(None, self.frame, self.series, self.level)
        if self.axes:
            naming = UsersAxes(self.axes, name, overrules=not self.assumes_axes)
            return picking._replace(naming=naming)
        return picking._replace(naming=as_a_stack) if self.expects_stack else picking
