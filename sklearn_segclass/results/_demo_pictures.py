"""The pictures that ``segclass demo`` writes."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from sklearn_segclass._core.atomic import replacing
from sklearn_segclass._core.typing import Array
from sklearn_segclass.io.rasters import write_png
from sklearn_segclass.results._legends import Legend
from sklearn_segclass.results._seals import seal
from sklearn_segclass.results._slots import Slots
from sklearn_segclass.results._stamps import Stamp

_LEGEND_HEIGHT, _SWATCH, _MARGIN = 36, 18, 9


def write_picture(picture: Array, name: str, slots: Slots) -> Path:
    """Write an (h, w, 3) picture under a name that is free, and return its path."""
    stamp = Stamp("demo", name, part="overlay")
    path = slots.claim(stamp, ".png", [])["mask"]
    with replacing(path) as file:
        write_png(file, picture, {"segclass": stamp.line()})
        seal(file)
    return path.resolve()


def with_legend(panels: Array, legend: Legend, shares: dict[str, float]) -> Array:
    """Name the classes that occur, below the right end of the (h, w, 3) panels."""
    margins = (0, _LEGEND_HEIGHT), (0, 0), (0, 0)
    picture = Image.fromarray(np.pad(panels, margins, constant_values=255))
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(_SWATCH - 2)
    x, y = float(picture.width), len(panels) + _MARGIN
    for value, name in sorted(legend.names.items(), key=lambda item: shares[item[1]]):
        if shares[name]:
            color = legend.palette[value].tolist()
            x -= draw.textlength(name, font) + _SWATCH + 2 * _MARGIN
            draw.rectangle((x, y, x + _SWATCH, y + _SWATCH), tuple(color))
            draw.text((x + _SWATCH + _MARGIN / 2, y), name, "black", font)
    return np.asarray(picture)
