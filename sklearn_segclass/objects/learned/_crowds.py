"""Finding small objects that lie so close together that they pass for a texture.

From afar, a colony of them is one object, and a field of them is noise. The network
parts them only from very near, and if the gaps between them look like its background.
In plain noise it finds next to nothing, however near and bright that is shown.
"""

from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.typing import Array
from sklearn_segclass.objects.learned._looking import Eye, Subject
from sklearn_segclass.objects.learned._probing import around, liveliest, probe_at

LEAST_CROWD = 18  # objects in the patch; the grain of larger ones gives up to half that
_PATCH_SIDE, _SEEN_SIDE = 48, 128  # in the image, and as the network sees it
_SEARCHED_SIDE = 1600
_REACH = 3  # in pixels: from the middle of a small object to its gap
_TAIL = 0.01
_LEAST_VALUES, _MOST_FLAT = 16, 0.3  # in the patch; and the share of equal neighbours


class Crowd(NamedTuple):
    """An image at the levels that show its crowd, and the size of the objects."""

    subject: Subject
    diameter: float


def find_crowd(subject: Subject, eye: Eye) -> Crowd | None:
    """Look closely at the busiest patch of a plane, for bright and for dark objects."""
    view, spot = subject.view(1), _busiest(subject)
    patch = view.read(around(spot, (_PATCH_SIDE,) * 2, view.shape)).values
    lows, highs = np.quantile(patch, [_TAIL, 1 - _TAIL], axis=(1, 2))
    channel = int(np.argmax(highs - lows))
    low, high = float(lows[channel]), float(highs[channel])
    if low == high or _has_terraces(patch[channel]):
        return None
    subjects = [subject.in_grey(channel, ground, high - low) for ground in (low, high)]
    zoom = _SEEN_SIDE / _PATCH_SIDE
    probes = [probe_at(own, eye, zoom, [spot], _SEEN_SIDE) for own in subjects]
    best = np.argmax([probe.evidence for probe in probes])
    if probes[best].n_objects < LEAST_CROWD:
        return None
    return Crowd(subjects[best], probes[best].true_size)


def _has_terraces(values: Array) -> bool:
    """Tell whether (h, w) values were coarsely rounded, cut off at black, or enlarged.

    Noise then has islands with sharp edges, which do look like objects.
    """
    is_flat = (np.diff(values) == 0) & (values[:, 1:] < values.max())
    return len(np.unique(values)) < _LEAST_VALUES or bool(is_flat.mean() > _MOST_FLAT)


def _busiest(subject: Subject) -> Array:
    """Return the middle of the patch with most fine detail, as shares of the sides."""
    view, half = subject.view(1), _PATCH_SIDE // 2
    window = around(liveliest(subject)[0], (_SEARCHED_SIDE,) * 2, view.shape)
    grey = view.read(window).values.mean(axis=0)
    n_rows, n_columns = (np.array(grey.shape) - _REACH) // half
    if min(n_rows, n_columns) < 2:
        return np.full(2, 0.5)
    height, width = n_rows * half, n_columns * half
    here = grey[:height, :width]
    down = abs(grey[_REACH : height + _REACH, :width] - here)
    across = abs(grey[:height, _REACH : width + _REACH] - here)
    # The root keeps a few strong edges from outweighing many weak ones.
    detail = np.sqrt(np.minimum(down, across))
    cells = detail.reshape(n_rows, half, -1).sum(axis=1)
    cells = cells.reshape(n_rows, n_columns, half).sum(axis=2)
    patches = cells[:-1, :-1] + cells[:-1, 1:] + cells[1:, :-1] + cells[1:, 1:]
    corner = np.array(np.unravel_index(patches.argmax(), patches.shape))
    middle = [span.start for span in window] + (corner + 1) * half
    return np.asarray(middle / view.shape)
