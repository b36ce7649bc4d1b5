"""Tables on scene labelling. Each function yields a header, then rows."""

import os
from functools import partial

import numpy as np
from scipy.ndimage import binary_erosion

import sklearn_segclass as sc
from benchmarks import peers
from benchmarks.region_quality import on_enlarged
from sklearn_segclass import metrics
from sklearn_segclass.image import _degrade
from sklearn_segclass.persistence._archive import model_bytes
from sklearn_segclass.persistence._values import Encoder
from training.datasets import UNLABELLED, read_scene_classes, read_scenes, scene_paths

pixels_right = partial(metrics.pixel_accuracy, ignore_label=UNLABELLED)
recall = partial(metrics.class_recall, ignore_label=UNLABELLED)


def scores(masks, found):
    class_mean = metrics.class_mean_accuracy(masks, found, ignore_label=UNLABELLED)
    return f"{pixels_right(masks, found):.1%}", f"{class_mean:.1%}"


def ours(factory=sc.make_scene_labeler):
    return factory(n_jobs=2).set_params(label__ignore_label=UNLABELLED)


def training_split(split):
    return "train" if split == "test" else "fit"


def labelers(data, split):
    yield "collection", "labeler", "pixels right", "class mean"
    for collection in ("stanford", "siftflow"):
        train = read_scenes(data / collection, training_split(split))
        images, masks = read_scenes(data / collection, split)
        models = {
            "make_scene_labeler": ours(),
            "make_block_labeler": ours(sc.make_block_labeler),
        }
        if collection == "stanford":
            models["scikit-image's pixel forest"] = peers.PixelForest(None, 300)
        for name, model in models.items():
            yield collection, name, *scores(masks, model.fit(*train).predict(images))


def backbones(data, split):
    """Needs ``DINOV2``, the path of the file that ``training.export_dinov2`` wrote."""
    yield (
        "backbone of the features",
        "pixels right",
        "class mean",
        "model, MB",
    )
    train = read_scenes(data / "stanford", training_split(split))
    images, masks = read_scenes(data / "stanford", split)
    for name, backbone in (
        ("shipped", "photos"),
        ("DINOv2-small", os.environ["DINOV2"]),
    ):
        model = ours().set_params(features__backbone=backbone).fit(*train)
        size = len(model_bytes(model, Encoder())) / 1e6
        yield name, *scores(masks, model.predict(images)), f"{size:.0f}"


def shipped(data, split):
    """On the test parts; of COCO, on the sixth that training held back."""
    yield "collection", "pixels right", *sc.SCENE_CLASSES
    for name in ("stanford", "siftflow", "clothing", "coco"):
        images, masks = read_scene_classes(
            data / name, "val" if name == "coco" else split
        )
        pair = masks, list(map(sc.label_scene, images))
        found = recall(*pair)
        cells = (
            f"{found[k]:.0%}" if k in found else ""
            for k in range(len(sc.SCENE_CLASSES))
        )
        yield name, f"{pixels_right(*pair):.1%}", *cells


def skin_tones(data, split):
    """Split the portraits into quarters by the lightness of their skin."""
    yield "skin lightness L", "photos", "mean recall", "median", "least", "F1, pooled"
    skin, photos = sc.SCENE_CLASSES.index("skin"), []
    for image, mask in zip(*read_scene_classes(data / "clothing", split), strict=True):
        if (true := mask == skin).any():
            found = (sc.label_scene(image) == skin) & (mask != UNLABELLED)
            lightness = np.median(sc.rgb_to_lab(image)[true, 0])
            photos.append((lightness, (true & found).sum(), true.sum(), found.sum()))
    ordered = np.array(sorted(photos))
    for part in (*np.array_split(ordered, 4), ordered):
        lightness, right, true, found = part.T
        f1 = 2 * right.sum() / (true.sum() + found.sum())
        span = f"{lightness[0]:.0f} to {lightness[-1]:.0f}"
        recalls = (f"{of(right / true):.0%}" for of in (np.mean, np.median, np.min))
        yield span, len(part), *recalls, f"{f1:.2f}"


def changes(data, split):
    yield "model", "photo", "pixels right", "pixels that keep their class"
    trained = ours().fit(*scene_paths(data / "stanford", training_split(split)))
    for name, function, (images, masks) in (
        (
            "trained on Stanford",
            lambda x: trained.predict([x])[0],
            read_scenes(data / "stanford", split),
        ),
        ("shipped", sc.label_scene, read_scene_classes(data / "stanford", split)),
    ):
        results = {
            "clean": list(map(function, images)),
            "darkened to half": [function(_degrade.darken(x, 0.5)) for x in images],
            "JPEG quality 30": [function(_degrade.compress(x, 30)) for x in images],
            "enlarged 8×": [on_enlarged(function, x) for x in images],
        }
        for change, found in results.items():
            kept = np.mean(list(map(pixels_right, results["clean"], found)))
            yield name, change, f"{pixels_right(masks, found):.1%}", f"{kept:.1%}"


def dots(mask, rng):
    return rng.random(mask.shape) < 0.01


def strokes(mask, rng, length=24):
    """Draw short level and upright lines, away from the borders between classes."""
    inner = sum(binary_erosion(mask == k, iterations=3) for k in np.unique(mask)) > 0
    drawn = np.zeros(mask.shape, bool)
    starts = np.argwhere(inner & (mask != UNLABELLED))
    for y, x in rng.permutation(starts)[:1000]:
        line = (
            np.s_[y, x : x + length] if rng.random() < 0.5 else np.s_[y : y + length, x]
        )
        drawn[line] |= inner[line] & (mask[line] == mask[y, x])
        if drawn.mean() >= 0.01:
            break
    return drawn


def scribbles(data, split):
    yield "1% of one photo, as", "make_scene_labeler", "scikit-image's pixel forest"
    images, masks = read_scenes(data / "stanford", split)
    for draw in (dots, strokes):
        rng, results = np.random.default_rng(0), []
        for image, mask in zip(images, masks, strict=True):
            known = draw(mask, rng)
            taught = np.where(known, mask, UNLABELLED)
            rest = np.where(known, UNLABELLED, mask)
            models = ours(), peers.PixelForest(None)
            results.append(
                [
                    pixels_right([rest], m.fit([image], [taught]).predict([image]))
                    for m in models
                ]
            )
        yield draw.__name__, *(f"{mean:.1%}" for mean in np.mean(results, axis=0))
