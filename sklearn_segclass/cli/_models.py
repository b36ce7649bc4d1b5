"""From the command's options to the model that it runs."""

import argparse
import dataclasses
from typing import Any

from sklearn.pipeline import Pipeline

from sklearn_segclass.image import reading_of
from sklearn_segclass.image._step import steps_of
from sklearn_segclass.io import Reading
from sklearn_segclass.labeling import SegmentLabeler
from sklearn_segclass.objects import ObjectSegmenter
from sklearn_segclass.persistence import load_model
from sklearn_segclass.pipelines import (
    make_block_labeler,
    make_color_segmenter,
    make_object_segmenter,
)
from sklearn_segclass.results._finding import Finding
from sklearn_segclass.results._jobs import Labelling, Segmenting
from sklearn_segclass.segmentation._base import Segmenter

SHIPPED = ("scenes", "objects")


def model_named(name: str) -> Any:
    """Return the model in a file, or a shipped one."""
    model = make_object_segmenter() if name == "objects" else load_model(name)
    is_bare = isinstance(model, ObjectSegmenter)
    return Pipeline([("segment", model)]) if is_bare else model


def object_segmenter_in(model: Any) -> ObjectSegmenter | None:
    """Return the step that finds objects, if there is one."""
    return next((s for s in steps_of(model) if isinstance(s, ObjectSegmenter)), None)


def segmenting(options: argparse.Namespace) -> Segmenting:
    """Return the segmenter that the options name, with their settings."""
    if options.model:
        model = load_model(options.model)
        if not (isinstance(model, Pipeline) and isinstance(model[-1], Segmenter)):
            _refuse_objects(model, options.model)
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


def labelling(model: Any, name: str) -> Labelling:
    """Return the job of a model that must be a fitted labeler."""
    if not is_labeler(model):
        _refuse_objects(model, name)
        raise ValueError(f"{name} holds no labeler pipeline.")
    if not hasattr(model[-1], "classes_"):
        raise ValueError(f"{name} holds a labeler that has not been fitted.")
    return Labelling(model)


def finding(model: Any, name: str, diameter: float | None = None) -> Finding:
    """Return the job of a model that must find objects."""
    segmenter = object_segmenter_in(model)
    if segmenter is None and is_labeler(model):
        raise ValueError(
            f"{name} labels pixels. To count the objects of its classes, use segclass "
            "label --objects."
        )
    if segmenter is None or not isinstance(model, Pipeline):
        raise ValueError(
            f"{name} holds no pipeline that finds objects. For regions, use segclass "
            "segment."
        )
    if isinstance(model[-1], SegmentLabeler):
        labelling(model, name)
    if diameter is not None:
        segmenter.set_params(diameter=diameter)
    segmenter.check_parameters()
    return Finding(model)


def is_labeler(model: Any) -> bool:
    """Tell whether a model gives classes."""
    return isinstance(model, Pipeline) and hasattr(model[-1], "class_names")


def _refuse_objects(model: Any, name: object) -> None:
    if object_segmenter_in(model):
        raise ValueError(f"{name} finds objects, so use it with segclass count.")


def reading_for(model: Pipeline, options: argparse.Namespace) -> Reading:
    """Return how the model reads images, unless the options say otherwise."""
    own = reading_of(model)
    return dataclasses.replace(
        own,
        upright=own.upright and not options.raw_orientation,
        bands=options.bands or own.bands,
        pixel_size=options.pixel_size or own.pixel_size,
        axes=options.axes or own.axes,
        assumes_axes=not options.axes,
        series=options.series,
        level=options.level,
        fills_missing=True,  # the jobs blank these pixels
    )
