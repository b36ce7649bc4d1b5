"""Sparing the fits of one choice from decoding and working out the same again."""

import contextlib
import dataclasses
import math
from collections.abc import Iterable, Iterator
from functools import partial

from sklearn.pipeline import Pipeline

from sklearn_segclass._core.typing import Array
from sklearn_segclass.grid.windows import whole
from sklearn_segclass.image import Cache
from sklearn_segclass.io import Source
from sklearn_segclass.io.geo import is_vector
from sklearn_segclass.io.masks import MaskReader, PreparedMask, is_mask
from sklearn_segclass.io.rasters import PictureRaster, decoding, is_file
from sklearn_segclass.labeling import LabelledImages, PixelLabeler

_HELD_PIXELS = 2**25  # of the images, and as many of the masks
_CACHE_BYTES = 2**28


def with_pictures_decoded(sources: list[Source]) -> list[Source]:
    """Hold the first images in memory, if they are PNG, JPEG or such files.

    Those are decoded whole each time that any part of them is read.
    """
    held, room = list(sources), _HELD_PIXELS
    for index, source in enumerate(sources):
        if len(source.files()) == 1:
            with source.open() as image:
                room -= math.prod(image.shape)
                if room < 0:
                    break
                if isinstance(image.raster, PictureRaster):
                    with decoding(source.name):
                        raster = image.raster.detached()
                    held[index] = dataclasses.replace(source, data=raster)
    return held


def with_masks_decoded(data: LabelledImages) -> LabelledImages:
    """Hold the classes of the first mask files in memory."""
    targets, room = list(data.targets), _HELD_PIXELS
    for index, target in enumerate(data.targets):
        if is_file(target) and is_mask(target) and not is_vector(target):
            with data.open_mask(index) as mask:
                room -= math.prod(mask.shape)
                if room < 0:
                    break
                values = mask.read(whole(mask.shape))
            targets[index] = PreparedMask(mask.shape, partial(_open_held, values))
    return data._replace(targets=targets)


@contextlib.contextmanager
def sharing_a_cache(models: Iterable[Pipeline]) -> Iterator[None]:
    """Lend one cache to the steps that have none, and take it back.

    The pixel labeler gets none: it would fill it with a scene that it sees only once.
    """
    steps = [step for model in models for _, step in model.steps]
    steps = [step for step in steps if not isinstance(step, PixelLabeler)]
    steps = [step for step in steps if getattr(step, "cache", False) is None]
    cache = Cache(_CACHE_BYTES)
    for step in steps:
        step.set_params(cache=cache)
    try:
        yield
    finally:
        for step in steps:
            step.set_params(cache=None)
        cache.clear()


@contextlib.contextmanager
def _open_held(values: Array) -> Iterator[MaskReader]:
    yield lambda window: values[window].copy()
