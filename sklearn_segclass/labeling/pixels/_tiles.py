"""What a pixel labeler has learnt, applied to an image tile by tile."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.features._backbone import Backbone
from sklearn_segclass.features._bands import Channels
from sklearn_segclass.features._exposure import Exposure
from sklearn_segclass.features._filter_bank import FilterBank
from sklearn_segclass.features._pixels import GRID, PixelFeatures, reach_of
from sklearn_segclass.features._spread import measure_spread
from sklearn_segclass.features._view import View, missing_in, shape_at
from sklearn_segclass.grid.resampling import Resampling
from sklearn_segclass.grid.windows import grown, tiles_of, whole, within
from sklearn_segclass.io.rasters._samples import OpenImage
from sklearn_segclass.labeling.pixels._scores import (
    best_classes,
    classifier_scores,
    network_scores,
)
from sklearn_segclass.labeling.pixels._second_pass import REACH, revise
from sklearn_segclass.neural._pixel_network import PixelNetwork

_MOST_GROWTH = (
    3  # of a tile's side, in an image whose pixels are finer than the model's
)


class Tile(NamedTuple):
    """The answer for one window of an image.

    Attributes
    ----------
    window : (slice, slice)
        Its rows and columns in the image.
    codes : ndarray of shape (h, w)
        Indices into ``classes_``, in the smallest unsigned type.
    missing : bool ndarray of shape (h, w) or None
        The pixels without data, if there are any. Their codes mean nothing.
    probabilities : float32 ndarray of shape (h, w, n_classes) or None
        If they were asked for. They are 0 for missing pixels.
    """

    window: Window
    codes: Array
    missing: Array | None
    probabilities: Array | None


class PixelModel(NamedTuple):
    """The fitted attributes of a `PixelLabeler`, which describes them."""

    filter_bank: FilterBank
    backbone: Backbone | None
    classifier: Any
    coefs: list[Array]
    mean: Array
    scale: Array
    class_offsets: Array
    second_pass: list[Array]
    exposure: Sequence[Array] = ()
    pixel_size: Array | None = None

    def scores(self, channels: Channels, window: Window) -> Array:
        """Return the first pass's (n_classes, h, w) scores in a window."""
        features = PixelFeatures.of(channels, window, self.filter_bank, self.backbone)
        if self.classifier is None:
            return network_scores(PixelNetwork(*self.coefs), features)
        return classifier_scores(self.classifier, self.mean, self.scale, features)

    def view(self, image: OpenImage, result_shape: tuple[int, int]) -> View:
        """Bring an image to the levels and the pixel size of the training images."""
        levels = None
        if self.exposure:
            spread = measure_spread(image, len(self.filter_bank.mean_))
            levels = spread and Exposure(*self.exposure).levels(spread)
        read = partial(self.filter_bank.read, image, levels=levels)
        return View(image, read, shape_at(image, self.pixel_size), result_shape)

    def tile_tasks(
        self,
        view: View,
        side: int,
        probabilities: bool,
        whole_up_to: float,
        wanted: Window | None,
    ) -> Iterator[Callable[[], Tile]]:
        """Read each tile with its margin, and bind it into a task.

        Bound in, it is not scattered by Dask, which would lose it with a worker.
        """
        margin = reach_of(self.filter_bank, self.backbone) + self._second_reach()
        sides = []
        for n_pixels, n_seen in zip(view.result_shape, view.shape, strict=True):
            length = max(round(side * min(n_pixels / n_seen, _MOST_GROWTH)), 1)
            is_whole = max(n_seen, n_pixels / _MOST_GROWTH) <= whole_up_to
            sides.append(n_pixels if is_whole else length)
        for window in tiles_of(whole(view.result_shape), *sides):
            if wanted and not all(
                a.start < (b.stop or np.inf) and (b.start or 0) < a.stop
                for a, b in zip(window, wanted, strict=True)
            ):
                continue
            outer = grown(view.to_result.needs(window), margin, view.shape, GRID)
            channels = view.read(outer)
            missing = channels.missing
            if view.is_resampled:
                missing = missing_in(view.image, window, view.result_shape)
            elif missing is not None:
                missing = missing[within(window, outer)]
                missing = missing.copy() if missing.any() else None
            piece = _Piece(channels, outer, view.to_result, window, missing)
            yield partial(self._label, piece, probabilities)

    def _second_reach(self) -> int:
        return REACH if self.second_pass else 0

    def _label(self, piece: "_Piece", probabilities: bool) -> Tile:
        channels, outer, to_result, window, missing = piece
        inner = within(to_result.needs(window), outer)
        scored = grown(inner, self._second_reach(), channels.values.shape[1:], GRID)
        scores = self.scores(channels, scored)
        if self.second_pass:
            scores = revise(scores, *self.second_pass)
        scores += self.class_offsets[:, None, None]
        own = within(inner, scored)
        if to_result.old != to_result.new:
            scores = to_result.apply(scores[:, *own], window)
            own = whole(scores.shape[1:])
        shares = None
        if probabilities:
            shares = np.moveaxis(softmax(scores[:, *own], axis=0), 0, -1).copy()
            if missing is not None:
                shares[missing] = 0
        return Tile(window, best_classes(scores)[own].copy(), missing, shares)


class _Piece(NamedTuple):
    """What was read for one tile."""

    channels: Channels
    outer: Window  # where they lie on the model's grid
    to_result: Resampling
    window: Window  # the tile, on the user's grid
    missing: Array | None  # of its pixels
