"""From outlines in pixels to features, with their classes and areas."""

import os
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sklearn_segclass._core.atomic import replacing
from sklearn_segclass._core.typing import Array
from sklearn_segclass.image import Segmentation
from sklearn_segclass.io import Source
from sklearn_segclass.io.geo import (
    Feature,
    Place,
    check_geopackage,
    write_geojson,
    write_geopackage,
)
from sklearn_segclass.objects import Outline, Scale, moments_of, object_outlines
from sklearn_segclass.results._legends import NUMBERS, Legend

_BATCH = 4096  # outlines that are put on the map in one call
_WRITERS = {".geojson": write_geojson, ".gpkg": write_geopackage}


def write_polygons(
    regions: Segmentation,
    path: str | os.PathLike[str],
    attributes: Mapping[str, ArrayLike] | None = None,
) -> None:
    """Write a polygon for each region, with its label, its area and its features.

    The coordinates are the image's on the map or, if it has no place there, its pixels.

    Parameters
    ----------
    regions : Segmentation
        One image's record, as a step's ``transform`` gives it.
    path : path
        A ``.geojson`` file or, with the ``geo`` extra, a ``.gpkg`` file.
    attributes : dict, DataFrame or None, default=None
        Further columns, such as classes, each with one value for each region.

    Examples
    --------
    >>> import json, pathlib, tempfile
    >>> from sklearn_segclass import Segmentation, write_polygons
    >>> regions = Segmentation([[9, 9, 200]], [[1, 1, 2]])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "regions.geojson")
    ...     write_polygons(regions, path, {"class": ["lake", "field"]})
    ...     lake = json.loads(path.read_text())["features"][0]["properties"]
    >>> lake["class"], lake["value"], lake["pixels"]
    ('lake', 1, 2)
    """
    if not isinstance(regions, Segmentation):
        raise TypeError(
            "regions must be one image's Segmentation, as in transform([image])[0]; "
            f"got {type(regions).__name__}."
        )
    suffix = Path(path).suffix.lower()
    if suffix not in _WRITERS:
        raise ValueError(f"{os.fspath(path)} must end in .geojson or .gpkg.")
    if suffix == ".gpkg":
        check_geopackage()
    columns = {}
    if regions.features is not None:
        columns = dict(zip(regions.feature_names, regions.features.T, strict=True))
    for name, column in ({} if attributes is None else attributes).items():
        columns[str(name)] = np.asarray(column)
        if np.shape(column) != (regions.n_regions,):
            raise ValueError(
                f"The attribute {name!r} has shape {np.shape(column)}, but there are "
                f"{regions.n_regions} regions."
            )
    columns = {name: _storable(x, suffix) for name, x in columns.items()}
    scale = polygon_scale(regions.source)
    found = object_outlines(regions.labels)
    features = features_of(found, NUMBERS, scale, attributes=columns)
    with replacing(path) as file:
        _WRITERS[suffix](file, features, scale.place and scale.place.crs, "{}")


def _storable(column: Array, suffix: str) -> Array:
    """Return (n,) numbers or texts. A gap is None, or NaN in a GeoPackage's floats."""
    if column.dtype.kind == "f" and suffix == ".geojson":
        return np.where(np.isfinite(column), column, np.array(None))
    if column.dtype.kind in "biuf":
        return column
    is_gap = [x is None or (isinstance(x, float) and np.isnan(x)) for x in column]
    return np.where(is_gap, np.array(None), column.astype(str))


def polygon_scale(source: Source) -> Scale:
    """Return an image's scale, unless it has a place that gives no coordinates."""
    scale = Scale.of(source)
    with source.open() as image:
        if image.place and not scale.place:
            raise ValueError(
                "Polygons need an image that has been orthorectified, or that has at "
                "least three control points."
            )
    return scale


def features_of(
    found: Iterable[Outline],
    legend: Legend,
    scale: Scale,
    values: Array | None = None,
    attributes: Mapping[str, Array] | None = None,
) -> Iterator[Feature]:
    """Describe the outlines of classes; or of objects 1..n, of (n,) class `values`.

    The outlines of regions 1..n may have (n,) `attributes`.
    """
    waiting = iter(found)
    for some in iter(lambda: list(islice(waiting, _BATCH)), []):
        n_pixels, centers, covariances = moments_of(some)
        areas = n_pixels * scale.pixel_areas(centers, covariances)
        shapes = [outline.polygons for outline in some]
        if scale.place:
            shapes = _on_map(shapes, scale.place)
        for i, (number, _) in enumerate(some):
            value = number if values is None else int(values[number - 1])
            name = legend.names.get(value, str(value))
            own: dict[str, Any] = {} if values is None else {"object": number}
            own |= {"class": name, "value": value, "pixels": round(n_pixels[i])}
            if scale.place and scale.pixel_size:
                own |= {"area": float(areas[i]), "unit": f"{scale.pixel_size.unit}²"}
            elif scale.place:
                own |= {"area": _map_area(shapes[i]), "unit": "map unit²"}
            else:
                color = legend.palette[value % len(legend.palette)].tolist()
                own["area"] = own["pixels"]
                if scale.unit:
                    own[f"area_{scale.unit}2"] = float(areas[i])
                own["objectType"] = "annotation"
                own["classification"] = {"name": name, "color": color}
                if values is not None:
                    own["name"] = str(number)
            for title, column in (attributes or {}).items():
                own[title] = column.item(number - 1)
            yield Feature(shapes[i], own)


def _on_map(shapes: list[list[list[Array]]], place: Place) -> list[list[list[Array]]]:
    """Put each ring of each polygon of each shape on the map."""
    rings = [ring for polygons in shapes for polygon in polygons for ring in polygon]
    if place.transform is None:  # control points bend straight edges
        rings = [_pixel_by_pixel(ring) for ring in rings]
    points = np.column_stack(place.to_map(*np.vstack(rings).T))
    placed = iter(np.split(points, np.cumsum([len(ring) for ring in rings])))
    return [[[next(placed) for _ in polygon] for polygon in own] for own in shapes]


def _pixel_by_pixel(ring: Array) -> Array:
    """Give an (n, 2) ring a point at each pixel's corner, as its neighbours get too."""
    edges = np.diff(ring, axis=0)
    steps = np.sign(edges).repeat(abs(edges).sum(axis=1), axis=0)
    return np.vstack([ring[:1], steps]).cumsum(axis=0)


def _map_area(polygons: list[list[Array]]) -> float:
    return float(moments_of([Outline(0, polygons)])[0][0])
