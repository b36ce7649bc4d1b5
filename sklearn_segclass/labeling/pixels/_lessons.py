"""The rows that the strokes on each patch give, kept from one fit to the next."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from sklearn_segclass._core.typing import Array
from sklearn_segclass.labeling.pixels._examples import Example, features_at
from sklearn_segclass.labeling.pixels._looking import Look
from sklearn_segclass.labeling.pixels._stopping import ShouldStop, stop_if_asked
from sklearn_segclass.labeling.pixels._survey import Patch
from sklearn_segclass.labeling.pixels._visits import codes_of, read_example, window_of
from sklearn_segclass.labeling.pixels._weights import UNLABELLED, novelty_in
from sklearn_segclass.neural._perceptron import draw_rows

_COPIED_PIXELS, _LEAST_COPIES, _MOST_COPIES = 2**20, 2, 4


class Painted(NamedTuple):
    """The strokes on a patch: (n,) flat indices into its window, and their classes."""

    patch: Patch
    pixels: Array
    classes: Array

    def includes(self, earlier: "Painted") -> bool:
        """Tell whether all earlier strokes are still there, with their classes."""
        places = self.pixels.searchsorted(earlier.pixels).clip(max=len(self.pixels) - 1)
        is_there = np.array_equal(self.pixels[places], earlier.pixels)
        return is_there and np.array_equal(self.classes[places], earlier.classes)


class Lesson(NamedTuple):
    """What one patch teaches.

    Attributes
    ----------
    painted : Painted
    key : bytes
        Stands for the patch's features.
    rows : ndarray of shape (n, n_features)
        Of labelled pixels, in several copies of the patch.
    classes, weights : ndarray of shape (n,)
    anywhere : ndarray of shape (m, n_features)
        The rows of pixels from all over it.
    """

    painted: Painted
    key: bytes | None
    rows: Array
    classes: Array
    weights: Array
    anywhere: Array


class Teacher(NamedTuple):
    """Makes the lessons of one fit.

    Attributes
    ----------
    n_rows : int
        About how many a lesson has.
    augment : bool
    rng : Generator
    should_stop : callable or None
    """

    n_rows: int
    augment: bool
    rng: np.random.Generator
    should_stop: ShouldStop | None

    def lesson(self, painted: Painted, look: Look, earlier: Lesson | None) -> Lesson:
        """Return the `earlier` lesson of a patch if it still holds, or else a new one."""
        patch = painted.patch
        key = look.key(window_of(patch, look))
        if earlier is not None and (key is None or key != earlier.key):
            earlier = None
        has_as_many = earlier and len(earlier.painted.pixels) == len(painted.pixels)
        if earlier and has_as_many and painted.includes(earlier.painted):
            return earlier

        example = read_example(patch, look, codes_of(*painted, patch.classes))
        rows, codes, weights = self._labelled_rows(example, patch, key)
        anywhere = earlier.anywhere if earlier else self._rows_anywhere(example)
        return Lesson(painted, key, rows, patch.classes[codes], weights, anywhere)

    def _labelled_rows(
        self, example: Example, patch: Patch, key: bytes | None
    ) -> tuple[Array, Array, Array]:
        """Draw from each copy, so that each class has about as many rows."""
        n_copies = min(max(_COPIED_PIXELS // patch.cost, _LEAST_COPIES), _MOST_COPIES)
        n_copies = n_copies if self.augment else 1
        n_each = math.ceil(self.n_rows / n_copies / len(patch.classes))
        labelled = np.flatnonzero(example.codes != UNLABELLED)
        of_class = [
            labelled[example.codes.take(labelled) == code]
            for code in range(len(patch.classes))
        ]
        # The copies follow from the patch alone, so that their features are found again.
        seed = int.from_bytes((key or b"")[:4])
        copy_rng, samples = np.random.default_rng(seed), []
        for copy in range(n_copies):
            stop_if_asked(self.should_stop)
            drawn = [self.rng.permutation(own)[:n_each] for own in of_class]
            y, x = np.divmod(np.concatenate(drawn), example.codes.shape[1])
            n_drawn = np.array([len(own) for own in drawn])
            weights = np.repeat(patch.counts / n_drawn / n_copies, n_drawn)
            weights *= novelty_in(example.codes, y, x)
            changed = example.changed(seed, copy, copy_rng)
            samples.append(changed.sample(features_at, *changed.moved(y, x), weights))
        rows, codes, weights, _ = map(np.concatenate, zip(*samples, strict=True))
        return rows, codes, weights

    def _rows_anywhere(self, example: Example) -> Array:
        pixels, weights = example.anywhere(self.n_rows // 3, self.rng)
        y, x = np.divmod(pixels, example.codes.shape[1])
        return example.sample(features_at, y, x, weights).rows


class Table(NamedTuple):
    """The rows of several lessons, left where they are, and the weight of each."""

    parts: Sequence[Array]
    weights: Array

    @classmethod
    def anywhere(cls, lessons: Sequence[Lesson]) -> Self:
        """Return the unlabelled rows, weighted by the area that each stands for."""
        sizes = np.array([len(x.anywhere) for x in lessons])
        areas = np.array([x.painted.patch.n_pixels for x in lessons])
        weights = np.repeat(areas / sizes.clip(min=1), sizes)
        return cls([x.anywhere for x in lessons], weights)

    def draw(self, n_rows: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """Return up to n distinct rows, their indices, and weights that stand for all."""
        if len(self.weights) <= n_rows:
            return (
                np.concatenate(self.parts),
                np.arange(len(self.weights)),
                self.weights,
            )
        chosen, times = np.unique(
            draw_rows(self.weights, n_rows, rng), return_counts=True
        )
        starts = np.cumsum([0, *map(len, self.parts)])
        of_part = np.split(chosen, chosen.searchsorted(starts[1:-1]))
        rows = [
            part[own - start]
            for part, own, start in zip(self.parts, of_part, starts[:-1], strict=True)
        ]
        return np.concatenate(rows), chosen, times.astype(float)
