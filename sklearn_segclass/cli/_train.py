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
    names_in_polygons,
)
from sklearn_segclass.cli._console import clock, say
from sklearn_segclass.cli._pairing import pair_by_name
from sklearn_segclass.io.geo._polygons import Polygons
from sklearn_segclass.io.masks._class_tables import ClassTable
from sklearn_segclass.persistence import load_model, save_model
from sklearn_segclass.results._folders import check_regular
from sklearn_segclass.results._jobs import Labelling
from sklearn_segclass.results._workers import workers

_LABELERS = {"pixels": "pixel", "scene": "scene", "blocks": "block"}
_QUIET = {"n_jobs": None, "verbose": False}


def train(options: argparse.Namespace) -> bool:
    """Fit a labeler, and save it."""
    _check_output(options.output)
    table = class_table(options)
    photos, masks, are_predictions = pair_by_name(
        options.images, options.masks, options.class_column, options.layer
    )
    for path in (*photos, *masks):
        check_regular(Path(path))
    if are_predictions:
        say("the masks are results of segclass that nobody has edited")
    method, parameters = _method_and_parameters(options, table, masks)
    say(f"training on {len(photos)} {'photo' if len(photos) == 1 else 'photos'}")
    with workers(), clock("training"):
        model, method, reason, held_out = choose_and_train(
            photos,
            masks,
            method=method,
            n_jobs=options.jobs,
            verbose=True,
            **parameters,
        )
    check_named(model.classes_.tolist(), table, options)
    for step in model:  # these were for this run
        step.set_params(**{k: v for k, v in _QUIET.items() if k in step.get_params()})
    _check_output(options.output)
    clear_drafts(options.output.parent)
    save_model(model, options.output)

    if options.no_position and options.method == "auto":
        reason = "it ignores position"
    print(
        f"Chose the {_LABELERS[method]} labeler (--method {method}), because {reason}."
    )
    names = ", ".join(Labelling(model).names.values())
    print(f"Wrote {options.output}, with the classes {names}")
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
    return False


def _method_and_parameters(
    options: argparse.Namespace, table: ClassTable, masks: list[Path | Polygons]
) -> tuple[str, dict[str, Any]]:
    ignored = ignored_label(options, table, -1)
    parameters = {
        "upright": not options.raw_orientation,
        "bands": options.bands,
        "ignore_label": ignored,
        "class_names": table.names or names_in_polygons(masks, ignored) or None,
        "color_table": table.colors or None,
    }
    if options.pixel_size:
        parameters["pixel_size"] = options.pixel_size
    for name, value in options.set:
        parameters.pop(name.partition("__")[2], None)  # the same one, by its bare name
        parameters[name] = value
    if options.no_position and options.method == "scene":
        parameters["features__position"] = False
    is_pixels = options.no_position and options.method == "auto"
    return "pixels" if is_pixels else options.method, parameters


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
