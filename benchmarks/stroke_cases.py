"""From a stroke to the new mask, beside the pixel forest with its features kept."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy import ndimage

import sklearn_segclass as sc
from benchmarks.field_quality import field_paths, mean_iou, pixel_labeler, read_all
from benchmarks.pixel_forest import UNLABELLED, PixelForest
from benchmarks.timing import Case

N_ROUNDS = 10


class KeptForest(PixelForest):
    """The pixel forest for one image, which it describes only once."""

    table = None

    def features(self, image):
        if self.table is None:
            self.table = super().features(image)
        return self.table


def live_labeler():
    return pixel_labeler().set_params(label__cache=sc.Cache(), label__warm_start=True)


def states_of(scribbles):
    """Return the mask before each of its last strokes, and then the mask itself."""
    strokes = []
    for value in np.unique(scribbles[scribbles != UNLABELLED]):
        numbers, count = ndimage.label(scribbles == value, np.ones((3, 3)))
        strokes += [(n, numbers == n) for n in range(1, count + 1)]
    strokes.sort(key=lambda stroke: stroke[0])  # so that the classes take turns
    states = [scribbles]
    for _, stroke in strokes[: -N_ROUNDS - 1 : -1]:
        states.insert(0, np.where(stroke, UNLABELLED, states[0]))
    return states


def paint(model, image, states):
    """Go back to the first state, and follow each stroke from there."""
    for state in states:
        masks = model.fit([image], [state]).predict([image])
    return masks


def cases(data: Path) -> Iterator[Case]:
    for field, kind in (("membranes", "grey"), ("vessels", "RGB")):
        folder = data / "fields" / field / "train"
        images, masks = field_paths(folder)  # the first of which has scribbles
        paths = images[0], field_paths(folder, "scribbles")[1][0], masks[0]
        image, scribbles, mask = (x[:512, :512].copy() for x in read_all(paths))
        states, models = states_of(scribbles), (live_labeler(), KeptForest())
        for model in models:
            paint(model, image, states[:1])
        ours, peer = (partial(paint, model, image, states) for model in models)
        rest = (
            "pixel forest, features kept",
            peer,
            "mean IoU",
            partial(mean_iou, [mask]),
        )
        size = f"{field}, {kind}, 512×512"
        yield Case("a stroke to the new mask", size, ours, *rest, len(states))
