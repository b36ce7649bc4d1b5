"""``segclass train`` and ``segclass evaluate``."""

import argparse
import errno
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from sklearn_segclass.cli._console import say
from sklearn_segclass.cli._folders import pair_by_name
from sklearn_segclass.cli._models import labelling
from sklearn_segclass.image import Segmentation
from sklearn_segclass.image._regions import Overlaps
from sklearn_segclass.io import Reading, Source
from sklearn_segclass.io._class_tables import ClassTable, read_class_table
from sklearn_segclass.io._targets import MaskRules
from sklearn_segclass.metrics._classes import ClassCounts
from sklearn_segclass.metrics._tables import Comparison, labelled_overlaps
from sklearn_segclass.persistence import save_model
from sklearn_segclass.pipelines import make_block_labeler, make_scene_labeler


def train(options: argparse.Namespace) -> bool:
    """Fit a labeler, and save it."""
    table = _class_table(options)
    photos, masks = pair_by_name(options.images, options.masks)
    _check_output(options.output, [*photos, *masks, options.classes or options.images])
    if options.method == "blocks":
        model = make_block_labeler(n_jobs=options.jobs)
    else:
        model = make_scene_labeler(n_jobs=options.jobs)
        model.set_params(features__position=not options.no_position)
    model.set_params(
        rescale__upright=not options.raw_orientation,
        label__ignore_label=-1 if options.ignore is None else options.ignore,
        label__class_names=table.names or None,
        label__color_table=table.colors or None,
    )
    say(f"training on {len(photos)} photos")
    classes = model.fit(photos, masks).classes_.tolist()
    _check_named(classes, table, options)
    for step in model:
        step.set_params(n_jobs=None)
    save_model(model, options.output)
    names = ", ".join(str(table.names.get(value, value)) for value in classes)
    print(f"Wrote {options.output}, with the classes {names}")
    return False


def evaluate(options: argparse.Namespace) -> bool:
    """Print a labeler's scores; return whether any photo failed."""
    job, table = labelling(options.model), _class_table(options)
    photos, masks = pair_by_name(options.images, options.masks)
    labeler, upright = job.model[-1], not options.raw_orientation
    ignored = labeler.ignore_label if options.ignore is None else options.ignore
    colors = table.colors or labeler.color_table

    def compare(photo: Path, mask: Path) -> Overlaps | None:
        try:
            record = Segmentation(Source.of(photo, reading=Reading(upright)))
            (predicted,) = job.model.predict([record])
            return labelled_overlaps(
                mask, predicted, record.source, MaskRules(colors, ignored)
            )
        except (ValueError, OSError) as error:
            say(f"skipped: {error}")
            return None

    with threadpool_limits(1):
        parallel = joblib.Parallel(options.jobs, "threading", return_as="generator")
        results = parallel(map(joblib.delayed(compare), photos, masks))
        found = [
            t for t in tqdm(results, total=len(photos), unit="photo") if t is not None
        ]
    if not (tables := [t for t in found if len(t.counts)]):
        raise ValueError("The masks have not one labelled pixel, so there is no score.")
    _check_named(np.concatenate([t.first for t in tables]).tolist(), table, options)
    names = job.names | table.names
    if _shares_names(job.names, table.names):
        tables = [_by_name(t, table.names, job.names) for t in tables]
        names = {}
    _print_scores(ClassCounts.of([Comparison(1.0, tables)]), names)
    return len(found) < len(photos)


def _class_table(options: argparse.Namespace) -> ClassTable:
    return read_class_table(options.classes) if options.classes else ClassTable({}, {})


def _check_output(path: Path, inputs: list[Path]) -> None:
    """Fail before the training, not after it."""
    if path.is_dir() or not path.parent.is_dir():
        code = errno.EISDIR if path.is_dir() else errno.ENOENT
        raise OSError(code, os.strerror(code), str(path))
    if path.exists() and any(map(path.samefile, inputs)):
        raise FileExistsError(f"{path} is one of the inputs.")


def _check_named(
    values: list[Any], table: ClassTable, options: argparse.Namespace
) -> None:
    if table.names and (unnamed := set(values) - table.names.keys()):
        raise ValueError(
            f"The masks hold the value {max(unnamed)}, which {options.classes} does "
            f"not name. If it means unlabelled, pass --ignore {max(unnamed)}."
        )


def _shares_names(first: Mapping[Any, str], second: Mapping[Any, str]) -> bool:
    return not {n.lower() for n in first.values()}.isdisjoint(
        map(str.lower, second.values())
    )


def _by_name(
    table: Overlaps, true: Mapping[Any, str], predicted: Mapping[Any, str]
) -> Overlaps:
    """Compare classes by name, as masks may number them otherwise than the model."""
    first = np.array([true[value].lower() for value in table.first.tolist()])
    second = np.array([predicted[value].lower() for value in table.second.tolist()])
    return Overlaps(first, second, table.counts)


def _print_scores(counts: ClassCounts, names: Mapping[Any, str]) -> None:
    recall, iou = counts.recall(), counts.iou()
    means = np.mean([*recall.values()]), np.mean([*iou.values()])
    print(f"{'class':<20}{'recall':>8}{'IoU':>8}")
    for value in iou:
        found = f"{recall[value]:.1%}" if value in recall else "-"
        print(f"{names.get(value, value)!s:<20}{found:>8}{iou[value]:>8.1%}")
    print(f"{'class mean':<20}{means[0]:>8.1%}{means[1]:>8.1%}")
    print(f"{'pixels right':<20}{counts.accuracy():>8.1%}")
