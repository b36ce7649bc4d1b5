"""The place, size, shape and brightness of objects."""

import contextlib
import dataclasses
from typing import Any

import numpy as np

from sklearn_segclass._core.spool import Plane
from sklearn_segclass._core.typing import Array, Shape
from sklearn_segclass._core.validation import check_number
from sklearn_segclass.image import Segmentation
from sklearn_segclass.io import PixelSize, Reading, Source, read_mask
from sklearn_segclass.io.masks import check_mask_shape, is_single_plane, stack_or_series
from sklearn_segclass.objects._brightness import brightness_columns
from sklearn_segclass.objects._frames import read_frames
from sklearn_segclass.objects._geometry import flat_columns, solid_columns
from sklearn_segclass.objects._scale import Scale
from sklearn_segclass.objects._shapes import Shapes
from sklearn_segclass.objects._strips import strips, zeros_like

WIDEST_RING = 1000  # pixels


def measure_objects(
    objects: Any,
    image: Any = None,
    *,
    ring: float = 0,
    pixel_size: Any = None,
    axes: str | None = None,
) -> dict[str, Array]:
    """Measure numbered objects, as the columns of a table.

    Parameters
    ----------
    objects : array-like of shape ([T,] [Z,] H, W), path or Segmentation
        0 outside, and a number for each object, as :func:`separate_objects` gives.
    image : path, PIL image, array-like or None, default=None
        The image that they lie in. A record brings its own, with all of its bands.
    ring : float, default=0
        Also measure a ring this many pixels wide around each object, such as the
        cytoplasm around a nucleus. It leaves out all objects, and a pixel within reach
        of several belongs to the nearest. At most 1000. In a stack it is as thick along
        every axis, and counts in the widths of a voxel.
    pixel_size : float, str, tuple or None, default=None
        In place of the file's: ``0.5`` in micrometres, ``"0.5 mm"``, or
        ``(height, width, unit)``; for a stack, ``(z, y, x)``.
    axes : str or None, default=None
        The order of the image's axes, such as "ZYX" or "TCYX", in place of the file's;
        without an image, that of the objects'. An image of three axes that have no
        names is "ZYX" if the objects are a stack of the same shape.

    Returns
    -------
    dict of ndarray of shape (n_objects,)
        ``frame``
            In a time series: the time point, from 0. Each is measured on its own.
        ``object``
            The number.
        ``center_y``, ``center_x``, ``area``, ``perimeter``, ``major_axis``, ...
            With ``minor_axis``: in full-size pixels, as
            :func:`skimage.measure.regionprops` defines them.
        ``area_um2``, ``perimeter_um``, ``major_axis_um``, ``minor_axis_um``
            If the pixel size is known, in its unit. On a map they are in metres on the
            ground where the object lies.
        ``center_z``, ``volume``, ``surface``, ``middle_axis``
            In a stack, which has no area or perimeter: in voxels, as if those were
            cubes. The axes are those of the ellipsoid with the same moments.
        ``volume_um3``, ``surface_um2``, ``major_axis_um``, ``center_z_um``, ...
            In a stack of known spacing, with all three axes and coordinates.
        ``mean_1``, ``std_1``, ``min_1``, ``max_1``, ``sum_1``, ``mean_2``, ...
            Of each band, in its own values and without missing pixels. Named bands give
            ``mean_DAPI``, ``std_DAPI`` and so on, and ``mean_1`` as well.
        ``ring_area``, ``ring_mean_1``, ``ring_std_1``, ...
            With `ring`: its pixels (``ring_volume`` in a stack), and each band there.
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
    size = None if pixel_size is None else PixelSize.of(pixel_size)
    if image is None and isinstance(objects, Segmentation):
        image = objects
    if image is None:
        source, stack = None, stack_or_series(objects, "objects", axes)
    else:
        source = _source_of(image, objects, axes, size)
        stack = None if is_single_plane(source) else source

    if stack is None:
        numbers = read_mask(objects, name="objects", axes=None if source else axes)
        scale = Scale(numbers.shape)
        if source is not None:
            check_mask_shape(numbers.shape, source.shape(), source.name, "objects")
            scale = Scale.of(source)
        return _table(numbers, source, scale.stated(size, "objects"), ring)

    scale = Scale.of(stack).stated(size, stack.name)
    tables = [
        _table(numbers, frame if source else None, scale, ring)
        for frame, numbers in read_frames(objects, "objects", stack)
    ]
    return _joined(tables) if len(tables) > 1 else tables[0]


def _source_of(
    image: Any, objects: Any, axes: str | None, size: PixelSize | None
) -> Source:
    if isinstance(image, Segmentation):
        return with_all_bands(image.source)
    if isinstance(image, Source):
        return image
    shape: Shape = getattr(image, "shape", ())
    is_alike = len(shape) == 3 and shape == getattr(objects, "shape", ())
    expects_stack = is_alike or bool(size and size.depth)
    return Source.of(image, reading=Reading(axes=axes, expects_stack=expects_stack))


def _table(
    numbers: Array, source: Source | None, scale: Scale, ring: float
) -> dict[str, Array]:
    serial, present = _without_gaps(numbers)
    shapes = Shapes.of(serial, len(present))
    return {"object": present} | columns_of(serial, shapes, source, scale, ring)


def _joined(tables: list[dict[str, Array]]) -> dict[str, Array]:
    """Put the tables of a series' frames below each other."""
    counts = [len(table["object"]) for table in tables]
    columns = {"frame": np.repeat(np.arange(len(tables)), counts)}
    for title in tables[0]:
        columns[title] = np.concatenate([table[title] for table in tables])
    return columns


def with_all_bands(source: Source) -> Source:
    """Return an image as it is measured, whichever bands a model looks at, and how."""
    reading = dataclasses.replace(source.reading, bands=None, is_former=False)
    return dataclasses.replace(source, reading=reading)


def columns_of(
    objects: Plane, shapes: Shapes, source: Source | None, scale: Scale, ring: float
) -> dict[str, Array]:
    """Return the measures of `measure_objects`, for objects 1..n of these shapes."""
    describe = solid_columns if len(objects.shape) == 3 else flat_columns
    columns = describe(objects, shapes, scale)
    with source.open() if source else contextlib.nullcontext() as image:
        n_objects = len(shapes.area)
        columns |= brightness_columns(
            objects, n_objects, image, ring, scale.proportions
        )
    if source and scale.place:
        rows, across = shapes.center[:, -2:].T + 0.5
        x, y = scale.place.to_map(across, rows) if len(rows) else (across, rows)
        columns |= {"map_x": x, "map_y": y}
    return columns


def _without_gaps(numbers: Array) -> tuple[Plane, Array]:
    """Number objects 1..n; return them, and their (n,) own numbers."""
    if numbers.dtype.kind not in "iu" or numbers.min() < 0:
        raise ValueError(
            "objects must hold 0 outside and a whole number above 0 for each object. "
            "separate_objects numbers those of a boolean mask."
        )
    present = np.zeros(0, numbers.dtype)
    for strip in strips(numbers):
        # Every number but the first stands where a value differs from the one before.
        flat = numbers[strip].ravel()
        changed = flat[1:][flat[1:] != flat[:-1]]
        present = np.unique(np.concatenate([present, flat[:1], changed]))
    present = present[present > 0]
    if not len(present) or present[-1] == len(present):
        return numbers, present.astype(np.int64)
    serial = zeros_like(numbers, np.int32)
    for strip in strips(numbers):
        serial[strip] = present.searchsorted(numbers[strip], "right")
    return serial, present.astype(np.int64)
