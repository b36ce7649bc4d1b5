"""The place, size, shape and brightness of objects."""

from typing import Any, NamedTuple, Self

import numpy as np
from skimage.measure import regionprops

from sklearn_segclass._core.typing import Array
from sklearn_segclass.image import Segmentation
from sklearn_segclass.io import Samples, Source, read_mask
from sklearn_segclass.io.masks._targets import check_mask_shape
from sklearn_segclass.io.rasters._raster import PixelSize


def measure_objects(objects: Any, image: Any = None) -> dict[str, Array]:
    """Measure numbered objects, as the columns of a table.

    Parameters
    ----------
    objects : array-like of shape (H, W), path or Segmentation
        0 outside, and a number for each object, as :func:`separate_objects` gives.
    image : path, PIL image, array-like or None, default=None
        The image that they lie in. A record brings its own.

    Returns
    -------
    dict of ndarray of shape (n_objects,)
        ``object`` is the number. ``center_y``, ``center_x``, ``area``, ``perimeter``,
        ``major_axis`` and ``minor_axis`` are in full-size pixels, as
        :func:`skimage.measure.regionprops` defines them. If the image's file gives a
        pixel size, the last four are also there in its unit, as ``area_um2``,
        ``perimeter_um`` and so on. ``mean_1``, ``mean_2``... are the means of the
        bands, in their own values and without missing pixels.

    Examples
    --------
    >>> from sklearn_segclass.objects import measure_objects
    >>> table = measure_objects([[1, 1, 0, 2]], [[10, 20, 0, 50]])
    >>> table["area"].tolist(), table["mean_1"].tolist()
    ([2, 1], [15.0, 50.0])
    """
    source = objects.source if isinstance(objects, Segmentation) else None
    if image is not None:
        source = image if isinstance(image, Source) else Source.of(image)
    numbers = read_mask(objects, name="objects")
    if numbers.dtype.kind not in "iu" or numbers.min() < 0:
        raise ValueError(
            "objects must hold 0 outside and a whole number above 0 for each object. "
            "separate_objects numbers those of a boolean mask."
        )
    samples, pixel_size = None, None
    if source is not None:
        with source.open() as opened:
            check_mask_shape(numbers.shape, opened.shape, source.name, "objects")
            samples, pixel_size = opened.read(), opened.pixel_size
    present = np.union1d(numbers, np.zeros(1, numbers.dtype))
    moments = Moments.of(present.searchsorted(numbers), samples)
    return {"object": present[1:].astype(np.int64)} | moments.columns(pixel_size)


class Moments(NamedTuple):
    """What is known of n objects, in a form in which parts of one can be pooled."""

    area: Array  # (n,)
    center: Array  # (n, 2), as row and column
    covariance: Array  # (n, 2, 2), of the pixels' rows and columns
    perimeter: Array  # (n,)
    band_sums: Array  # (n, n_bands)
    n_measured: Array  # (n,) pixels that are not missing

    @classmethod
    def of(
        cls, objects: Array, samples: Samples | None, corner: tuple[int, int] = (0, 0)
    ) -> Self:
        """Measure (h, w) objects, 1..n without gaps, in a window from `corner`."""
        regions = regionprops(objects, cache=False)
        n = len(regions)
        area = np.zeros(n, np.int64)
        center, covariance = np.zeros((n, 2)), np.zeros((n, 2, 2))
        for i, region in enumerate(regions):
            points = region.coords
            area[i], center[i] = len(points), points.mean(axis=0)
            covariance[i] = (offsets := points - center[i]).T @ offsets / len(points)
        perimeter = np.array([region.perimeter for region in regions], float)

        bands = np.empty((*objects.shape, 0)) if samples is None else samples.bands
        inside = objects > 0
        if samples is not None and samples.missing is not None:
            inside &= ~samples.missing
        owner, sums = objects[inside] - 1, np.zeros((n, bands.shape[2]))
        for k in range(bands.shape[2]):
            sums[:, k] = np.bincount(owner, bands[..., k][inside].astype(float), n)
        n_measured = np.bincount(owner, minlength=n)
        return cls(area, center + corner, covariance, perimeter, sums, n_measured)

    @classmethod
    def joined(cls, tables: "list[Moments]") -> Self:
        """Put the objects of several tables into one."""
        return cls(*map(np.concatenate, zip(*tables, strict=True)))

    def pooled(self) -> "Moments":
        """Take all as parts of one object; the perimeters are simply added."""
        center = np.average(self.center, 0, self.area)
        offsets = self.center - center
        spread = self.covariance + offsets[:, :, None] * offsets[:, None]
        return Moments(*(column.sum(axis=0)[None] for column in self))._replace(
            center=center[None], covariance=np.average(spread, 0, self.area)[None]
        )

    def columns(self, pixel_size: PixelSize | None) -> dict[str, Array]:
        """Return the columns that :func:`measure_objects` describes."""
        axes = _axes(self.covariance)
        columns = {
            "center_y": self.center[:, 0],
            "center_x": self.center[:, 1],
            "area": self.area,
            "perimeter": self.perimeter,
            "major_axis": axes[0],
            "minor_axis": axes[1],
        }
        if pixel_size:
            sides = np.array(pixel_size[:2], float)
            unit = pixel_size.unit.replace("µ", "u").replace(" ", "_")
            scaled = _axes(self.covariance * np.outer(sides, sides))
            # Oblong pixels stretch an outline about as they do the object's ellipse.
            stretch = _girth(*scaled) / np.maximum(_girth(*axes), 1e-9)
            columns |= {
                f"area_{unit}2": self.area * sides.prod(),
                f"perimeter_{unit}": self.perimeter * stretch,
                f"major_axis_{unit}": scaled[0],
                f"minor_axis_{unit}": scaled[1],
            }
        with np.errstate(invalid="ignore"):
            means = self.band_sums.T / self.n_measured
        return columns | {f"mean_{k}": mean for k, mean in enumerate(means, 1)}


def _axes(covariance: Array) -> Array:
    """Return the (2, n) long and short axes of ellipses with (n, 2, 2) covariances."""
    return 4 * np.sqrt(np.linalg.eigvalsh(covariance).clip(0)).T[::-1]


def _girth(a: Array, b: Array) -> Array:
    """Return Ramanujan's perimeter of ellipses with these (n,) axes."""
    return np.pi / 2 * (3 * (a + b) - np.sqrt((3 * a + b) * (a + 3 * b)))
