"""Boxes and strokes as people might give them, generated from a mask."""

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage
from skimage.graph import MCP_Geometric
from skimage.measure import find_contours

from sklearn_segclass._core.typing import Array

_CELLS = 80  # along the side of the coarse grid on which strokes are planned
_CARELESS_SHARE = 0.3  # of the strokes, which may cross the outline by a pixel


def box_around(mask: Array, margins: Array) -> tuple[int, ...]:
    """Return the box of a mask, widened by (2, 2) shares of its mean side."""
    ((rows, columns),) = ndimage.find_objects(mask.view(np.uint8))
    corners = np.array([[rows.start, columns.start], [rows.stop, columns.stop]])
    side = np.sqrt(np.prod(corners[1] - corners[0]))
    corners = np.rint(corners + side * margins * [[-1], [1]]).clip(0, mask.shape)
    return tuple(corners.astype(int).ravel().tolist())


def random_box(mask: Array, rng: np.random.Generator) -> tuple[int, ...]:
    """Return a box that is tight, or loose by up to a quarter."""
    looseness = rng.choice([0, 0.02, 0.04, 0.07, 0.11, 0.18])
    return box_around(mask, looseness * rng.uniform(0.5, 1.5, (2, 2)))


class Painter:
    """Draws strokes on one mask."""

    def __init__(self, mask: Array, rng: np.random.Generator) -> None:
        self.mask, self.rng = mask, rng
        self.cell = max(round(np.sqrt(mask.size) / _CELLS), 1)
        coarse = mask[self.cell // 2 :: self.cell, self.cell // 2 :: self.cell]
        self.depth = ndimage.distance_transform_edt(np.pad(coarse, 1))[1:-1, 1:-1]
        self.distance = ndimage.distance_transform_edt(~coarse)

    def few(self) -> Array:
        """Return one straight stroke on the object, and two to four beside it."""
        n_lines = self.rng.integers(2, 5)
        return self._drawn([self._chord()], self._lines_beside(n_lines))

    def more(self) -> Array:
        """Return strokes along the object's limbs, and curves around it."""
        n_limbs, n_curves = self.rng.integers(1, 4), self.rng.integers(2, 5)
        return self._drawn(self._limbs(n_limbs), self._curves_around(n_curves))

    def object_only(self) -> Array:
        """Return a dab, a straight stroke or a long one, and none beside them."""
        kinds = (
            self._dabs(self.depth > self.depth.max() / 2, 1),
            [self._chord()],
            self._limbs(1),
        )
        return self._drawn(kinds[self.rng.integers(3)], [])

    def dabs(self, least: int) -> Array:
        """Return short marks, as of someone who corrects a result."""
        n_on, n_off = self.rng.integers([least, 1 - least], 5)
        near = (self.distance > 1) & (self.distance < 10)
        return self._drawn(self._dabs(self.depth >= 1, n_on), self._dabs(near, n_off))

    def _pick(self, weights: Array, n: int) -> Array:
        weights = weights.ravel() + 1e-9
        cells = self.rng.choice(len(weights), n, p=weights / weights.sum())
        return np.column_stack(np.unravel_index(cells, self.depth.shape))

    def _dabs(self, allowed: Array, n: int) -> list[Array]:
        return [p + self.rng.normal(0, 1, (2, 2)) for p in self._pick(allowed, n)]

    def _line(self, allowed: Array, middle: Array, angle: float, reach: float) -> Array:
        """Return the cells of a straight line, as far as they are allowed."""
        steps = np.arange(-int(reach), int(reach) + 1)
        cells = np.rint(middle + steps[:, None] * [np.sin(angle), np.cos(angle)])
        is_free = ndimage.map_coordinates(allowed.view(np.uint8), cells.T, order=0)
        runs, _ = ndimage.label(is_free)
        return cells[runs == runs[int(reach)]]

    def _chord(self) -> Array:
        allowed = self.depth >= 0.3 * self.depth.max()
        middles = self._pick(allowed * self.depth**3, 4)
        reach = self.rng.uniform(0.2, 0.55) * np.sqrt(np.count_nonzero(self.depth))
        angles = self.rng.uniform(0, np.pi, 4)
        pairs = zip(middles, angles, strict=True)
        return max((self._line(allowed, *pair, reach) for pair in pairs), key=len)

    def _lines_beside(self, n: int) -> list[Array]:
        allowed = self.distance > 2
        weights = allowed * np.exp(-(((self.distance - 10) / 10) ** 2))
        center = np.argwhere(self.depth).mean(axis=0)
        rows, columns = np.indices(allowed.shape)
        bearings = np.arctan2(rows - center[0], columns - center[1])
        start, lines = self.rng.uniform(0, 2 * np.pi), []
        for bearing in start + 2 * np.pi * np.arange(n) / n:
            (middle,) = self._pick(weights * np.exp(4 * np.cos(bearings - bearing)), 1)
            angle = bearings[tuple(middle)] + np.pi / 2 + self.rng.normal(0, 0.4)
            lines.append(self._line(allowed, middle, angle, self.rng.uniform(6, 18)))
        return lines

    def _limbs(self, n: int) -> list[Array]:
        """Return paths that keep to the inside, each to the end that is farthest."""
        allowed = self.depth >= min(self.rng.uniform(1, 3), self.depth.max())
        costs = np.where(self.depth > 0, 1 + 6 / self.depth.clip(1), np.inf)
        starts, paths = self._pick(allowed * self.depth**3, 1), []
        for _ in range(n + 1):
            finder = MCP_Geometric(costs)
            lengths, _ = finder.find_costs(starts)
            lengths = np.where(allowed & np.isfinite(lengths), lengths, 0)
            (end,) = self._pick((lengths / (lengths.max() + 1e-9)) ** 12, 1)
            if lengths[tuple(end)]:
                paths.append(np.array(finder.traceback(end)))
                starts = np.concatenate(paths)
        return paths or [starts]

    def _curves_around(self, n: int) -> list[Array]:
        smooth, curves = ndimage.gaussian_filter(self.distance, 2), []
        for start in (self.rng.random() + np.arange(n) / n) % 1:
            contours = find_contours(smooth, self.rng.uniform(2.5, 9))
            ends = np.cumsum([0, *map(len, contours)])
            place, length = (
                int(start * ends[-1]),
                int(self.rng.uniform(0.3, 0.8) * ends[-1] / n),
            )
            for contour, first in zip(contours, ends, strict=False):
                curves.append(
                    contour[max(place - first, 0) : max(place + length - first, 0)]
                )
        return curves

    def _drawn(self, on_object: list[Array], on_background: list[Array]) -> Array:
        strokes = np.full(self.mask.shape, -1, np.int8)
        width = int(self.rng.integers(2, 7))
        for value, lines in enumerate([on_background, on_object]):
            canvas = Image.new("1", self.mask.shape[::-1])
            for line in filter(len, lines):
                points = (line[:, ::-1] + 0.5) * self.cell
                path = np.vstack([points, points[-1] + 2]).ravel().tolist()
                ImageDraw.Draw(canvas).line(path, 1, width)
            allowed = self.mask == value
            if self.rng.random() < _CARELESS_SHARE:
                allowed = ndimage.maximum_filter(allowed, 3)
            strokes[np.asarray(canvas) & allowed] = value
        return strokes
