"""Absorbing small regions by their colour, whatever the photo's exposure."""

import math
from typing import NamedTuple, Self

import numpy as np

from sklearn_segclass._core.typing import Array
from sklearn_segclass._core.validation import check_count
from sklearn_segclass.color import rgb_to_lab
from sklearn_segclass.image import Cache, Segmentation, rescue_exposure
from sklearn_segclass.segmentation._band_graph import leaves_of
from sklearn_segclass.segmentation._band_tree import merge_leaves
from sklearn_segclass.segmentation._base import Segmenter, mergeable_colors
from sklearn_segclass.segmentation._moments import absorb_specks

_SAMPLED_PIXELS = 600
_LEAST_CONTRAST = 3.0  # in Lab lightness
_SPECK_VARIANCE = 0.25  # the floor of Fisher's distance, in squared units of contrast


class SpeckMerger(Segmenter):
    """Join each small region to the neighbour that is most like it in colour.

    Likeness is the distance of :class:`FisherRegionMerger`, with a floor on the
    variance that follows the image's contrast. The smallest regions go first, in a few
    waves, so time is linear and there is no tree. The result is superpixels: the
    leaves that :class:`LearnedRegionMerger` starts from, and enough for labelling.

    In an image of more than three bands, or with missing data, the small regions merge
    as in :class:`BandRegionMerger`.

    Parameters
    ----------
    min_size : int, default=48
        The smallest region, in working pixels.
    image_shape : tuple or None, default=None
        The shape of one image, if `X` is a table of flattened ones.
    n_jobs : int or None, default=None
        Images to work on at once.
    cache : Cache or None, default=None
        Keeps what was worked out, for searches and other repeated calls.

    References
    ----------
    A. Pujol and L. Chen, "Coarse adaptive color image segmentation for visual object
    classification", section 3.3.

    Examples
    --------
    >>> from sklearn_segclass import SpeckMerger
    >>> SpeckMerger(min_size=2).predict([[[0, 0, 200, 255, 255]]])[0]
    array([[1, 1, 2, 2, 2]], dtype=int32)
    """

    takes_any_bands = True

    def __init__(
        self,
        min_size: int = 48,
        *,
        image_shape: tuple[int, ...] | None = None,
        n_jobs: int | None = None,
        cache: Cache | None = None,
    ) -> None:
        self.min_size = min_size
        self.image_shape = image_shape
        self.n_jobs = n_jobs
        self.cache = cache

    def check_parameters(self) -> None:
        check_count(self.min_size, "min_size", least=0)

    def transform_one(self, record: Segmentation) -> Segmentation:
        if not record.has_color:
            return _without_specks(record, int(self.min_size))
        colors = Colors.of(mergeable_colors(record))
        return colors.absorb(record, int(self.min_size))[0]


def _without_specks(record: Segmentation, min_size: int) -> Segmentation:
    labels, graph = leaves_of(record)
    leaves = record.with_connected(labels)
    if leaves.n_regions == 0:
        return leaves
    tree = merge_leaves(graph, min_size)
    return leaves.with_groups(tree.groups(tree.n_regions_at(0))).detached()


class Colors(NamedTuple):
    """A photo's colours, after a poor exposure has been undone."""

    image: Array  # (h, w, 3) bytes
    lab: Array  # (h, w, 3)
    samples: Array  # (n, 3), from all over `lab`
    contrast: float  # the spread of the lightness
    chroma: float  # the spreads of a and b, in units of the contrast

    @classmethod
    def of(cls, image: Array) -> Self:
        """Measure (h, w, 3) bytes."""
        image = rescue_exposure(image)
        lab = rgb_to_lab(image)
        samples = lab.reshape(-1, 3)[:: max(lab.size // 3 // _SAMPLED_PIXELS, 1) | 1]
        l, a, b = np.ascontiguousarray(samples.T).std(axis=1).tolist()
        contrast = math.hypot(l, _LEAST_CONTRAST)
        return cls(image, lab, samples, contrast, (a + b) / contrast)

    def absorb(self, record: Segmentation, min_size: int) -> tuple[Segmentation, Array]:
        """Return connected regions without specks, and their (n, N_MOMENTS) sums."""
        floor = _SPECK_VARIANCE * self.contrast**2
        return absorb_specks(record.components(), self.lab, min_size, floor)
