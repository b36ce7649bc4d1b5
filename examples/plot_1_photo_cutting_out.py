"""
Cutting one thing out of a photo
================================

A box says which object is meant, and strokes correct the result. Nothing is trained.
"""

import matplotlib.pyplot as plt
import numpy as np
from skimage import data

from sklearn_segclass import Cache, cut_out

photo = data.coffee()
top, left, bottom, right = box = 10, 65, 395, 490
strokes = np.full(photo.shape[:2], -1)
strokes[50:370, 280:286] = strokes[255:261, 100:460] = 1

cache = Cache()  # so that the second call does not segment the photo again
masks = {
    "from the box": cut_out(photo, box, cache=cache),
    "from the box and the strokes": cut_out(photo, box, strokes, cache=cache),
}

_, (first, *others) = plt.subplots(1, 3, figsize=(12, 3.1), layout="constrained")
first.imshow(np.where(strokes[..., None] == 1, [0, 255, 255], photo))
frame = plt.Rectangle((left, top), right - left, bottom - top, fill=False, color="cyan")
first.add_patch(frame)
first.set(title="a box and two strokes", xticks=[], yticks=[])
for ax, (title, mask) in zip(others, masks.items(), strict=True):
    ax.imshow(np.where(mask[..., None], photo, 200))
    ax.set(title=title, xticks=[], yticks=[])
plt.show()
