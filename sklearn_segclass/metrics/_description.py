"""A measure of regions that needs no truth."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr

from sklearn_segclass._core.rows import group_means
from sklearn_segclass._core.typing import Array, Shape
from sklearn_segclass._core.validation import check_number
from sklearn_segclass.grid.enlarge import nearest_cells
from sklearn_segclass.grid.label_maps import renumber
from sklearn_segclass.image import (
    Batch,
    Cache,
    remembered,
)
from sklearn_segclass.io import Source
from sklearn_segclass.io.masks import check_mask_shape, mask_windows
from sklearn_segclass.metrics._scorer import (
    BaseScorer,
    batch_as_read,
    cache_of,
    predicted_maps,
)
from sklearn_segclass.metrics._tables import (
    batch_for,
    is_one_map,
    read_maps,
    weights_of,
)

_N_POINTS, _BLOCKS_PER_SIDE = 240**2, 8
# Chosen on 245 photos of BSDS500's validation part, COCO and Stanford Background. So
# was the cube: lower powers of the entropy let the grain drift between collections.
_LEAST_VARIANCE, _LEAST_SAVING = 0.1, 0.35
_ENTROPY_COST, _BOUNDARY_COST = 0.028, 0.006


def description_length(
    images: Any,
    labels: Any,
    *,
    grain: float = 1.0,
    sample_weight: ArrayLike | None = None,
) -> float:
    r"""Return what it costs to describe images by their regions; lower is better.

    Regions make an image's values cheaper to describe, but must be described
    themselves [1]_. So the measure needs no truth, and neither the finest nor the
    coarsest regions win. With each band scaled to a variance of 1, regions save

    .. math:: S = \sum_R a_R \, \frac{1}{2} \overline{\log \frac{1.1}{\sigma_R^2 + 0.1}}

    A region :math:`R` has the share :math:`a_R` of the pixels that hold data, and the
    variance :math:`\sigma_R^2` in a band; the bar is the mean over the bands. The
    length is

    .. math:: \text{grain} \cdot (0.028 H^3 + 0.006 B) - \frac{S}{S_0 + 0.35}

    :math:`H` is the entropy of the shares, and :math:`B` the length of all boundaries
    over the side of a square of the image's area. :math:`S_0` is what 8 × 8 blocks
    save, which puts textured and plain images on one scale. A single region gives 0.

    Each image is measured at no more than 240 × 240 evenly spread pixels, so its size
    hardly matters. The result is the mean over the images.

    Parameters
    ----------
    images : sequence of images
        Of any bands. With a single map in `labels`, this is its image.
    labels : sequence
        For each image, a label map or :class:`~sklearn_segclass.Segmentation`.
    grain : float, default=1.0
        Higher favours fewer and larger regions. 1 suits the dozen or so that people
        draw on a photo. For a search, use ``description_length_scorer.with_grain``.
    sample_weight : array-like of shape (n_images,) or None, default=None
        How many times each image counts.

    Returns
    -------
    float

    References
    ----------
    .. [1] H. Zhang, J. E. Fritts and S. A. Goldman, "An entropy-based objective
       evaluation method for image segmentation", Proceedings of SPIE 5307, 2004.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_segclass.metrics import description_length
    >>> image = np.array([[10, 12, 200, 202]])
    >>> for labels in [[1, 1, 1, 1]], [[1, 1, 2, 2]], [[1, 2, 3, 4]]:
    ...     print(f"{description_length(image, labels):z.2f}")
    0.00
    -0.76
    -0.69
    """
    check_number(grain, "grain")
    if is_one_map(labels):
        images, labels = [images], [labels]
    batch = batch_for(images, labels)
    maps = (own for own, _ in read_maps(batch, labels))
    return _mean_length(batch, maps, grain, sample_weight)


@dataclass(frozen=True)
class DescriptionLengthScorer(BaseScorer):
    """Minus :func:`description_length` as `scoring`. It ignores any `y`."""

    grain: float = 1.0
    name, sign = "description_length", -1

    def __repr__(self) -> str:
        change = "" if self.grain == 1 else f".with_grain({self.grain})"
        return super().__repr__() + change

    def with_grain(self, grain: float) -> Self:
        """Return the scorer of another grain."""
        check_number(grain, "grain")
        return replace(self, grain=grain)

    def _measured(self, estimator: Any, X: Any, y: Any, sample_weight: Any) -> float:
        _, maps = predicted_maps(estimator, X)
        batch = batch_as_read(estimator, X)
        return _mean_length(batch, maps, self.grain, sample_weight, cache_of(estimator))


class _Points(NamedTuple):
    """An image at the points of a coarse grid."""

    shape: Shape  # of the image
    has_data: Array  # of the grid's shape
    powers: Array  # (n_with_data, 2 * n_bands): standardised values, then their squares
    block_saving: float  # what a plain grid of blocks saves


def _mean_length(
    batch: Batch,
    maps: Iterable[Array],
    grain: float,
    sample_weight: ArrayLike | None,
    cache: Cache | None = None,
) -> float:
    weights = weights_of(batch, sample_weight)
    total = total_weight = 0.0
    for source, labels, weight in zip(batch.sources, maps, weights, strict=True):
        points = remembered(cache, partial(_points_of, source), "points", source)
        check_mask_shape(np.shape(labels), points.shape, source.name, "its label map")
        if points.has_data.any():
            total += weight * _length(points, np.asarray(labels), grain)
            total_weight += weight
    if not total_weight:
        raise ValueError("Not one pixel holds data, so there is no score.")
    return total / total_weight


def _grid(shape: Shape) -> list[Array]:
    """Return the points' places along each axis."""
    zoom = min((_N_POINTS / math.prod(shape)) ** (1 / len(shape)), 1)
    return [nearest_cells(side, math.ceil(zoom * side)) for side in shape]


def _read_on_grid(source: Source) -> tuple[Array, Array]:
    """Return the (..., n_bands) values at the points, and which of them hold data."""
    with source.open() as image:
        grid = _grid(image.shape)
        has_data = np.ones([len(places) for places in grid], bool)
        values = np.empty((*has_data.shape, image.n_bands))
        for window in mask_windows(image.shape):
            offsets = [x - span.start for x, span in zip(grid, window, strict=True)]
            samples = image.read(window)
            sides = zip(offsets, samples.bands.shape, strict=False)
            are_inside = [(x >= 0) & (x < side) for x, side in sides]
            here = np.ix_(*are_inside)
            there = np.ix_(*map(np.compress, are_inside, offsets))
            values[here] = samples.bands[there]
            if samples.missing is not None:
                has_data[here] = ~samples.missing[there]
    return values, has_data


def _points_of(source: Source) -> _Points:
    values, has_data = _read_on_grid(source)
    # With the bands first, NumPy reduces them many times as fast.
    bands = values.reshape(has_data.size, -1).T.compress(has_data.ravel(), axis=1)
    bands = bands[(bands != bands[:, :1]).any(axis=1)]
    if bands.size:
        bands /= abs(bands).max(axis=1, keepdims=True)  # so that no square overflows
        bands -= bands.mean(axis=1, keepdims=True)
        bands /= bands.std(axis=1, keepdims=True)
    powers = np.vstack([bands, bands * bands]).T.copy()
    saving = _saving(powers, _blocks(has_data)) if has_data.any() else 0.0
    return _Points(source.shape(), has_data, powers, saving)


def _blocks(has_data: Array) -> Array:
    """Return the (n,) block of each point with data. Blocks span just those points."""
    offsets = [places - places.min() for places in has_data.nonzero()[-2:]]
    rows, columns = (
        nearest_cells(_BLOCKS_PER_SIDE, int(own.max()) + 1)[own] for own in offsets
    )
    blocks: Array = rows * _BLOCKS_PER_SIDE + columns
    return blocks


def _length(points: _Points, labels: Array, grain: float) -> float:
    """Measure one image's label map."""
    for axis, places in enumerate(_grid(labels.shape)):
        labels = labels.take(places, axis)
    regions = renumber(labels[points.has_data])[0] - 1
    entropy = entr(np.bincount(regions) / len(regions)).sum()
    boundary = _boundary_length(labels, points.has_data)
    cost = _ENTROPY_COST * entropy**3 + _BOUNDARY_COST * boundary
    saving = _saving(points.powers, regions) / (points.block_saving + _LEAST_SAVING)
    return float(grain * cost - saving)


def _saving(powers: Array, regions: Array) -> float:
    """Return the nats that (n,) regions, from 0, save on each value."""
    if not powers.size:  # the image is flat
        return 0.0
    weights = np.ones(len(regions))
    moments, areas = group_means(powers, regions, weights, regions.max() + 1)
    means, squares = np.hsplit(moments, 2)
    ratios = (1 + _LEAST_VARIANCE) / (squares - means**2 + _LEAST_VARIANCE)
    return float(np.average(np.log(ratios).mean(axis=1), weights=areas) / 2)


def _boundary_length(labels: Array, has_data: Array) -> float:
    """Count neighbours in different regions, in squares' sides or cubes' faces."""
    n_pairs = 0
    for axis in range(labels.ndim):
        own, known = labels.swapaxes(0, axis), has_data.swapaxes(0, axis)
        differs = (own[1:] != own[:-1]) & known[1:] & known[:-1]
        n_pairs += int(np.count_nonzero(differs))
    return float(n_pairs / np.count_nonzero(has_data) ** (1 - 1 / labels.ndim))
