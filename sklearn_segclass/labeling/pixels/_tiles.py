"""Applying a pixel labeler to an image or a stack, tile by tile."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from sklearn_segclass._core.typing import Array, Shape, Window
from sklearn_segclass.features import GRID
from sklearn_segclass.grid.resampling import Resampling
from sklearn_segclass.grid.windows import grown, shape_of, whole, within
from sklearn_segclass.labeling.pixels._looking import Look, Piece, missing_pixels
from sklearn_segclass.labeling.pixels._model import PixelModel
from sklearn_segclass.labeling.pixels._scores import best_classes
from sklearn_segclass.labeling.pixels._second_pass import REACH

_MOST_GROWTH = 3  # of a tile's side, where pixels are finer than the model's
_BLOCK_VALUES = 40  # the channels and scores in a block, in tiles of one value a pixel
_LEAST_DEPTH, _MOST_DEPTH = 4, 64


class Tile(NamedTuple):
    """The answer for one window of an image.

    Attributes
    ----------
    window : tuple of slice
        Its rows and columns in the image; in a stack, its planes come first.
    codes : ndarray of the window's shape
        Indices into ``classes_``, in the smallest unsigned type.
    missing : bool ndarray of the window's shape or None
        The pixels without data, if there are any. Their codes mean nothing.
    probabilities : float32 ndarray or None
        If they were asked for, with a last axis for the classes. They are 0 for
        missing pixels.
    """

    window: Window
    codes: Array
    missing: Array | None
    probabilities: Array | None


class Tiling(NamedTuple):
    """How a model goes over one image.

    Attributes
    ----------
    model : PixelModel
    look : Look
    side : int
        Of a tile, in the model's pixels.
    whole_up_to : float
        A side of the image that is no longer than this is not divided.
    """

    model: PixelModel
    look: Look
    side: int
    whole_up_to: float

    def tasks(
        self, wanted: Window | None, probabilities: bool
    ) -> Iterator[Callable[[], Tile]]:
        """Read each tile that covers the `wanted` window, and bind it into a task.

        Bound in, it is not scattered by Dask, which would lose it with a worker.
        """
        model, view = self.model, self.look.view
        reach = REACH if model.second_pass else 0
        depth = model.depth(self.look.step)
        margin, n_axes = model.describer.reach + reach, len(view.shape)
        margins, multiples = (depth, margin, margin), (1, GRID, GRID)
        for window in self._windows(wanted):
            needed = view.to_result.needs(window)
            outer = grown(needed, margins[-n_axes:], view.shape, multiples[-n_axes:])
            piece, inner = self.look.piece(outer), within(needed, outer)
            planes = piece.slab.own[inner[0]] if n_axes == 3 else piece.slab.own
            missing = self._missing(piece, planes, inner, window)
            to_result = Resampling(view.shape[-2:], view.result_shape[-2:])
            scored = grown(inner[-2:], reach, piece.slab.shape, GRID)
            scores = partial(model.scores, piece, planes, scored)
            own = within(inner[-2:], scored)
            yield partial(
                _label, scores, own, to_result, window, missing, probabilities
            )
            del piece, scores  # so that they are not held while the next is read

    def _windows(self, wanted: Window | None) -> Iterator[Window]:
        """Yield the tiles, which lie on a fixed grid and hold only wanted planes."""
        view = self.look.view
        shape = view.result_shape
        wanted = whole(shape) if wanted is None else _checked(wanted, shape)
        spans = []
        for axis in (-2, -1):
            length = self._length(shape[axis], view.shape[axis])
            first = wanted[axis].start // length * length
            starts = range(first, wanted[axis].stop, length)
            spans.append([slice(x, min(x + length, shape[axis])) for x in starts])
        if len(shape) == 3:
            depth, planes = self._depth(), wanted[0]
            starts = range(planes.start, planes.stop, depth)
            spans.insert(0, [slice(z, min(z + depth, planes.stop)) for z in starts])
        if all(shape_of(wanted)):
            yield from product(*spans)

    def _length(self, n_pixels: int, n_seen: int) -> int:
        """Return a tile's side along an axis, given its length on both grids."""
        if max(n_seen, n_pixels / _MOST_GROWTH) <= self.whole_up_to:
            return n_pixels
        return max(round(self.side * min(n_pixels / n_seen, _MOST_GROWTH)), 1)

    def _depth(self) -> int:
        """Return how many planes a block has, so that its memory is bounded."""
        longest = max(self.side + 2 * self.model.describer.reach, self.whole_up_to)
        area = math.prod(min(side, longest) for side in self.look.view.shape[-2:])
        n_channels = len(self.model.filter_bank.components_)
        n_values = n_channels + len(self.model.class_offsets)
        depth = int(_BLOCK_VALUES * self.side**2 / (area * n_values))
        return min(max(depth, _LEAST_DEPTH), _MOST_DEPTH)

    def _missing(
        self, piece: Piece, planes: range, inner: Window, window: Window
    ) -> Array | None:
        view, missing = self.look.view, piece.slab.channels.missing
        if view.is_resampled:
            found = missing_pixels(self.look.memory, window, view.result_shape)
            return None if found is None else found.copy()
        if missing is None:
            return None
        own = missing[planes.start : planes.stop, *inner[-2:]]
        return own.reshape(shape_of(window)).copy() if own.any() else None


def _label(
    find_scores: Callable[[], Iterator[Array]],
    own: Window,
    to_result: Resampling,
    window: Window,
    missing: Array | None,
    probabilities: bool,
) -> Tile:
    """Make a tile from the scores of its planes, whose `own` part it needs."""
    codes, shares = [], []
    for scores in find_scores():
        part = own
        if to_result.old != to_result.new:
            scores = to_result.apply(scores[:, *own], window[-2:])
            part = whole(scores.shape[1:])
        codes.append(best_classes(scores)[part])
        if probabilities:
            shares.append(np.moveaxis(softmax(scores[:, *part], axis=0), 0, -1))
    shape = shape_of(window)
    tile = Tile(window, np.stack(codes).reshape(shape), missing, None)
    if not probabilities:
        return tile
    joined = np.array(shares).reshape(*shape, -1)
    if missing is not None:
        joined[missing] = 0
    return tile._replace(probabilities=joined)


def _checked(window: Window, shape: Shape) -> Window:
    """Return a user's slices with both their ends, as indexing would take them."""
    is_plain = isinstance(window, tuple | list) and all(
        isinstance(span, slice) and span.step in (None, 1) for span in window
    )
    if not is_plain or len(window) != len(shape):
        raise ValueError(
            f"window must be {len(shape)} slices without a step, for an image of shape "
            f"{shape}; got {window!r}."
        )
    ranges = (range(side)[span] for side, span in zip(shape, window, strict=True))
    return tuple(slice(x.start, x.start + len(x)) for x in ranges)
