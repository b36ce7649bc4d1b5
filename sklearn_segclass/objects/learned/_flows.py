"""From what the network says at each pixel to numbered objects.

Each pixel points towards its object's centre [1]_. Pixels that lead to one place form
a basin, and two basins are one object if they meet deep inside it.

References
----------
.. [1] C. Stringer, T. Wang, M. Michaelos and M. Pachitariu, "Cellpose: a generalist
   algorithm for cellular segmentation", Nature Methods 18, 2021.
"""

from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.jit import kernel
from sklearn_segclass._core.sets import find_root, number_sets, unite
from sklearn_segclass._core.typing import Array
from sklearn_segclass._core.validation import for_kernel
from sklearn_segclass.grid.label_maps import find_cracks

INSIDE, DEPTH, DOWN, RIGHT = range(4)  # the fields; the first is a logit
_STEP = 1.6  # in pixels; long enough to tell directions apart after rounding
_LEAST_AREA = 12
_SADDLE = 0.65  # the share of a basin's greatest depth at which it joins another


class Objects(NamedTuple):
    """Candidates for objects, each with the network's confidence in it."""

    labels: Array  # (h, w), from 1
    areas: Array  # (n,)
    centers: Array  # (n, 2)
    confidence: Array  # (n,) from 0 to about 1

    def are_kept(self, threshold: float) -> Array:
        """Tell which are sure enough, and no specks."""
        return (self.confidence > threshold) & (self.areas >= _LEAST_AREA)


def follow_flows(fields: Array) -> Objects:
    """Group the foreground of (4, h, w) fields into objects."""
    fields = for_kernel(fields)
    basins = np.empty(fields.shape[1:], np.int32)
    parent = np.arange(basins.size + 1, dtype=np.int32)
    peaks = np.zeros(len(parent), np.float32)
    n_basins = _basins(fields, parent, basins, peaks)
    owners = _owners(basins, peaks[:n_basins], fields[DEPTH])

    sums = np.zeros((owners.max() + 1, 4))
    _add_up(fields, owners, basins, sums)
    areas = sums[1:, 0]
    return Objects(basins, areas, sums[1:, 1:3] / areas[:, None], sums[1:, 3] / areas)


def _owners(basins: Array, peaks: Array, depth: Array) -> Array:
    """Return the (n_basins,) object of each of the (h, w) basins; 0 stays 0."""
    cracks = find_cracks(basins)
    inner = np.flatnonzero(cracks.regions[:, 0] >= 0)
    places = cracks.place.take(inner)
    first = places >> 1
    second = first + 1 + (places & 1) * (depth.shape[1] - 1)
    saddles = (depth.take(first) + depth.take(second)) / 2
    order = np.argsort(-saddles)
    pairs = cracks.regions.take(inner.take(order), axis=0) + 1
    owners = np.arange(len(peaks), dtype=np.int32)
    _join(for_kernel(pairs, np.int32), saddles.take(order), _SADDLE, peaks, owners)
    return owners


@kernel
def _join(
    pairs: Array, saddles: Array, share: float, peaks: Array, owners: Array
) -> None:
    """Join (n, 2) basins whose saddle is nearly as deep as the shallower one's peak."""
    for i in range(len(pairs)):
        a, b = find_root(owners, pairs[i, 0]), find_root(owners, pairs[i, 1])
        if saddles[i] >= share * min(peaks[a], peaks[b]):
            peaks[min(a, b)] = max(peaks[a], peaks[b])
            unite(owners, a, b)
    number_sets(owners)


@kernel
def _basins(fields: Array, parent: Array, basins: Array, peaks: Array) -> int:
    """Fill (h, w) basins and their greatest depths, and count them; 0 is outside."""
    height, width = basins.shape
    for y in range(height):
        for x in range(width):
            node = 1 + y * width + x
            if fields[INSIDE, y, x] <= 0:
                parent[node] = 0
                continue
            down, right = fields[DOWN, y, x], fields[RIGHT, y, x]
            scale = _STEP / (np.sqrt(down * down + right * right) + 1e-6)
            row = min(max(int(y + down * scale + 0.5), 0), height - 1)
            column = min(max(int(x + right * scale + 0.5), 0), width - 1)
            if fields[INSIDE, row, column] > 0:
                unite(parent, node, 1 + row * width + column)
    n_basins = number_sets(parent)
    for y in range(height):
        for x in range(width):
            basin = basins[y, x] = parent[1 + y * width + x]
            if basin:
                peaks[basin] = max(peaks[basin], fields[DEPTH, y, x])
    return n_basins


@kernel
def _add_up(fields: Array, owners: Array, labels: Array, sums: Array) -> None:
    """Turn (h, w) basins into their owners, and sum 1, y, x and the flow's length."""
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            if labels[y, x] == 0:
                continue
            owner = labels[y, x] = owners[labels[y, x]]
            down, right = fields[DOWN, y, x], fields[RIGHT, y, x]
            sums[owner, 0] += 1
            sums[owner, 1] += y
            sums[owner, 2] += x
            sums[owner, 3] += np.sqrt(down * down + right * right)
