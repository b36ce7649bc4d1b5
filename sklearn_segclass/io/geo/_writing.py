"""Writing polygons: as GeoJSON for GIS programs and QuPath, or as a GeoPackage."""

import importlib
import io
import json
import warnings
from collections.abc import Iterable
from typing import IO, Any, NamedTuple

import numpy as np

from sklearn_segclass._core.typing import Array
from sklearn_segclass.io.geo._shapes import signed_area


class Feature(NamedTuple):
    """A shape, and what is said of it."""

    polygons: list[list[Array]]  # each is its closed (n, 2) rings, the outer one first
    properties: dict[str, Any]


def write_geojson(
    file: IO[bytes], features: Iterable[Feature], crs: Any, note: str
) -> None:
    """Write one feature a line, after a `note` that is JSON itself."""
    head = f'{{"type": "FeatureCollection", "segclass": {note}, '
    if crs:
        named = {"type": "name", "properties": {"name": _name(crs)}}
        head += f'"crs": {json.dumps(named)}, '
    file.write(f'{head}"features": ['.encode())
    for i, (polygons, properties) in enumerate(features):
        turned = [
            [_turned(ring, k == 0).tolist() for k, ring in enumerate(rings)]
            for rings in polygons
        ]
        geometry = {"type": "MultiPolygon", "coordinates": turned}
        if len(turned) == 1:
            geometry = {"type": "Polygon", "coordinates": turned[0]}
        feature = {"type": "Feature", "properties": properties, "geometry": geometry}
        text = json.dumps(feature, separators=(",", ":"))
        file.write(f"{',' if i else ''}\n{text}".encode())
    file.write(b"\n]}\n")


def check_geopackage() -> None:
    """Say what to install, unless a GeoPackage can be written."""
    try:
        for name in ("pyogrio", "shapely"):
            importlib.import_module(name)
    except ImportError:
        raise ImportError(
            "Writing a GeoPackage needs pip install 'sklearn-segclass[geo]'."
        ) from None


def write_geopackage(
    file: IO[bytes], features: Iterable[Feature], crs: Any, note: str
) -> None:
    """Write one layer, which the `note` describes. Nested properties are left out."""
    import shapely
    from pyogrio.raw import write

    geometries = []
    fields: dict[str, list[Any]] = {}
    for polygons, properties in features:
        shape = shapely.MultiPolygon([(outer, holes) for outer, *holes in polygons])
        geometries.append(shape.wkb)
        for title, value in properties.items():
            if not isinstance(value, dict):
                fields.setdefault(title, []).append(value)
    columns = [
        np.array(values, object if isinstance(values[0], str) else None)
        for values in fields.values()
    ]
    content = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        write(
            content,
            np.array(geometries, object),
            columns,
            list(fields),
            layer="outlines",
            driver="GPKG",
            geometry_type="MultiPolygon",
            crs=crs.to_wkt() if crs else None,
            layer_options={"DESCRIPTION": note},
        )
    file.write(content.getvalue())


def _turned(ring: Array, is_outer: bool) -> Array:
    """Turn an (n, 2) ring: outer ones run anticlockwise, and holes clockwise."""
    is_anticlockwise = signed_area(ring) > 0
    return ring if is_anticlockwise == is_outer else ring[::-1]


def _name(crs: Any) -> str:
    match crs.to_authority(confidence_threshold=90):
        case ("EPSG", "4326"):
            return "urn:ogc:def:crs:OGC:1.3:CRS84"
        case (authority, code):
            return f"urn:ogc:def:crs:{authority}::{code}"
    return str(crs.to_wkt())
