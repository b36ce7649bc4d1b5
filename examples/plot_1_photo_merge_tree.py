"""
One merge tree, several cuts
============================

The segmenter merges small regions into larger ones, and keeps the order of its merges,
the *merge tree*. Cutting the tree gives any number of regions without a second run.
The later a boundary disappears, the stronger it is.
"""

import matplotlib.pyplot as plt
from skimage import data

from sklearn_segclass import make_region_segmenter
from sklearn_segclass.plot import plot_regions

(regions,) = make_region_segmenter().transform([data.coffee()])

_, axes = plt.subplots(2, 2, figsize=(9, 6.5), layout="constrained")
for ax, n in zip(axes.flat, (100, 20, 4), strict=False):
    plot_regions(regions.cut(n), ax=ax).set_title(f"{n} regions")
axes[1, 1].imshow(regions.boundary_strength(), cmap="gray_r")
axes[1, 1].set(title="boundary strength", xticks=[], yticks=[])
plt.show()
