"""
K-medians against k-means, with outliers
========================================

From the same start, a few far points drag the means away, but not the medians.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs

from sklearn_segclass import L1KMeans

start = np.array([[-4, 0], [0, 5], [4, 0]])
blobs, _ = make_blobs(300, centers=start, random_state=0)
X = np.vstack([blobs, np.random.default_rng(0).uniform((14, -6), (30, 12), (15, 2))])

_, axes = plt.subplots(1, 2, figsize=(10, 3.5), sharey=True, layout="constrained")
for ax, model in zip(
    axes, [KMeans(3, init=start), L1KMeans(3, init=start)], strict=True
):
    ax.scatter(*X.T, c=model.fit_predict(X), s=8, cmap="Dark2")
    ax.scatter(*model.cluster_centers_.T, c="black", marker="X", s=120)
    ax.set_title(type(model).__name__)
plt.show()
