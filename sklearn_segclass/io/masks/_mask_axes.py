"""The axes of a mask, which are those of its image."""

from dataclasses import dataclass
from typing import Any

from sklearn_segclass._core.typing import Shape
from sklearn_segclass.io.rasters._axes import (
    UNNAMED,
    Layout,
    Naming,
    Picking,
    UsersAxes,
    check_axes,
    check_not_a_stack,
)
from sklearn_segclass.io.rasters._references import Joined
from sklearn_segclass.io.rasters._source import Source

MOST_SAMPLES = 4  # of a mask: red, green, blue and alpha


def is_single_plane(image: Source) -> bool:
    """Tell one plane from a stack, a series, and a frame of a series."""
    return image.layout is None or image.layout.is_single_plane


def check_single_plane(image: Source, name: str) -> None:
    """Refuse outlines on a stack or a series."""
    if not is_single_plane(image):
        raise ValueError(
            f"{name} holds outlines, which are read only on a single plane, but "
            f"{image.name} is a stack or a series. Give a mask with the same axes."
        )


def check_axes_are_named(image: Source, mask: Any) -> None:
    """Ask for the axes of an array that was read as bands, but whose mask is alike."""
    layout = image.layout
    if layout and layout.axes == "YXC" and getattr(mask, "shape", ()) == layout.lengths:
        check_not_a_stack(layout.lengths, image.name)


def picking_on(image: Source, mask: Any, name: str) -> tuple[Picking, int | None]:
    """Return how the mask of an image is read, and how many frames it must have."""
    check_axes_are_named(image, mask)
    layout = image.layout
    if layout is None or not {"T", "Z"} & set(layout.axes):
        return Picking(), None
    naming = _LikeImage(layout._replace(frame=None), image.name, name)
    is_joined = isinstance(mask, Joined)  # each of its files has only some of the axes
    return Picking(
        axes_by_shape if is_joined else naming, layout.frame
    ), layout.n_frames


def naming_without_image(axes: str | None, name: str) -> Naming:
    """Return how the axes of a mask are named, by the user's if there are any."""
    return axes_by_shape if axes is None else UsersAxes(check_axes(axes), name)


def axes_by_shape(stated: str, shape: Shape) -> str | None:
    """Name the axes of a mask that has no image. What cannot be colours is a stack."""
    if stated == UNNAMED + "YXS":
        return "ZYXS"
    if len(shape) != 3 or set(stated) & set("TZS"):
        return None
    n_samples = shape[stated.index("C")] if "C" in stated else shape[2]
    return "ZYX" if n_samples > MOST_SAMPLES else None


@dataclass(frozen=True)
class _LikeImage:
    """Names a mask's axes by their lengths, unless its own names fit.

    Those are often wrong: Fiji calls the planes of a new stack Z, and tifffile C.
    """

    image: Layout
    image_name: str
    name: str

    def __call__(self, stated: str, shape: Shape) -> str | None:
        as_stored = "".join(axis for axis in self.image.axes if axis in "TZYX")
        for axes in (stated, self._named(as_stored, shape), self._named("TZYX", shape)):
            if self._fits(Layout(axes, shape)):
                return axes
        if self.image.is_single_plane:
            return None
        axes = "".join(a for a in "TZYX" if a in "YX" or self.image.length(a) > 1)
        raise ValueError(
            f"{self.image_name} has shape {tuple(map(self.image.length, axes))} on the "
            f"axes {axes}, but {self.name} has shape {shape}. A mask has each of "
            "these axes and no channels; leave its other planes unlabelled."
        )

    def _named(self, order: str, shape: Shape) -> str:
        """Give the image's axes, in this order, to those of their lengths."""
        waiting = [a for a in order if a in "YX" or self.image.length(a) > 1]
        axes = ""
        for length in shape:
            if waiting and length == self.image.length(waiting[0]):
                axes += waiting.pop(0)
            else:
                axes += UNNAMED if waiting else "S"
        return axes

    def _fits(self, mask: Layout) -> bool:
        is_alike = all(mask.length(axis) == self.image.length(axis) for axis in "TZYX")
        has_no_more = mask.length(UNNAMED + "C") == 1
        return is_alike and has_no_more and mask.length("S") <= MOST_SAMPLES
