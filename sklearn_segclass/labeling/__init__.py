"""The steps that label segments or pixels, and the classifiers of segments."""

from sklearn_segclass.labeling._hold_out import Trial, score, split
from sklearn_segclass.labeling._labelled import LabelledImages
from sklearn_segclass.labeling._scoring import (
    confusions,
    is_tiled,
    no_class_of,
    predicted_tiles,
)
from sklearn_segclass.labeling._spatial_folds import spatial_folds
from sklearn_segclass.labeling._strokes import Strokes
from sklearn_segclass.labeling.pixels._labeler import PixelLabeler
from sklearn_segclass.labeling.pixels._stopping import FitCancelled, stop_if_asked
from sklearn_segclass.labeling.pixels._survey import SPARSE_SHARE
from sklearn_segclass.labeling.pixels._tiles import Tile
from sklearn_segclass.labeling.regions._labeler import SegmentLabeler
from sklearn_segclass.labeling.regions._neural import NeuralSegmentClassifier
from sklearn_segclass.labeling.regions._one_vs_all import OneVsAllSegmentClassifier

__all__ = [
    "FitCancelled",
    "NeuralSegmentClassifier",
    "OneVsAllSegmentClassifier",
    "PixelLabeler",
    "SegmentLabeler",
    "Strokes",
    "Tile",
    "spatial_folds",
]
