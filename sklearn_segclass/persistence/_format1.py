"""From format 1 to 2, so that a model answers as it did when it was saved.

In format 1, the place of the backbone was held by a small texture network, whose arrays
lay among a step's weights. A step that was saved unfitted relied on the shipped ones.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sklearn_segclass import _weights
from sklearn_segclass._core.base import Estimator
from sklearn_segclass._core.typing import Array
from sklearn_segclass.features import APPEARANCE, Map, Maps, RegionFeatures
from sklearn_segclass.grid.shrink import shrink_by_area
from sklearn_segclass.image import ImageStep, rescue_exposure
from sklearn_segclass.io.rasters import FIXED_BY_TYPE
from sklearn_segclass.neural import ConvNet, check_range, input_planes, interior, shrink
from sklearn_segclass.segmentation import LearnedRegionMerger

_PREFIX = "texture_"
_FINE, _COARSE, _PARTS, _APPEARANCE = 2, 4, 9, 10  # the layers that are read
_STRIDE = 8

# The merger's inputs, which format 1 knew by position.
_OF_EACH_REGION = """
    share variance inner_strength raggedness width height chroma border top bottom
    off_center y commonness contact strength_elsewhere
"""
_OF_BOTH = """
    length strength log_strength strength_variance far_strength log_far_strength level
    is_late early_chance fisher_distance l_distance a_distance b_distance hue_change
    l_step b_step colors_alike log_colors_alike texture_distance leading_look_distance
    other_look_distance look_angle look_ratio x_distance y_step area area_ratio
    photo_contrast photo_chroma photo_strength
"""
_PAIR_FEATURES = [
    *(
        f"{side}_{name}"
        for side in ("small", "large")
        for name in _OF_EACH_REGION.split()
    ),
    *_OF_BOTH.split(),
]


class TextureNetwork:
    """Format 1's backbone. For the merger it sees the image at half its size."""

    def __init__(self, weights: Mapping[str, Array], for_merger: bool) -> None:
        check_range(weights)
        self.weights, self.for_merger = dict(weights), for_merger

    def maps(self, image: Array, max_pixels: int) -> Maps:
        """Return the named maps of an (h, w, 3) uint8 image, whatever its size."""
        network = ConvNet.from_arrays(self.weights, _PREFIX)
        if self.for_merger:
            height, width, _ = image.shape
            image = shrink_by_area(
                rescue_exposure(image), (-(-height // 2), -(-width // 2))
            )
        layers = network.forward(input_planes(image)).outputs
        if self.for_merger:
            return {APPEARANCE: _map(layers[_APPEARANCE], 4 * _STRIDE)}
        return {
            "fine": _map(shrink(layers[_FINE], 1 / 4), _STRIDE),
            "coarse": _map(layers[_COARSE], _STRIDE),
            "parts": _map(layers[_PARTS], 2 * _STRIDE),
            APPEARANCE: _map(layers[_APPEARANCE], 2 * _STRIDE),
        }


def _map(planes: Array, stride: int) -> Map:
    return Map(interior(planes), (stride, stride))


def migrate(estimator: Estimator, state: dict[str, Any]) -> dict[str, Any]:
    """Return the state in format 2."""
    if isinstance(estimator, ImageStep):
        state = state | {"levels_": dict(FIXED_BY_TYPE)}
    is_merger = isinstance(estimator, LearnedRegionMerger)
    if not (is_merger or isinstance(estimator, RegionFeatures)):
        return state
    if "weights_" not in state and getattr(estimator, "model", "photos") is None:
        return state
    weights = state.pop("weights_", None) or _weights.load("format1")
    texture = {name: x for name, x in weights.items() if name.startswith(_PREFIX)}
    state["backbone_"] = TextureNetwork(texture, is_merger)
    if is_merger:
        state["weights_"] = {n: x for n, x in weights.items() if n not in texture} | {
            "pair_features": np.array(_PAIR_FEATURES),
            "look_axes": np.eye(48, dtype=np.float32),
            "look_origin": np.zeros(48, np.float32),
            "look_cell": np.array([2 * _STRIDE]),
        }
    return state
