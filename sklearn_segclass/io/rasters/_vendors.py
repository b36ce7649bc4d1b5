"""The formats of microscopes' makers, which bioio and its plugins read."""

import functools
import importlib.util
import os
from functools import cached_property
from typing import Any, NamedTuple

from sklearn_segclass._core.files import Stamp, stamp_of
from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.io.rasters._arrays import ArrayRaster
from sklearn_segclass.io.rasters._axes import Picking
from sklearn_segclass.io.rasters._band_names import true_names
from sklearn_segclass.io.rasters._names import suffix_of
from sklearn_segclass.io.rasters._pixel_size import MICRONS, in_microns
from sklearn_segclass.io.rasters._unpacking import Unpacked

_KEPT_SCENES = 4


class _Scene(NamedTuple):
    values: Any  # a Dask array, with a chunk for each plane
    axes: str
    channels: list[str]
    sides: dict[str, float | None]  # in µm


def has_reader(path: str | os.PathLike[str]) -> bool:
    """Tell whether bioio's plugin for such a file is installed."""
    return importlib.util.find_spec(f"bioio_{suffix_of(path)[1:]}") is not None


class VendorRaster(ArrayRaster):
    """One level of one scene."""

    def __init__(self, path: str, name: str, picking: Picking) -> None:
        chosen = Picking(series=picking.series, level=picking.level)
        self._scene = _scene_in(path, name, chosen, stamp_of([path]))
        super().__init__(self._scene.values, name, picking)

    def stated_axes(self) -> str:
        return self._scene.axes

    def describe(self) -> None:
        names = self._scene.channels
        self.band_names = true_names(names) if len(names) == self.shape[-1] else None
        sides = [abs(self._scene.sides[axis] or 0) for axis in self.layout.spatial]
        if not sides[0]:
            sides = sides[-2:]
        self.pixel_size = in_microns(sides, [MICRONS] * len(sides))

    def read(self, window: Window) -> Array:
        return self._unpacked.read(window, super().read)

    def read_missing(self, window: Window) -> None:
        return None

    @cached_property
    def _unpacked(self) -> Unpacked:
        n_rows = self.values.chunksize[self.layout.axes.index("Y")]
        return Unpacked(self.shape, self.dtype, n_rows)


@functools.lru_cache(_KEPT_SCENES)
def _scene_in(path: str, name: str, picking: Picking, _: Stamp) -> _Scene:
    """Read the header, which takes too long to do for each look at the image."""
    kind = suffix_of(path)[1:]
    try:
        from bioio import BioImage

        reader = importlib.import_module(f"bioio_{kind}").Reader
    except ImportError:
        raise ValueError(
            f"{name} is a microscope's {kind.upper()} file. To read it, install this "
            "package's bioio extra: sklearn-segclass[bioio]."
        ) from None
    # These would decode a whole stack for each of its planes.
    by_planes = {"chunk_dims": ["Y", "X"]} if kind in ("czi", "lif") else {}
    image = BioImage(path, reader=reader, **by_planes)
    image.set_scene(picking.series_among(image.scenes, name))
    levels = image.resolution_levels
    image.set_resolution_level(levels[picking.level_among(len(levels), name)])
    channels = [str(channel) for channel in image.channel_names]
    sides = image.physical_pixel_sizes._asdict()
    return _Scene(image.dask_data, image.dims.order, channels, sides)
