"""
Regions in a micrograph
=======================

The band segmenter needs no training. It keeps the order of its merges, so one run gives
every level. Clustering the regions then sorts a stained section into kinds of tissue.
"""

import matplotlib.pyplot as plt
from skimage import color, data, segmentation
from sklearn.cluster import KMeans
from sklearn.preprocessing import scale

from sklearn_segclass import RegionFeatures, make_band_segmenter

section = data.immunohistochemistry()[200:, :312]

(regions,) = make_band_segmenter().transform([section])
(regions,) = RegionFeatures().transform([regions])
is_mean = [name.endswith("_mean") for name in regions.feature_names]
kinds = KMeans(5, random_state=0).fit_predict(scale(regions.features[:, is_mean]))

_, (left, middle, right) = plt.subplots(1, 3, figsize=(12, 4.5), layout="constrained")
for ax, level in ((left, regions), (middle, regions.cut(25))):
    ax.imshow(segmentation.mark_boundaries(section, level.labels))
    ax.set(title=f"{level.n_regions} regions", xticks=[], yticks=[])
right.imshow(color.label2rgb(1 + kinds[regions.labels - 1], section, kind="avg"))
right.set(title="five clusters of regions, in their mean colours", xticks=[], yticks=[])
plt.show()
