"""What the options say about the classes."""

import argparse
from collections.abc import Iterable
from typing import Any

from sklearn_segclass.io.masks import ClassTable, read_class_table


def class_table(options: argparse.Namespace) -> ClassTable:
    """Return the table of ``--classes``, or an empty one."""
    return read_class_table(options.classes) if options.classes else ClassTable({}, {})


def ignored_label(options: argparse.Namespace, table: ClassTable, usual: Any) -> Any:
    """Return the value of ``--ignore``, or else the table's, or the `usual` one."""
    if hasattr(options, "ignore"):  # whose value may be None
        return options.ignore
    return usual if table.ignored is None else table.ignored


def check_named(
    values: Iterable[Any], table: ClassTable, options: argparse.Namespace
) -> None:
    """Require that ``--classes``, if it was given, names every value."""
    unnamed = set(values) - table.names.keys()
    if table.names and unnamed:
        raise ValueError(
            f"The masks hold the value {max(unnamed)}, which {options.classes} does "
            f"not name. If it means unlabelled, pass --ignore {max(unnamed)}."
        )
