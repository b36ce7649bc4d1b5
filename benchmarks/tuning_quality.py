"""The covering that a search loses when it has no truth to go by."""

import numpy as np
from skimage.measure import label
from skimage.segmentation import felzenszwalb
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

import sklearn_segclass as sc
from training.datasets import UNLABELLED, bsds500, read_scenes

_N_PHOTOS = 40


def _searches():
    """Yield the name of a segmenter, the segmenter, and a grid."""
    regions = sc.make_region_segmenter(cache=sc.Cache())
    yield "regions, threshold", regions, {"merge__threshold": np.arange(1, 19) / 20}
    yield "regions, count", regions, {"merge__n_regions": [2, 3, 5, 8, 12, 20, 40, 80]}
    colors = sc.make_color_segmenter(cache=sc.Cache())
    yield "colours", colors, {"merge__threshold": [1, 2, 3, 4, 6, 8, 12, 16, 32, 64]}
    graph = sc.FunctionSegmenter(felzenszwalb, {"min_size": 100})
    yield "felzenszwalb", graph, {"kw_args__scale": [100, 300, 600, 1200, 3000]}


def without_truth(data, split):
    yield "collection", "segmenter", "best", "chosen", "lost"
    scenes, masks = read_scenes(data / "stanford", split)
    areas = [label(mask, background=UNLABELLED) - 1 for mask in masks]
    collections = {
        "bsds500": bsds500(data / "bsds500", split),
        "stanford": (scenes, areas),
    }
    for collection, (images, truths) in collections.items():
        step = max(len(images) // _N_PHOTOS, 1)
        images, truths = images[::step], truths[::step]
        for name, segmenter, grid in _searches():
            lengths, coverings = [], []
            for parameters in ParameterGrid(grid):
                found = clone(segmenter).set_params(**parameters).predict(images)
                lengths.append(sc.metrics.description_length(images, found))
                coverings.append(sc.metrics.covering(truths, found))
            best, chosen = max(coverings), coverings[np.argmin(lengths)]
            yield collection, name, *(f"{x:.3f}" for x in (best, chosen, best - chosen))
