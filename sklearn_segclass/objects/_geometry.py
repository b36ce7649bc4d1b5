"""The columns of a table that tell the objects' places, sizes and shapes."""

import numpy as np

from sklearn_segclass._core.spool import Plane
from sklearn_segclass._core.typing import Array
from sklearn_segclass.objects._boundaries import (
    count_crossings,
    crossing_areas,
    perimeters,
)
from sklearn_segclass.objects._scale import Scale
from sklearn_segclass.objects._shapes import Shapes

_POWERS = {"volume": 3, "surface": 2}  # of their units


def flat_columns(objects: Plane, shapes: Shapes, scale: Scale) -> dict[str, Array]:
    """Return the columns for the objects 1..n of a plane."""
    lengths = perimeters(objects, len(shapes.area))
    axes = _axes(shapes.covariance)
    columns = {
        "center_y": shapes.center[:, 0],
        "center_x": shapes.center[:, 1],
        "area": shapes.area,
        "perimeter": lengths,
        "major_axis": axes[0],
        "minor_axis": axes[1],
    }
    if not scale.unit:
        return columns
    steps = scale.steps(shapes.center)
    scaled = _axes(steps @ shapes.covariance @ steps.swapaxes(1, 2))
    # Oblong pixels stretch an outline about as they do the object's ellipse.
    stretch = _girth(*scaled) / np.maximum(_girth(*axes), 1e-9)
    pixel_areas = scale.pixel_areas(shapes.center, shapes.covariance)
    return columns | {
        f"area_{scale.unit}2": shapes.area * pixel_areas,
        f"perimeter_{scale.unit}": lengths * stretch,
        f"major_axis_{scale.unit}": scaled[0],
        f"minor_axis_{scale.unit}": scaled[1],
    }


def solid_columns(objects: Plane, shapes: Shapes, scale: Scale) -> dict[str, Array]:
    """Return the columns for the objects 1..n of a volume."""
    crossings = count_crossings(objects, len(shapes.area))

    def measures(sides: Array) -> dict[str, Array]:
        z, y, x = (shapes.center * sides).T
        variances = np.linalg.eigvalsh(shapes.covariance * np.outer(sides, sides))
        minor, middle, major = np.sqrt(20 * variances.clip(0)).T
        return {
            "center_z": z,
            "center_y": y,
            "center_x": x,
            "volume": shapes.area * sides.prod(),
            "surface": crossings @ crossing_areas(sides),
            "major_axis": major,
            "middle_axis": middle,
            "minor_axis": minor,
        }

    columns = measures(np.ones(3, int))
    if scale.unit:
        for title, column in measures(scale.sides).items():
            columns[f"{title}_{scale.unit}{_POWERS.get(title, '')}"] = column
    return columns


def _axes(covariance: Array) -> Array:
    """Return the (2, n) long and short axes of ellipses with (n, 2, 2) covariances."""
    (yy, xy), (_, xx) = covariance.T
    middle, half_gap = (yy + xx) / 2, np.hypot((yy - xx) / 2, xy)
    return 4 * np.sqrt(np.clip([middle + half_gap, middle - half_gap], 0, None))


def _girth(a: Array, b: Array) -> Array:
    """Return Ramanujan's perimeter of ellipses with these (n,) axes."""
    return np.pi / 2 * (3 * (a + b) - np.sqrt((3 * a + b) * (a + 3 * b)))
