"""Numbering the objects of a mask, and parting those that touch."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage
from scipy.cluster.hierarchy import DisjointSet
from skimage.measure import label, perimeter
from skimage.morphology import local_maxima
from skimage.segmentation import watershed

from sklearn_segclass._core.typing import Array
from sklearn_segclass._core.validation import check_count, check_number
from sklearn_segclass.grid.windows import grown
from sklearn_segclass.io import read_mask

_NECK = 1.0  # the widest that parts two blobs, as a share of the smaller one's width
_NARROW = 0.6  # of that, if only one side is a blob
_MOST_DISCS = 2.7  # the area of a blob, in discs of its own width
_MOST_MISFIT, _CLEAN_MISFIT = 0.1, 0.03  # as shares of a blob's area
_LEAST_GAIN = 1.5  # the factor by which a cut must lower the misfit
_ROUND = 0.75  # the circularity, 4 π area / perimeter², above which it is no clump
_SMOOTHING = 0.12  # against rough edges, as a share of a component's radius
_SIGMAS, _LEAST_RADIUS = (0.4, 2), 1.5  # in pixels
_SMALLEST_PAIR, _PINHOLE = 20, 2  # pixels
_SPECK_SHARE, _LARGEST_SPECK = 0.1, 50


def separate_objects(
    mask: Any, *, neck: float = _NECK, min_size: int | None = None
) -> Array:
    """Number the objects of a boolean mask, splitting those that touch.

    A watershed on the distance to the background proposes cuts [1]_. One is made where
    a neck parts two rounded blobs, or a narrow neck parts a blob from something else.
    Unless it frees a clean ellipse, two ellipses must also fit the parts clearly better
    than one fits the whole. So a long, branched or ragged object stays whole.

    Parameters
    ----------
    mask : array-like of shape (H, W), or path
        True, or any one value but 0, inside. Pixels that meet at a corner are joined.
    neck : float, default=1.0
        From 0 to 1: the widest neck that is cut, as a share of the smaller blob's
        width. 0 cuts nothing.
    min_size : int or None, default=None
        Objects of fewer pixels are dropped; 1 keeps all. None drops specks: those below
        both 50 pixels and a tenth of the typical object.

    Returns
    -------
    int32 ndarray of shape (H, W)
        0 outside, and the objects from 1.

    References
    ----------
    .. [1] L. Vincent and P. Soille, "Watersheds in digital spaces: an efficient
       algorithm based on immersion simulations", IEEE PAMI 13(6), 1991.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_segclass.objects import separate_objects
    >>> y, x = np.indices((30, 50))
    >>> discs = (np.hypot(y - 15, x - 16) < 10) | (np.hypot(y - 15, x - 33) < 10)
    >>> separate_objects(discs)[15, ::8].tolist()
    [0, 1, 1, 1, 2, 2, 0]
    """
    check_number(neck, "neck", most=1)
    check_count(min_size, "min_size", optional=True)
    values = read_mask(mask)
    if values.dtype.kind == "U" or len(np.unique(values[values != 0])) > 1:
        raise ValueError(
            "mask must be boolean, but it holds several classes. Choose one, as in "
            "separate_objects(mask == 1)."
        )
    objects = split_components(label(values != 0), neck)
    areas = np.bincount(objects.ravel())[1:]
    is_kept = np.r_[False, areas >= min_size if min_size else ~are_specks(areas)]
    return (is_kept * is_kept.cumsum(dtype=np.int32))[objects]


def are_specks(areas: Array) -> Array:
    """Mark the specks among (n,) areas. The typical object holds the median pixel."""
    rising = np.sort(np.r_[0, areas])
    typical = rising[rising.cumsum().searchsorted(rising.sum() / 2)]
    return areas < min(_SPECK_SHARE * typical, _LARGEST_SPECK)


def split_components(components: Array, neck: float = _NECK) -> Array:
    """Split (h, w) numbered components, each on its own; return objects 1..n."""
    objects, n_objects = np.zeros(components.shape, np.int32), 0
    for k, box in enumerate(ndimage.find_objects(components), 1):
        if box is not None:
            box = grown(box, 1, components.shape)
            inside = components[box] == k
            parts = _split(inside, neck)
            objects[box][inside] = parts + n_objects
            n_objects += int(np.max(parts))
    return objects


def _split(inside: Array, neck: float) -> Array | int:
    """Return the part, from 1, of each pixel of one component in an (h, w) window."""
    if np.count_nonzero(inside) < _SMALLEST_PAIR or (solid := _filled(inside)).all():
        return 1
    depth = ndimage.distance_transform_edt(solid)
    depth = ndimage.gaussian_filter(depth, np.clip(_SMOOTHING * depth.max(), *_SIGMAS))
    peaks, n_peaks = label(local_maxima(depth * solid), return_num=True)
    if n_peaks < 2:
        return 1
    basins = watershed(-depth, peaks, mask=solid, connectivity=2)
    owners = _join(basins, depth, neck)
    return np.unique(owners[basins[inside]], return_inverse=True)[1] + 1


def _filled(inside: Array) -> Array:
    """Fill the holes in an (h, w) component that are flaws, as they would make necks.

    All of a round one's are. In a clump, they are the gaps between its objects.
    """
    gaps, _ = ndimage.label(~inside)
    is_hole = np.arange(gaps.max() + 1) > 0
    is_hole[np.r_[gaps[0], gaps[-1], gaps[:, 0], gaps[:, -1]]] = False
    solid = inside | is_hole[gaps]
    if not is_hole.any() or 4 * np.pi * solid.sum() > _ROUND * perimeter(solid) ** 2:
        return solid
    return inside | (is_hole & (np.bincount(gaps.ravel()) <= _PINHOLE))[gaps]


def _necks(basins: Array, depth: Array) -> list[tuple[int, int, float]]:
    """List the pairs of (h, w) basins that touch, by falling depth at their saddle."""
    ahead, behind, every = slice(1, None), slice(None, -1), slice(None)
    found: list[tuple[int, int, float]] = []
    for one, other in (
        ((every, behind), (every, ahead)), ((behind, every), (ahead, every)),
        ((behind, behind), (ahead, ahead)), ((behind, ahead), (ahead, behind)),
    ):  # fmt: skip
        a, b = basins[one], basins[other]
        meet = (a != b) & (a > 0) & (b > 0)
        saddles = np.minimum(depth[one][meet], depth[other][meet])
        found += zip(a[meet].tolist(), b[meet].tolist(), saddles.tolist(), strict=True)
    deepest = {
        (min(a, b), max(a, b)): s for a, b, s in sorted(found, key=lambda n: n[2])
    }
    return sorted(((*pair, s) for pair, s in deepest.items()), key=lambda n: -n[2])


class _Shape(NamedTuple):
    """One basin, or several that are joined."""

    sums: Array  # (6,) of 1, y, x, y², x² and xy over its pixels
    radius: float  # of the largest disc within it

    def __or__(self, other: "_Shape") -> "_Shape":
        return _Shape(self.sums + other.sums, max(self.radius, other.radius))

    def misfit(self) -> float:
        """Return by how many pixels the ellipse of the same covariance is larger.

        That has the area 4 π √det, the most that any shape of this covariance has.
        """
        area, *sums = self.sums.tolist()
        y, x, yy, xx, xy = (total / area for total in sums)
        own = 1 / 12  # the variance within a pixel
        det = (yy - y * y + own) * (xx - x * x + own) - (xy - x * y) ** 2
        return float(4 * math.pi * math.sqrt(det) - area)

    def is_blob(self, most_misfit: float = _MOST_MISFIT) -> bool:
        """Tell whether it is close to an ellipse, and not a long one."""
        area, disc = self.sums[0], math.pi * (self.radius + 0.5) ** 2
        return bool(area <= _MOST_DISCS * disc and self.misfit() < most_misfit * area)


def _shapes(basins: Array, depth: Array) -> list[_Shape]:
    """Describe the background and each of the (h, w) basins."""
    y, x = np.nonzero(basins)
    owner = basins[y, x]
    terms = np.ones(len(y)), y, x, y * y, x * x, x * y
    sums = np.column_stack([np.bincount(owner, term) for term in terms])
    radii = np.zeros(len(sums))
    np.maximum.at(radii, owner, depth[y, x])
    return [*map(_Shape, sums, radii.tolist())]


def _are_apart(a: _Shape, b: _Shape, saddle: float, neck: float) -> bool:
    """Tell whether two shapes, which meet at a depth of `saddle`, are two objects."""
    radius = min(a.radius, b.radius)
    widest = (0, _NARROW * neck, neck)[a.is_blob() + b.is_blob()] * radius
    if radius < _LEAST_RADIUS or saddle >= widest:
        return False
    # The misfit of a large clump would drown the gain from cutting one blob off.
    smaller = min(a, b, key=lambda shape: shape.sums[0])
    if saddle < _NARROW * neck * radius and smaller.is_blob(_CLEAN_MISFIT):
        return True
    return (a | b).misfit() > _LEAST_GAIN * (a.misfit() + b.misfit())


def _join(basins: Array, depth: Array, neck: float) -> Array:
    """Join (h, w) basins, 1..n, until all are apart; return their (n + 1,) owners."""
    shapes = _shapes(basins, depth)
    groups = DisjointSet(range(len(shapes)))
    necks, n_before = _necks(basins, depth), 0
    while len(necks) != n_before:
        n_before, kept = len(necks), []
        for one, other, saddle in necks:
            a, b = groups[one], groups[other]
            if a != b and _are_apart(shapes[a], shapes[b], saddle, neck):
                kept.append((a, b, saddle))
            elif groups.merge(a, b):
                shapes[groups[a]] = shapes[a] | shapes[b]
        necks = kept
    return np.array([groups[k] for k in range(len(shapes))])
