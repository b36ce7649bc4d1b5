"""What a TIFF's tags say of missing pixels, of their size and of their place."""

import contextlib
import math
from typing import Any
from xml.etree import ElementTree

from sklearn_segclass.io.rasters._raster import PixelSize

SOFTWARE = "segclass"  # whose resolution is always the size of the pixels

_SCALE, _TIE_POINTS, _MATRIX, _RATIONAL_POLYNOMIALS = 33550, 33922, 34264, 50844
_PLACING = (_SCALE, _TIE_POINTS, _MATRIX, _RATIONAL_POLYNOMIALS)
_GEO_KEYS = (34735, 34736, 34737)
_GEOGRAPHIC = 2
_MAP_UNITS = {9001: "m", 9002: "ft", 9003: "US ft"}
_MICRONS = ("micron", "microns", "um", "\\u00B5m", "μm")
_CENTIMETRE = 3
_FINEST_PRINT = 2000  # pixels a centimetre; only instruments state more
_BROKEN = (ArithmeticError, LookupError, TypeError, ValueError, ElementTree.ParseError)


def no_data(page: Any) -> float | None:
    """Return GDAL's no-data value."""
    with contextlib.suppress(*_BROKEN):
        return float(page.tags["GDAL_NODATA"].value.replace(",", "."))
    return None


def geotags(page: Any) -> tuple[tuple[Any, ...], ...]:
    """Return the tags that place the image, in the form in which they are written."""
    if not any(code in page.tags for code in _PLACING):
        return ()
    tags = (page.tags[code] for code in _PLACING + _GEO_KEYS if code in page.tags)
    return tuple((tag.code, int(tag.dtype), tag.count, tag.value, True) for tag in tags)


def pixel_size(tiff: Any, page: Any) -> PixelSize | None:
    """Return the size that a map, OME, ImageJ or a microscope's resolution gives."""
    for read in (_on_the_map, _from_ome, _from_resolution):
        with contextlib.suppress(*_BROKEN):
            size = read(tiff, page)
            if size and 0 < size.height * size.width < math.inf:
                return size._replace(unit="µm") if size.unit in _MICRONS else size
    return None


def _on_the_map(tiff: Any, page: Any) -> PixelSize | None:
    keys = page.geotiff_tags
    if keys["GTModelTypeGeoKey"] == _GEOGRAPHIC:  # degrees are no lengths
        return None
    unit = _MAP_UNITS.get(keys.get("ProjLinearUnitsGeoKey", 9001), "map unit")
    if _SCALE in page.tags:
        width, height, *_ = page.tags[_SCALE].value
        return PixelSize(abs(height), abs(width), unit)
    m = page.tags[_MATRIX].value
    return PixelSize(math.hypot(m[1], m[5]), math.hypot(m[0], m[4]), unit)


def _from_ome(tiff: Any, page: Any) -> PixelSize | None:
    if (
        pixels := ElementTree.fromstring(tiff.ome_metadata).find(".//{*}Pixels")
    ) is None:
        return None
    height, width = (float(pixels.attrib[f"PhysicalSize{axis}"]) for axis in "YX")
    return PixelSize(height, width, pixels.get("PhysicalSizeXUnit", "µm"))


def _from_resolution(tiff: Any, page: Any) -> PixelSize | None:
    across, down = page.resolution
    unit = (tiff.imagej_metadata or {}).get("unit", "pixel")
    if not unit.startswith("pixel"):
        return PixelSize(1 / down, 1 / across, unit)
    is_measured = across > _FINEST_PRINT or page.software == SOFTWARE
    if page.resolutionunit == _CENTIMETRE and is_measured:
        return PixelSize(1e4 / down, 1e4 / across, "µm")
    return None
