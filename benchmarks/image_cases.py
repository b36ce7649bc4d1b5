"""The image steps, the measures and the one-line calls, beside their peers."""

from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np
from PIL import Image
from scipy import ndimage, stats
from skimage import color, data, measure, segmentation
from skimage import metrics as skimage_metrics
from sklearn import metrics as sklearn_metrics
from sklearn.cluster import KMeans
from sklearn.model_selection import GridSearchCV

import sklearn_segclass as sc
from benchmarks import peers
from benchmarks.timing import Case
from sklearn_segclass import metrics

SIZES = {"64×64": (64, 64), "640×480": (640, 480), "12 MP": (4000, 3000)}


def sample_photo(size):
    """Return a photo that nothing was tuned on; a large one gets a sensor's grain."""
    photo = Image.fromarray(data.stereo_motorcycle()[0]).resize(
        size, Image.Resampling.BICUBIC
    )
    grain = np.random.default_rng(0).integers(-2, 3, (*size[::-1], 3), np.int16) * (
        size[0] > 1000
    )
    return (np.array(photo) + grain).clip(0, 255).astype(np.uint8)


def step(estimator, item):
    return partial(estimator.transform, [item])


def color_regions(image):
    palette = Image.fromarray(image).quantize(8)
    return measure.label(np.array(palette), background=-1, connectivity=1)


def color_cases(image, size) -> Iterator[Case]:
    def opencv():
        return cv2.cvtColor(image * np.float32(1 / 255), cv2.COLOR_RGB2Lab)

    yield Case("rgb_to_lab", size, partial(sc.rgb_to_lab, image), "OpenCV", opencv)
    lab = sc.rgb_to_lab(image).reshape(-1, 3)
    pair = lab, lab[::-1]
    yield Case(
        "delta_e_cmc",
        size,
        partial(sc.delta_e_cmc, *pair),
        "deltaE_cmc",
        partial(color.deltaE_cmc, *pair),
    )
    edges = [np.arange(0, 102, 1.5), *[np.arange(-129, 130, 3)] * 2]
    peer = (
        "binned_statistic_dd",
        partial(stats.binned_statistic_dd, lab, list(lab.T), bins=edges),
    )
    quantizer = sc.CMCQuantizer().fit(lab)
    yield Case("CMCQuantizer.fit", size, partial(quantizer.fit, lab), *peer)
    yield Case("CMCQuantizer.transform", size, partial(quantizer.transform, lab), *peer)


def step_cases(image, size) -> Iterator[Case]:
    small = [side * 2 // 5 for side in image.shape[1::-1]]
    rescale = step(sc.Rescale(small[0] * small[1]), image)
    yield Case(
        "Rescale",
        size,
        rescale,
        "OpenCV",
        partial(cv2.resize, image, small, interpolation=cv2.INTER_AREA),
    )
    median = step(sc.VectorMedianFilter(), image)
    yield Case(
        "VectorMedianFilter",
        size,
        median,
        "SciPy, by channel",
        partial(ndimage.median_filter, image, (3, 3, 1)),
    )
    yield Case(
        "VectorMedianFilter",
        size,
        median,
        "OpenCV, by channel",
        partial(cv2.medianBlur, image, 3),
    )
    blocks = step(sc.HSVBlockFeatures(), image)
    yield Case(
        "HSVBlockFeatures",
        size,
        blocks,
        "rgb2hsv, hog",
        partial(peers.hsv_and_hog, image),
    )
    (grid,) = blocks()
    k_means = KMeans(
        sc.RegionClusterer().transform([grid])[0].n_regions, random_state=0
    )
    yield Case(
        "RegionClusterer",
        size,
        step(sc.RegionClusterer(), grid),
        "KMeans",
        partial(k_means.fit, grid.features),
    )
    peer = "Pillow quantize, label", partial(color_regions, image)
    for cls in (sc.ColorSegmenter, sc.ColorBinSegmenter):
        yield Case(cls.__name__, size, step(cls(), image), *peer)
    peer = lambda: measure.label(image @ np.int32([65536, 256, 1]), -1, connectivity=1)  # noqa: E731
    yield Case(
        "FunctionSegmenter", size, step(sc.FunctionSegmenter(), image), "label", peer
    )

    labels = segmentation.slic(image, min(1000, image.size // 120), 30, max_num_iter=3)
    regions = sc.Segmentation(image, labels)
    for merger in (sc.FisherRegionMerger(), sc.LearnedRegionMerger()):
        peer = partial(peers.merge_by_mean_color, image, labels)
        yield Case(
            type(merger).__name__,
            size,
            partial(merger.predict, [regions]),
            "merge_hierarchical",
            peer,
        )
    wanted = (
        "area",
        "centroid",
        "inertia_tensor",
        "perimeter",
        "intensity_mean",
        "intensity_std",
    )
    peer = partial(measure.regionprops_table, labels, image, wanted)
    yield Case(
        "RegionFeatures",
        size,
        step(sc.RegionFeatures(), regions),
        "regionprops_table",
        peer,
    )
    pooler = sc.RegionPooler().fit([regions])
    peer = partial(measure.regionprops_table, labels, image, wanted[-2:])
    yield Case("RegionPooler", size, step(pooler, regions), "regionprops_table", peer)


def measure_cases(image, size) -> Iterator[Case]:
    maps = sc.segment(image, 20), sc.segment(image, 9)
    flat = [labels.ravel() for labels in maps]
    for ours, peer, arguments, options in (
        (metrics.covering, skimage_metrics.contingency_table, maps, {}),
        (metrics.probabilistic_rand_index, sklearn_metrics.rand_score, flat, {}),
        (
            metrics.variation_of_information,
            skimage_metrics.variation_of_information,
            maps,
            {},
        ),
        (metrics.pixel_accuracy, sklearn_metrics.accuracy_score, flat, {}),
        (
            metrics.class_mean_accuracy,
            sklearn_metrics.balanced_accuracy_score,
            flat,
            {},
        ),
        (metrics.mean_iou, sklearn_metrics.jaccard_score, flat, {"average": "macro"}),
    ):
        yield Case(
            ours.__name__,
            size,
            partial(ours, *maps),
            peer.__name__,
            partial(peer, *arguments, **options),
        )


def object_cases(image, size) -> Iterator[Case]:
    mask = data.binary_blobs(max(image.shape), 12 / max(image.shape), 2, 0.3, rng=0)
    mask = mask[: image.shape[0], : image.shape[1]]
    separate = partial(sc.separate_objects, mask)
    peer = partial(peers.watershed_objects, mask)
    yield Case("separate_objects", size, separate, "watershed", peer)
    objects = separate()
    wanted = "centroid", "area", "perimeter", "axis_major_length", "axis_minor_length"
    peer = partial(
        measure.regionprops_table, objects, image, (*wanted, "intensity_mean")
    )
    ours = partial(sc.measure_objects, objects, image)
    yield Case("measure_objects", size, ours, "regionprops_table", peer)


def pipeline_cases(image, size) -> Iterator[Case]:
    graph = "OpenCV graph", partial(peers.opencv_graph, image)
    yield Case("segment", size, partial(sc.segment, image), *graph)
    yield Case(
        "colour segmenter",
        size,
        partial(sc.make_color_segmenter().predict, [image]),
        *graph,
    )

    # The forest's features of 12 megapixels would fill the memory, so it gets fewer.
    mask = sc.segment(image, 4)
    stride = 1 + image.size // 10**7
    seen, scribbles = image[::stride, ::stride], mask[::stride, ::stride]
    forest = peers.PixelForest(pixels_per_image=2000)
    name = "pixel forest" if stride == 1 else f"pixel forest on 1/{stride**2}"
    learn = partial(forest.fit, [seen], [scribbles])
    predict = partial(forest.predict, [seen])
    learn()
    yield Case("label_scene", size, partial(sc.label_scene, image), name, predict)
    for kind, model in (
        ("block", sc.make_block_labeler()),
        ("scene", sc.make_scene_labeler()),
        ("pixel", sc.make_pixel_labeler()),
    ):
        model.fit([image], [mask])
        yield Case(
            f"{kind} labeler fit",
            size,
            partial(model.fit, [image], [mask]),
            name,
            learn,
        )
        yield Case(
            f"{kind} labeler predict",
            size,
            partial(model.predict, [image]),
            name,
            predict,
        )


def search_cases(image, size) -> Iterator[Case]:
    batch = [image, image[::-1], image[:, ::-1]]
    truths = [sc.segment(item, 6) for item in batch]
    ours = GridSearchCV(
        sc.make_region_segmenter(), {"merge__threshold": [0.4, 0.6]}, cv=3
    )
    grid = {"kw_args": [{"scale": 300}, {"scale": 600}]}
    peer = GridSearchCV(sc.FunctionSegmenter(peers.felzenszwalb), grid, cv=3)
    yield Case(
        "GridSearchCV",
        size,
        partial(ours.fit, batch, truths),
        "on felzenszwalb",
        partial(peer.fit, batch, truths),
    )


def cases() -> Iterator[Case]:
    for size, shape in SIZES.items():
        image = sample_photo(shape)
        families = color_cases, step_cases, measure_cases, object_cases, pipeline_cases
        for family in families:
            yield from family(image, size)
        if image.size < 10**7:  # the peer would take minutes
            yield from search_cases(image, size)
