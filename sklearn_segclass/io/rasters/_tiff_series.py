"""Which pages of a TIFF file make up the image, and along which axes."""

import contextlib
import re
from typing import IO, Any

import tifffile
from tifffile import PHOTOMETRIC

from sklearn_segclass.io.rasters._axes import Layout, Picking, ends_in_bands

_COMPANION = re.compile(
    r"(?<![a-z])(label|macro|overview|preview|thumbnail)(?![a-z])", re.IGNORECASE
)
_SLIDE_PER_COMPANION = 16  # in pixels, at the least, for one that has no such name


def main_series(
    file: IO[bytes], name: str, picking: Picking
) -> tuple[tifffile.TiffFile, Any]:
    """Find the image among overviews, masks and thumbnails."""
    is_described = False
    with contextlib.suppress(Exception):  # a description can be broken in any way
        tiff = tifffile.TiffFile(file, name="a.tif", _multifile=False)
        found = list(tiff.series)
        is_described = None not in list(found[0].pages[:1])
    if not is_described or (picking.series is None and _are_appended_planes(found)):
        file.seek(0)
        plain = dict.fromkeys(["is_ome", "is_imagej", "is_shaped"], False)
        tiff = tifffile.TiffFile(file, name="a.tif", **plain)  # type: ignore[arg-type]
        found = list(tiff.series)
    if not found:
        raise ValueError(f"{name} is damaged: it holds no page.")
    if _is_cut_off_stack(tiff, found[0]):
        raise ValueError(f"{name} is damaged: it is cut off.")
    first = found[0].keyframe
    if first.is_dng or first.photometric in (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW):
        raise ValueError(camera_raw(name))
    images = [s for s in found if not (s.keyframe.is_reduced or s.keyframe.is_mask)]
    if len(images) > 1 and images[0].kind in ("generic", "shaped", "ome"):
        largest = max(images, key=_n_pixels)
        images = [s for s in images if not _accompanies(s, largest)]
    elif picking.series is None or not images:
        images = (images or found)[:1]
    return tiff, images[picking.series_among([s.name for s in images], name)]


def _are_appended_planes(found: list[Any]) -> bool:
    """Tell a stack that was written page by page, which tifffile lists one by one."""
    first = found[0]
    return len(found) > 1 and all(
        series.kind == "shaped"
        and len(series) == 1
        and (series.shape, series.dtype) == (first.shape, first.dtype)
        for series in found
    )


def _is_cut_off_stack(tiff: Any, series: Any) -> bool:
    """Tell an ImageJ stack that tifffile gave up on, and would give one plane of.

    A plane that was saved from a stack may keep its description, but not its pixels.
    """
    if series.kind == "imagej" or not tiff.is_imagej or len(tiff.pages) > 1:
        return False
    page, n_planes = series.keyframe, tiff.imagej_metadata.get("images", 1)
    n_spare = tiff.filehandle.size - sum(page.databytecounts) - page.dataoffsets[0]
    return bool(n_planes != 1 and n_spare > sum(page.databytecounts) / 2)


def _n_pixels(series: Any) -> int:
    return int(series.keyframe.imagelength * series.keyframe.imagewidth)


def _accompanies(series: Any, slide: Any) -> bool:
    """Tell a slide's label, macro or thumbnail from a further scene."""
    if _n_pixels(series) == _n_pixels(slide):
        return False
    if _COMPANION.search(series.name):
        return True
    is_small = _n_pixels(series) * _SLIDE_PER_COMPANION <= _n_pixels(slide)
    return bool(is_small and slide.is_pyramidal and not series.is_pyramidal)


def camera_raw(name: str) -> str:
    """Return the message for a file of undeveloped sensor data."""
    return f"{name} is a camera raw file. Develop it to TIFF or JPEG first."


def layout_of(series: Any, name: str, picking: Picking) -> Layout:
    axes, shape = series.axes.replace("E", "C"), tuple(series.shape)
    # Told nothing, tifffile stores an (H, W, bands) array as H narrow pages.
    usual = "YXC" if axes == "QYX" and ends_in_bands(shape) else ""
    return Layout.of(axes, shape, name, picking, usual)
