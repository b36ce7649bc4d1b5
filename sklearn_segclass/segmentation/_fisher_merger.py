"""Pujol and Chen's region merging."""

from numbers import Real

import numpy as np
from sklearn.utils import check_scalar

from sklearn_segclass._core.jit import kernel
from sklearn_segclass._core.validation import check_count, check_number
from sklearn_segclass.color import rgb_to_lab
from sklearn_segclass.grid.label_maps import find_cracks, find_edges
from sklearn_segclass.image import Cache, MergeTree, Segmentation
from sklearn_segclass.segmentation._base import Segmenter, mergeable_colors
from sklearn_segclass.segmentation._engine import (
    Graph,
    Renewal,
    contract,
    ends,
    has_edges,
    least_cost,
    n_merges,
    needs_cost,
    new_graph,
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
    fisher_distance,
    moments,
)

_MAX_QUEUED_REGIONS = 50_000
_RENEWAL = Renewal(few_neighbours=12, growth=1.1)


class FisherRegionMerger(Segmenter):
    r"""Merge adjacent regions whose Lab colours are statistically alike.

    .. math:: D = \frac{(n_1 + n_2) \|\mu_1 - \mu_2\|^2}{n_1\sigma_1^2 + n_2\sigma_2^2}

    The pair with the least :math:`D` merges first, while :math:`D` is below
    `threshold`, and only if every region that either was built from could merge with
    the other. Then regions under `min_size` join their nearest neighbour. The tree
    goes on to one region, for :meth:`Segmentation.cut`, which gives this same result at
    this same `threshold`.

    Two bounds keep time linear. An input of over 50,000 regions has its specks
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
        floor, lab = float(self.min_variance), rgb_to_lab(mergeable_colors(record))
        leaves, sums = absorb_specks(
            record.components(), lab, int(self.min_size), floor, _MAX_QUEUED_REGIONS
        )
        pairs = find_edges(find_cracks(leaves.working_labels)).regions
        graph = new_graph(pairs, sums, np.empty((len(pairs), 0)), _RENEWAL)
        _merge_alike(graph, new_history(graph), float(self.threshold), floor)
        renew_all(graph)
        n_regions = leaves.n_regions - _merge_small(graph, float(self.min_size), floor)
        renew_all(graph)
        _merge_small(graph, np.inf, floor)
        tree = _split_heights_at(
            graph.tree(), leaves.n_regions - n_regions, self.threshold
        )
        return leaves.with_tree(tree, n_regions)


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


@kernel
def _merge_alike(
    graph: Graph, history: History, threshold: float, floor: float
) -> None:
    """Merge the nearest pairs below `threshold`, as far as the history rule allows."""
    while has_edges(graph):
        edge = next_edge(graph)
        a, b = ends(graph, edge)
        p, q = moments(graph.region_sums, a), moments(graph.region_sums, b)
        if needs_cost(graph, edge):
            distance = fisher_distance(p, q, floor)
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
            p, q = moments(graph.region_sums, a), moments(graph.region_sums, b)
            is_small = min(p.area, q.area) < size
            set_cost(graph, edge, fisher_distance(p, q, floor) if is_small else np.inf)
        elif least_cost(graph) == np.inf:
            break
        else:
            contract(graph, edge)
    return n_merges(graph)
