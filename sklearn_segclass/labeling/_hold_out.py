"""Holding back a part of the training data, and scoring a labeler on it.

Neighbouring pixels look alike whatever their class, so a labeler that has seen a part
of a stroke or polygon knows the rest. Only whole ones are held back.
"""

import contextlib
import math
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.pipeline import Pipeline

from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.io.masks import MaskReader, PixelGrid, PreparedMask, with_value
from sklearn_segclass.labeling._clumps import Cells, Clumps, find_clumps, joined
from sklearn_segclass.labeling._labelled import LabelledImages
from sklearn_segclass.labeling._scoring import confusions
from sklearn_segclass.metrics import Comparison, accuracy_of, mean_iou_of

Split = tuple[LabelledImages, LabelledImages]  # to train on, and to score on

_PARTS = 4  # of which one is held back
_MOST_IMAGES, _MOST_PIXELS = 100, 2**26
_LEAST_PLAIN = 8  # units of one class each; with fewer, luck decides the score
_MOST_HELD = 0.75  # of a class's pixels
_FAIR_PART = 0.2  # of its due, at which a class counts as held back
_LEAST_COVERED = 0.9  # of the labelled pixels, by the classes that are held back
_PAINTED_SHARE = 0.5  # of the images, from which masks are no strokes


class Trial(NamedTuple):
    """How a labeler did on held-back data."""

    pooled: dict[str, float]
    mean_ious: list[float]  # of each image


def split(data: LabelledImages, counts: list[Counter[Any]]) -> Split | None:
    """Hold back about a quarter; return None if no such part would be a fair test.

    It is of whole images if that can be, and else of whole strokes and polygons.
    `counts` has each image's pixels of each class.
    """
    labelled = [index for index, own in enumerate(counts) if own]
    data, counts = data.take(labelled), [counts[index] for index in labelled]
    classes = sorted(set().union(*counts))
    table = np.array([[own[value] for value in classes] for own in counts])
    grids = [PixelGrid.of(source) for source in data.sources]
    areas = np.array([math.prod(grid.shape) for grid in grids])

    clumps, groups = None, np.arange(len(grids))
    if sum(grid.place is not None for grid in grids) > 1:
        clumps = find_clumps(data, counts)
        groups = joined(clumps.joints_of_images())
    held = _held_groups(table, areas, groups)
    if held is not None:
        return _images(data, ~held), _images(data, held)

    clumps = clumps or find_clumps(data, counts)
    held = _held_pieces(clumps)
    if held is not None:
        return with_pieces(data, clumps, ~held), with_pieces(data, clumps, held)

    is_mosaic = groups.max() + 1 < len(groups)
    if is_mosaic and table.sum() > _PAINTED_SHARE * areas.sum():
        return _one_end(data, clumps, table)
    return None


def score(model: Pipeline, data: LabelledImages) -> Trial | None:
    """Score a fitted labeler; return None if no labelled pixel holds data."""
    found = (confusions(model, data, index) for index in range(len(data.sources)))
    images = [Comparison(1, own, (data.rules.unlabelled,)) for own in found if own]
    if not images:
        return None
    pooled = {"pixel_accuracy": accuracy_of(images), "mean_iou": mean_iou_of(images)}
    return Trial(pooled, [mean_iou_of([image]) for image in images])


def _held_groups(table: Array, areas: Array, groups: Array) -> Array | None:
    """Mark which of n images to hold back, by their (n,) groups.

    `table` has their (n, n_classes) pixels.
    """
    counts = np.zeros((groups.max() + 1, table.shape[1]))
    np.add.at(counts, groups, table)
    step = max(_PARTS, len(counts) // _MOST_IMAGES)
    first = np.arange(len(counts))[step // 2 :: step]
    sizes = np.bincount(groups, areas)[first]
    held = _held(counts, first[sizes.cumsum() - sizes < _MOST_PIXELS])
    return None if held is None else held[groups]


def _held_pieces(clumps: Clumps) -> Array | None:
    """Mark which pieces to hold back: those of about every fourth clump of a class."""
    of_piece = clumps.of_piece()
    counts = np.zeros((of_piece.max() + 1, len(clumps.cells.classes)))
    np.add.at(counts, (of_piece, clumps.codes), clumps.n_pixels)
    order = np.random.default_rng(0).permutation(len(counts))
    order = order[counts[order].argmax(axis=1).argsort(kind="stable")]
    step = np.clip(len(counts) // _PARTS, 2, _PARTS)
    held = _held(counts, order[step // 2 :: step])
    return None if held is None else held[of_piece]


def _held(counts: Array, first: Array) -> Array | None:
    """Mark which of n units to hold back, given their (n, n_classes) pixels.

    They are the `first` ones, and then others for the classes that those lack; but
    none that training cannot spare.
    """
    if len(counts) < _LEAST_PLAIN and np.count_nonzero(counts) == len(counts):
        return None
    totals, taken = counts.sum(axis=0), np.zeros(counts.shape[1])
    held = np.zeros(len(counts), bool)

    def hold(unit: int) -> None:
        if (taken + counts[unit] <= _MOST_HELD * totals).all():
            held[unit] = True
            taken[:] += counts[unit]

    for unit in first:
        hold(unit)
    due = max(len(first), 1) / len(counts)
    for code, least in enumerate(_FAIR_PART * due * totals):
        for unit in np.flatnonzero(~held & (counts[:, code] > 0))[::-1]:
            if taken[code] >= least:
                break
            hold(unit)
    return held if _is_fair(taken, totals, due) else None


def _is_fair(taken: Array, totals: Array, due: float) -> bool:
    """Tell whether the (n_classes,) pixels that are held back stand for all."""
    is_held = taken >= _FAIR_PART * due * totals
    is_covered = totals[is_held].sum() >= _LEAST_COVERED * totals.sum()
    return bool(is_held.sum() > 1 and is_covered)


def _one_end(data: LabelledImages, clumps: Clumps, table: Array) -> Split | None:
    """Hold back the tiles at one end of a mosaic, and learn from none beside them."""
    firsts = np.unique(clumps.images, return_index=True)[1]
    grid, *along = clumps.places[firsts].T
    order = np.lexsort([*sorted(along, key=np.ptp), grid])
    held = np.zeros(len(order), bool)
    held[order[: np.clip(len(order) // _PARTS, 1, _MOST_IMAGES)]] = True
    joints = clumps.joints_of_images()
    apart = joints @ (joints.T @ held) == 0
    totals = table.sum(axis=0)
    is_learnt = (table[apart].sum(axis=0) >= (1 - _MOST_HELD) * totals).all()
    if is_learnt and _is_fair(table[held].sum(axis=0), totals, float(held.mean())):
        return _images(data, apart), _images(data, held)
    return None


def _images(data: LabelledImages, is_kept: Array) -> LabelledImages:
    """Return some images, whose masks are read as they are in the whole set."""
    kept = np.flatnonzero(is_kept).tolist()
    masks = [
        PreparedMask(data.sources[i].shape(), partial(data.take([i]).open_target, 0))
        for i in kept
    ]
    return data.take(kept)._replace(targets=masks)


def with_pieces(data: LabelledImages, clumps: Clumps, is_kept: Array) -> LabelledImages:
    """Return the images that have some pieces, with only those labelled."""
    images, starts = np.unique(clumps.images[is_kept], return_index=True)
    kept, masks = images.tolist(), []
    for i, keys in zip(kept, np.split(clumps.keys[is_kept], starts[1:]), strict=True):
        opening = partial(_open_pieces, data.take([i]), clumps.cells, keys)
        masks.append(PreparedMask(data.sources[i].shape(), opening))
    return data.take(kept)._replace(targets=masks)


@contextlib.contextmanager
def _open_pieces(
    image: LabelledImages, cells: Cells, keys: Array
) -> Iterator[MaskReader]:
    """Open the mask of a single image, with only the pieces of these (n,) keys."""

    def read(window: Window) -> Array:
        values = mask.read(window)
        labelled = image.rules.is_labelled(values)
        if not labelled.any():
            return values
        own = cells.keys(values, labelled, window, mask.shape)
        is_other = np.zeros(values.shape, bool)
        is_other[labelled] = ~np.isin(own, keys)
        return with_value(values, is_other, image.rules.unlabelled)

    with image.open_mask(0) as mask:
        yield read
