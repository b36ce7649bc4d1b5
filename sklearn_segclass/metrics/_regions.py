"""The region measures of the Berkeley benchmark (Arbeláez et al., 2011)."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr

from sklearn_segclass._core.typing import Array
from sklearn_segclass.grid.label_maps import Overlaps
from sklearn_segclass.io.masks import ColorTable, MaskRules
from sklearn_segclass.metrics._tables import Comparison, compare, marginal


def covering(
    y_true: Any,
    y_pred: Any,
    *,
    sample_weight: ArrayLike | None = None,
    ignore_label: Any = -1,
    color_table: ColorTable | None = None,
) -> float:
    r"""Return how well the predicted regions cover the true ones, from 0 to 1.

    .. math:: \frac{1}{N} \sum_T |T| \max_P \frac{|T \cap P|}{|T \cup P|}

    Each true region :math:`T` counts by its area, with the best intersection over union
    that any predicted region :math:`P` has with it [1]_. The sum and the number of
    pixels :math:`N` are pooled over all people and images.

    Parameters
    ----------
    y_true : sequence
        For each image, a label map or a list of them, as arrays or paths.
    y_pred : sequence
        For each image, a label map or :class:`~sklearn_segclass.Segmentation`. With
        a single map here, `y_true` is that one image's.
    sample_weight : array-like of shape (n_images,) or None, default=None
        How many times each image counts.
    ignore_label : default=-1
        The true value of unlabelled pixels, which are left out.
    color_table : dict or None, default=None
        For true maps drawn in colour; see :func:`~sklearn_segclass.read_mask`.

    Returns
    -------
    float

    References
    ----------
    .. [1] P. Arbeláez, M. Maire, C. Fowlkes and J. Malik, "Contour detection and
       hierarchical image segmentation", IEEE TPAMI 33(5), 2011.

    Examples
    --------
    >>> from sklearn_segclass.metrics import covering
    >>> covering([[1, 1, 2, 2]], [[1, 1, 1, 1]])
    0.5
    """
    rules = MaskRules(color_table, ignore_label)
    comparisons = compare(y_true, y_pred, sample_weight, rules)
    return covering_of(comparisons)


def probabilistic_rand_index(
    y_true: Any,
    y_pred: Any,
    *,
    sample_weight: ArrayLike | None = None,
    ignore_label: Any = -1,
    color_table: ColorTable | None = None,
) -> float:
    """Return the share of pixel pairs that both put together, or both apart.

    It is averaged over people [1]_, then images. The parameters are :func:`covering`'s.

    References
    ----------
    .. [1] R. Unnikrishnan, C. Pantofaru and M. Hebert, "Toward objective evaluation of
       image segmentation algorithms", IEEE TPAMI 29(6), 2007.

    Examples
    --------
    >>> from sklearn_segclass.metrics import probabilistic_rand_index
    >>> probabilistic_rand_index([[1, 1, 2, 2]], [[1, 1, 1, 2]])
    0.5
    """
    rules = MaskRules(color_table, ignore_label)
    comparisons = compare(y_true, y_pred, sample_weight, rules)
    return rand_index_of(comparisons)


def variation_of_information(
    y_true: Any,
    y_pred: Any,
    *,
    sample_weight: ArrayLike | None = None,
    ignore_label: Any = -1,
    color_table: ColorTable | None = None,
) -> float:
    """Return H(true | predicted) + H(predicted | true) in bits; lower is better.

    This distance [1]_ is averaged over people, then images, and its scorer negates it.
    The parameters are :func:`covering`'s.

    References
    ----------
    .. [1] M. Meilă, "Comparing clusterings: an information based distance", Journal of
       Multivariate Analysis 98(5), 2007.

    Examples
    --------
    >>> from sklearn_segclass.metrics import variation_of_information
    >>> variation_of_information([[1, 1, 2, 2]], [[1, 1, 1, 1]])
    1.0
    """
    rules = MaskRules(color_table, ignore_label)
    comparisons = compare(y_true, y_pred, sample_weight, rules)
    return variation_of(comparisons)


def covering_of(comparisons: list[Comparison]) -> float:
    """Return `covering` from a batch's tables."""
    covered = total = 0.0
    for weight, tables, _ in comparisons:
        for true, predicted, count in tables:
            i, true_area = marginal(true, count)
            j, area = marginal(predicted, count)
            best = np.zeros(len(true_area))
            np.maximum.at(best, i, count / (true_area[i] + area[j] - count))
            covered += weight * float(true_area @ best)
            total += weight * count.sum()
    return float(covered / total)


def rand_index_of(comparisons: list[Comparison]) -> float:
    """Return `probabilistic_rand_index` from a batch's tables."""
    return _average(_rand_index, comparisons)


def variation_of(comparisons: list[Comparison]) -> float:
    """Return `variation_of_information` from a batch's tables."""
    return _average(_variation, comparisons)


def _average(measure: Callable[[Overlaps], float], images: list[Comparison]) -> float:
    means = [np.mean([measure(table) for table in image.tables]) for image in images]
    return float(np.average(means, weights=[image.weight for image in images]))


def _areas(table: Overlaps) -> tuple[Array, Array, Array]:
    """Return the areas of the true regions, the predicted ones, and their overlaps."""
    true, predicted, joint = table
    return marginal(true, joint)[1], marginal(predicted, joint)[1], joint


def _rand_index(table: Overlaps) -> float:
    """Count ordered pairs: a region of area a puts a² of them together."""
    true, predicted, both = (areas @ areas for areas in _areas(table))
    n = table.counts.sum()
    return float(1 - (true + predicted - 2 * both) / max(n * (n - 1), 1))


def _variation(table: Overlaps) -> float:
    """Return 2 H(true, predicted) - H(true) - H(predicted), in bits."""
    n = table.counts.sum()
    true, predicted, joint = (entr(areas / n).sum() for areas in _areas(table))
    return max(float((2 * joint - true - predicted) / np.log(2)), 0.0)
