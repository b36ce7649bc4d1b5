"""Finding the zoom at which an image's objects have the size that the network likes."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.typing import Array, Shape, Window
from sklearn_segclass.features import View
from sklearn_segclass.grid.geometry import covariances
from sklearn_segclass.grid.windows import whole
from sklearn_segclass.io.rasters import survey
from sklearn_segclass.objects.learned._crops import diameters_of
from sklearn_segclass.objects.learned._looking import Eye, Sight, Subject

_ZOOMS = (1, 2**-1.5, 2**-3, 2**-4.5)
_NEARER_ZOOMS = (*_ZOOMS, 2)
_MOST_ZOOM = 3
_LEAST_SIDE = 20  # of a view that is worth a look
_WHOLE_PIXELS, _PROBE_SIDE = 1600**2, 768  # a larger view is judged by a part
_FITTING = (12, 40)  # in pixels: diameters that need no zoom
_ENLARGED, _SHRUNK = 18, 22  # what smaller and larger ones are brought to
_DOUBTFUL = 0.5  # the confidence at which an object begins to count
# Many small objects must outweigh the one patch that they form from afar.
_AREA_POWER = 0.25
_SURE, _SURE_SHARE, _LEAST_SURE = 0.75, 0.6, 5  # a view with so many ends the search

_FITTING_SOLIDS = (18, 22)  # in a stack, where each doubling costs eight times as much
_CLEARLY = 1.1  # times the evidence
_N_SURVEYED, _N_PROBED = 32, 4  # planes
_FIRST_SPACING, _LEAST_SPACING, _N_ROUNDS = 2.5, 0.5, 3
_SECTION_SIDE = 384
_SHIFTS = (-48, -16, 16, 48)  # of the sections that are probed, from the liveliest spot


class Zoom(NamedTuple):
    """A zoom, and what the whole image looks like at it, if that is known by now."""

    factor: float
    sight: Sight | None = None


class _Probe(NamedTuple):
    zoom: Zoom
    evidence: float
    diameter: float  # at that zoom
    is_sure: bool = False

    @property
    def true_size(self) -> float:
        """The diameter in the image's own pixels."""
        return self.diameter / self.zoom.factor


def zoom_for(diameter: float, n_axes: int) -> float:
    """Return the zoom for objects of this size in a plane or a stack."""
    if n_axes == 3:
        wanted = float(np.clip(diameter, *_FITTING_SOLIDS))
    elif _fits(diameter):
        return 1
    else:
        wanted = _ENLARGED if diameter < _ENLARGED else _SHRUNK
    return min(wanted / diameter, _MOST_ZOOM)


def find_zoom(subject: Subject, eye: Eye, expected: float | None) -> Zoom:
    """Look at a plane from near and far, and go by where the network is surest.

    An `expected` diameter is tried first, and kept if the objects bear it out.
    """
    best = _best_probe(subject, eye, expected, _liveliest(subject))
    return best.zoom if _fits(best.diameter) else Zoom(zoom_for(best.true_size, 2))


def size_up_stack(
    subject: Subject,
    eye: Eye,
    diameter: float | None,
    expected: float | None,
    is_adapted: bool,
) -> tuple[Subject, Zoom]:
    """Choose a stack's zoom in the same way, by a few of its planes; and its levels.

    Where bright objects fill half of it, its median is no background, and the shipped
    network would take the gaps for dark objects. So that sees it on black, unless it is
    then clearly less sure.
    """
    spots = _liveliest(subject)

    def probe(own: Subject) -> _Probe:
        rough = diameter or _best_probe(own, eye, expected, spots).true_size
        return _probe(own, eye, zoom_for(rough, 3), spots)

    best = probe(subject)
    if not is_adapted:
        on_black = subject.on_black()
        other = probe(on_black)
        if _CLEARLY * other.evidence > best.evidence:
            subject, best = on_black, other
    if diameter or not best.evidence:
        return subject, best.zoom
    return subject, Zoom(zoom_for(best.true_size, 3))


def find_spacing(subject: Subject, eye: Eye, zoom: float) -> float:
    """Return the step between planes in pixels: as stated, or for round objects."""
    if subject.spacing is not None:
        return subject.spacing
    spot, spacing = _liveliest(subject)[0], _FIRST_SPACING
    for _ in range(_N_ROUNDS):
        view = subject.volume(zoom, spacing)
        sections = _upright_sections(view, spot)
        ratios = np.concatenate([_flatness(eye.look(colors)) for colors in sections])
        if not len(ratios):
            return 1
        shown = view.shape[0] / subject.image.shape[0] / zoom
        spacing = max(shown * float(np.median(ratios)), _LEAST_SPACING)
    return spacing


def _best_probe(
    subject: Subject, eye: Eye, expected: float | None, spots: list[Array]
) -> _Probe:
    shape, probes = subject.image.shape, []
    if expected is not None:
        probes.append(_probe(subject, eye, zoom_for(expected, len(shape)), spots))
        if probes[0].evidence and _fits(probes[0].diameter):
            return probes[0]
    may_be_tiny = len(shape) == 3 or subject.is_crowded
    for zoom in _NEARER_ZOOMS if may_be_tiny else _ZOOMS:
        is_new = all(probe.zoom.factor != zoom for probe in probes)
        if is_new and (zoom >= 1 or zoom * min(shape[-2:]) >= _LEAST_SIDE):
            probes.append(_probe(subject, eye, zoom, spots))
        best = max(probes, key=lambda probe: probe.evidence)
        if best.is_sure:
            break
    return best


def _fits(diameter: float) -> bool:
    return _FITTING[0] < diameter < _FITTING[1]


def _probe(subject: Subject, eye: Eye, zoom: float, spots: list[Array]) -> _Probe:
    view = subject.view(zoom)
    is_whole = len(view.shape) == 2 and np.prod(view.shape) <= _WHOLE_PIXELS
    sides = (1, _PROBE_SIDE, _PROBE_SIDE)[-len(view.shape) :]
    windows = [_around(spot, sides, view.shape) for spot in spots]
    parts = [
        view.read(w).values for w in ([whole(view.shape)] if is_whole else windows)
    ]
    sights = [eye.look(part.reshape(len(part), *part.shape[-2:])) for part in parts]
    found = Zoom(zoom, sights[0] if is_whole else None)

    seen = [sight.objects for sight in sights]
    areas = np.concatenate([own.areas[own.are_kept(_DOUBTFUL)] for own in seen])
    if not len(areas):
        return _Probe(found, 0, _SHRUNK)
    confidence = np.concatenate(
        [own.confidence[own.are_kept(_DOUBTFUL)] for own in seen]
    )
    weights = (confidence - _DOUBTFUL) ** 2
    seen_share = sights[0].logits.size / np.prod(view.shape[-2:])
    evidence = weights @ (areas / zoom**2) ** _AREA_POWER / seen_share
    diameters = diameters_of(areas)
    median = np.quantile(
        diameters, 0.5, weights=weights * diameters, method="inverted_cdf"
    )
    n_sure = np.count_nonzero(confidence > _SURE)
    is_sure = n_sure >= max(_SURE_SHARE * len(areas), _LEAST_SURE)
    return _Probe(found, float(evidence), float(median), bool(is_sure))


def _liveliest(subject: Subject) -> list[Array]:
    """Return the middle of an image's most varied part, as shares of its sides.

    In a stack there is one for each of a few planes, the most varied first.
    """
    view = subject.view(1)
    if len(view.shape) == 2 and np.prod(view.shape) <= _WHOLE_PIXELS:
        return [np.full(2, 0.5)]
    planes: list[Window] = [()]
    if len(view.shape) == 3:
        some = np.unique(np.linspace(0, view.shape[0] - 1, _N_SURVEYED, dtype=int))
        planes = [(slice(z, z + 1),) for z in some.tolist()]
    best = []
    for plane in planes:
        windows = [plane + window for window in survey(view.shape[-2:])]
        spreads = [view.read(window).values.std() for window in windows]
        best.append((max(spreads), windows[np.argmax(spreads)]))
    best.sort(key=lambda pair: -pair[0])
    return [
        np.array([(span.start + span.stop) / 2 for span in window]) / view.shape
        for _, window in best[:_N_PROBED]
    ]


def _around(spot: Array, sides: Shape, shape: Shape) -> Window:
    spans = []
    for share, most, side in zip(spot, sides, shape, strict=True):
        length = min(most, side)
        start = int(np.clip(round(share * side - length / 2, 6), 0, side - length))
        spans.append(slice(start, start + length))
    return tuple(spans)


def _upright_sections(view: View, spot: Array) -> Iterator[Array]:
    """Yield the (n_channels, depth, width) colours of some sections near a spot."""
    for axis, shift in product((1, 2), _SHIFTS):
        moved, sides = spot.copy(), [_SECTION_SIDE] * 3
        moved[axis] += shift / view.shape[axis]
        sides[axis] = 1
        window = _around(moved, tuple(sides), view.shape)
        yield view.read(window).values.squeeze(1 + axis)


def _flatness(sight: Sight) -> Array:
    """Return the width over the height of each object that is seen in a section."""
    objects = sight.objects
    spreads = covariances(objects.labels, len(objects.areas))
    return np.sqrt(spreads[:, 1, 1] / spreads[:, 0, 0])[objects.are_kept(_DOUBTFUL)]
