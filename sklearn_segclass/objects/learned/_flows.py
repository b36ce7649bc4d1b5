"""From what the network says at each pixel to numbered objects.

Each pixel points towards its object's centre [1]_. Pixels that lead to one place form
a basin, and two basins are one object if they meet deep inside it.

References
----------
.. [1] C. Stringer, T. Wang, M. Michaelos and M. Pachitariu, "Cellpose: a generalist
   algorithm for cellular segmentation", Nature Methods 18, 2021.
"""

from typing import Any, NamedTuple

import numpy as np

from sklearn_segclass._core.jit import inline_kernel, kernel
from sklearn_segclass._core.sets import find_root, number_sets, unite
from sklearn_segclass._core.typing import Array
from sklearn_segclass._core.validation import for_kernel

INSIDE, DEPTH, FLOWS = range(3)  # the fields: a logit, a depth, and a flow on each axis
# In pixels, by the number of axes; long enough to tell directions apart after rounding.
_STEP = {2: 1.6, 3: 1.0}
_LEAST_AREA = 12
# By the number of axes: the share of its greatest depth at which a basin joins another.
_SADDLE = {2: 0.65, 3: 0.8}


class Candidates(NamedTuple):
    """Candidates for objects, each with the network's confidence in it."""

    labels: Array  # from 1
    areas: Array  # (n,)
    centers: Array  # (n, n_axes)
    confidence: Array  # (n,) from 0 to about 1

    def are_kept(self, threshold: float) -> Array:
        """Tell which are sure enough, and no specks."""
        return (self.confidence > threshold) & (self.areas >= _LEAST_AREA)


def follow_flows(fields: Array) -> Candidates:
    """Group the foreground of (4, h, w) or (5, d, h, w) fields into objects."""
    shape = fields.shape[1:]
    volume = for_kernel(fields).reshape(len(fields), -1, *shape[-2:])
    basins = np.empty(volume.shape[1:], np.int32)
    parent = np.arange(basins.size + 1, dtype=np.int32)
    peaks = np.zeros(len(parent), np.float32)
    n_basins = _basins(volume, _STEP[len(shape)], parent, basins, peaks)
    owners = _owners(basins, peaks[:n_basins], volume[DEPTH], _SADDLE[len(shape)])

    sums = np.zeros((owners.max() + 1, 5))
    _add_up(volume, owners, basins, sums)
    means = sums[1:] / sums[1:, :1]
    labels = basins.reshape(shape)
    return Candidates(labels, sums[1:, 0], means[:, -len(shape) :], means[:, 1])


def _owners(basins: Array, peaks: Array, depth: Array, share: float) -> Array:
    """Return the (n_basins,) object of each of the (d, h, w) basins; 0 stays 0."""
    room = basins.ndim * np.count_nonzero(basins)
    pairs, saddles = np.empty((room, 2), np.int32), np.empty(room, np.float32)
    n_meetings = _list_meetings(basins, depth, pairs, saddles)
    order = np.argsort(-saddles[:n_meetings])
    owners = np.arange(len(peaks), dtype=np.int32)
    _join(pairs.take(order, axis=0), saddles.take(order), share, peaks, owners)
    return owners


@kernel
def _list_meetings(basins: Array, depth: Array, pairs: Array, saddles: Array) -> int:
    """List the (d, h, w) basins that meet, with the depth there; count the meetings.

    Of the meetings of one pair that follow each other, only the deepest is kept.
    """
    n = 0
    for deeper, down, right in ((1, 0, 0), (0, 1, 0), (0, 0, 1)):
        for z, y in np.ndindex(len(basins) - deeper, basins.shape[1] - down):
            here, there = basins[z, y], basins[z + deeper, y + down, right:]
            for x in range(len(there)):
                a, b = here[x], there[x]
                if a == b or a == 0 or b == 0:
                    continue
                saddle = (depth[z, y, x] + depth[z + deeper, y + down, x + right]) / 2
                if n and pairs[n - 1, 0] == a and pairs[n - 1, 1] == b:
                    saddles[n - 1] = max(saddles[n - 1], saddle)
                else:
                    pairs[n, 0], pairs[n, 1], saddles[n] = a, b, saddle
                    n += 1
    return n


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


@inline_kernel
def _flow(fields: Array, z: int, y: int, x: int) -> tuple[Any, Any, Any, Any]:
    """Return the flow along each of three axes, and its length."""
    last = len(fields) - 1
    deeper = fields[FLOWS, z, y, x] if last - FLOWS == 2 else np.float32(0)
    down, right = fields[last - 1, z, y, x], fields[last, z, y, x]
    return deeper, down, right, np.sqrt(down * down + right * right + deeper * deeper)


@kernel
def _basins(
    fields: Array, step: float, parent: Array, basins: Array, peaks: Array
) -> int:
    """Fill (d, h, w) basins and their greatest depths, and count them; 0 is outside."""
    depth, height, width = basins.shape
    for z, y in np.ndindex(depth, height):
        for x in range(width):
            node = 1 + (z * height + y) * width + x
            if fields[INSIDE, z, y, x] <= 0:
                parent[node] = 0
                continue
            deeper, down, right, length = _flow(fields, z, y, x)
            scale = step / (length + 1e-6)
            plane = min(max(int(z + deeper * scale + 0.5), 0), depth - 1)
            row = min(max(int(y + down * scale + 0.5), 0), height - 1)
            column = min(max(int(x + right * scale + 0.5), 0), width - 1)
            if fields[INSIDE, plane, row, column] > 0:
                unite(parent, node, 1 + (plane * height + row) * width + column)
    n_basins = number_sets(parent)
    for z, y in np.ndindex(depth, height):
        for x in range(width):
            basin = basins[z, y, x] = parent[1 + (z * height + y) * width + x]
            if basin:
                peaks[basin] = max(peaks[basin], fields[DEPTH, z, y, x])
    return n_basins


@kernel
def _add_up(fields: Array, owners: Array, labels: Array, sums: Array) -> None:
    """Turn (d, h, w) basins into their owners; sum 1, the flow's length, z, y and x."""
    depth, height, width = labels.shape
    for z, y in np.ndindex(depth, height):
        for x in range(width):
            if labels[z, y, x] == 0:
                continue
            owner = labels[z, y, x] = owners[labels[z, y, x]]
            sums[owner, 0] += 1
            sums[owner, 1] += _flow(fields, z, y, x)[3]
            sums[owner, 2] += z
            sums[owner, 3] += y
            sums[owner, 4] += x
