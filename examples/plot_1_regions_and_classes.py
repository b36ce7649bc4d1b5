"""
Regions and scene classes
=========================

The two one-line calls, on photos that no model was trained on.
"""

import matplotlib.pyplot as plt
from skimage import data
from sklearn.datasets import load_sample_image

from sklearn_segclass import SCENE_CLASSES, label_scene, segment
from sklearn_segclass.plot import plot_classes, plot_regions

_, rows = plt.subplots(2, 2, figsize=(10, 6.5), layout="constrained")
for (left, right), photo in zip(
    rows, [load_sample_image("china.jpg"), data.astronaut()[:340]], strict=True
):
    plot_regions(photo, segment(photo), ax=left)
    plot_classes(photo, label_scene(photo), SCENE_CLASSES, ax=right)
plt.show()
