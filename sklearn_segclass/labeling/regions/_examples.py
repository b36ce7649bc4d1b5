"""From masks to a training table: which region teaches which class, and how much."""

from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.typing import Array
from sklearn_segclass.grid.label_maps import Overlaps
from sklearn_segclass.metrics import marginal


class Examples(NamedTuple):
    """What one image teaches: rows of `features`, with a class and a weight each."""

    features: Array
    rows: Array
    classes: Array
    weights: Array


def choose_examples(features: Array, table: Overlaps, scale: float) -> Examples:
    """Let each region teach its main class, and each class keep its best region.

    `table` counts each class's pixels in each region, and `scale` turns them into
    working pixels. An example weighs the root of its area.

    What is marked outside the regions teaches nothing. A class that lies mostly there
    is the background, and so keeps no region that it merely grazes.
    """
    is_inside = table.second > 0
    if not is_inside.any():
        return Examples(features, table.second[:0], table.first[:0], np.zeros(0))
    of_class, totals = marginal(table.first, table.counts)
    inside = np.bincount(of_class, table.counts * is_inside)
    is_background = (2 * inside < totals)[of_class][is_inside]
    classes, labels, counts = (column[is_inside] for column in table)
    region, labelled = marginal(labels, counts)
    kept = _is_largest(counts, region)
    class_index = marginal(classes, counts)[0]
    is_lost = np.bincount(class_index, kept)[class_index] == 0
    kept |= (
        is_lost & ~is_background & _is_largest(counts / labelled[region], class_index)
    )
    weights = np.sqrt(scale * labelled[region]) * counts / labelled[region]
    return Examples(features, labels[kept] - 1, classes[kept], weights[kept])


def pool_examples(
    images: list[Examples],
    classes: Array,
    most: int | None,
    balance: float,
    rng: np.random.Generator,
) -> tuple[Array, Array, Array]:
    """Return rows, classes and weights, with at most `most` rows of a class.

    `classes` are those of all the examples, joined, with shape (n_examples,).
    """
    codes = np.unique(classes, return_inverse=True)[1]
    kept = np.ones(len(codes), bool)
    for code in range(codes.max() + 1):
        members = np.flatnonzero(codes == code)
        kept[rng.permutation(members)[most or len(members) :]] = False

    ends = np.cumsum([len(image.rows) for image in images])
    parts = zip(images, np.split(kept, ends[:-1]), strict=True)
    rows = np.concatenate([image.features[image.rows[own]] for image, own in parts])
    weights = np.concatenate([image.weights for image in images])[kept]
    weights /= np.bincount(codes[kept], weights)[codes[kept]] ** balance
    return rows, classes[kept], weights / weights.mean()


def _is_largest(values: Array, groups: Array) -> Array:
    """Mark one largest of the (n,) values in each of their (n,) groups."""
    order = np.lexsort((-values, groups))
    marked = np.zeros(len(values), bool)
    marked[order[np.diff(groups[order], prepend=-1) > 0]] = True
    return marked
