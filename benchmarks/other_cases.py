"""The public calls that no other group times, such as those on files and plots."""

import io
import json
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import rasterio.features
import tifffile
from matplotlib.figure import Figure
from PIL import Image
from skimage import color, feature, measure, morphology, segmentation
from skimage import metrics as skimage_metrics
from sklearn import metrics as sklearn_metrics
from sklearn.decomposition import PCA
from sklearn.model_selection import GroupKFold

import sklearn_segclass as sc
from benchmarks.image_cases import SIZES, sample_photo, step
from benchmarks.timing import Case
from sklearn_segclass import metrics, plot

MOST_FILTERED = 10**7  # values; the features of more would fill the memory


def decoded(path, mode=None):
    with Image.open(path) as image:
        return np.asarray(image.convert(mode) if mode else image)


def reading_cases(image, size, folder: Path) -> Iterator[Case]:
    photo, bands, mask = (folder / name for name in ("a.jpg", "a.tif", "a.png"))
    Image.fromarray(image).save(photo, quality=90)
    ours, peer = partial(sc.read_image, photo), partial(decoded, photo, "RGB")
    yield Case("read_image", size, ours, "Pillow", peer)
    tifffile.imwrite(bands, image * np.uint16(16), compression="zlib")
    ours = partial(sc.read_samples, bands)
    peer = partial(tifffile.imread, bands, maxworkers=1)
    yield Case("read_samples", size, ours, "tifffile", peer)
    Image.fromarray(sc.segment(image, 8).astype(np.uint8)).save(mask)
    ours, peer = partial(sc.read_mask, mask), partial(decoded, mask)
    yield Case("read_mask", size, ours, "Pillow", peer)


def write_shapes(labels, path: Path) -> None:
    features = [
        {"type": "Feature", "geometry": shape, "properties": {"value": value}}
        for shape, value in rasterio.features.shapes(labels)
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))


def region_cases(image, size, folder: Path) -> Iterator[Case]:
    (regions,) = sc.BandRegionMerger(scale=20).transform([image])
    labels, path = regions.labels, folder / "regions.geojson"
    plain = sc.Segmentation(image, labels)
    ours = partial(sc.write_polygons, plain, path)
    peer = partial(write_shapes, labels, path)
    yield Case("write_polygons", size, ours, "rasterio shapes, json", peer)

    peer = partial(morphology.remove_small_objects, labels)
    ours = step(sc.SpeckMerger(), plain)
    yield Case("SpeckMerger", size, ours, "remove_small_objects", peer)
    wanted = "intensity_mean", "intensity_std"
    describe = partial(measure.regionprops_table, labels, image, wanted)
    ours = partial(metrics.description_length, [image], [labels])
    yield Case("description_length", size, ours, "regionprops_table", describe)

    features = step(sc.RegionFeatures(kind="bands"), plain)
    yield Case("RegionFeatures of bands", size, features, "regionprops_table", describe)
    (described,) = features()
    ours = step(sc.RegionTable().fit([described]), described)
    yield Case("RegionTable", size, ours, "a copy", described.features.copy)
    ours = partial(sc.RegionTransformer(PCA(2)).fit_transform, [described])
    peer = partial(PCA(2).fit_transform, described.features)
    yield Case("RegionTransformer", size, ours, "PCA", peer)

    pair = [labels], [np.roll(labels, 2, axis=1)]
    peer = partial(skimage_metrics.contingency_table, pair[0][0], pair[1][0])
    for measured in (metrics.object_f1, metrics.count_error):
        ours = partial(measured, *pair)
        yield Case(measured.__name__, size, ours, "contingency_table", peer)


def pixel_cases(image, size) -> Iterator[Case]:
    lab = sc.rgb_to_lab(image)
    ours, peer = partial(sc.lab_to_rgb, lab), partial(color.lab2rgb, lab)
    yield Case("lab_to_rgb", size, ours, "lab2rgb", peer)
    hues = image[..., 0] * 1.4
    ours = partial(sc.hue_distance, hues, 90)
    yield Case(
        "hue_distance", size, ours, "NumPy", lambda: abs((hues + 90) % 360 - 180)
    )
    if image.size < MOST_FILTERED:
        ours = step(sc.FilterBank().fit([image]), image)
        peer = partial(
            feature.multiscale_basic_features,
            image, sigma_min=1, sigma_max=32, channel_axis=-1, workers=1,
        )  # fmt: skip
        yield Case("FilterBank", size, ours, "multiscale_basic_features", peer)

    maps = sc.segment(image, 8), sc.segment(image, 5)
    flat = [labels.ravel() for labels in maps]
    for ours, peer, options in (
        (metrics.class_recall, sklearn_metrics.recall_score, {"average": None}),
        (metrics.class_iou, sklearn_metrics.jaccard_score, {"average": None}),
        (metrics.confusion_matrix, sklearn_metrics.confusion_matrix, {}),
        (metrics.classification_report, sklearn_metrics.classification_report, {}),
    ):
        calls = partial(ours, *maps), peer.__name__, partial(peer, *flat, **options)
        yield Case(ours.__name__, size, *calls)

    blocks = np.add.outer(*(8 * np.arange(n) // n for n in maps[0].shape)).ravel()
    ours = partial(sc.spatial_folds, sc.PixelLabeler(), image, maps[0])
    folds = partial(GroupKFold().split, blocks, groups=blocks)
    yield Case("spatial_folds", size, ours, "GroupKFold", lambda: list(folds()))


def drawn(draw) -> None:
    """Draw on new axes, and render them."""
    figure = Figure()
    draw(ax=figure.subplots())
    figure.savefig(io.BytesIO(), format="raw")


def plot_cases(image, size) -> Iterator[Case]:
    labels = sc.segment(image, 8)

    def outline(ax):
        ax.imshow(segmentation.mark_boundaries(image, labels))

    def tint(ax):
        ax.imshow(image)
        ax.imshow(labels, alpha=0.5)

    for ours, name, peer in (
        (plot.plot_regions, "mark_boundaries", outline),
        (plot.plot_classes, "imshow", tint),
    ):
        draw = partial(drawn, partial(ours, image, labels))
        yield Case(ours.__name__, size, draw, name, partial(drawn, peer))


def model_cases(folder: Path) -> Iterator[Case]:
    image = sample_photo(SIZES["64×64"])
    labeler = sc.make_pixel_labeler().fit([image], [sc.segment(image, 4)])
    path, pickled = folder / "model", folder / "model.joblib"
    for size, model in (("pixels", labeler), ("scenes", sc.load_model("scenes"))):
        save = partial(sc.save_model, model, path)
        dump = partial(joblib.dump, model, pickled, compress=3)
        yield Case("save_model", size, save, "joblib", dump)
        save(), dump()
        ours, peer = partial(sc.load_model, path), partial(joblib.load, pickled)
        yield Case("load_model", size, ours, "joblib", peer)


def cases() -> Iterator[Case]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield from model_cases(folder)
        for size, shape in SIZES.items():
            image = sample_photo(shape)
            yield from reading_cases(image, size, folder)
            yield from region_cases(image, size, folder)
            yield from pixel_cases(image, size)
            yield from plot_cases(image, size)
