"""What GDAL knows of a file."""

import os
import warnings
from pathlib import Path
from typing import Any

from sklearn_segclass.io.geo._place import Place


def place_in(data: str | bytes) -> Place | None:
    """Return where GDAL puts a file."""
    import rasterio

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        if isinstance(data, str):
            with rasterio.open(data) as dataset:
                return _place_of(dataset, data)
        with rasterio.MemoryFile(data) as memory, memory.open() as dataset:
            return _place_of(dataset, None)


def _place_of(dataset: Any, path: str | None) -> Place | None:
    from rasterio import CRS

    points, points_crs = dataset.gcps
    transform = None if dataset.transform.is_identity else dataset.transform
    if transform is None and not points and not dataset.rpcs:
        return None
    crs = dataset.crs or points_crs or None
    if (
        not crs
        and path
        and os.path.isfile(projection := Path(path).with_suffix(".prj"))
    ):
        crs = CRS.from_wkt(projection.read_text("utf-8-sig"))
    control_points = tuple((p.row, p.col, p.x, p.y, p.z) for p in points)
    return Place(crs, transform, () if transform else control_points, dataset.rpcs)
