"""What the options, and the masks themselves, say about the classes."""

import argparse
from collections.abc import Collection, Iterable
from typing import Any

from sklearn_segclass.io.geo._polygons import is_vector, layer_of
from sklearn_segclass.io.masks._class_tables import ClassTable, read_class_table


def class_table(options: argparse.Namespace) -> ClassTable:
    """Return the table of ``--classes``, or an empty one."""
    return read_class_table(options.classes) if options.classes else ClassTable({}, {})


def ignored_label(options: argparse.Namespace, table: ClassTable, usual: Any) -> Any:
    """Return the value of ``--ignore``, or else the table's, or the `usual` one."""
    return getattr(options, "ignore", usual if table.ignored is None else table.ignored)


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
    spelt = {n.casefold(): n for n in sorted(n for n, _ in labels if n)[::-1]}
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
    unnamed = {value: str(value) for _, value in labels if value is not None}
    return unnamed | names if names else {}


def check_named(
    values: Iterable[Any], table: ClassTable, options: argparse.Namespace
) -> None:
    """Require that ``--classes``, if it was given, names every value."""
    if table.names and (unnamed := set(values) - table.names.keys()):
        raise ValueError(
            f"The masks hold the value {max(unnamed)}, which {options.classes} does "
            f"not name. If it means unlabelled, pass --ignore {max(unnamed)}."
        )
