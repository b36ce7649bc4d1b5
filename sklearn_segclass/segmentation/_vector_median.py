"""Astola, Haavisto and Neuvo's vector median."""

from collections.abc import Sequence

import numpy as np

from sklearn_segclass._jit import kernel
from sklearn_segclass._typing import Array
from sklearn_segclass._validation import check_count
from sklearn_segclass.image import ImageTransformer, Segmentation

_STRETCH = 512  # pixels per pass, to stay in the first-level cache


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
    bands : sequence of int or None, default=None
        Which bands, from 0, are red, green and blue. Needed for more than three.
    image_shape : tuple or None, default=None
        The shape of one image, if `X` is a table of flattened ones.
    n_jobs : int or None, default=None
        Images to work on at once.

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
        bands: Sequence[int] | None = None,
        image_shape: tuple[int, ...] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.size = size
        self.upright = upright
        self.bands = bands
        self.image_shape = image_shape
        self.n_jobs = n_jobs

    def check_parameters(self) -> None:
        check_count(self.size, "size")
        if self.size % 2 == 0:
            raise ValueError(f"size must be odd; got {self.size}.")

    def transform_one(self, record: Segmentation) -> Segmentation:
        size, margin = int(self.size), (self.size // 2,) * 2
        planes = np.pad(
            np.moveaxis(record.image, 2, 0), ((0, 0), margin, margin), "edge"
        )
        out = np.empty_like(record.image)
        window = np.empty((size, 3, _STRETCH + size), np.float32)
        sums = np.empty((size * size, _STRETCH), np.float32)
        _filter(
            np.ascontiguousarray(planes),
            window,
            sums,
            np.empty(_STRETCH, np.int32),
            out,
        )
        return record.with_image(out)


@kernel
def _sum_distances(window: Array, n: int, sums: Array) -> None:
    """For `n` windows along a row, sum each member's distances to the others."""
    size = len(window)
    for p in range(len(sums)):
        for x in range(n):
            sums[p, x] = 0
    for p in range(len(sums)):
        first, dx = window[p // size], p % size
        r0, g0, b0, total0 = first[0, dx:], first[1, dx:], first[2, dx:], sums[p]
        for q in range(p):
            second, dx = window[q // size], q % size
            r1, g1, b1, total1 = second[0, dx:], second[1, dx:], second[2, dx:], sums[q]
            for x in range(n):
                r, g, b = r0[x] - r1[x], g0[x] - g1[x], b0[x] - b1[x]
                distance = np.sqrt(r * r + g * g + b * b)
                total0[x] += distance
                total1[x] += distance


@kernel
def _filter(planes: Array, window: Array, sums: Array, best: Array, out: Array) -> None:
    size, center = len(window), len(sums) // 2
    least = sums[center]
    for y in range(out.shape[0]):
        for start in range(0, out.shape[1], _STRETCH):
            n = min(_STRETCH, out.shape[1] - start)
            for dy in range(size):
                for c in range(3):
                    source, target = planes[c, y + dy, start:], window[dy, c]
                    for x in range(n + size - 1):
                        target[x] = source[x]
            _sum_distances(window, n, sums)
            for x in range(n):
                best[x] = size // 2 * (window[0].size + 1)
            for p in range(len(sums)):
                if p != center:
                    offset, total = (
                        np.int32(p // size * window[0].size + p % size),
                        sums[p],
                    )
                    for x in range(n):
                        best[x] += (offset - best[x]) * (total[x] < least[x])
                        least[x] = min(least[x], total[x])
            row, members, pitch = out[y, start:], window.reshape(-1), window.shape[2]
            for x in range(n):
                for c in range(3):
                    row[x, c] = np.int32(members[np.uint32(best[x] + c * pitch + x)])
