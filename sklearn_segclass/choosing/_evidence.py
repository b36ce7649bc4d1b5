"""The grounds on which the pixel labeler or the scene labeler is chosen."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from sklearn_segclass.features import appearance_of
from sklearn_segclass.grid.label_maps import overlaps
from sklearn_segclass.grid.windows import whole
from sklearn_segclass.image import Segmentation
from sklearn_segclass.io import Source
from sklearn_segclass.io.masks import mask_windows
from sklearn_segclass.labeling import SPARSE_SHARE, LabelledImages, Trial
from sklearn_segclass.pipelines import make_region_segmenter

_MARGIN = 0.01  # of mean IoU, by which regions must beat pixels
_LEAST_SCRIBBLED = 12  # images, so that three are held back
_LARGEST_PHOTO = 2**26  # pixels, for a trial that holds it whole
_LEAST_VARIETY = 17.0  # most photos have 20 to 50, and most micrographs 5 to 14
_MOST_OUTVOTED = 0.1  # of the strokes


class Choice(NamedTuple):
    """A labeler, and a clause that can follow "because"."""

    method: str
    reason: str


def choice_without_trial(
    data: LabelledImages, classes: list[Counter[Any]]
) -> Choice | None:
    """Choose, unless a trial on held-back data should.

    It should not on a few scribbled images. Strokes avoid the boundaries, so they hide
    the errors of both labelers, and there may be just one of a class.
    """
    obstacle = _obstacle_to_regions(data.sources)
    if obstacle:
        return Choice("pixels", obstacle)
    labelled = data.take([i for i, own in enumerate(classes) if own])
    n_labelled = sum(own.total() for own in classes)
    area = sum(np.prod(source.shape()) for source in labelled.sources)
    if len(labelled.sources) < _LEAST_SCRIBBLED and n_labelled < SPARSE_SHARE * area:
        return _choice_by_strokes(labelled)
    return None


def choice_by_trial(trials: dict[str, Trial]) -> Choice:
    """Choose the labeler that did better on held-back data."""
    if len(trials) < 2:
        return Choice("pixels", "there is too little data to compare the labelers on")
    pixels, scene = (trials[name].pooled["mean_iou"] for name in ("pixels", "scene"))
    reason = (
        f"on held-back data the pixel labeler reached a mean IoU of {pixels:.3f}, "
        f"and the scene labeler {scene:.3f}"
    )
    if scene <= pixels + _MARGIN:
        return Choice("pixels", reason)
    # One odd image can decide a pooled score.
    wins = np.greater(trials["scene"].mean_ious, trials["pixels"].mean_ious)
    if wins.mean() < 0.5:
        reason += f", but led on only {wins.sum()} of {len(wins)} images"
        return Choice("pixels", reason)
    return Choice("scene", reason)


def _obstacle_to_regions(sources: list[Source]) -> str | None:
    """Say why the scene labeler cannot take these images, if so."""
    for source in sources:
        with source.open(shown=True) as image:
            if len(image.shape) > 2:
                return f"{source.name} is a stack"
            if image.n_bands not in (1, 3):
                return f"the images have {image.n_bands} bands"
            if image.pixel_size or image.place:
                return "only it follows the size of pixels, which the images state"
            if np.prod(image.shape) > _LARGEST_PHOTO:
                return f"{source.name} is too large to hold whole"
            for window in mask_windows(image.shape):
                if image.read(window).missing is not None:
                    return f"{source.name} has missing pixels"
    return None


def _choice_by_strokes(data: LabelledImages) -> Choice:
    """Take the scene labeler for photos whose regions keep the classes apart."""
    segmenter = make_region_segmenter().set_params(merge__thumbnail_pixels=0)
    varieties, outvoted = [], []
    for index, source in enumerate(data.sources):
        (regions,) = segmenter.transform([source])
        varieties.append(_variety(regions))
        outvoted.append(_outvoted_share(regions, data, index))
    if np.median(varieties) < _LEAST_VARIETY:
        return Choice("pixels", "the scribbled images do not look like everyday photos")
    if np.mean(outvoted) > _MOST_OUTVOTED:
        return Choice("pixels", "the scribbled classes are finer than the regions")
    return Choice(
        "scene", "the scribbled images look like photos, whose regions part the classes"
    )


def _variety(regions: Segmentation) -> float:
    """Return the variance, over an image, of what the backbone makes of it.

    It knows everyday things. In other images it sees much the same everywhere.
    """
    (maps,) = regions.notes.values()
    return float(appearance_of(maps).values.var(axis=(1, 2)).sum())


def _outvoted_share(regions: Segmentation, data: LabelledImages, index: int) -> float:
    """Return the share of an image's strokes that lie in another class's region.

    A region belongs to the class that has most of its strokes in it. Each class counts
    the same, however much of it was drawn.
    """
    with data.open_target(index) as read:
        values = read(whole(regions.shape))
    labelled = data.rules.is_labelled(values)
    classes, codes = np.unique(values[labelled], return_inverse=True)
    region, code, counts = overlaps(regions.labels[labelled][None], codes[None])
    shares = np.zeros((regions.n_regions + 1, len(classes)))
    shares[region, code] = counts / np.bincount(codes)[code]
    return float(1 - shares.max(axis=1).sum() / len(classes))
