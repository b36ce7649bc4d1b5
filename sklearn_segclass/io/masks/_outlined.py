"""Files of outlines as numbered masks, in which each feature is one object."""

import functools
import os
from typing import Any, NamedTuple

import numpy as np

from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.io.geo._class_columns import (
    QUPATH_REGION,
    is_from_qupath,
    is_ignored_by_qupath,
    qupath_class,
)
from sklearn_segclass.io.geo._features import Features, read_features
from sklearn_segclass.io.geo._polygons import (
    Layer,
    Polygons,
    Projected,
    is_vector,
    parts_of,
    version_of,
)
from sklearn_segclass.io.geo._shapes import POLYGON, VectorShape
from sklearn_segclass.io.masks._burning import laid_on
from sklearn_segclass.io.masks._mask_axes import check_single_plane
from sklearn_segclass.io.masks._masks import MaskReader
from sklearn_segclass.io.masks._rois import is_roi_set, read_rois
from sklearn_segclass.io.rasters._source import Source

UNKNOWN, BACKGROUND = -1, 0
# An outline around so many others is no object. A cell may have two nuclei.
_LEAST_SURROUNDED = 3
_KEPT_FILES = 4


class _Outlines(NamedTuple):
    layer: Layer
    numbers: Array  # (n_shapes + 1,) int32; the last is for the pixels between them


def is_outlined(target: Any) -> bool:
    """Tell a file of outlines from a mask of pixels."""
    return is_vector(target) or is_roi_set(target)


def outline_reader(target: str | os.PathLike[str], image: Source) -> MaskReader:
    """Return the reader of a file's objects, numbered in its order, on an image."""
    path = os.fspath(target)
    check_single_plane(image, path)
    chosen = target.layer if isinstance(target, Polygons) else None
    layer, numbers = _read(path, chosen, version_of(path))
    mask = laid_on(image, layer, path)

    def read(window: Window) -> Array:
        return numbers[mask.upright_shapes(window)]

    return read


@functools.lru_cache(_KEPT_FILES)
def _read(path: str, chosen: str | None, _: Any) -> _Outlines:
    features = read_rois(path) if is_roi_set(path) else read_features(path, chosen)
    values = _numbers_of(features, path)
    numbered = features._replace(properties=[{"number": value} for value in values])
    layer = Layer(numbered, "number", path)
    # Fiji's coordinates are pixels even on a map, as QuPath's are.
    layer.is_from_qupath = is_roi_set(path) or is_from_qupath(features.properties)
    of_label = np.array([label.value for label in layer.labels], np.int32)
    between = UNKNOWN if BACKGROUND in values else BACKGROUND
    return _Outlines(layer, np.append(of_label[layer.codes], np.int32(between)))


def _numbers_of(features: Features, path: str) -> list[int]:
    """Number the features. The area in which objects were outlined is background."""
    shapes, owners = [], []
    for k, geometry in enumerate(features.geometries):
        for shape in parts_of(geometry, k, path):
            if shape.dimension != POLYGON:
                raise ValueError(
                    f"Feature {k + 1} of {path} is a point or a line, which outlines "
                    "no object. Remove it, or draw around the object."
                )
            shapes.append(shape)
            owners.append(k)
    numbers = list(range(1, len(features.geometries) + 1))
    kinds = [own.get("objectType") for own in features.properties]
    indexed = Projected.of(shapes)
    for index, k in enumerate(owners):
        inner = {owners[i] for i in _surrounded(indexed, index)} - {k}
        has_detections = any(kinds[i] in ("detection", "cell") for i in inner)
        is_parent = kinds[k] == "annotation" and has_detections
        if is_parent or len(inner) >= _LEAST_SURROUNDED:
            numbers[k] = BACKGROUND
    for k, own in enumerate(features.properties):
        name = qupath_class(own)
        if is_ignored_by_qupath(name):
            numbers[k] = BACKGROUND if name == QUPATH_REGION else UNKNOWN
    return numbers


def _surrounded(indexed: Projected, index: int) -> list[int]:
    """Return the indices of the smaller shapes that lie within one of them."""
    boxes, box = indexed.finder.boxes, indexed.finder.boxes[index]
    near = indexed.finder.meeting(box)
    is_inner = (boxes[near, :2] >= box[:2]) & (boxes[near, 2:] <= box[2:])
    inner = near[is_inner.all(axis=1) & (boxes[near] != box).any(axis=1)]
    if len(inner) == 0:
        return []
    points = np.vstack([indexed.shapes[i].inner_point().paths[0] for i in inner])
    found: list[int] = inner[_holds(indexed.shapes[index], points)].tolist()
    return found


def _holds(polygon: VectorShape, points: Array) -> Array:
    """Tell which of (n, 2) points lie within an odd number of a polygon's rings."""
    from skimage.measure import points_in_poly

    is_within = [points_in_poly(points, ring) for ring in polygon.paths]
    return np.asarray(np.logical_xor.reduce(is_within))
