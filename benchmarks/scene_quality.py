"""Tables on scene labelling. Each function yields a header, then rows."""

import time
from functools import partial

import numpy as np
from scipy.ndimage import binary_erosion
from sklearn.ensemble import RandomForestClassifier

import sklearn_segclass as sc
from benchmarks import peers
from benchmarks.region_quality import on_enlarged
from sklearn_segclass import metrics
from sklearn_segclass.image import _degrade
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
    yield "collection", "labeler", "pixels right", "class mean", "fit, s"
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
            start = time.perf_counter()
            model.fit(*train)
            seconds = time.perf_counter() - start
            yield (
                collection,
                name,
                *scores(masks, model.predict(images)),
                f"{seconds:.0f}",
            )


def classifiers(data, split):
    """Always on val: this is how the default was chosen."""
    yield "classifier", "pixels right", "class mean", "fit, s", "predict, ms"
    model = ours()
    (train, train_masks), (val, masks) = (
        scene_paths(data / "stanford", s) for s in ("fit", "val")
    )
    train, val = model[:-1].transform(train), model[:-1].transform(val)
    for classifier in (
        sc.NeuralSegmentClassifier(),
        sc.OneVsAllSegmentClassifier(),
        RandomForestClassifier(50, min_samples_leaf=3, max_samples=0.3),
    ):
        labeler, start = (
            model[-1].set_params(classifier=classifier, n_jobs=1),
            time.perf_counter(),
        )
        labeler.fit(train, train_masks)
        middle, found = time.perf_counter(), labeler.predict(val)
        times = (
            f"{middle - start:.0f}",
            f"{1000 * (time.perf_counter() - middle) / len(val):.1f}",
        )
        yield type(classifier).__name__, *scores(masks, found), *times


def shipped(data, split):
    """Always on test, as the shipped model has seen the rest."""
    yield "collection", "pixels right", *sc.SCENE_CLASSES
    results = {}
    for name in ("stanford", "siftflow", "clothing"):
        images, masks = read_scene_classes(data / name, "test")
        results[name] = masks, list(map(sc.label_scene, images))
    pairs = zip(results["stanford"], results["siftflow"], strict=True)
    results["stanford and siftflow"] = [first + second for first, second in pairs]
    for name, pair in results.items():
        found = recall(*pair)
        cells = (
            f"{found[k]:.0%}" if k in found else "-"
            for k in range(len(sc.SCENE_CLASSES))
        )
        yield name, f"{pixels_right(*pair):.1%}", *cells


def skin_tones(data, split):
    """Split the test portraits into quarters by the lightness of their skin."""
    yield "skin lightness L", "photos", "skin found"
    skin = sc.SCENE_CLASSES.index("skin")
    photos = [
        (
            np.median(sc.rgb_to_lab(image)[mask == skin, 0]),
            np.mean(sc.label_scene(image)[mask == skin] == skin),
        )
        for image, mask in zip(
            *read_scene_classes(data / "clothing", "test"), strict=True
        )
        if (mask == skin).any()
    ]
    for part in np.array_split(sorted(photos), 4):
        yield (
            f"{part[0, 0]:.0f} to {part[-1, 0]:.0f}",
            len(part),
            f"{part[:, 1].mean():.0%}",
        )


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
    drawn, starts = (
        np.zeros(mask.shape, bool),
        np.argwhere(inner & (mask != UNLABELLED)),
    )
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
            taught, rest = (
                np.where(known, mask, UNLABELLED),
                np.where(known, UNLABELLED, mask),
            )
            models = ours(), peers.PixelForest(None)
            results.append(
                [
                    pixels_right([rest], m.fit([image], [taught]).predict([image]))
                    for m in models
                ]
            )
        yield draw.__name__, *(f"{mean:.1%}" for mean in np.mean(results, axis=0))
