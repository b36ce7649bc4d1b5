"""sRGB to CIELab, and back."""

import functools

import numpy as np
from numpy.typing import ArrayLike

from sklearn_segclass._core.jit import inline_kernel, kernel
from sklearn_segclass._core.typing import Array, Scalar
from sklearn_segclass._core.validation import for_kernel

_LEVELS = np.arange(256) / 255
_LINEAR = np.where(
    _LEVELS > 0.04045, ((_LEVELS + 0.055) / 1.055) ** 2.4, _LEVELS / 12.92
).astype(np.float32)
_XYZ_FROM_RGB = [
    [0.412453, 0.357580, 0.180423],
    [0.212671, 0.715160, 0.072169],
    [0.019334, 0.119193, 0.950227],
]
_D65_WHITE = [[0.95047], [1.0], [1.08883]]
_MATRIX = np.divide(_XYZ_FROM_RGB, _D65_WHITE).astype(np.float32)
_INVERSE = np.linalg.inv(_MATRIX)
_STRETCH = 1024  # pixels per pass, to stay in the first-level cache


def rgb_to_lab(rgb: Array) -> Array:
    """Convert 8-bit sRGB to CIELab under D65.

    Parameters
    ----------
    rgb : uint8 ndarray of shape (..., 3)
        Colours, or an image.

    Returns
    -------
    float32 ndarray of shape (..., 3)
        Lightness from 0 to 100, a and b.

    References
    ----------
    CIE 15:2004, "Colorimetry", third edition.

    IEC 61966-2-1:1999, "Default RGB colour space: sRGB".

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_segclass import rgb_to_lab
    >>> rgb_to_lab(np.uint8([255, 0, 0])).round()
    array([53., 80., 67.], dtype=float32)
    """
    rgb = for_kernel(rgb)
    if rgb.dtype != np.uint8 or rgb.shape[-1:] != (3,):
        raise ValueError(
            f"Expected uint8 colours of shape (..., 3); got {rgb.dtype}, {rgb.shape}. "
            "read_image converts any image to that."
        )
    lab = np.empty(rgb.shape, np.float32)
    _convert(rgb.ravel(), np.empty((3, _STRETCH), np.float32), lab.ravel())
    return lab


def lab_to_rgb(lab: ArrayLike) -> Array:
    """Convert CIELab under D65 to 8-bit sRGB, which undoes :func:`rgb_to_lab`.

    Parameters
    ----------
    lab : array-like of shape (..., 3)
        Colours, or an image.

    Returns
    -------
    uint8 ndarray of shape (..., 3)
        A colour that sRGB cannot show is clipped.

    Examples
    --------
    >>> from sklearn_segclass import lab_to_rgb
    >>> lab_to_rgb([53.24, 80.09, 67.2]).tolist()
    [255, 0, 0]
    """
    colors = for_kernel(lab, np.float32)
    if colors.shape[-1:] != (3,) or not np.isfinite(colors).all():
        raise ValueError(f"Expected finite colours, (..., 3); got {colors.shape}.")
    rgb = np.empty(colors.shape, np.uint8)
    _convert_back(colors.ravel(), _byte_of_light(), rgb.ravel())
    return rgb


@functools.cache
def _byte_of_light() -> Array:
    """Return sRGB's byte for each of 2**16 even steps of light, from 0 to 1."""
    linear = np.linspace(0, 1, 2**16)
    curved = 1.055 * linear ** (1 / 2.4) - 0.055
    levels = np.where(linear > 0.0031308, curved, 12.92 * linear)
    return np.rint(255 * levels).astype(np.uint8)


@inline_kernel
def _compress(t: np.float32) -> np.float32:
    """CIE's cube root with a linear toe, without a call that would not vectorise."""
    half = np.sqrt(t)
    root = np.float32(0.69) * np.sqrt(half) + np.float32(0.35) * half
    root -= np.float32(0.04)  # a fit to the cube root, good to 1%
    cube = root * root * root
    root *= (cube + t + t) / (cube + cube + t)  # one step of Halley's method
    toe = np.float32(7.787) * t + np.float32(16 / 116)
    return root if t > np.float32(0.008856) else toe


@inline_kernel
def _response(row: int, r: np.float32, g: np.float32, b: np.float32) -> np.float32:
    return _compress(_MATRIX[row, 0] * r + _MATRIX[row, 1] * g + _MATRIX[row, 2] * b)


@kernel
def _convert(rgb: Array, linear: Array, lab: Array) -> None:
    """Fill (3 * n,) `lab` from as many bytes; `linear` is (3, _STRETCH) scratch."""
    red, green, blue = linear[0], linear[1], linear[2]
    for start in range(0, len(rgb), 3 * _STRETCH):
        source, out = rgb[start:], lab[start:]
        n = min(_STRETCH, len(source) // 3)
        for i in range(n):
            red[i] = _LINEAR[source[3 * i]]
            green[i] = _LINEAR[source[3 * i + 1]]
            blue[i] = _LINEAR[source[3 * i + 2]]
        for i in range(n):
            x = _response(0, red[i], green[i], blue[i])
            y = _response(1, red[i], green[i], blue[i])
            z = _response(2, red[i], green[i], blue[i])
            out[3 * i] = np.float32(116) * y - np.float32(16)
            out[3 * i + 1] = np.float32(500) * (x - y)
            out[3 * i + 2] = np.float32(200) * (y - z)


@inline_kernel
def _expand(root: Scalar) -> Scalar:
    """Undo `_compress`."""
    cube = root * root * root
    return cube if cube > 0.008856 else (root - 16 / 116) * (1 / 7.787)


@kernel
def _convert_back(lab: Array, byte_of_light: Array, rgb: Array) -> None:
    """Fill (3 * n,) `rgb` from as many finite values of `lab`."""
    last = len(byte_of_light) - 1
    for i in range(len(lab) // 3):
        root = (lab[3 * i] + 16.0) * (1 / 116)
        x = _expand(root + lab[3 * i + 1] * (1 / 500))
        y = _expand(root)
        z = _expand(root - lab[3 * i + 2] * (1 / 200))
        for c in range(3):
            light = _INVERSE[c, 0] * x + _INVERSE[c, 1] * y + _INVERSE[c, 2] * z
            step = np.uint32(last * min(max(light, 0.0), 1.0) + 0.5)
            rgb[3 * i + c] = byte_of_light[step]
