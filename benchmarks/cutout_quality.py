"""Mean IoU of `cut_out` and of OpenCV's GrabCut, and their case for the speed table.

    python -m benchmarks.cutout_quality DATA [--save FOLDER]

``animals`` has people's strokes. The other hints are generated, on validation photos.
"""

import argparse
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from scipy.ndimage import distance_transform_edt

import sklearn_segclass as sc
from benchmarks.tables import report
from benchmarks.timing import Case
from training.cutouts import things
from training.cutouts.hints import Painter, box_around
from training.datasets import UNLABELLED

KINDS = "few strokes", "more strokes", "a box"
MARGIN = np.full((2, 2), 0.05)  # of a box, as a share of the object's side
N_GENERATED, N_TIMED = 30, 10


def grabcut(photo, box=None, strokes=None):
    """Run five iterations. Pixels start with the nearest stroke: its best start."""
    import cv2

    cv2.setRNGSeed(0)
    labels = np.full(photo.shape[:2], cv2.GC_PR_BGD, np.uint8)
    if box is None:
        to_background, to_object = (
            distance_transform_edt(strokes != k) for k in (0, 1)
        )
        labels[to_object < to_background] = cv2.GC_PR_FGD
        labels[strokes == 0], labels[strokes == 1] = cv2.GC_BGD, cv2.GC_FGD
    else:
        top, left, bottom, right = box
        labels[:] = cv2.GC_BGD
        labels[top:bottom, left:right] = cv2.GC_PR_FGD
        labels[0, 0] = cv2.GC_BGD  # it needs one pixel of background
    cv2.grabCut(photo, labels, None, None, None, 5, cv2.GC_INIT_WITH_MASK)
    return np.isin(labels, [cv2.GC_FGD, cv2.GC_PR_FGD])


def with_hints(photo, truth, few, more):
    box = box_around(truth == 1, MARGIN)
    hints = {"strokes": few}, {"strokes": more}, {"box": box}
    return photo, truth, dict(zip(KINDS, hints, strict=True))


def animals(data: Path):
    folder = data / "cutouts" / "animals" / "test"
    for path in sorted((folder / "images").iterdir()):
        parts = (
            folder / part / f"{path.stem}.png" for part in ("masks", "few", "more")
        )
        yield with_hints(sc.read_image(path), *map(sc.read_mask, parts))


def generated(found):
    rng = np.random.default_rng(0)
    for photo, mask in islice(found, N_GENERATED):
        painter = Painter(mask, rng)
        yield with_hints(photo, mask.astype(np.uint8), painter.few(), painter.more())


def mean_iou(examples, masks):
    scores = []
    for (_, truth, _), mask in zip(examples, masks, strict=True):
        either = (mask | (truth == 1)) & (truth != UNLABELLED)
        scores.append(np.sum(mask & (truth == 1)) / np.sum(either))
    return np.mean(scores)


def cut_all(method, examples, kind):
    return [method(photo, **hints[kind]) for photo, _, hints in examples]


def rows(data: Path):
    yield "photos", "method", *KINDS
    collections = {"animals": list(animals(data))}
    for read in (things.coco, things.stanford, things.clothing):
        collections[read.__name__] = list(generated(read(data, "val")))
    for name, examples in collections.items():
        for label, method in (("cut_out", sc.cut_out), ("GrabCut", grabcut)):
            scores = [mean_iou(examples, cut_all(method, examples, k)) for k in KINDS]
            yield name, label, *(f"{score:.3f}" for score in scores)


def cases(data: Path) -> Iterator[Case]:
    examples = list(animals(data))[:N_TIMED]
    score = partial(mean_iou, examples)
    for kind in KINDS:
        ours, peer = (
            partial(cut_all, m, examples, kind) for m in (sc.cut_out, grabcut)
        )
        size = f"481×321, {kind}"
        yield Case("cut_out", size, ours, "GrabCut", peer, "IoU", score, len(examples))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--save", type=Path, help="a folder for the table")
    options = parser.parse_args()
    report("cutouts", rows(options.data), options.save)


if __name__ == "__main__":
    main()
