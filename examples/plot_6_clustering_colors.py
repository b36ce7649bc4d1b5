"""
A photo in 32 colours
=====================

Cluster the pixels' Lab colours, and give each pixel its cluster's centre. ``NeuralGas``
learns from a sample of the pixels, where ``KMeans`` goes over all of them many times.
"""

import time

import matplotlib.pyplot as plt
from skimage import data
from sklearn.cluster import KMeans

from sklearn_segclass import NeuralGas, lab_to_rgb, rgb_to_lab

photo = data.coffee()
colors = rgb_to_lab(photo).reshape(-1, 3)
gas = NeuralGas(32, random_state=0).fit(colors)
reduced = lab_to_rgb(gas.cluster_centers_)[gas.labels_].reshape(photo.shape)

# %%
# That is all it takes. Here it is again, timed beside k-means.

_, axes = plt.subplots(1, 3, figsize=(12, 3.2), layout="constrained")
axes[0].imshow(photo)
axes[0].set_title("all colours")
for ax, model in zip(axes[1:], [gas, KMeans(32, random_state=0)], strict=True):
    start = time.perf_counter()
    labels = model.fit_predict(colors)
    seconds = time.perf_counter() - start
    error = (model.inertia_ / len(colors)) ** 0.5
    ax.imshow(lab_to_rgb(model.cluster_centers_)[labels].reshape(photo.shape))
    ax.set_title(f"{type(model).__name__}: {seconds:.2f} s, RMS error {error:.2f}")
for ax in axes:
    ax.set_axis_off()
plt.show()
