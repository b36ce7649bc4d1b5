"""How large an image may be. Each limit is checked before any pixel is decoded."""

import math

from sklearn_segclass._core.typing import Shape

MAX_PIXELS = 110_000_000  # of an image that is held whole
MAX_VOXELS = 2**30  # of a stack that is held whole
MAX_BYTES = 2**32  # of either, in all its bands
MAX_SIDE = 1_000_000  # of an image that is read by windows
MAX_BANDS = 256
MAX_PLANES = 1_000_000  # of a stack or a series, over all its time points
MAX_STACK = 10**12  # voxels of a stack that is read by blocks


def check_shape(shape: Shape, name: str) -> None:
    """Refuse what is not (H, W) or (H, W, bands), is empty, or is past every limit."""
    if len(shape) not in (2, 3):
        hint = " For a stack or a series, name its axes, as in axes='ZCYX'."
        raise ValueError(
            f"{name} has shape {shape}; expected (H, W) or (H, W, bands)."
            + (hint if len(shape) > 3 else "")
        )
    if 0 in shape:
        raise ValueError(f"{name} is empty: its shape is {shape}.")
    check_extent((*shape, 1)[:3], 1, name)


def check_extent(shape: Shape, n_frames: int, name: str) -> None:
    """Refuse (*spatial, n_bands) samples that are past every limit."""
    *depth, height, width, n_bands = shape
    if n_bands > MAX_BANDS:
        raise ValueError(
            f"{name} has shape {shape}, which is past the limit of {MAX_BANDS} bands. "
            "If it is channel-first, use np.moveaxis(image, 0, -1); if it is a stack, "
            "name its axes, as in axes='ZYX'."
        )
    if max(height, width) > MAX_SIDE and height * width > MAX_PIXELS:
        raise ValueError(f"{name} is past the limit of {MAX_SIDE:,} pixels a side.")
    if math.prod(depth) * n_frames > MAX_PLANES:
        raise ValueError(f"{name} is past the limit of {MAX_PLANES:,} planes.")
    if math.prod(shape[:-1]) > MAX_STACK:
        raise ValueError(f"{name} is past the limit of {MAX_STACK:,} voxels.")


def check_whole(shape: Shape, name: str, bytes_per_pixel: int = 1) -> None:
    """Refuse to hold all of a plane or a stack that is too large for that."""
    n_pixels = math.prod(shape)
    if len(shape) == 2 and n_pixels > MAX_PIXELS:
        raise ValueError(too_many_pixels(name))
    if n_pixels > MAX_VOXELS:
        raise ValueError(
            f"{name} is past the limit of {MAX_VOXELS:,} voxels for a stack that is "
            "held whole. The command and predict_tiles take larger ones by blocks."
        )
    if n_pixels * bytes_per_pixel > MAX_BYTES:
        raise ValueError(f"{name} is past the limit of {MAX_BYTES:,} bytes at once.")


def too_many_pixels(name: str) -> str:
    """Return the message for an image past `MAX_PIXELS`."""
    return (
        f"{name} is past the limit of {MAX_PIXELS:,} pixels for an image that is held "
        "whole. The pixel labeler takes larger TIFF, JPEG 2000 and VRT files, and "
        "arrays, by windows."
    )
