"""The rows that the strokes on each patch give, kept from one fit to the next."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.typing import Array
from sklearn_segclass.labeling.pixels._copies import N_TURNS
from sklearn_segclass.labeling.pixels._examples import FramedPatch, features_at
from sklearn_segclass.labeling.pixels._looking import Look
from sklearn_segclass.labeling.pixels._stopping import ShouldStop, stop_if_asked
from sklearn_segclass.labeling.pixels._survey import Patch
from sklearn_segclass.labeling.pixels._visits import codes_of, read_patch, window_of
from sklearn_segclass.labeling.pixels._weights import UNLABELLED, novelty
from sklearn_segclass.neural import draw_rows

_COPIED_PIXELS, _LEAST_COPIES = 2**20, 2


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


class StrokeRows(NamedTuple):
    """The training rows of one painted patch.

    Attributes
    ----------
    painted : Painted
    key : bytes
        Stands for the patch's features.
    number : int
        Its place among the patches when it was first painted, which picks its copies.
    rows : ndarray of shape (n, n_features)
        Of labelled pixels, in several copies of the patch.
    classes, weights : ndarray of shape (n,)
    anywhere : ndarray of shape (m, n_features)
        The rows of pixels from all over it.
    """

    painted: Painted
    key: bytes | None
    number: int
    rows: Array
    classes: Array
    weights: Array
    anywhere: Array


class RowSampler(NamedTuple):
    """Draws the rows of each painted patch, in one fit.

    Attributes
    ----------
    n_rows : int
        About how many labelled rows a patch gives.
    augment : bool
    seed : int
        Of the fresh fit, whose copies are made again: the cache has their features.
    rng : Generator
    should_stop : callable or None
    """

    n_rows: int
    augment: bool
    seed: int
    rng: np.random.Generator
    should_stop: ShouldStop | None

    def rows_of(
        self, painted: Painted, number: int, look: Look, earlier: StrokeRows | None
    ) -> StrokeRows:
        """Return a patch's `earlier` rows if those still hold, or else new ones."""
        patch = painted.patch
        key = look.key(window_of(patch, look))
        if earlier is not None and earlier.key == key:
            is_as_large = len(earlier.painted.pixels) == len(painted.pixels)
            if is_as_large and painted.includes(earlier.painted):
                return earlier
            number, anywhere = earlier.number, earlier.anywhere
        else:
            anywhere = None
        framed = read_patch(patch, look, codes_of(*painted, patch.classes))
        rows, codes, weights = self._labelled_rows(framed, patch, number)
        if anywhere is None:
            anywhere = self._rows_anywhere(framed)
        classes = patch.classes[codes]
        return StrokeRows(painted, key, number, rows, classes, weights, anywhere)

    def _labelled_rows(
        self, framed: FramedPatch, patch: Patch, number: int
    ) -> tuple[Array, Array, Array]:
        """Draw from each copy, so that each class has about as many rows."""
        n_copies = min(max(_COPIED_PIXELS // patch.cost, _LEAST_COPIES), N_TURNS)
        n_copies = n_copies if self.augment else 1
        n_each = math.ceil(self.n_rows / n_copies / len(patch.classes))
        n_drawn = patch.counts.clip(max=n_each)
        labelled = np.flatnonzero(framed.codes != UNLABELLED)
        codes = framed.codes.take(labelled)
        of_class = [labelled[codes == code] for code in range(len(patch.classes))]
        samples = []
        for copy in range(n_copies):
            stop_if_asked(self.should_stop)
            drawn = map(partial(self.rng.choice, replace=False), of_class, n_drawn)
            y, x = np.divmod(np.concatenate(list(drawn)), framed.codes.shape[1])
            weights = np.repeat(patch.counts / n_drawn / n_copies, n_drawn)
            weights *= novelty(framed.codes, y, x)
            seed = np.random.SeedSequence(
                self.seed, spawn_key=[N_TURNS * number + copy]
            )
            changed = framed.changed(number, copy, np.random.default_rng(seed))
            samples.append(changed.sample(features_at, *changed.moved(y, x), weights))
        rows, codes, weights, _ = map(np.concatenate, zip(*samples, strict=True))
        return rows, codes, weights

    def _rows_anywhere(self, framed: FramedPatch) -> Array:
        pixels, weights = framed.anywhere(self.n_rows // 3, self.rng)
        y, x = np.divmod(pixels, framed.codes.shape[1])
        return framed.sample(features_at, y, x, weights).rows


def draw_labelled(
    patches: Sequence[StrokeRows], classes: Array, n_rows: int, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """Return up to n rows, their codes, and weights that make the classes equal."""
    codes = classes.searchsorted(np.concatenate([x.classes for x in patches]))
    weights = np.concatenate([x.weights for x in patches])
    weights /= np.bincount(codes, weights)[codes]
    rows, chosen, weights = _draw([x.rows for x in patches], weights, n_rows, rng)
    return rows, codes[chosen], weights


def draw_anywhere(
    patches: Sequence[StrokeRows], n_rows: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Return up to n unlabelled rows, and weights for the areas that they stand for."""
    sizes = np.array([len(x.anywhere) for x in patches])
    areas = np.array([x.painted.patch.n_pixels for x in patches])
    weights = np.repeat(areas / sizes.clip(min=1), sizes)
    rows, _, weights = _draw([x.anywhere for x in patches], weights, n_rows, rng)
    return rows, weights


def _draw(
    parts: list[Array], weights: Array, n_rows: int, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """Return up to n rows of all parts, their indices, and weights to stand for all."""
    if len(weights) <= n_rows:
        return np.concatenate(parts), np.arange(len(weights)), weights
    chosen, times = np.unique(draw_rows(weights, n_rows, rng), return_counts=True)
    starts = np.cumsum([0, *map(len, parts[:-1])])
    of_part = np.split(chosen, chosen.searchsorted(starts[1:]))
    rows = [
        x[own - start] for x, own, start in zip(parts, of_part, starts, strict=True)
    ]
    return np.concatenate(rows), chosen, times.astype(float)
