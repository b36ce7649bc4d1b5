"""What a pixel labeler has learnt, applied to an image tile by tile."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.features._backbone import Backbone
from sklearn_segclass.features._bands import Channels
from sklearn_segclass.features._filter_bank import FilterBank
from sklearn_segclass.features._pixels import GRID, PixelFeatures, reach_of
from sklearn_segclass.grid.windows import grown, tiles_of, whole, within
from sklearn_segclass.io import Source
from sklearn_segclass.labeling.pixels._scores import (
    best_classes,
    classifier_scores,
    network_scores,
)
from sklearn_segclass.labeling.pixels._second_pass import REACH, revise
from sklearn_segclass.neural._pixel_network import PixelNetwork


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

    def scores(self, channels: Channels, window: Window) -> Array:
        """Return the first pass's (n_classes, h, w) scores in a window."""
        features = PixelFeatures.of(channels, window, self.filter_bank, self.backbone)
        if self.classifier is None:
            return network_scores(PixelNetwork(*self.coefs), features)
        return classifier_scores(self.classifier, self.mean, self.scale, features)

    def tile_tasks(
        self, source: Source, side: int, probabilities: bool, whole_up_to: float = 0
    ) -> Iterator[Callable[[], Tile]]:
        """Read each tile with its margin, and bind it into a task.

        Bound in, it is not scattered by Dask, which would lose it with a worker.
        """
        margin = reach_of(self.filter_bank, self.backbone) + self._second_reach()
        with source.open() as image:
            self.filter_bank.check_scale(source, image)
            sides = (n if n <= whole_up_to else side for n in image.shape)
            for window in tiles_of(whole(image.shape), *sides):
                outer = grown(window, margin, image.shape, GRID)
                channels = self.filter_bank.read(image, outer)
                yield partial(self._label, channels, window, outer, probabilities)

    def _second_reach(self) -> int:
        return REACH if self.second_pass else 0

    def _label(
        self, channels: Channels, window: Window, outer: Window, probabilities: bool
    ) -> Tile:
        """Label a window, given the channels of `outer`."""
        inner = within(window, outer)
        scored = grown(inner, self._second_reach(), channels.values.shape[1:], GRID)
        scores = self.scores(channels, scored)
        if self.second_pass:
            scores = revise(scores, *self.second_pass)
        scores += self.class_offsets[:, None, None]
        own = within(inner, scored)
        missing = None
        if channels.missing is not None and channels.missing[inner].any():
            missing = channels.missing[inner].copy()
        shares = None
        if probabilities:
            shares = np.moveaxis(softmax(scores[:, *own], axis=0), 0, -1).copy()
            if missing is not None:
                shares[missing] = 0
        return Tile(window, best_classes(scores)[own].copy(), missing, shares)
