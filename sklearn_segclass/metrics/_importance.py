"""How much a model's score rests on each band."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.metrics import check_scoring

from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass._core.validation import check_count
from sklearn_segclass.grid.windows import whole
from sklearn_segclass.image import TimeSeries
from sklearn_segclass.io import Source
from sklearn_segclass.io.rasters import Raster, Turn, check_whole
from sklearn_segclass.metrics._scorer import batch_as_read

# Multiples of these shares of Z, Y and X fill a torus evenly, however few they are.
_STEPS = np.array([0.5**0.5, 0.7548777, 0.5698403])
_DESCRIPTION = (
    "shape", "layout", "dtype", "alpha", "alpha_band", "palette", "has_lookup_table",
    "full_scale", "white_is_zero", "is_keyed", "no_data", "place", "pixel_size",
    "band_names", "calibration", "is_calibrated",
)  # fmt: skip


def band_importance(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    scoring: Callable[..., float] | None = None,
    n_repeats: int = 3,
) -> dict[Any, float]:
    """Return how far a fitted model's score falls when each band is put out of place.

    This is permutation importance [1]_ for images. One band at a time is shifted far
    against the others, wrapping around the edges. It keeps its values and its texture,
    but says nothing of the pixel any more. Bands that can stand in for each other may
    each seem unimportant.

    The images are held in memory, and predicted `n_repeats` times for each band.

    Parameters
    ----------
    model : estimator
        Any labeler or segmenter, or a fitted search.
    X : sequence of images
        Each should show several classes, as a band is shifted within its own image.
    y : sequence or None, default=None
        Their masks, best ones that the model has not seen.
    scoring : scorer or None, default=None
        Such as ``mean_iou_scorer``. None means the model's own ``score``.
    n_repeats : int, default=3
        The number of shifts, whose scores are averaged.

    Returns
    -------
    dict
        The loss of score for each band that the model reads, by its name or, if the
        bands have none, by its place in the image, from 0.

    References
    ----------
    .. [1] L. Breiman, "Random forests", Machine Learning 45(1), 2001.

    Examples
    --------
    >>> import numpy as np
    >>> from skimage.data import coins
    >>> from sklearn_segclass import PixelLabeler
    >>> from sklearn_segclass.metrics import band_importance
    >>> image, mask = np.dstack([np.flip(coins()), coins(), coins() * 0]), coins() > 120
    >>> model = PixelLabeler(backbone=None, max_samples=5000).fit([image], [mask])
    >>> losses = band_importance(model, [image], [mask])
    >>> max(losses, key=losses.get)
    1
    """
    check_count(n_repeats, "n_repeats")
    scorer = check_scoring(model, scoring)
    batch = batch_as_read(model, X)
    images = [_HeldImage(source) for source in batch.sources]
    names = images[0].names
    for image in images:
        if len(image.names) != len(names):
            raise ValueError(
                f"{image.source.name} has {len(image.names)} bands, but "
                f"{images[0].source.name} has {len(names)}."
            )

    def score(band: int, n_steps: int) -> float:
        shifted = [image.shifted(band, n_steps) for image in images]
        return float(scorer(model, batch.grouped(shifted, TimeSeries), y))

    intact = score(0, n_steps=0)
    return {
        name: float(np.mean([intact - score(band, 1 + i) for i in range(n_repeats)]))
        for band, name in enumerate(names)
    }


class _HeldImage:
    """An image's stored values, and all that its file says of them."""

    def __init__(self, source: Source) -> None:
        with source.open() as image:
            raster, window = image.raster, whole(image.raster.shape[:-1])
            if raster.palette is not None and not raster.has_lookup_table:
                raise ValueError(f"{source.name} has a palette, and not bands.")
            check_whole(
                image.shape, source.name, image.n_samples * image.dtype.itemsize
            )
            self.source, self.turn = source, image.turn
            self.indices = image.band_indices
            self.names = image.band_names or image.band_indices
            self.description = {name: getattr(raster, name) for name in _DESCRIPTION}
            self.values = np.array(raster.read(window))
            self.masked = raster.read_missing(window)
            missing = image.read().missing
        self.has_data = np.ones(self.values.shape[:-1], bool)
        if missing is not None:
            self.has_data = ~self.turn.undone().apply(missing)

    def shifted(self, band: int, n_steps: int) -> Source:
        """Return the image with one band moved. What holds no data stays in place."""
        values = self.values[..., self.indices[band]]
        shares = n_steps * _STEPS[-values.ndim :] % 1
        shift = np.rint(shares * values.shape).astype(int)
        axes = tuple(range(values.ndim))
        moved = np.roll(values, shift, axes)
        is_known = np.roll(self.has_data, shift, axes)
        moved[self.has_data & ~is_known] = moved[is_known & ~self.has_data]
        moved[~self.has_data] = values[~self.has_data]
        return replace(self.source, data=_WithBand(self, self.indices[band], moved))


class _WithBand(Raster):
    """A held image in which one sample has other values."""

    def __init__(self, image: _HeldImage, index: int, band: Array) -> None:
        vars(self).update(image.description)
        self._values, self._masked, self._turn = image.values, image.masked, image.turn
        self._index, self._band = index, band

    def read(self, window: Window) -> Array:
        values = self._values[window].copy()
        values[..., self._index] = self._band[window]
        return values

    def read_missing(self, window: Window) -> Array | None:
        return None if self._masked is None else self._masked[window]

    def turn(self) -> Turn:
        return self._turn
