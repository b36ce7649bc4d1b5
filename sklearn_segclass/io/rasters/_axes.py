"""What the axes of stored values mean, and the way from them to space and bands."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from sklearn_segclass._core.typing import Array, Shape, Window
from sklearn_segclass.io.rasters._limits import check_extent

UNNAMED = "Q"
_BANDS = "CS"  # channels, and the samples of a colour
_MOST_LISTED = 6
_MOST_COLORS = 4  # with alpha
_MOST_UNNAMED_BANDS = 32
_KNOWN = "TZYX" + _BANDS

# Given the axes that a container states and their lengths, it may name them otherwise.
Naming = Callable[[str, Shape], str | None]


def check_axes(axes: Any) -> str:
    """Return a user's axes in capitals."""
    letters = axes.upper() if isinstance(axes, str) else ""
    is_once_each = len(set(letters)) == len(letters)
    if not is_once_each or not set("YX") <= set(letters) <= set(_KNOWN):
        raise ValueError(
            "axes must have one letter for each axis: Y and X, and any of T for time, "
            f"Z for depth and C for channels, as in 'ZYX' or 'TCYX'; got {axes!r}."
        )
    return letters


@dataclass(frozen=True)
class UsersAxes:
    """The `Naming` by a user's axes.

    A file that names its axes keeps them if it has another number of them, or if the
    user's only stand in.
    """

    axes: str
    name: str
    overrules: bool = True

    def __call__(self, stated: str, shape: Shape) -> str | None:
        axes, is_named = self.axes, UNNAMED not in stated
        if stated.endswith("S") and axes[-1] not in _BANDS:
            axes += "S"  # the colours of each page go without saying
        if len(axes) == len(shape) and (self.overrules or not is_named):
            return axes
        if is_named:
            return None
        if len(axes) == len(shape) - shape.count(1):
            letters = iter(axes)
            return "".join(next(letters) if n > 1 else UNNAMED for n in shape)
        raise ValueError(
            f"{self.name} has shape {shape}, but axes={self.axes!r} names "
            f"{len(self.axes)} axes. Give one letter for each, with axes or --axes."
        )


def as_a_stack(stated: str, shape: Shape) -> str | None:
    """The `Naming` for a user who gave three lengths of a voxel, but no axes."""
    is_unnamed = stated in (3 * UNNAMED, UNNAMED + "YX", "SYX")
    return "ZYX" if is_unnamed and shape[-1] > _MOST_COLORS else None


def ends_in_bands(shape: Shape) -> bool:
    """Tell whether the last of three unnamed axes is too short to be a width."""
    return shape[-1] <= min(_MOST_UNNAMED_BANDS, min(shape[:2]) // 2)


def check_not_a_stack(shape: Shape, name: str) -> None:
    """Ask for the axes of an array whose last may be the width of its planes."""
    if len(shape) == 3 and shape[-1] > max(_MOST_COLORS, min(shape[:2]) // 2):
        raise ValueError(
            f"{name} has shape {shape}, and does not say what its axes are. Give "
            "axes='ZYX' for a stack, 'TYX' for a series, or 'CYX' or 'YXC' for bands."
        )


class Picking(NamedTuple):
    """How a container's axes are named, and which of its images is read."""

    naming: Naming | None = None
    frame: int | None = None
    series: int | str | None = None
    level: int = 0

    def series_among(self, names: Sequence[str], name: str) -> int:
        """Return the index of the chosen series, among those of the file `name`."""
        if isinstance(self.series, str):
            found = [k for k, own in enumerate(names) if own == self.series]
        else:
            found = [k for k in range(len(names)) if self.series in (k, None)]
        if len(found) == 1:
            return found[0]
        if len(names) == 1:
            raise ValueError(f"{name} holds only one image, so it lacks that series.")
        listed = ", ".join(repr(own) for own in names[:_MOST_LISTED] if own)
        examples = f", such as {listed}" if listed else ""
        raise ValueError(
            f"{name} is a multi-page file of {len(names)} images{examples}. Choose one "
            "by name or number: ImageFile(path, series=0) counts from 0, and the "
            "command's --series from 1."
        )

    def level_among(self, n_levels: int, name: str) -> int:
        """Return the chosen level, among so many of the file `name`."""
        if self.level >= n_levels:
            raise ValueError(
                f"{name} has no level {self.level}; its last is {n_levels - 1}."
            )
        return self.level

    def check_single(self, name: str) -> None:
        """Refuse a choice within a file that holds one image, at one size."""
        self.series_among([""], name)
        self.level_among(1, name)


AS_STATED = Picking()


class Layout(NamedTuple):
    """Stored axes, with their lengths. A Z or a T of length 1 counts for nothing."""

    axes: str
    lengths: Shape
    frame: int | None = None

    @classmethod
    def of(
        cls, stated: str, lengths: Shape, name: str, picking: Picking, usual: str = ""
    ) -> Self:
        """Name the axes: as picked, or else the `usual` way, or else as `stated`."""
        stated = "".join(axis if axis in _KNOWN else UNNAMED for axis in stated)
        picked = picking.naming(stated, lengths) if picking.naming else None
        layout = cls(picked or usual or stated, lengths, picking.frame)
        if 0 in lengths:
            raise ValueError(f"{name} is empty: its shape is {lengths}.")
        if layout.length(UNNAMED) > 1 or not set("YX") <= set(layout.axes):
            raise ValueError(_asking_for_axes(name, lengths))
        check_extent(layout.shape, layout.length("T"), name)
        if not 0 <= (picking.frame or 0) < layout.length("T"):
            raise ValueError(f"{name} has no frame {picking.frame}.")
        return layout

    @property
    def spatial(self) -> str:
        """The axes of a window."""
        return "ZYX" if self.length("Z") > 1 else "YX"

    @property
    def shape(self) -> Shape:
        """The length of each spatial axis, and then the number of samples."""
        return *map(self.length, self.spatial), self.length(_BANDS)

    @property
    def n_frames(self) -> int | None:
        """The number of time points, if there are several."""
        return self.length("T") if self.length("T") > 1 else None

    @property
    def is_single_plane(self) -> bool:
        """Whether it is one plane, at one time."""
        return self.length("TZ") == 1

    def length(self, axes: str) -> int:
        """Return the product of the lengths of those among `axes` that there are."""
        pairs = zip(self.axes, self.lengths, strict=True)
        return math.prod(length for axis, length in pairs if axis in axes)

    def key(self, window: Window) -> Window:
        """Return where a spatial window of the frame lies on all the stored axes."""
        spans = dict(zip(self.spatial, window, strict=True))
        spans["T"] = slice(self.frame or 0, (self.frame or 0) + 1)
        pairs = zip(self.axes, self.lengths, strict=True)
        return tuple(spans.get(axis, slice(0, length)) for axis, length in pairs)

    def arranged(self, part: Array) -> Array:
        """Return what lies at a `key` as (*spatial, n_samples) values."""
        first = [self.axes.index(axis) for axis in self.spatial]
        others = [index for index in range(part.ndim) if index not in first]
        values = part.transpose(first + others)
        return values.reshape(*values.shape[: len(first)], self.length(_BANDS))


def _asking_for_axes(name: str, shape: Shape) -> str:
    example = {3: "ZYX", 4: "ZCYX"}.get(len(shape), "TZCYX")
    return (
        f"{name} is a multi-page file or a stack of shape {shape}, which does not say "
        f"what its axes are. Name them, as in axes={example!r} or the command's "
        f"--axes {example}: Z is depth, T time and C channels."
    )
