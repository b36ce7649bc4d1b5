"""The CMC l:c colour difference, with the constants of ISO 105-J03."""

import math

import numpy as np
from numpy.typing import ArrayLike

from sklearn_segclass._core.jit import inline_kernel, kernel
from sklearn_segclass._core.typing import Array
from sklearn_segclass._core.validation import check_number, for_kernel, magnitude

_Tolerances = tuple[float, float, float]


def delta_e_cmc(
    reference: ArrayLike, sample: ArrayLike, l: float = 1.0, c: float = 1.0
) -> Array:
    r"""Return the CMC difference of Lab colours; below 1, they look alike.

    .. math:: \Delta E^2 = (\Delta L / l S_L)^2 + (\Delta C / c S_C)^2
        + (\Delta H / S_H)^2

    Parameters
    ----------
    reference : array-like of shape (..., 3)
        The colours that set the tolerances :math:`S`, so the order matters.
    sample : array-like of shape (..., 3)
        The colours to compare with them.
    l, c : float, default=1.0
        How much more difference in lightness, and in chroma, is tolerated.

    Returns
    -------
    ndarray
        One difference for each pair of colours, after broadcasting.

    References
    ----------
    F. J. J. Clarke, R. McDonald and B. Rigg, "Modification to the JPC79
    colour-difference formula", Journal of the Society of Dyers and Colourists 100(4),
    1984.

    Examples
    --------
    >>> from sklearn_segclass import delta_e_cmc
    >>> print(delta_e_cmc([50, 2.5, 0], [73, 25, -18]).round(4))
    42.1088
    """
    check_number(l, "l", positive=True)
    check_number(c, "c", positive=True)
    pair = np.broadcast_arrays(reference, sample)
    if pair[0].shape[-1:] != (3,):
        raise ValueError(f"Expected Lab colours (..., 3); got shape {pair[0].shape}.")
    references, samples = (np.array(a, np.float64).reshape(-1, 3) for a in pair)
    if not (np.isfinite(references).all() and np.isfinite(samples).all()):
        raise ValueError("The colours contain NaN or infinity.")
    return paired_cmc(references, samples, l, c).reshape(pair[0].shape[:-1])[()]


def paired_cmc(references: Array, samples: Array, l: float, c: float) -> Array:
    """Return the (n,) differences of two (n, n_channels) tables, row by row.

    The first channel is lightness, and any others are chroma axes.
    """
    _check_colors(references, samples)
    out = np.empty(len(references))
    _paired(_doubles(references), _doubles(samples), float(l), float(c), out)
    return out


def nearest_by_cmc(references: Array, palette: Array, l: float, c: float) -> Array:
    """Return the (n,) indices of the colours in `palette` nearest to n references."""
    _check_colors(references, palette)
    out = np.empty(len(references), np.int32)
    _nearest(_doubles(references), _doubles(palette), float(l), float(c), out)
    return out


def _check_colors(references: Array, others: Array) -> None:
    """Require (n, n_channels) and (m, n_channels) colours whose fourth powers exist."""
    if others.shape[1:] != references.shape[1:]:
        raise ValueError(
            f"Colours of shapes {references.shape} and {others.shape} differ."
        )
    if (
        len(references)
        and not np.maximum(magnitude(references), magnitude(others)) < 1e50
    ):
        raise ValueError("The colours contain NaN, or values too large for Lab.")


def _doubles(colors: Array) -> Array:
    return for_kernel(colors, np.float64)


@inline_kernel
def _tolerances(color: Array, l: float, c: float) -> _Tolerances:
    """Return the half-axes l S_L, c S_C and S_H around a (n_channels,) colour."""
    lightness = color[0]
    a = color[1] if len(color) > 1 else 0.0
    b = color[2] if len(color) > 2 else 0.0
    chroma, hue = math.sqrt(a * a + b * b), math.degrees(math.atan2(b, a))
    s_l = 0.511 if lightness < 16 else 0.040975 * lightness / (1 + 0.01765 * lightness)
    s_c = 0.0638 * chroma / (1 + 0.0131 * chroma) + 0.638
    if hue >= 164 or hue <= 345 - 360:  # atan2 runs from -180 to 180
        t = 0.56 + abs(0.2 * math.cos(math.radians(hue + 168)))
    else:
        t = 0.36 + abs(0.4 * math.cos(math.radians(hue + 35)))
    f = math.sqrt(chroma**4 / (chroma**4 + 1900))
    return l * s_l, c * s_c, s_c * (f * t + 1 - f)


@inline_kernel
def _squared_difference(reference: Array, sample: Array, axes: _Tolerances) -> float:
    """Return ΔE² between two (n_channels,) colours."""
    reference_chroma2 = sample_chroma2 = distance2 = 0.0
    for j in range(1, len(reference)):
        reference_chroma2 += reference[j] ** 2
        sample_chroma2 += sample[j] ** 2
        distance2 += (reference[j] - sample[j]) ** 2
    lightness = reference[0] - sample[0]
    chroma = math.sqrt(reference_chroma2) - math.sqrt(sample_chroma2)
    hue2 = max(distance2 - chroma**2, 0.0)
    return (lightness / axes[0]) ** 2 + (chroma / axes[1]) ** 2 + hue2 / axes[2] ** 2


@kernel
def _paired(references: Array, samples: Array, l: float, c: float, out: Array) -> None:
    """Write the (n,) differences of two (n, n_channels) tables."""
    for i in range(len(out)):
        axes = _tolerances(references[i], l, c)
        out[i] = math.sqrt(_squared_difference(references[i], samples[i], axes))


@kernel
def _nearest(references: Array, palette: Array, l: float, c: float, out: Array) -> None:
    """Write the (n,) indices into an (m, n_channels) palette.

    A colour whose lightness alone is too far off is skipped.
    """
    for i in range(len(out)):
        axes, least = _tolerances(references[i], l, c), np.inf
        out[i] = 0
        for j in range(len(palette)):
            if abs(references[i, 0] - palette[j, 0]) ** 2 < least * axes[0] ** 2:
                difference = _squared_difference(references[i], palette[j], axes)
                if difference < least:
                    out[i], least = j, difference
