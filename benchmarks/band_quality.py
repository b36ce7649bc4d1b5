"""The best mean IoU that the regions of a segmenter allow, beside scikit-image's.

    python -m benchmarks.band_quality DATA [--split SPLIT] [--save FOLDER]

Each region gets its most common class. There is one region to 800 pixels, in the first
two images of each collection, cut to 512 pixels a side. The peers get standardised
bands, and the best of their settings for each collection.
"""

import argparse
import warnings
from functools import partial
from pathlib import Path

import imageio.v3 as iio
import numpy as np
from skimage.segmentation import felzenszwalb, slic

import sklearn_segclass as sc
from benchmarks.field_quality import field_paths, mean_iou
from benchmarks.pixel_forest import UNLABELLED
from benchmarks.tables import report

FIELDS = "landsat", "aerial", "blood", "membranes", "nuclei", "plants"
PIXELS_PER_REGION, N_IMAGES, CUT = 800, 2, np.s_[:512, :512]


def read_cuts(folder):
    """Yield bands, with NaN where there are no data, and their masks."""
    images, masks = field_paths(folder)
    for image, mask in list(zip(images, masks, strict=True))[:N_IMAGES]:
        bands, missing, _ = sc.read_samples(image)
        if missing is not None:
            bands = np.where(missing[..., None], np.float32("nan"), bands)
        yield bands[CUT], iio.imread(mask)[CUT]


def standardised(bands):
    centered = bands - np.nanmean(bands, axis=(0, 1))
    return np.nan_to_num(centered / np.nanstd(bands, axis=(0, 1))).astype(np.float32)


def n_regions_for(bands):
    return bands[..., 0].size // PIXELS_PER_REGION


def by_ours(bands):
    model = sc.make_band_segmenter().set_params(merge__n_regions=n_regions_for(bands))
    return model.predict([bands])[0]


def by_slic(bands, compactness):
    n_regions = n_regions_for(bands)
    return slic(standardised(bands), n_regions, compactness, convert2lab=False)


def by_felzenszwalb(bands, min_size):
    """Search for the scale that gives the number of regions."""
    values, low, high = standardised(bands), 0.01, 1e5
    for _ in range(10):
        scale = np.sqrt(low * high)
        labels = felzenszwalb(values, scale, min_size=min_size)
        if labels.max() >= n_regions_for(bands):
            low = scale
        else:
            high = scale
    return felzenszwalb(values, high, min_size=min_size)


SEGMENTERS = {
    "make_band_segmenter": [by_ours],
    "slic": [partial(by_slic, compactness=x) for x in (0.03, 0.1, 0.3, 1)],
    "felzenszwalb": [partial(by_felzenszwalb, min_size=x) for x in (20, 100, 200)],
}


def best_iou(labels, mask):
    is_labelled = mask != UNLABELLED
    votes = np.zeros((labels.max() + 1, UNLABELLED), int)
    np.add.at(votes, (labels[is_labelled], mask[is_labelled]), 1)
    return mean_iou([mask], [votes.argmax(axis=1)[labels]])


def rows(data, split):
    yield "segmenter", *FIELDS, "mean"
    sets = [list(read_cuts(data / "fields" / name / split)) for name in FIELDS]
    for name, settings in SEGMENTERS.items():
        found = [
            max(
                np.mean([best_iou(run(x), mask) for x, mask in cuts])
                for run in settings
            )
            for cuts in sets
        ]
        yield name, *(f"{x:.3f}" for x in (*found, np.mean(found)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=("train", "test"), default="test")
    parser.add_argument("--save", type=Path, help="a folder for the table")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "Got image with third dimension")
    report("band-regions", rows(options.data, options.split), options.save)


if __name__ == "__main__":
    main()
