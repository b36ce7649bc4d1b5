"""A small U-shaped convolutional network on a photo."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from sklearn_segclass._core.jit import kernel
from sklearn_segclass._core.typing import Array
from sklearn_segclass._core.validation import for_kernel
from sklearn_segclass.neural._arrays import named, numbered
from sklearn_segclass.neural._planes import (
    convolve,
    interior,
    new_planes,
    plus_doubled,
    shrink,
    weight_gradient,
)

N_INPUT_PLANES = 6
_LEAST_CONTRAST = 8.0  # grey levels; keeps noise in a flat photo from being stretched
_CHROMA_GAIN = 2.0


def input_planes(image: Array) -> Array:
    """Return the stack that a network sees of (h, w, 3) bytes, at half the size.

    Four planes hold the brightness of each 2x2 block's pixels, and two its opponent
    colours. All are in units of the image's own contrast, so exposure does not count.
    """
    height, width, _ = image.shape
    planes = new_planes(N_INPUT_PLANES, (height + 1) // 2, (width + 1) // 2)
    _opponent_planes(for_kernel(image), planes)
    brightness = interior(planes)[:4]
    brightness -= brightness[0].mean()
    planes /= np.sqrt(np.square(brightness[0]).mean() + _LEAST_CONTRAST**2)
    return planes


@kernel
def _opponent_planes(image: Array, planes: Array) -> None:
    """Fill a stack of six planes from an (h, w, 3) image, repeating an odd rim."""
    height, width, _ = image.shape
    share = np.float32(_CHROMA_GAIN / 8)
    for y in range(planes.shape[1] - 2):
        for x in range(planes.shape[2] - 2):
            red_green = blue_yellow = np.int32(0)
            for corner in range(4):
                row = min(2 * y + corner // 2, height - 1)
                column = min(2 * x + corner % 2, width - 1)
                r = np.int32(image[row, column, 0])
                g = np.int32(image[row, column, 1])
                b = np.int32(image[row, column, 2])
                planes[corner, y + 1, x + 1] = np.float32(r + 2 * g + b) / np.float32(4)
                red_green += 2 * (r - g)
                blue_yellow += 2 * b - r - g
            planes[4, y + 1, x + 1] = share * np.float32(red_green)
            planes[5, y + 1, x + 1] = share * np.float32(blue_yellow)


class Trace(NamedTuple):
    """Each layer's input and output planes in one pass."""

    inputs: list[Array]
    outputs: list[Array]


class ConvNet(NamedTuple):
    """Layers of 3x3 convolutions, rectified except for the last.

    Layer ``i`` works at ``1 / 2**(levels[i] + 1)`` of the image's size. One level
    down, planes are averaged 2x2; one level up, they are doubled and added to the
    last planes of that level.
    """

    levels: list[int]
    weights: list[Array]
    biases: list[Array]

    @classmethod
    def random(
        cls, layers: Sequence[tuple[int, int]], rng: np.random.Generator
    ) -> Self:
        """Start a network from its ``(level, channels)`` pairs."""
        widths = [N_INPUT_PLANES, *(width for _, width in layers)]
        weights = [
            rng.normal(0, np.sqrt(1 / (9 * n_in)), (n_out, n_in, 9)).astype(np.float32)
            for n_in, n_out in pairwise(widths)
        ]
        biases = [np.zeros(width, np.float32) for width in widths[1:]]
        return cls([level for level, _ in layers], weights, biases)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], prefix: str) -> Self:
        """Rebuild a network from `to_arrays`."""
        levels = arrays[f"{prefix}levels"].tolist()
        return cls(
            levels,
            *(numbered(arrays, prefix + name, len(levels)) for name in cls._fields[1:]),
        )

    def to_arrays(self, prefix: str) -> dict[str, Array]:
        """Return the network as plain arrays, whose names start with `prefix`."""
        weights = named(f"{prefix}weights", self.weights)
        biases = named(f"{prefix}biases", self.biases)
        return {f"{prefix}levels": np.array(self.levels)} | weights | biases

    def forward(self, planes: Array, added: Mapping[int, Array] | None = None) -> Trace:
        """Run all layers on `input_planes`, with planes `added` to some inputs."""
        trace = Trace([], [])
        for i, level in enumerate(self.levels):
            step = level - self.levels[max(i - 1, 0)]
            if step == 1:
                planes = shrink(planes, 1 / 4)
            elif step == -1:
                planes = plus_doubled(trace.outputs[self._skip(i)], planes, 1)
            elif step:
                raise ValueError("A network can only move one level at a time.")
            if added and i in added:
                planes = planes if step else planes.copy()  # else it is in the trace
                interior(planes)[:] += added[i]
            trace.inputs.append(planes)
            floor = -np.inf if i == len(self.levels) - 1 else 0
            planes = convolve(planes, self.weights[i], self.biases[i], floor)
            trace.outputs.append(planes)
        return trace

    def backward(
        self, trace: Trace, error: Array
    ) -> tuple[list[Array], dict[int, Array]]:
        """Return the gradients of ``weights + biases``, and of each layer's input."""
        of_inputs: dict[int, Array] = {}
        of_weights: list[Array] = []
        of_biases: list[Array] = []
        skipped: dict[int, Array] = {}
        for i in reversed(range(len(self.levels))):
            of_weights.insert(0, weight_gradient(trace.inputs[i], error))
            of_biases.insert(0, error.sum(axis=(1, 2)))
            if i == 0:
                break
            mirrored = self.weights[i].transpose(1, 0, 2)[:, :, ::-1].copy()
            no_bias = np.zeros(len(mirrored), np.float32)
            error = convolve(error, mirrored, no_bias, -np.inf)
            before, of_inputs[i] = trace.outputs[i - 1], error
            if self.levels[i] > self.levels[i - 1]:
                direct = skipped.pop(i - 1) if i - 1 in skipped else 0 * before
                error = plus_doubled(direct, error, 1 / 4)
            elif self.levels[i] < self.levels[i - 1]:
                skipped[self._skip(i)] = error
                error = shrink(error, 1)
            error = error * (before > 0)
        return of_weights + of_biases, of_inputs

    def _skip(self, layer: int) -> int:
        """Return the last earlier layer on the same level."""
        return max(i for i in range(layer) if self.levels[i] == self.levels[layer])
