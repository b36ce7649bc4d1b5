"""Features of regions that need no colour: their bands' values, size and shape."""

import math
from collections.abc import Sequence

import numpy as np

from sklearn_segclass._core.spool import Plane
from sklearn_segclass._core.typing import Array
from sklearn_segclass.features._background import Background
from sklearn_segclass.features._bands import has_physical_values
from sklearn_segclass.grid.geometry import covariances, outline_lengths
from sklearn_segclass.grid.windows import tiles_of, whole, windows_of
from sklearn_segclass.image import Segmentation
from sklearn_segclass.io import Source

_PREFIX = "band_"
_MOST_IMAGES = 64  # from which the usual background is learnt
_VALUES_AT_ONCE = 2**22


def needs_bands(record: Segmentation) -> bool:
    """Tell a scene or a set of objects from a photo that is divided into regions."""
    return record.is_measured or not record.has_color or record.has_outside


def has_band_features(record: Segmentation) -> bool:
    """Tell whether the record's features are those of `describe_by_bands`."""
    return any(name.startswith(_PREFIX) for name in record.feature_names)


def band_labels(names: Sequence[str] | None, n_bands: int) -> list[str]:
    """Return the bands' names, or else their numbers from 1."""
    return list(names or map(str, range(1, n_bands + 1)))


def usual_background(records: Sequence[Segmentation]) -> Background | None:
    """Return the middle one of images of objects; None if their values must be kept."""
    found = []
    for record in records[:: len(records) // _MOST_IMAGES + 1]:
        _check_band_count(record, records[0].n_bands)
        with record.source.open() as image:
            if has_physical_values(image):
                return None
        found.append(Background.of(record, record.bands))
    backgrounds = list(filter(None, found))
    return Background(*np.median(backgrounds, axis=0)) if backgrounds else None


def describe_by_bands(
    record: Segmentation,
    labels_of_bands: Sequence[str] | None = None,
    unit_length: float | None = None,
    usual: Background | None = None,
) -> Segmentation:
    """Return the record with each region's statistics of each band, size and shape.

    Sizes are in full-size pixels. If the record knows its pixel size, they are in
    `unit_length` instead, which is given in metres. Values are brought to the exposure
    of the `usual` background, if there is one.
    """
    bands, labels, n = record.bands, record.working_labels, record.n_regions
    names = labels_of_bands or band_labels(record.band_names, record.n_bands)
    _check_band_count(record, len(names))
    is_measured = labels > 0
    if record.missing is not None:
        is_measured &= ~record.missing
    regions = labels[is_measured].astype(np.intp) - 1  # or each count would convert it

    own = Background.of(record, bands) if usual else None
    columns = {}
    for k, name in enumerate(names):
        values = bands[..., k][is_measured].astype(float)
        if own and usual:
            values = (values - own.level[k]) / own.gains_over(usual)[k] + usual.level[k]
        for statistic, column in _statistics(values, regions, n).items():
            columns[f"{_PREFIX}{name}_{statistic}"] = column
    columns |= _sizes_and_shapes(labels, n, _pixel_sides(record, unit_length))
    return record.with_features(np.column_stack([*columns.values()]), [*columns])


def band_moments(source: Source, labels: Plane) -> dict[str, Array]:
    """Return each band's mean and spread in regions 1..n, reading by windows.

    They have the names that `describe_by_bands` gives them.
    """
    n = max(int(labels[window].max()) for window in windows_of(labels.shape))
    with source.open() as image:
        names = band_labels(image.band_names, image.n_bands)
        counts, (means, scatters) = np.zeros(n + 1), np.zeros((2, len(names), n + 1))
        side = math.isqrt(_VALUES_AT_ONCE // image.n_bands)
        for window in tiles_of(whole(labels.shape), side, side):
            bands, missing, _ = image.read(window)
            is_measured = np.s_[:] if missing is None else ~missing
            regions = labels[window][is_measured].ravel().astype(np.intp)
            added = np.bincount(regions, minlength=n + 1)
            shares = added / (counts + added).clip(1)
            for k in range(len(names)):  # Chan's update, which keeps the precision
                values = bands[..., k][is_measured].ravel().astype(float)
                own = np.bincount(regions, values, n + 1) / added.clip(1)
                scatters[k] += np.bincount(regions, (values - own[regions]) ** 2, n + 1)
                scatters[k] += counts * shares * (own - means[k]) ** 2
                means[k] += shares * (own - means[k])
            counts += added
    spreads = np.sqrt(scatters / counts.clip(1))
    columns = {}
    for name, mean, spread in zip(names, means, spreads, strict=True):
        columns[f"{_PREFIX}{name}_mean"] = mean[1:]
        columns[f"{_PREFIX}{name}_std"] = spread[1:]
    return columns


def _check_band_count(record: Segmentation, n_bands: int) -> None:
    if record.n_bands != n_bands:
        raise ValueError(
            f"{record.name} has {record.n_bands} bands, but the first image in fit "
            f"has {n_bands}."
        )


def _statistics(values: Array, regions: Array, n: int) -> dict[str, Array]:
    """Summarise (n_pixels,) values by their regions, from 0; an empty one gets 0."""
    counts = np.bincount(regions, minlength=n).clip(1)
    mean = np.bincount(regions, values, n) / counts
    variance = np.bincount(regions, (values - mean[regions]) ** 2, n) / counts
    least, most = mean.copy(), mean.copy()
    np.minimum.at(least, regions, values)
    np.maximum.at(most, regions, values)
    return {"mean": mean, "std": np.sqrt(variance), "min": least, "max": most}


def _pixel_sides(record: Segmentation, unit_length: float | None) -> Array:
    """Return the (2,) height and width of a working pixel."""
    sides = np.divide(record.shape, record.working_shape)
    metres = record.pixel_size and record.pixel_size.in_metres()
    return sides * metres / unit_length if metres and unit_length else sides


def _sizes_and_shapes(labels: Array, n: int, sides: Array) -> dict[str, Array]:
    """Measure (h, w) labels, as logarithms. The axes are those of a like ellipse."""
    n_pixels = np.bincount(labels.ravel(), minlength=n + 1)[1:].clip(1)
    area = n_pixels * sides.prod()
    spread = covariances(labels, n) * np.outer(sides, sides)
    minor, major = 4 * np.sqrt(np.linalg.eigvalsh(spread)).T
    outline = outline_lengths(labels, n).clip(2) @ sides[::-1]
    return {
        "size_area": np.log(area),
        "size_major_axis": np.log(major),
        "size_minor_axis": np.log(minor),
        "shape_elongation": np.log(major / minor),
        "shape_fullness": np.log(area / (np.pi / 4 * major * minor)),
        "shape_compactness": np.log(16 * area / outline**2),
    }
