"""
A grid search over a segmenter
==============================

Which Fisher threshold brings Pujol and Chen's segmenter nearest to the learned one? The
targets here are that model's output; yours would be segmentations that you drew.
"""

import matplotlib.pyplot as plt
from skimage import data
from sklearn.datasets import load_sample_images
from sklearn.model_selection import GridSearchCV

from sklearn_segclass import make_color_segmenter, segment
from sklearn_segclass.plot import plot_regions

photos = [
    *load_sample_images().images,
    data.coffee(),
    data.chelsea(),
    data.rocket(),
    data.astronaut(),
]
photos = [photo[::2, ::2] for photo in photos]
thresholds = [1, 2, 4, 8, 16, 32, 64]
search = GridSearchCV(make_color_segmenter(), {"merge__threshold": thresholds}, cv=3)
search.fit(photos, [segment(photo) for photo in photos])

_, (left, right) = plt.subplots(1, 2, figsize=(10, 3.5), layout="constrained")
left.semilogx(thresholds, search.cv_results_["mean_test_score"], "o-")
left.set(xlabel="threshold", ylabel="covering")
plot_regions(search.transform(photos[:1])[0], ax=right).set_title(
    str(search.best_params_)
)
plt.show()
