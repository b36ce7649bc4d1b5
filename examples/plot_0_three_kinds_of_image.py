"""
A photo, a count and a satellite scene
======================================

Labelling the photo and counting the coins need no training. The satellite scene is
generated here, in four bands. The pixel labeler learns from the strokes that are drawn
on it, which copy the true cover along three lines.
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy.ndimage import gaussian_filter
from skimage import data
from skimage.color import label2rgb
from skimage.measure import regionprops
from sklearn.datasets import load_sample_image

from sklearn_segclass import (
    SCENE_CLASSES,
    label_scene,
    make_band_segmenter,
    make_pixel_labeler,
    segment_objects,
)
from sklearn_segclass.plot import plot_classes, plot_regions

COVER = {  # red, green, blue and near infrared
    "town": (1300, 1250, 1200, 1900),
    "water": (300, 520, 600, 200),
    "crops": (700, 1050, 550, 3800),
    "bare soil": (1450, 1200, 850, 2200),
    "forest": (330, 600, 330, 2800),
}


def generated_scene(shape, rng):
    """Return (H, W, 4) reflectances of a river among fields, and the true cover."""

    def noise(sigma):
        field = gaussian_filter(rng.normal(size=shape), sigma)
        return field / field.std()

    y, x = np.indices(shape)
    across, along = x + 0.3 * y, y - 0.3 * x + 200
    column = (across // 52).astype(int)
    parcel = 20 * column + ((along + 17 * column) // 38).astype(int)
    cover = rng.choice([2, 2, 3], parcel.max() + 1)[parcel]
    cover[noise(28) + 0.1 * noise(4) > 0.7] = 4
    cover[np.hypot(y - 225, x - 130) + 5 * noise(8) < 62] = 0
    cover[abs(y - 0.35 * x - 35 * np.sin(x / 45) - 60) < 13 + 2 * noise(15)] = 1
    roofs = np.sign(np.sin(across / 1.6) * np.sin(along / 2.1)) * noise(2)
    tone = rng.normal(0, 0.12, parcel.max() + 1)[parcel] + 0.03 * np.sin(across)
    texture = np.choose(cover, [0.3 * roofs, 0.03 * noise(9), tone, tone, noise(1) / 5])
    bands = np.array(list(COVER.values()))[cover] * (1 + texture[..., None])
    return rng.normal(gaussian_filter(bands, (0.6, 0.6, 0)), 30), cover


photo = load_sample_image("china.jpg")

coins = data.coins()

scene, cover = generated_scene((320, 480), np.random.default_rng(0))
on_scene = np.full(cover.shape, -1)
for stroke in np.s_[20:300, 140:143], np.s_[20:300, 400:403], np.s_[235:238, 20:300]:
    on_scene[stroke] = cover[stroke]

figure, (top, bottom) = plt.subplots(2, 3, figsize=(12, 4.3), layout="constrained")
top[0].imshow(photo)
plot_classes(photo, label_scene(photo), SCENE_CLASSES, ax=bottom[0])

objects = segment_objects(coins)
top[1].imshow(coins, cmap="gray")
bottom[1].imshow(label2rgb(objects, coins, alpha=0.4, bg_color=None))
bottom[1].set(xticks=[], yticks=[], frame_on=False)
for region in regionprops(objects):
    y, x = region.centroid
    bottom[1].text(x, y, region.label, ha="center", va="center", weight="bold")

true_color = (scene[..., :3] / 2000).clip(0, 1) ** 0.8
(mask,) = make_pixel_labeler().fit([scene], [on_scene]).predict([scene])
with_strokes = np.where(on_scene[..., None] < 0, true_color, (1, 1, 0))
top[2].imshow(with_strokes)
plot_classes(true_color, mask, list(COVER), ax=bottom[2])

titles = "photo", "objects to count", "generated satellite scene, with strokes"
for ax, title in zip(top, titles, strict=True):
    ax.set(title=title, xticks=[], yticks=[], frame_on=False)
plt.show()

# %%
# Without any strokes, the band segmenter divides the same scene into regions.

segmenter = make_band_segmenter().set_params(merge__n_regions=80)
(regions,) = segmenter.predict([scene])

_, (left, middle, right) = plt.subplots(1, 3, figsize=(12, 2.8), layout="constrained")
plot_regions(true_color, regions, ax=left).set_title("regions, with no training")
middle.imshow(with_strokes)
middle.set(title="three strokes", xticks=[], yticks=[], frame_on=False)
plot_classes(true_color, mask, list(COVER), ax=right).set_title("classes from them")
plt.show()
