"""
Pujol and Chen, stage by stage
==============================

A vector median filter smooths the photo. Its colours are then clustered, and the areas
of one colour are merged by their Fisher distance. The number of colours is read off the
error curve of a neural gas, which is drawn below.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_sample_image

from sklearn_segclass import (
    AdaptiveWard,
    CMCQuantizer,
    make_color_segmenter,
    rgb_to_lab,
)
from sklearn_segclass.plot import plot_stages

photo = load_sample_image("flower.jpg")
_, (top, bottom) = plt.subplots(2, figsize=(12, 5.2), layout="constrained")
plot_stages(make_color_segmenter(), photo, ax=top)

palette = CMCQuantizer().fit(rgb_to_lab(photo).reshape(-1, 3))
ward = AdaptiveWard(random_state=0).fit(
    palette.cluster_centers_, sample_weight=palette.weights_
)
bottom.plot(*ward.error_curve_.T, "o-", label="counts tried")
bottom.axhline(
    ward.error_ratio * ward.error_curve_[-1, 1], color="gray", label="accepted error"
)
bottom.set(
    xlabel="colours",
    ylabel="mean squared error",
    title=f"{ward.n_clusters_} colours are enough",
)
bottom.legend()
plt.show()
