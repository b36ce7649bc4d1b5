"""``segclass segment``, ``label`` and ``count``."""

import argparse
import dataclasses
from pathlib import Path

from sklearn_segclass.cli._console import Bars
from sklearn_segclass.cli._models import (
    SHIPPED,
    finding,
    labelling,
    model_named,
    reading_for,
    segmenting,
)
from sklearn_segclass.io.geo import check_geopackage
from sklearn_segclass.objects import Counting
from sklearn_segclass.results import (
    EXTRAS,
    BatchRun,
    Job,
    Labelling,
    Request,
    expand_wildcards,
)


def segment(options: argparse.Namespace) -> bool:
    """Write each photo's regions; return whether any photo failed."""
    origin = options.model or options.method or "learned"
    return _apply(segmenting(options), origin, options)


def label(options: argparse.Namespace) -> bool:
    """Write each photo's classes, and their shares; return whether any photo failed."""
    job = labelling(model_named(options.model), options.model)
    if options.probabilities and not hasattr(job.model[-1], "predict_proba"):
        raise ValueError(f"The classifier of {options.model} gives no probabilities.")
    return _apply(job, _origin(options.model), options, _separating(job, options))


def count(options: argparse.Namespace) -> bool:
    """Write each photo's objects, and their tables; return whether any photo failed."""
    job = finding(model_named(options.model), options.model, options.diameter)
    has_failed = _apply(job, _origin(options.model), options, _counting(options))
    print("The counts are in shares.csv, and each object is in objects.csv.")
    if options.overlay:
        print("Look at the .overlay.png files for what was missed.")
    return has_failed


def _origin(model: str) -> Path | str:
    return model if model in SHIPPED else Path(model)


def _counting(options: argparse.Namespace) -> Counting:
    return Counting(
        min_size=options.min_size,
        ring=options.ring or 0,
        counts_border=not options.no_border,
    )


def _separating(job: Labelling, options: argparse.Namespace) -> Counting | None:
    """Return how the objects in a mask of classes are counted, if they are."""
    rules = _counting(options)
    if options.neck is not None:
        rules = dataclasses.replace(rules, neck=options.neck)
    if options.object_class:
        values = {_class_value(job, text) for text in options.object_class}
        rules = dataclasses.replace(rules, classes=tuple(sorted(values)))
    elif rules.ring:
        raise ValueError(
            "--ring needs --object-class. If all classes are counted, every pixel "
            "lies in an object, and none in a ring."
        )
    is_asked = options.objects or options.neck is not None or rules != Counting()
    return rules if is_asked else None


def _class_value(job: Labelling, text: str) -> int:
    names = job.legend.names
    values = {str(value): value for value in names}
    values |= {name: value for value, name in names.items()}
    if text not in values:
        raise ValueError(
            f"The model has no class {text!r}, only {', '.join(names.values())}."
        )
    return values[text]


def _apply(
    job: Job,
    model: Path | str,
    options: argparse.Namespace,
    counting: Counting | None = None,
) -> bool:
    if options.geopackage:
        check_geopackage()
    request = Request(
        expand_wildcards(options.photos),
        options.output,
        reading_for(job.model, options),
        model,
        extras=tuple(part for part in EXTRAS if getattr(options, part, False)),
        counting=counting,
        n_jobs=options.jobs,
        scheduler=options.scheduler,
        joins=tuple(options.join),
    )
    watcher = Bars()
    batch = BatchRun(job, request, watcher)
    batch.run()
    watcher.mention(
        "results got longer names, to keep files that are edited, from another model "
        "or from elsewhere",
        batch.slots.displaced,
    )
    if job.command == "label":
        watcher.mention(
            "large maps lose their detail, as this model shrinks them; one from "
            "train --method pixels would not",
            batch.large_maps,
        )
    done, failed = batch.n_done, batch.n_failed
    print(f"Results for {done} of {done + failed} photos are in {options.output}")
    return failed > 0
