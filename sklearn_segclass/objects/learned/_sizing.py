"""Finding the zoom at which an image's objects have the size that the network likes."""

from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.features import Backbone
from sklearn_segclass.grid.windows import whole
from sklearn_segclass.io.rasters._samples import survey
from sklearn_segclass.objects.learned._crops import diameters_of
from sklearn_segclass.objects.learned._looking import Sight, Subject

_ZOOMS = (1, 2**-1.5, 2**-3, 2**-4.5)
_MOST_ZOOM = 3
_LEAST_SIDE = 20  # of a view that is worth a look
_WHOLE_PIXELS, _PROBE_SIDE = 1600**2, 768  # a larger view is judged by a part
_FITTING = (12, 40)  # in pixels: diameters that need no zoom
_ENLARGED, _SHRUNK = 18, 22  # what smaller and larger ones are brought to
_DOUBTFUL = 0.5  # the confidence at which an object begins to count
# Many small objects must outweigh the one patch that they form from afar.
_AREA_POWER = 0.25
_SURE, _SURE_SHARE, _LEAST_SURE = 0.75, 0.6, 5  # a view with so many ends the search


class Zoom(NamedTuple):
    """A zoom, and what the whole image looks like at it, if that is known by now."""

    factor: float
    sight: Sight | None = None


class _Probe(NamedTuple):
    zoom: Zoom
    evidence: float
    diameter: float  # at that zoom
    is_sure: bool = False


def zoom_for(diameter: float) -> float:
    """Return the zoom for objects of this size in the image."""
    if _fits(diameter):
        return 1
    wanted = _ENLARGED if diameter < _ENLARGED else _SHRUNK
    return min(wanted / diameter, _MOST_ZOOM)


def find_zoom(subject: Subject, network: Backbone, expected: float | None) -> Zoom:
    """Look at an image from near and far, and go by where the network is surest.

    An `expected` diameter is tried first, and kept if the objects bear it out.
    """
    center = _liveliest(subject)
    probes = []
    if expected is not None:
        probes.append(_probe(subject, network, zoom_for(expected), center))
        if probes[0].evidence and _fits(probes[0].diameter):
            return probes[0].zoom
    for zoom in _ZOOMS:
        is_new = all(probe.zoom.factor != zoom for probe in probes)
        if is_new and (zoom == 1 or zoom * min(subject.image.shape) >= _LEAST_SIDE):
            probes.append(_probe(subject, network, zoom, center))
        best = max(probes, key=lambda probe: probe.evidence)
        if best.is_sure:
            break
    if _fits(best.diameter):
        return best.zoom
    return Zoom(zoom_for(best.diameter / best.zoom.factor))


def _fits(diameter: float) -> bool:
    return _FITTING[0] < diameter < _FITTING[1]


def _probe(subject: Subject, network: Backbone, zoom: float, center: Array) -> _Probe:
    shape = subject.view(zoom).shape
    is_whole = np.prod(shape) <= _WHOLE_PIXELS
    window = whole(shape) if is_whole else _around(center, shape)
    sight = subject.look(network, zoom, window)
    found = Zoom(zoom, sight if is_whole else None)
    is_kept = sight.objects.are_kept(_DOUBTFUL)
    if not is_kept.any():
        return _Probe(found, 0, _SHRUNK)
    areas = sight.objects.areas[is_kept]
    weights = (sight.objects.confidence[is_kept] - _DOUBTFUL) ** 2
    seen_share = sight.logits.size / np.prod(shape)
    evidence = weights @ (areas / zoom**2) ** _AREA_POWER / seen_share
    diameters = diameters_of(areas)
    median = np.quantile(
        diameters, 0.5, weights=weights * diameters, method="inverted_cdf"
    )
    n_sure = np.count_nonzero(sight.objects.are_kept(_SURE))
    is_sure = n_sure >= max(_SURE_SHARE * len(areas), _LEAST_SURE)
    return _Probe(found, float(evidence), float(median), bool(is_sure))


def _liveliest(subject: Subject) -> Array:
    """Return the (2,) middle of an image's most varied part, as shares of its sides."""
    view = subject.view(1)
    if np.prod(view.shape) <= _WHOLE_PIXELS:
        return np.full(2, 0.5)
    best = max(survey(view.shape), key=lambda window: view.read(window).values.std())
    return np.array([(span.start + span.stop) / 2 for span in best]) / view.shape


def _around(center: Array, shape: tuple[int, int]) -> Window:
    spans = []
    for share, side in zip(center, shape, strict=True):
        length = min(_PROBE_SIDE, side)
        start = int(np.clip(share * side - length / 2, 0, side - length))
        spans.append(slice(start, start + length))
    return spans[0], spans[1]
