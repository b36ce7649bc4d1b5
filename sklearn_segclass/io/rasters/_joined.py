"""The raster of files that are joined as channels, planes or time points."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.grid.windows import shape_of, whole
from sklearn_segclass.io.rasters._axes import Layout, Picking
from sklearn_segclass.io.rasters._band_names import true_names
from sklearn_segclass.io.rasters._names import name_of
from sklearn_segclass.io.rasters._raster import Calibration, Raster
from sklearn_segclass.io.rasters._references import Joined
from sklearn_segclass.io.rasters._turn import Turn
from sklearn_segclass.io.rasters._unpacking import Unpacked

OpenPart = Callable[[Any, Picking], contextlib.AbstractContextManager[Raster]]

_SHARED = (
    "dtype", "alpha", "alpha_band", "palette", "has_lookup_table", "full_scale",
    "white_is_zero", "no_data", "band_names", "calibration", "is_calibrated",
    "pixel_size", "place", "is_keyed",
)  # fmt: skip


def joined_raster(
    joined: Joined, picking: Picking, open_part: OpenPart, stack: contextlib.ExitStack
) -> Raster:
    """Open what is needed of the files, which stays open as long as the `stack`."""
    if joined.along == "C":
        parts = [stack.enter_context(open_part(p, picking)) for p in joined.parts]
        return _Channels(joined, parts)
    if joined.along == "Z":
        return _Planes(joined, picking, open_part)
    of_part = picking._replace(frame=None)
    first = stack.enter_context(open_part(joined.parts[0], of_part))
    layout = _layout_with(first, joined, picking)
    part = joined.parts[picking.frame or 0]
    frame = stack.enter_context(open_part(part, of_part)) if picking.frame else first
    _check_alike(frame, _traits(first, "T"), part, joined)
    return _Frame(frame, layout)


class _Frame(Raster):
    """The file that is one time point."""

    def __init__(self, part: Raster, layout: Layout) -> None:
        _take_over(self, part)
        self._part, self.layout, self.shape = part, layout, part.shape

    def read(self, window: Window) -> Array:
        return self._part.read(window)

    def read_missing(self, window: Window) -> Array | None:
        return self._part.read_missing(window)

    def is_lossy(self) -> bool:
        return self._part.is_lossy()

    def turn(self) -> Turn:
        return self._part.turn()


class _Planes(Raster):
    """There may be more files than can be open, so each is open only to be decoded."""

    def __init__(self, joined: Joined, picking: Picking, open_part: OpenPart) -> None:
        self._joined, self._picking, self._open = joined, picking, open_part
        with open_part(joined.parts[0], picking) as first:
            _take_over(self, first)
            self.layout = _layout_with(first, joined, picking)
            self._traits, self._has_masks = _traits(first, "Z"), _has_mask(first)
        self.shape = self.layout.shape

    def read(self, window: Window) -> Array:
        return self._unpacked.read(window, self._decoded)

    def read_missing(self, window: Window) -> Array | None:
        if not self._has_masks:
            return None
        masks = [plane.read_missing(window[-2:]) for plane in self._planes(window)]
        return np.reshape(np.array(masks), shape_of(window))

    def is_lossy(self) -> bool:
        with self._open(self._joined.parts[0], self._picking) as first:
            return first.is_lossy()

    @cached_property
    def _unpacked(self) -> Unpacked:
        return Unpacked(self.shape, self.dtype, n_rows=self.shape[-3])

    def _decoded(self, window: Window) -> Array:
        planes = [plane.read(window[-2:]) for plane in self._planes(window)]
        return np.stack(planes) if len(window) == 3 else planes[0]

    def _planes(self, window: Window) -> Iterator[Raster]:
        """Open the files that a window reaches, one after the other."""
        depths = window[0] if len(window) == 3 else slice(1)
        for part in self._joined.parts[depths]:
            with self._open(part, self._picking) as plane:
                _check_alike(plane, self._traits, part, self._joined)
                yield plane


class _Channels(Raster):
    """The samples of all files, one after the other."""

    def __init__(self, joined: Joined, parts: list[Raster]) -> None:
        first, self._parts = parts[0], parts
        for part, file in zip(parts, joined.parts, strict=True):
            _check_alike(part, _traits(first, "C"), file, joined)
            if part.palette is not None and not part.has_lookup_table:
                raise ValueError(
                    f"{joined.name} cannot be joined: {name_of(file, '')} has a "
                    "palette of colours, and no measurements."
                )
        n_samples = sum(part.shape[-1] for part in parts)
        lengths = _n_frames(first), *_on_three_axes(first), n_samples
        frame = first.layout.frame if first.layout else None
        self.layout = Layout.of("TZYXC", lengths, joined.name, Picking(frame=frame))
        self.shape = self.layout.shape
        self.dtype = np.result_type(*(part.dtype for part in parts))
        self.pixel_size, self.place = first.pixel_size, first.place
        self.frame_interval = first.frame_interval
        self.is_calibrated = all(part.is_calibrated for part in parts)
        self.band_names = true_names(self._gathered(lambda p: p.band_names, None))
        if any(part.no_data for part in parts):
            self.no_data = self._gathered(lambda part: part.no_data, None)
        self.calibration = Calibration.of(
            self._gathered(lambda p: p.calibration and p.calibration.scales, 1),
            self._gathered(lambda p: p.calibration and p.calibration.offsets, 0),
        )

    def read(self, window: Window) -> Array:
        return np.concatenate([part.read(window) for part in self._parts], axis=-1)

    def read_missing(self, window: Window) -> Array | None:
        masks = [part.read_missing(window) for part in self._parts]
        known = [mask for mask in masks if mask is not None]
        return np.logical_or.reduce(known) if known else None

    def turn(self) -> Turn:
        return self._parts[0].turn()

    def _gathered(
        self, of_part: Callable[[Raster], Sequence[Any] | None], otherwise: Any
    ) -> tuple[Any, ...]:
        """Return one value for each sample of all the files."""
        each = (of_part(part) or [otherwise] * part.shape[-1] for part in self._parts)
        return tuple(value for own in each for value in own)


def _take_over(raster: Raster, part: Raster) -> None:
    for name in _SHARED:
        setattr(raster, name, getattr(part, name))


def _n_frames(raster: Raster) -> int:
    return raster.layout.length("T") if raster.layout else 1


def _on_three_axes(raster: Raster) -> tuple[int, ...]:
    return (1, *raster.shape[:-1])[-3:]


def _layout_with(part: Raster, joined: Joined, picking: Picking) -> Layout:
    """Return the axes of a part, with that along which the parts are joined."""
    lengths = [_n_frames(part), *_on_three_axes(part), part.shape[-1]]
    axis = "TZ".index(joined.along)
    if lengths[axis] > 1:
        raise ValueError(
            f"{joined.name} cannot be joined along {joined.along}, as its first file "
            "has that axis itself."
        )
    lengths[axis] = len(joined.parts)
    return Layout.of("TZYXC", tuple(lengths), joined.name, Picking(frame=picking.frame))


def _check_alike(
    part: Raster, expected: dict[str, Any], file: Any, joined: Joined
) -> None:
    for trait, found in _traits(part, joined.along).items():
        if found != expected[trait]:
            raise ValueError(
                f"{joined.name} cannot be joined: the {trait} of {name_of(file, '')} "
                f"is {found}, but that of the first file is {expected[trait]}."
            )


def _traits(raster: Raster, along: str) -> dict[str, Any]:
    """Return what files must have in common to be joined along an axis."""
    size = raster.pixel_size
    traits: dict[str, Any] = {
        "shape": raster.shape[:-1],
        "number of time points": _n_frames(raster),
        "pixel size": size and tuple(float(f"{side:.3g}") for side in size.sides),
        "place": raster.place,
    }
    if along != "C":
        n_samples = raster.shape[-1]
        traits["number of samples"] = n_samples
        traits["order of the bands"] = raster.band_names if n_samples > 1 else None
        traits["type"] = raster.dtype.name
        traits["scale and offset"] = raster.calibration
    if along == "Z":
        traits["no-data value"] = str(raster.no_data)  # as NaN is unequal to itself
        traits["mask of missing pixels"] = "present" if _has_mask(raster) else "absent"
    return traits


def _has_mask(raster: Raster) -> bool:
    corner = whole((1,) * (len(raster.shape) - 1))
    return raster.read_missing(corner) is not None
