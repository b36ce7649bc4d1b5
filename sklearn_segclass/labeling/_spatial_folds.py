"""Cross-validation within one scene."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from sklearn_segclass._core.rows import group_rows
from sklearn_segclass._core.typing import Array
from sklearn_segclass._core.validation import check_count
from sklearn_segclass.image import Batch, reading_of
from sklearn_segclass.labeling._clumps import Clumps, find_clumps
from sklearn_segclass.labeling._hold_out import with_pieces
from sklearn_segclass.labeling._labelled import LabelledImages
from sklearn_segclass.metrics import rules_of

_BLOCKS_PER_FOLD = 5
_GAP_SHARE = 1 / 8  # of a block's side


class SpatialFolds(NamedTuple):
    """The arguments of a cross-validation or a search."""

    X: list[Any]
    y: list[Any]
    cv: list[tuple[Array, Array]]


class _WithParts(list[Any]):
    """A batch of one scene, whose further indices give parts of that scene.

    scikit-learn splits by indexing samples, but refits on all of `X` and `y`. If the
    parts were samples too, the refit would see each label once for every fold.
    """

    def __init__(self, whole: Any, parts: Iterable[Any]) -> None:
        super().__init__([whole])
        self._parts = list(parts)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice) or index < 1:
            return super().__getitem__(index)
        return self._parts[index - 1]


def spatial_folds(
    model: Any,
    image: Any,
    mask: Any,
    *,
    n_splits: int = 5,
    block_size: int | None = None,
    gap: int | None = None,
) -> SpatialFolds:
    """Divide the labels of one scene into folds of square blocks.

    Neighbouring pixels look alike, so a model that is tested beside its training pixels
    scores too well [1]_. Here each fold holds back the labels in some blocks, and does
    not train on those within a gap around them. The model always sees the whole image.

    Blocks are dealt out so that each fold gets its share of each class. A polygon or
    stroke that is no larger than a block stays whole.

    Parameters
    ----------
    model : estimator
        The labeler to be tested. It is not fitted; its parameters, such as
        `ignore_label` and `class_names`, say how the mask is read.
    image : image
    mask : mask
        An array, or a file of pixels, polygons or points.
    n_splits : int, default=5
    block_size : int or None, default=None
        The side of a block, in pixels. None divides the labelled area into about five
        blocks for each fold. The blocks of a stack go through all its planes.
    gap : int or None, default=None
        At least so many pixels lie between the labels for training and for testing.
        None takes an eighth of `block_size`.

    Returns
    -------
    X, y, cv
        For :func:`~sklearn.model_selection.cross_val_score`, ``cross_validate`` or a
        search. `X` and `y` are ``[image]`` and ``[mask]``, so a search refits on the
        whole scene. Only they understand the indices in `cv`: pass them as they are.

    References
    ----------
    .. [1] D. R. Roberts et al., "Cross-validation strategies for data with temporal,
       spatial, hierarchical, or phylogenetic structure", Ecography 40(8), 2017.

    Examples
    --------
    >>> from skimage.data import coins
    >>> from sklearn.model_selection import cross_val_score
    >>> from sklearn_segclass import PixelLabeler, spatial_folds
    >>> model = PixelLabeler(backbone=None, max_samples=5000)
    >>> X, y, cv = spatial_folds(model, coins(), coins() > 120, n_splits=3)
    >>> print(cross_val_score(model, X, y, cv=cv) > 0.9)
    [ True  True  True]
    """
    check_count(n_splits, "n_splits", least=2)
    check_count(block_size, "block_size", optional=True)
    check_count(gap, "gap", least=0, optional=True)
    batch = Batch.of([image], reading_of(model))
    if batch.n_frames:
        raise ValueError(
            f"{batch.sources[0].name} is a time series. Pass one of its frames."
        )
    rules = rules_of(model).settled([mask], batch.sources)
    data = LabelledImages(batch.sources, [mask], rules)
    counts = data.count_classes()
    if not counts[0]:
        raise ValueError("The mask has not one labelled pixel.")
    clumps = find_clumps(data, counts)
    corners = _corners(clumps, batch.sources[0].shape())
    if block_size is None:
        block_size = _block_size(corners, _BLOCKS_PER_FOLD * n_splits)
    if gap is None:
        gap = round(_GAP_SHARE * block_size)
    blocks = _blocks(corners, clumps.of_piece(), block_size)
    folds = _deal(blocks, clumps, n_splits)

    masks = []
    for fold in range(n_splits):
        is_tested = folds == fold
        tree, least = KDTree(corners[is_tested]), gap + clumps.cells.side
        distances, _ = tree.query(corners, p=np.inf, distance_upper_bound=least)
        is_learnt = distances >= least
        if not is_learnt.any():
            raise ValueError(f"A gap of {gap} pixels leaves no label to train on.")
        masks += with_pieces(data, clumps, is_learnt).targets
        masks += with_pieces(data, clumps, is_tested).targets
    indices = 1 + np.arange(len(masks)).reshape(n_splits, 2, 1)
    return SpatialFolds(
        _WithParts(image, [image] * len(masks)),
        _WithParts(mask, masks),
        [(train, test) for train, test in indices],
    )


def _corners(clumps: Clumps, shape: tuple[int, ...]) -> Array:
    """Return the (n, 2) top row and left column of each piece's cell."""
    cells = clumps.keys // len(clumps.cells.classes)
    return np.column_stack(np.unravel_index(cells, shape)[-2:]) * clumps.cells.side


def _block_size(corners: Array, n_blocks: int) -> int:
    """Return the side of squares of which so many cover the (n, 2) corners."""
    sides = np.ptp(corners, axis=0) + 1
    return math.ceil(max(math.sqrt(sides.prod() / n_blocks), sides.max() / n_blocks))


def _blocks(corners: Array, of_piece: Array, block_size: int) -> Array:
    """Return the (n,) block of each piece, from 0. A small clump goes by its centre."""
    first = np.full((of_piece.max() + 1, 2), corners.max())
    last = np.zeros_like(first)
    np.minimum.at(first, of_piece, corners)
    np.maximum.at(last, of_piece, corners)
    is_small = (last - first).max(axis=1, keepdims=True) < block_size
    centres = (first + last) // 2
    places = np.where(is_small[of_piece], centres[of_piece], corners)
    return group_rows((places - corners.min(axis=0)) // block_size).of_row


def _deal(blocks: Array, clumps: Clumps, n_splits: int) -> Array:
    """Return the (n,) fold of each piece, given its block.

    The weightiest blocks come first, and each joins the fold that has least of its
    classes so far.
    """
    shares = np.zeros((blocks.max() + 1, len(clumps.cells.classes)))
    if len(shares) < n_splits:
        raise ValueError(
            f"The labels lie in only {len(shares)} blocks, too few for {n_splits} "
            "folds. Lower n_splits or block_size, or label more places."
        )
    np.add.at(shares, (blocks, clumps.codes), clumps.n_pixels)
    shares /= shares.sum(axis=0)
    held = np.zeros((n_splits, shares.shape[1]))
    folds = np.empty(len(shares), int)
    for block in np.argsort(-shares.max(axis=1), kind="stable"):
        folds[block] = np.lexsort([held.sum(axis=1), held @ shares[block]])[0]
        held[folds[block]] += shares[block]
    return folds[blocks]
