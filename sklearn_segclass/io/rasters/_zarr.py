"""OME-Zarr folders, and bare Zarr arrays."""

import math
import os
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.io.rasters._arrays import ArrayRaster
from sklearn_segclass.io.rasters._axes import UNNAMED, Picking, check_not_a_stack
from sklearn_segclass.io.rasters._band_names import true_names
from sklearn_segclass.io.rasters._limits import MAX_BYTES
from sklearn_segclass.io.rasters._pixel_size import in_microns
from sklearn_segclass.io.rasters._raster import Alpha
from sklearn_segclass.io.rasters._unpacking import Unpacked

_AXES_OF_TYPES = {"time": "T", "channel": "C"}
_FORMER_AXES = "tczyx"  # of the versions that do not name them
_WIDEST_CHUNK = 512  # beyond which each block would decode far more than it needs


class Axis(NamedTuple):
    """What OME-Zarr says of one axis, at the level that is read."""

    name: str
    kind: str | None = None
    unit: str | None = None
    scale: float = 1.0
    translation: float = 0.0


def import_zarr(name: str) -> Any:
    """Return the library, or say how to get it."""
    try:
        import zarr
    except ImportError:
        raise ValueError(
            f"{name} is a Zarr folder. To read it, install this package's zarr extra: "
            "sklearn-segclass[zarr]."
        ) from None
    return zarr


class ZarrRaster(ArrayRaster):
    """One level of one image.

    Attributes
    ----------
    zarr_format : {2, 3}
        Those of OME-Zarr 0.4 and 0.5.
    described : list of Axis
        One for each stored axis; none in a bare array.
    """

    def __init__(self, path: str, name: str, picking: Picking) -> None:
        node = import_zarr(name).open(os.path.join(path, ""), mode="r")
        self.zarr_format = node.metadata.zarr_format
        self.described: list[Axis] = []
        self._channels: list[Any] = []
        if hasattr(node, "shape"):
            picking.check_single(name)
        else:
            images = _images_in(node, name)
            names = [str(multiscale.get("name", "")) for _, multiscale in images]
            group, multiscale = images[picking.series_among(names, name)]
            levels = multiscale["datasets"]
            level = levels[picking.level_among(len(levels), name)]
            node, self.described = group[level["path"]], _axes_of(multiscale, level)
            self._channels = _ome(group).get("omero", {}).get("channels", [])
        if math.prod(node.chunks) * node.dtype.itemsize > MAX_BYTES:
            raise ValueError(
                f"{name} is stored in chunks past the limit of {MAX_BYTES:,} bytes."
            )
        super().__init__(node, name, picking)
        if self.is_bare:  # as is the folder of one level within an OME-Zarr image
            check_not_a_stack(self.shape, name)

    def stated_axes(self) -> str:
        names = getattr(self.values.metadata, "dimension_names", None) or ()
        axes = self.described or [Axis(str(name)) for name in names]
        letters = [_AXES_OF_TYPES.get(a.kind or "", a.name.upper()) for a in axes]
        stated = "".join(letter if len(letter) == 1 else UNNAMED for letter in letters)
        return stated or super().stated_axes()

    def describe(self) -> None:
        super().describe()
        if not self.described:
            return
        self.alpha = Alpha.NO
        names = [channel.get("label") for channel in self._channels]
        self.band_names = true_names(names) if len(names) == self.shape[-1] else None
        by_letter = dict(zip(self.layout.axes, self.described, strict=True))
        spatial = [by_letter[letter] for letter in self.layout.spatial]
        sides, units = [a.scale for a in spatial], [a.unit for a in spatial]
        if any(units) or len(set(sides)) > 1:  # without a unit, their ratios still hold
            self.pixel_size = in_microns(sides, [unit or "unit" for unit in units])

    def read(self, window: Window) -> Array:
        if self._unpacked is None:
            return super().read(window)
        return self._unpacked.read(window, super().read)

    def read_missing(self, window: Window) -> None:
        return None

    @cached_property
    def _unpacked(self) -> Unpacked | None:
        chunk = dict(zip(self.layout.axes, self.values.chunks, strict=True))
        if chunk.get("Z", 1) > 1 or chunk["X"] <= _WIDEST_CHUNK or len(self.shape) == 3:
            return None
        return Unpacked(self.shape, self.dtype, chunk["Y"])


def _ome(group: Any) -> dict[str, Any]:
    attributes = dict(group.attrs)
    return dict(attributes.get("ome", attributes))


def _images_in(group: Any, name: str) -> list[tuple[Any, dict[str, Any]]]:
    """Return the group and the description of each series."""
    groups = [group]
    if "bioformats2raw.layout" in _ome(group) and "multiscales" not in _ome(group):
        groups = []
        while str(len(groups)) in group:
            groups.append(group[str(len(groups))])
    images = [(own, m) for own in groups for m in _ome(own).get("multiscales", [])]
    if not images:
        raise ValueError(
            f"{name} is a Zarr group, but no OME-Zarr image. Give the folder of one "
            "image within it, as plate.zarr/A/1/0 is in a plate."
        )
    return images


def _axes_of(multiscale: dict[str, Any], level: dict[str, Any]) -> list[Axis]:
    axes = multiscale.get("axes", _FORMER_AXES)
    axes = [{"name": axis} if isinstance(axis, str) else axis for axis in axes]
    scale, shift = np.ones(len(axes)), np.zeros(len(axes))
    for owner in (level, multiscale):
        for step in owner.get("coordinateTransformations") or []:
            factor = np.array(step.get("scale", 1.0))
            scale, shift = scale * factor, shift * factor + step.get("translation", 0)
    return [
        Axis(axis["name"], axis.get("type"), axis.get("unit"), *numbers)
        for axis, *numbers in zip(axes, scale.tolist(), shift.tolist(), strict=True)
    ]
