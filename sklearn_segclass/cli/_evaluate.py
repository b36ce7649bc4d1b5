"""``segclass evaluate``."""

import argparse
import dataclasses
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import joblib
import numpy as np
from sklearn.pipeline import Pipeline
from tqdm import tqdm

from sklearn_segclass.cli._classes import check_named, class_table, ignored_label
from sklearn_segclass.cli._console import Bars, say
from sklearn_segclass.cli._evaluate_objects import compare_objects, print_object_scores
from sklearn_segclass.cli._models import (
    check_labeler,
    finding,
    is_labeler,
    model_named,
    object_segmenter_in,
    reading_for,
)
from sklearn_segclass.grid.label_maps import Overlaps
from sklearn_segclass.io import Source
from sklearn_segclass.io.masks import (
    OBJECT_CLASSES,
    MaskRules,
    PreparedMask,
    are_numbered,
    as_two_classes,
)
from sklearn_segclass.labeling import LabelledImages, confusions, no_class_of
from sklearn_segclass.metrics import (
    ClassCounts,
    ClassPairs,
    Comparison,
    confusion_text,
    report_text,
)
from sklearn_segclass.results import (
    Job,
    Labelling,
    Pairs,
    are_regular,
    check_files,
    explain,
    pair_by_name,
    workers,
)

_MOST_COLUMNS = 16  # of a confusion matrix that can be read in a terminal

_Pair = tuple[Source, Any]
_Compare = Callable[[Source, Any], list[Overlaps]]


def evaluate(options: argparse.Namespace) -> bool:
    """Print a model's scores; return whether any photo failed."""
    name, table = options.model or "scenes", class_table(options)
    model = model_named(name)
    segmenter = object_segmenter_in(model)
    only_finds = bool(segmenter) and not is_labeler(model)
    if not only_finds:
        check_labeler(model, name)
    pairs = pair_by_name(
        options.images, options.masks, options.class_column, options.layer,
        only_finds, options.join, Bars(),
    )  # fmt: skip
    if pairs.are_predictions:
        raise ValueError(
            f"The masks in {options.masks} are results of segclass that nobody has "
            "edited, so they cannot score a model. Give masks of your own."
        )
    if only_finds:
        return _evaluate_objects(model, name, pairs, options)
    labeler, reading = model[-1], reading_for(model, options)
    sources, masks = pairs.by_frames(reading)
    rules = MaskRules(
        table.colors or labeler.color_table,
        ignored_label(options, table, labeler.ignore_label),
        table.names or (labeler.class_names if options.model else None),
    )
    # Any other labeler is scored on its classes, however the masks look.
    may_be_objects = segmenter or not options.model
    has_two_classes = labeler.class_names == OBJECT_CLASSES
    targets: list[Any] = masks
    if (may_be_objects or has_two_classes) and _are_numbered(masks, sources, rules):
        if segmenter:
            return _evaluate_objects(model, name, pairs, options)
        if not options.model:
            say("the masks mark single objects, so this scores the general network")
            shipped = model_named("objects")
            return _evaluate_objects(shipped, "objects", pairs, options)
        targets = [
            as_two_classes(*pair, rules) for pair in zip(masks, sources, strict=True)
        ]
    return _evaluate_classes(Labelling(model), sources, targets, rules, options)


def _are_numbered(masks: list[Any], sources: list[Source], rules: MaskRules) -> bool:
    """Look only at regular files, as the reading of others may never end."""
    kept = [
        i
        for i, (mask, source) in enumerate(zip(masks, sources, strict=True))
        if are_regular(mask) and are_regular(source)
    ]
    masks, sources = [masks[i] for i in kept], [sources[i] for i in kept]
    return bool(kept and are_numbered(masks, sources, rules))


def _evaluate_objects(
    model: Pipeline,
    name: str,
    found_pairs: Pairs,
    options: argparse.Namespace,
) -> bool:
    job, reading = finding(model, name, options.diameter), reading_for(model, options)
    usual = getattr(object_segmenter_in(model), "ignore_label", -1)
    ignored = ignored_label(options, class_table(options), usual)
    pairs = [*zip(*found_pairs.by_frames(reading), strict=True)]
    found = _compare_all(partial(compare_objects, job, ignored), job, pairs, options)
    print_object_scores([table for tables in found for table in tables])
    return len(found) < len(pairs)


def _evaluate_classes(
    job: Labelling,
    sources: list[Source],
    masks: list[Any],
    rules: MaskRules,
    options: argparse.Namespace,
) -> bool:
    if options.diameter is not None:
        raise ValueError("--diameter needs a model of objects, and masks of objects.")
    legend = class_table(options)
    own_names = dict(job.model[-1].class_names or {}) | job.names
    pairs = [*zip(sources, masks, strict=True)]
    rules, pairs = _settled(rules, pairs, legend.names or own_names)
    found = _compare_all(partial(_compare, job, rules), job, pairs, options)
    tables = [table for tiles in found for table in tiles]
    if not tables:
        raise ValueError("The masks have not one labelled pixel, so there is no score.")
    true_values = np.concatenate([table.first for table in tables])
    check_named(true_values.tolist(), legend, options)
    names = job.names | legend.names
    no_class: tuple[Any, ...] = rules.unlabelled, no_class_of(job.model)
    if _shares_names(job.names, legend.names):
        tables = [_by_name(table, legend.names, job.names) for table in tables]
        names, no_class = {}, ("",)
    _print_scores([Comparison(1.0, tables, no_class)], names)
    return len(found) < len(sources)


def _settled(
    rules: MaskRules, pairs: list[_Pair], names: Mapping[Any, str]
) -> tuple[MaskRules, list[_Pair]]:
    """Settle the rules on all masks, or failing that on those that can be read."""

    def settle(rules: MaskRules, pairs: list[_Pair]) -> MaskRules:
        for image, mask in pairs:
            check_files(image)
            if not isinstance(mask, PreparedMask):
                check_files(mask)
        images = [image for image, _ in pairs]
        masks = [mask for _, mask in pairs]
        return rules.settled(masks, images, names)

    try:
        return settle(rules, pairs), pairs
    except (ValueError, OSError):
        readable = []
    for image, mask in pairs:
        try:
            settle(dataclasses.replace(rules, ignore_label=None), [(image, mask)])
            readable.append((image, mask))
        except (ValueError, OSError) as error:
            say(f"skipped: {error}")
    return settle(rules, readable), readable


def _compare_all(
    compare: _Compare, job: Job, pairs: list[_Pair], options: argparse.Namespace
) -> list[list[Overlaps]]:
    """Return the tables of each photo that could be compared with its mask."""
    if job.is_tiled and len(pairs) == 1:
        job.share_tiles(options.jobs)
    with workers():
        parallel = joblib.Parallel(options.jobs, return_as="generator")
        results = parallel(joblib.delayed(_alone)(compare, *pair) for pair in pairs)
        results = tqdm(results, total=len(pairs), unit="photo")
        found = [tables for tables in results if tables is not None]
    if not found:
        raise ValueError("Every photo was skipped, so there is no score.")
    return found


def _alone(compare: _Compare, image: Source, mask: Any) -> list[Overlaps] | None:
    """Let a failure cost only this photo."""
    try:
        return compare(image, mask)
    except Exception as error:
        say(f"skipped: {explain(error, image.name)}")
        return None


def _compare(
    job: Labelling, rules: MaskRules, image: Source, mask: Any
) -> list[Overlaps]:
    """Count the pixels by true and predicted class."""
    return confusions(job.model, LabelledImages([image], [mask], rules), 0)


def _shares_names(first: Mapping[Any, str], second: Mapping[Any, str]) -> bool:
    known = {name.lower() for name in first.values()}
    return any(name.lower() in known for name in second.values())


def _by_name(
    table: Overlaps, true: Mapping[Any, str], predicted: Mapping[Any, str]
) -> Overlaps:
    """Compare classes by name, as masks may number them otherwise than the model."""
    first = np.array([true[value].lower() for value in table.first.tolist()])
    second = np.array([predicted.get(v, "").lower() for v in table.second.tolist()])
    return Overlaps(first, second, table.counts)


def _print_scores(comparisons: list[Comparison], names: Mapping[Any, str]) -> None:
    pairs = ClassPairs.of(comparisons)
    if len(pairs.classes) <= _MOST_COLUMNS:
        print(confusion_text(pairs, names))
    print(report_text(ClassCounts.of(comparisons), names))
