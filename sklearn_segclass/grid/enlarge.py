"""Bringing a label map from working size back to the size of the photo."""

from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.jit import inline_kernel, kernel
from sklearn_segclass._core.typing import Array
from sklearn_segclass._core.validation import for_kernel

_COLOR_SCALE = 14.0  # the RGB distance at which a vote counts a quarter
_MAX_SWEEPS = 8


class _Axis(NamedTuple):
    """How the pixels along one side of the photo lie in the working pixels."""

    starts: Array  # (n_cells + 1,): the first pixel of each working pixel
    weights: Array  # (n_pixels, 3): of the working pixels before, at and after it


class _Changes(NamedTuple):
    """The pixels that want another label."""

    y: Array
    x: Array
    label: Array


class _Voters(NamedTuple):
    """Scratch for the 3x3 working pixels around one. Each field has nine rows."""

    colors: Array
    labels: Array
    first_alike: Array  # the first voter that has the same label
    votes: Array
    totals: Array  # of each label, at its first voter


def resize_nearest(labels: Array, shape: tuple[int, ...]) -> Array:
    """Resize an (h, w) map without interpolating its values."""
    if labels.shape == shape:
        return labels
    rows, columns = map(nearest_cells, labels.shape, shape)
    return labels.take(columns, axis=1).take(rows, axis=0)


def enlarge_along_edges(labels: Array, small: Array, photo: Array) -> Array:
    """Enlarge the labels of `small` so that their boundaries follow `photo`'s edges.

    Each pixel wants the label that the 3x3 working pixels around it vote for, by
    nearness and by likeness of colour. It gets it only if it touches that region and
    leaves its own in one piece, so no region vanishes, splits or grows specks.

    References
    ----------
    J. Kopf, M. F. Cohen, D. Lischinski and M. Uyttendaele, "Joint bilateral
    upsampling", ACM Transactions on Graphics 26(3), 2007.
    """
    out = np.require(resize_nearest(labels, photo.shape[:2]), requirements="W")
    rows, columns = map(_axis, labels.shape, out.shape)
    changes = _Changes(*(np.empty(out.size, np.int32) for _ in _Changes._fields))
    voters = _Voters(
        np.empty((9, 3), np.float32),
        *np.empty((2, 9), np.int32),
        *np.empty((2, 9), np.float32),
    )
    labels, small, photo = map(for_kernel, (labels, small, photo))
    n = _vote(labels, small, photo, rows, columns, voters, changes)
    for _ in range(_MAX_SWEEPS):
        n, before = _apply(changes, n, out), n
        if n == before:
            break
        changes = _Changes(*(field[:n][::-1].copy() for field in changes))
    return out


def nearest_cells(n_cells: int, n_pixels: int) -> Array:
    """Return the working pixel in which each pixel along one side lies."""
    return (2 * np.arange(n_pixels) + 1) * n_cells // (2 * n_pixels)


def _axis(n_cells: int, n_pixels: int) -> _Axis:
    cells = nearest_cells(n_cells, n_pixels)
    t = (np.arange(n_pixels) + 0.5) * n_cells / n_pixels - cells
    spline = np.stack([(1 - t) ** 2 / 2, 0.5 + t * (1 - t), t**2 / 2], axis=1)
    return _Axis(cells.searchsorted(np.arange(n_cells + 1)), spline.astype(np.float32))


@kernel
def _vote(
    labels: Array,
    small: Array,
    photo: Array,
    rows: _Axis,
    columns: _Axis,
    voters: _Voters,
    changes: _Changes,
) -> int:
    """List the pixels of (H, W, 3) `photo` that want to change; return their number.

    `labels` is (h, w), and `small` is (h, w, 3).
    """
    height, width = labels.shape
    n = 0
    for i in range(height):
        ys = max(i - 1, 0), i, min(i + 1, height - 1)
        above, row, below = labels[ys[0]], labels[i], labels[ys[2]]
        for j in range(width):
            own, differences = row[j], 0
            for x in (max(j - 1, 0), j, min(j + 1, width - 1)):
                differences |= (above[x] ^ own) | (row[x] ^ own) | (below[x] ^ own)
            if not differences:
                continue
            for k in range(9):
                y, x = ys[k // 3], min(max(j + k % 3 - 1, 0), width - 1)
                voters.labels[k], first = labels[y, x], 0
                while voters.labels[first] != labels[y, x]:
                    first += 1
                voters.first_alike[k] = first
                for c in range(3):
                    voters.colors[k, c] = small[y, x, c]
            for y in range(rows.starts[i], rows.starts[i + 1]):
                for x in range(columns.starts[j], columns.starts[j + 1]):
                    wanted = _elect(
                        photo[y, x], rows.weights[y], columns.weights[x], voters
                    )
                    if wanted != own:
                        changes.y[n], changes.x[n], changes.label[n] = y, x, wanted
                        n += 1
    return n


@inline_kernel
def _elect(pixel: Array, down: Array, across: Array, voters: _Voters) -> int:
    """Return the label with most votes; `down` and `across` are (3,) nearnesses."""
    colors, labels, first_alike, votes, totals = voters
    r, g, b = np.float32(pixel[0]), np.float32(pixel[1]), np.float32(pixel[2])
    own = total = np.float32(0)
    for k in range(9):
        dr, dg, db = colors[k, 0] - r, colors[k, 1] - g, colors[k, 2] - b
        unlike = np.float32(_COLOR_SCALE**2) + dr * dr + dg * dg + db * db
        votes[k] = down[k // 3] * across[k % 3] / (unlike * unlike)
        total += votes[k]
        own += votes[k] * np.float32(labels[k] == labels[4])
    winner = first_alike[4]
    if own + own < total:
        for k in range(9):
            totals[k] = 0
        for k in range(9):
            totals[first_alike[k]] += votes[k]
        for k in range(9):
            if totals[k] > totals[winner]:
                winner = k
    return labels[winner]


@inline_kernel
def _has(labels: Array, y: int, x: int, label: int) -> bool:
    """Tell whether a place lies within the (H, W) labels, and has this one."""
    inside = 0 <= y < labels.shape[0] and 0 <= x < labels.shape[1]
    return inside and labels[y, x] == label


@kernel
def _apply(changes: _Changes, n: int, labels: Array) -> int:
    """Make those of n changes to (H, W) labels that are safe; count the rest."""
    n_left = 0
    for i in range(n):
        y, x, wanted = changes.y[i], changes.x[i], changes.label[i]
        own, touches, n_arcs = labels[y, x], False, 0
        dy, dx = 0, 1
        for _ in range(4):  # Yokoi's count of the own region's arcs around the pixel
            touches |= _has(labels, y + dy, x + dx, wanted)
            corner = _has(labels, y + dy + dx, x + dx - dy, own)
            goes_on = corner and _has(labels, y + dx, x - dy, own)
            n_arcs += _has(labels, y + dy, x + dx, own) and not goes_on
            dy, dx = dx, -dy
        if touches and n_arcs == 1:
            labels[y, x] = wanted
        else:
            changes.y[n_left], changes.x[n_left], changes.label[n_left] = y, x, wanted
            n_left += 1
    return n_left
