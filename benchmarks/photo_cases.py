"""The headline ratios, on the labelled photo collections."""

import os
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from sklearn.base import clone

import sklearn_segclass as sc
from benchmarks import peers
from benchmarks.region_quality import block_table
from benchmarks.row_cases import k_medians_cases, scaled_svcs
from benchmarks.timing import Case
from sklearn_segclass._core.angles import embed_angles
from sklearn_segclass.metrics import covering, pixel_accuracy
from training.datasets import bsds500, read_scenes

N_PHOTOS = 10


def each(function, images):
    return lambda: [function(image) for image in images]


def alone(model):
    return lambda image: model.predict([image])[0]


def thumbnail(pixels, resampling=Image.Resampling.BICUBIC):
    return np.array(ImageOps.fit(Image.fromarray(pixels), (96, 96), resampling))


def block_cases(X, name) -> Iterator[Case]:
    """K-medians on a photo's blocks: beside `KMeans` first, and then other peers."""
    return k_medians_cases(X, X[:: len(X) // 15][:15], f"{name}: 8,500×15, k=15", 250)


def embedded_blocks(images, masks, n_rows):
    X, y = block_table(images, masks)
    return embed_angles(X[:n_rows], np.arange(X.shape[1]) == 0), y[:n_rows]


def cases(data: Path) -> Iterator[Case]:
    images, people = (
        part[:: 200 // N_PHOTOS] for part in bsds500(data / "bsds500", "test")
    )
    rest = "covering", partial(covering, people), N_PHOTOS
    graph = "OpenCV graph", each(peers.opencv_graph, images)
    felzenszwalb = "felzenszwalb", each(peers.felzenszwalb, images)
    yield Case("segment", "BSDS500", each(sc.segment, images), *graph, *rest)
    yield Case("segment", "BSDS500", each(sc.segment, images), *felzenszwalb, *rest)
    colors = each(alone(sc.make_color_segmenter()), images)
    yield Case("colour segmenter", "BSDS500", colors, *felzenszwalb, *rest)

    images, people = (part[::2] for part in bsds500(data / "bsds500", "test"))
    small = [thumbnail(image) for image in images]
    people = [[thumbnail(x, Image.Resampling.NEAREST) for x in own] for own in people]
    rest = "covering", partial(covering, people), len(small)
    graph = "OpenCV graph", each(peers.opencv_graph, small)
    for name, model in (
        ("region segmenter", sc.make_region_segmenter()),
        ("colour segmenter", sc.make_color_segmenter()),
    ):
        size, ours = f"a batch of {len(small)}, 96×96", partial(model.predict, small)
        yield Case(name, size, ours, *graph, *rest)

    train = read_scenes(data / "stanford", "train")
    test = [
        pair
        for pair in zip(*read_scenes(data / "stanford", "test"), strict=True)
        if pair[1].shape == (240, 320)
    ]
    images, masks = zip(*test[:N_PHOTOS], strict=True)
    scenes = sc.make_scene_labeler().set_params(label__ignore_label=255).fit(*train)
    rest = "pixels", partial(pixel_accuracy, masks, ignore_label=255), N_PHOTOS
    forest = peers.PixelForest(16, 300).fit(train[0][::4], train[1][::4])
    peer = "pixel forest, depth 16", partial(forest.predict, images)
    size = "Stanford, 320×240"
    yield Case("scene labeler predict", size, each(alone(scenes), images), *peer, *rest)
    yield Case(
        "label_scene", size, each(sc.label_scene, images), *peer, n_items=N_PHOTOS
    )

    if dinov2 := os.environ.get("DINOV2"):  # what training.export_dinov2 wrote
        deep = clone(scenes).set_params(features__backbone=dinov2).fit(images, masks)
        ours = "scene labeler predict, DINOv2", size, each(alone(deep), images)
        yield Case(*ours, *peer, n_items=N_PHOTOS)

    large = [
        np.array(Image.fromarray(x).resize((640, 480), Image.Resampling.BICUBIC))
        for x in images
    ]
    tables = [grid.features[:8500] for grid in sc.HSVBlockFeatures().transform(large)]
    large = large[:5]
    size, blocks = "Stanford, 640×480", sc.HSVBlockFeatures()
    ours = each(lambda image: blocks.transform([image]), large)
    yield Case(
        "HSVBlockFeatures",
        size,
        ours,
        "rgb2hsv, hog",
        each(peers.hsv_and_hog, large),
        n_items=5,
    )
    labeler = sc.make_block_labeler().set_params(label__ignore_label=255).fit(*train)
    yield Case(
        "block labeler predict",
        size,
        each(alone(labeler), large),
        "felzenszwalb",
        each(peers.felzenszwalb, large),
        n_items=5,
    )
    fits = [next(block_cases(X, f"{N_PHOTOS} photos' blocks")) for X in tables]
    yield fits[0]._replace(
        ours=each(lambda case: case.ours(), fits),
        peer=each(lambda case: case.peer(), fits),
        score=None,
        n_items=N_PHOTOS,
    )
    for i, X in enumerate(tables[:3]):
        yield from islice(block_cases(X, f"photo {i + 1}'s blocks"), 1 if i else None)

    X, y = embedded_blocks(*train, 20_000)
    X_test, y_test = embedded_blocks(*zip(*test, strict=True), 4000)
    svcs, name = scaled_svcs(), "OneVsAllSegmentClassifier"
    ours = partial(
        sc.OneVsAllSegmentClassifier(solver="approximate", random_state=0).fit, X, y
    )
    quality = "accuracy", lambda model: model.score(X_test, y_test)
    yield Case(
        f"{name}.fit, approximate",
        "20,000 blocks",
        ours,
        "SVC",
        partial(svcs.fit, X, y),
        *quality,
    )
    exact, svcs = (
        m.fit(X[:5000], y[:5000])
        for m in (sc.OneVsAllSegmentClassifier(solver="exact"), scaled_svcs())
    )
    yield Case(
        f"{name}.predict, exact",
        "4,000 blocks, 5,000 trained on",
        partial(exact.predict, X_test),
        "SVC",
        partial(svcs.predict, X_test),
        "accuracy",
        lambda found: np.mean(found == y_test),
    )
