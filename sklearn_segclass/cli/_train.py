"""``segclass train``."""

import argparse
import errno
import os
from pathlib import Path
from typing import Any

from sklearn_segclass._core.atomic import clear_drafts
from sklearn_segclass.choosing import choose_and_train
from sklearn_segclass.cli._classes import (
    check_named,
    class_table,
    ignored_label,
)
from sklearn_segclass.cli._console import Bars, clock, say
from sklearn_segclass.io import Reading
from sklearn_segclass.io.masks import ClassTable, MaskRules, are_numbered
from sklearn_segclass.io.rasters import picked
from sklearn_segclass.persistence import load_model, save_model
from sklearn_segclass.results import (
    Labelling,
    Pairs,
    check_files,
    names_in_polygons,
    pair_by_name,
    workers,
)

_MODELS = {
    "pixels": "pixel labeler",
    "scene": "scene labeler",
    "blocks": "block labeler",
    "objects": "object segmenter",
}
_QUIET = {"n_jobs": None, "verbose": False}


def train(options: argparse.Namespace) -> bool:
    """Fit a labeler or an object segmenter, and save it."""
    _check_output(options.output)
    table = class_table(options)
    pairs = pair_by_name(
        options.images, options.masks, options.class_column, options.layer,
        of_objects=options.method == "objects", joins=options.join, watcher=Bars(),
    )  # fmt: skip
    photos, masks, are_predictions = pairs
    for files in (*photos, *masks):
        check_files(files)
    if are_predictions:
        say("the masks are results of segclass that nobody has edited")
    images = [picked(photo, options.series, options.level) for photo in photos]
    method, parameters = _method_and_parameters(options, table, pairs)
    say(f"training on {len(photos)} {'photo' if len(photos) == 1 else 'photos'}")
    with workers(), clock("training"):
        model, method, reason, held_out = choose_and_train(
            images,
            list(masks),
            method=method,
            n_jobs=options.jobs,
            verbose=True,
            **parameters,
        )
    if method != "objects":
        check_named(model.classes_.tolist(), table, options)
    for step in model:  # these were for this run
        own = _QUIET.keys() & step.get_params().keys()
        step.set_params(**{name: _QUIET[name] for name in own})
    _check_output(options.output)
    clear_drafts(options.output.parent)
    save_model(model, options.output)

    if options.no_position and options.method == "auto" and method == "pixels":
        reason = "it ignores position"
    print(f"Chose the {_MODELS[method]} (--method {method}), because {reason}.")
    if method == "objects":
        print(f"Wrote {options.output}, for segclass count --model")
        _print_object_score(held_out)
    else:
        names = ", ".join(Labelling(model).names.values())
        print(f"Wrote {options.output}, with the classes {names}")
        _print_class_score(held_out)
    return False


def _print_object_score(held_out: dict[str, float] | None) -> None:
    if held_out is None:
        print("There is no score: too few images or objects to hold whole images back.")
        return
    print(
        f"Score on held-back images: object F1 {held_out['object_f1']:.1%} "
        f"({held_out['untrained_f1']:.1%} without training), precision "
        f"{held_out['object_precision']:.1%}, recall {held_out['object_recall']:.1%}, "
        f"count error {held_out['count_error']:.1%}"
    )


def _print_class_score(held_out: dict[str, float] | None) -> None:
    if held_out is None:
        print(
            "There is no score: too few images, strokes or polygons to hold whole ones "
            "back."
        )
    else:
        print(
            f"Score on held-back data: {held_out['pixel_accuracy']:.1%} of pixels "
            f"right, mean IoU {held_out['mean_iou']:.1%}"
        )


def _method_and_parameters(
    options: argparse.Namespace,
    table: ClassTable,
    pairs: Pairs,
) -> tuple[str, dict[str, Any]]:
    ignored = ignored_label(options, table, -1)
    names = table.names
    if not names and options.method != "objects":
        names = names_in_polygons(pairs.masks, ignored)
    parameters = {
        "upright": not options.raw_orientation,
        "bands": options.bands,
        "ignore_label": ignored,
        "class_names": names or None,
        "color_table": table.colors or None,
    }
    if options.pixel_size:
        parameters["pixel_size"] = options.pixel_size
    if options.axes:
        parameters["axes"] = options.axes
    for name, value in options.set:
        parameters.pop(name.partition("__")[2], None)  # the same one, by its bare name
        parameters[name] = value
    if options.no_position and options.method == "scene":
        parameters["features__position"] = False
    if options.no_position and options.method == "auto":
        reading = Reading(
            upright=not options.raw_orientation,
            axes=options.axes,
            series=options.series,
            level=options.level,
        )
        sources, masks = pairs.by_frames(reading)
        rules = MaskRules(table.colors, ignored, names)
        if not are_numbered(masks, sources, rules):  # objects need no position either
            return "pixels", parameters
    return options.method, parameters


def _check_output(path: Path) -> None:
    """Require a place to write to, which holds nothing yet, or a model."""
    if path.is_dir() or not path.parent.is_dir():
        code = errno.EISDIR if path.is_dir() else errno.ENOENT
        raise OSError(code, os.strerror(code), str(path))
    if not os.access(path.parent, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    if path.exists() and not (path.is_file() and _is_model(path)):
        raise FileExistsError(
            f"{path} exists and is not a model, so it is kept. Choose another name."
        )


def _is_model(path: Path) -> bool:
    try:
        load_model(path)
    except ValueError:
        return False
    return True
