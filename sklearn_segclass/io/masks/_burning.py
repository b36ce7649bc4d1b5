"""Polygons, lines and points as a mask on an image's pixels."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.grid.windows import shape_of, whole
from sklearn_segclass.io.geo._class_columns import Label
from sklearn_segclass.io.geo._place import Place
from sklearn_segclass.io.geo._polygons import Layer, layer_of
from sklearn_segclass.io.geo._shapes import POLYGON, VectorShape, moved
from sklearn_segclass.io.masks._placing import (
    Elsewhere,
    OnImage,
    PixelGrid,
    points_across,
)
from sklearn_segclass.io.rasters._source import Source
from sklearn_segclass.io.rasters._turn import Turn

_STRAIGHT_PIXELS = 4  # of an edge that control points may bend
_CORNER_SHARE, _CORNER_PIXELS = 1 / 8, 5  # the most that degrees would span as pixels


def burnt(
    path: str | os.PathLike[str], image: Source, names: Mapping[Any, str]
) -> "Burnt":
    """Return a file's shapes as a mask, which is unlabelled between them."""
    mask = laid_on(image, layer_of(path), os.fspath(path))
    mask.name_classes(names, os.fspath(path))
    return mask


def laid_on(image: Source, layer: Layer, path: str) -> "Burnt":
    """Bring a layer's shapes onto an image, which some of them must reach."""
    grid = PixelGrid.of(image)
    if grid.place is None or (layer.is_from_qupath and not layer.crs):
        _check_pixels(layer, grid, path, image.name)
        grid = PixelGrid(grid.turn.shape(grid.shape), Turn.of(1), None)
    try:
        mask = Burnt(layer, grid)
    except Exception as error:  # GDAL has many kinds
        raise ValueError(f"{path} cannot be placed on {image.name}: {error}") from error
    if layer.labels and not len(mask.near):
        raise Elsewhere(
            f"No polygon of {path} lies on {image.name}. Do the coordinates, and the "
            "file's crs, fit the image?"
        )
    return mask


def class_of(label: Label, names: Mapping[Any, str]) -> Any:
    """Return the value of that name in `names`; or else the label's number or name."""
    if label.name is not None:
        for spelling in (str, str.casefold):
            for value, name in names.items():
                if spelling(str(name)) == spelling(label.name):
                    return value
    return label.name if label.value is None else label.value


class Burnt(OnImage):
    """Each pixel takes the class of the smallest shape around its centre.

    Attributes
    ----------
    layer : Layer
    near : ndarray of shape (n,)
        The indices of the shapes that may reach the image.
    classes : dict
        The class of each of their codes, unless it is ignored.
    """

    def __init__(self, layer: Layer, grid: PixelGrid) -> None:
        from rasterio import Affine

        super().__init__(grid)
        self.layer, self.shape = layer, (*grid.shape, 1)
        self._place = grid.place or Place(None, Affine.identity())
        self._shapes, self._finder = layer.projected(self._place.crs)
        self.near = self._finder.meeting(self._box(whole(grid.shape)))

    def name_classes(self, names: Mapping[Any, str], path: str) -> None:
        """Find the class of each label on the image, by `names` if there are any."""
        self.classes = {}
        has_numbers = any(not isinstance(value, str) for value in names)
        for code in np.unique(self.layer.codes[self.near]).tolist():
            label = self.layer.labels[code]
            value = class_of(label, names)
            if value not in names and self.layer.is_ignored(label):
                continue
            if value not in names and isinstance(value, str) and has_numbers:
                raise ValueError(
                    f"{path} has the class {label.name!r}, which is not one of "
                    f"{', '.join(map(str, names.values()))}."
                )
            self.classes[code] = value
        self._values = np.array(list(self.classes.values()) or [0])
        self.dtype = self._values.dtype

    def classes_within(self) -> set[Any]:
        """Return the classes of the shapes that lie wholly on the image."""
        boxes = self._finder.boxes[self.near]
        columns, rows = self._place.to_pixels(
            boxes[:, [0, 0, 2, 2]], boxes[:, [1, 3, 1, 3]]
        )
        is_within = np.ones(len(boxes), bool)
        for along, side in zip((rows, columns), self.shape, strict=False):
            is_within &= (along > -0.5).all(axis=1) & (along < side + 0.5).all(axis=1)
            is_within &= abs(along.mean(axis=1) - side / 2) < side / 2
        codes = set(self.layer.codes[self.near[is_within]].tolist())
        values = zip(self.classes, self._values.tolist(), strict=False)
        return {value for code, value in values if code in codes}

    def upright_shapes(self, window: Window) -> Array:
        """Return the (h, w) index of each pixel's shape; -1 for none."""
        turn = self.turn()
        return turn.apply(self._burn(turn.stored_window(window, self.shape[:-1])))

    def _burn(self, window: Window) -> Array:
        """Do the same for a window of the stored pixels."""
        from rasterio import Affine, features

        indices = np.full(shape_of(window), -1, np.int32)
        near = self._finder.meeting(self._box(window)).tolist()
        geometries = []
        for k, shape in zip(near, self._in_pixels(near), strict=True):
            geometries.append((shape.geometry(), k))
            # A polygon with more area than outline is sure to hold a pixel's centre.
            if shape.dimension == POLYGON and shape.area() <= shape.length():
                geometries.append((shape.inner_point().geometry(), k))
        if geometries:
            corner = Affine.translation(window[1].start, window[0].start)
            features.rasterize(geometries, out=indices, transform=corner)
        return indices

    def _make(self, window: Window) -> tuple[Array, Array]:
        indices = self._burn(window)
        place_of_code = np.full(len(self.layer.labels), -1, np.int32)
        place_of_code[list(self.classes)] = range(len(self.classes))
        covered = indices >= 0
        indices[covered] = place_of_code[self.layer.codes[indices[covered]]]
        return self._values[indices][..., None], indices < 0

    def _box(self, window: Window) -> Array:
        """Return the (4,) box on the map around a window."""
        x, y = self._place.to_map(*points_across(window))
        return np.array([x.min(), y.min(), x.max(), y.max()])

    def _in_pixels(self, indices: list[int]) -> list[VectorShape]:
        shapes = [self._shapes[k] for k in indices]
        if self._place.transform is None:
            x, y = self._place.to_map([0, _STRAIGHT_PIXELS], [0, 0])
            step = float(np.hypot(x[1] - x[0], y[1] - y[0]))
            shapes = [shape.divided(step) for shape in shapes]
        return moved(shapes, self._place.to_pixels)


def _check_pixels(layer: Layer, grid: PixelGrid, path: str, image_name: str) -> None:
    """Refuse coordinates on a map, where only pixels could be burnt."""
    if layer.crs:
        raise Elsewhere(f"{path} lies on a map, but {image_name} has no place.")
    is_stated = layer.is_from_qupath or layer.denies_crs
    if is_stated or not layer.labels or not layer.could_be_degrees:
        return
    boxes = layer.stored.finder.boxes
    extent = (boxes[:, 2:].max(axis=0) - boxes[:, :2].min(axis=0)).max()
    is_in_corner = extent < max(_CORNER_SHARE * max(grid.shape), _CORNER_PIXELS)
    if is_in_corner and (boxes % 0.5).any():
        raise Elsewhere(
            f"{path} seems to be in degrees, but {image_name} has no place on the map. "
            'Use the georeferenced image; or, if these are pixels, add "crs": null to '
            "the GeoJSON file."
        )
