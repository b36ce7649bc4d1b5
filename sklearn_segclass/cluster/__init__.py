"""Clusterers of ordinary tables. They know nothing of images."""

from sklearn_segclass.cluster._distances import Metric, nearest
from sklearn_segclass.cluster._l1_kmeans import L1KMeans
from sklearn_segclass.cluster._neural_gas import NeuralGas, coarse_neural_gas
from sklearn_segclass.cluster._variance_split import VarianceSplitInit, split_centers
from sklearn_segclass.cluster._ward import AdaptiveWard

__all__ = ["AdaptiveWard", "L1KMeans", "NeuralGas", "VarianceSplitInit"]
