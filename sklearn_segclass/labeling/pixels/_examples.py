"""From a labelled patch to rows of a table, and from many of those to one sample."""

import dataclasses
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.grid.resampling import Resampling
from sklearn_segclass.grid.windows import whole
from sklearn_segclass.labeling.pixels._copies import Change
from sklearn_segclass.labeling.pixels._looking import Piece
from sklearn_segclass.labeling.pixels._weights import UNLABELLED, novelty
from sklearn_segclass.neural import draw_rows

# Gives the rows of the pixels (y, x) in the window of one of a piece's planes.
Describe = Callable[[Piece, int, Window, Array, Array], Array]

_LEAST_SHARE = 0.002  # of the weight; a class with less would hardly ever be drawn


class Sample(NamedTuple):
    """Pixels to train on. Those that are `UNLABELLED` have no weight."""

    rows: Array  # (n, n_features)
    codes: Array
    weights: Array
    emphasis: Array  # the part of each weight that is due to outlines and gaps


class FramedPatch(NamedTuple):
    """A patch with its margin.

    Attributes
    ----------
    piece : Piece
        Its pixels, on the model's grid.
    z : int
        Its plane in that.
    shape : (int, int)
        Its size on that grid.
    codes : ndarray of shape (h, w)
        Its classes, on the grid of the mask.
    emphasis : ndarray of shape (h, w) or None
        How much each pixel counts. Scribbles have none.
    """

    piece: Piece
    z: int
    shape: tuple[int, ...]
    codes: Array
    emphasis: Array | None

    def changed(self, patch: int, copy: int, rng: np.random.Generator) -> Self:
        """Return a turned copy of other brightness, or itself as copy number 0."""
        if not copy:
            return self
        describer, exposure = self.piece.optics.describer, self.piece.optics.exposure
        # The patches take the turns in different orders.
        turn = 0 if describer.is_directed else copy * (2 * patch + 1)
        n_channels = len(describer.bank.components_)
        change = Change.draw(turn, n_channels, exposure is not None, rng)
        return self._replace(
            piece=dataclasses.replace(self.piece, change=change),
            shape=change.turn.shape(self.shape),
            codes=change.turned(self.codes),
            emphasis=None if self.emphasis is None else change.turned(self.emphasis),
        )

    def moved(self, y: Array, x: Array) -> tuple[Array, Array]:
        """Return where n pixels of the patch as it was have come to lie."""
        if self.piece.change is None:
            return y, x
        transposes, reverses_rows, reverses_columns = self.piece.change.turn
        y, x = (x, y) if transposes else (y, x)
        height, width = self.codes.shape
        y = height - 1 - y if reverses_rows else y
        x = width - 1 - x if reverses_columns else x
        return y, x

    def draw(
        self,
        describe: Describe,
        rates: Array,
        n_unlabelled: int,
        rng: np.random.Generator,
    ) -> Sample:
        """Draw labelled pixels at their classes' `rates`, and some from anywhere."""
        draw = partial(self._draw, describe, rates, n_unlabelled, rng)
        if self.piece.optics.is_live:  # the strokes will not be the same again
            return draw()
        labels = self.z, self.codes, self.emphasis is None
        inputs = describe, rates, n_unlabelled, rng.bit_generator.state
        return self.piece.remember(draw, "rows", labels, inputs)

    def _draw(
        self,
        describe: Describe,
        rates: Array,
        n_unlabelled: int,
        rng: np.random.Generator,
    ) -> Sample:
        flat = self.codes.ravel()
        drawn = [
            self._draw_among(np.flatnonzero(flat == code), rate, rng)
            for code, rate in enumerate(rates)
        ]
        drawn.append(self.anywhere(n_unlabelled, rng))
        pixels, weights = map(np.concatenate, zip(*drawn, strict=True))
        return self.sample(describe, *np.divmod(pixels, self.codes.shape[1]), weights)

    def anywhere(self, n_pixels: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Draw among the pixels that hold data; return flat indices, and no weights."""
        pixels = rng.integers(self.codes.size, size=n_pixels)
        missing = self.piece.slab.plane(self.z).missing
        if n_pixels and missing is not None:
            places = self._on_model_grid(*np.divmod(pixels, self.codes.shape[1]))
            pixels = pixels[~missing[places]]
        return pixels, np.zeros(len(pixels))

    def sample(self, describe: Describe, y: Array, x: Array, weights: Array) -> Sample:
        """Describe n pixels. Those without weight count as unlabelled."""
        order = (y * self.codes.shape[1] + x).argsort(kind="stable")
        y, x, weights = y[order], x[order], weights[order]
        codes = np.where(weights > 0, self.codes[y, x], UNLABELLED)
        emphasis = np.ones(len(y)) if self.emphasis is None else self.emphasis[y, x]
        places = self._on_model_grid(y, x)
        rows = describe(self.piece, self.z, whole(self.shape), *places)
        return Sample(rows, codes, weights, emphasis)

    def _on_model_grid(self, y: Array, x: Array) -> tuple[Array, ...]:
        return Resampling(self.codes.shape, self.shape).nearest(y, x)

    def _draw_among(
        self, pixels: Array, rate: float, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """Draw a share of (n,) flat indices; return distinct ones, and weights."""
        n_drawn = min(int(np.ceil(rate * len(pixels))), len(pixels))
        if self.emphasis is None:
            chosen = pixels[rng.choice(len(pixels), n_drawn, False, shuffle=False)]
            is_chosen = np.zeros(self.codes.shape, np.int32)
            is_chosen.flat[chosen] = 1
            return chosen, novelty(is_chosen, *np.divmod(chosen, self.codes.shape[1]))
        emphasis = self.emphasis.take(pixels)
        if n_drawn == len(pixels) or (emphasis == 1).all():
            chosen = rng.choice(len(pixels), n_drawn, False, shuffle=False)
            return pixels[chosen], emphasis[chosen].astype(float)
        chosen, times = np.unique(draw_rows(emphasis, n_drawn, rng), return_counts=True)
        return pixels[chosen], times * emphasis.mean()


def features_at(piece: Piece, z: int, window: Window, y: Array, x: Array) -> Array:
    """Return the (n, n_features) inputs of the first pass."""
    return piece.features(z, window).at(y, x)


def pool(samples: Iterable[Sample], most_rows: int, shares: Array) -> Sample:
    """Join samples, and give the classes about these (n_classes,) shares.

    Each share grows by its class's mean emphasis, or small objects would shrink.
    """
    rows, codes, weights, emphasis = _joined(samples, most_rows)
    labelled = codes != UNLABELLED
    totals = np.bincount(codes[labelled], weights[labelled])
    plain_totals = np.bincount(codes[labelled], (weights / emphasis)[labelled])
    shares = shares * (totals / plain_totals)
    shares = shares.clip(min=_LEAST_SHARE * shares.sum())
    weights *= (shares / totals)[codes]
    return Sample(rows, codes, weights / weights[labelled].mean(), emphasis)


def _joined(samples: Iterable[Sample], most_rows: int) -> Sample:
    """Copy each sample's rows into one table as it comes, so none is held twice."""
    n_rows = 0
    others: list[list[Array]] = []
    for rows, *columns in samples:
        if not others:
            table = np.empty((most_rows, rows.shape[1]), np.float32)
        table[n_rows : n_rows + len(rows)] = rows
        n_rows += len(rows)
        others.append(columns)
    return Sample(table[:n_rows], *map(np.concatenate, zip(*others, strict=True)))
