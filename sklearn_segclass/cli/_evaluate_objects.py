"""``segclass evaluate``, for a model that finds objects."""

from typing import Any

from sklearn_segclass.grid.label_maps import Overlaps
from sklearn_segclass.io import Source
from sklearn_segclass.metrics import ObjectCounts, object_table
from sklearn_segclass.results import Finding, check_files


def compare_objects(
    job: Finding, ignore_label: Any, image: Source, mask: Any
) -> list[Overlaps]:
    """Count an image's pixels by true and found object."""
    check_files(image)
    check_files(mask)
    return [object_table(mask, job(image, ()).mask, image, ignore_label)]


def print_object_scores(tables: list[Overlaps]) -> None:
    """Print the scores of all images together."""
    counts = ObjectCounts.pooled(tables, [1] * len(tables))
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
