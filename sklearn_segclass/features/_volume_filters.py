r"""Gaussian derivatives in three dimensions, made for one plane at a time.

The stack is first filtered across its planes, which leaves three planes for each scale:
the Gaussian and its two derivatives along z. All the rest is work within the plane.
"""

import functools
from typing import NamedTuple, Self

import numpy as np

from sklearn_segclass._core.jit import inline_kernel, kernel
from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.features._filter_bank import FilterBank, pyramid_scale
from sklearn_segclass.grid.planes import CELL, Planes, blur, gaussian_taps, with_rim
from sklearn_segclass.grid.stacks import mix_planes
from sklearn_segclass.grid.windows import grown, shape_of, whole, within

# The Gaussian, the gradient's length, the Hessian's three eigenvalues, and the slope
# and the bend along z. Those that tell directions apart are the three parts of the
# gradient, and the three mixed parts of the Hessian.
_N_FILTERS, _N_DIRECTED = 7, 6
_SIGMAS_DEEP = 2.5  # the taps across planes are short, as each plane must be held
# cos(arccos(r) / 3) as a polynomial in the root of 1 + r, right to 1e-5
_COSINE = tuple(map(np.float32, [0.500009, 0.407894, -0.053335, 0.013656, -0.002206]))


class VolumeFilters(NamedTuple):
    """The filters at those of a bank's scales that reach only some planes far.

    Attributes
    ----------
    fine, wide : tuple of float
        The scales, in pixels, that are worked out on pixels and on cells.
    n_channels : int
        The number of leading channels that are filtered.
    plane_step : float
        The distance between planes, in pixels.
    is_directed : bool
        Whether some filters tell directions apart.
    """

    fine: tuple[float, ...]
    wide: tuple[float, ...]
    n_channels: int
    plane_step: float
    is_directed: bool

    @classmethod
    def of(cls, bank: FilterBank, plane_step: float, is_directed: bool) -> Self:
        """Take the scales of a fitted bank."""
        fine = tuple(x for x in bank.sigmas if pyramid_scale(x)[0] == 1)
        wide = tuple(x for x in bank.sigmas if pyramid_scale(x)[0] == CELL)
        n_channels = min(len(bank.components_), bank.max_bands)
        return cls(fine, wide, n_channels, plane_step, is_directed)

    def count(self, sigmas: tuple[float, ...]) -> int:
        """Return the number of features at these scales."""
        n_filters = _N_FILTERS + _N_DIRECTED * self.is_directed
        return len(sigmas) * self.n_channels * n_filters

    def radius(self, sigmas: tuple[float, ...]) -> int:
        """Return how many planes on either side bear on these scales."""
        return _taps(max(sigmas) / self.plane_step).shape[1] // 2 if sigmas else 0

    def across(
        self, sigmas: tuple[float, ...], values: Array, z: int, step: float
    ) -> list[Array]:
        """Filter (n, d, h, w) values across plane `z`: (3, n, h, w) for each scale.

        `step` of their planes make one `plane_step`.
        """
        own = values[: self.n_channels]
        return [mix_planes(own, z, _taps(x / self.plane_step), step) for x in sigmas]

    def finish_fine(self, across: list[Array], window: Window) -> list[Array]:
        """Return the (n, h, w) features in a window, for each of the fine scales."""
        return [
            self._finish(planes, sigma, window)
            for planes, sigma in zip(across, self.fine, strict=True)
        ]

    def finish_wide(self, across: list[Array]) -> list[Planes]:
        """Return the features of all cells, for each of the wide scales."""
        return [
            Planes(self._finish(planes, sigma, whole(planes.shape[2:])), CELL)
            for planes, sigma in zip(across, self.wide, strict=True)
        ]

    def _finish(self, across: Array, sigma: float, window: Window) -> Array:
        """Go from (3, n_channels, H, W) planes to a window's (n, h, w) features."""
        stride, taps = pyramid_scale(sigma)
        outer = grown(window, 1, across.shape[2:])
        smooth = blur(across.reshape(-1, *across.shape[2:]), taps, window=outer)
        top, left = (span.start - 1 for span in within(window, outer))
        height, width = shape_of(window)
        framed = with_rim(smooth, top, left, (height + 2, width + 2))
        out = np.empty((self.count((sigma,)), height, width), np.float32)
        _differentiate(framed, np.float32(sigma / stride), out)
        if self.is_directed:
            directed = out[_N_FILTERS * self.n_channels :]
            np.concatenate(_directed(framed, sigma / stride), out=directed)
        return out


@functools.lru_cache
def _taps(sigma: float) -> Array:
    """Return the (3, n) taps of a Gaussian, and of its derivatives by z / sigma."""
    half = gaussian_taps(sigma, _SIGMAS_DEEP)
    gaussian = np.concatenate([half[:0:-1], half])
    steps = [0, 1, 0], [-0.5 * sigma, 0, 0.5 * sigma], np.array([1, -2, 1]) * sigma**2
    return np.array([np.convolve(gaussian, step) for step in steps])


def _directed(smooth: Array, sigma: float) -> list[Array]:
    """Return the 6 * n signed derivatives of (3 * n, h + 2, w + 2) planes."""
    n_channels = len(smooth) // 3
    both, half = smooth[: 2 * n_channels], np.float32(0.5 * sigma)  # g, and its rise
    down = half * (both[:, 2:] - both[:, :-2])
    across = half * (both[:, 1:-1, 2:] - both[:, 1:-1, :-2])
    twist = half * (down[:n_channels, :, 2:] - down[:n_channels, :, :-2])
    return [both[n_channels:, 1:-1, 1:-1], down[..., 1:-1], across, twist]


@kernel
def _differentiate(smooth: Array, sigma: np.float32, out: Array) -> None:
    """Fill the first 7 * n (h, w) planes of `out` from (3 * n, h + 2, w + 2) planes."""
    n_channels, width = len(smooth) // 3, out.shape[2]
    half, square = np.float32(0.5) * sigma, sigma * sigma
    for channel in range(n_channels):
        g, gz = smooth[channel], smooth[n_channels + channel]
        gzz, own = smooth[2 * n_channels + channel], out[_N_FILTERS * channel :]
        for y in range(out.shape[1]):
            above, here, below = g[y], g[y + 1], g[y + 2]
            rise_above, rise, rise_below = gz[y], gz[y + 1], gz[y + 2]
            bend = gzz[y + 1]
            # Each loop writes few rows, or it would not vectorise.
            gaussian, gradient = own[0, y], own[1, y]
            for x in range(width):
                dy = half * (below[x + 1] - above[x + 1])
                dx = half * (here[x + 2] - here[x])
                gaussian[x] = here[x + 1]
                gradient[x] = np.sqrt(dy * dy + dx * dx + rise[x + 1] * rise[x + 1])
            high, middle, low = own[2, y], own[3, y], own[4, y]
            for x in range(width):
                twice = here[x + 1] + here[x + 1]
                high[x], middle[x], low[x] = _eigenvalues(
                    bend[x + 1],
                    square * (above[x + 1] + below[x + 1] - twice),
                    square * (here[x] + here[x + 2] - twice),
                    half * (rise_below[x + 1] - rise_above[x + 1]),
                    half * (rise[x + 2] - rise[x]),
                    half * half * (below[x + 2] + above[x] - below[x] - above[x + 2]),
                )
            first, second = own[5, y], own[6, y]
            for x in range(width):
                first[x], second[x] = abs(rise[x + 1]), bend[x + 1]


@inline_kernel
def _eigenvalues(
    zz: np.float32,
    yy: np.float32,
    xx: np.float32,
    zy: np.float32,
    zx: np.float32,
    yx: np.float32,
) -> tuple[np.float32, np.float32, np.float32]:
    """Return those of a symmetric matrix, falling, by the roots of its cubic."""
    mean = (zz + yy + xx) * np.float32(1 / 3)
    zz, yy, xx = zz - mean, yy - mean, xx - mean
    squares = (zz * zz + yy * yy + xx * xx) * np.float32(0.5)
    variance = (squares + zy * zy + zx * zx + yx * yx) * np.float32(1 / 3)
    radius = np.sqrt(variance) * np.float32(2)
    determinant = zz * (yy * xx - yx * yx) - zy * (zy * xx - yx * zx)
    determinant += zx * (zy * yx - yy * zx)
    skew = determinant / (variance * radius + np.float32(1e-30))
    high, low = radius * _cosine_of_third(skew), -radius * _cosine_of_third(-skew)
    return mean + high, mean - high - low, mean + low


@inline_kernel
def _cosine_of_third(cosine: np.float32) -> np.float32:
    t = np.sqrt(min(abs(np.float32(1) + cosine), np.float32(2)))
    a, b, c, d, e = _COSINE
    return np.float32(a + t * (b + t * (c + t * (d + t * e))))
