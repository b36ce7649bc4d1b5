"""Mean IoU on collections from other fields, of the labelers and the pixel forest."""

import imageio.v3 as iio
import numpy as np

import sklearn_segclass as sc
from benchmarks.pixel_forest import UNLABELLED, PixelForest
from sklearn_segclass.metrics import class_iou

FIELDS = "nuclei", "membranes", "vessels", "blood", "landsat", "aerial", "plants"
CHANGES = {
    "none": lambda image: image,
    "gain 0.4, in 8 bits": lambda image: np.rint(0.4 * image).astype(np.uint8),
    "gain 2.5": lambda image: np.rint(2.5 * image).astype(np.uint16),
    "gain 16, offset 500": lambda image: 16 * image.astype(np.uint16) + 500,
}


def field_paths(folder, labels="masks"):
    """Return the images that have such labels, and the labels."""
    masks = sorted((folder / labels).iterdir())
    return [next((folder / "images").glob(f"{mask.stem}.*")) for mask in masks], masks


def read_all(paths):
    return [iio.imread(path) for path in paths]


def divided(folder, labels, split):
    """Return images and labels to train on, and images and masks to score on.

    "val" is every second training image without scribbles, or else stripes of the one.
    """
    images, masks = field_paths(folder / "train", labels)
    if split == "test":
        scored, truths = field_paths(folder / "test")
        return images, read_all(masks), scored, read_all(truths)
    every = dict(zip(*field_paths(folder / "train"), strict=True))
    drawn = field_paths(folder / "train", "scribbles")[0]
    if scored := [image for image in every if image not in drawn][::2]:
        kept = [i for i, image in enumerate(images) if image not in scored]
        taught = [images[i] for i in kept], read_all(masks[i] for i in kept)
        return *taught, scored, read_all(map(every.get, scored))
    (mask,), (truth,) = read_all(masks), read_all(every.values())
    is_held = np.arange(mask.shape[1]) * 6 // mask.shape[1] % 3 == 1
    mask[:, is_held] = truth[:, ~is_held] = UNLABELLED
    return images, [mask], images, [truth]


def mean_iou(masks, found):
    """Pool the images, and average over the classes that their masks hold."""
    iou = class_iou(masks, found, ignore_label=UNLABELLED)
    classes = set().union(*(np.unique(mask).tolist() for mask in masks))
    return np.mean([iou[value] for value in classes - {UNLABELLED}])


def pixel_labeler():
    return sc.make_pixel_labeler().set_params(label__ignore_label=UNLABELLED)


def our_score(images, labels, scored, masks):
    return mean_iou(masks, pixel_labeler().fit(images, labels).predict(scored))


def forest_score(images, labels, scored, masks):
    forest = PixelForest().fit(read_all(images), labels)
    return mean_iou(masks, forest.predict(read_all(scored)))


def fields(data, split):
    yield "from", "labeler", *FIELDS, "mean"
    for labels in ("masks", "scribbles"):
        sets = [divided(data / "fields" / name, labels, split) for name in FIELDS]
        for name, score in (
            ("make_pixel_labeler", our_score),
            ("pixel forest", forest_score),
        ):
            found = [score(*parts) for parts in sets]
            yield labels, name, *(f"{x:.3f}" for x in (*found, np.mean(found)))


def exposures(data, split):
    """Score one fit on the same images at other gains, and with an offset."""
    names = [name for name in FIELDS if name != "landsat"]  # which is calibrated
    yield "from", "change", *names, "mean"
    for labels in ("masks", "scribbles"):
        scores = {change: [] for change in CHANGES}
        for name in names:
            folder = data / "fields" / name
            images, taught, scored, masks = divided(folder, labels, split)
            labeler = pixel_labeler().fit(images, taught)
            for change, alter in CHANGES.items():
                found = labeler.predict([*map(alter, read_all(scored))])
                scores[change].append(mean_iou(masks, found))
        for change, found in scores.items():
            yield labels, change, *(f"{x:.3f}" for x in (*found, np.mean(found)))
