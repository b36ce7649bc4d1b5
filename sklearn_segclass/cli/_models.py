"""From the command's options to the model that it runs."""

import argparse
import dataclasses

from sklearn.pipeline import Pipeline

from sklearn_segclass.image import reading_of
from sklearn_segclass.io import Reading
from sklearn_segclass.persistence import load_model
from sklearn_segclass.pipelines import make_block_labeler, make_color_segmenter
from sklearn_segclass.results._jobs import Labelling, Segmenting
from sklearn_segclass.segmentation._base import Segmenter


def segmenting(options: argparse.Namespace) -> Segmenting:
    """Return the segmenter that the options name, with their settings."""
    if options.model:
        model = load_model(options.model)
        if not (isinstance(model, Pipeline) and isinstance(model[-1], Segmenter)):
            raise ValueError(f"{options.model} holds no segmenter pipeline.")
    elif options.method == "learned":
        model = load_model("regions")
    else:
        is_color = options.method == "color"
        model = make_color_segmenter() if is_color else make_block_labeler()[:-1]
    last = model[-1]
    for name in ("n_regions", "threshold", "min_size"):
        if (value := getattr(options, name)) is None:
            continue
        if not hasattr(last, "threshold"):
            raise ValueError(
                f"--{name.replace('_', '-')} needs a method that merges regions."
            )
        if name != "n_regions":
            last.set_params(**{name: value})
    last.check_parameters()
    return Segmenting(model, options.n_regions)


def labelling(name: str) -> Labelling:
    """Return the fitted labeler in a model file, or the shipped one."""
    model = load_model(name)
    if not (isinstance(model, Pipeline) and hasattr(model[-1], "class_names")):
        raise ValueError(f"{name} holds no labeler pipeline.")
    if not hasattr(model[-1], "classes_"):
        raise ValueError(f"{name} holds a labeler that has not been fitted.")
    return Labelling(model)


def reading_for(model: Pipeline, options: argparse.Namespace) -> Reading:
    """Return how the model reads images, unless the options say otherwise."""
    own = reading_of(model)
    return dataclasses.replace(
        own,
        upright=own.upright and not options.raw_orientation,
        bands=options.bands or own.bands,
        pixel_size=options.pixel_size or own.pixel_size,
        fills_missing=True,  # the jobs blank these pixels
    )
