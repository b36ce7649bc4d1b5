"""Running a network whose input has a fixed size on an image of any other."""

import math
from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.typing import Array

SIDE_MULTIPLE = 32
_MARGIN_SHARE = 6  # about a sixth of a patch, at either end, is only context

_Network = Callable[[Array], dict[str, Array]]


class _Span(NamedTuple):
    """Along one axis: a patch's first pixel, and the pixels that it answers for."""

    start: int
    first: int
    stop: int

    def cells(self, stride: int, n_cells: int, side: int) -> tuple[slice, Array]:
        """Return its cells in the image's map, and the nearest of the patch's own."""
        own = slice(-(-self.first // stride), -(-self.stop // stride))
        centers = (np.arange(own.start, own.stop) + 0.5) * stride - self.start
        return own, (centers * n_cells // side).astype(int).clip(max=n_cells - 1)


def run_in_patches(
    network: _Network, planes: Array, patch: tuple[int, ...]
) -> dict[str, Array]:
    """Return the maps of (3, H, W) planes, from overlapping patches of one shape.

    Each map gets the stride that is nearest to its own among 1, 2, 4, ... 32.
    """
    shape = planes.shape[1:]
    padded = np.pad(planes, [(0, 0), *((0, side) for side in patch)], "symmetric")
    maps: dict[str, Array] = {}
    for down, across in product(*map(_spans, shape, patch)):
        part = padded[:, down.start :, across.start :][:, : patch[0], : patch[1]]
        for name, values in network(np.ascontiguousarray(part)).items():
            _, height, width = values.shape
            exponent = max(round(math.log2(patch[0] / height)), 0)
            stride = min(2**exponent, SIDE_MULTIPLE)
            if name not in maps:
                size = [-(-side // stride) for side in shape]
                maps[name] = np.empty((len(values), *size), np.float32)
            rows, y = down.cells(stride, height, patch[0])
            columns, x = across.cells(stride, width, patch[1])
            maps[name][:, rows, columns] = values[:, y[:, None], x]
    return maps


def _spans(n_pixels: int, side: int) -> list[_Span]:
    """Cover one axis with patches that share their grid of cells, if they can."""
    unit = math.gcd(side, SIDE_MULTIPLE)
    margin = max(side // _MARGIN_SHARE // unit, 1) * unit if side >= 3 * unit else 0
    spans, start, first = [], 0, 0
    while start + side < n_pixels:
        spans.append(_Span(start, first, start + side - margin))
        start, first = start + side - 2 * margin, start + side - margin
    return [*spans, _Span(start, first, n_pixels)]
