"""What `y` may hold: for each image a mask, several, or one class."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from sklearn_segclass._core.typing import Array, Shape
from sklearn_segclass.io.masks._mask_axes import (
    check_axes_are_named,
    is_single_plane,
)
from sklearn_segclass.io.masks._masks import (
    MaskReader,
    class_values,
)
from sklearn_segclass.io.rasters._names import is_file, looks_like_path
from sklearn_segclass.io.rasters._source import Source


def is_mask(target: Any) -> bool:
    """Tell a mask from a single class value, which may be a string too."""
    if isinstance(target, str):
        return looks_like_path(target)
    return is_file(target) or np.ndim(target) >= 2


def single_class(target: Any, image_name: str, shape: tuple[int, ...]) -> Array:
    """Return, with shape (1,), the class of a target that is no mask."""
    value = class_values(np.ravel(target), f"the target of {image_name}")
    if len(value) != 1:
        raise ValueError(
            f"The target of {image_name} has shape {np.shape(target)}; expected a "
            f"mask of shape {shape}, or one value."
        )
    return value


def each_map(target: Any, image: Source | None = None) -> list[Any]:
    """Split one image's target into its maps: one, or one for each person.

    If the `image` is a stack or a series, its target is one map.
    """
    if isinstance(target, np.ndarray) and target.dtype != object:
        are_several = target.ndim == 3 and target.shape[2] > 4
        are_several = are_several and (image is None or is_single_plane(image))
        if are_several and image and target.shape[1:] != image.shape():
            check_axes_are_named(image, target)
        return list(target) if are_several else [target]
    if isinstance(target, list | tuple | np.ndarray) and len(target):
        first = target[0]
        is_row = isinstance(first, list | tuple) and np.shape(first)[1:] in [(3,), (4,)]
        if is_mask(first) and not is_row and (image is None or is_single_plane(image)):
            return list(target)
    return [target]


def one_per_image(y: Any, n_images: int) -> list[Any]:
    """Return the targets as a list, one for each image."""
    if y is None:
        raise ValueError("This step requires y to be passed, but the target y is None.")
    if is_file(y) or isinstance(y, Iterator):
        raise ValueError(
            "y must be a list with one target for each image: pass [mask]."
        )
    targets = list(y if isinstance(y, list | tuple) else np.asarray(y))
    if len(targets) != n_images:
        raise ValueError(
            f"Found inconsistent numbers of samples: {n_images} images, but "
            f"{len(targets)} targets in y. For one image, pass [image] and [mask]."
        )
    return targets


def check_mask_shape(
    found: tuple[int, ...],
    shape: tuple[int, ...],
    image_name: str,
    name: str = "its mask",
) -> None:
    """Require a mask to be of its image's size."""
    if found == shape:
        return
    message = f"{image_name} has shape {shape}, but {name} has shape {found}."
    if len(shape) == 2 and found == shape[::-1]:
        message += (
            " It is transposed: if it was drawn on the raw pixels of a photo with an "
            "EXIF rotation, use upright=False (the command's --raw-orientation)."
        )
    raise ValueError(message)


@dataclasses.dataclass(frozen=True)
class PreparedMask:
    """A mask that brings its own reader, so that no rule changes its classes."""

    shape: Shape
    open: Callable[[], contextlib.AbstractContextManager[MaskReader]]
    ndim = 2


class ConvertedMask(PreparedMask):
    """One that is made from a user's mask, and so may have unpainted planes."""
