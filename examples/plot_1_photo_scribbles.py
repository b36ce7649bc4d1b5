"""
Your own classes in a photo
===========================

A few strokes teach the scene labeler the classes of one photo.
"""

import matplotlib.pyplot as plt
import numpy as np
from skimage import data

from sklearn_segclass import make_scene_labeler
from sklearn_segclass.plot import plot_classes

photo, names = data.coffee(), ["table", "crockery", "coffee"]
scribbles = np.full(photo.shape[:2], -1)
scribbles[30:36, 20:140] = scribbles[100:380, 540:546] = scribbles[280:390, 30:36] = 0
scribbles[230:236, 95:300] = scribbles[40:46, 240:340] = scribbles[260:370, 250:256] = 1
scribbles[150:300, 440:446] = 1
scribbles[140:146, 225:350] = 2

labeler = make_scene_labeler().fit([photo], [scribbles])

_, (left, middle, right) = plt.subplots(1, 3, figsize=(12, 2.9), layout="constrained")
inks = np.array([(255, 0, 0), (60, 140, 255), (0, 200, 0)])
left.imshow(np.where(scribbles[..., None] < 0, photo, inks[scribbles]))
left.set(title="strokes", xticks=[], yticks=[])
middle.imshow(labeler.predict_proba([photo])[0][..., 1], vmin=0, vmax=1)
middle.set(title="probability of crockery", xticks=[], yticks=[])
plot_classes(photo, labeler.predict([photo])[0], names, ax=right).set_title("mask")
plt.show()
