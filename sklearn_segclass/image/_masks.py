"""The gate for label maps: class values stay as they are, and sizes must match."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sklearn_segclass._rows import group_rows
from sklearn_segclass._typing import Array
from sklearn_segclass.image._files import (
    File,
    check_size,
    file_shape,
    has_image_suffix,
    is_file,
    name_of,
    opened,
    oriented,
)

ColorTable = Mapping[tuple[int, int, int], Any]


def read_mask(
    mask: Any,
    color_table: ColorTable | None = None,
    *,
    upright: bool = True,
    name: str = "the mask",
) -> Array:
    """Return a mask's class values, unchanged.

    Parameters
    ----------
    mask : path, open file, PIL image or array-like
        A palette image gives its indices, and whole-number floats become integers.
    color_table : dict or None, default=None
        The class of each ``(r, g, b)``, for masks drawn in colour. Transparent pixels
        count as black. A palette image is read by colour if all of its are listed.
    upright : bool, default=True
        Apply a file's EXIF orientation.
    name : str, default="the mask"
        What an error calls a mask that has no path.

    Returns
    -------
    ndarray of shape (H, W)

    Examples
    --------
    >>> from sklearn_segclass import read_mask
    >>> read_mask([[[255, 0, 0], [0, 0, 0]]], {(255, 0, 0): 7, (0, 0, 0): -1})
    array([[ 7, -1]])
    """
    name = name_of(mask, name)
    values = (
        _decode(mask, name, color_table, upright) if is_file(mask) else np.asarray(mask)
    )
    if values.ndim == 3 and values.shape[2] == 1:
        values = values[..., 0]
    is_colored = values.ndim == 3 and values.shape[2] in (3, 4)
    if values.ndim != 2 and not is_colored:
        raise ValueError(f"{name} has shape {values.shape}; expected (H, W).")
    check_size(values.shape[0], values.shape[1], name)
    values = class_values(values, name)
    return _look_up_colors(values, color_table, name) if is_colored else values


def class_values(values: Array, name: str) -> Array:
    """Return booleans, integers or strings; refuse what cannot be a class."""
    if values.dtype == object:
        values = np.array(values.tolist())
    if values.dtype.kind == "f":
        if not np.isfinite(values).all():
            raise ValueError(f"{name} contains NaN or infinity; use the ignored label.")
        if (values != np.rint(values)).any():
            raise ValueError(
                f"Unknown label type: {name} has continuous values, which cannot be "
                "classes. Was it resized with interpolation, or scaled to 0..1?"
            )
        return values.astype(np.int64)
    if values.dtype.kind not in "biuU":
        raise ValueError(f"Unknown label type: {name} holds {values.dtype}.")
    return values


def is_mask(target: Any) -> bool:
    """Tell a mask from a single class value, which may be a string too."""
    if isinstance(target, str):
        return has_image_suffix(target)
    return is_file(target) or np.ndim(target) >= 2


def each_map(target: Any) -> list[Any]:
    """Split one image's target into its maps: one, or one for each person."""
    if isinstance(target, np.ndarray) and target.dtype != object:
        is_stack = target.ndim == 3 and target.shape[2] > 4
        return list(target) if is_stack else [target]
    if isinstance(target, list | tuple | np.ndarray) and len(target):
        first = target[0]
        is_pixel_row = isinstance(first, list | tuple) and np.shape(first)[1:] in [
            (3,),
            (4,),
        ]
        if is_mask(first) and not is_pixel_row:
            return list(target)
    return [target]


def one_per_image(y: Any, n_images: int) -> list[Any]:
    """Return the targets as a list, one for each image."""
    if y is None:
        raise ValueError("This step requires y to be passed, but the target y is None.")
    if is_file(y):
        raise ValueError("y must hold one target for each image: pass [mask].")
    targets = list(y if isinstance(y, list | tuple) else np.asarray(y))
    if len(targets) != n_images:
        raise ValueError(
            f"Found inconsistent numbers of samples: {n_images} images, but "
            f"{len(targets)} targets in y. For one image, pass [image] and [mask]."
        )
    return targets


def check_mask_shape(
    mask: Any, shape: tuple[int, ...], image_name: str, upright: bool = True
) -> None:
    """Require a mask, which need not be read yet, to be of its image's size."""
    name = name_of(mask, "its mask")
    found = file_shape(mask, name, upright) if is_file(mask) else np.shape(mask)[:2]
    if found == shape:
        return
    message = f"{image_name} has shape {shape}, but {name} has shape {found}."
    if found == shape[::-1]:
        message += (
            " It is transposed: if it was drawn on the raw pixels of a photo with an "
            "EXIF rotation, use upright=False (the command's --raw-orientation)."
        )
    raise ValueError(message)


def _decode(
    file: File, name: str, color_table: ColorTable | None, upright: bool
) -> Array:
    with opened(file, name) as stored:
        if stored.format in ("JPEG", "MPO"):
            raise ValueError("JPEG changes class values; save masks as PNG.")
        picture = oriented(stored, upright)
        if picture.mode == "P" and color_table:
            colored = picture.convert("RGB")
            if all(color in color_table for _, color in colored.getcolors() or []):
                picture = colored
        elif picture.mode in ("LA", "PA"):
            picture = picture.convert("RGBA")
        values = np.asarray(picture)
        return values.view(np.uint8) > 0 if values.dtype == bool else values


def _look_up_colors(pixels: Array, color_table: ColorTable | None, name: str) -> Array:
    if color_table is None:
        raise ValueError(
            f"{name} is an RGB colour mask. Give a colour table that maps each colour "
            "to its class: color_table, or a color column in the command's --classes."
        )
    colors = pixels[..., :3].reshape(-1, 3).astype(np.int32)
    if pixels.shape[2] == 4:
        colors[pixels[..., 3].ravel() == 0] = 0
    groups = group_rows(colors)
    try:
        classes = [color_table[tuple(c)] for c in colors[groups.first_row].tolist()]
    except KeyError as error:
        raise ValueError(
            f"{name} has the colour {error}, which is not in the colour table. "
            "Was it drawn with soft edges, or resized?"
        ) from None
    return np.array(classes)[groups.of_row].reshape(pixels.shape[:2])
