"""From the command's options to the model that it runs."""

import argparse

from sklearn.pipeline import Pipeline

from sklearn_segclass.cli._jobs import Labelling, Segmenting
from sklearn_segclass.image import ImageStep
from sklearn_segclass.labeling import SegmentLabeler
from sklearn_segclass.persistence import load_model
from sklearn_segclass.pipelines import make_block_labeler, make_color_segmenter
from sklearn_segclass.segmentation._base import Segmenter


def segmenting(options: argparse.Namespace) -> Segmenting:
    """Return the segmenter that the options name, with their settings."""
    if options.model:
        model = _load(options.model, Segmenter, "segmenter")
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
    model = _load(name, SegmentLabeler, "labeler")
    if not hasattr(model[-1], "classes_"):
        raise ValueError(f"{name} holds a labeler that has not been fitted.")
    return Labelling(model)


def _load(name: str, kind: type[ImageStep], word: str) -> Pipeline:
    model = load_model(name)
    if not (isinstance(model, Pipeline) and isinstance(model[-1], kind)):
        raise ValueError(f"{name} holds no {word} pipeline.")
    return model
