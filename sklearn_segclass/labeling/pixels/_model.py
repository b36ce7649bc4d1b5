"""What a pixel labeler has learnt, and the scores that it gives to planes."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.features._backbone import Backbone
from sklearn_segclass.features._exposure import Exposure
from sklearn_segclass.features._filter_bank import FilterBank
from sklearn_segclass.features._pixels import PixelDescriber
from sklearn_segclass.grid.windows import shape_of
from sklearn_segclass.image import Cache
from sklearn_segclass.labeling.pixels._looking import Optics, Piece
from sklearn_segclass.labeling.pixels._scores import classifier_scores, network_scores
from sklearn_segclass.labeling.pixels._second_pass import (
    layers_of,
    planes_nearby,
    revise,
    second_pass_shapes,
)
from sklearn_segclass.neural._pixel_network import PixelNetwork


class PixelModel(NamedTuple):
    """The fitted attributes of a `PixelLabeler`, which describes them."""

    filter_bank: FilterBank
    backbone: Backbone | None
    plane_step: float | None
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
        return PixelDescriber(self.filter_bank, self.backbone, self.plane_step)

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

    def layer_depth(self, step: float) -> int:
        """Return how many planes on either side must be scored for a plane's layers."""
        return 0 if self.plane_step is None else planes_nearby(step)

    def first_scores(self, piece: Piece, z: int, window: Window) -> Array:
        """Return the first pass's (n_classes, h, w) scores in a window of a plane."""
        features = piece.features(z, window)
        if self.classifier is None:
            return network_scores(PixelNetwork(*self.coefs), features)
        return classifier_scores(self.classifier, self.mean, self.scale, features)

    def layers(self, piece: Piece, planes: range, window: Window) -> Iterator[Array]:
        """Yield what the second pass sees of some planes."""
        if self.plane_step is None:
            yield from (self.first_scores(piece, z, window)[None] for z in planes)
            return
        scored = piece.slab.own
        shape = len(self.class_offsets), len(scored), *shape_of(window)
        scores = np.empty(shape, np.float32)
        for index, z in enumerate(scored):
            scores[:, index] = self.first_scores(piece, z, window)
        for z in planes:
            yield layers_of(scores, z - scored.start, piece.slab.step)

    def scores(self, piece: Piece, planes: range, window: Window) -> Iterator[Array]:
        """Yield the final (n_classes, h, w) scores in a window of each plane."""
        if self.second_pass:
            layers = self.layers(piece, planes, window)
            found = (revise(own, *self.second_pass) for own in layers)
        else:
            found = (self.first_scores(piece, z, window) for z in planes)
        for scores in found:
            scores += self.class_offsets[:, None, None]
            yield scores
