"""What a job finds in one plane or stack, with its objects counted."""

from collections.abc import Collection
from typing import Any, NamedTuple

from sklearn_segclass._core.typing import Progress
from sklearn_segclass.io import Source
from sklearn_segclass.objects import (
    Counting,
    Objects,
    objects_of_classes,
    take_census,
)
from sklearn_segclass.results._csv import Rows
from sklearn_segclass.results._jobs import Job, Outcome


class Found(NamedTuple):
    """All that an image's results are written from.

    In a series, each map has time as its first axis, each share is a list, and the
    objects' classes are those of the frame that has the most.
    """

    outcome: Outcome
    objects: Objects | None
    rows: Rows  # of the objects
    shares: dict[str, Any]


def find_in_frame(
    job: Job,
    source: Source,
    parts: Collection[str],
    rules: Counting | None,
    progress: Progress,
) -> Found:
    """Run a job on a plane or a stack, and count its objects by these rules."""
    outcome = job(source, parts, progress)
    if rules is None:
        return Found(outcome, None, Rows((), ""), outcome.shares)
    names = outcome.legend.names
    counted = [v for v in names if rules.classes is None or v in rules.classes]
    objects = outcome.objects
    if objects is None:
        with source.open() as image:
            size = image.pixel_size if len(image.shape) == 3 else None
        sides = size.sides if size else None
        objects = objects_of_classes(outcome.mask, counted, rules, sides)
    objects, columns = take_census(objects, source, rules)
    values = objects.values.tolist()
    cells = [names[v] for v in values], *(c.tolist() for c in columns.values())
    rows = Rows.of(["class", *columns], zip(*cells, strict=True))
    counts = {f"{names[value]} count": values.count(value) for value in counted}
    return Found(outcome, objects, rows, outcome.shares | counts)
