"""The gate for one image: whatever a user holds becomes 8-bit RGB, here only."""

import io
import os
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from PIL import Image, ImageCms

from sklearn_segclass._typing import Array
from sklearn_segclass._validation import for_kernel
from sklearn_segclass.image._files import (
    File,
    check_size,
    file_shape,
    is_file,
    name_of,
    opened,
    oriented,
)

MAX_CHANNELS = 4
_OVERSHOOT = 0.3  # how far Lanczos resampling can ring past 0 and 1


def read_image(image: Any, *, upright: bool = True) -> Array:
    """Return an image as every step of this package sees it.

    Parameters
    ----------
    image : path, open file, PIL image or array-like
        An array is ``(H, W)`` or ``(H, W, C)``: grey or RGB, with or without alpha.
        It holds booleans, integers in 0..255, uint16, or floats in 0..1.
    upright : bool, default=True
        Apply a file's EXIF orientation, as a viewer does.

    Returns
    -------
    uint8 ndarray of shape (H, W, 3)
        RGB, with white behind transparent pixels.

    Examples
    --------
    >>> from sklearn_segclass import read_image
    >>> read_image([[0.0, 1.0]]).tolist()
    [[[0, 0, 0], [255, 255, 255]]]
    """
    return Source.of(image, upright=upright).read()


@dataclass(frozen=True, eq=False)
class Source:
    """A reference to an image: a path, or an array that has passed the checks."""

    data: str | Array
    name: str
    upright: bool

    @classmethod
    def of(cls, image: Any, name: str = "the image", upright: bool = True) -> Self:
        """Check what can be checked without decoding a path."""
        name = name_of(image, name)
        if isinstance(image, str | os.PathLike):
            return cls(os.path.abspath(image), name, upright)
        pixels = _decode(image, name, upright) if is_file(image) else image
        return cls(_checked(pixels, name), name, upright)

    def read(self) -> Array:
        """Return the pixels as 8-bit RGB."""
        if isinstance(self.data, str):
            decoded = _decode(self.data, self.name, self.upright)
            return _to_rgb(_checked(decoded, self.name))
        return _to_rgb(self.data)

    def shape(self) -> tuple[int, int]:
        """Return the height and width."""
        if isinstance(self.data, str):
            return file_shape(self.data, self.name, self.upright)
        return self.data.shape[0], self.data.shape[1]


def _decode(file: File, name: str, upright: bool) -> Array:
    with opened(file, name) as stored:
        picture = oriented(stored, upright)
        if picture.mode.startswith(("I", "F")):  # `convert` would clip these
            pixels = np.asarray(picture)
            is_16_bit = (
                picture.mode == "I" and 0 <= pixels.min() <= pixels.max() < 2**16
            )
            return pixels.astype(np.uint16) if is_16_bit else pixels
        if picture.mode == "CMYK" and (profile := picture.info.get("icc_profile")):
            picture = _apply_profile(picture, profile)
        mode = "RGBA" if picture.has_transparency_data else "RGB"
        return np.asarray(picture if picture.mode == mode else picture.convert(mode))


def _apply_profile(picture: Image.Image, profile: bytes) -> Image.Image:
    screen = ImageCms.createProfile("sRGB")
    try:
        transform = ImageCms.buildTransform(io.BytesIO(profile), screen, "CMYK", "RGB")
    except ImageCms.PyCMSError:  # viewers ignore a profile that does not fit
        return picture
    return transform.apply(picture)


def _checked(image: Any, name: str) -> Array:
    try:
        pixels = np.asarray(image)
    except ValueError:
        raise ValueError(f"{name} has rows of different lengths.") from None
    if pixels.dtype.kind not in "biuf":
        raise ValueError(
            f"{name} must be a path, a PIL image or an array of real numbers; "
            f"got {type(image).__name__} of {pixels.dtype}."
        )
    _check_shape(pixels.shape, name)
    if pixels.dtype.kind != "b" and pixels.dtype.str[1:] not in ("u1", "u2"):
        _check_range(pixels, name)
    return pixels


def _check_shape(shape: tuple[int, ...], name: str) -> None:
    if len(shape) not in (2, 3):
        raise ValueError(f"{name} has shape {shape}; expected (H, W) or (H, W, 3).")
    if len(shape) == 3 and not 1 <= shape[2] <= MAX_CHANNELS:
        problem = f"{name} has shape {shape}, which means {shape[2]} channels"
        if shape[0] <= MAX_CHANNELS:
            raise ValueError(
                f"{problem}. If it is channel-first, use np.moveaxis(image, 0, -1)."
            )
        raise ValueError(f"{problem}; expected grey or RGB, with or without alpha.")
    check_size(shape[0], shape[1], name)


def _check_range(pixels: Array, name: str) -> None:
    low, high = pixels.min(), pixels.max()
    if not (np.isfinite(low) and np.isfinite(high)):
        finite = pixels[np.isfinite(pixels)]
        span = f"{finite.min():g} to {finite.max():g}" if finite.size else "nothing"
        raise ValueError(
            f"{name} contains {'NaN' if np.isnan(low) else 'infinity'}; its finite "
            f"values span {span}. Replace the others, as np.nan_to_num(image, "
            "posinf=1, neginf=0) does."
        )
    if pixels.dtype.kind == "f" and (low < -_OVERSHOOT or high > 1 + _OVERSHOOT):
        raise ValueError(
            f"{name} has floats from {low:g} to {high:g}, but floats must lie in 0..1. "
            "Divide by 255 if they are 8-bit values, or rescale them."
        )
    if pixels.dtype.kind != "f" and (low < 0 or high > 255):
        raise ValueError(
            f"{name} has integers from {low} to {high}, but {pixels.dtype} must lie in "
            "0..255. Use astype('uint16') if they are 16-bit values, or rescale them."
        )


def _to_rgb(pixels: Array) -> Array:
    if pixels.dtype.kind in "bf":
        pixels = np.multiply(pixels, 255, dtype=np.float32)
        pixels = np.rint(pixels, out=pixels).clip(0, 255, out=pixels)
    elif pixels.dtype.str[1:] == "u2" and pixels.max() > 255:
        pixels = pixels >> 8  # with no value above 255, it holds 8-bit data
    pixels = np.atleast_3d(pixels).astype(np.uint8, copy=False)
    if pixels.shape[2] in (2, 4):
        canvas = Image.new("RGB", pixels.shape[1::-1], "white")
        layer = Image.fromarray(pixels).convert("RGBA")
        canvas.paste(layer, mask=layer)
        pixels = np.asarray(canvas)
    return for_kernel(pixels.repeat(3, axis=2) if pixels.shape[2] == 1 else pixels)
