"""One look at an image from some distance, and how well that bears objects out."""

from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.typing import Array, Shape, Window
from sklearn_segclass.grid.windows import whole
from sklearn_segclass.io.rasters import survey_windows
from sklearn_segclass.objects.learned._crops import diameters_of
from sklearn_segclass.objects.learned._looking import Eye, Sight, Subject

DOUBTFUL = 0.5  # the confidence at which an object begins to count
USUAL_DIAMETER = 22  # in pixels: what large objects are brought to
_WHOLE_PIXELS, _PROBE_SIDE = 1600**2, 768  # a larger view is judged by a part
# Many small objects must outweigh the one patch that they form from afar.
_AREA_POWER = 0.25
_SURE, _SURE_SHARE, _LEAST_SURE = 0.75, 0.6, 5  # a view with so many ends the search
_N_SURVEYED, _N_PROBED = 32, 4  # planes


class Zoom(NamedTuple):
    """A zoom, and what the whole image looks like at it, if that is known by now."""

    factor: float
    sight: Sight | None = None


class Probe(NamedTuple):
    """What was seen at one zoom."""

    zoom: Zoom
    evidence: float
    diameter: float  # at that zoom
    n_objects: int = 0
    is_sure: bool = False

    @property
    def true_size(self) -> float:
        """The diameter in the image's own pixels."""
        return self.diameter / self.zoom.factor


def probe_at(
    subject: Subject, eye: Eye, zoom: float, spots: list[Array], side: int | None = None
) -> Probe:
    """Look at squares of this side around the spots; without one, at all that fits."""
    view = subject.view(zoom)
    is_whole = side is None and _is_small_plane(view.shape)
    windows = [whole(view.shape)]
    if not is_whole:
        sides = (1, *[side or _PROBE_SIDE] * 2)[-len(view.shape) :]
        windows = [around(spot, sides, view.shape) for spot in spots]
    parts = [view.read(window).values for window in windows]
    sights = [eye.look(part.reshape(len(part), *part.shape[-2:])) for part in parts]
    found = Zoom(zoom, sights[0] if is_whole else None)

    seen = [sight.objects for sight in sights]
    areas = np.concatenate([own.areas[own.are_kept(DOUBTFUL)] for own in seen])
    if not len(areas):
        return Probe(found, 0, USUAL_DIAMETER)
    confidence = np.concatenate(
        [own.confidence[own.are_kept(DOUBTFUL)] for own in seen]
    )
    weights = (confidence - DOUBTFUL) ** 2
    seen_share = sights[0].logits.size / np.prod(view.shape[-2:])
    evidence = weights @ (areas / zoom**2) ** _AREA_POWER / seen_share
    diameters = diameters_of(areas)
    median = np.quantile(
        diameters, 0.5, weights=weights * diameters, method="inverted_cdf"
    )
    n_sure = np.count_nonzero(confidence > _SURE)
    is_sure = n_sure >= max(_SURE_SHARE * len(areas), _LEAST_SURE)
    return Probe(found, float(evidence), float(median), len(areas), bool(is_sure))


def liveliest(subject: Subject) -> list[Array]:
    """Return the middle of an image's most varied part, as shares of its sides.

    In a stack there is one for each of a few planes, the most varied first.
    """
    view = subject.view(1)
    if _is_small_plane(view.shape):
        return [np.full(2, 0.5)]
    planes: list[Window] = [()]
    if len(view.shape) == 3:
        some = np.unique(np.linspace(0, view.shape[0] - 1, _N_SURVEYED, dtype=int))
        planes = [(slice(z, z + 1),) for z in some.tolist()]
    best = []
    for plane in planes:
        windows = [plane + window for window in survey_windows(view.shape[-2:])]
        spreads = [view.read(window).values.std() for window in windows]
        best.append((max(spreads), windows[np.argmax(spreads)]))
    best.sort(key=lambda pair: -pair[0])
    return [
        np.array([(span.start + span.stop) / 2 for span in window]) / view.shape
        for _, window in best[:_N_PROBED]
    ]


def around(spot: Array, sides: Shape, shape: Shape) -> Window:
    """Return the window of at most these sides that lies best around a spot."""
    spans = []
    for share, most, side in zip(spot, sides, shape, strict=True):
        length = min(most, side)
        start = int(np.clip(round(share * side - length / 2, 6), 0, side - length))
        spans.append(slice(start, start + length))
    return tuple(spans)


def _is_small_plane(shape: Shape) -> bool:
    return len(shape) == 2 and shape[0] * shape[1] <= _WHOLE_PIXELS
