"""Astola, Haavisto and Neuvo's vector median."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sklearn_segclass._core.jit import inline_kernel, kernel
from sklearn_segclass._core.typing import Array
from sklearn_segclass._core.validation import check_count
from sklearn_segclass.image import Cache, ImageTransformer, Segmentation

_LANES = 8  # a row is rounded up to this, as a loop's remainder is slow
_STRETCH = 512  # columns in one pass, to stay in the cache


class VectorMedianFilter(ImageTransformer):
    """Replace each pixel by the one of its window that is nearest to all the others.

    Distances are Euclidean, in RGB. Unlike a median of each channel, it invents no
    colour. The border is repeated, and a pixel that ties with the best stays.

    Parameters
    ----------
    size : int, default=3
        The odd side of the window.
    upright : bool, default=True
        Apply files' EXIF orientation. Turn it off for masks drawn on the raw pixels.
    bands : sequence of int or str, or None, default=None
        Which bands, from 0 or by name, are red, green and blue. The steps that work
        on colour need that for more than three.
    pixel_size : float, tuple, str or None, default=None
        The size of a pixel, in µm or as ``"0.5 mm"``, in place of the file's.
    axes : str or None, default=None
        The order of the axes, such as "ZYX" or "TYXC", in place of what files state.
    image_shape : tuple or None, default=None
        The shape of one image, if `X` is a table of flattened ones.
    n_jobs : int or None, default=None
        Images to work on at once.
    cache : Cache or None, default=None
        Keeps what was worked out, for searches and other repeated calls.

    References
    ----------
    J. Astola, P. Haavisto and Y. Neuvo, "Vector median filters", Proceedings of the
    IEEE 78(4), 1990.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_segclass import VectorMedianFilter
    >>> speck = np.zeros((5, 5, 3), np.uint8)
    >>> speck[2, 2] = 255
    >>> print(VectorMedianFilter().fit_transform([speck])[0].image.max())
    0
    """

    def __init__(
        self,
        size: int = 3,
        *,
        upright: bool = True,
        bands: Sequence[int | str] | None = None,
        pixel_size: Any = None,
        axes: str | None = None,
        image_shape: tuple[int, ...] | None = None,
        n_jobs: int | None = None,
        cache: Cache | None = None,
    ) -> None:
        self.size = size
        self.upright = upright
        self.bands = bands
        self.pixel_size = pixel_size
        self.axes = axes
        self.image_shape = image_shape
        self.n_jobs = n_jobs
        self.cache = cache

    def check_parameters(self) -> None:
        check_count(self.size, "size")
        if self.size % 2 == 0:
            raise ValueError(f"size must be odd; got {self.size}.")

    def transform_one(self, record: Segmentation) -> Segmentation:
        size, (height, width, _) = int(self.size), record.image.shape
        y, x = (
            np.arange(-(size // 2), n + size // 2).clip(0, n - 1)
            for n in (height, width)
        )
        stretch = min(width, _STRETCH)
        room = stretch + 3 * size + _LANES
        scratch = _Scratch(
            np.zeros((size, 3, room), np.float32),
            np.empty((size, size, 2 * size - 1, room), np.float32),
            np.empty((2, room), np.float32),
            np.empty(room, np.int32),
        )
        out = np.empty_like(record.image)
        for start in range(0, width, stretch):
            columns = x[start : start + stretch + size - 1]
            _filter(record.image, y, columns, scratch, start, out)
        return record.with_image(out)


class _Scratch(NamedTuple):
    """Row y of the padded image is at ``y % size``, after a margin of `size` pixels."""

    pixels: Array  # (size, 3, room)
    distances: Array  # (size, size, 2 * size - 1, room): to the pixel dy up, dx across
    sums: Array  # (2, room): of one member of each window, and the least so far
    best: Array  # (room,): where in `pixels` the member with that least sum is


@kernel
def _filter(
    image: Array,  # (height, width, 3)
    rows: Array,  # (height + size - 1,): the image's row for each padded one
    columns: Array,  # (n + size - 1,): likewise, for n columns from `start`
    scratch: _Scratch,
    start: int,
    out: Array,  # (height, width, 3)
) -> None:
    """Filter a stretch of columns. Overlapping windows share their distances."""
    pixels, size = scratch.pixels, len(scratch.pixels)
    n, room, flat = len(columns) - size + 1, pixels.shape[2], pixels.reshape(-1)
    for y in range(len(rows)):
        source, target = image[rows[y]], pixels[y % size]
        for x in range(len(columns)):
            for c in range(3):
                target[c, np.uint64(size + x)] = source[np.uint64(columns[x]), c]
        _measure_row(scratch, y, len(columns) + -len(columns) % _LANES)
        top = y - size + 1
        if top >= 0:
            _choose_members(scratch, top, n + -n % _LANES)
            row = out[top, start:]
            for x in range(n):
                for c in range(3):
                    row[x, c] = np.int32(
                        flat[np.uint32(scratch.best[x] + c * room + x)]
                    )


@inline_kernel
def _measure_row(scratch: _Scratch, y: int, n: int) -> None:
    """Measure from n pixels of row y to the earlier ones that share a window."""
    size = len(scratch.pixels)
    own = scratch.pixels[y % size]
    r0, g0, b0 = own[0, size:], own[1, size:], own[2, size:]
    for dy in range(min(size, y + 1)):
        other = scratch.pixels[(y - dy) % size]
        for dx in range(1 - size, size if dy else 0):
            at, out = size + dx, scratch.distances[y % size, dy, size - 1 + dx]
            r1, g1, b1 = other[0, at:], other[1, at:], other[2, at:]
            for x in range(n):
                r, g, b = r0[x] - r1[x], g0[x] - g1[x], b0[x] - b1[x]
                out[x] = np.sqrt(r * r + g * g + b * b)


@inline_kernel
def _choose_members(scratch: _Scratch, top: int, n: int) -> None:
    """Set `best` for the first n windows whose upper row is `top`."""
    size, best, total = len(scratch.pixels), scratch.best, scratch.sums[0]
    # Sums are ordered like their bits, and a minimum of integers vectorises better.
    new, least = total.view(np.int32), scratch.sums[1].view(np.int32)
    for x in range(n):
        least[x] = np.iinfo(np.int32).max
    center = size * size // 2
    for turn in range(size * size):  # the centre goes first, so that it wins a tie
        y0, x0 = divmod(center if turn == 0 else turn - int(turn <= center), size)
        _sum_distances(scratch.distances, top, y0, x0, total[:n])
        where = np.int32((top + y0) % size * scratch.pixels[0].size + size + x0)
        for x in range(n):
            best[x] += (where - best[x]) * (new[x] < least[x])
            least[x] = min(least[x], new[x])


@inline_kernel
def _sum_distances(distances: Array, top: int, y0: int, x0: int, total: Array) -> None:
    """For (n,) windows, sum the distances from the member at (y0, x0) to the others."""
    size = len(distances)
    for x in range(len(total)):
        total[x] = 0
    for y1 in range(size):
        of_row = distances[(top + max(y0, y1)) % size, abs(y1 - y0)]
        for x1 in range(size):
            if y1 != y0 or x1 != x0:
                earlier, later = (x0, x1) if (y0, x0) < (y1, x1) else (x1, x0)
                apart = of_row[size - 1 + earlier - later, later:]
                for x in range(len(total)):
                    total[x] += apart[x]
