"""From an image's bands to a few channels in which distance means unlikeness.

Each band is centred and scaled by its own spread, and its far values are drawn in, so
that neither units nor outliers matter. Bands that say the same then count little more
than one of them would, and what is mostly noise counts less than what forms areas.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from sklearn_segclass._core.typing import Array
from sklearn_segclass.grid.windows import strips_of, whole
from sklearn_segclass.io import Samples

N_PAIRS = 2048  # of neighbouring pixels, from which the mixing is learnt
_OUTLIERS = 0.002  # the share at each end of a band's range that sets no scale
_LIMIT = 100  # spreads from the centre
_FAINT = 0.01  # of the largest variance; below it, a component is not raised further
_LEAST_SIGNAL = 0.02  # the share of a component that is taken not to be noise
_FEW_CHANNELS, _MOST_CHANNELS = 8, 32
_VALUES_AT_ONCE = 2**17


class Mixing(NamedTuple):
    """How one image's channels are made. Their variances add up to about 1."""

    center: Array  # (n_bands,)
    spread: Array  # (n_bands,)
    matrix: Array  # (n_channels, n_bands)
    noise: float  # the median squared distance between neighbours, in the channels

    @classmethod
    def learn(cls, pairs: Array, weights: Array) -> Self:
        """Learn from (n_bands, 2, n) neighbouring pixels, and (n_bands,) weights."""
        if pairs.size == 0:
            pairs = np.zeros((len(weights), 2, 1))
        center, spread = _center_and_spread(pairs[:, 0])
        is_constant = spread == 0
        spread[is_constant] = np.where(center == 0, 1, abs(center))[is_constant]
        values = pairs.reshape(len(pairs), -1) - center[:, None]
        with np.errstate(over="ignore"):
            values = _drawn_in(values / spread[:, None])
        weights = weights / weights.max()
        values = (values - values.mean(axis=1, keepdims=True)) * weights[:, None]
        steps = np.subtract(*np.hsplit(values, 2))
        total = values @ values.T / values.shape[1]
        noise = steps @ steps.T / values.shape[1]
        # A band that is flat in the sample may yet show a small thing elsewhere.
        unseen = np.diag(_FAINT * is_constant * weights**2)
        axes = _scaled_axes(total + unseen, noise)
        variance = np.trace(axes @ total @ axes.T) or 1
        axes /= math.sqrt(variance)
        distances = ((axes @ steps) ** 2).sum(axis=0)
        matrix = (axes * weights).astype(np.float32)
        return cls(center, spread, matrix, float(np.median(distances)))

    def channels_of(self, samples: Samples) -> Array:
        """Return (n_channels, h, w) float32 values, which are 0 without data."""
        height, width, n_bands = samples.bands.shape
        # Deep samples keep their precision until their offset is gone.
        dtype = np.result_type(samples.bands.dtype, np.float32)
        center, spread = np.array([self.center, self.spread], dtype)[..., None, None]
        channels = np.empty((len(self.matrix), height, width), np.float32)
        for rows, _ in strips_of(whole((height, width)), _VALUES_AT_ONCE // n_bands):
            values = np.moveaxis(samples.bands[rows], 2, 0).astype(dtype, order="C")
            with np.errstate(invalid="ignore", over="ignore"):
                values -= center
                values /= spread
                channels[:, rows] = np.tensordot(self.matrix, _drawn_in(values), 1)
        if samples.missing is not None:
            channels[:, samples.missing] = 0
        return channels


def neighbouring_pixels(parts: Iterable[Samples], n_pairs: int) -> Array:
    """Return (n_bands, 2, n) values: up to `n_pairs` from each part that has data."""
    rng, found = np.random.default_rng(0), []
    for bands, missing, _ in parts:
        height, width = bands.shape[:2]
        places = np.arange(min(height * width, n_pairs))
        if missing is not None:
            places = np.flatnonzero(~missing)
            places = rng.choice(places, min(len(places), n_pairs), replace=False)
        elif height * width > n_pairs:
            places = rng.integers(height * width, size=n_pairs)
        y, x = np.divmod(places, width)
        is_down = places % 2
        next_y = np.minimum(y + is_down, height - 1)
        next_x = np.minimum(x + 1 - is_down, width - 1)
        if missing is not None:
            is_alone = missing[next_y, next_x]
            next_y[is_alone], next_x[is_alone] = y[is_alone], x[is_alone]
        found.append(bands[[y, next_y], [x, next_x]])
    pairs = np.concatenate(found, axis=1)
    return np.moveaxis(pairs, 2, 0).astype(float, order="C")


def _center_and_spread(pixels: Array) -> tuple[Array, Array]:
    """Return each band's median and standard deviation, of (n_bands, n) values."""
    ordered, n_pixels = np.sort(pixels), pixels.shape[1]
    n_outliers = math.ceil(_OUTLIERS * (n_pixels - 1))
    center = ordered[:, n_pixels // 2]
    low, high = ordered[:, [n_outliers]], ordered[:, [-1 - n_outliers]]
    offsets = np.where(low < high, ordered.clip(low, high), ordered) - center[:, None]
    largest = abs(offsets).max(axis=1)  # whose square might overflow
    shares = offsets / np.where(largest == 0, 1, largest)[:, None]
    return center, shares.std(axis=1) * largest


def _drawn_in(values: Array) -> Array:
    """Change standardised values in place, so that far ones grow by their root."""
    values.clip(-_LIMIT, _LIMIT, out=values)
    divisor = np.abs(values)
    divisor += 2
    values /= np.sqrt(divisor, out=divisor)
    return values


def _scaled_axes(total: Array, noise: Array) -> Array:
    """Return (n_channels, n_bands) axes, from two (n_bands, n_bands) covariances.

    They are the principal axes of what neighbours share, whitened by half.
    """
    signals, axes = np.linalg.eigh(total - (1 - _LEAST_SIGNAL) * noise)
    signals, axes = signals[::-1].clip(0), axes.T[::-1]
    variances = ((axes @ total) * axes).sum(axis=1)
    is_kept = variances > 1e-9 * variances.max()  # as grey in RGB has only one
    is_kept[_FEW_CHANNELS:] &= signals[_FEW_CHANNELS:] > _FAINT / 2 * signals[0]
    is_kept[_MOST_CHANNELS:] = False
    signals, variances = signals[is_kept], variances[is_kept]
    shares = (signals / variances).clip(_LEAST_SIGNAL)
    gains = np.sqrt(shares) / (variances / variances.max() + _FAINT) ** 0.25
    return np.asarray(gains[:, None] * axes[is_kept])
