"""``segclass segment`` and ``segclass label``."""

import argparse

from sklearn_segclass.cli._console import Bars, mention
from sklearn_segclass.cli._models import labelling, reading_for, segmenting
from sklearn_segclass.io.geo._maps import geo_module
from sklearn_segclass.results._batch import BatchRun, Request
from sklearn_segclass.results._jobs import Job
from sklearn_segclass.results._slots import ENDINGS


def segment(options: argparse.Namespace) -> bool:
    """Write each photo's regions; return whether any photo failed."""
    return _apply(segmenting(options), options)


def label(options: argparse.Namespace) -> bool:
    """Write each photo's classes, and their shares; return whether any photo failed."""
    job = labelling(options.model)
    if options.probabilities and not hasattr(job.model[-1], "predict_proba"):
        raise ValueError(f"The classifier of {options.model} gives no probabilities.")
    return _apply(job, options)


def _apply(job: Job, options: argparse.Namespace) -> bool:
    if options.polygons:
        geo_module("rasterio", "--polygons")
    request = Request(
        options.photos,
        options.output,
        reading_for(job.model, options),
        parts=tuple(part for part in ENDINGS if getattr(options, part, False)),
        counts_objects=getattr(options, "objects", False),
        n_jobs=options.jobs,
        scheduler=options.scheduler,
    )
    batch = BatchRun(job, request, Bars())
    batch.run()
    mention(
        "results got longer names, to keep files that are edited or from elsewhere",
        batch.slots.displaced,
    )
    if job.command == "label":
        mention(
            "large maps lose their detail, as this model shrinks them; one from "
            "train --method pixels would not",
            batch.large_maps,
        )
    done, failed = batch.n_done, batch.n_failed
    print(f"Results for {done} of {done + failed} photos are in {options.output}")
    return failed > 0
