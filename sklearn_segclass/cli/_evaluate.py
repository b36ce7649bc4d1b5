"""``segclass evaluate``."""

import argparse
import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from tqdm import tqdm

from sklearn_segclass.cli._classes import check_named, class_table, ignored_label
from sklearn_segclass.cli._console import say
from sklearn_segclass.cli._models import labelling, reading_for
from sklearn_segclass.cli._pairing import pair_by_name
from sklearn_segclass.grid.label_maps import Overlaps
from sklearn_segclass.io import Source
from sklearn_segclass.io.geo._polygons import Polygons
from sklearn_segclass.io.masks._targets import MaskRules
from sklearn_segclass.labeling._labelled import LabelledImages
from sklearn_segclass.labeling._scoring import confusions, no_class_of
from sklearn_segclass.metrics._classes import ClassCounts
from sklearn_segclass.metrics._tables import Comparison
from sklearn_segclass.results._folders import check_regular
from sklearn_segclass.results._jobs import Labelling
from sklearn_segclass.results._watching import explain
from sklearn_segclass.results._workers import workers

_Pair = tuple[Source, Path | Polygons]


def evaluate(options: argparse.Namespace) -> bool:
    """Print a labeler's scores; return whether any photo failed."""
    job, table = labelling(options.model), class_table(options)
    photos, masks, are_predictions = pair_by_name(
        options.images, options.masks, options.class_column, options.layer
    )
    if are_predictions:
        raise ValueError(
            f"The masks in {options.masks} are results of segclass that nobody has "
            "edited, so they cannot score a model. Give masks of your own."
        )
    labeler, reading = job.model[-1], reading_for(job.model, options)
    sources = [Source.of(photo, reading=reading) for photo in photos]
    rules = MaskRules(
        table.colors or labeler.color_table,
        ignored_label(options, table, labeler.ignore_label),
    )
    own_names = dict(labeler.class_names or {}) | job.names
    pairs = [*zip(sources, masks, strict=True)]
    rules, pairs = _settled(rules, pairs, table.names or own_names)
    if job.is_tiled and len(pairs) == 1:
        job.share_tiles(options.jobs)
    with workers():
        parallel = joblib.Parallel(options.jobs, return_as="generator")
        results = parallel(
            joblib.delayed(_compare)(job, rules, *pair) for pair in pairs
        )
        results = tqdm(results, total=len(pairs), unit="photo")
        found = [tables for tables in results if tables is not None]
    if not found:
        raise ValueError("Every photo was skipped, so there is no score.")
    if not (tables := [t for tiles in found for t in tiles]):
        raise ValueError("The masks have not one labelled pixel, so there is no score.")
    check_named(np.concatenate([t.first for t in tables]).tolist(), table, options)
    names = job.names | table.names
    no_class: tuple[Any, ...] = rules.unlabelled, no_class_of(job.model)
    if _shares_names(job.names, table.names):
        tables = [_by_name(t, table.names, job.names) for t in tables]
        names, no_class = {}, ("",)
    _print_scores(ClassCounts.of([Comparison(1.0, tables, no_class)]), names)
    return len(found) < len(photos)


def _settled(
    rules: MaskRules, pairs: list[_Pair], names: Mapping[Any, str]
) -> tuple[MaskRules, list[_Pair]]:
    """Settle the rules on all masks, or failing that on those that can be read."""

    def settle(rules: MaskRules, pairs: list[_Pair]) -> MaskRules:
        for image, mask in pairs:
            check_regular(Path(image.name))
            check_regular(Path(mask))
        return rules.settled(
            [m for _, m in pairs], [image for image, _ in pairs], names
        )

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


def _compare(
    job: Labelling, rules: MaskRules, image: Source, mask: Path | Polygons
) -> list[Overlaps] | None:
    """Count the pixels by true and predicted class; None if that fails."""
    try:
        return confusions(job.model, LabelledImages([image], [mask], rules), 0)
    except Exception as error:
        say(f"skipped: {explain(error, image.name)}")
        return None


def _shares_names(first: Mapping[Any, str], second: Mapping[Any, str]) -> bool:
    return not {n.lower() for n in first.values()}.isdisjoint(
        map(str.lower, second.values())
    )


def _by_name(
    table: Overlaps, true: Mapping[Any, str], predicted: Mapping[Any, str]
) -> Overlaps:
    """Compare classes by name, as masks may number them otherwise than the model."""
    first = np.array([true[value].lower() for value in table.first.tolist()])
    second = np.array([predicted.get(v, "").lower() for v in table.second.tolist()])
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
