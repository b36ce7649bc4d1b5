"""How many nuclei are found, as F1 at an IoU of 0.5, pooled over the images.

    python -m benchmarks.object_quality DATA [--split val] [--save FOLDER]

Choose settings with ``--split val``, which holds back every second training image.
"""

import argparse
from pathlib import Path

import numpy as np
from skimage.measure import label

import sklearn_segclass as sc
from benchmarks.tables import report
from sklearn_segclass.objects import separate_objects


def matches(true: np.ndarray, found: np.ndarray) -> tuple[int, int, int]:
    """Count the matched, the true and the found. Above one half, a match is unique."""
    shared = np.zeros((int(true.max()) + 1, int(found.max()) + 1), int)
    np.add.at(shared, (true, found), 1)
    true_areas, found_areas = shared.sum(axis=1), shared.sum(axis=0)
    union = true_areas[:, None] + found_areas - shared
    return (
        np.count_nonzero((shared > union / 2)[1:, 1:]),
        np.count_nonzero(true_areas[1:]),
        np.count_nonzero(found_areas[1:]),
    )


def beside(images: list[Path], folder: str) -> list[Path]:
    return [path.parents[1] / folder / f"{path.stem}.png" for path in images]


def rows(data: Path, split: str):
    yield "masks", "objects", "F1", "precision", "recall"
    train, test = (
        sorted((data / "fields/nuclei" / part / "images").iterdir())
        for part in ("train", "test")
    )
    if split == "val":
        train, test = train[::2], train[1::2]
    labeler = sc.make_pixel_labeler().set_params(label__ignore_label=255)
    masks = {
        "pixel labeler": labeler.fit(train, beside(train, "masks")).predict(test),
        "true": [*map(sc.read_mask, beside(test, "masks"))],
    }
    truths = [*map(sc.read_mask, beside(test, "objects"))]
    methods = {"connected components": label, "separate_objects": separate_objects}
    for source, classes in masks.items():
        for name, number in methods.items():
            found = (number(mask == 1) for mask in classes)
            right, n_true, n_found = np.sum([*map(matches, truths, found)], axis=0)
            scores = 2 * right / (n_true + n_found), right / n_found, right / n_true
            yield source, name, *(f"{score:.3f}" for score in scores)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=("val", "test"), default="test")
    parser.add_argument("--save", type=Path, help="a folder for the table")
    options = parser.parse_args()
    report("objects", rows(options.data, options.split), options.save)


if __name__ == "__main__":
    main()
