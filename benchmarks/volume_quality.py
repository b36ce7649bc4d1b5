"""Mean IoU on stacks: of the pixel labeler, of it plane by plane, and of a forest."""

import numpy as np
import tifffile

from benchmarks.field_quality import field_paths, mean_iou, pixel_labeler
from benchmarks.pixel_forest import UNLABELLED, VolumeForest

VOLUMES = ("neurons", "masks"), ("neurons", "scribbles"), ("hippocampus", "masks")


def read_stacks(paths):
    return [tifffile.imread(path) for path in paths]


def divided(folder, labels, split):
    """Return stacks and labels to train on, and stacks and masks to score on.

    "val" is every third training stack, or else the last planes of the only one.
    """
    stacks, taught = map(read_stacks, field_paths(folder / "train", labels))
    if split == "test":
        return stacks, taught, *map(read_stacks, field_paths(folder / "test"))
    masks = read_stacks(field_paths(folder / "train")[1])
    if len(stacks) > 1:
        kept = [i for i in range(len(stacks)) if i % 3]
        learnt = [stacks[i] for i in kept], [taught[i] for i in kept]
        return *learnt, stacks[::3], masks[::3]
    (stack,), end = stacks, len(stacks[0]) * 5 // 8
    return [stack[:end]], [taught[0][:end]], [stack[end:]], [masks[0][end:]]


def stack_labeler():
    """Return the labeler for arrays; the voxels of both collections are cubes."""
    return pixel_labeler().set_params(label__axes="ZYX")


class PlaneByPlane:
    """The pixel labeler, trained on the labelled planes as separate images."""

    def fit(self, stacks, masks):
        pairs = [
            (plane, labels)
            for stack, mask in zip(stacks, masks, strict=True)
            for plane, labels in zip(stack, mask, strict=True)
            if (labels != UNLABELLED).any()
        ]
        self.labeler = pixel_labeler().fit(*zip(*pairs, strict=True))
        return self

    def predict(self, stacks):
        return [np.stack(self.labeler.predict(list(stack))) for stack in stacks]


def stacks_iou(masks, found):
    """Pool the planes of all stacks."""
    return mean_iou(*([plane for x in own for plane in x] for own in (masks, found)))


def volumes(data, split):
    yield "labeler", *(f"{name}, from {labels}" for name, labels in VOLUMES)
    sets = [divided(data / "volumes" / name, labels, split) for name, labels in VOLUMES]
    for name, make in (
        ("make_pixel_labeler", stack_labeler),
        ("the same, plane by plane", PlaneByPlane),
        ("3-D forest", VolumeForest),
    ):
        scores = [
            stacks_iou(masks, make().fit(stacks, taught).predict(scored))
            for stacks, taught, scored, masks in sets
        ]
        yield name, *(f"{score:.3f}" for score in scores)
