"""The ready-made pipelines, and one-line calls on the shipped models."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from sklearn_segclass._core.typing import Array
from sklearn_segclass._core.validation import check_count
from sklearn_segclass.cluster import (
    AdaptiveWard,
    L1KMeans,
    VarianceSplitInit,
    coarse_neural_gas,
)
from sklearn_segclass.color import CMCQuantizer
from sklearn_segclass.features import FilterBank, HSVBlockFeatures, RegionFeatures
from sklearn_segclass.image import Cache, TimeSeries, one_image, reading_of
from sklearn_segclass.io import Source
from sklearn_segclass.labeling import (
    NeuralSegmentClassifier,
    OneVsAllSegmentClassifier,
    PixelLabeler,
    SegmentLabeler,
)
from sklearn_segclass.objects import ObjectSegmenter
from sklearn_segclass.persistence import load_model
from sklearn_segclass.segmentation import (
    BandRegionMerger,
    ColorBinSegmenter,
    ColorSegmenter,
    FisherRegionMerger,
    LearnedRegionMerger,
    RegionClusterer,
    Rescale,
    VectorMedianFilter,
)

SCENE_CLASSES = (
    "sky", "water", "trees", "rocks", "skin",
    "soil", "street", "grass", "urban", "other",
)  # fmt: skip

_shipped = functools.cache(load_model)


def make_block_labeler(
    other_class: Any = None, *, n_jobs: int | None = None, cache: Cache | None = None
) -> Pipeline:
    """Return Sopovska and Ivanovski's labeler: clustered HSV blocks, and SVMs.

    Parameters
    ----------
    other_class : class value or None, default=None
        The class that wins where no other's machine is positive.
    n_jobs : int or None, default=None
        Images that each step works on at once.
    cache : Cache or None, default=None
        Keeps what was worked out, for searches and other repeated calls.

    Returns
    -------
    Pipeline
        Unfitted, with the steps ``rescale``, ``features``, ``segment`` and ``label``.

    Examples
    --------
    >>> from skimage.data import coffee, rocket
    >>> from sklearn_segclass import make_block_labeler
    >>> crops, classes = [rocket()[:60, :60], coffee()[:60, :60]], ["sky", "wood"]
    >>> print(make_block_labeler().fit(crops, classes).predict([rocket()])[0][0, 0])
    sky
    """
    return _pipeline(
        n_jobs,
        cache,
        rescale=Rescale(),
        features=HSVBlockFeatures(),
        segment=RegionClusterer(L1KMeans(n_clusters=None, init=VarianceSplitInit())),
        label=SegmentLabeler(OneVsAllSegmentClassifier(other_class=other_class)),
    )


def make_color_segmenter(
    *, n_jobs: int | None = None, cache: Cache | None = None
) -> Pipeline:
    """Return Pujol and Chen's segmenter: colour clusters, merged by Fisher distance.

    Parameters
    ----------
    n_jobs : int or None, default=None
        Images that each step works on at once.
    cache : Cache or None, default=None
        Keeps what was worked out, for searches and other repeated calls.

    Returns
    -------
    Pipeline
        With the steps ``filter``, ``segment`` and ``merge``. It needs no `fit`.

    Examples
    --------
    >>> from skimage.data import coffee
    >>> from sklearn_segclass import make_color_segmenter
    >>> make_color_segmenter().predict([coffee()])[0].shape
    (400, 600)
    """
    return _pipeline(
        n_jobs,
        cache,
        filter=VectorMedianFilter(),
        segment=ColorSegmenter(
            CMCQuantizer(),
            AdaptiveWard(count_estimator=coarse_neural_gas(), max_rows=500),
        ),
        merge=FisherRegionMerger(),
    )


def make_region_segmenter(
    *, n_jobs: int | None = None, cache: Cache | None = None
) -> Pipeline:
    """Return the most accurate segmenter: colour regions, and learned merging.

    Parameters
    ----------
    n_jobs : int or None, default=None
        Images that each step works on at once.
    cache : Cache or None, default=None
        Keeps what was worked out, for searches and other repeated calls.

    Returns
    -------
    Pipeline
        With the steps ``rescale``, ``segment`` and ``merge``. It needs no `fit`
        unless ``merge__model`` is set to None.

    Examples
    --------
    >>> from skimage.data import coffee
    >>> from sklearn_segclass import make_region_segmenter
    >>> make_region_segmenter().transform([coffee()])[0].cut(5)
    <Segmentation of 400x600 pixels in 5 regions>
    """
    return _pipeline(
        n_jobs,
        cache,
        rescale=Rescale(160_000),
        segment=ColorBinSegmenter(),
        merge=LearnedRegionMerger(
            min_size=64, backbone_pixels=49_000, thumbnail_pixels=160 * 160
        ),
    )


def make_band_segmenter(
    *, n_jobs: int | None = None, cache: Cache | None = None
) -> Pipeline:
    """Return the segmenter for scenes and micrographs: any bands, at full size.

    Parameters
    ----------
    n_jobs : int or None, default=None
        Images, or the tiles of one, to work on at once.
    cache : Cache or None, default=None
        Keeps what was worked out, for searches and other repeated calls.

    Returns
    -------
    Pipeline
        With the one step ``merge``, a :class:`BandRegionMerger`. It needs no `fit`.

    Examples
    --------
    >>> from skimage.data import coins
    >>> from sklearn_segclass import make_band_segmenter
    >>> model = make_band_segmenter().set_params(merge__n_regions=50)
    >>> model.transform([coins()])[0]
    <Segmentation of 303x384 pixels in 50 regions>
    """
    return _pipeline(n_jobs, cache, merge=BandRegionMerger())


def make_scene_labeler(
    *, n_jobs: int | None = None, cache: Cache | None = None
) -> Pipeline:
    """Return the labeler for photos: learned regions, described in their context.

    Parameters
    ----------
    n_jobs : int or None, default=None
        Images that each step works on at once.
    cache : Cache or None, default=None
        Keeps what was worked out, for searches and other repeated calls.

    Returns
    -------
    Pipeline
        Unfitted, with the steps ``rescale``, ``segment``, ``merge``, ``features`` and
        ``label``.

    Examples
    --------
    >>> import numpy as np
    >>> from skimage.data import coffee
    >>> from sklearn_segclass import make_scene_labeler
    >>> scribbles = np.full((400, 600), -1)
    >>> scribbles[20, :100], scribbles[140, 240:340] = 0, 1  # table, coffee
    >>> (mask,) = make_scene_labeler().fit([coffee()], [scribbles]).predict([coffee()])
    >>> print(mask[10, 10], mask[150, 290])
    0 1
    """
    return _pipeline(
        n_jobs,
        cache,
        rescale=Rescale(320 * 240),
        segment=ColorBinSegmenter(1.5, local_bin_size=1.5),  # keeps dark kerbs
        merge=LearnedRegionMerger(n_regions=200),
        features=RegionFeatures(normalize_exposure=True),
        label=SegmentLabeler(
            NeuralSegmentClassifier(weight_decay=1.0),
            max_samples_per_class=50_000,
            balance=0.3,
        ),
    )


def make_pixel_labeler(
    *, n_jobs: int | None = None, cache: Cache | None = None
) -> Pipeline:
    """Return the labeler for instruments: every pixel and every band, at full size.

    Parameters
    ----------
    n_jobs : int or None, default=None
        Tiles to work on at once.
    cache : Cache or None, default=None
        Keeps what was worked out, for searches and other repeated calls.

    Returns
    -------
    Pipeline
        Unfitted, with the one step ``label``, a :class:`PixelLabeler`.

    Examples
    --------
    >>> from skimage.data import coins
    >>> from sklearn_segclass import make_pixel_labeler
    >>> top, bottom = coins()[:160], coins()[160:]
    >>> make_pixel_labeler().fit([top], [top > 120]).predict([bottom])[0].shape
    (143, 384)
    """
    return _pipeline(n_jobs, cache, label=PixelLabeler(filter_bank=FilterBank()))


def make_object_segmenter(
    *, n_jobs: int | None = None, cache: Cache | None = None
) -> Pipeline:
    """Return the segmenter of things that are counted: nuclei, cells or particles.

    Parameters
    ----------
    n_jobs : int or None, default=None
        Images, or the tiles of one, to work on at once.
    cache : Cache or None, default=None
        Keeps what was worked out, for searches and other repeated calls.

    Returns
    -------
    Pipeline
        With the one step ``segment``, an :class:`ObjectSegmenter`. It needs no `fit`,
        and gets better from one on numbered masks.

    Examples
    --------
    >>> from skimage.data import coins
    >>> from sklearn_segclass import make_object_segmenter
    >>> print(make_object_segmenter().predict([coins()])[0].max())
    24
    """
    return _pipeline(n_jobs, cache, segment=ObjectSegmenter())


def segment_objects(
    image: Any,
    diameter: float | None = None,
    *,
    bands: Sequence[int | str] | None = None,
    pixel_size: Any = None,
    axes: str | None = None,
) -> Array:
    """Number the objects in an image or a stack, such as nuclei, cells or grains.

    Parameters
    ----------
    image : path, PIL image or array-like
        Anything that :func:`read_samples` takes.
    diameter : float or None, default=None
        The width of a typical object, in pixels. None finds it.
    bands : sequence of int or str, or None, default=None
        The bands that show the objects, by name or counted from 0. None means all.
    pixel_size : float, tuple, str or None, default=None
        In place of what the file states. It matters if pixels are oblong, and in a
        stack, for which it is ``(z, y, x)``.
    axes : str or None, default=None
        The order of the axes, such as "ZYX" or "TCYX", in place of the file's.

    Returns
    -------
    int32 ndarray of shape ([T,] [Z,] H, W)
        0 outside, and the objects from 1. Each time point is numbered on its own.

    Examples
    --------
    >>> from skimage.data import coins
    >>> from sklearn_segclass import segment_objects
    >>> print(segment_objects(coins()).max())
    24
    """
    segmenter = ObjectSegmenter(diameter, bands=bands, pixel_size=pixel_size, axes=axes)
    return segmenter.predict([Source.of(image, reading=reading_of(segmenter))])[0]


def segment(image: Any, n_regions: int | None = None) -> Array:
    """Divide a photo into the regions that people would draw.

    Parameters
    ----------
    image : path, PIL image or array-like
        Anything that :func:`read_image` takes.
    n_regions : int or None, default=None
        How many, or fewer if the image is too plain. None lets the model decide.

    Returns
    -------
    int32 ndarray of shape (H, W)
        Connected regions, numbered from 1.

    Examples
    --------
    >>> from skimage.data import coffee
    >>> from sklearn_segclass import segment
    >>> print(segment(coffee(), n_regions=12).max())
    12
    """
    check_count(n_regions, "n_regions", optional=True)
    (regions,) = _shipped("regions").transform(one_image(image))
    if isinstance(regions, TimeSeries):
        return np.stack([_labels_of(frame, n_regions) for frame in regions])
    return _labels_of(regions, n_regions)


def _labels_of(regions: Any, n_regions: int | None) -> Array:
    return (regions if n_regions is None else regions.at_most(n_regions)).labels


def label_scene(image: Any) -> Array:
    """Give each pixel of a photo one of the ten ``SCENE_CLASSES``.

    Parameters
    ----------
    image : path, PIL image or array-like
        Anything that :func:`read_image` takes.

    Returns
    -------
    int ndarray of shape (H, W)
        Indices into ``SCENE_CLASSES``.

    Examples
    --------
    >>> from sklearn.datasets import load_sample_image
    >>> from sklearn_segclass import SCENE_CLASSES, label_scene
    >>> SCENE_CLASSES[label_scene(load_sample_image("china.jpg"))[20, 500]]
    'sky'
    """
    return _shipped("scenes").predict(one_image(image))[0]


def _pipeline(
    n_jobs: int | None, cache: Cache | None, **steps: BaseEstimator
) -> Pipeline:
    for step in steps.values():
        step.set_params(n_jobs=n_jobs, cache=cache)
    return Pipeline(list(steps.items()))
