"""From outlines in pixels to features, with their classes and areas."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np

from sklearn_segclass._core.typing import Array
from sklearn_segclass.io.geo._place import Place
from sklearn_segclass.io.geo._writing import Feature
from sklearn_segclass.objects._outlines import Outline, moments_of
from sklearn_segclass.objects._scale import Scale
from sklearn_segclass.results._jobs import Legend

_BATCH = 4096  # outlines that are put on the map in one call


def features_of(
    found: Iterable[Outline], legend: Legend, scale: Scale, values: Array | None = None
) -> Iterator[Feature]:
    """Describe the outlines of classes; or of objects 1..n, of (n,) class `values`."""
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
                own |= {f"area_{scale.unit}2": float(areas[i])} if scale.unit else {}
                own["objectType"] = "annotation"
                own["classification"] = {"name": name, "color": color}
                own |= {} if values is None else {"name": str(number)}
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
