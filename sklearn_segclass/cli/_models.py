"""From the command's options to the model that it runs."""

import argparse
import contextlib
import dataclasses
from typing import Any

from sklearn.pipeline import Pipeline

from sklearn_segclass.image import reading_of, steps_of
from sklearn_segclass.io import Reading
from sklearn_segclass.labeling import SegmentLabeler
from sklearn_segclass.objects import ObjectSegmenter
from sklearn_segclass.persistence import load_model
from sklearn_segclass.pipelines import (
    make_band_segmenter,
    make_block_labeler,
    make_color_segmenter,
    make_object_segmenter,
)
from sklearn_segclass.results import Finding, Labelling, Segmenting
from sklearn_segclass.segmentation import BandRegionMerger, Segmenter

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
    """Return the segmenters that the options name, with their settings.

    If they name none, nor a setting that only one has, each image gets its own.
    """
    model = _segmenter(options)
    last = model[-1]
    if isinstance(last, BandRegionMerger):
        if options.threshold is not None:
            raise ValueError("Regions from bands take --scale, and no --threshold.")
        merger = _with_settings(last, options)
        is_alone = len(steps_of(model)) == 1
        return Segmenting(model, None, merger if is_alone else None, is_alone)
    if options.scale is not None:
        raise ValueError("--scale needs --method bands.")
    for name in ("n_regions", "threshold", "min_size"):
        value = getattr(options, name)
        if value is None:
            continue
        if not hasattr(last, "threshold"):
            raise ValueError(
                f"--{name.replace('_', '-')} needs a method that merges regions."
            )
        if name != "n_regions":
            last.set_params(**{name: value})
    last.check_parameters()
    if options.model or options.method or options.threshold is not None:
        return Segmenting(model, options.n_regions)
    merger = _with_settings(BandRegionMerger(), options)
    return Segmenting(model, options.n_regions, merger)


def _segmenter(options: argparse.Namespace) -> Pipeline:
    if options.model:
        model = load_model(options.model)
        if not (isinstance(model, Pipeline) and isinstance(model[-1], Segmenter)):
            _refuse_objects(model, options.model)
            raise ValueError(f"{options.model} holds no segmenter pipeline.")
        return model
    match options.method or ("learned" if options.scale is None else "bands"):
        case "bands":
            return make_band_segmenter()
        case "color":
            return make_color_segmenter()
        case "blocks":
            return make_block_labeler()[:-1]
    return load_model("regions")


def _with_settings(
    merger: BandRegionMerger, options: argparse.Namespace
) -> BandRegionMerger:
    scale = options.scale
    with contextlib.suppress(TypeError, ValueError):  # none, or one with its unit
        scale = float(scale)
    if options.n_regions or scale is not None:
        merger.set_params(n_regions=options.n_regions, scale=scale)
    if options.min_size is not None:
        merger.set_params(min_size=options.min_size)
    merger.check_parameters()
    return merger


def labelling(model: Any, name: str) -> Labelling:
    """Return the job of a model that must be a fitted labeler."""
    check_labeler(model, name)
    return Labelling(model)


def check_labeler(model: Any, name: str) -> None:
    """Require a fitted labeler."""
    if not is_labeler(model):
        _refuse_objects(model, name)
        raise ValueError(f"{name} holds no labeler pipeline.")
    if not hasattr(model[-1], "classes_"):
        raise ValueError(f"{name} holds a labeler that has not been fitted.")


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
        check_labeler(model, name)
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
        assumes_axes=own.assumes_axes and not options.axes,
        series=options.series,
        level=options.level,
        fills_missing=True,  # the jobs blank these pixels
    )
