"""
A grid search without any masks
===============================

Which threshold suits these photos? Without masks, a segmenter scores by minus its
description length: regions should be even within, and few. The cache builds each
photo's merge tree once, so that a further threshold only cuts it again.
"""

import matplotlib.pyplot as plt
from skimage import data
from sklearn.datasets import load_sample_images
from sklearn.model_selection import GridSearchCV

from sklearn_segclass import Cache, make_region_segmenter
from sklearn_segclass.plot import plot_candidates

photos = [
    data.coffee(),
    data.chelsea(),
    data.rocket(),
    data.astronaut(),
    *load_sample_images().images,
]
grid = {"merge__threshold": [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8]}
search = GridSearchCV(make_region_segmenter(cache=Cache()), grid, cv=3).fit(photos)
plot_candidates(search, photos[0])
plt.show()
