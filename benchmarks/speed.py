"""Time every public call beside its peer, on one thread.

    python -m benchmarks.speed [--data DATA] [--groups GROUP ...] [--only PATTERN]
                               [--save FOLDER]

It prints a CSV table for each group. All of it takes about three quarters of an hour.
"""

import argparse
import re
import warnings
from functools import partial
from itertools import chain
from pathlib import Path

from benchmarks import (
    band_cases,
    command_cases,
    counting_cases,
    cutout_quality,
    estimator_cases,
    image_cases,
    object_cases,
    other_cases,
    palette_cases,
    photo_cases,
    pixel_cases,
    row_cases,
    search_cases,
    stroke_cases,
    volume_cases,
)
from benchmarks.tables import report
from benchmarks.timing import COLUMNS, compare

ON_DATA = {
    "headline": photo_cases.cases,
    "pixels": pixel_cases.cases,
    "strokes": stroke_cases.cases,
    "volumes": volume_cases.cases,
    "objects": object_cases.cases,
    "cutouts": cutout_quality.cases,
    "bands": band_cases.cases,
    "searches": search_cases.cases,
}
GROUPS = ON_DATA | {
    "estimators": estimator_cases.cases,
    "palettes": palette_cases.cases,
    "images": image_cases.cases,
    "counting": counting_cases.cases,
    "others": other_cases.cases,
    "tables": row_cases.cases,
    "commands": command_cases.cases,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", type=Path, help="the collections, for the groups on real images"
    )
    parser.add_argument("--groups", nargs="+", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--only", default="", help="a pattern in 'call input'")
    parser.add_argument("--save", type=Path, help="a folder for the tables")
    options = parser.parse_args()
    warnings.simplefilter("ignore")  # peers that stop at their iteration limit say so
    groups = GROUPS | {
        name: partial(GROUPS[name], options.data) if options.data else list
        for name in ON_DATA
    }
    for group in options.groups:
        cases = (
            c for c in groups[group]() if re.search(options.only, f"{c.name} {c.size}")
        )
        rows = chain([COLUMNS.split(",")], map(compare, cases))
        report(f"speed-{group}", rows, options.save)


if __name__ == "__main__":
    main()
