"""Separating and measuring few and many objects, and a volume, beside scikit-image."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import ndimage
from skimage import feature, measure, segmentation

import sklearn_segclass as sc
from benchmarks.nuclei_volumes import nuclei_stack
from benchmarks.timing import Case
from sklearn_segclass.metrics import object_f1

RADIUS = 6
MEASURES = "centroid", "area", "axis_major_length", "intensity_mean"


def touching_pairs(n_objects):
    """Return the numbers of about so many discs, which touch in pairs."""
    y, x = np.indices((16, 28))
    pair = sum(k * (np.hypot(y - 8, x - 11 * k + 3) < RADIUS) for k in (1, 2)).clip(
        0, 2
    )
    n_columns = round(np.sqrt(n_objects / 4))
    places = np.arange(n_objects // 2 // n_columns * n_columns).reshape(-1, n_columns)
    offsets = np.kron(2 * places, pair > 0)
    return (offsets + np.tile(pair, places.shape)).astype(np.int32)


def watershed(mask, spacing, radius):
    """Follow scikit-image's recipe for touching objects, told their size."""
    depth = ndimage.distance_transform_edt(mask, spacing)
    footprint = np.ones(np.ceil(np.divide(radius, spacing)).astype(int) | 1)
    places = feature.peak_local_max(depth, footprint=footprint, exclude_border=False)
    peaks = np.zeros(mask.shape, bool)
    peaks[*places.T] = True
    markers = ndimage.label(peaks, np.ones([3] * mask.ndim))[0]
    return segmentation.watershed(-depth, markers, mask=mask)


def cases_on(objects, spacing, radius, size) -> Iterator[Case]:
    mask, image = objects > 0, np.random.default_rng(0).random(objects.shape)
    yield Case(
        "separate_objects",
        size,
        partial(sc.separate_objects, mask, pixel_size=spacing),
        "watershed",
        partial(watershed, mask, spacing, radius),
        "F1",
        lambda found: object_f1([objects], [found]),
    )
    # scikit-image has no surface among these, which leaves it less to do.
    wanted = (*MEASURES, "perimeter") if objects.ndim == 2 else MEASURES
    ours = partial(sc.measure_objects, objects, image, pixel_size=spacing)
    peer = partial(measure.regionprops_table, objects, image, wanted, spacing=spacing)
    yield Case("measure_objects", size, ours, "regionprops_table", peer)


def cases() -> Iterator[Case]:
    for n_objects in (100, 100_000):
        size = f"{n_objects} objects"
        yield from cases_on(touching_pairs(n_objects), (1, 1), RADIUS, size)
    stack = nuclei_stack(0, extent=(5, 12, 12))
    size = "×".join(map(str, stack.objects.shape))
    yield from cases_on(stack.objects, stack.spacing, stack.diameter / 2, size)
