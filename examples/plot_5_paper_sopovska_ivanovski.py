"""
Sopovska and Ivanovski, stage by stage
======================================

Blocks are described, clustered into segments, and classified by machines that learnt
from single-class crops, here from the same photo.
"""

import matplotlib.pyplot as plt
from sklearn.datasets import load_sample_image

from sklearn_segclass import make_block_labeler
from sklearn_segclass.plot import plot_stages

photo = load_sample_image("china.jpg")
crops = {
    "sky": photo[:140, 340:],
    "water": photo[235:275, 380:560],
    "trees": photo[340:, 440:],
    "urban": photo[130:300, 90:260],
}
labeler = make_block_labeler().fit(list(crops.values()), list(crops))

plt.figure(figsize=(13, 2.7), layout="constrained")
plot_stages(labeler, photo)
plt.show()
