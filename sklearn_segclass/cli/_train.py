"""``segclass train``."""

import argparse
import errno
import os
from pathlib import Path

from sklearn_segclass._atomic import clear_drafts
from sklearn_segclass.cli._classes import (
    check_named,
    class_table,
    ignored_label,
    names_in_polygons,
)
from sklearn_segclass.cli._console import say
from sklearn_segclass.cli._folders import check_regular
from sklearn_segclass.cli._pairing import pair_by_name
from sklearn_segclass.cli._workers import workers
from sklearn_segclass.persistence import load_model, save_model
from sklearn_segclass.pipelines import make_block_labeler, make_scene_labeler


def train(options: argparse.Namespace) -> bool:
    """Fit a labeler, and save it."""
    _check_output(options.output)
    table = class_table(options)
    photos, masks, are_predictions = pair_by_name(options.images, options.masks)
    for path in photos + masks:
        check_regular(path)
    if are_predictions:
        say("the masks are results of segclass that nobody has edited")
    ignored = ignored_label(options, table, -1)
    names = table.names or names_in_polygons(masks, ignored)
    if options.method == "blocks":
        model = make_block_labeler(n_jobs=options.jobs)
    else:
        model = make_scene_labeler(n_jobs=options.jobs)
        model.set_params(features__position=not options.no_position)
    model.set_params(
        rescale__upright=not options.raw_orientation,
        rescale__bands=options.bands,
        label__ignore_label=ignored,
        label__class_names=names or None,
        label__color_table=table.colors or None,
    )
    say(f"training on {len(photos)} photos")
    with workers():
        classes = model.fit(photos, masks).classes_.tolist()
    check_named(classes, table, options)
    listed = ", ".join(str(names.get(value, value)) for value in classes)
    if len(classes) < 2:
        raise ValueError(
            f"The masks hold only one class, {listed}, so there is nothing to tell "
            "apart. Mark the background too, and check --ignore and the colours."
        )
    for step in model:
        step.set_params(n_jobs=None)
    _check_output(options.output)
    clear_drafts(options.output.parent)
    save_model(model, options.output)
    print(f"Wrote {options.output}, with the classes {listed}")
    return False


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
