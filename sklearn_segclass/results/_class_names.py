"""The classes that files of polygons name."""

from collections.abc import Collection
from typing import Any

from sklearn_segclass.io.geo import is_vector, layer_of


def names_in_polygons(masks: Collection[Any], ignored: Any) -> dict[int, str]:
    """Return the classes that polygons name; bare names are numbered in order."""
    files = set(filter(is_vector, masks))
    labels = {
        label
        for layer in map(layer_of, files)
        for label in layer.labels
        if not layer.is_ignored(label)
    }
    names: dict[int, str] = {}
    for name, value in labels:
        if name and value is not None and names.setdefault(value, name) != name:
            raise ValueError(
                f"The polygons call the class {value} both {name!r} and "
                f"{names[value]!r}. Name the classes with --classes."
            )
    # "Water" and "water" are one class.
    spelt: dict[str, str] = {}
    for name in sorted(name for name, _ in labels if name):
        spelt.setdefault(name.casefold(), name)
    numbered = {name.casefold() for name in names.values()}
    bare = sorted(name for key, name in spelt.items() if key not in numbered)
    if bare and len(files) < len(set(masks)):
        raise ValueError(
            f"The polygons name the class {bare[0]!r}, and other masks hold numbers. "
            "Say which is which with --classes."
        )
    taken = {ignored, *(value for _, value in labels)}
    free = (value for value in range(len(bare) + len(taken)) if value not in taken)
    names |= dict(zip(free, bare, strict=False))
    if not names:
        return {}
    unnamed = {value: str(value) for _, value in labels if value is not None}
    return unnamed | names
