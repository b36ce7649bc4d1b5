"""Records that come from a cache, and must lead back to the image at hand."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from sklearn_segclass._core.files import stamp_of
from sklearn_segclass.image._batch import Item, as_record
from sklearn_segclass.image._cache import Cache
from sklearn_segclass.image._fingerprint import fingerprint
from sklearn_segclass.image._original import Original
from sklearn_segclass.image._recorded_image import copy_with
from sklearn_segclass.image._segmentation import Segmentation
from sklearn_segclass.io import Source


def remembered_record(
    cache: Cache | None,
    settings: bytes | None,
    work: Callable[[Segmentation], Segmentation],
    item: Item,
) -> Segmentation:
    """Return what `work` makes of an image, under a step's `settings` from `step_key`.

    The result carries a key that stands for all this, so the next step need not go
    through its pixels to tell it from others.
    """
    key = settings and fingerprint(item, settings)
    if cache is None or key is None:
        return work(as_record(item))

    def compute() -> tuple[Segmentation, Any]:
        record = as_record(item)
        return work(record), record.source.data

    result, given = cache.remember(compute, key)
    if result.source.data is given:  # as it is, unless the step swaps the image
        result = _on(result, _original_of(item, result._pixels.original, cache))
    return copy_with(result, _key=key)


def with_key(result: Segmentation, record: Segmentation, *inputs: Any) -> Segmentation:
    """Key what was made of a kept record too cheaply to be worth keeping itself."""
    return copy_with(result, _key=record._key and fingerprint(record, *inputs))


def _original_of(item: Item, kept: Original, cache: Cache) -> Original:
    """Point to this image, as the one that was kept has only the same content."""
    if isinstance(item, Source):
        source, stamp = item, stamp_of(path for path, *_ in kept._stamp)
    else:
        source, stamp = item.source, item._pixels.original._stamp
    if source.reading != kept.source.reading:  # the step took other bands
        source = replace(source, reading=kept.source.reading)
    return copy_with(kept, source=source, _stamp=stamp, cache=cache)


def _on(record: Segmentation, original: Original) -> Segmentation:
    base = record.base and _on(record.base, original)
    return copy_with(
        record,
        _pixels=copy_with(record._pixels, original=original),
        _regions=record._regions._replace(base=base),
    )
