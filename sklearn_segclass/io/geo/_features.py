"""Reading the features of a GeoJSON file, a GeoPackage or a shapefile."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from sklearn_segclass.io.rasters._names import suffix_of

VECTOR_SUFFIXES = frozenset([".geojson", ".gpkg", ".shp"])


class Features(NamedTuple):
    """Each feature's geometry, in the form of GeoJSON, and its properties."""

    geometries: list[Any]
    properties: list[dict[str, Any]]
    crs: str | None
    denies_crs: bool = False  # by `"crs": null`, where it could have been left out


def read_features(path: str, layer: str | None) -> Features:
    """Read all features of a file, or of one of its layers."""
    if suffix_of(path) == ".geojson":
        return _read_geojson(path)
    try:
        import pyogrio
        import shapely
    except ImportError:
        raise ImportError(
            f"Reading {path} needs pyogrio and shapely: "
            "pip install 'sklearn-segclass[geo]'."
        ) from None
    try:
        layers = [name for name, kind in pyogrio.list_layers(path) if kind]
        layer = _chosen_layer(path, layers, layer)
        about, _, blobs, columns = pyogrio.raw.read(path, layer=layer, force_2d=True)
        geometries = shapely.from_wkb(blobs)
    except (RuntimeError, UnicodeError, shapely.errors.ShapelyError) as error:
        raise ValueError(f"{path} is damaged or unsupported: {error}") from error
    cells = dict(zip(about["fields"], (c.tolist() for c in columns), strict=True))
    return Features(
        [None if g is None else g.__geo_interface__ for g in geometries],
        [{title: own[k] for title, own in cells.items()} for k in range(len(blobs))],
        about["crs"],
    )


def _read_geojson(path: str) -> Features:
    """Read a collection of features, a list of them or a single one."""
    try:
        content = json.loads(Path(path).read_bytes())
        top: Any = {"features": content} if isinstance(content, list) else content
        features = top.get("features", [top])
        return Features(
            [feature["geometry"] for feature in features],
            [dict(feature.get("properties") or {}) for feature in features],
            top["crs"]["properties"]["name"] if top.get("crs") else None,
            top.get("crs", True) is None,
        )
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        cause = f"{type(error).__name__}: {error}"
        raise ValueError(f"{path} is not GeoJSON with features ({cause}).") from None


def _chosen_layer(path: str, layers: list[str], layer: str | None) -> str:
    if not layers:
        raise ValueError(f"{path} has no layer of polygons, lines or points.")
    if layer is None and len(layers) == 1:
        return layers[0]
    if layer is None or layer not in layers:
        raise ValueError(
            f"{path} has the layers {', '.join(map(repr, layers))}. Name one of them "
            "with --layer, or with Polygons(path, layer=...)."
        )
    return layer
