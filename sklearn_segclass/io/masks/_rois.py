"""Fiji's regions of interest, as features in pixels."""

import os
import zipfile
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from sklearn_segclass._core.typing import Array
from sklearn_segclass.io.geo._features import Features
from sklearn_segclass.io.rasters._names import suffix_of
from sklearn_segclass.io.rasters._opening import decoding

ROI_SUFFIXES = frozenset([".roi", ".zip"])

_AREAS = ("POLYGON", "FREEHAND", "TRACED", "RECT", "OVAL")
_LARGEST_ROI = 2**26  # bytes
_ARC_POINTS, _SPLINE_POINTS = 33, 8  # of a quarter turn; from one knot to the next


def is_roi_set(target: Any) -> bool:
    """Tell a file of Fiji's ROIs from any other target."""
    return isinstance(target, str | os.PathLike) and suffix_of(target) in ROI_SUFFIXES


def read_rois(path: str) -> Features:
    """Read a set of ROIs, or a single one. Each becomes one polygon."""
    from roifile import ImagejRoi

    with decoding(path):
        rois = [ImagejRoi.frombytes(content) for content in _contents(path)]
    if not rois:
        raise ValueError(f"{path} holds no .roi file, so it is no ROI set of Fiji.")
    for planes in {r.z_position for r in rois}, {r.t_position for r in rois}:
        if len(planes - {0}) > 1:
            raise ValueError(
                f"{path} has ROIs on several slices or frames of a stack. Save a set "
                "for each image."
            )
    for number, roi in enumerate(rois, 1):
        is_drawing = roi.subtype.name in ("TEXT", "IMAGE")
        if is_drawing or roi.roitype.name not in _AREAS:
            kind = (roi.subtype if is_drawing else roi.roitype).name.lower()
            raise ValueError(
                f"ROI {number} of {path}, {roi.name!r}, is of the type {kind}, which "
                "outlines no object. Remove it, or draw around the object."
            )
    with decoding(path):
        geometries = [_polygon(roi) for roi in rois]
    return Features(geometries, [{} for _ in rois], None, denies_crs=True)


def _contents(path: str) -> list[bytes]:
    """Return the bytes of each ROI, without what a file manager has zipped along."""
    if suffix_of(path) == ".roi":
        return [Path(path).read_bytes()]
    contents = []
    with zipfile.ZipFile(path) as archive:
        for entry in archive.infolist():
            name = PurePosixPath(entry.filename).name
            if suffix_of(name) != ".roi" or name.startswith("."):
                continue
            if entry.file_size > _LARGEST_ROI:
                raise ValueError(f"{name} has over {_LARGEST_ROI} bytes.")
            contents.append(archive.read(entry))
    return contents


def _polygon(roi: Any) -> dict[str, Any]:
    """Return GeoJSON. A composite's pixels are those within an odd number of rings."""
    if roi.roitype.name in ("RECT", "OVAL") and not roi.composite:
        rings = [_rounded_box(roi)]
    else:
        rings = roi.coordinates(multi=True)
    if roi.options & type(roi.options).SPLINE_FIT:
        rings = [_spline(ring) for ring in rings]
    # Tracing a speck can give fewer corners than a polygon needs.
    closed = [np.vstack([ring, ring[:1], ring[:1]]).tolist() for ring in rings]
    return {"type": "Polygon", "coordinates": closed}


def _rounded_box(roi: Any) -> Array:
    """Return the (n, 2) outline of a rectangle; an oval is one that is all corners."""
    corner = np.array([roi.left, roi.top])
    size = np.array([roi.right, roi.bottom]) - corner
    if roi.subpixelrect:
        corner, size = np.array([[roi.xd, roi.yd], [roi.widthd, roi.heightd]])
    arc = (
        size if roi.roitype.name == "OVAL" else size.clip(0, roi.rounded_rect_arc_size)
    )
    angles = np.linspace(0, np.pi / 2, _ARC_POINTS if arc.any() else 1)
    quarter = (size - arc + arc * np.column_stack([np.cos(angles), np.sin(angles)])) / 2
    half = np.vstack([quarter, quarter[::-1] * (-1, 1)])
    return np.asarray(corner + size / 2 + np.vstack([half, -half]))


def _spline(knots: Array) -> Array:
    """Return the closed curve through (n, 2) knots, which are all that is stored."""
    from scipy.interpolate import CubicSpline

    knots = np.vstack([knots, knots[:1]])
    steps = np.sqrt(np.hypot(*np.diff(knots, axis=0).T)).clip(min=1e-3)
    along = np.concatenate([[0], steps.cumsum()])
    curve = CubicSpline(along, knots, bc_type="periodic")
    return np.asarray(curve(np.linspace(0, along[-1], _SPLINE_POINTS * len(knots))))
