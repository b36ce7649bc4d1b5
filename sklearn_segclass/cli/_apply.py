"""``segclass segment`` and ``segclass label``."""

import argparse

from sklearn_segclass._atomic import write_atomically
from sklearn_segclass.cli._batch import BatchRun
from sklearn_segclass.cli._models import labelling, segmenting
from sklearn_segclass.io._class_tables import csv_bytes

_SHARES_FILE, _FIRST_COLUMNS = "shares.csv", ("photo", "mask")


def segment(options: argparse.Namespace) -> bool:
    """Write each photo's regions; return whether any photo failed."""
    batch = BatchRun(segmenting(options), options)
    batch.run()
    return _report(batch, options)


def label(options: argparse.Namespace) -> bool:
    """Write each photo's classes, and their shares; return whether any photo failed."""
    job = labelling(options.model)
    batch, table = BatchRun(job, options), options.output / _SHARES_FILE
    if table.exists():
        if (
            ",".join(_FIRST_COLUMNS).encode()
            not in table.read_bytes().partition(b"\n")[0]
        ):
            raise FileExistsError(
                f"{table} is not from segclass; choose another folder."
            )
        table.unlink()  # an interrupted run must not leave the last one's table
    batch.run()
    rows = sorted(
        (stamp.photo, mask.relative_to(options.output).as_posix(), *stamp.shares)
        for mask, stamp in batch.finished
    )
    write_atomically(table, csv_bytes([(*_FIRST_COLUMNS, *job.names.values()), *rows]))
    return _report(batch, options)


def _report(batch: BatchRun, options: argparse.Namespace) -> bool:
    done, failed = len(batch.finished), batch.n_failed
    print(f"Results for {done} of {done + failed} photos are in {options.output}")
    return failed > 0
