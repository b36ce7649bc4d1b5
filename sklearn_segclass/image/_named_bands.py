"""Bringing an image's named bands into the order that a step has learnt."""

from collections.abc import Iterable

from sklearn_segclass.image._batch import Item
from sklearn_segclass.io import Reading, Source


def first_band_names(items: Iterable[Item]) -> tuple[str, ...] | None:
    """Return the names of the first image that has one for each band that is read."""
    return next(filter(None, map(_band_names, items)), None)


def with_named_bands(item: Item, names: tuple[str, ...], own: Reading) -> Item:
    """Return an image that gives the bands of these names, as far as it knows any.

    `own` is how the step reads images. Whoever chose other bands than that, as the
    command's user can, is obeyed.
    """
    source = item if isinstance(item, Source) else item.source
    if source.reading.bands not in (None, own.bands):
        return item
    if isinstance(item, Source):
        return item.with_reading(bands=names) if _goes_by_name(item, names) else item
    if item.band_names in (None, names) or not _goes_by_name(source, names):
        return item
    return item.with_bands(names)


def _band_names(item: Item) -> tuple[str, ...] | None:
    if not isinstance(item, Source):
        return item.band_names
    if not item.header.names_bands:  # which spares a photo the search for transparency
        return None
    with item.open() as image:
        return image.band_names


def _goes_by_name(source: Source, names: tuple[str, ...]) -> bool:
    """Tell whether bands must be picked by name, or are right as they stand.

    Picking them refuses an image that has some of the names but lacks others.
    """
    with source.open() as image:
        found = [name for name in image.raster.band_names or () if name]
        if {name.casefold() for name in found} & {name.casefold() for name in names}:
            return source.reading.bands is not None or image.band_names != names
        if found and image.n_bands != len(names):
            raise ValueError(
                f"{source.name} has the bands {found}, but the training images have "
                f"{list(names)}. Neither their names nor their number agree."
            )
    return False
