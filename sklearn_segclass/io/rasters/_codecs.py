"""What the decoders leave undone: odd colour models, broken metadata, lossy streams."""

import contextlib
import io

import imagecodecs
import numpy as np
from PIL import Image, ImageCms

from sklearn_segclass._core.typing import Array

_PNG, _JPEG = b"\x89PNG\r\n\x1a\n", b"\xff\xd8"
_PNG_PIXEL_CHUNKS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND")
_JPEG_METADATA = {*range(0xE1, 0xEE), 0xEF, 0xFE}  # APP0 and APP14 name the colours
_JPEG_SCAN = 0xDA
_JPEG2000_STYLE, _WAVELET_OFFSET = b"\xff\x52", 13
_LEAST_LOSSLESS_SHARE = 0.7  # of the size that our own lossless encoding takes


def screen_colors(picture: Image.Image, profile: bytes | None) -> Array:
    """Return a CMYK, YCbCr or Lab picture as (h, w, 3) RGB."""
    if picture.mode == "CMYK" and profile:
        # Viewers ignore a profile that is broken or does not fit.
        with contextlib.suppress(ImageCms.PyCMSError):
            screen = ImageCms.createProfile("sRGB")
            inks = ImageCms.buildTransform(io.BytesIO(profile), screen, "CMYK", "RGB")
            picture = inks.apply(picture)
    return np.asarray(picture.convert("RGB"))


def without_metadata(data: bytes) -> bytes:
    """Return a PNG or JPEG file with only what its pixels need; any other as it is."""
    if data.startswith(_PNG):
        parts, at = [_PNG], len(_PNG)
        while at < len(data):
            end = at + 12 + int.from_bytes(data[at : at + 4])
            if data[at + 4 : at + 8] in _PNG_PIXEL_CHUNKS:
                parts.append(data[at:end])
            at = end
        return b"".join(parts)
    if data.startswith(_JPEG):
        parts, at = [_JPEG], len(_JPEG)
        while at + 4 < len(data) and data[at] == 0xFF and data[at + 1] != _JPEG_SCAN:
            end = at + 2 + int.from_bytes(data[at + 2 : at + 4])
            if data[at + 1] not in _JPEG_METADATA:
                parts.append(data[at:end])
            at = end
        return b"".join([*parts, data[at:]])
    return data


def is_lossy_webp(data: bytes) -> bool:
    """Look for the chunk of the lossless codec."""
    at = 12
    while at < len(data) and data[at : at + 4] not in (b"VP8 ", b"VP8L"):
        size = int.from_bytes(data[at + 4 : at + 8], "little")
        at += 8 + size + size % 2
    return data[at : at + 4] != b"VP8L"


def is_lossy_jpeg2000(data: bytes) -> bool:
    """Look for the irreversible wavelet, or a stream that was cut to a rate."""
    style = data.index(_JPEG2000_STYLE, data.index(b"\xff\x4f\xff\x51"))
    if data[style + _WAVELET_OFFSET] == 0:
        return True
    again = imagecodecs.jpeg2k_encode(
        imagecodecs.jpeg2k_decode(data), reversible=True, codecformat="j2k"
    )
    return len(data) < _LEAST_LOSSLESS_SHARE * len(again)
