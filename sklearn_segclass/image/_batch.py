"""The gate for a batch: telling images from tables, and checking them all first."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.sparse import issparse

from sklearn_segclass._typing import Array
from sklearn_segclass.image._files import is_file
from sklearn_segclass.image._masks import (
    check_mask_shape,
    each_map,
    is_mask,
    one_per_image,
)
from sklearn_segclass.image._segmentation import Segmentation
from sklearn_segclass.image._source import MAX_CHANNELS, Source

Item = Source | Segmentation


def is_table(X: Any) -> bool:
    """Tell whether `X` is rows of numbers rather than a collection of images."""
    if issparse(X):
        return True
    if is_file(X) or isinstance(X, Segmentation):
        return False
    if isinstance(X, list | tuple):
        return len(X) > 0 and _is_row(X[0])
    if not hasattr(X, "__array__"):
        return False
    array = np.asarray(X)
    return array.ndim == 2 or (array.ndim == 1 and len(array) > 0 and _is_row(array[0]))


def _is_row(item: Any) -> bool:
    if isinstance(item, list | tuple):
        return all(np.isscalar(value) for value in item)
    return isinstance(item, int | float | np.number | np.ndarray) and np.ndim(item) <= 1


def check_images(X: Any, upright: bool) -> list[Item]:
    """Check each image of a batch, leaving files unread."""
    if is_file(X) or isinstance(X, Segmentation) or _is_one_color_image(X):
        raise ValueError("X must be a batch of images. For a single one, pass [image].")
    if not isinstance(X, Iterable):
        raise TypeError(f"X must be a batch of images; got {type(X).__name__}.")
    items = [
        x if isinstance(x, Item) else Source.of(x, f"image {i}", upright)
        for i, x in enumerate(X)
    ]
    if not items:
        raise ValueError("The batch is empty: X holds 0 images.")
    return items


def one_image(image: Any) -> list[Item]:
    """Return a batch of one, for the calls that take a single image."""
    return [Source.of(image)]


def _is_one_color_image(X: Any) -> bool:
    if isinstance(X, list) and X and isinstance(X[0], list):
        return _is_row(X[0][0]) and np.shape(X[0][0]) in [(3,), (4,)]
    return getattr(X, "ndim", 0) == 3 and X.shape[2] <= MAX_CHANNELS


def check_mask_sizes(items: list[Item], y: Any) -> None:
    """Compare whatever masks `y` holds with the images that enter a pipeline here."""
    for item, target in zip(items, one_per_image(y, len(items)), strict=True):
        if isinstance(item, Source):
            for mask in filter(is_mask, each_map(target)):
                check_mask_shape(mask, item.shape(), item.name, item.upright)


def as_record(item: Item) -> Segmentation:
    """Read the image, unless that has been done."""
    return item if isinstance(item, Segmentation) else Segmentation(item)


def object_array(items: list[Any]) -> Array:
    """Return a 1-D object array, whatever the items' shapes."""
    return np.fromiter(items, object, len(items))
