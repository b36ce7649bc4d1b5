"""Pujol and Chen's region merging."""

from functools import partial
from numbers import Real

import numpy as np
from sklearn.utils import check_scalar

from sklearn_segclass._core.jit import inline_kernel, kernel
from sklearn_segclass._core.typing import Array
from sklearn_segclass._core.validation import check_count, check_number
from sklearn_segclass.color import rgb_to_lab
from sklearn_segclass.grid.label_maps import find_cracks, find_edges
from sklearn_segclass.image import Cache, MergeTree, Segmentation, remembered
from sklearn_segclass.segmentation._band_graph import leaves_of
from sklearn_segclass.segmentation._base import Segmenter, mergeable_colors
from sklearn_segclass.segmentation._engine import (
    AREA,
    Graph,
    Renewal,
    bridged_graph,
    contract,
    ends,
    has_edges,
    least_cost,
    n_merges,
    needs_cost,
    next_edge,
    renew_all,
    set_cost,
)
from sklearn_segclass.segmentation._history import (
    History,
    all_parts_agree,
    new_history,
    record_region,
)
from sklearn_segclass.segmentation._moments import (
    absorb_specks,
    color_sums,
    fisher_distance_of,
)

_MAX_QUEUED_REGIONS = 50_000
_USUAL_VARIANCE = 25.0**2  # of a photo in Lab; that of the channels of bands is 1
_RENEWAL = Renewal(few_neighbours=12, growth=1.1)


class FisherRegionMerger(Segmenter):
    r"""Merge adjacent regions whose Lab colours, or bands, are statistically alike.

    .. math:: D = \frac{(n_1 + n_2) \|\mu_1 - \mu_2\|^2}{n_1\sigma_1^2 + n_2\sigma_2^2}

    The pair with the least :math:`D` merges first, while :math:`D` is below
    `threshold`, and only if every region that either was built from could merge with
    the other. Then regions under `min_size` join their nearest neighbour. The tree
    goes on to one region, for :meth:`Segmentation.cut`, which gives this same result at
    this same `threshold`.

    An image of more than three bands, or with missing data, is measured in the channels
    of :class:`BandRegionMerger`, scaled to the spread of a usual photo. If it has no
    regions yet, it starts from that merger's small ones.

    Two bounds keep time linear. A photo of over 50,000 regions has its specks
    absorbed first, until that many are left or all reach `min_size`; and a merge whose
    history is not cleared within 1,024 steps is refused.

    Parameters
    ----------
    threshold : float, default=6.0
        Higher gives coarser regions. One value serves every photo.
    min_size : int, default=100
        The smallest region, in working pixels. 0 skips that step.
    min_variance : float, default=1.0
        A floor on the pooled variance, so that flat regions can merge.
    image_shape : tuple or None, default=None
        The shape of one image, if `X` is a table of flattened ones.
    n_jobs : int or None, default=None
        Images to work on at once.
    cache : Cache or None, default=None
        Keeps what was worked out, for searches and other repeated calls.

    References
    ----------
    A. Pujol and L. Chen, "Coarse adaptive color image segmentation for visual object
    classification", section 3.3.

    S. C. Zhu and A. L. Yuille, "Region competition: unifying snakes, region growing,
    and Bayes/MDL for multiband image segmentation", IEEE PAMI 18(9), 1996.

    Examples
    --------
    >>> from sklearn_segclass import FisherRegionMerger
    >>> FisherRegionMerger(min_size=0).predict([[[10, 11, 12, 200, 201]]])[0]
    array([[1, 1, 1, 2, 2]], dtype=int32)
    """

    takes_any_bands = True

    def __init__(
        self,
        threshold: float = 6.0,
        min_size: int = 100,
        *,
        min_variance: float = 1.0,
        image_shape: tuple[int, ...] | None = None,
        n_jobs: int | None = None,
        cache: Cache | None = None,
    ) -> None:
        self.threshold = threshold
        self.min_size = min_size
        self.min_variance = min_variance
        self.image_shape = image_shape
        self.n_jobs = n_jobs
        self.cache = cache

    def check_parameters(self) -> None:
        check_number(self.threshold, "threshold")
        check_count(self.min_size, "min_size", least=0)
        check_scalar(
            self.min_variance, "min_variance", Real, min_val=1e-12, max_val=1e12
        )
        check_number(self.min_variance, "min_variance")

    def transform_one(self, record: Segmentation) -> Segmentation:
        floor = float(self.min_variance)
        if record.has_color:
            leaves = self.stage(self._color_leaves, but=("threshold",))(record)
            measure = partial(_color_graph, leaves)
            sums, pairs = remembered(self.cache, measure, "colour graph", leaves)
            lengths = np.ones(len(pairs))
        else:
            measure_bands = partial(leaves_of, record)
            labels, found = remembered(self.cache, measure_bands, "leaves", record)
            leaves, floor = record.with_connected(labels), floor / _USUAL_VARIANCE
            _, sums, pairs, lengths = found
        if leaves.n_regions == 0:
            return leaves
        graph = bridged_graph(pairs, sums.copy(), lengths, _RENEWAL)
        _merge_alike(graph, new_history(graph), float(self.threshold), floor)
        renew_all(graph)
        n_regions = leaves.n_regions - _merge_small(graph, float(self.min_size), floor)
        renew_all(graph)
        _merge_small(graph, np.inf, floor)
        tree = _split_heights_at(
            graph.tree(), leaves.n_regions - n_regions, self.threshold
        )
        return leaves.with_tree(tree, n_regions)

    def _color_leaves(self, record: Segmentation) -> Segmentation:
        image, leaves = mergeable_colors(record), record.components()
        if leaves.n_regions <= _MAX_QUEUED_REGIONS:
            return leaves
        limits = int(self.min_size), float(self.min_variance), _MAX_QUEUED_REGIONS
        return absorb_specks(leaves, rgb_to_lab(image), *limits)[0]


def _color_graph(leaves: Segmentation) -> tuple[Array, Array]:
    """Return the regions' sums in Lab, and the (n_edges, 2) pairs that touch."""
    labels = leaves.working_labels
    sums = color_sums(rgb_to_lab(leaves.image), labels, leaves.n_regions)
    return sums, find_edges(find_cracks(labels)).regions


def _split_heights_at(tree: MergeTree, n_merges: int, threshold: float) -> MergeTree:
    """Put the first `n_merges` at or below the threshold, and the others above it.

    Small regions merge at any distance, and the history rule refuses some near ones.
    """
    heights, level = tree.heights.copy(), np.float32(min(threshold, 1e30))
    below = level if float(level) <= threshold else np.nextafter(level, np.float32(0))
    above = np.nextafter(below, np.float32(np.inf))
    heights[:n_merges] = heights[:n_merges].clip(max=below)
    heights[n_merges:] = heights[n_merges:].clip(min=above)
    return tree._replace(heights=heights)


@inline_kernel
def _distance(graph: Graph, edge: int, floor: float) -> float:
    """Return Fisher's distance across an edge; between islands, infinity."""
    a, b = ends(graph, edge)
    distance = fisher_distance_of(graph.region_sums[a], graph.region_sums[b], floor)
    return distance if graph.edge_sums[edge, 0] > 0 else np.inf


@kernel
def _merge_alike(
    graph: Graph, history: History, threshold: float, floor: float
) -> None:
    """Merge the nearest pairs below `threshold`, as far as the history rule allows."""
    while has_edges(graph):
        edge = next_edge(graph)
        a, b = ends(graph, edge)
        p, q = graph.region_sums[a], graph.region_sums[b]
        if needs_cost(graph, edge):
            distance = _distance(graph, edge, floor)
            set_cost(graph, edge, distance if distance < threshold else np.inf)
        elif least_cost(graph) == np.inf:
            break
        elif all_parts_agree(history, a, q, threshold, floor) and all_parts_agree(
            history, b, p, threshold, floor
        ):
            record_region(history, contract(graph, edge))
        else:
            set_cost(graph, edge, np.inf)


@kernel
def _merge_small(graph: Graph, size: float, floor: float) -> int:
    """Merge the nearest pairs with a region under `size`; return all merges so far."""
    while has_edges(graph):
        edge = next_edge(graph)
        if needs_cost(graph, edge):
            a, b = ends(graph, edge)
            area = min(graph.region_sums[a, AREA], graph.region_sums[b, AREA])
            is_small = area < size
            set_cost(graph, edge, _distance(graph, edge, floor) if is_small else np.inf)
        elif least_cost(graph) == np.inf and size < np.inf:
            break
        else:
            contract(graph, edge)
    return n_merges(graph)
