"""What GDAL knows of a file, and the formats whose pixels it reads for us."""

import functools
import math
import os
from pathlib import Path
from typing import Any

import numpy as np

from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.io.geo._place import Place
from sklearn_segclass.io.rasters._band_names import true_names
from sklearn_segclass.io.rasters._codecs import is_lossy_jpeg2000
from sklearn_segclass.io.rasters._gdal_files import gdal_settings
from sklearn_segclass.io.rasters._limits import check_shape, check_whole
from sklearn_segclass.io.rasters._raster import Alpha, Calibration, Raster
from sklearn_segclass.io.rasters._sidecars import existing


class GdalRaster(Raster):
    """JPEG 2000, VRT, ERDAS, ENVI and their like. The dataset must stay open."""

    def __init__(self, dataset: Any, data: str | bytes, name: str) -> None:
        self._dataset, self._data, self._name = dataset, data, name
        self.shape = dataset.height, dataset.width, dataset.count
        check_shape(self.shape, name)
        if any("complex" in dtype for dtype in dataset.dtypes):
            raise ValueError(f"{name} holds complex numbers, not real ones.")
        self.dtype = np.result_type(*dataset.dtypes)
        if dataset.driver == "ENVI":
            self._check_length()
        if dataset.count in (2, 4) and dataset.driver == "JP2OpenJPEG":
            self.alpha = Alpha.PERHAPS
        if dataset.colorinterp[0].name == "palette" and self.dtype.kind == "u":
            colors = np.array(list(dataset.colormap(1).values()), np.uint8)
            self.palette = colors[:, :3] if dataset.count == 1 else None
            self.has_lookup_table = True

    def read(self, window: Window) -> Array:
        dataset, spans = self._dataset, _spans(window)
        with gdal_settings():
            if len(set(dataset.dtypes)) == 1:
                return np.moveaxis(dataset.read(window=spans), 0, 2)
            bands = [dataset.read(band, window=spans) for band in dataset.indexes]
        return np.stack(bands, axis=2, dtype=self.dtype)

    def is_lossy(self) -> bool:
        if self._dataset.driver != "JP2OpenJPEG":
            return False
        check_whole(self.shape, self._name)
        data = self._data
        content = Path(data).read_bytes() if isinstance(data, str) else data
        return is_lossy_jpeg2000(content)

    def _check_length(self) -> None:
        """Refuse bare samples that end early, which GDAL would fill up with zeros."""
        header = self._dataset.tags(ns="ENVI")
        n_bytes = math.prod(self.shape) * self.dtype.itemsize
        end = int(header.get("header_offset", 0)) + n_bytes
        is_packed = header.get("file_compression", "0") != "0"
        if not is_packed and os.path.getsize(self._data) < end:
            raise ValueError(f"{self._name} is damaged: it is cut off.")


def place_of(dataset: Any, data: str | bytes) -> Place | None:
    """Return where GDAL puts a file, if anywhere."""
    points, points_crs = dataset.gcps
    transform = None if dataset.transform.is_identity else dataset.transform
    if transform is None and not points and not dataset.rpcs:
        return None
    control_points = tuple((p.row, p.col, p.x, p.y, p.z) for p in points)
    crs = dataset.crs or points_crs or _crs_beside(data)
    return Place(crs, transform, () if transform else control_points, dataset.rpcs)


def describe_bands(raster: Raster, dataset: Any) -> None:
    """Note on a raster what GDAL says of its values, and of which are missing."""
    n_samples, no_data = raster.shape[2], dataset.nodatavals
    if dataset.count != n_samples:  # GDAL sees one page of several, or other colours
        no_data = no_data[:1] * n_samples
    if raster.is_keyed:  # GDAL calls a PNG's transparent value no data
        no_data = ()
    if any(value is not None for value in no_data):
        raster.no_data = no_data
    masked = _bands_with_masks(dataset, raster.is_keyed)
    if masked and dataset.shape == raster.shape[:2]:
        raster.read_gdal_mask = functools.partial(_read_masks, dataset, masked)
    if dataset.count != n_samples:
        return

    raster.band_names = raster.band_names or true_names(dataset.descriptions)
    stated = Calibration.of(dataset.scales, dataset.offsets)
    raster.calibration = stated or raster.calibration
    raster.is_calibrated = any(dataset.units)
    roles = [role.name for role in dataset.colorinterp]
    if "alpha" in roles[1:] and raster.alpha in (Alpha.NO, Alpha.PERHAPS):
        raster.alpha, raster.alpha_band = Alpha.TAGGED, roles.index("alpha", 1)


def _bands_with_masks(dataset: Any, is_keyed: bool) -> list[int]:
    """Return the bands whose masks say more than a no-data value or an alpha does."""
    from rasterio.enums import MaskFlags

    flags = dataset.mask_flag_enums
    if MaskFlags.per_dataset not in flags[0]:
        return [band for band, own in enumerate(flags, 1) if not own]
    is_key = is_keyed and MaskFlags.nodata in flags[0]
    return [] if is_key or MaskFlags.alpha in flags[0] else [1]


def _read_masks(dataset: Any, bands: list[int], window: Window) -> Array:
    with gdal_settings():
        masks = dataset.read_masks(bands, window=_spans(window))
    return np.asarray((masks == 0).any(axis=0))


def _spans(window: Window) -> tuple[tuple[int, int], ...]:
    return tuple((span.start, span.stop) for span in window)


def _crs_beside(data: str | bytes) -> Any:
    """Read the .prj file that goes with a world file, as ArcGIS does."""
    from rasterio import CRS

    found = existing(os.path.splitext(data)[0], ".prj") if isinstance(data, str) else []
    if not found:
        return None
    text = Path(found[0]).read_text("utf-8-sig", errors="replace")
    # Of the other forms, one is an address, which GDAL would fetch.
    return CRS.from_wkt(text) if "/" in text else CRS.from_user_input(text)
