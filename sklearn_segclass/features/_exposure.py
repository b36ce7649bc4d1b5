"""Bringing images of any exposure, offset and bit depth to the same levels.

Each band is stretched from its darkest to its brightest parts. That alone would blow
the noise of a blank field up into objects. So the training images also say how far
their parts stand out from the noise, and an image that falls short is stretched less.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from sklearn_segclass._core.typing import Array

_TAIL = 0.005  # the share of the cells at either end that sets no level
STANDS_OUT, _BY_CHANCE = 4, 1e-4  # times the noise; and more cells than do by chance
_RIPPLE = 1.48  # from a median deviation to a standard one
_SPARSE = 0.03  # the share of the cells up to which those are lone objects
_LONE_LEVEL = 0.7  # the share of their light that lies below their level
_OBJECT_LEVEL, _MOST_GLARE = 0.85, 2  # a quantile of many, and how far past it is dust
_LEAST_CELLS = 3  # of a lone object; fewer are hot pixels
NOISE_RANGE = 5  # from the low to the high level of pure noise, in units of it
_BLANK, _NOT_BLANK = 7, 10  # contrasts, in the same units
_MOST_CONTRAST = 600
_DIMMEST = 0.2  # the least contrast, as a share of that in training
_ENOUGH = 0.5  # of it: an image with that much is not levelled by its lone objects
_MORE_PLAY = 0.1  # than the training images needed
_DEGREE, _MOST_CELLS = 4, 2**12  # of the polynomial for uneven light, and of its fit


class Levels(NamedTuple):
    """The (n_bands,) values that become 0, and the differences that become 1."""

    black: Array
    span: Array

    def apply(self, values: Array) -> Array:
        """Level (..., n_bands) values."""
        return (values - self.black) / self.span


class Spread(NamedTuple):
    """How one image's values lie. Each field is (n_bands,)."""

    low: Array
    middle: Array
    high: Array
    noise: Array
    contrast: Array  # the range without uneven light, as a multiple of the noise
    bulk_low: Array  # the same without lone objects, which may be specks of dust
    bulk_high: Array
    bulk_contrast: Array

    @classmethod
    def of(cls, cells: Array, places: Array, noise: Array) -> Self:
        """Measure (n, n_bands) cells, whose (n, 2) places run from -1 to 1."""
        detail = cells - uneven_light(cells, places)
        return cls(*np.array([*map(_spread_of, cells.T, detail.T, noise)], float).T)

    def blankness(self) -> Array:
        """Return how far each band holds only noise and uneven light, from 0 to 1."""
        return np.interp(self.contrast, [_BLANK, _NOT_BLANK], [1, 0])

    def with_noise(self, noise: Array) -> Self:
        """Return the same spread with another noise, and the contrast against that."""
        gain = np.divide(self.noise, noise, out=np.ones(len(noise)), where=noise > 0)
        return self._replace(noise=noise, contrast=gain * self.contrast)


class Exposure(NamedTuple):
    """What the training images were like. Each field is (n_bands,)."""

    contrast: Array
    rest: Array  # where the median lies, from 0 at the low level to 1 at the high one
    play: Array  # the share of the span by which levels slide to bring it there

    @classmethod
    def of(cls, spreads: Sequence[Spread], is_centred: bool) -> Self:
        """Describe the images; blank ones count only in a band that is never else.

        Images that are `is_centred` get the same median too. That suits a background
        which fills most of each, and not a mosaic of classes in changing shares.
        """
        columns = []
        for low, middle, high, _, contrast, *_ in np.array(spreads).transpose(2, 1, 0):
            telling = contrast >= min(_NOT_BLANK, contrast.max())
            span = np.where(high > low, high - low, np.inf)
            rests = ((middle - low) / span)[telling]
            rest = np.median(rests)
            usual = np.median(contrast[telling].clip(1, _MOST_CONTRAST))
            play = abs(rests - rest).max() + _MORE_PLAY if is_centred else 0
            columns.append((usual, rest, play))
        return cls(*np.array(columns, float).T)

    def levels(self, spread: Spread) -> Levels:
        """Return the levels of one image."""
        middle, noise = spread.middle, spread.noise
        is_bulk_enough = spread.bulk_contrast >= np.maximum(
            _ENOUGH * self.contrast, _NOT_BLANK
        )
        low = np.where(is_bulk_enough, spread.bulk_low, spread.low)
        high = np.where(is_bulk_enough, spread.bulk_high, spread.high)
        least = noise * self.contrast * _DIMMEST ** (1 - spread.blankness())
        span = np.maximum(high - low, least)
        span[span == 0] = np.maximum(abs(middle), 1)[span == 0]
        # The room that is left over goes where the training images had their objects.
        play = self.play * span
        black = (middle - self.rest * span).clip(high - span - play, low + play)
        return Levels(black, span)


def quantiles(values: Array, *shares: float) -> Array:
    """Do as `np.quantile` on the first axis, but by sorting, which is faster."""
    rising = np.sort(values.T).T
    places = np.multiply(shares, len(values) - 1)
    below = rising[places.astype(int)]
    steps = rising[np.ceil(places).astype(int)] - below
    return np.asarray(below + (steps.T * (places % 1)).T)


def uneven_light(cells: Array, places: Array) -> Array:
    """Return the smooth surface that fits each band of (n, n_bands) cells best."""
    down, across = np.ones((2, _DEGREE + 1, len(places)))
    for power in range(_DEGREE):
        down[power + 1] = down[power] * places[:, 0]
        across[power + 1] = across[power] * places[:, 1]
    i, j = np.nonzero(np.tri(_DEGREE + 1)[::-1])  # the powers that sum to no more
    terms = (down[i] * across[j]).T
    some = slice(None, None, len(cells) // _MOST_CELLS | 1)
    low, high = quantiles(cells[some], 0.05, 0.95)
    tamed = cells[some].clip(2 * low - high, 2 * high - low)  # against glare
    gram = terms[some].T @ terms[some]
    return terms @ np.linalg.lstsq(gram, terms[some].T @ tamed)[0]


def _spread_of(values: Array, detail: Array, noise: float) -> tuple[float, ...]:
    """Return the fields of `Spread` for one band's (n,) cells, and their detail."""
    detail = detail - quantiles(detail, 0.5)
    ripple = _RIPPLE * quantiles(abs(detail), 0.5)[0]
    limit = STANDS_OUT * max(noise, ripple)
    standing = abs(detail[abs(detail) > limit])
    is_sparse = len(standing) <= _SPARSE * len(detail)
    if not is_sparse:  # dust that glares would leave the objects no contrast
        is_kept = abs(detail) <= _MOST_GLARE * quantiles(standing, _OBJECT_LEVEL)
        values, detail = values[is_kept], detail[is_kept]
    low, middle, high = quantiles(values, _TAIL, 0.5, 1 - _TAIL)
    least, most = quantiles(detail, _TAIL, 1 - _TAIL)
    bulk = low, high, _contrast(most - least, noise) if low < high else 0
    if is_sparse:  # a lone cell is too small to reach those quantiles
        lone = [*_lone_cell(-detail, limit), *_lone_cell(detail, limit)]
        low, high = min([low, *values[lone]]), max([high, *values[lone]])
        least, most = min([least, *detail[lone]]), max([most, *detail[lone]])
    contrast = _contrast(most - least, noise) if low < high else 0
    return low, middle, high, noise, contrast, *bulk


def _contrast(extent: float, noise: float) -> float:
    if noise:
        return extent / noise
    return np.inf if extent else 0


def _lone_cell(heights: Array, limit: float) -> list[int]:
    """Return the index of a typical one of the (n,) heights above a limit, if any."""
    standing = np.flatnonzero(heights > limit)
    rising = standing[heights[standing].argsort()][int(_BY_CHANCE * len(heights)) :]
    if len(rising) < _LEAST_CELLS:
        return []
    light = np.cumsum(heights[rising] - limit)
    index = light.searchsorted(_LONE_LEVEL * light[-1])
    return [rising[min(index, len(rising) - _LEAST_CELLS)]]
