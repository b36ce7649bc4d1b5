"""Readers for the labelled photo collections that training and benchmarks use.

A data folder holds ``bsds500`` in its original layout, and each other collection as
``SPLIT/images/ID.jpg``, ``SPLIT/masks/ID.png`` and ``classes.csv``. The masks of
``coco`` hold the ten scene classes already, and ``everyday/*/ID.jpg`` has none.
"""

import csv
from pathlib import Path

import numpy as np
from scipy.io import loadmat

from sklearn_segclass import SCENE_CLASSES, read_image, read_mask
from sklearn_segclass._core.typing import Array

UNLABELLED = 255
_VALIDATION_STRIDE = 6


def read_people(path: Path) -> list[Array]:
    """Read the segmentations in one of BSDS500's ground-truth files."""
    return [person["Segmentation"][0, 0] for person in loadmat(path)["groundTruth"][0]]


def bsds500(folder: Path, split: str) -> tuple[list[Array], list[list[Array]]]:
    """Read a split's photos, and each person's segmentation of them."""
    paths = sorted((folder / "images" / split).glob("*.jpg"))
    truths = [folder / "groundTruth" / split / f"{path.stem}.mat" for path in paths]
    return list(map(read_image, paths)), [read_people(p) for p in truths]


def scene_paths(folder: Path, split: str) -> tuple[list[Path], list[Path]]:
    """List photos and masks. ``val`` is every sixth of ``train``; ``fit``, the rest."""
    part = folder / ("test" if split == "test" else "train")
    photos = sorted((part / "images").glob("*.jpg"))
    held_out = set(photos[::_VALIDATION_STRIDE])
    if split in ("fit", "val"):
        photos = [path for path in photos if (path in held_out) == (split == "val")]
    return photos, [part / "masks" / f"{path.stem}.png" for path in photos]


def read_scenes(folder: Path, split: str) -> tuple[list[Array], list[Array]]:
    """Read photos, and masks in the collection's own classes."""
    photos, masks = scene_paths(folder, split)
    return list(map(read_image, photos)), list(map(read_mask, masks))


def read_scene_classes(folder: Path, split: str) -> tuple[list[Array], list[Array]]:
    """Read photos, and masks translated to ``SCENE_CLASSES`` by ``classes.csv``."""
    photos, masks = read_scenes(folder, split)
    if folder.name == "coco":
        return photos, masks
    table = np.full(256, UNLABELLED, np.uint8)
    with open(folder / "classes.csv", newline="") as file:
        for row in csv.DictReader(file):
            if row["scene_class"]:
                table[int(row["value"])] = SCENE_CLASSES.index(row["scene_class"])
    return photos, [table[mask] for mask in masks]


def everyday_paths(data: Path) -> list[Path]:
    """List the photos that have no masks."""
    return sorted((data / "everyday").glob("*/*.jpg"))


def everyday_mask(photo: Path, work: Path) -> Path:
    """Return where `label_everyday` keeps a photo's model-labelled mask."""
    return work / "everyday" / f"{photo.stem}.png"
