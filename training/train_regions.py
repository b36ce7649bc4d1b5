"""Rebuild the weights behind `LearnedRegionMerger` and `segment`.

    python -m training.train_regions BSDS500

It learns from the 200 training photos, and from drawings that it makes up.
"""

import argparse
import string
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from skimage.measure import label

from sklearn_segclass import _weights, make_region_segmenter
from sklearn_segclass._typing import Array
from sklearn_segclass.persistence._archive import model_bytes
from sklearn_segclass.persistence._values import Encoder
from training.datasets import bsds500

N_DRAWINGS, SIZE, OVERSAMPLING = 16, (480, 320), 3
_BACKBONE_PIXELS = 55_000  # it learns better from a larger view than it then needs


def drawing(rng: np.random.Generator) -> tuple[Array, list[Array]]:
    """Return flat shapes, lines and letters, in which each patch is a segment."""
    canvas = Image.new("P", [side * OVERSAMPLING for side in SIZE])
    draw = ImageDraw.Draw(canvas)
    for index in range(1, n_things := rng.integers(6, 18)):
        corner = rng.uniform(-0.05, 0.85, 2) * canvas.size
        box = [*corner, *(corner + rng.uniform(0.06, 0.5, 2) * canvas.size)]
        match rng.integers(5):
            case 0:
                draw.rectangle(box, index)
            case 1:
                draw.ellipse(box, index)
            case 2:
                draw.line(box, index, int(rng.integers(2, 8)) * OVERSAMPLING)
            case _:
                word = "".join(
                    rng.choice(list(string.ascii_letters + string.digits), 6)
                )
                font = ImageFont.load_default(rng.uniform(26, 100) * OVERSAMPLING)
                draw.text(
                    tuple(corner), word, index, font, stroke_width=rng.integers(4)
                )
    canvas.putpalette(distinct_palette(n_things, rng).tobytes())
    image = canvas.convert("RGB").resize(SIZE, rng.choice([Image.BOX, Image.NEAREST]))
    things = np.array(canvas.resize(SIZE, Image.NEAREST))
    return np.array(image), [label(things, background=-1, connectivity=1)]


def distinct_palette(n: int, rng: np.random.Generator) -> Array:
    """Return colours, from pale to strong, of which no two look alike."""
    colors = [np.full(3, 255.0)] if rng.random() < 0.5 else []
    while len(colors) < n:
        color = rng.uniform(0, 255) + rng.uniform(-150, 150, 3) * rng.random()
        if all(np.linalg.norm(color.clip(0, 255) - other) > 35 for other in colors):
            colors.append(color.clip(0, 255))
    return np.array(colors, np.uint8)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bsds500", type=Path)
    images, people = bsds500(parser.parse_args().bsds500, "train")
    rng = np.random.default_rng(0)
    drawn, patches = zip(*(drawing(rng) for _ in range(N_DRAWINGS)), strict=True)

    model = make_region_segmenter().set_params(
        merge__model=None, merge__backbone_pixels=_BACKBONE_PIXELS
    )
    weights = model.fit([*images, *drawn], [*people, *patches])[-1].weights_
    np.savez_compressed(_weights.path("photos"), **weights)
    shipped = model_bytes(make_region_segmenter(), Encoder(names_shipped=True))
    _weights.path("regions").write_bytes(shipped)


if __name__ == "__main__":
    main()
