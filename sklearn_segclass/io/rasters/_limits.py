"""How large an image may be. Each limit is checked before any pixel is decoded."""

MAX_PIXELS = 110_000_000  # of an image that is held whole
MAX_BYTES = 2**32  # the same, in all its bands
MAX_SIDE = 1_000_000  # of an image that is read by windows
MAX_BANDS = 256


def check_shape(shape: tuple[int, ...], name: str) -> None:
    """Refuse what is not (H, W) or (H, W, bands), is empty, or is past every limit."""
    if len(shape) not in (2, 3):
        raise ValueError(f"{name} has shape {shape}; expected (H, W) or (H, W, bands).")
    if 0 in shape:
        raise ValueError(f"{name} is empty: its shape is {shape}.")
    if len(shape) == 3 and shape[2] > MAX_BANDS:
        raise ValueError(
            f"{name} has shape {shape}, which is past the limit of {MAX_BANDS} bands. "
            "If it is channel-first, use np.moveaxis(image, 0, -1)."
        )
    if max(shape[:2]) > MAX_SIDE and shape[0] * shape[1] > MAX_PIXELS:
        raise ValueError(f"{name} is past the limit of {MAX_SIDE:,} pixels a side.")


def check_whole(shape: tuple[int, ...], name: str, bytes_per_pixel: int = 1) -> None:
    """Refuse to hold all of an image that is too large for that."""
    if shape[0] * shape[1] > MAX_PIXELS:
        raise ValueError(too_many_pixels(name))
    if shape[0] * shape[1] * bytes_per_pixel > MAX_BYTES:
        raise ValueError(f"{name} is past the limit of {MAX_BYTES:,} bytes at once.")


def too_many_pixels(name: str) -> str:
    """Return the message for an image past `MAX_PIXELS`."""
    return (
        f"{name} is past the limit of {MAX_PIXELS:,} pixels for an image that is held "
        "whole. The pixel labeler takes larger TIFF, JPEG 2000 and VRT files, and "
        "arrays, by windows."
    )
