"""Single polygons, lines and points, and the little geometry that burning needs."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from sklearn_segclass._core.typing import Array

POINT, LINE, POLYGON = 0, 1, 2
_MOST_PIECES = 256  # of one edge


class VectorShape(NamedTuple):
    """A point, a line, or a polygon, whose closed rings begin with the outer one."""

    dimension: int
    paths: list[Array]  # each (n, 2)

    def bounds(self) -> tuple[float, ...]:
        """Return the least x and y, and the greatest."""
        points = np.concatenate(self.paths)
        return *points.min(axis=0), *points.max(axis=0)

    def area(self) -> float:
        """Return the area without the holes."""
        if self.dimension != POLYGON:
            return 0.0
        outer, *holes = (abs(signed_area(ring)) for ring in self.paths)
        return outer - sum(holes)

    def length(self) -> float:
        """Return the length of all edges."""
        return float(sum(_edge_lengths(path).sum() for path in self.paths))

    def inner_point(self) -> "VectorShape":
        """Return the middle of a polygon's widest stretch, about half way up."""
        starts = np.concatenate([ring[:-1] for ring in self.paths])
        ends = np.concatenate([ring[1:] for ring in self.paths])
        heights = np.unique(starts[:, 1])
        if len(heights) == 1:
            return VectorShape(POINT, [starts[:1]])
        above = max(int(heights.searchsorted((heights[0] + heights[-1]) / 2)), 1)
        crosses = (starts[:, 1] < heights[above]) != (ends[:, 1] < heights[above])
        y = (heights[above - 1] + heights[above]) / 2
        (x0, y0), (x1, y1) = starts[crosses].T, ends[crosses].T
        stretches = np.sort(x0 + (y - y0) / (y1 - y0) * (x1 - x0)).reshape(-1, 2)
        x = stretches[np.diff(stretches).argmax()].mean()
        return VectorShape(POINT, [np.array([[x, y]])])

    def divided(self, step: float) -> "VectorShape":
        """Add points along the edges about a `step` apart, so that those can bend."""
        paths = []
        for path in self.paths:
            n_pieces = np.ceil(_edge_lengths(path) / step).clip(1, _MOST_PIECES)
            corners = np.concatenate([[0], n_pieces.cumsum()])
            along = np.arange(corners[-1] + 1)
            paths.append(np.transpose([np.interp(along, corners, v) for v in path.T]))
        return VectorShape(self.dimension, paths)

    def geometry(self) -> dict[str, Any]:
        """Return the form that GeoJSON has."""
        paths = [path.tolist() for path in self.paths]
        if self.dimension == POLYGON:
            return {"type": "Polygon", "coordinates": paths}
        if self.dimension == LINE:
            return {"type": "LineString", "coordinates": paths[0]}
        return {"type": "Point", "coordinates": paths[0][0]}


def shapes_in(geometry: Any) -> Iterator[VectorShape]:
    """Yield the parts of a GeoJSON geometry, but for the empty ones."""
    if not geometry:
        return
    kind = geometry["type"]
    if kind == "GeometryCollection":
        for member in geometry["geometries"]:
            yield from shapes_in(member)
        return
    coordinates = geometry["coordinates"] or []
    for part in coordinates if kind.startswith("Multi") else [coordinates]:
        forms = {"Point": [[part]], "LineString": [part], "Polygon": part}
        paths = forms[kind.removeprefix("Multi")]
        paths = [_points(path) for path in paths if any(path)]
        if not paths:
            continue
        if kind.endswith("Polygon") and len(paths[0]) > 2:
            yield VectorShape(
                POLYGON, [np.concatenate([ring, ring[:1]]) for ring in paths]
            )
        else:
            yield VectorShape(LINE if len(paths[0]) > 1 else POINT, paths[:1])


def moved(
    shapes: Sequence[VectorShape], move: Callable[[Array, Array], Any]
) -> list[VectorShape]:
    """Give the shapes the x and y that one call of `move` returns for all points."""
    paths = [path for shape in shapes for path in shape.paths]
    if not paths:
        return []
    points = np.column_stack(move(*np.concatenate(paths).T))
    parts = iter(np.split(points, np.cumsum([len(path) for path in paths])))
    return [VectorShape(s.dimension, list(islice(parts, len(s.paths)))) for s in shapes]


def signed_area(ring: Array) -> float:
    """Return the area within a closed (n, 2) ring; above 0 if it runs anticlockwise."""
    x, y = (ring - ring[0]).T
    return float(x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2


def _points(positions: Any) -> Array:
    """Return (n, 2) coordinates. Refuse broken ones, which GDAL would pass over."""
    points = np.array([(x, y) for x, y, *_ in positions])
    are_numbers = points.ndim == 2 and points.dtype.kind in "iuf"
    if not are_numbers or not np.isfinite(points).all():
        raise ValueError("The coordinates are not numbers.")
    return points.astype(float)


def _edge_lengths(path: Array) -> Array:
    return np.hypot(*(path[1:] - path[:-1]).T)
