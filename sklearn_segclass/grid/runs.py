"""Maps as runs of equal values, which are compared without visiting each pixel."""

from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.jit import kernel
from sklearn_segclass._core.typing import Array
from sklearn_segclass._core.validation import for_kernel
from sklearn_segclass.grid.label_maps import Overlaps, summed_overlaps


class Runs(NamedTuple):
    """Stretches of a flattened map, in order. There may be gaps between them."""

    starts: Array  # (n_runs,)
    stops: Array  # (n_runs,)
    values: Array  # (n_runs,)

    @classmethod
    def of(cls, values: Array, left_out: Array | None = None) -> "Runs":
        """Encode a map, but for the pixels that are `left_out`."""
        values = values.ravel()
        is_bound = np.ones(values.size + 1, bool)
        np.not_equal(values[1:], values[:-1], out=is_bound[1:-1])
        if left_out is not None:
            left_out = left_out.ravel()
            is_bound[1:-1] |= left_out[1:] != left_out[:-1]
        bounds = np.flatnonzero(is_bound)
        runs = cls(bounds[:-1], bounds[1:], values[bounds[:-1]])
        return runs if left_out is None else runs.only(~left_out[runs.starts])

    def only(self, is_kept: Array) -> "Runs":
        """Return the runs that are marked in (n_runs,) booleans."""
        return Runs(*(column[is_kept] for column in self))

    def overlaps(self, other: "Runs") -> Overlaps:
        """Return the contingency table of the pixels that both maps have."""
        shared = np.empty((3, len(self.starts) + len(other.starts)), np.int64)
        starts, stops, other_starts, other_stops = (
            for_kernel(bounds, np.int64)
            for bounds in (self.starts, self.stops, other.starts, other.stops)
        )
        n = _intersect(starts, stops, other_starts, other_stops, shared)
        own, others, lengths = shared[:, :n]
        return summed_overlaps(self.values[own], other.values[others], lengths)


@kernel
def _intersect(
    starts: Array, stops: Array, other_starts: Array, other_stops: Array, shared: Array
) -> int:
    """Count the pairs of runs that share pixels, among n runs and m others.

    Each column of the (3, n + m) `shared` gets a pair's indices and its shared length.
    """
    i = j = n = 0
    while i < len(starts) and j < len(other_starts):
        stop, other_stop = stops[i], other_stops[j]
        length = min(stop, other_stop) - max(starts[i], other_starts[j])
        shared[0, n], shared[1, n], shared[2, n] = i, j, length
        n += length > 0
        i += stop <= other_stop
        j += other_stop <= stop
    return n
