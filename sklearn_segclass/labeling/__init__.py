"""The steps that label segments or pixels, and the classifiers of segments."""

from sklearn_segclass.labeling._labeler import SegmentLabeler
from sklearn_segclass.labeling._neural import NeuralSegmentClassifier
from sklearn_segclass.labeling._one_vs_all import OneVsAllSegmentClassifier
from sklearn_segclass.labeling._pixel_labeler import PixelLabeler
from sklearn_segclass.labeling._pixel_tiles import Tile

__all__ = [
    "NeuralSegmentClassifier",
    "OneVsAllSegmentClassifier",
    "PixelLabeler",
    "SegmentLabeler",
    "Tile",
]
