"""All that scoring reads of an image and of its masks, which a cache can keep."""

import math
import os
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from sklearn_segclass._core.typing import Array, Shape
from sklearn_segclass.grid.label_maps import Overlaps
from sklearn_segclass.grid.runs import Runs
from sklearn_segclass.image import Cache, fingerprint, remembered
from sklearn_segclass.io import Source
from sklearn_segclass.io.masks import (
    MaskRules,
    each_map,
    is_mask,
    mask_windows,
    single_class,
)

_Value = TypeVar("_Value")


class ScoredImage:
    """An image on which a prediction is compared with the truth."""

    def __init__(self, source: Source, cache: Cache | None = None) -> None:
        self.source = source
        name = os.fsencode(source.name)  # as a text, it would be taken for a path again
        self._key = None if cache is None else fingerprint(source, name)
        self._cache = None if self._key is None else cache
        self.shape, self._is_photo = self._remembered(self._read_header)

    def no_data(self, is_blank: Array) -> Array | None:
        """Mark the pixels that are missing, or clear and left blank by a prediction.

        The steps for photos see white behind a clear pixel, and answer for it.
        """
        if self.shape != is_blank.shape:  # it is a stand-in for a row of a table
            return None
        if self._is_photo and not is_blank.any():  # so it need not be decoded again
            return None
        gaps = self._remembered(self._read_gaps)
        if gaps is None:
            return None
        is_missing, is_clear = gaps
        no_data: Array = np.where(is_clear, is_blank, is_missing)
        return no_data

    def truths(self, target: Any, shape: Shape, rules: MaskRules) -> list[Runs]:
        """Return the labelled pixels of each true map in the image's `target`."""
        masks = each_map(target, self.source)

        def read_truths() -> list[Runs]:
            return [_labelled_runs(mask, self.source, shape, rules) for mask in masks]

        as_stored = list(map(_as_stored, masks))
        return self._remembered(read_truths, as_stored, shape, rules)

    def _remembered(self, read: Callable[[], _Value], *inputs: Any) -> _Value:
        return remembered(self._cache, read, read.__name__, self._key, *inputs)

    def _read_header(self) -> tuple[Shape, bool]:
        with self.source.open() as image:
            is_photo = image.dtype == np.uint8 and image.raster.no_data is None
            return image.shape, is_photo

    def _read_gaps(self) -> tuple[Array, Array] | None:
        """Return which pixels are missing and which are clear, if any is either."""
        is_missing, is_clear = np.zeros((2, *self.shape), bool)
        with self.source.open() as image:
            for window in mask_windows(self.shape):
                samples = image.read(window)
                if samples.missing is not None:
                    is_missing[window] = samples.missing
                if samples.opacity is not None:
                    is_clear[window] = samples.opacity == 0
        return (is_missing, is_clear) if is_missing.any() or is_clear.any() else None


def labelled_overlaps(
    target: Any, labels: Array, image: Source, rules: MaskRules
) -> Overlaps:
    """Count each true value's labelled pixels in each region of the map `labels`.

    `target` is a mask, or one value for the whole image.
    """
    return _labelled_runs(target, image, labels.shape, rules).overlaps(Runs.of(labels))


def _labelled_runs(target: Any, image: Source, shape: Shape, rules: MaskRules) -> Runs:
    if is_mask(target):
        runs = Runs.of(rules.read(target, image, shape))
    else:
        value = single_class(target, image.name, shape)
        runs = Runs(np.array([0]), np.array([math.prod(shape)]), value)
    return runs.only(rules.is_labelled(runs.values))


def _as_stored(mask: Any) -> Any:
    """Spare the cache a copy of an array that lies by columns, as MATLAB's do."""
    if isinstance(mask, np.ndarray) and np.isfortran(mask):
        return {"transposed": mask.T}
    return mask
