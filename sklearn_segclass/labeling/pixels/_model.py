"""What a pixel labeler has learnt, and the scores that it gives to planes."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.features import Backbone, Exposure, FilterBank, PixelDescriber
from sklearn_segclass.grid.stacks import mix_planes, planes_reached
from sklearn_segclass.grid.windows import shape_of
from sklearn_segclass.image import Cache
from sklearn_segclass.labeling.pixels._looking import Optics, Piece
from sklearn_segclass.labeling.pixels._scores import classifier_scores, network_scores
from sklearn_segclass.labeling.pixels._second_pass import (
    NEARBY,
    revise,
    second_pass_shapes,
)
from sklearn_segclass.neural import PixelNetwork

# Without a second pass, the scores of planes that lie so few pixels apart are blended.
_CLOSE_PLANES, _SMOOTHING = 1.5, np.array([[0.3, 0.4, 0.3]])


class PixelModel(NamedTuple):
    """The fitted attributes of a `PixelLabeler`, which describes them."""

    filter_bank: FilterBank
    backbone: Backbone | None
    plane_step: float | None
    is_directed: bool
    exposure: Sequence[Array]
    pixel_size: Array | None
    classifier: Any
    coefs: list[Array]
    mean: Array
    scale: Array
    class_offsets: Array
    second_pass: list[Array]

    @property
    def describer(self) -> PixelDescriber:
        """What gives the features."""
        return PixelDescriber(
            self.filter_bank, self.backbone, self.plane_step, self.is_directed
        )

    def optics(self, cache: Cache | None, is_live: bool) -> Optics:
        """Return the way in which it sees images."""
        exposure = Exposure(*self.exposure) if self.exposure else None
        return Optics(self.describer, exposure, self.pixel_size, cache, is_live)

    def is_whole(self, n_classes: int) -> bool:
        """Tell whether the parts fit together, and lead to so many classes."""
        if self.classifier is None:
            network, n_detail = PixelNetwork(*self.coefs), self.describer.n_detail
            has_head = network.fits(n_detail, len(self.mean), n_classes)
        else:
            has_head = len(self.classifier.classes_) == n_classes
        layers = second_pass_shapes(n_classes, self.plane_step is not None)
        per_band = [self.filter_bank.mean_.shape] * len(Exposure._fields)
        size = self.pixel_size
        return (
            has_head
            and [layer.shape for layer in self.second_pass] in ([], layers)
            and [part.shape for part in self.exposure] in ([], per_band)
            and (size is None or (len(size) == 2 and size.min() > 0))
        )

    def depth(self, step: float) -> int:
        """Return how many planes on either side bear on a plane's final scores."""
        taps = self._taps()
        return 0 if taps is None else planes_reached(taps.shape[1] // 2, step)

    def layers(self, piece: Piece, planes: range, window: Window) -> Iterator[Array]:
        """Yield each plane's first scores and then their means across planes, if any.

        They are of shape (n_layers, n_classes, h, w).
        """
        taps, scored = self._taps(), piece.slab.own
        if taps is None:
            yield from (self._first_scores(piece, z, window)[None] for z in planes)
            return
        shape = len(self.class_offsets), len(scored), *shape_of(window)
        scores = np.empty(shape, np.float32)
        for index, z in enumerate(scored):
            scores[:, index] = self._first_scores(piece, z, window)
        for index in map(scored.index, planes):
            means = mix_planes(scores, index, taps, piece.slab.step)
            yield np.concatenate([scores[None, :, index], means])

    def scores(self, piece: Piece, planes: range, window: Window) -> Iterator[Array]:
        """Yield the final (n_classes, h, w) scores in a window of each plane."""
        for layers in self.layers(piece, planes, window):
            scores = (
                revise(layers, *self.second_pass) if self.second_pass else layers[-1]
            )
            scores += self.class_offsets[:, None, None]
            yield scores

    def _first_scores(self, piece: Piece, z: int, window: Window) -> Array:
        features = piece.features(z, window)
        if self.classifier is None:
            return network_scores(PixelNetwork(*self.coefs), features)
        return classifier_scores(self.classifier, self.mean, self.scale, features)

    def _taps(self) -> Array | None:
        """Return the (k, n) taps that mix scores across planes, if any do."""
        if self.plane_step is None:
            return None
        if self.second_pass:
            return NEARBY
        return _SMOOTHING if self.plane_step <= _CLOSE_PLANES else None
