"""Finding the zoom at which an image's objects have the size that the network likes."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from sklearn_segclass._core.typing import Array
from sklearn_segclass.features import View
from sklearn_segclass.grid.geometry import covariances
from sklearn_segclass.objects.learned._crowds import LEAST_CROWD, find_crowd
from sklearn_segclass.objects.learned._looking import Eye, Sight, Subject
from sklearn_segclass.objects.learned._probing import (
    DOUBTFUL,
    USUAL_DIAMETER,
    Probe,
    Zoom,
    around,
    liveliest,
    probe_at,
)

_ZOOMS = (1, 2**-1.5, 2**-3, 2**-4.5)
_NEARER_ZOOMS = (*_ZOOMS, 2)
_MOST_ZOOM = 3
_LEAST_SIDE = 20  # of a view that is worth a look
_FITTING = (12, 40)  # in pixels: diameters that need no zoom
_ENLARGED = 18  # what smaller ones are brought to

_FITTING_SOLIDS = (18, 22)  # in a stack, where each doubling costs eight times as much
_CLEARLY = 1.1  # times the evidence
_FIRST_SPACING, _LEAST_SPACING, _N_ROUNDS = 2.5, 0.5, 3
_SECTION_SIDE = 384
_SHIFTS = (-48, -16, 16, 48)  # of the sections that are probed, from the liveliest spot


def zoom_for(diameter: float, n_axes: int) -> float:
    """Return the zoom for objects of this size in a plane or a stack."""
    if n_axes == 3:
        wanted = float(np.clip(diameter, *_FITTING_SOLIDS))
    elif _fits(diameter):
        return 1
    else:
        wanted = _ENLARGED if diameter < _ENLARGED else USUAL_DIAMETER
    return min(wanted / diameter, _MOST_ZOOM)


def size_up_plane(
    subject: Subject,
    eye: Eye,
    diameter: float | None,
    expected: float | None,
    seeks_crowds: bool,
) -> tuple[Subject, Zoom]:
    """Look at a plane from near and far, and go by where the network is surest.

    An `expected` diameter is tried first, and kept if the objects bear it out. A crowd
    of small objects may also get other levels.
    """
    if diameter is not None:
        if seeks_crowds and diameter < _FITTING[0]:
            crowd = find_crowd(subject, eye)
            subject = crowd.subject if crowd else subject
        return subject, Zoom(zoom_for(diameter, 2))
    best = _best_probe(subject, eye, expected, liveliest(subject))
    found_few = best.n_objects < LEAST_CROWD and not best.is_sure
    if seeks_crowds and (found_few or subject.is_crowded):
        crowd = find_crowd(subject, eye)
        if crowd:
            return crowd.subject, Zoom(zoom_for(crowd.diameter, 2))
    if _fits(best.diameter):
        return subject, best.zoom
    return subject, Zoom(zoom_for(best.true_size, 2))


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
    spots = liveliest(subject)

    def probe(own: Subject) -> Probe:
        rough = diameter or _best_probe(own, eye, expected, spots).true_size
        return probe_at(own, eye, zoom_for(rough, 3), spots)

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
    spot, spacing = liveliest(subject)[0], _FIRST_SPACING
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
) -> Probe:
    shape, probes = subject.image.shape, []
    if expected is not None:
        probes.append(probe_at(subject, eye, zoom_for(expected, len(shape)), spots))
        if probes[0].evidence and _fits(probes[0].diameter):
            return probes[0]
    may_be_tiny = len(shape) == 3 or subject.is_crowded
    for zoom in _NEARER_ZOOMS if may_be_tiny else _ZOOMS:
        is_new = all(probe.zoom.factor != zoom for probe in probes)
        if is_new and (zoom >= 1 or zoom * min(shape[-2:]) >= _LEAST_SIDE):
            probes.append(probe_at(subject, eye, zoom, spots))
        best = max(probes, key=lambda probe: probe.evidence)
        if best.is_sure:
            break
    return best


def _fits(diameter: float) -> bool:
    return _FITTING[0] < diameter < _FITTING[1]


def _upright_sections(view: View, spot: Array) -> Iterator[Array]:
    """Yield the (n_channels, depth, width) colours of some sections near a spot."""
    for axis, shift in product((1, 2), _SHIFTS):
        moved, sides = spot.copy(), [_SECTION_SIDE] * 3
        moved[axis] += shift / view.shape[axis]
        sides[axis] = 1
        window = around(moved, tuple(sides), view.shape)
        yield view.read(window).values.squeeze(1 + axis)


def _flatness(sight: Sight) -> Array:
    """Return the width over the height of each object that is seen in a section."""
    objects = sight.objects
    spreads = covariances(objects.labels, len(objects.areas))
    return np.sqrt(spreads[:, 1, 1] / spreads[:, 0, 0])[objects.are_kept(DOUBTFUL)]
