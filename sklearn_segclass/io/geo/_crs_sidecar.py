"""The sidecar for a CRS that GeoTIFF cannot express, such as a rotated pole."""

import contextlib
import functools
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from sklearn_segclass._core.atomic import write_atomically
from sklearn_segclass.io.geo._place import Place


def sidecar_of(tiff: Path) -> Path:
    """Return where GDAL notes what a file cannot hold."""
    return tiff.with_name(f"{tiff.name}.aux.xml")


def update_sidecar(tiff: Path, crs: Any) -> None:
    """Have a GeoTIFF's ``.aux.xml`` state the CRS if the file cannot, and else none.

    GDAL does the same. Whatever else a GIS has noted there is kept.
    """
    path, wkt = sidecar_of(tiff), crs.to_wkt(version="WKT2_2019")
    if _fits_geotiff(wkt):
        wkt = ""
    root = ElementTree.Element("PAMDataset")
    with contextlib.suppress(OSError, ElementTree.ParseError):
        root = ElementTree.parse(path).getroot()
    if root.findtext("SRS", "") == wkt:
        return
    for old in root.findall("SRS"):
        root.remove(old)
    if wkt:
        ElementTree.SubElement(root, "SRS").text = wkt
    write_atomically(path, ElementTree.tostring(root, "utf-8", xml_declaration=False))


@functools.lru_cache(64)
def _fits_geotiff(wkt: str) -> bool:
    from rasterio import CRS, Affine, MemoryFile

    place = Place(CRS.from_wkt(wkt), Affine.scale(2, -2))
    with MemoryFile(place.as_geotiff()) as memory, memory.open() as dataset:
        return bool(dataset.crs)
