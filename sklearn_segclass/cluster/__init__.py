"""Clusterers of ordinary tables. They know nothing of images."""

from sklearn_segclass.cluster._l1_kmeans import L1KMeans
from sklearn_segclass.cluster._neural_gas import NeuralGas
from sklearn_segclass.cluster._variance_split import VarianceSplitInit
from sklearn_segclass.cluster._ward import AdaptiveWard

__all__ = ["AdaptiveWard", "L1KMeans", "NeuralGas", "VarianceSplitInit"]
