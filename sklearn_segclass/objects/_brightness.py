"""The values of an image's bands within objects, and in rings around them."""

import math
from collections.abc import Iterator

import numpy as np
import skimage  # which loads its parts on first use

from sklearn_segclass._core.jit import kernel
from sklearn_segclass._core.spool import Plane
from sklearn_segclass._core.typing import Array
from sklearn_segclass._core.validation import for_kernel
from sklearn_segclass.grid.windows import grown, tiles_of, whole, within
from sklearn_segclass.io.rasters import OpenImage

_TILE = 1024
_BLOCK, _RING_BLOCK = (4, 1024, 1024), (16, 512, 512)  # the margins of rings need depth
_COUNT, _FIRST, _SUM, _SQUARES, _LEAST, _MOST = range(6)  # what is kept of an object


def brightness_columns(
    objects: Plane, n_objects: int, image: OpenImage | None, ring: float, sides: Array
) -> dict[str, Array]:
    """Return the columns on bands and rings, for objects 1..n.

    The ring's width is in the same unit as the `sides` of a pixel.
    """
    n_bands = image.n_bands if image else 0
    inner = np.zeros((n_bands, n_objects + 1, 6))
    outer = np.zeros((n_bands if ring else 0, n_objects + 1, 6))
    ring_areas = np.zeros(n_objects + 1, np.int64)
    is_volume = len(objects.shape) == 3
    block = _RING_BLOCK if ring else _BLOCK
    margins = [math.ceil(ring / side) for side in sides]
    for tile in tiles_of(whole(objects.shape), *block if is_volume else (_TILE, _TILE)):
        window = grown(tile, margins, objects.shape)
        around = objects[window].astype(np.int32, copy=False)
        if not around.any():
            continue
        numbers = around[within(tile, window)]
        zones = [(numbers, inner)]
        if ring:
            widened = skimage.segmentation.expand_labels(around, ring, sides)
            rings = widened[within(tile, window)] - numbers
            np.add.at(ring_areas, rings.ravel(), 1)
            zones.append((rings, outer))
        if image:
            bands, missing, _ = image.read(tile)
            for owners, tallies in zones:
                _tally(owners if missing is None else owners * ~missing, bands, tallies)

    columns = dict(_columns(inner, image)) if image else {}
    if ring:
        columns["ring_volume" if is_volume else "ring_area"] = ring_areas[1:]
    if ring and image:
        columns |= {f"ring_{title}": own for title, own in _columns(outer, image)}
    if image:  # whatever its name, a band's mean is also there under its number
        means = (columns[f"mean_{title}"] for title in _titles(image))
        numbered = (f"mean_{index + 1}" for index in image.band_indices)
        columns = dict(zip(numbered, means, strict=True)) | columns
    return columns


def _titles(image: OpenImage) -> list[str]:
    """Return the bands' names; or their numbers, if a name could be taken for one."""
    numbers = [str(index + 1) for index in image.band_indices]
    names = image.band_names
    return list(names) if names and set(names).isdisjoint(numbers) else numbers


def _columns(tallies: Array, image: OpenImage) -> Iterator[tuple[str, Array]]:
    """Yield the titles and (n,) columns for (n_bands, n + 1, 6) tallies."""
    count, first, total, squares, least, most = np.moveaxis(tallies[:, 1:], 2, 0)
    is_empty = count == 0
    count = np.where(is_empty, np.nan, count)
    statistics = {
        "mean": (first * count + total) / count,
        "std": np.sqrt((squares / count - (total / count) ** 2).clip(0)),
        "min": np.where(is_empty, np.nan, least),
        "max": np.where(is_empty, np.nan, most),
        "sum": first * count + total,
    }
    for statistic, values in statistics.items():
        for title, column in zip(_titles(image), values, strict=True):
            yield f"{statistic}_{title}", column


def _tally(owners: Array, bands: Array, tallies: Array) -> None:
    """Add (..., n_bands) values to the tallies of their owners."""
    owners = for_kernel(owners, np.int32).ravel()
    for k, tally in enumerate(tallies):
        _add_values(owners, for_kernel(bands[..., k], np.float64).ravel(), tally)


@kernel
def _add_values(owners: Array, values: Array, tallies: Array) -> None:
    """Add each value to its owner's row of (n + 1, 6) tallies.

    The sums are of differences from the first, lest a high level drown the spread.
    """
    for i in range(len(owners)):
        if owners[i] == 0:
            continue
        own, value = tallies[owners[i]], values[i]
        if own[_COUNT] == 0:
            own[_FIRST] = own[_LEAST] = own[_MOST] = value
        own[_COUNT] += 1
        own[_SUM] += value - own[_FIRST]
        own[_SQUARES] += (value - own[_FIRST]) ** 2
        own[_LEAST] = min(own[_LEAST], value)
        own[_MOST] = max(own[_MOST], value)
