"""A learned boundary strength for every place in a photo.

For each 2x2 block, the network gives four logits: that people put the pixels to its
left and right in different segments, the same for above and below, and both again
for pixels further away.
"""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from sklearn_segclass._core.typing import Array
from sklearn_segclass.features import Maps
from sklearn_segclass.neural import ConvNet, Side, Trace, named, numbered

NEAR, FAR = 0, 2  # the first, left-to-right, of each pair of output planes
TEXTURE_LAYER = 2  # its activations describe texture


class BoundaryNet(NamedTuple):
    """Convolutions on the pixels, into which a backbone's maps are projected."""

    convolutions: ConvNet
    projections: dict[str, Array]  # by the map's name: (layer's inputs, channels + 1)
    entries: dict[str, int]  # the layer that each map enters

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """Rebuild a network from `to_arrays`."""
        names = arrays["side_maps"].tolist() if "side_maps" in arrays else []
        projections = numbered(arrays, "side_weights", len(names))
        entries = arrays["side_layers"].tolist() if names else []
        return cls(
            ConvNet.from_arrays(arrays, "boundary_"),
            dict(zip(names, projections, strict=True)),
            dict(zip(names, entries, strict=True)),
        )

    def to_arrays(self) -> dict[str, Array]:
        """Return the network as named plain arrays."""
        return (
            self.convolutions.to_arrays("boundary_")
            | named("side_weights", list(self.projections.values()))
            | {"side_maps": np.array(list(self.entries))}
            | {"side_layers": np.array(list(self.entries.values()))}
        )

    def sides(self, maps: Maps, shape: tuple[int, ...]) -> dict[str, Side]:
        """Prepare the maps of an image of this shape."""
        lacking = self.entries.keys() - maps.keys()
        if lacking:
            raise ValueError(f"The backbone has no map called {min(lacking)}.")
        return {
            name: Side(
                maps[name].values, *maps[name].resampling(shape, 2 << self.level(name))
            )
            for name in self.entries
        }

    def level(self, name: str) -> int:
        """Return the level of the layer that a map enters."""
        return self.convolutions.levels[self.entries[name]]

    def forward(self, planes: Array, sides: Mapping[str, Side]) -> Trace:
        """Run on `input_planes` and `sides`."""
        added: dict[int, Array] = {}
        for name, layer in self.entries.items():
            projected = sides[name].project(self.projections[name])
            added[layer] = projected + added[layer] if layer in added else projected
        return self.convolutions.forward(planes, added)


def chances(logits: Array) -> Array:
    """Return ``1 / (1 + exp(-logits))``, several times as fast as `expit`."""
    values = np.negative(logits)
    np.exp(values.clip(-15, 15, out=values), out=values)
    values += 1
    return np.reciprocal(values, out=values)
