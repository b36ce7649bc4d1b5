"""``segclass demo``."""

import argparse

import numpy as np
from skimage import data
from sklearn.datasets import load_sample_image

from sklearn_segclass._core.typing import Array
from sklearn_segclass.cli._models import finding, labelling, model_named, segmenting
from sklearn_segclass.cli._warming import warming
from sklearn_segclass.image import OUTLINE_COLOR
from sklearn_segclass.io import Source
from sklearn_segclass.results import Legend, Slots, overlay, with_legend, write_picture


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
        regions = segment(Source.of(image), ["overlay"])
        classes = label(Source.of(image), ["overlay"])
        panels = np.hstack(
            [image, np.asarray(regions.overlay), np.asarray(classes.overlay)]
        )
        picture = with_legend(panels, label.legend, classes.shares)
        print(write_picture(picture, name, slots))
    print(write_picture(_counted(data.coins()), "coins", slots))
    return False


def _counted(image: Array) -> Array:
    """Return an (h, w) image beside the outlines of its objects, with their count."""
    source = Source.of(image)
    found = finding(model_named("objects"), "objects")(source, ())
    assert found.objects
    panels = np.hstack([source.rgb(), overlay(source, found.objects.numbers)])
    caption = f"{len(found.objects.values)} objects"
    legend = Legend({0: caption}, np.array([OUTLINE_COLOR]), 0)
    return with_legend(panels, legend, {caption: 1})
