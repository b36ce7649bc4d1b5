"""The gate for one mask: its stored values, or the classes of its colours."""

import contextlib
import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from sklearn_segclass._core.typing import Array, Shape, Window
from sklearn_segclass.grid.windows import tiles_of, whole
from sklearn_segclass.io.masks._mask_axes import (
    MOST_SAMPLES,
    naming_without_image,
    picking_on,
)
from sklearn_segclass.io.masks._mask_colors import (
    ColorTable,
    is_drawing,
    look_up_colors,
    paper_color,
)
from sklearn_segclass.io.rasters._axes import AS_STATED, Picking
from sklearn_segclass.io.rasters._limits import MAX_PIXELS, check_whole
from sklearn_segclass.io.rasters._names import name_of
from sklearn_segclass.io.rasters._opening import Data, decoding, held, opened
from sklearn_segclass.io.rasters._raster import Raster
from sklearn_segclass.io.rasters._reading import Reading
from sklearn_segclass.io.rasters._samples import OpenImage
from sklearn_segclass.io.rasters._source import Source

MaskReader = Callable[[Window], Array]  # gives a window's classes

_WINDOW_SIDE = 1024


def read_mask(
    mask: Any,
    color_table: ColorTable | None = None,
    *,
    upright: bool = True,
    name: str = "the mask",
    axes: str | None = None,
) -> Array:
    """Return a mask's class values, exactly as they are stored.

    Parameters
    ----------
    mask : path, open file, PIL image or array-like
        A palette image gives its indices, and whole-number floats become integers.
    color_table : dict or None, default=None
        The class of each ``(r, g, b)``, for masks that are drawn. It holds for the
        RGB, palette, grey and transparent forms of a drawing alike, and a blend at a
        soft edge gets the class of its main part.
    upright : bool, default=True
        Apply a file's orientation tag.
    name : str, default="the mask"
        What an error calls a mask that has no path.
    axes : str or None, default=None
        One letter for each axis, as in "TZYX". Without them, three axes that cannot be
        those of a colour image are a stack.

    Returns
    -------
    ndarray of shape (H, W)
        Any axes T and Z come first, in that order.

    Examples
    --------
    >>> from sklearn_segclass import read_mask
    >>> read_mask([[[255, 0, 0], [0, 0, 0]]], {(255, 0, 0): 7, (0, 0, 0): -1})
    array([[ 7, -1]])
    """
    is_ready = (
        type(mask) is np.ndarray and mask.ndim == 2 and mask.dtype in (np.int32, bool)
    )
    if is_ready and axes is None and 0 < mask.size <= MAX_PIXELS:
        return mask  # as steps give them, for each image
    name = name_of(mask, name)
    naming = naming_without_image(axes, name)
    data = _held_mask(mask, name, Picking(naming))

    def read_frame(frame: int) -> tuple[Array, int | None]:
        picking = Picking(naming, frame)
        with _open_held(data, name, upright, color_table, picking=picking) as found:
            n_frames = found.image.n_frames
            check_whole((n_frames, *found.shape) if n_frames else found.shape, name)
            return found.read(whole(found.shape))[0], n_frames

    first, n_frames = read_frame(0)
    if n_frames is None:
        return first
    return np.stack([first, *(read_frame(frame)[0] for frame in range(1, n_frames))])


def open_mask(
    mask: Any,
    name: str,
    upright: bool,
    color_table: ColorTable | None = None,
    place: Callable[[Raster], Raster] | None = None,
    picking: Picking = AS_STATED,
) -> contextlib.AbstractContextManager["OpenMask"]:
    """Read a mask's header, and refuse one whose values cannot be trusted."""
    name = name_of(mask, name)
    data = _held_mask(mask, name, picking)
    return _open_held(data, name, upright, color_table, place, picking)


@contextlib.contextmanager
def open_on(
    image: Source,
    mask: Any,
    name: str,
    color_table: ColorTable | None,
    place: Callable[[Raster], Raster],
) -> Iterator["OpenMask"]:
    """Open a mask on the axes of its image, at its frame, and turned as it is."""
    picking, n_frames = picking_on(image, mask, name)
    upright = image.reading.upright
    with open_mask(mask, name, upright, color_table, place, picking) as found:
        if found.image.n_frames != n_frames:
            raise ValueError(
                f"The number of time points is {n_frames or 1} in {image.name}, but "
                f"{found.image.n_frames or 1} in {name}. A mask has all of them; leave "
                "the others unlabelled."
            )
        yield found


def _held_mask(mask: Any, name: str, picking: Picking) -> Data:
    if getattr(mask, "dtype", None) == np.object_:  # as pandas holds names
        mask = np.array(np.asarray(mask).tolist())
    return held(mask, name, picking)


@contextlib.contextmanager
def _open_held(
    data: Data,
    name: str,
    upright: bool,
    color_table: ColorTable | None,
    place: Callable[[Raster], Raster] | None = None,
    picking: Picking = AS_STATED,
) -> Iterator["OpenMask"]:
    with opened(data, name, picking=picking) as raster:
        with decoding(name):
            is_lossy = raster.is_lossy()
        if is_lossy:
            raise ValueError(
                f"{name} has lossy compression, which like JPEG changes class values; "
                "save masks as PNG."
            )
        on_image = place(raster) if place else raster
        yield OpenMask(OpenImage(on_image, name, Reading(upright)), color_table)


class OpenMask:
    """A mask whose windows can be read."""

    def __init__(self, image: OpenImage, color_table: ColorTable | None) -> None:
        self.image, self.name, self.shape = image, image.name, image.shape
        self._table = color_table or None
        if image.raster.shape[-1] > MOST_SAMPLES:
            raise ValueError(
                f"{self.name} has shape {image.raster.shape}; expected (H, W)."
            )

    @cached_property
    def is_drawing(self) -> bool | None:
        """Whether the colour table applies; None if the mask itself cannot tell."""
        raster = self.image.raster
        if self._table is None or raster.shape[-1] > 1:
            return self._table is not None
        if raster.palette is None and raster.dtype not in (np.uint8, bool):
            return False
        counts = sum(
            np.bincount(self.image.stored(window).ravel(), minlength=256)
            for window in mask_windows(self.shape)
        )
        values = np.flatnonzero(counts)
        colors = self._colors(values.astype(raster.dtype)[None, :, None])[0]
        if colors.shape[1] == 4:
            colors[colors[:, 3] < 128, :3] = paper_color(self._table, -1)
        return is_drawing(
            dict(zip(values.tolist(), np.take(counts, values).tolist(), strict=True)),
            dict(zip(values.tolist(), map(tuple, colors[:, :3].tolist()), strict=True)),
            self._table,
        )

    @property
    def could_be_soft(self) -> bool:
        """Whether its values could be blends, as a colour's index cannot."""
        palette = self.image.raster.palette
        return palette is None or bool((palette[:, 1:3] == palette[:, :1]).all())

    def read(
        self, window: Window, unlabelled: Any = -1, in_doubt_drawn: bool = True
    ) -> tuple[Array, Array | None]:
        """Return a window's classes, and where the file says it has no data."""
        stored, raster, no_data = self.image.stored(window), self.image.raster, None
        if raster.no_data is not None or raster.has_gaps:
            no_data = self.image.missing(window, stored)
        return self._classes(stored, no_data, unlabelled, in_doubt_drawn), no_data

    def is_drawn(self, in_doubt_drawn: bool) -> bool:
        """Tell whether `read` goes by colour."""
        return in_doubt_drawn if self.is_drawing is None else self.is_drawing

    def _classes(
        self,
        stored: Array,
        no_data: Array | None,
        unlabelled: Any,
        in_doubt_drawn: bool,
    ) -> Array:
        """Return the classes of (*spatial, n_samples) stored values."""
        if stored.shape[-1] > 1:
            stored = class_values(stored, self.name)
        if self._table and self.is_drawn(in_doubt_drawn):
            colors = self._colors(stored)
            rows = colors.reshape(-1, *colors.shape[-2:])  # of all planes, in a stack
            classes = look_up_colors(rows, self._table, unlabelled, self.name)
            return classes.reshape(colors.shape[:-1])
        values = stored[..., 0]
        if stored.shape[-1] > 2 and (stored[..., 1:3] != stored[..., :1]).any():
            raise ValueError(
                f"{self.name} is an RGB colour mask. Give a colour table that maps "
                "each colour to its class: color_table, or a color column in the "
                "command's --classes."
            )
        is_layer = stored.shape[-1] in (2, 4) and not self.image.raster.is_keyed
        if is_layer and stored[..., -1].min() < 128:
            clear = stored[..., -1] < 128
            is_zero_painted = not values[~clear].all()
            return with_value(values, clear, unlabelled if is_zero_painted else 0)
        if values.dtype.kind == "f" and no_data is not None:
            values = class_values(np.where(no_data, 0, values), self.name)
            return with_value(values, no_data, unlabelled)
        return class_values(values, self.name)

    def _colors(self, stored: Array) -> Array:
        """Return (h, w, 3 or 4) colours for any stored form."""
        if self.image.raster.palette is not None:
            return self.image.raster.palette.take(stored[..., 0], axis=0, mode="clip")
        if stored.dtype == bool:
            stored = stored * np.uint8(255)
        n_samples = stored.shape[-1]
        return stored if n_samples > 2 else stored[..., [0, 0, *range(n_samples)]]


def mask_windows(shape: Shape, multiple: int = 1) -> list[Window]:
    """Divide a mask into parts that take little memory.

    Their heights and widths are multiples. In a stack they may be of any depth.
    """
    side = max(_WINDOW_SIDE // multiple, 1) * multiple
    if len(shape) == 2:
        return tiles_of(whole(shape), side, side)
    plane = math.prod(min(length, side) for length in shape[1:])
    return tiles_of(whole(shape), max(_WINDOW_SIDE**2 // plane, 1), side, side)


def class_values(values: Array, name: str) -> Array:
    """Return booleans, integers or strings; refuse what cannot be a class."""
    if values.dtype == object:
        values = np.array(values.tolist())
    if values.dtype.kind == "f":
        if not np.isfinite(values).all():
            raise ValueError(f"{name} contains NaN or infinity; use the ignored label.")
        if (values != np.rint(values)).any() or abs(values).max() >= 2.0**63:
            raise ValueError(
                f"Unknown label type: {name} has continuous values, which cannot be "
                "classes. Was it resized with interpolation, or scaled to 0..1?"
            )
        return values.astype(np.int64)
    if values.dtype.kind not in "biuU":
        raise ValueError(f"Unknown label type: {name} holds {values.dtype}.")
    return values


def with_value(values: Array, where: Array, value: Any) -> Array:
    """Return the values with `value` in some places, in a type that holds both."""
    if values.dtype.kind == "U":
        return np.where(where, str(value), values)
    return np.where(where, np.array(value, np.min_scalar_type(value)), values)
