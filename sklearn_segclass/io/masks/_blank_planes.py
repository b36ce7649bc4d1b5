"""Planes or frames of a mask that hold only background: empty, or never painted?

The image is not asked, as faint objects look like none. An object tapers off before
the planes beyond it, so those are empty. All other blank planes and frames are in
doubt. Learning loses little by leaving them out, but a score depends on the answer.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from sklearn_segclass._core.typing import Array, Shape
from sklearn_segclass.io.masks._masks import MaskReader, mask_windows
from sklearn_segclass.io.rasters._source import Source

_TAPERED = 0.5  # of the largest painted area; the last plane of an object has less


class PlaneAreas(NamedTuple):
    """The (n_planes,) pixels of the background, and those of all other classes."""

    background: Array
    painted: Array

    @classmethod
    def of(
        cls,
        read: MaskReader,
        shape: Shape,
        background: Any,
        is_labelled: Callable[[Array], Array],
    ) -> Self:
        """Count them in a stack, or in a single plane."""
        is_stack = len(shape) == 3
        areas = cls(*np.zeros((2, shape[0] if is_stack else 1), int))
        for window in mask_windows(shape):
            values, planes = read(window), window[0] if is_stack else 0
            has_class = is_labelled(values)
            is_background = has_class & (values == background)
            is_painted = has_class & ~is_background
            areas.background[planes] += is_background.sum(axis=(-2, -1))
            areas.painted[planes] += is_painted.sum(axis=(-2, -1))
        return areas


def planes_in_doubt(frames: Sequence[PlaneAreas]) -> Array:
    """Mark the (n_frames, n_planes) of one mask that may never have been painted."""
    background, painted = np.swapaxes(frames, 0, 1)
    is_blank = painted == 0
    marks_unpainted = (is_blank & (background == 0)).any()
    if marks_unpainted or is_blank.all():
        return np.zeros(painted.shape, bool)
    return is_blank & np.array([[not _tapers_off(areas)] for areas in painted])


def is_only_background(frames: Sequence[PlaneAreas], in_doubt: Array) -> bool:
    """Tell whether the background would be no class without the planes in doubt."""
    background = np.array([areas.background for areas in frames])
    return not background[~in_doubt].any()


def blank_question(image: Source, in_doubt: Array) -> ValueError:
    """Return the error that asks what a mask's blank planes or frames mean."""
    parts = "frames" if in_doubt.all(axis=1).any() else "planes"
    return ValueError(
        f"The mask of {image.name} is painted on only some {parts}. If the others are "
        "truly empty, pass --ignore none or set ignore_label=None. If they were not "
        "labelled, fill them with -1 or with a value to ignore; or, if 0 always means "
        "unlabelled, pass --ignore 0 or set ignore_label=0."
    )


def stacks_and_series(images: Sequence[Source]) -> Iterator[list[int]]:
    """Yield the indices of the frames of each series, and that of each other stack."""
    frames: list[int] = []
    for index, image in enumerate(images):
        if frames and not _follows(image, images[frames[-1]]):
            yield frames
            frames = []
        if image.reading.frame is not None or image.is_stack:
            frames.append(index)
    if frames:
        yield frames


def _follows(image: Source, earlier: Source) -> bool:
    """Tell a later frame of the same series."""
    frame, earlier_frame = image.reading.frame, earlier.reading.frame
    if frame is None or earlier_frame is None:
        return False
    return image.data is earlier.data and frame > earlier_frame


def _tapers_off(areas: Array) -> bool:
    """Tell whether something is painted, and is small beside each blank plane."""
    changes = np.flatnonzero(np.diff(areas > 0))
    ends = areas[changes] + areas[changes + 1]
    return bool(areas.any() and (ends < _TAPERED * areas.max()).all())
