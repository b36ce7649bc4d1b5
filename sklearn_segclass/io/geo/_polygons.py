"""A file of labelled polygons, read and projected once for all of its images."""

import functools
import os
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

import numpy as np

from sklearn_segclass._core.files import Stamp, stamp_of
from sklearn_segclass.io.geo._boxes import BoxIndex
from sklearn_segclass.io.geo._class_columns import (
    QUPATH_REGION,
    Label,
    is_from_qupath,
    is_ignored_by_qupath,
    labels_of,
)
from sklearn_segclass.io.geo._features import VECTOR_SUFFIXES, Features, read_features
from sklearn_segclass.io.geo._shapes import VectorShape, moved, shapes_in
from sklearn_segclass.io.rasters._names import suffix_of
from sklearn_segclass.io.rasters._sidecars import existing

_DEGREES = "EPSG:4326"
_LARGEST_DEGREES = (360, 90, 360, 90)
_KEPT_FILES = 4


@dataclass(frozen=True)
class Polygons:
    """A file of polygons, lines and points as a mask, and how it is to be read.

    It stands wherever a mask does. The bare path is enough if nothing is in doubt.

    Parameters
    ----------
    path : path
        A GeoJSON file; or, with the ``geo`` extra, a GeoPackage or a shapefile.
    class_column : str or None, default=None
        The property that holds each feature's class, as a name or a whole number.
    layer : str or None, default=None
        The layer, of a GeoPackage that has several.

    Examples
    --------
    >>> masks = [Polygons("fields.gpkg", class_column="crop", layer="survey")]
    """

    path: str | os.PathLike[str]
    _: KW_ONLY
    class_column: str | None = None
    layer: str | None = None

    def __post_init__(self) -> None:
        if not is_vector(self.path):
            raise ValueError(f"{self.path} is not a .geojson, .gpkg or .shp file.")

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def __str__(self) -> str:
        return os.fspath(self.path)


class Projected(NamedTuple):
    """A layer's shapes in one CRS, and their boxes."""

    shapes: list[VectorShape]
    finder: BoxIndex

    @classmethod
    def of(cls, shapes: list[VectorShape]) -> "Projected":
        """Index the shapes."""
        return cls(shapes, BoxIndex(np.reshape([s.bounds() for s in shapes], (-1, 4))))


class Layer:
    """The shapes that have a class, in the order in which they are painted.

    A shape that lies inside another is smaller, so the largest come first.

    Attributes
    ----------
    labels : list of Label
        The distinct ones.
    codes : ndarray of shape (n_shapes,)
        Indices into `labels`.
    stored : Projected
        The shapes in the file's own coordinates.
    """

    def __init__(self, features: Features, class_column: str | None, path: str) -> None:
        self.crs, self.denies_crs = features.crs, features.denies_crs
        self.is_from_qupath = is_from_qupath(features.properties)
        parts = [parts_of(g, k, path) for k, g in enumerate(features.geometries)]
        properties = [features.properties[k] for k, own in enumerate(parts) if own]
        parts = [own for own in parts if own]
        labels = labels_of(properties, class_column, path) if parts else {}
        labelled = [
            (shape, label)
            for k, label in labels.items()
            if not (self.is_from_qupath and label == Label(QUPATH_REGION, None))
            for shape in parts[k]
        ]
        labelled.sort(key=lambda p: (-p[0].dimension, -p[0].area(), str(p[1])))
        self.labels = sorted({label for _, label in labelled}, key=str)
        code_of = {label: code for code, label in enumerate(self.labels)}
        self.codes = np.array([code_of[label] for _, label in labelled], int)
        self.stored = Projected.of([shape for shape, _ in labelled])
        self._projections: dict[Any, Projected] = {}

    @functools.cached_property
    def could_be_degrees(self) -> bool:
        """Whether all coordinates are within the range of longitude and latitude."""
        return bool((abs(self.stored.finder.boxes) <= _LARGEST_DEGREES).all())

    def is_ignored(self, label: Label) -> bool:
        """Tell a class that QuPath leaves out, such as "Ignore*"."""
        return self.is_from_qupath and is_ignored_by_qupath(label.name or "")

    def projected(self, crs: Any) -> Projected:
        """Return the shapes in a CRS. A file without one is in degrees, or in that."""
        own = self.crs or (_DEGREES if self.could_be_degrees else None)
        if not own or not crs:
            return self.stored
        if crs not in self._projections:
            shapes = _projected(self.stored.shapes, own, crs)
            self._projections[crs] = Projected.of(shapes)
        return self._projections[crs]


def is_vector(mask: Any) -> bool:
    """Tell a file of polygons from any other target."""
    return isinstance(mask, str | os.PathLike) and suffix_of(mask) in VECTOR_SUFFIXES


def layer_of(mask: str | os.PathLike[str]) -> Layer:
    """Read a file, unless it was read just now and has not changed since."""
    polygons = mask if isinstance(mask, Polygons) else Polygons(mask)
    path = os.fspath(polygons)
    return _read(path, polygons.class_column, polygons.layer, version_of(path))


@functools.lru_cache(_KEPT_FILES)
def _read(path: str, class_column: str | None, layer: str | None, _: Any) -> Layer:
    return Layer(read_features(path, layer), class_column, path)


def version_of(path: str) -> Stamp:
    """Return what changes with a file, a shapefile's parts, or a database's log."""
    os.stat(path)  # so that a missing file gets the usual error
    path = os.path.abspath(path)
    parts = existing(os.path.splitext(path)[0], ".dbf", ".prj", ".cpg")
    return stamp_of([path, *parts, f"{path}-wal"])


def parts_of(geometry: Any, index: int, path: str) -> list[VectorShape]:
    """Return the shapes of one feature."""
    try:
        return list(shapes_in(geometry))
    except (ValueError, LookupError, TypeError, AttributeError):
        raise ValueError(
            f"Feature {index + 1} of {path} has coordinates that are not numbers, or "
            "that do not fit its type."
        ) from None


def _projected(
    shapes: list[VectorShape], source: Any, target: Any
) -> list[VectorShape]:
    """Project shapes. Those too far away for the target CRS get no coordinates."""
    from rasterio import CRS, Env, warp
    from rasterio._err import CPLE_AppDefinedError

    def project(shapes: list[VectorShape]) -> list[VectorShape]:
        try:
            return moved(shapes, functools.partial(warp.transform, source, target))
        except CPLE_AppDefinedError:
            half = len(shapes) // 2
        if half == 0:
            return moved(shapes, lambda x, y: (x * np.nan, y * np.nan))
        return project(shapes[:half]) + project(shapes[half:])

    with Env():
        source = CRS.from_user_input(source)
        return shapes if source == target else project(shapes)
