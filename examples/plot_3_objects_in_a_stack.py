"""
Objects in a stack
==================

The stack is generated here: round nuclei, some of which touch, in planes that lie 1 µm
apart. Each nucleus keeps one number, and so one colour, in all the planes that cut it.
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy.ndimage import gaussian_filter
from skimage.color import label2rgb

from sklearn_segclass import segment_objects

rng = np.random.default_rng(0)
shape, spacing, radius = (28, 96, 128), (1, 0.5, 0.5), 5
places = np.moveaxis(np.indices(shape), 0, -1) * spacing  # in µm
centers = []
for center in rng.uniform(radius, places[-1, -1, -1] - radius, (60, 3)):
    if all(np.linalg.norm(center - other) > 1.9 * radius for other in centers):
        centers.append(center)
distance = np.min([np.linalg.norm(places - c, axis=-1) for c in centers], axis=0)
stack = rng.poisson(100 + 150 * gaussian_filter(1.0 * (distance < radius), 0.8))

objects = segment_objects(stack, axes="ZYX", pixel_size=spacing)

grey = (stack - stack.min()) / np.ptp(stack)
colors = plt.get_cmap("hsv")(rng.permutation(objects.max()) / objects.max())[:, :3]
tinted = label2rgb(objects, grey, colors, alpha=0.5, bg_color=None)
figure, (top, bottom) = plt.subplots(2, 4, figsize=(12, 5), layout="constrained")
for above, below, z in zip(top, bottom, (8, 12, 16, 20), strict=True):
    above.imshow(grey[z], cmap="gray", vmin=0, vmax=1)
    above.set(title=f"z = {z} µm", xticks=[], yticks=[])
    below.imshow(tinted[z])
    below.set(xticks=[], yticks=[])
figure.suptitle(f"{objects.max()} objects found, of {len(centers)} nuclei")
plt.show()
