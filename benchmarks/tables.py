"""Printing a benchmark's table as its rows come, and saving it for the manual."""

import csv
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path


def report(name: str, rows: Iterable[Sequence[object]], folder: Path | None) -> None:
    print(f"# {name}")
    kept = []
    for row in rows:
        kept.append(row)
        csv.writer(sys.stdout, lineterminator="\n").writerow(row)
        sys.stdout.flush()
    if folder:
        with open(folder / f"{name}.csv", "w", encoding="utf-8") as file:
            csv.writer(file, lineterminator="\n").writerows(kept)
