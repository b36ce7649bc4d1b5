"""How many objects are found, as F1 at an IoU of 0.5, pooled over the images.

    python -m benchmarks.object_quality DATA [--split val] [--only PATTERN]
                                        [--save FOLDER]

Choose settings with ``--split val``, which holds back every second training image. The
shipped network has learnt from those of ``nuclei``, ``cells`` and ``axons``.
"""

import argparse
import re
from pathlib import Path

import numpy as np

import sklearn_segclass as sc
from benchmarks.tables import report
from sklearn_segclass.metrics import object_f1

COLLECTIONS = (
    "fields/nuclei", "objects/cells", "objects/axons", "objects/tissue",
    "objects/particles",
)  # fmt: skip


def read_objects(folder: Path) -> tuple[list[Path], list[np.ndarray]]:
    """Return a part's images, and their numbered objects."""
    images = sorted((folder / "images").iterdir())
    return images, [sc.read_mask(folder / "objects" / f"{p.stem}.png") for p in images]


def unfitted(images, objects, scored):
    return map(sc.segment_objects, scored)


def fitted(images, objects, scored):
    return sc.make_object_segmenter().fit(images, objects).predict(scored)


def fitted_on_some(images, objects, scored):
    rng = np.random.default_rng(0)
    some = [own * (rng.random(int(own.max()) + 1) < 0.25)[own] for own in objects]
    return fitted(images, some, scored)


def cut_at_necks(images, objects, scored):
    labeler = sc.make_pixel_labeler().fit(images, [own > 0 for own in objects])
    return map(sc.separate_objects, labeler.predict(scored))


METHODS = {
    "segment_objects, with no training": unfitted,
    "make_object_segmenter, fitted": fitted,
    "the same, with a quarter of the objects marked": fitted_on_some,
    "pixel labeler and separate_objects": cut_at_necks,
}


def rows(data: Path, split: str, pattern: str):
    yield "method", *(Path(name).name for name in COLLECTIONS), "mean"
    sets = []
    for name in COLLECTIONS:
        train = read_objects(data / name / "train")
        if split == "test":
            sets.append((*train, *read_objects(data / name / "test")))
        else:
            sets.append([part[start::2] for start in (0, 1) for part in train])
    for name, method in METHODS.items():
        if re.search(pattern, name):
            scores = [object_f1(true, [*method(*given)]) for *given, true in sets]
            yield name, *(f"{score:.3f}" for score in (*scores, np.mean(scores)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=("val", "test"), default="test")
    parser.add_argument("--only", default="", help="a pattern in the methods' names")
    parser.add_argument("--save", type=Path, help="a folder for the table")
    options = parser.parse_args()
    report("objects", rows(options.data, options.split, options.only), options.save)


if __name__ == "__main__":
    main()
