"""
Classes in a micrograph
=======================

A few strokes on a stained section of colon teach the pixel labeler three classes. It
works at full size, so it keeps each nucleus of the stroma apart.
"""

import matplotlib.pyplot as plt
import numpy as np
from skimage import data

from sklearn_segclass import make_pixel_labeler
from sklearn_segclass.plot import plot_classes

section = data.immunohistochemistry()
names = ["gland", "stroma and lumen", "stroma nucleus"]
scribbles = np.full(section.shape[:2], -1)
scribbles[100:103, 20:250] = scribbles[60:270, 410:413] = 0
scribbles[400:403, 55:140] = scribbles[330:480, 310:313] = 0
scribbles[330:410, 15:18] = scribbles[420:470, 432:435] = 1

# In a patch of stroma, a threshold on red can draw the finer strokes.
patch = np.s_[280:350, 165:245]
scribbles[patch][section[patch][..., 0] > 210] = 1
scribbles[patch][section[patch][..., 0] < 160] = 2

labeler = make_pixel_labeler().fit([section], [scribbles])

_, (left, middle, right) = plt.subplots(1, 3, figsize=(12, 3.7), layout="constrained")
inks = np.array([(255, 0, 0), (0, 60, 255), (0, 200, 0)])
left.imshow(np.where(scribbles[..., None] < 0, section, inks[scribbles]))
left.set(title="strokes, and one labelled patch", xticks=[], yticks=[])
middle.imshow(labeler.predict_proba([section])[0][..., 2], vmin=0, vmax=1)
middle.set(title="probability of a stroma nucleus", xticks=[], yticks=[])
plot_classes(section, labeler.predict([section])[0], names, ax=right).set_title("mask")
plt.show()
