"""Writing masks, pictures and maps."""

import html
import io
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import IO, Any
from xml.etree import ElementTree

import numpy as np
import tifffile
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from sklearn_segclass._core.spool import Plane, scratch
from sklearn_segclass._core.typing import Array
from sklearn_segclass.grid.windows import tiles_of, whole
from sklearn_segclass.io.geo._place import Place
from sklearn_segclass.io.rasters._pixel_size import PixelSize
from sklearn_segclass.io.rasters._tiff_tags import (
    GDAL_METADATA,
    GDAL_NODATA,
    SOFTWARE,
    tags_for_gdal,
)

_TILE, _BLOCK_BYTES = 256, 2**22
_CLASSIC_BYTES = 2**31  # with its overviews, this surely fits a TIFF that is not big
_INCH, _CENTIMETRE = 0.0254, 0.01
_LEAST_PER_METRE = 100  # a PNG holds a whole number, which must be right to 0.5%
# An attribute table's columns, with GDAL's numbers for their types and uses.
_COLUMNS = (
    ("Value", 0, 5),
    ("Class", 2, 2),
    ("Red", 0, 6),
    ("Green", 0, 7),
    ("Blue", 0, 8),
)


def write_png(
    file: IO[bytes],
    pixels: Array,
    text: Mapping[str, str],
    palette: Array | None = None,
    *,
    pixel_size: PixelSize | None = None,
) -> None:
    """Write (H, W, 3) bytes; or (H, W) values, as deep as their type needs.

    That is with a (256, 3) `palette`, in 16 bits, or as 65536 R + 256 G + B.
    """
    if pixels.itemsize > 2:
        pixels = pixels.astype(">u4")[..., None].view(np.uint8)[..., 1:]
    picture, info = Image.fromarray(pixels), PngInfo()
    if palette is not None and picture.mode == "L":
        picture.putpalette(palette[:256].tobytes())
    for key, value in text.items():
        info.add_text(key, value)
    per_metre = _resolution(pixel_size, 1)
    is_held = per_metre and min(per_metre) >= _LEAST_PER_METRE
    dpi = np.multiply(per_metre, _INCH).tolist() if per_metre and is_held else None
    picture.save(file, "PNG", pnginfo=info, compress_level=1, dpi=dpi)


def write_tiff(
    file: IO[bytes],
    values: Plane,
    *,
    description: str | None = None,
    place: Place | None = None,
    pixel_size: PixelSize | None = None,
    no_data: float | None = None,
    palette: Array | None = None,
    class_names: Mapping[int, str] | None = None,
    band_names: Sequence[str] = (),
    overviews: bool = True,
    n_threads: int = 1,
) -> None:
    """Write (H, W) or (H, W, bands) values in compressed tiles, holding few at a time.

    The colours of an (n, 3) `palette` repeat. An overview takes every second pixel of
    the level below, which keeps class values as they are. A `place` tells the size of
    the pixels itself, so `pixel_size` is written only without one.
    """
    options: dict[str, Any] = {
        "dtype": values.dtype,
        "tile": (_TILE, _TILE),
        "photometric": "minisblack",
        "planarconfig": "contig" if math.prod(values.shape[2:]) > 1 else None,
        "compression": "zlib",
        "compressionargs": {"level": 1},
        "metadata": None,
        "maxworkers": n_threads,
        "buffersize": _BLOCK_BYTES,
    }
    if palette is not None and values.dtype.itemsize <= 2:
        colors = np.resize(palette, (256**values.dtype.itemsize, 3))
        options |= {"photometric": "palette", "colormap": colors.T * np.uint16(257)}
    tags = [] if no_data is None else [(GDAL_NODATA, "s", 0, str(no_data), True)]
    metadata = _gdal_metadata(class_names or {}, band_names, palette)
    names = GDAL_METADATA, "s", 0, metadata, True
    level: dict[str, Any] = {
        "description": description,
        "extratags": [*(geotags(place) if place else ()), names, *tags],
        "software": SOFTWARE,
    }
    resolution = None if place else _resolution(pixel_size, _CENTIMETRE)
    if resolution:
        level |= {"resolution": resolution, "resolutionunit": "CENTIMETER"}

    is_big = math.prod(values.shape) * values.dtype.itemsize > _CLASSIC_BYTES
    with tifffile.TiffWriter(file, bigtiff=is_big) as tiff:
        while True:
            height, width, *bands = values.shape
            half_shape = -(-height // 2), -(-width // 2), *bands
            half = scratch(half_shape, values.dtype) if overviews else None
            shape = values.shape if options["planarconfig"] else (height, width)
            tiff.write(_tiles(values, half), shape=shape, **options, **level)
            if half is None:
                return
            values, overviews = half, max(half_shape[:2]) > _TILE
            level = {"subfiletype": tifffile.FILETYPE.REDUCEDIMAGE, "extratags": tags}


def _tiles(values: Plane, half: Plane | None) -> Iterator[Array]:
    """Yield the tiles row by row, and fill in the next overview on the way."""
    tile_bytes = _TILE**2 * math.prod(values.shape[2:]) * values.dtype.itemsize
    for window in tiles_of(
        whole(values.shape[:2]), _TILE, _TILE * (_BLOCK_BYTES // tile_bytes or 1)
    ):
        block = values[window]
        if half is not None:
            rows, columns = (slice(s.start // 2, -(-s.stop // 2)) for s in window)
            half[rows, columns] = block[::2, ::2]
        for tile in tiles_of(whole(block.shape[:2]), _TILE, _TILE):
            yield np.atleast_3d(block[tile])


def _resolution(size: PixelSize | None, unit: float) -> tuple[float, float] | None:
    """Return the pixels across and down in `unit` metres, if a file can hold them."""
    metres = size.in_metres() if size else None
    if metres is None or unit / min(metres) >= 2**31:
        return None
    return unit / metres[1], unit / metres[0]


def geotags(place: Place) -> list[tuple[Any, ...]]:
    """Return the tags by which a TIFF states a place."""
    with tifffile.TiffFile(io.BytesIO(place.as_geotiff())) as tiff:
        tags = tags_for_gdal(tiff.pages.first)
    return [tag for tag in tags if tag[0] != GDAL_METADATA]


def _gdal_metadata(
    class_names: Mapping[int, str], band_names: Sequence[str], palette: Array | None
) -> bytes:
    root = ElementTree.Element("GDALMetadata")

    def add(text: str, **attributes: str) -> None:
        # GDAL undoes the escaping twice.
        escaped = html.escape(text, quote=False)
        ElementTree.SubElement(root, "Item", attributes).text = escaped

    for value, name in class_names.items():
        add(name, name=f"CLASS_{value}", sample="0")
    if class_names:  # GDAL reads this from 3.12 on
        place = {"name": "DEFAULT_RASTER_ATTRIBUTE_TABLE", "sample": "0", "role": "rat"}
        ElementTree.SubElement(root, "Item", place).append(_table(class_names, palette))
    for band, name in enumerate(band_names):
        add(name, name="DESCRIPTION", sample=str(band), role="description")
    return ElementTree.tostring(root, "unicode").encode(errors="backslashreplace")


def _table(
    class_names: Mapping[int, str], palette: Array | None
) -> ElementTree.Element:
    """Return GDAL's attribute table of the classes, with their (n, 3) colours."""
    table = ElementTree.Element("GDALRasterAttributeTable", tableType="thematic")
    for index, column in enumerate(_COLUMNS[:2] if palette is None else _COLUMNS):
        field = ElementTree.SubElement(table, "FieldDefn", index=str(index))
        for tag, text in zip(("Name", "Type", "Usage"), column, strict=True):
            ElementTree.SubElement(field, tag).text = str(text)
    for index, (value, name) in enumerate(class_names.items()):
        row = ElementTree.SubElement(table, "Row", index=str(index))
        color = () if palette is None else palette[value % len(palette)]
        for cell in (value, name, *color):
            ElementTree.SubElement(row, "F").text = str(cell)
    return table
