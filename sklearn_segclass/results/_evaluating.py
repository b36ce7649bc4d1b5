"""Comparing what a job finds in many photos with their masks."""

import dataclasses
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import joblib
import numpy as np

from sklearn_segclass.grid.label_maps import Overlaps
from sklearn_segclass.io import Reading, Source
from sklearn_segclass.io.masks import (
    MaskRules,
    PreparedMask,
    are_numbered,
    as_two_classes,
)
from sklearn_segclass.labeling import LabelledImages, confusions
from sklearn_segclass.metrics import object_table
from sklearn_segclass.results._jobs import Job
from sklearn_segclass.results._joining import are_regular, check_files
from sklearn_segclass.results._pairing import Pairs
from sklearn_segclass.results._watching import Watcher, explain
from sklearn_segclass.results._workers import workers

_Pair = tuple[Source, Any]
_Compare = Callable[[Source, Any], list[Overlaps]]


class Evaluation:
    """Photos or frames with their masks. One that fails costs only itself."""

    def __init__(
        self, pairs: Pairs, reading: Reading, n_jobs: int, watcher: Watcher
    ) -> None:
        self._pairs: list[_Pair] = [*zip(*pairs.by_frames(reading), strict=True)]
        self._n_jobs, self._watcher = n_jobs, watcher
        self.n_failed = 0

    def masks_are_numbered(self, rules: MaskRules) -> bool:
        """Tell whether the masks mark single objects.

        It looks only at regular files, as the reading of others may never end.
        """
        kept = [pair for pair in self._pairs if all(map(are_regular, pair))]
        images, masks = [image for image, _ in kept], [mask for _, mask in kept]
        return bool(kept and are_numbered(masks, images, rules))

    def take_objects_as_one_class(self, rules: MaskRules) -> None:
        """Read the numbered masks as "background" and "object" from now on."""
        self._pairs = [
            (image, as_two_classes(mask, image, rules)) for image, mask in self._pairs
        ]

    def compare_objects(self, job: Job, ignore_label: Any) -> list[Overlaps]:
        """Count each photo's pixels by true and found object."""
        return self._compare_all(partial(_compare_objects, job, ignore_label), job)

    def compare_classes(self, job: Job, rules: MaskRules) -> list[Overlaps]:
        """Count each tile's pixels by true and predicted class, under settled rules."""
        tables = self._compare_all(partial(_compare_classes, job, rules), job)
        if not tables:
            raise ValueError(
                "The masks have not one labelled pixel, so there is no score."
            )
        return tables

    def settle(self, rules: MaskRules, names: Mapping[Any, str]) -> MaskRules:
        """Settle the rules on all masks, or failing that on those that can be read."""
        try:
            return _settled(rules, self._pairs, names)
        except (ValueError, OSError):
            readable = []
        lenient = dataclasses.replace(rules, ignore_label=None)
        for pair in self._pairs:
            try:
                _settled(lenient, [pair], names)
                readable.append(pair)
            except (ValueError, OSError) as error:
                self._fail(str(error))
        self._pairs = readable
        return _settled(rules, readable, names)

    def _compare_all(self, compare: _Compare, job: Job) -> list[Overlaps]:
        if job.is_tiled and len(self._pairs) == 1:
            job.share_tiles(self._n_jobs)
        calls = (joblib.delayed(_alone)(compare, *pair) for pair in self._pairs)
        found = []
        with workers(), self._watcher.photos(len(self._pairs)):
            for reply in joblib.Parallel(self._n_jobs, return_as="generator")(calls):
                if isinstance(reply, str):
                    self._fail(reply)
                else:
                    found.append(reply)
                self._watcher.advance()
        if not found:
            raise ValueError("Every photo was skipped, so there is no score.")
        return [table for tables in found for table in tables]

    def _fail(self, message: str) -> None:
        self._watcher.skipped(message)
        self.n_failed += 1


def matched_by_name(
    tables: list[Overlaps], true: Mapping[Any, str], predicted: Mapping[Any, str]
) -> list[Overlaps] | None:
    """Put the classes' names in place of their values, unless no name is shared.

    Masks may number the classes otherwise than the model does. No class becomes "".
    """
    true = {value: name.lower() for value, name in true.items()}
    predicted = {value: name.lower() for value, name in predicted.items()}
    if set(true.values()).isdisjoint(predicted.values()):
        return None
    return [
        Overlaps(
            np.array([true[value] for value in table.first.tolist()]),
            np.array([predicted.get(value, "") for value in table.second.tolist()]),
            table.counts,
        )
        for table in tables
    ]


def _settled(
    rules: MaskRules, pairs: list[_Pair], names: Mapping[Any, str]
) -> MaskRules:
    for image, mask in pairs:
        check_files(image)
        if not isinstance(mask, PreparedMask):
            check_files(mask)
    images, masks = [image for image, _ in pairs], [mask for _, mask in pairs]
    return rules.settled(masks, images, names)


def _alone(compare: _Compare, image: Source, mask: Any) -> list[Overlaps] | str:
    """Return a photo's tables, or what went wrong."""
    try:
        return compare(image, mask)
    except Exception as error:
        return explain(error, image.name)


def _compare_classes(
    job: Job, rules: MaskRules, image: Source, mask: Any
) -> list[Overlaps]:
    return confusions(job.model, LabelledImages([image], [mask], rules), 0)


def _compare_objects(
    job: Job, ignore_label: Any, image: Source, mask: Any
) -> list[Overlaps]:
    check_files(image)
    check_files(mask)
    return [object_table(mask, job(image, ()).mask, image, ignore_label)]
