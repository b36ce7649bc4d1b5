"""
Counting and measuring objects
==============================

``segment_objects`` gives each coin a number, with no training. ``measure_objects`` then
gives a table with one row for each coin.
"""

import matplotlib.pyplot as plt
from skimage import data
from skimage.color import label2rgb

from sklearn_segclass import measure_objects, segment_objects

image = data.coins()
objects = segment_objects(image)
table = measure_objects(objects, image)

_, (left, middle, right) = plt.subplots(1, 3, figsize=(12, 3.3), layout="constrained")
left.imshow(image, cmap="gray")
left.set(title="image", xticks=[], yticks=[])
middle.imshow(label2rgb(objects, image, alpha=0.4, bg_color=None))
middle.set(title=f"{objects.max()} objects", xticks=[], yticks=[])
for number, y, x in zip(
    table["object"], table["center_y"], table["center_x"], strict=True
):
    middle.text(x, y, number, ha="center", va="center", weight="bold")
right.hist(table["area"], bins=12, edgecolor="white")
right.set(title="their sizes", xlabel="area in pixels", ylabel="coins")
plt.show()
