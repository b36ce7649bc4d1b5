"""The job that finds a photo's objects, and perhaps sorts them into kinds."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from sklearn_segclass._core.typing import Progress
from sklearn_segclass.io import Source
from sklearn_segclass.labeling import SegmentLabeler
from sklearn_segclass.objects import Objects
from sklearn_segclass.results._jobs import Job, Outcome
from sklearn_segclass.results._labelling import Labelling


@dataclass(frozen=True)
class Finding(Job):
    """Find a photo's objects. A labeler at the model's end gives each one its class."""

    command: ClassVar[str] = "count"
    finds_objects: ClassVar[bool] = True

    @property
    def is_tiled(self) -> bool:
        """Whether the model reads an image by windows."""
        return len(self.model) == 1

    @property
    def names(self) -> dict[Any, str]:
        """The name of each class value, in the model's order."""
        return self._sorting.names if self._sorting else {}

    @cached_property
    def _sorting(self) -> Labelling | None:
        is_labeler = isinstance(self.model[-1], SegmentLabeler)
        return Labelling(self.model) if is_labeler else None

    def __call__(
        self, source: Source, parts: Collection[str], progress: Progress = id
    ) -> Outcome:
        if self.is_tiled:
            return Outcome.of_objects(*self.model[0].number_objects(source, progress))
        steps = self.model[:-1] if self._sorting else self.model
        (record,) = steps.transform([source])
        if self._sorting is None:
            return Outcome.of_objects(record.labels, record.n_regions)
        legend, codes = self._sorting.legend, np.zeros(record.n_regions + 1, int)
        codes[record.labels] = self.model[-1].predict_codes(record)
        objects = Objects(record.labels, np.array(list(legend.names))[codes[1:]])
        return Outcome(record.labels, legend, {}, None, objects=objects)
