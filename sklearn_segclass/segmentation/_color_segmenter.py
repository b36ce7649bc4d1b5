"""Pujol and Chen's colour regions."""

import numpy as np
from sklearn.base import BaseEstimator

from sklearn_segclass._core.nested import (
    cap_clusters,
    cluster_rows,
    fixed_seed,
    seeded_clone,
)
from sklearn_segclass._core.rows import group_means, group_rows, look_up
from sklearn_segclass._core.typing import Array, Seed
from sklearn_segclass.cluster import AdaptiveWard
from sklearn_segclass.color import CMCQuantizer, rgb_to_lab
from sklearn_segclass.image import Cache, Segmentation
from sklearn_segclass.segmentation._base import Segmenter


class ColorSegmenter(Segmenter):
    """Cluster each image's colours, and split the clusters into connected regions.

    Parameters
    ----------
    quantizer : estimator or None, default=None
        Reduces the pixels' Lab colours to a palette: any clusterer or transformer.
        None means :class:`CMCQuantizer`.
    clusterer : clusterer or None, default=None
        Clusters the palette, weighted by pixel counts if it takes ``sample_weight``.
        None means :class:`AdaptiveWard`.
    random_state : int, RandomState or None, default=0
        Seeds the two, afresh for each image.
    image_shape : tuple or None, default=None
        The shape of one image, if `X` is a table of flattened ones.
    n_jobs : int or None, default=None
        Images to work on at once.
    cache : Cache or None, default=None
        Keeps what was worked out, for searches and other repeated calls.

    References
    ----------
    A. Pujol and L. Chen, "Coarse adaptive color image segmentation for visual object
    classification", section 3.2.

    Examples
    --------
    >>> from sklearn_segclass import ColorSegmenter
    >>> (regions,) = ColorSegmenter().fit_transform([[[0, 0, 255, 255, 0]]])
    >>> regions.labels
    array([[1, 1, 2, 2, 3]], dtype=int32)
    """

    def __init__(
        self,
        quantizer: BaseEstimator | None = None,
        clusterer: BaseEstimator | None = None,
        *,
        random_state: Seed = 0,
        image_shape: tuple[int, ...] | None = None,
        n_jobs: int | None = None,
        cache: Cache | None = None,
    ) -> None:
        self.quantizer = quantizer
        self.clusterer = clusterer
        self.random_state = random_state
        self.image_shape = image_shape
        self.n_jobs = n_jobs
        self.cache = cache

    def transform_one(self, record: Segmentation) -> Segmentation:
        seed = fixed_seed(self.random_state)
        quantizer = CMCQuantizer() if self.quantizer is None else self.quantizer
        clusterer = AdaptiveWard() if self.clusterer is None else self.clusterer
        colors = rgb_to_lab(record.image).reshape(-1, 3)
        palette, weights, entries = _quantize(seeded_clone(quantizer, seed), colors)
        clusters = cluster_rows(seeded_clone(clusterer, seed), palette, weights)
        color_map = look_up(clusters, entries).reshape(record.image.shape[:2])
        return record.with_components(color_map)


def _quantize(quantizer: BaseEstimator, colors: Array) -> tuple[Array, Array, Array]:
    """Return the (k, 3) palette of (n, 3) colours, its (k,) counts and (n,) entries."""
    cap_clusters(quantizer, colors)
    quantizer.fit(colors)
    if isinstance(quantizer, CMCQuantizer):
        return quantizer.cluster_centers_, quantizer.weights_, quantizer.labels_
    if hasattr(quantizer, "labels_"):
        codes = np.asarray(quantizer.labels_, np.int64)[:, None]
    else:
        codes = np.asarray(quantizer.transform(colors), np.float64)
    if len(codes) != len(colors):
        raise ValueError(f"{quantizer!r} did not give one code for each colour.")
    entries, firsts = group_rows(codes)
    return *group_means(colors, entries, np.ones(len(colors)), len(firsts)), entries
