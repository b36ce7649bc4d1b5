"""Regions from any bands: satellite scenes, micrographs and other measurements."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sklearn_segclass._core.spool import Plane, scratch
from sklearn_segclass._core.typing import Array, Progress, Shape
from sklearn_segclass._core.validation import check_count, check_number
from sklearn_segclass.features import check_has_data
from sklearn_segclass.grid.label_maps import paint
from sklearn_segclass.image import Batch, Cache, MergeTree, Segmentation, remembered
from sklearn_segclass.io import PixelSize, Source
from sklearn_segclass.io.rasters import (
    OpenImage,
    check_bands,
    ends_in_bands,
    find_bands,
)
from sklearn_segclass.segmentation._band_grain import (
    finer_grain,
    first_grain,
    regions_above_noise,
)
from sklearn_segclass.segmentation._band_graph import Grain, gather_leaves, tiles_for
from sklearn_segclass.segmentation._band_tree import merge_leaves
from sklearn_segclass.segmentation._base import Segmenter
from sklearn_segclass.segmentation._engine import AREA

_USUAL_AREA, _MOST_USUAL_REGIONS = 256, 100_000


class _Merged(NamedTuple):
    """An image's tree, which is None if no pixel holds data."""

    pieces: Plane  # (h, w) labels
    leaf_of_piece: Array
    n_pixels: int  # that lie in a leaf
    tree: MergeTree | None


class BandRegionMerger(Segmenter):
    r"""Merge neighbouring pixels, and then regions, that are alike in all bands.

    Each band is scaled by its spread in the image, so its units do not matter. Pixels
    first join into small regions, the leaves. If an earlier step has made regions,
    their connected parts are the leaves. Then the cheapest pair always merges, at

    .. math:: \left(\|\mu_1 - \mu_2\|^2 + 2 (\sigma_1 - \sigma_2)^2\right)
              \left(\frac{n_1 n_2}{(n_1 + n_2) \sqrt{\ell}}\right)^{3/2}

    for the means :math:`\mu`, spreads :math:`\sigma` and areas :math:`n` of two
    regions, and the length :math:`\ell` of their common boundary. The order is kept,
    so :meth:`Segmentation.cut` gives other levels at once.

    Regions are connected. Pixels without data get label 0, and each island of data
    has at least one region. A large image is read by tiles, which leave no seams.

    Parameters
    ----------
    n_regions : int or None, default=None
        The exact number of regions, if the image has so many pixels and no more
        islands.
    scale : float, str or None, default=None
        Instead: the side of a square as large as the mean region, in pixels or as a
        length such as ``"300 m"`` or ``"5 um"``. With neither, it is 16 pixels, but
        there are at most 100,000 regions, and fewer if most differ only by noise.
    weights : sequence, dict or None, default=None
        How much each band counts, where 0 leaves it out. A dict goes by the bands'
        names or their numbers from 0, and gives the others 1.
    min_size : int, default=0
        The smallest region, in working pixels. It goes before `n_regions`.
    upright : bool, default=True
        Apply files' EXIF orientation. Turn it off for masks drawn on the raw pixels.
    bands : sequence of int or str, or None, default=None
        The bands that this and later steps see, from 0 or by name. None means all.
    pixel_size : float, tuple, str or None, default=None
        The size of a pixel, in µm or as ``"0.5 mm"``, in place of the file's.
    axes : str or None, default=None
        The order of the axes, such as "CYX" or "TYXC", in place of what files state.
    image_shape : tuple or None, default=None
        The shape of one image, if `X` is a table of flattened ones.
    n_jobs : int or None, default=None
        Images, or the tiles of one, to work on at once.
    cache : Cache or None, default=None
        Keeps what was worked out, for searches and other repeated calls.

    References
    ----------
    J.-M. Beaulieu and M. Goldberg, "Hierarchy in picture segmentation: a stepwise
    optimization approach", IEEE PAMI 11(2), 1989.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_segclass import BandRegionMerger
    >>> scene = np.zeros((2, 6, 5))
    >>> scene[:, 2:, 4], scene[0, 5] = 0.3, np.nan
    >>> BandRegionMerger(n_regions=2).predict([scene])[0]
    array([[1, 1, 2, 2, 2, 0],
           [1, 1, 2, 2, 2, 2]], dtype=int32)
    """

    takes_any_bands = True
    works_on_color = False

    def __init__(
        self,
        n_regions: int | None = None,
        *,
        scale: float | str | None = None,
        weights: Sequence[float] | Mapping[int | str, float] | None = None,
        min_size: int = 0,
        upright: bool = True,
        bands: Sequence[int | str] | None = None,
        pixel_size: Any = None,
        axes: str | None = None,
        image_shape: tuple[int, ...] | None = None,
        n_jobs: int | None = None,
        cache: Cache | None = None,
    ) -> None:
        self.n_regions = n_regions
        self.scale = scale
        self.weights = weights
        self.min_size = min_size
        self.upright = upright
        self.bands = bands
        self.pixel_size = pixel_size
        self.axes = axes
        self.image_shape = image_shape
        self.n_jobs = n_jobs
        self.cache = cache

    def check_parameters(self) -> None:
        check_count(self.n_regions, "n_regions", optional=True)
        check_count(self.min_size, "min_size", least=0)
        if self.n_regions is not None and self.scale is not None:
            raise ValueError("Give either n_regions or scale, and not both.")
        if isinstance(self.scale, str):
            _square_metres(self.scale)
        elif self.scale is not None:
            check_number(self.scale, "scale", positive=True, most=1e100)
        weights: Any = () if self.weights is None else self.weights
        if not np.iterable(weights):
            raise TypeError(f"weights must be a sequence or a dict; got {weights!r}.")
        for weight in weights.values() if isinstance(weights, Mapping) else weights:
            check_number(weight, "Each weight", most=1e100)

    def _batch_of(self, X: Any, reset: bool) -> Batch:
        if getattr(X, "ndim", 0) == 3 and ends_in_bands(X.shape):
            raise ValueError(
                "X must be a batch of images. For a single one, pass [image]."
            )
        return super()._batch_of(X, reset)

    def learn(self, batch: Batch, y: Any) -> None:
        for item in batch.items:
            if isinstance(item, Source):
                with item.open() as image:
                    check_has_data(image)

    def transform_one(self, record: Segmentation) -> Segmentation:
        source, shape = record.working_source, record.working_shape
        weights = self._weights(record)

        def merge(start: Grain | Array) -> _Merged:
            pieces = np.empty(shape, np.int32)
            merged = self._merge(source, weights, start, pieces)
            _relabel(pieces, merged.leaf_of_piece)
            return merged

        def merge_once(start: Grain | Array) -> _Merged:
            # Of `n_regions` and `scale`, only the grain they call for bears on a tree.
            inputs = record, weights, start, self.min_size
            return remembered(self.cache, partial(merge, start), "band tree", *inputs)

        area = self._mean_area(record.pixel_size, record.name)
        if area is not None:
            area *= math.prod(shape) / math.prod(record.shape)
        if record.is_bare:
            merged = self._fine_enough(merge_once, shape, area)
        else:
            merged = merge_once(record.working_labels)
        leaves = record.with_connected(np.asarray(merged.pieces)).as_measured()
        if merged.tree is None:
            return leaves
        return leaves.with_tree(merged.tree, self._level(merged.tree, merged, area))

    def predict_by_tiles(
        self, source: Source, progress: Progress = id
    ) -> tuple[Plane, int]:
        """Return one image's labels, which are on disk if it is large, and their count.

        `progress` is called with each window that has been read.
        """
        self.check_parameters()
        with source.open() as image:
            shape, area = image.shape, self._mean_area(image.pixel_size, source.name)
            weights = self._weights(image)
        pieces = scratch(shape, np.int32)
        merge = partial(self._merge, source, weights, pieces=pieces, progress=progress)
        merged = self._fine_enough(merge, shape, area)
        if merged.tree is None:
            return pieces, 0
        n_regions = self._level(merged.tree, merged, area)
        groups = merged.tree.groups(n_regions)
        _relabel(pieces, groups[merged.leaf_of_piece - 1])
        return pieces, n_regions

    def _merge(
        self,
        source: Source,
        weights: Array,
        start: Grain | Array,
        pieces: Plane,
        progress: Progress = id,
    ) -> _Merged:
        leaves = gather_leaves(source, weights, start, pieces, self.n_jobs, progress)
        n_pixels = int(leaves.sums[:, AREA].sum())
        tree = merge_leaves(leaves, self.min_size) if n_pixels else None
        return _Merged(pieces, leaves.leaf_of_piece, n_pixels, tree)

    def _fine_enough(
        self, merge: Callable[[Grain], _Merged], shape: Shape, area: float | None
    ) -> _Merged:
        """Merge the usual leaves or, if they are fewer than the regions, finer ones."""
        n_pixels = math.prod(shape)
        grain = first_grain(n_pixels, self._wanted(n_pixels, area))
        merged = merge(grain)
        while merged.tree and (self.n_regions or area) and grain.block is None:
            wanted = self._wanted(merged.n_pixels, area)
            if wanted <= merged.tree.n_leaves:
                break
            finer = finer_grain(grain, merged.n_pixels / wanted)
            if finer.block and not self.n_regions:  # a scale leaves flat areas whole
                break
            grain = finer
            merged = merge(grain)
        return merged

    def _wanted(self, n_pixels: int, area: float | None) -> int:
        """Return how many regions are asked of so many pixels."""
        if self.n_regions is not None:
            return int(self.n_regions)
        if area is not None:
            return max(round(n_pixels / max(area, 1)), 1)
        return min(math.ceil(n_pixels / _USUAL_AREA), _MOST_USUAL_REGIONS)

    def _level(self, tree: MergeTree, merged: _Merged, area: float | None) -> int:
        """Return the number of regions at which the tree is cut."""
        heights = tree.heights[np.isfinite(tree.heights)]
        n_islands = tree.n_leaves - len(heights)
        n_regions = self._wanted(merged.n_pixels, area)
        heights = heights[heights > 0]
        if self.n_regions is None and area is None and len(heights) >= 2 * n_regions:
            n_regions = min(n_regions, regions_above_noise(heights))
        if self.n_regions is None:  # specks of data must not use up the regions
            n_regions += n_islands - 1
        return max(min(n_regions, tree.n_regions_at(0)), n_islands)

    def _mean_area(self, pixel_size: PixelSize | None, name: str) -> float | None:
        """Return the full-size pixels that `scale` gives a region, if it is set."""
        if not isinstance(self.scale, str):
            return None if self.scale is None else float(self.scale) ** 2
        sides = pixel_size and pixel_size.in_metres()
        if not sides:
            raise ValueError(
                f"{name} does not state the size of its pixels, which a scale of "
                f"{self.scale} needs. Give the pixel size, or the scale in pixels."
            )
        return _square_metres(self.scale) / math.prod(sides)

    def _weights(self, image: Segmentation | OpenImage) -> Array:
        """Return the (n_bands,) weights for an image."""
        n_bands, names = image.n_bands, image.band_names or ()
        weights = np.ones(n_bands)
        if isinstance(self.weights, Mapping):
            for band, weight in self.weights.items():
                (index,) = find_bands(check_bands([band]), names, n_bands, image.name)
                weights[index] = weight
        elif self.weights is not None:
            weights = np.array(self.weights, float)
        if len(weights) != n_bands:
            raise ValueError(
                f"There are {len(weights)} weights, but {image.name} has {n_bands} "
                "bands."
            )
        if not weights.any():
            raise ValueError("At least one band needs a weight above 0.")
        return weights


def _square_metres(scale: str) -> float:
    """Return the area of a square whose side is given with its unit."""
    problem = ValueError(
        "scale must be a number of pixels, or a length with its unit, such as '300 m' "
        f"or '5 um'; got {scale!r}."
    )
    if not scale.strip()[-1:].isalpha():
        raise problem
    try:
        return math.prod(PixelSize.of(scale).in_metres() or ())
    except ValueError:
        raise problem from None


def _relabel(pieces: Plane, labels: Array) -> None:
    """Give each of the (h, w) pieces its entry in (n_pieces,) labels, in place."""
    for window in tiles_for(pieces.shape):
        pieces[window] = paint(pieces[window], labels)
