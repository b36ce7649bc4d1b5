"""The place, size, shape and brightness of objects."""

import dataclasses
from typing import Any

import numpy as np

from sklearn_segclass._core.spool import Plane
from sklearn_segclass._core.typing import Array
from sklearn_segclass._core.validation import check_number
from sklearn_segclass.image import Segmentation
from sklearn_segclass.io import PixelSize, Source, read_mask
from sklearn_segclass.io.masks._targets import check_mask_shape
from sklearn_segclass.objects._brightness import brightness_columns
from sklearn_segclass.objects._scale import Scale
from sklearn_segclass.objects._shapes import Shapes

WIDEST_RING = 1000  # pixels


def measure_objects(
    objects: Any, image: Any = None, *, ring: float = 0, pixel_size: Any = None
) -> dict[str, Array]:
    """Measure numbered objects, as the columns of a table.

    Parameters
    ----------
    objects : array-like of shape (H, W), path or Segmentation
        0 outside, and a number for each object, as :func:`separate_objects` gives.
    image : path, PIL image, array-like or None, default=None
        The image that they lie in. A record brings its own, with all of its bands.
    ring : float, default=0
        Also measure a ring this many pixels wide around each object, such as the
        cytoplasm around a nucleus. It leaves out all objects, and a pixel within reach
        of several belongs to the nearest. At most 1000.
    pixel_size : float, str, tuple or None, default=None
        In place of the file's: ``0.5`` in micrometres, ``"0.5 mm"``, or
        ``(height, width, unit)``.

    Returns
    -------
    dict of ndarray of shape (n_objects,)
        ``object``
            The number.
        ``center_y``, ``center_x``, ``area``, ``perimeter``, ``major_axis``, ...
            With ``minor_axis``: in full-size pixels, as
            :func:`skimage.measure.regionprops` defines them.
        ``area_um2``, ``perimeter_um``, ``major_axis_um``, ``minor_axis_um``
            If the pixel size is known, in its unit. On a map they are in metres on the
            ground where the object lies.
        ``mean_1``, ``std_1``, ``min_1``, ``max_1``, ``sum_1``, ``mean_2``, ...
            Of each band, in its own values and without missing pixels. Named bands give
            ``mean_DAPI``, ``std_DAPI`` and so on, and ``mean_1`` as well.
        ``ring_area``, ``ring_mean_1``, ``ring_std_1``, ...
            With `ring`: its pixels, and the same of each band there.
        ``map_x``, ``map_y``
            On a map: the centre, in the image's CRS.

    Examples
    --------
    >>> from sklearn_segclass.objects import measure_objects
    >>> table = measure_objects([[1, 1, 0, 0, 2]], [[10, 20, 3, 4, 50]], ring=1)
    >>> table["area"].tolist(), table["mean_1"].tolist()
    ([2, 1], [15.0, 50.0])
    >>> table["ring_mean_1"].tolist()
    [3.0, 4.0]
    """
    check_number(ring, "ring", most=WIDEST_RING)
    source = None
    if image is not None:
        is_record = isinstance(image, Segmentation)
        source = with_all_bands(image.source) if is_record else image
        source = source if isinstance(source, Source) else Source.of(source)
    elif isinstance(objects, Segmentation):
        source = with_all_bands(objects.source)
    numbers, present = _without_gaps(read_mask(objects, name="objects"))

    size = None if pixel_size is None else PixelSize.of(pixel_size)
    scale = Scale(numbers.shape, pixel_size=size)
    if source is not None:
        check_mask_shape(numbers.shape, source.shape(), source.name, "objects")
        scale = Scale.of(source)
    if size:
        scale = dataclasses.replace(scale, pixel_size=size, is_stated=True)
    shapes = Shapes.of(numbers, len(present))
    return {"object": present} | columns_of(numbers, shapes, source, scale, ring)


def with_all_bands(source: Source) -> Source:
    """Return an image as it is measured, whichever bands a model looks at, and how."""
    reading = dataclasses.replace(source.reading, bands=None, is_former=False)
    return dataclasses.replace(source, reading=reading)


def columns_of(
    objects: Plane, shapes: Shapes, source: Source | None, scale: Scale, ring: float
) -> dict[str, Array]:
    """Return the measures of `measure_objects`, for objects 1..n of these shapes."""
    columns = _shape_columns(shapes, scale)
    if source is None:
        return columns | brightness_columns(objects, len(shapes.area), None, ring)
    with source.open() as image:
        columns |= brightness_columns(objects, len(shapes.area), image, ring)
    if scale.place:
        rows, across = shapes.center.T + 0.5
        x, y = scale.place.to_map(across, rows) if len(rows) else (across, rows)
        columns |= {"map_x": x, "map_y": y}
    return columns


def _without_gaps(numbers: Array) -> tuple[Array, Array]:
    """Number (H, W) objects 1..n; return them, and their (n,) own numbers."""
    if numbers.dtype.kind not in "iu" or numbers.min() < 0:
        raise ValueError(
            "objects must hold 0 outside and a whole number above 0 for each object. "
            "separate_objects numbers those of a boolean mask."
        )
    # Every number but the first stands where a value differs from the one before.
    flat = numbers.ravel()
    present = np.union1d(flat[1:][flat[1:] != flat[:-1]], flat[:1])
    present = present[present > 0]
    if len(present) and present[-1] != len(present):
        numbers = present.searchsorted(numbers, "right")
    return numbers.astype(np.int32, copy=False), present.astype(np.int64)


def _shape_columns(shapes: Shapes, scale: Scale) -> dict[str, Array]:
    axes = _axes(shapes.covariance)
    columns = {
        "center_y": shapes.center[:, 0],
        "center_x": shapes.center[:, 1],
        "area": shapes.area,
        "perimeter": shapes.perimeter,
        "major_axis": axes[0],
        "minor_axis": axes[1],
    }
    if not scale.unit:
        return columns
    steps = scale.steps(shapes.center)
    scaled = _axes(steps @ shapes.covariance @ steps.swapaxes(1, 2))
    # Oblong pixels stretch an outline about as they do the object's ellipse.
    stretch = _girth(*scaled) / np.maximum(_girth(*axes), 1e-9)
    pixel_areas = scale.pixel_areas(shapes.center, shapes.covariance)
    return columns | {
        f"area_{scale.unit}2": shapes.area * pixel_areas,
        f"perimeter_{scale.unit}": shapes.perimeter * stretch,
        f"major_axis_{scale.unit}": scaled[0],
        f"minor_axis_{scale.unit}": scaled[1],
    }


def _axes(covariance: Array) -> Array:
    """Return the (2, n) long and short axes of ellipses with (n, 2, 2) covariances."""
    (yy, xy), (_, xx) = covariance.T
    middle, half_gap = (yy + xx) / 2, np.hypot((yy - xx) / 2, xy)
    return 4 * np.sqrt(np.clip([middle + half_gap, middle - half_gap], 0, None))


def _girth(a: Array, b: Array) -> Array:
    """Return Ramanujan's perimeter of ellipses with these (n,) axes."""
    return np.pi / 2 * (3 * (a + b) - np.sqrt((3 * a + b) * (a + 3 * b)))
