"""
Regions and classes in photos
=============================

``segment`` divides a photo into regions, and ``label_scene`` gives each pixel one of
ten classes. Neither needs training, and neither has learnt from these photos.
"""

import matplotlib.pyplot as plt
from skimage import data
from sklearn.datasets import load_sample_image

from sklearn_segclass import SCENE_CLASSES, label_scene, segment
from sklearn_segclass.plot import plot_classes, plot_regions

_, rows = plt.subplots(2, 3, figsize=(12, 5.2), layout="constrained")
for (left, middle, right), photo in zip(
    rows, [load_sample_image("china.jpg"), data.astronaut()[:340]], strict=True
):
    left.imshow(photo)
    left.set_axis_off()
    plot_regions(photo, segment(photo), ax=middle)
    plot_classes(photo, label_scene(photo), SCENE_CLASSES, ax=right)
for ax, title in zip(rows[0], ["photo", "segment", "label_scene"], strict=True):
    ax.set_title(title)
plt.show()
