"""Made-up pictures of flat shapes and letters, whose segments are known."""

import string

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from skimage.measure import label

from sklearn_segclass._core.typing import Array

SIZE, OVERSAMPLING = (480, 320), 3


def drawing(rng: np.random.Generator) -> tuple[Array, list[Array]]:
    """Return flat shapes, lines and letters, in which each patch is a segment."""
    canvas = Image.new("P", [side * OVERSAMPLING for side in SIZE])
    draw = ImageDraw.Draw(canvas)
    n_things = rng.integers(6, 18)
    for index in range(1, n_things):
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
