"""Polygons as GeoJSON: on the map for GIS programs, or in pixels for QuPath."""

import json
import math
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from sklearn_segclass._core.typing import Array
from sklearn_segclass.io.geo._maps import Grid

_EQUATOR_RADIUS, _ECCENTRICITY_SQUARED = 6378137.0, 0.00669437999014  # of WGS 84
_UNITS = {"metre": "m", "foot": "ft", "US survey foot": "US ft"}
# The properties that may hold a feature's class, the likeliest first.
_CLASS_KEYS = (
    "classification", "class", "class_name", "classname", "label", "category", "value",
    "class_id", "classid", "classvalue", "dn", "name",
)  # fmt: skip


class Label(NamedTuple):
    """What a feature says of its class: a name, a number or both."""

    name: str | None
    value: int | None


class Polygons(NamedTuple):
    """The features of a file that have a shape and a class."""

    crs: str | None
    geometries: list[Any]
    labels: list[Label]
    is_from_qupath: bool


def read_polygons(path: str | os.PathLike[str]) -> Polygons:
    """Read a collection of features, a list of them or a single one."""
    try:
        content = json.loads(Path(path).read_bytes())
        top: Any = {"features": content} if isinstance(content, list) else content
        features = [f for f in top.get("features", [top]) if f["geometry"]]
        crs = top["crs"]["properties"]["name"] if top.get("crs") else None
        properties = [feature.get("properties") or {} for feature in features]
        labels = [*map(_label, properties)]
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise ValueError(f"{path} is not GeoJSON with features: {error!r}.") from None
    kept = [k for k, label in enumerate(labels) if label != (None, None)]
    if features and not kept:
        raise ValueError(
            f"No feature of {path} has a class. Give each a property 'class', with a "
            "name or a whole number."
        )
    for k in kept:
        if not _is_finite(features[k]["geometry"]):
            raise ValueError(
                f"Feature {k + 1} of {path} has coordinates that are not numbers."
            )
    return Polygons(
        crs,
        [features[k]["geometry"] for k in kept],
        [labels[k] for k in kept],
        any("objectType" in own or "object_type" in own for own in properties),
    )


def class_of(
    label: Label, names: Mapping[Any, str], path: str | os.PathLike[str]
) -> int | str:
    """Return the value of that name in `names`; or else the feature's own."""
    for value, name in names.items():
        if label.name and str(name).casefold() == label.name.casefold():
            return value
    if label.value is not None:
        return label.value
    if names and label.name not in names:
        raise ValueError(
            f"{path} has the class {label.name!r}, which is not one of "
            f"{', '.join(map(str, names.values()))}."
        )
    return str(label.name)


def _is_finite(part: Any) -> bool:
    """Check a geometry or its nested coordinates, as GDAL would skip a broken one."""
    if isinstance(part, dict):
        return _is_finite(part.get("coordinates", part.get("geometries")))
    if isinstance(part, list):
        return all(map(_is_finite, part))
    return isinstance(part, int | float) and math.isfinite(part)


def _label(properties: dict[str, Any]) -> Label:
    known = {key.lower(): value for key, value in properties.items()}
    if "objecttype" in known and "classification" not in known:
        return Label(None, None)  # QuPath's names are those of objects
    given = [known[key] for key in _CLASS_KEYS if known.get(key) is not None]
    texts = [str(v["name"] if isinstance(v, dict) else v).strip() for v in given]
    numbers = [text for text in texts if re.fullmatch(r"-?\d+(\.0*)?", text)]
    words = [text for text in texts if text and text not in numbers]
    if numbers and words == [known.get("name")]:  # that of the place, not of its class
        words = []
    return Label(next(iter(words), None), int(float(numbers[0])) if numbers else None)


def write_polygons(
    file: IO[bytes],
    polygons: Iterable[tuple[int, list[Array], int]],
    names: Mapping[int, str],
    palette: Array,
    grid: Grid | None,
    members: Mapping[str, str],
) -> None:
    """Write one feature a line.

    A polygon is its value, its (n, 2) rings of (column, row) with the outer one first,
    and its number of pixels. `members` are further ones of the collection, as JSON.
    """
    head = {"type": '"FeatureCollection"', **members}
    if grid and grid.crs:
        head["crs"] = json.dumps(
            {"type": "name", "properties": {"name": _name(grid.crs)}}
        )
    file.write(("{" + "".join(f'"{k}": {text}, ' for k, text in head.items())).encode())
    file.write(b'"features": [')
    for i, (value, rings, n_pixels) in enumerate(polygons):
        name = names.get(value, str(value))
        properties: dict[str, Any] = {"class": name, "value": value, "pixels": n_pixels}
        if grid:
            matrix = np.reshape(grid.transform, (3, 3))[:2]
            rings = [ring @ matrix[:, :2].T + matrix[:, 2] for ring in rings]
            area, unit = _pixel_area(grid, rings[0][:, 1].mean())
            properties |= {"area": n_pixels * area, "unit": f"{unit}²"}
        else:
            color = palette[value % len(palette)].tolist()
            properties |= {"area": n_pixels, "objectType": "annotation"}
            properties["classification"] = {"name": name, "color": color}
        turned = [_turned(ring, k == 0).tolist() for k, ring in enumerate(rings)]
        feature = {
            "type": "Feature",
            "properties": properties,
            "geometry": {"type": "Polygon", "coordinates": turned},
        }
        text = json.dumps(feature, separators=(",", ":"))
        file.write(f"{',' if i else ''}\n{text}".encode())
    file.write(b"\n]}\n")


def signed_area(ring: Array) -> float:
    """Return the area within a closed (n, 2) ring; positive if it turns from x to y."""
    x, y = (ring - ring[0]).T
    return float(x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2


def _turned(ring: Array, is_outer: bool) -> Array:
    """Turn an (n, 2) ring: outer ones run anticlockwise, and holes clockwise."""
    return ring if (signed_area(ring) > 0) == is_outer else ring[::-1]


def _name(crs: Any) -> str:
    match crs.to_authority(confidence_threshold=90):
        case ("EPSG", "4326"):
            return "urn:ogc:def:crs:OGC:1.3:CRS84"
        case (authority, code):
            return f"urn:ogc:def:crs:{authority}::{code}"
    return str(crs.to_wkt())


def _pixel_area(grid: Grid, y: float) -> tuple[float, str]:
    """Return the area of a pixel at height `y` on the map, and the unit of length."""
    area = abs(grid.transform.determinant)
    if not grid.crs:
        return area, "map unit"
    unit, factor = grid.crs.units_factor
    if not grid.crs.is_geographic:
        return area, _UNITS.get(unit, unit)
    # The product of the ellipsoid's two radii of curvature at this latitude.
    latitude, e2 = y * factor, _ECCENTRICITY_SQUARED
    radii = _EQUATOR_RADIUS**2 * (1 - e2) / (1 - e2 * math.sin(latitude) ** 2) ** 2
    return area * factor**2 * radii * math.cos(latitude), "m"
