"""The one-line call."""

from typing import Any

import numpy as np

from sklearn_segclass._core.typing import Array
from sklearn_segclass.cutting._chances import object_chances
from sklearn_segclass.cutting._graph import AtomGraph
from sklearn_segclass.cutting._hints import Hints
from sklearn_segclass.cutting._outline import fit_outline, pyramid_of
from sklearn_segclass.cutting._ties import Ties
from sklearn_segclass.image import Cache, remembered
from sklearn_segclass.io import Source


def cut_out(
    photo: Any, box: Any = None, strokes: Any = None, *, cache: Cache | None = None
) -> Array:
    """Return the mask of one object in a photo, from a box, strokes, or both.

    Parameters
    ----------
    photo : path, PIL image or array-like
        Anything that :func:`read_image` takes.
    box : (top, left, bottom, right) or None, default=None
        The object lies within ``photo[top:bottom, left:right]``. What reaches beyond
        the photo is left out.
    strokes : path or array-like of shape (H, W), or None, default=None
        1 on the object, 0 on the background, and -1 or 255 elsewhere. Without a box,
        there must be a stroke on the object; those on the background are optional.
    cache : Cache or None, default=None
        Keeps what was worked out about the photo, so that a call with other strokes
        and the same box redoes only the cut.

    Returns
    -------
    bool ndarray of shape (H, W)
        True on the object. Each pixel of a stroke is as the stroke says, and no other
        pixel outside the box is True.

    Examples
    --------
    >>> from skimage.data import coffee
    >>> from sklearn_segclass import cut_out
    >>> mask = cut_out(coffee(), box=(10, 160, 310, 420))
    >>> print(mask.shape, mask[150, 290], mask[20, 165])
    (400, 600) True False
    """
    source = Source.of(photo, "the photo")
    if source.layout and not source.layout.is_single_plane:
        raise ValueError(
            f"{source.name} is a stack or a series, but cut_out takes only flat images."
        )
    is_file = bool(source.files())
    pixels = remembered(cache if is_file else None, source.rgb, "rgb", source)
    hints = Hints.read(box, strokes, source, pixels.shape[:2])
    window = hints.surroundings()
    part = pixels[window]
    pyramid, graph, ties = remembered(cache, lambda: _studied(part), "cut_out", part)

    near = hints.within(window)
    chances = object_chances(graph, ties, near.scaled(graph.labels.shape))
    mask = np.zeros(hints.shape, bool)
    mask[window] = fit_outline(chances, pyramid, near)
    hints.impose(mask, True)
    return mask


def _studied(photo: Array) -> tuple[list[Array], AtomGraph, Ties]:
    graph = AtomGraph.of(photo)
    return pyramid_of(photo), graph, Ties.of(graph)
