"""The F1 of `segment_objects` on generated stacks of crowded nuclei.

    python -m benchmarks.stack_object_quality [--first N] [--count N] [--save FOLDER]

The method was tuned on seeds below 100.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy import ndimage
from skimage.filters import threshold_otsu

import sklearn_segclass as sc
from benchmarks.counting_cases import watershed
from benchmarks.nuclei_volumes import nuclei_stack
from benchmarks.tables import report
from sklearn_segclass.metrics import object_f1


def with_spacing(stack):
    return sc.segment_objects(stack.image, pixel_size=stack.spacing, axes="ZYX")


def without_spacing(stack):
    return sc.segment_objects(stack.image, axes="ZYX")


def otsu_mask(stack):
    sigmas = np.divide(0.06 * stack.diameter, stack.spacing)
    smooth = ndimage.gaussian_filter(stack.image.astype(float), sigmas)
    return smooth > threshold_otsu(smooth.ravel())


def cut_at_necks(stack):
    return sc.separate_objects(otsu_mask(stack), pixel_size=stack.spacing)


def cut_by_watershed(stack):
    return watershed(otsu_mask(stack), stack.spacing, stack.diameter / 2)


METHODS = {
    "segment_objects": with_spacing,
    "segment_objects without the spacing": without_spacing,
    "Otsu's mask and separate_objects": cut_at_necks,
    "Otsu's mask and a watershed that is told the size": cut_by_watershed,
}


def rows(seeds):
    yield "method", "mean", "median", "least"
    scores = [
        [object_f1([stack.objects], [method(stack)]) for method in METHODS.values()]
        for stack in map(nuclei_stack, seeds)
    ]
    for name, own in zip(METHODS, np.transpose(scores), strict=True):
        yield name, *(f"{x:.3f}" for x in (own.mean(), np.median(own), own.min()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=1000, help="the first seed")
    parser.add_argument("--count", type=int, default=30)
    parser.add_argument("--save", type=Path, help="a folder for the table")
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.count)
    report("stack-objects", rows(seeds), options.save)


if __name__ == "__main__":
    main()
