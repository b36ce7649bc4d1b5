"""Tables on segmentation. Each function yields a header, then rows."""

import time
from functools import partial

import numpy as np
from PIL import Image
from scipy.io import loadmat
from skimage.measure import label
from sklearn.model_selection import cross_val_predict

import sklearn_segclass as sc
from benchmarks import peers
from sklearn_segclass import metrics
from sklearn_segclass._core.rows import group_rows
from sklearn_segclass.grid.enlarge import resize_nearest
from sklearn_segclass.image import _degrade
from training.datasets import UNLABELLED, bsds500, read_people, read_scenes

MEASURES = (
    metrics.covering,
    metrics.probabilistic_rand_index,
    metrics.variation_of_information,
)


def enlarged(image, factor=8):
    size = [side * factor for side in image.shape[1::-1]]
    return np.array(Image.fromarray(image).resize(size, Image.Resampling.BICUBIC))


def on_enlarged(function, image):
    return resize_nearest(function(enlarged(image)), image.shape[:2])


def oracle(data, split):
    yield "level", "covering", "PRI", "VI"
    paths = sorted((data / "bsds500/oracle/segs").glob("*.mat"))
    people = [
        read_people(path.parents[1] / "groundTruth" / path.name) for path in paths
    ]
    for level, found in enumerate(
        zip(*(loadmat(p)["segs"][0] for p in paths), strict=True)
    ):
        yield level + 1, *(f"{measure(people, found):.6g}" for measure in MEASURES)


def segmenters(data, split):
    yield "segmenter", "covering", "PRI", "VI", "ms"
    images, people = bsds500(data / "bsds500", split)
    colors = sc.make_color_segmenter()
    functions = {
        "segment": sc.segment,
        "make_color_segmenter": lambda image: colors.predict([image])[0],
        "OpenCV hfs": peers.opencv_hfs,
        "OpenCV graph": peers.opencv_graph,
        "felzenszwalb": peers.felzenszwalb,
    }
    found, seconds = {name: [] for name in functions}, dict.fromkeys(functions, 0.0)
    for function in functions.values():
        function(images[0])
    for first in range(0, len(images), 10):  # in turns, to meet the same machine
        for name, function in functions.items():
            start = time.perf_counter()
            found[name] += map(function, images[first : first + 10])
            seconds[name] += time.perf_counter() - start
    for name in functions:
        scores = (f"{measure(people, found[name]):.3f}" for measure in MEASURES)
        yield name, *scores, f"{1000 * seconds[name] / len(images):.1f}"


def poor_photos(data, split):
    """Always on val."""
    yield "photo", "covering of people's", "covering of the clean result"
    images, people = bsds500(data / "bsds500", "val")
    rng, clean = np.random.default_rng(0), list(map(sc.segment, images))
    changes = {
        "clean": lambda x: x,
        "grey": _degrade.to_grey,
        "darkened to 30%": partial(_degrade.darken, factor=0.3),
        "30% contrast": partial(_degrade.flatten_contrast, factor=0.3),
        "JPEG quality 20": partial(_degrade.compress, quality=20),
        "noise of σ 15": partial(_degrade.add_noise, sigma=15, rng=rng),
        "noise of ±1": lambda x: (x + rng.integers(-1, 2, x.shape)).clip(0, 255),
    }
    results = {
        name: [sc.segment(change(x)) for x in images]
        for name, change in changes.items()
    }
    results["enlarged 8×"] = [on_enlarged(sc.segment, image) for image in images]
    for name, found in results.items():
        kept = np.mean(list(map(metrics.covering, clean, found)))
        yield name, f"{metrics.covering(people, found):.3f}", f"{kept:.3f}"


def other_photos(data, split):
    """Covering of the connected areas of one class, where nothing was tuned."""
    yield "collection", "segment", "felzenszwalb, best scale"
    for name in ("stanford", "siftflow", "clothing"):
        images, masks = read_scenes(data / name, split)
        areas = [
            np.where(m == UNLABELLED, -1, label(m, background=UNLABELLED))
            for m in masks
        ]
        ours = metrics.covering(areas, list(map(sc.segment, images)))
        best = max(
            metrics.covering(
                areas, [peers.felzenszwalb(image, scale) for image in images]
            )
            for scale in (150, 300, 600, 1000)
        )
        yield name, f"{ours:.3f}", f"{best:.3f}"


def papers(data, split):
    yield "figure", "paper", "ours"
    images, _ = bsds500(data / "bsds500", split)
    counts = [r.n_regions for r in sc.make_block_labeler()[:-1].transform(images)]
    yield "clusters a photo (BSDS500, mean)", 15, f"{np.mean(counts):.1f}"

    fewer, to_center = [], []
    for image in images:
        lab = sc.rgb_to_lab(image).reshape(-1, 3)
        quantizer = sc.CMCQuantizer().fit(lab)
        fewer.append(1 - len(quantizer.weights_) / len(group_rows(lab).first_row))
        to_center.append(quantizer.cmc_error(lab[::50]))
    yield (
        "fewer colours after quantising (BSDS500, mean)",
        "89%",
        f"{np.mean(fewer):.1%}",
    )

    lab = sc.rgb_to_lab(
        np.random.default_rng(0).integers(0, 256, (3_000_000, 3), np.uint8)
    )
    cuboids = sc.CMCQuantizer().fit(lab).labels_
    order = np.argsort(cuboids, kind="stable")
    together = np.flatnonzero(np.diff(cuboids[order]) == 0)
    pair = lab[order[together]], lab[order[together + 1]]
    for name, errors, claims in (
        ("sRGB pairs in one cuboid, 1:1", sc.delta_e_cmc(*pair), ("90%", "98%", 4)),
        (
            "sRGB pairs in one cuboid, 2:1",
            sc.delta_e_cmc(*pair, l=2),
            ("90%", "98%", 4),
        ),
        ("pixel to its barycentre, 1:1", np.concatenate(to_center), ["not given"] * 3),
    ):
        yield f"{name}: ΔE under 1", claims[0], f"{np.mean(errors < 1):.1%}"
        yield f"{name}: ΔE under 1.5", claims[1], f"{np.mean(errors < 1.5):.1%}"
        yield f"{name}: largest ΔE", claims[2], f"{errors.max():.1f}"

    scenes = read_scenes(data / "stanford", "train")
    rows, classes = balanced_blocks(*scenes)
    model = sc.OneVsAllSegmentClassifier(circular_features=[0], random_state=0)
    scores = cross_val_predict(model, rows, classes, cv=5, method="decision_function")
    right = ((scores > 0) == (classes[:, None] == np.unique(classes))).mean(axis=0)
    ours = f"{right.mean():.1%} ({right.min():.0%} to {right.max():.0%})"
    yield (
        "binary accuracy of each SVM, five folds (ours: Stanford)",
        "91.9% (84% to 97%)",
        ours,
    )


def balanced_blocks(images, masks, per_class=3000):
    rows, classes = block_table(images, masks)
    chosen = np.concatenate(
        [np.flatnonzero(classes == k)[:per_class] for k in np.unique(classes)]
    )
    return rows[chosen], classes[chosen]


def block_table(images, masks):
    """Return the labelled blocks' features and classes, shuffled."""
    rows = np.concatenate(
        [blocks.features for blocks in sc.HSVBlockFeatures().transform(images)]
    )
    classes = np.concatenate([mask[::6, ::6].ravel() for mask in masks])
    order = np.random.default_rng(0).permutation(np.flatnonzero(classes != UNLABELLED))
    return rows[order], classes[order]
