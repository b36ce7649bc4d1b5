"""What a microscope's TIFF says of its pixels' size, its channels and its values."""

import contextlib
import math
import re
from typing import Any
from xml.etree import ElementTree

from sklearn_segclass.io.rasters._band_names import BandNames, true_names
from sklearn_segclass.io.rasters._names import IMAGE_SUFFIXES
from sklearn_segclass.io.rasters._pixel_size import MICRONS, PixelSize, in_microns
from sklearn_segclass.io.rasters._raster import Calibration

SOFTWARE = "segclass"  # whose resolution is always the size of the pixels
GDAL_METADATA, GDAL_NODATA = 42112, 42113

_GEOTIFF_TAGS = (33550, 33922, 34264, 34735, 34736, 34737, 50844)
_CENTIMETRE = 3
_FINEST_PRINT = 5  # µm; only instruments state less
_STRAIGHT_LINE = 0  # among ImageJ's functions from stored values to true ones
# Bio-Formats labels planes by their position, and ImageJ by the file that they were in.
_PLANE_LABEL = re.compile(
    rf"\b[czt]:\d|({'|'.join(map(re.escape, sorted(IMAGE_SUFFIXES)))})\b", re.IGNORECASE
)
_BROKEN = (
    ArithmeticError, AttributeError, LookupError, TypeError, ValueError,
    ElementTree.ParseError,
)  # fmt: skip


def tags_for_gdal(page: Any) -> list[tuple[Any, ...]]:
    """Return the tags that GDAL understands, in the form in which they are written."""
    codes = (*_GEOTIFF_TAGS, GDAL_METADATA, GDAL_NODATA)
    copies = []
    for tag in (page.tags[code] for code in codes if code in page.tags):
        # tifffile itself writes only ASCII text.
        value = tag.value.encode() if isinstance(tag.value, str) else tag.value
        copies.append((tag.code, int(tag.dtype), tag.count, value, True))
    return copies


def pixel_size(tiff: Any, series: Any, axes: str) -> PixelSize | None:
    """Return the size that OME, Aperio, ImageJ or an instrument's resolution gives.

    It lacks the depth if the file states none, or if Z is not among the `axes`.
    """
    for read in (_from_ome, _from_aperio, _from_imagej, _from_resolution):
        with contextlib.suppress(*_BROKEN):
            size = read(tiff, series, axes)
            if size and all(0 < side < math.inf for side in size.sides):
                return size
    return None


def stated_unit(tiff: Any, series: Any) -> str | None:
    """Return the unit in which OME or ImageJ give a pixel's width."""
    with contextlib.suppress(*_BROKEN):
        if series.kind == "ome":
            return str(_ome_pixels(tiff, series).attrib["PhysicalSizeXUnit"])
        return str(tiff.imagej_metadata["unit"])
    return None


def frame_interval(tiff: Any, series: Any) -> tuple[float, str] | None:
    """Return the time between frames, and its unit, as OME or ImageJ give them."""
    with contextlib.suppress(*_BROKEN):
        if series.kind == "ome":
            notes = _ome_pixels(tiff, series).attrib
            return float(notes["TimeIncrement"]), notes.get("TimeIncrementUnit", "s")
        notes = tiff.imagej_metadata
        return float(notes["finterval"]), str(notes.get("tunit", "s"))
    return None


def no_data(page: Any, n_bands: int) -> tuple[float, ...] | None:
    """Return the value in GDAL's tag for missing pixels, once for each band."""
    with contextlib.suppress(*_BROKEN):
        return (float(page.tags[GDAL_NODATA].value.replace(",", ".")),) * n_bands
    return None


def channel_names(tiff: Any, series: Any, n_bands: int) -> BandNames | None:
    """Return what OME or ImageJ call the channels."""
    names = []
    with contextlib.suppress(*_BROKEN):
        if series.kind == "ome":
            channels = _ome_pixels(tiff, series).findall("{*}Channel")
            names = [channel.get("Name") for channel in channels]
        elif "C" in series.axes:
            labels = [text.split("\n")[0] for text in tiff.imagej_metadata["Labels"]]
            if labels == labels[:n_bands] * (len(labels) // n_bands):  # on each plane
                labels = labels[:n_bands]
            names = [None if _PLANE_LABEL.search(text) else text for text in labels]
    return true_names(names) if len(names) == n_bands else None


def calibration(tiff: Any, n_bands: int) -> Calibration | None:
    """Return ImageJ's scale and offset, by which it also stores signed values."""
    with contextlib.suppress(*_BROKEN):
        notes = tiff.imagej_metadata
        if notes["cf"] == _STRAIGHT_LINE:
            scale, offset = float(notes["c1"]), float(notes["c0"])
            return Calibration.of([scale] * n_bands, [offset] * n_bands)
    return None


def _ome_pixels(tiff: Any, series: Any) -> Any:
    images = ElementTree.fromstring(tiff.ome_metadata).findall("{*}Image/{*}Pixels")
    position = [other is series for other in tiff.series].index(True)
    return images[position]


def _from_ome(tiff: Any, series: Any, axes: str) -> PixelSize | None:
    pixels = _ome_pixels(tiff, series)
    if "PhysicalSizeZ" not in pixels.attrib:
        axes = "YX"
    return in_microns(
        [float(pixels.attrib[f"PhysicalSize{axis}"]) for axis in axes],
        [pixels.get(f"PhysicalSize{axis}Unit", MICRONS) for axis in axes],
    )


def _from_aperio(tiff: Any, series: Any, axes: str) -> PixelSize | None:
    text = series.keyframe.description
    found = re.search(r"\|\s*MPP\s*=\s*([\d.,]+)", text)
    if not found or not text.startswith("Aperio"):
        return None
    side = float(found[1].replace(",", "."))
    return PixelSize(side, side, MICRONS)


def _from_imagej(tiff: Any, series: Any, axes: str) -> PixelSize | None:
    notes = tiff.imagej_metadata
    across, down = series.keyframe.resolution
    sides = {"Y": 1 / down, "X": 1 / across}
    if "spacing" in notes or "Z" in series.axes:  # ImageJ leaves out a spacing of 1
        sides["Z"] = abs(float(notes.get("spacing", 1)))
    known = [axis for axis in axes if axis in sides]
    units = [notes.get(f"{axis.lower()}unit", notes["unit"]) for axis in known]
    units = [unit.encode("latin-1").decode("unicode_escape") for unit in units]
    size = in_microns([sides[axis] for axis in known], units)
    # ImageJ takes over the dots per inch of a picture that it opens.
    is_dpi = units[-1].startswith("inch") and float(across).is_integer()
    return None if size and is_dpi and size.width >= _FINEST_PRINT else size


def _from_resolution(tiff: Any, series: Any, axes: str) -> PixelSize | None:
    page = series.keyframe
    across, down = page.resolution
    size = PixelSize(1e4 / down, 1e4 / across, MICRONS)
    is_measured = size.width < _FINEST_PRINT or page.software == SOFTWARE
    return size if page.resolutionunit == _CENTIMETRE and is_measured else None
