"""Filters, segmenters and region mergers."""

from sklearn_segclass.segmentation._band_merger import BandRegionMerger
from sklearn_segclass.segmentation._base import Segmenter
from sklearn_segclass.segmentation._color_bins import ColorBinSegmenter
from sklearn_segclass.segmentation._color_segmenter import ColorSegmenter
from sklearn_segclass.segmentation._fisher_merger import FisherRegionMerger
from sklearn_segclass.segmentation._function_segmenter import FunctionSegmenter
from sklearn_segclass.segmentation._region_clusterer import RegionClusterer
from sklearn_segclass.segmentation._rescale import Rescale
from sklearn_segclass.segmentation._speck_merger import SpeckMerger
from sklearn_segclass.segmentation._vector_median import VectorMedianFilter
from sklearn_segclass.segmentation.learned._merger import LearnedRegionMerger
from sklearn_segclass.segmentation.learned._settings import Settings

__all__ = [
    "BandRegionMerger",
    "ColorBinSegmenter",
    "ColorSegmenter",
    "FisherRegionMerger",
    "FunctionSegmenter",
    "LearnedRegionMerger",
    "RegionClusterer",
    "Rescale",
    "Segmenter",
    "SpeckMerger",
    "VectorMedianFilter",
]
