"""The order in which regions were merged."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sklearn_segclass._core.sets import sets_joined_by
from sklearn_segclass._core.typing import Array
from sklearn_segclass.grid.label_maps import find_cracks, find_edges


class MergeTree(NamedTuple):
    """A binary hierarchy over the leaf regions of a segmentation.

    Attributes
    ----------
    merges : ndarray of shape (n_leaves - 1, 2)
        At each step, a leaf that stands for the surviving region, and the leaf that
        stood for the region it absorbed. Leaf ``i`` has label ``i + 1``.
    heights : ndarray of shape (n_leaves - 1,)
        The highest cost met up to each step.
    """

    merges: Array
    heights: Array

    @classmethod
    def checked(
        cls, merges: ArrayLike, heights: ArrayLike, n_leaves: int
    ) -> "MergeTree":
        """Return a copy, if these are the merges of so many leaves down to one."""
        pairs, heights = np.array(merges), np.array(heights, float)
        if not (
            (pairs.shape, heights.shape) == ((n_leaves - 1, 2), (n_leaves - 1,))
            and pairs.dtype.kind in "iu"
            and ((pairs >= 0) & (pairs < n_leaves)).all()
            and (heights[1:] >= heights[:-1]).all()
        ):
            raise ValueError(
                f"A tree of {n_leaves} leaves needs {n_leaves - 1} pairs of indices "
                "from 0, and as many heights that never fall."
            )
        steps, absorbed_at = np.arange(n_leaves - 1), np.full(n_leaves, n_leaves)
        absorbed_at[pairs[:, 1]] = steps
        kept_until, gone_at = absorbed_at[pairs].T
        if (gone_at != steps).any() or (kept_until <= steps).any():
            raise ValueError("A leaf cannot take part in a merge once it is absorbed.")
        return cls(pairs.astype(np.int32), heights)

    @property
    def n_leaves(self) -> int:
        """The number of regions before any merge."""
        return len(self.merges) + 1

    def n_regions_at(self, height: float) -> int:
        """Return the number of regions left after the merges up to `height`."""
        return 1 + int(np.count_nonzero(self.heights > height))

    def above(self, n_regions: int) -> tuple[Array, "MergeTree"]:
        """Return `groups`, and the rest of the tree with those as its leaves."""
        groups, done = self.groups(n_regions), self.n_leaves - n_regions
        return groups, MergeTree(groups[self.merges[done:]] - 1, self.heights[done:])

    def groups(self, n_regions: int) -> Array:
        """Return each leaf's label, from 1, at the level with `n_regions` regions."""
        made = self.merges[: self.n_leaves - n_regions]
        return 1 + sets_joined_by(made, self.n_leaves)

    def boundary_strength(self, leaves: Array) -> Array:
        """Mark each boundary in the (h, w) map of the leaves with its height."""
        cracks = find_cracks(leaves)
        edges = find_edges(cracks)
        is_inside = edges.regions[:, 0] >= 0
        heights = np.full(len(is_inside), np.inf, np.float32)
        heights[is_inside] = self.joining_heights(edges.regions[is_inside])
        strength = np.zeros(leaves.shape, np.float32)
        np.maximum.at(strength.ravel(), cracks.place // 2, heights[edges.of_crack])
        return strength

    def joining_heights(self, pairs: Array) -> Array:
        """Return the height at which each of (n, 2) different leaves are joined."""
        parent = np.arange(self.n_leaves)
        parent[self.merges[:, 1]] = self.merges[:, 0]
        absorbed_at = np.full(self.n_leaves, len(self.merges))
        absorbed_at[self.merges[:, 1]] = np.arange(len(self.merges))
        a, b = pairs.T.copy()
        step = np.zeros(len(pairs), int)
        while len(apart := np.flatnonzero(a != b)):
            step[apart] = np.minimum(absorbed_at[a[apart]], absorbed_at[b[apart]])
            for side in (a, b):
                moves = apart[absorbed_at[side[apart]] == step[apart]]
                side[moves] = parent[side[moves]]
        return self.heights[step]
