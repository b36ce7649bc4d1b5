"""Rebuild one of the two sets of weights behind `LearnedRegionMerger` and `segment`.

    python -m training.train_regions BSDS500 photos
    python -m training.train_regions BSDS500 thumbnails

Both learn from the 200 training photos, and from made-up drawings.
"""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image

from sklearn_segclass import _weights, make_region_segmenter
from sklearn_segclass._core.typing import Array
from sklearn_segclass.persistence._archive import model_bytes
from sklearn_segclass.persistence._values import Encoder
from sklearn_segclass.segmentation.learned._examples import (
    SegmentedPhoto,
    cropped,
    resized,
)
from training.datasets import bsds500
from training.drawings import drawing

N_DRAWINGS, THUMBNAILS_PER_PHOTO = 16, 12
THUMBNAIL_SIDES = (64, 176)  # of a square of the same area
_BACKBONE_PIXELS = 55_000  # it learns better from a larger view than it then needs


def thumbnail(example: SegmentedPhoto, rng: np.random.Generator) -> SegmentedPhoto:
    """Return most of an example, at a small size."""
    image, people = cropped(example, rng)
    scale = rng.uniform(*THUMBNAIL_SIDES) / np.sqrt(image[..., 0].size)
    return resized((image, people), scale, Image.Resampling.BICUBIC)


def fitted_weights(examples: list[SegmentedPhoto], backbone: str) -> dict[str, Array]:
    model = make_region_segmenter().set_params(
        merge__model=None,
        merge__backbone=backbone,
        merge__backbone_pixels=_BACKBONE_PIXELS,
    )
    return model.fit(*zip(*examples, strict=True))[-1].weights_


def for_photos(
    photos: list[SegmentedPhoto], rng: np.random.Generator
) -> dict[str, Array]:
    return fitted_weights(photos + [drawing(rng) for _ in range(N_DRAWINGS)], "photos")


def for_thumbnails(
    photos: list[SegmentedPhoto], rng: np.random.Generator
) -> dict[str, Array]:
    examples = []
    for _ in range(THUMBNAILS_PER_PHOTO):
        drawings = [drawing(rng) for _ in range(N_DRAWINGS)]
        examples += [thumbnail(example, rng) for example in photos + drawings]
    return fitted_weights(examples, "textures")


def main() -> None:
    trainers = {"photos": for_photos, "thumbnails": for_thumbnails}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bsds500", type=Path)
    parser.add_argument("weights", choices=trainers)
    options = parser.parse_args()
    photos = list(zip(*bsds500(options.bsds500, "train"), strict=True))
    weights = trainers[options.weights](photos, np.random.default_rng(0))
    np.savez_compressed(_weights.path(options.weights), **weights)
    shipped = model_bytes(make_region_segmenter(), Encoder(names_shipped=True))
    _weights.path("regions").write_bytes(shipped)


if __name__ == "__main__":
    main()
