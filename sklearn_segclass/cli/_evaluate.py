"""``segclass evaluate``."""

import argparse
from collections.abc import Mapping
from typing import Any

from sklearn.pipeline import Pipeline

from sklearn_segclass.cli._classes import check_named, class_table, ignored_label
from sklearn_segclass.cli._console import Bars, say
from sklearn_segclass.cli._models import (
    check_labeler,
    finding,
    is_labeler,
    model_named,
    object_segmenter_in,
    reading_for,
)
from sklearn_segclass.io.masks import OBJECT_CLASSES, MaskRules
from sklearn_segclass.labeling import no_class_of
from sklearn_segclass.metrics import (
    ClassCounts,
    ClassPairs,
    Comparison,
    ObjectCounts,
    confusion_text,
    report_text,
)
from sklearn_segclass.results import (
    Evaluation,
    Labelling,
    Pairs,
    matched_by_name,
    pair_by_name,
)

_MOST_COLUMNS = 16  # of a confusion matrix that can be read in a terminal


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
    labeler, evaluation = model[-1], _evaluation(model, pairs, options)
    rules = MaskRules(
        table.colors or labeler.color_table,
        ignored_label(options, table, labeler.ignore_label),
        table.names or (labeler.class_names if options.model else None),
    )
    # Any other labeler is scored on its classes, however the masks look.
    may_be_objects = segmenter or not options.model
    has_two_classes = labeler.class_names == OBJECT_CLASSES
    if (may_be_objects or has_two_classes) and evaluation.masks_are_numbered(rules):
        if segmenter:
            return _evaluate_objects(model, name, pairs, options)
        if not options.model:
            say("the masks mark single objects, so this scores the general network")
            shipped = model_named("objects")
            return _evaluate_objects(shipped, "objects", pairs, options)
        evaluation.take_objects_as_one_class(rules)
    return _evaluate_classes(Labelling(model), evaluation, rules, options)


def _evaluation(
    model: Pipeline, pairs: Pairs, options: argparse.Namespace
) -> Evaluation:
    return Evaluation(pairs, reading_for(model, options), options.jobs, Bars())


def _evaluate_objects(
    model: Pipeline, name: str, pairs: Pairs, options: argparse.Namespace
) -> bool:
    job = finding(model, name, options.diameter)
    usual = getattr(object_segmenter_in(model), "ignore_label", -1)
    ignored = ignored_label(options, class_table(options), usual)
    evaluation = _evaluation(model, pairs, options)
    tables = evaluation.compare_objects(job, ignored)
    _print_object_scores(ObjectCounts.pooled(tables, [1] * len(tables)))
    return evaluation.n_failed > 0


def _evaluate_classes(
    job: Labelling,
    evaluation: Evaluation,
    rules: MaskRules,
    options: argparse.Namespace,
) -> bool:
    if options.diameter is not None:
        raise ValueError("--diameter needs a model of objects, and masks of objects.")
    legend = class_table(options)
    own_names = dict(job.model[-1].class_names or {}) | job.names
    rules = evaluation.settle(rules, legend.names or own_names)
    tables = evaluation.compare_classes(job, rules)
    check_named([v for table in tables for v in table.first.tolist()], legend, options)
    named = matched_by_name(tables, legend.names, job.names)
    if named:
        _print_class_scores(Comparison(1.0, named, ("",)), {})
    else:
        no_class = rules.unlabelled, no_class_of(job.model)
        _print_class_scores(Comparison(1.0, tables, no_class), job.names | legend.names)
    return evaluation.n_failed > 0


def _print_class_scores(comparison: Comparison, names: Mapping[Any, str]) -> None:
    pairs = ClassPairs.of([comparison])
    if len(pairs.classes) <= _MOST_COLUMNS:
        print(confusion_text(pairs, names))
    print(report_text(ClassCounts.of([comparison]), names))


def _print_object_scores(counts: ObjectCounts) -> None:
    rows = {
        "true objects": f"{counts.true:.0f}",
        "found objects": f"{counts.found:.0f}",
        "matched objects": f"{counts.matched:.0f}",
        "object F1": f"{counts.f1():.1%}",
        "precision": f"{counts.precision():.1%}",
        "recall": f"{counts.recall():.1%}",
        "count error": f"{counts.count_error():.1%}",
    }
    for title, value in rows.items():
        print(f"{title:<20}{value:>8}")
