"""``segclass demo``."""

import argparse

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from skimage import data
from sklearn.datasets import load_sample_image

from sklearn_segclass._core.atomic import replacing
from sklearn_segclass._core.typing import Array
from sklearn_segclass.cli._models import finding, labelling, model_named, segmenting
from sklearn_segclass.cli._warming import warming
from sklearn_segclass.image._drawing import _OUTLINE
from sklearn_segclass.io import Source
from sklearn_segclass.io.rasters._writing import write_png
from sklearn_segclass.results._jobs import Legend
from sklearn_segclass.results._overlays import overlay
from sklearn_segclass.results._slots import Slots
from sklearn_segclass.results._stamps import Stamp, seal

_LEGEND_HEIGHT, _SWATCH, _MARGIN = 36, 18, 9


@warming()
def demo(options: argparse.Namespace) -> bool:
    """Write each sample photo beside its regions and classes, or beside its objects."""
    segment, label = segmenting(options), labelling(model_named("scenes"), "scenes")
    photos = {name: load_sample_image(f"{name}.jpg") for name in ("china", "flower")}
    for name in ("astronaut", "chelsea", "coffee", "rocket"):
        photos[name] = getattr(data, name)()
    options.output.mkdir(parents=True, exist_ok=True)
    slots = Slots(options.output, [])
    for name, image in photos.items():
        regions, classes = (
            job(Source.of(image), ["overlay"]) for job in (segment, label)
        )
        panels = np.hstack(
            [image, np.asarray(regions.overlay), np.asarray(classes.overlay)]
        )
        picture = _with_legend(panels, label.legend, classes.shares)
        _write(picture, name, slots)
    _write(_counted(data.coins()), "coins", slots)
    return False


def _counted(image: Array) -> Array:
    """Return an (h, w) image beside the outlines of its objects, with their count."""
    source = Source.of(image)
    found = finding(model_named("objects"), "objects")(source, ())
    assert found.objects
    panels = np.hstack([source.rgb(), overlay(source, found.objects.numbers)])
    caption = f"{len(found.objects.values)} objects"
    legend = Legend({0: caption}, np.array([_OUTLINE]), 0)
    return _with_legend(panels, legend, {caption: 1})


def _write(picture: Array, name: str, slots: Slots) -> None:
    stamp = Stamp("demo", name, part="overlay")
    path = slots.claim(stamp, ".png", [])["mask"]
    with replacing(path) as file:
        write_png(file, picture, {"segclass": stamp.line()})
        seal(file)
    print(path.resolve())


def _with_legend(panels: Array, legend: Legend, shares: dict[str, float]) -> Array:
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
