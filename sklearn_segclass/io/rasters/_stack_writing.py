"""Writing stacks and series as TIFF files that open over their image."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Any, Self

import imagecodecs
import numpy as np
import tifffile

from sklearn_segclass._core.spool import Plane
from sklearn_segclass._core.typing import Array, Shape, Window
from sklearn_segclass.grid.windows import strips_of, whole
from sklearn_segclass.io.geo._place import Place
from sklearn_segclass.io.rasters._pixel_size import MICRONS, PixelSize, microns_in
from sklearn_segclass.io.rasters._samples import OpenImage
from sklearn_segclass.io.rasters._tiff_tags import GDAL_NODATA, SOFTWARE
from sklearn_segclass.io.rasters._writing import geotags
from sklearn_segclass.io.rasters._zarr import Axis, ZarrRaster

_IMAGE_HISTORY = 37395  # a tag for text, as the description is ImageJ's or OME's
_IMAGEJ_TYPES = (np.uint8, np.uint16, np.float32)
_IMAGEJ_BYTES = 4 * 10**9  # so that it fits a TIFF that is not big, however it packs
_STRIP_PIXELS, _MOST_STRIPS = 2**18, 512  # their list must not push the text far back
_OME_UNITS = ("nm", "mm", "cm", "m")
_OME_TIMES = {"sec": "s", "s": "s", "ms": "ms", "msec": "ms", "min": "min", "h": "h"}


@dataclass(frozen=True)
class Form:
    """What the results of an image take over from it.

    Attributes
    ----------
    axes : str
        Those of its mask: any of T and Z, and then Y and X.
    described : dict
        For a Zarr folder, the `Axis` of each letter that it has.
    has_depth_first : bool
        Whether it is an OME-TIFF that stores Z before T. napari shows them as stored.
    """

    axes: str
    pixel_size: PixelSize | None
    frame_interval: tuple[float, str] | None
    is_ome: bool
    zarr_format: int | None
    described: dict[str, Axis]
    has_depth_first: bool
    place: Place | None = None

    @classmethod
    def of(cls, image: OpenImage) -> Self:
        """Read it from an image's header."""
        raster, size = image.raster, image.pixel_size
        axes = "T" * bool(image.n_frames) + "ZYX"[-len(image.shape) :]
        if size and size.unit == MICRONS and raster.stated_unit in _OME_UNITS:
            sides = np.divide(size.sides, microns_in(raster.stated_unit) or 1)
            size = PixelSize.of_sides(sides.tolist(), raster.stated_unit)
        zarr_format, described = None, {}
        if isinstance(raster, ZarrRaster):
            zarr_format = raster.zarr_format
            described = dict(zip(raster.layout.axes, raster.described, strict=False))
            if described and image.pixel_size == raster.pixel_size:
                size = None  # its own axes say it, in their units
        stored = raster.layout.axes if raster.layout and raster.is_ome else ""
        has_depth_first = axes == "TZYX" and stored.find("Z") < stored.find("T")
        return cls(
            axes, size, raster.frame_interval, raster.is_ome, zarr_format, described,
            has_depth_first, image.place,
        )  # fmt: skip


def write_stack(
    file: IO[bytes],
    values: Plane,
    form: Form,
    *,
    text: str,
    no_data: float | None = None,
    palette: Array | None = None,
    band_names: Sequence[str] = (),
) -> None:
    """Write values on the `form`'s axes, and then any bands, a strip at a time.

    The file is ImageJ's. It is OME-TIFF if the image is, or if ImageJ cannot hold it.
    Each page states the place on the map, as GDAL opens each on its own.
    """
    n_outer = len(form.axes) - 2
    height, width, *bands = values.shape[n_outer:]
    n_bytes = math.prod(values.shape) * values.dtype.itemsize
    is_big = n_bytes > _IMAGEJ_BYTES
    is_ome = form.is_ome or is_big or values.dtype not in _IMAGEJ_TYPES
    notes = _ome_notes(form, band_names) if is_ome else _imagej_notes(form)
    order = slice(None, None, -1 if form.has_depth_first else 1)
    outer = values.shape[:n_outer][order]
    places = (place[order] for place in np.ndindex(outer))
    notes["axes"] = form.axes[:-2][order] + "C" * len(bands) + "YX"
    if band_names and not is_ome:
        notes["Labels"] = list(band_names) * math.prod(outer)
    tags: list[tuple[Any, ...]] = [(_IMAGE_HISTORY, "s", 0, text, True)]
    if no_data is not None:
        tags.append((GDAL_NODATA, "s", 0, str(no_data), not form.place))
    if form.place:
        tags += [(*tag[:4], False) for tag in geotags(form.place)]
    options: dict[str, Any] = {"photometric": "minisblack"}
    if palette is not None and values.dtype == np.uint8 and not is_ome:
        colors = np.resize(palette, (256, 3)).T * np.uint16(257)
        options = {"photometric": "palette", "colormap": colors}
    if form.pixel_size and not is_ome:
        options["resolution"] = 1 / form.pixel_size.width, 1 / form.pixel_size.height
    n_rows = min(max(_STRIP_PIXELS // width, -(-height // _MOST_STRIPS)), height)
    strips = strips_of(whole((height, width)), n_rows * width)
    with tifffile.TiffWriter(
        file, bigtiff=is_big, imagej=not is_ome, ome=is_ome
    ) as tiff:
        tiff.write(
            _packed_strips(values, places, strips),
            shape=(*outer, *bands, height, width),
            dtype=values.dtype,
            rowsperstrip=n_rows,
            compression="zlib",
            metadata=notes,
            extratags=tags,
            software=SOFTWARE,
            **options,
        )


def _packed_strips(
    values: Plane, places: Iterable[Shape], strips: list[Window]
) -> Iterator[bytes]:
    """Yield the compressed strips of each page. Each band is a page of its own."""
    for place in places:
        n_bands = math.prod(values.shape[len(place) + 2 :])
        plane = tuple(slice(index, index + 1) for index in place)
        for band in range(n_bands):
            for strip in strips:
                part = values[plane + strip].reshape(-1, n_bands)[:, band]
                yield bytes(imagecodecs.zlib_encode(part.tobytes(), 1))


def _imagej_notes(form: Form) -> dict[str, Any]:
    notes: dict[str, Any] = {"mode": "grayscale"}
    size = form.pixel_size
    if size:
        unit = "um" if size.unit == MICRONS else size.unit
        notes["unit"] = unit.encode("unicode_escape").decode()
    if size and size.depth:
        notes["spacing"] = size.depth
    if form.frame_interval:
        interval, unit = form.frame_interval
        notes |= {"finterval": interval, "tunit": "sec" if unit == "s" else unit}
    return notes


def _ome_notes(form: Form, band_names: Sequence[str]) -> dict[str, Any]:
    notes: dict[str, Any] = {}
    size = form.pixel_size
    microns = microns_in(size.unit) if size else None
    if size and microns:
        unit, factor = (size.unit, 1) if size.unit in _OME_UNITS else (MICRONS, microns)
        for axis, side in zip("XYZ", reversed(size.sides), strict=False):
            notes[f"PhysicalSize{axis}"] = side * factor
            notes[f"PhysicalSize{axis}Unit"] = unit
    if form.frame_interval and form.frame_interval[1] in _OME_TIMES:
        notes["TimeIncrement"] = form.frame_interval[0]
        notes["TimeIncrementUnit"] = _OME_TIMES[form.frame_interval[1]]
    if band_names:
        notes["Channel"] = {"Name": list(band_names)}
    return notes
