"""What an image's header says of how it can be worked on, and of its results."""

import math
import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from sklearn_segclass.io import MAX_PIXELS, Place, Source
from sklearn_segclass.io.rasters import OpenImage, ZarrRaster, check_whole, needs_path
from sklearn_segclass.results._jobs import Job
from sklearn_segclass.results._parts import ZARR

# From here on, the cores share the tiles of one image, and not the images.
_PIXELS_FOR_TILES, _SAMPLES_FOR_TILES = 2**22, 2**26
_MOST_SENT_FRAMES = 32  # as only by its path is a series' header read once for all
_COARSEST_PNG = 0.01  # metres a pixel; the format cannot state a larger size well


class Plan(NamedTuple):
    """How one image is worked on."""

    suffix: str  # of its mask
    place: Place | None
    is_large: bool  # so that it runs alone, and its results are written as they come
    can_be_sent: bool  # as the content of one file
    loses_detail: bool  # as a large map that a model of photos shrinks


def plan_for(job: Job, source: Source, extras: Collection[str]) -> Plan:
    """Read the header, and refuse an image that the job or the extras cannot take."""
    with source.open() as image:
        _check_axes(job, image, extras)
        shape, n_frames, place = image.shape, image.n_frames, image.place
        suffix, n_samples = _suffix(image), image.raster.shape[-1]
    is_tiled = job.takes_tiles_of(source)
    if not is_tiled:
        check_whole(shape, source.name)
    n_pixels = math.prod(shape) * (n_frames or 1)
    has_many = n_pixels > _PIXELS_FOR_TILES
    is_heavy = has_many or n_pixels * n_samples > _SAMPLES_FOR_TILES
    has_pieces = is_tiled or n_frames is not None
    # A worker cannot send a Zarr folder back.
    is_large = (is_heavy and has_pieces) or suffix == ZARR
    files = source.files()
    is_one_file = files == [source.data] and not needs_path(files[0])
    is_short = (n_frames or 1) <= _MOST_SENT_FRAMES
    can_be_sent = is_one_file and is_short and not is_large
    loses_detail = bool(place and has_many and not is_tiled)
    return Plan(suffix, place, is_large, can_be_sent, loses_detail)


def with_series(name: Path, series: int | str | None) -> Path:
    """Return a name that keeps the results of a file's series apart, from 1."""
    if series is None:
        return name
    own = series + 1 if isinstance(series, int) else re.sub(r"\W", "_", series)
    return name.with_name(f"{name.stem}.series-{own}{name.suffix}")


def _check_axes(job: Job, image: OpenImage, extras: Collection[str]) -> None:
    is_stack = len(image.shape) == 3
    if is_stack and not job.takes_stacks:
        raise ValueError(
            f"{image.name} is a stack of {image.shape[0]} planes, but this takes only "
            "flat images; segclass count and pixel labelers take stacks."
        )
    if (is_stack or image.n_frames) and {"polygons", "geopackage"} & set(extras):
        raise ValueError(
            f"{image.name} is a stack or a series, and outlines are written only for "
            "a single plane. Leave out --polygons and --geopackage."
        )


def _suffix(image: OpenImage) -> str:
    """Return that of the simplest format that can hold an image's mask."""
    if isinstance(image.raster, ZarrRaster):
        return ZARR
    if len(image.shape) == 3 or image.n_frames or image.place:
        return ".tif"
    size = image.pixel_size
    is_coarse = size and max(size.in_metres() or [0]) > _COARSEST_PNG
    return ".tif" if is_coarse or math.prod(image.shape) > MAX_PIXELS else ".png"
