"""Classifiers of segments, and the step that labels images with them."""

from sklearn_segclass.labeling._labeler import SegmentLabeler
from sklearn_segclass.labeling._neural import NeuralSegmentClassifier
from sklearn_segclass.labeling._one_vs_all import OneVsAllSegmentClassifier

__all__ = ["NeuralSegmentClassifier", "OneVsAllSegmentClassifier", "SegmentLabeler"]
