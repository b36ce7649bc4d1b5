"""What is found in one photo, on whichever core or machine."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.pipeline import Pipeline

from sklearn_segclass._core.spool import Plane
from sklearn_segclass._core.typing import Array, Progress
from sklearn_segclass.image import steps_of
from sklearn_segclass.io import Source
from sklearn_segclass.objects import Objects
from sklearn_segclass.results._csv import Rows
from sklearn_segclass.results._legends import NUMBERS, Legend

_NO_ROWS = Rows((), "")


class Outcome(NamedTuple):
    """A photo's mask, each class's share, and what else was asked for.

    In a series, each map has time as its first axis, each share is a list, and the
    objects' classes are those of the frame that has the most.
    """

    mask: Plane
    legend: Legend
    shares: dict[str, Any]
    overlay: Array | None  # if the job has drawn its own
    probabilities: Plane | None = None
    objects: Objects | None = None
    attributes: dict[str, Array] | None = None  # of the polygons of regions 1..n
    rows: Rows = _NO_ROWS  # of the objects, once they are counted

    @classmethod
    def of_objects(cls, numbers: Plane, n_objects: int) -> Self:
        """Hand over (H, W) int32 objects 1..n, all of one class."""
        objects = Objects(numbers, np.ones(n_objects, int))
        legend = NUMBERS._replace(names={1: "object"})
        return cls(numbers, legend, {}, None, objects=objects)


@dataclass(frozen=True)
class Job(ABC):
    """What a command does with each photo."""

    model: Pipeline
    command: ClassVar[str]
    has_tables: ClassVar[bool] = True
    finds_objects: ClassVar[bool] = False  # if so, they are what all its results show

    @property
    def is_tiled(self) -> bool:
        """Whether the model reads an image by windows."""
        return False

    @property
    def takes_stacks(self) -> bool:
        """Whether every step of the model does."""
        return all(
            getattr(step, "takes_stacks", False) for step in steps_of(self.model)
        )

    @property
    def names(self) -> dict[Any, str]:
        """The name of each class value, in the model's order."""
        return {}

    def takes_tiles_of(self, source: Source) -> bool:
        """Tell whether an image is read by windows."""
        return self.is_tiled

    def share_tiles(self, n_jobs: int) -> None:
        """Have the tiles of one image run side by side."""
        self.model[-1].set_params(n_jobs=n_jobs)

    @abstractmethod
    def __call__(
        self, source: Source, parts: Collection[str], progress: Progress = id
    ) -> Outcome:
        """Return what is in a photo, with whatever these parts need."""
