"""Sopovska and Ivanovski's segments: clusters of blocks."""

from types import MappingProxyType

import numpy as np
from sklearn.base import BaseEstimator

from sklearn_segclass._core.angles import embed_angles, recover_angles
from sklearn_segclass._core.nested import (
    cluster_rows,
    fixed_seed,
    pass_angles,
    seeded_clone,
)
from sklearn_segclass._core.rows import group_means, priority_sample, standardization
from sklearn_segclass._core.typing import Array, Seed
from sklearn_segclass._core.validation import check_count, check_number
from sklearn_segclass.cluster import L1KMeans, VarianceSplitInit
from sklearn_segclass.features import described
from sklearn_segclass.grid.geometry import position_sums
from sklearn_segclass.image import Cache, Segmentation
from sklearn_segclass.segmentation._base import Segmenter

_USUAL_SPREAD = 100  # of the HSV features of a photo's blocks, all together


class RegionClusterer(Segmenter):
    """Cluster each image's blocks or regions by their features, into segments.

    A segment need not be connected. Its features are its centroid: the mean of its
    parts' features, weighted by area, and circular for angles.

    Features count in their own units; :class:`RegionTransformer` can scale them. If an
    image has more than three bands or missing data, and its regions have no features,
    they are clustered by their bands' means, each scaled by its spread.

    Parameters
    ----------
    clusterer : clusterer or None, default=None
        None means :class:`L1KMeans` started by :class:`VarianceSplitInit`.
    position_weight : float, default=0.0
        How far apart, in the features' units, the two ends of the image's longer side
        are. Around 200 makes segments of HSV blocks clearly more compact.
    max_regions : int or None, default=50_000
        Past this many blocks or regions, a `clusterer` that has ``predict`` is fitted
        on a sample of this size, drawn by area, and then labels them all. That is
        about 1.8 megapixels in blocks of 6. None always fits on all.
    random_state : int, RandomState or None, default=0
        Seeds that sample and `clusterer`, afresh for each image.
    image_shape : tuple or None, default=None
        The shape of one image, if `X` is a table of flattened ones.
    n_jobs : int or None, default=None
        Images to work on at once.
    cache : Cache or None, default=None
        Keeps what was worked out, for searches and other repeated calls.

    References
    ----------
    I. Lj. Sopovska and Z. A. Ivanovski, "Fast image segmentation and classification",
    section II.B.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_segclass import HSVBlockFeatures, RegionClusterer
    >>> image = np.zeros((6, 24, 3))
    >>> image[:, :12, 0] = image[:, 12:, 2] = 1
    >>> blocks = HSVBlockFeatures().fit_transform([image])
    >>> RegionClusterer().fit_transform(blocks)[0].n_regions
    2
    """

    takes_any_bands = True
    former_defaults = MappingProxyType({"max_regions": None})

    def __init__(
        self,
        clusterer: BaseEstimator | None = None,
        *,
        position_weight: float = 0.0,
        max_regions: int | None = 50_000,
        random_state: Seed = 0,
        image_shape: tuple[int, ...] | None = None,
        n_jobs: int | None = None,
        cache: Cache | None = None,
    ) -> None:
        self.clusterer = clusterer
        self.position_weight = position_weight
        self.max_regions = max_regions
        self.random_state = random_state
        self.image_shape = image_shape
        self.n_jobs = n_jobs
        self.cache = cache

    def check_parameters(self) -> None:
        check_number(self.position_weight, "position_weight")
        check_count(self.max_regions, "max_regions", least=2, optional=True)

    def transform_one(self, record: Segmentation) -> Segmentation:
        is_by_bands = record.features is None and not record.has_color
        record, features = described(record)
        if record.n_regions == 0:
            return record
        areas, is_angle = record.areas.astype(np.float64), record.circular_features
        clusterer, seed = self.clusterer, fixed_seed(self.random_state)
        if clusterer is None:
            clusterer = L1KMeans(n_clusters=None, init=VarianceSplitInit())
        clusterer = seeded_clone(clusterer, seed)

        # On a circle of this radius, a short chord is as long as its arc in degrees.
        rows = pass_angles(clusterer, features, is_angle, radius=np.degrees(1))
        if is_by_bands:
            rows = _scaled_means(record, features, areas)
        if self.position_weight:
            rows = np.hstack([rows, self.position_weight * _positions(record)])
        clusters = self._cluster(clusterer, rows.astype(np.float32), areas, seed)

        embedded = embed_angles(features, is_angle)
        centroids, _ = group_means(embedded, clusters, areas, clusters.max() + 1)
        return record.with_groups(clusters + 1).with_features(
            recover_angles(centroids, is_angle), record.feature_names, is_angle
        )

    def _cluster(
        self, clusterer: BaseEstimator, rows: Array, areas: Array, seed: int
    ) -> Array:
        """Label (n_regions, n_features) rows from 0, without gaps."""
        size = self.max_regions or len(rows)
        if len(rows) <= size or not hasattr(clusterer, "predict"):
            return cluster_rows(clusterer, rows, areas / areas.max())
        kept, weights = priority_sample(areas, size, seed)
        cluster_rows(clusterer, rows[kept], weights / weights.max())
        return np.unique(clusterer.predict(rows), return_inverse=True)[1]


def _scaled_means(record: Segmentation, features: Array, areas: Array) -> Array:
    """Return the (n_regions, n_bands) means, spread about as widely as a photo's."""
    means = features[:, [name.endswith("_mean") for name in record.feature_names]]
    center, scale = standardization(means, areas)
    return np.asarray((means - center) * scale * _USUAL_SPREAD / record.n_bands**0.5)


def _positions(record: Segmentation) -> Array:
    """Return the (n_regions, 2) centres, in units of the image's longer side."""
    height, width = record.working_shape
    area, x, y, _, _ = position_sums(record.working_labels, record.n_regions).T
    return np.column_stack([x * width, y * height]) / area[:, None] / max(height, width)
