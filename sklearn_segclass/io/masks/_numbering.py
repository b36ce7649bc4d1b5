"""Telling masks that number their objects from masks of classes."""

import contextlib
import math
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import ndimage

from sklearn_segclass._core.typing import Array, Shape, Window
from sklearn_segclass.grid.label_maps import connected_components, overlaps, renumber
from sklearn_segclass.grid.windows import tiles_of, whole
from sklearn_segclass.io.geo._polygons import is_vector
from sklearn_segclass.io.masks._objects import open_numbers
from sklearn_segclass.io.masks._rois import is_roi_set
from sklearn_segclass.io.masks._rules import MaskRules
from sklearn_segclass.io.masks._targets import PreparedMask, is_mask
from sklearn_segclass.io.rasters._source import Source

_MOST_VIEWS, _VIEW_SIDE = 48, 2048
_VIEW_BLOCK = 32, 384, 384
_MAIN_PATCH = 0.8  # of a value's pixels; an object may have stray ones
_STRAY = 0.1  # of the largest patch; a smaller one may be a piece of an object
_MOST_PATCHES = 3  # for each number, on average
_LEAST_FILL = 0.04  # of the square on a patch's longer side; a stroke fills less
_LEAST_PATCHES = 0.8  # the share of the values that are one compact patch
_LEAST_DENSITY = 0.75  # of the numbers from 1 to the highest
_FEW, _SEVERAL, _MANY, _COUNTLESS = 4, 8, 12, 40  # values in one image
_LEAST_REPEATS = 3  # images, to show that the values mean the same in each
_LEAST_SIZE_RATIO = 1.5  # between values that have sizes of their own


class _View(NamedTuple):
    """What a mask, or a part of a large one, holds. The arrays are (n,), above 0."""

    values: Array
    areas: Array
    is_patch: Array
    n_patches: int  # of all values together, without stray pixels
    has_ground: bool  # of zeros, or unlabelled, that is larger than a usual value
    is_zero_a_patch: bool  # like any other

    @classmethod
    def of(cls, numbers: Array) -> Self:
        patches = connected_components(numbers)[0]
        of_patch, _, sizes = overlaps(numbers, patches)
        values, index = np.unique(of_patch, return_inverse=True)
        areas, largest = np.bincount(index, sizes), np.zeros(len(values))
        np.maximum.at(largest, index, sizes)
        boxes = ndimage.find_objects(renumber(numbers)[0])
        sides = np.array([[span.stop - span.start for span in box] for box in boxes])
        depths, sides = sides[:, :-2].prod(axis=1), sides[:, -2:]
        is_patch = (
            (largest >= _MAIN_PATCH * areas)
            & (areas >= _LEAST_FILL * depths * sides.max(axis=1) ** 2)
            & (sides < numbers.shape[-2:]).all(axis=1)
        )
        own = values > 0
        has_ground = bool(areas[~own].sum() > np.median(areas[own]))
        is_small = areas <= 2 * areas[own].max()
        is_zero_a_patch = bool((is_patch & is_small)[values == 0].any())
        sizes = sizes[of_patch > 0]
        n_patches = int(np.sum(sizes > _STRAY * sizes.max()))
        return cls(
            values[own],
            areas[own],
            is_patch[own],
            n_patches,
            has_ground,
            is_zero_a_patch,
        )


def are_numbered(
    targets: Sequence[Any], images: Sequence[Source], rules: MaskRules
) -> bool | None:
    """Tell whether masks give each object a number; None if they might do either.

    They do if an image has many values, each of which is one compact patch.
    """
    if any(map(is_roi_set, targets)):
        return True
    if rules.color_table or rules.ignore_label is None:
        return False
    if not all(map(_is_of_pixels, targets)):
        return False
    views = list(islice(_views(targets, images, rules.ignore_label), _MOST_VIEWS))
    return _judge(views, rules.class_names or (), rules.ignore_label == 0)


def refuse_classes(target: Any, image: Source, ignore_label: Any) -> None:
    """Raise if a mask that should number objects has few values, in many patches."""
    if not _is_of_pixels(target) or is_roi_set(target):
        return
    views = list(islice(_views([target], [image], ignore_label), _MOST_VIEWS))
    n_values = len({value for view in views for value in view.values.tolist()})
    n_patches = max((view.n_patches for view in views), default=0)
    if 1 < n_values < n_patches / _MOST_PATCHES:
        raise ValueError(
            f"The mask of {image.name} seems to hold classes: {n_patches} patches "
            f"share {n_values} values. Give each object a number of its own, or all "
            "of them the same."
        )


def _is_of_pixels(target: Any) -> bool:
    is_special = is_vector(target) or isinstance(target, PreparedMask)
    return is_mask(target) and not is_special


def _views(
    targets: Sequence[Any], images: Sequence[Source], ignore_label: Any
) -> Iterator[_View]:
    """Look at masks from all over a set. Whoever learns from one reports its faults."""
    step = -(-len(targets) // _MOST_VIEWS)
    for index in sorted(range(len(targets)), key=lambda index: index % step):
        with (
            contextlib.suppress(ValueError, OSError),
            open_numbers(targets[index], images[index], ignore_label) as read,
        ):
            for window in _parts_of(images[index].shape()):
                numbers = read(window)
                if numbers.max() > 0:
                    yield _View.of(numbers)


def _parts_of(shape: Shape) -> list[Window]:
    """Divide a mask into views. A stack that is no larger than a plane's is one."""
    if len(shape) == 2:
        return tiles_of(whole(shape), _VIEW_SIDE, _VIEW_SIDE)
    is_small = math.prod(shape) <= _VIEW_SIDE**2
    return tiles_of(whole(shape), *(shape if is_small else _VIEW_BLOCK))


def _judge(views: list[_View], named: Collection[Any], is_sparse: bool) -> bool | None:
    counts = [len(view.values) for view in views]
    most = max(counts, default=0)
    if most < _FEW:
        return False
    fullest = views[counts.index(most)]
    is_patch = np.concatenate([view.is_patch for view in views])
    if is_patch.mean() < _LEAST_PATCHES or fullest.is_zero_a_patch:
        return False
    if all(value in named for view in views for value in view.values.tolist()):
        return False
    highest = sum(int(view.values[-1]) for view in views)
    are_serial = sum(counts) >= _LEAST_DENSITY * highest
    if most < _SEVERAL:
        # Images that hold 1, 1 to 2 and 1 to 4 look counted; classes would have gaps.
        are_counted = sum(counts) == highest and len(set(counts)) >= _LEAST_REPEATS
        return None if are_counted and fullest.has_ground and not is_sparse else False
    if not fullest.has_ground:
        return None
    if most >= _COUNTLESS:
        return True
    if is_sparse or _keep_their_sizes(views):
        return None
    return True if are_serial or most >= _MANY else None


def _keep_their_sizes(views: list[_View]) -> bool:
    """Tell whether each value has a size of its own in all images, as organs do."""
    values = np.concatenate([view.values for view in views])
    sizes = [np.log(view.areas) for view in views]
    relative = np.concatenate([own - own.mean() for own in sizes])
    _, index, repeats = np.unique(values, return_inverse=True, return_counts=True)
    usual = (np.bincount(index, relative) / repeats)[index]
    is_repeated = repeats[index] >= _LEAST_REPEATS
    if is_repeated.mean() < _LEAST_PATCHES:
        return False
    between, within = usual[is_repeated].std(), (relative - usual)[is_repeated].std()
    return bool(between > max(2 * within, np.log(_LEAST_SIZE_RATIO)))
