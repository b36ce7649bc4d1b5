"""Where an image's pixels lie on the map, and how large they are on the ground."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sklearn_segclass._core.typing import Array

_EQUATOR_RADIUS, _ECCENTRICITY_SQUARED = 6378137.0, 0.00669437999014  # of WGS 84
# A projection that is this true to scale, as UTM is, is measured as surveyors do: in
# its own lengths. So a pixel of 10 m has 100 m², and not 100.08.
_TRUE_TO_SCALE = 0.002


@dataclass(frozen=True)
class Place:
    """The map from an image's (column, row) to coordinates; (0, 0) is its corner.

    Attributes
    ----------
    crs : rasterio.CRS or None
    transform : Affine or None
        None if control points or a camera model place the image.
    control_points : tuple of (row, column, x, y, z)
    rpcs : rasterio.rpc.RPC or None
        A satellite's camera model, which is only carried on into results.
    """

    crs: Any
    transform: Any = None
    control_points: tuple[tuple[float, ...], ...] = ()
    rpcs: Any = None

    @property
    def has_coordinates(self) -> bool:
        """Whether `to_map` and `to_pixels` work. A camera model needs the terrain."""
        return self.transform is not None or len(self.control_points) >= 3

    def to_map(self, columns: Any, rows: Any) -> tuple[Array, Array]:
        """Return the x and y of points in the image."""
        columns, rows = np.broadcast_arrays(columns, rows)
        if self.transform is not None:
            return _mapped(self.transform, columns, rows)
        with self._polynomial() as polynomial:
            x, y = polynomial.xy(rows.ravel(), columns.ravel(), offset="ul")
        return np.reshape(x, rows.shape), np.reshape(y, rows.shape)

    def to_pixels(self, x: Any, y: Any) -> tuple[Array, Array]:
        """Return the columns and rows, with their fractions, of points on the map."""
        x, y = np.broadcast_arrays(x, y)
        if self.transform is not None:
            return _mapped(~self.transform, x, y)
        with self._polynomial() as polynomial:
            rows, columns = polynomial.rowcol(x.ravel(), y.ravel(), op=np.positive)
        return np.reshape(columns, x.shape), np.reshape(rows, x.shape)

    def ground_steps(self, columns: Any, rows: Any) -> Array | None:
        """Return the metres that one pixel spans at n points; None without a CRS.

        They are (n, 2, 2): east and north, for a step down and a step to the right.
        """
        if not self.crs or not self.has_coordinates:
            return None
        unit, metres = self.crs.units_factor
        # Each point's neighbours, half a pixel up, left, down and right.
        x, y = self.to_map(
            np.reshape(columns, (-1, 1)) + np.array([0, -0.5, 0, 0.5]),
            np.reshape(rows, (-1, 1)) + np.array([-0.5, 0, 0.5, 0]),
        )
        on_ground = _steps_on_earth(self.crs, x, y)
        if self.crs.is_geographic:
            return on_ground
        on_map = metres * _steps(np.stack([x, y], axis=1))
        if on_ground is None:
            return None if unit == "unknown" else on_map
        ratios = np.linalg.norm(on_ground, axis=1) / np.linalg.norm(on_map, axis=1)
        is_true = (abs(ratios - 1) < _TRUE_TO_SCALE).all(axis=1)
        return np.where(is_true[:, None, None], on_map, on_ground)

    def profile(self) -> dict[str, Any]:
        """Return the arguments with which rasterio writes a file that lies here."""
        from rasterio import CRS
        from rasterio.control import GroundControlPoint

        points = [GroundControlPoint(*point) for point in self.control_points]
        return {
            "crs": self.crs or CRS(),
            "transform": self.transform,
            "gcps": points or None,
            "rpcs": self.rpcs,
        }

    def as_geotiff(self) -> bytes:
        """Return a file of one pixel, in which GDAL has written this place."""
        from rasterio import MemoryFile

        with MemoryFile() as memory:
            memory.open("GTiff", 1, 1, 1, dtype="uint8", **self.profile()).close()
            return bytes(memory.read())

    def _polynomial(self) -> Any:
        """Fit the control points as GDAL does when it shows or warps the image."""
        from rasterio.transform import GCPTransformer

        if not self.has_coordinates:
            raise ValueError(
                "Coordinates need an image that has been orthorectified, or that has "
                "at least three control points."
            )
        return GCPTransformer(self.profile()["gcps"])


def _mapped(transform: Any, x: Array, y: Array) -> tuple[Array, Array]:
    t = transform
    return t.a * x + t.b * y + t.c, t.d * x + t.e * y + t.f


def _steps(neighbours: Array) -> Array:
    """Go from (..., 4) values up, left, down and right to (..., 2) differences."""
    return neighbours[..., 2:] - neighbours[..., :2]


def _steps_on_earth(crs: Any, x: Array, y: Array) -> Array | None:
    """Return (n, 2, 2) steps between (n, 4) neighbours, unless they are not on Earth.

    They are measured in space, where the poles and the date line are nothing special.
    """
    from rasterio import Env, warp

    if not crs.is_geographic and not crs.is_projected:
        return None
    try:
        with Env():
            degrees = warp.transform(crs, "EPSG:4326", x.ravel(), y.ravel())
    except Exception:  # GDAL has many kinds: for another planet, or off the globe
        return None
    if not np.isfinite(degrees).all():
        return None
    longitude, latitude = np.radians(degrees).reshape(2, -1, 4)
    radius = _EQUATOR_RADIUS / np.sqrt(
        1 - _ECCENTRICITY_SQUARED * np.sin(latitude) ** 2
    )
    # The first axis points at the meridian of the first neighbour.
    longitude = longitude - longitude[:, :1]
    outward = _steps(radius * np.cos(latitude) * np.cos(longitude))
    east = _steps(radius * np.cos(latitude) * np.sin(longitude))
    polar = _steps(radius * (1 - _ECCENTRICITY_SQUARED) * np.sin(latitude))
    middle = latitude.mean(axis=1, keepdims=True)
    north = polar * np.cos(middle) - outward * np.sin(middle)
    return np.stack([east, north], axis=1)
