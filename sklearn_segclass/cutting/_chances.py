"""The chance that each atom belongs to the object."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from sklearn_segclass._core.typing import Array
from sklearn_segclass.cutting._graph import AtomGraph
from sklearn_segclass.cutting._hints import Hints


def object_chances(graph: AtomGraph, hints: Hints) -> Array:
    """Give each atom to the kind of hint that the weakest boundaries part it from."""
    inside = graph.shares(graph.labels[tuple(hints.on_object.T)]) > 0
    outside = graph.shares(graph.labels[tuple(hints.on_background.T)]) > 0
    if hints.box is not None:
        outside |= graph.shares(graph.labels[hints.box]) < 0.5
    if not outside.any():
        outside = graph.borders.any(axis=1)
    costs = graph.strengths**3 + 1e-6
    edges = csr_array((costs, tuple(graph.pairs.T)), (graph.n_atoms,) * 2)
    far = dijkstra(edges, False, np.flatnonzero(outside), min_only=True)
    if not inside.any():
        return (far > 0.05).astype(float)
    near = dijkstra(edges, False, np.flatnonzero(inside), min_only=True)
    return (near <= far).astype(float)
