"""Which property of a file's features holds their class. In doubt, the user says."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple, NoReturn

# These titles can only mean the class.
_SURE = (
    "classification", "class", "class_name", "classname", "class_id", "classid",
    "classvalue",
)  # fmt: skip
_USUAL = ("label", "category", "value", "dn")  # these often do
_LIKELY = re.compile(
    "class|cover|categor|crop|species|habitat|land_?use|lulc|type|kind"
)
_SERIALS = ("id", "fid", "gid", "objectid", "ogc_fid")
_QUPATH_TYPES = ("annotation", "detection", "cell", "tile", "tmaCore", "tma_core")

QUPATH_REGION = "Region*"  # says where to look, and nothing of classes

_Cell = str | int | float
_Column = dict[int, _Cell]  # by the index of the feature, without the empty cells


class Label(NamedTuple):
    """What a feature says of its class: a name, a number or both."""

    name: str | None
    value: int | None


def is_from_qupath(properties: list[dict[str, Any]]) -> bool:
    """Tell whether QuPath wrote these features."""
    return any(
        own.get("objectType", own.get("object_type")) in _QUPATH_TYPES
        or isinstance(own.get("classification"), dict)
        for own in properties
    )


def qupath_class(properties: dict[str, Any]) -> str:
    """Return the name of one feature's class in QuPath; empty if it has none."""
    found = properties.get("classification")
    return str(_cell(found) or "") if isinstance(found, dict) else ""


def is_ignored_by_qupath(name: str) -> bool:
    """Tell a class such as "Ignore*", or one that is derived from it."""
    return any(part.endswith("*") for part in name.split(": "))


def labels_of(
    properties: list[dict[str, Any]], class_column: str | None, path: str
) -> dict[int, Label]:
    """Return the label of each feature that has one, by its index."""
    columns = _columns(properties)
    if class_column is not None:
        titles = [class_column.lower()]
        if titles[0] not in columns:
            _ask(f"No feature of {path} has a value for {class_column!r}", columns)
    else:
        titles = _class_titles(columns, is_from_qupath(properties), path)
    labels = _joined([columns[title] for title in titles])
    if labels is None:
        _ask(f"The properties of {path} give different classes", titles)
    return labels


def _class_titles(
    columns: dict[str, _Column], is_qupaths: bool, path: str
) -> list[str]:
    """Return the columns that give the class together, as its name and its number."""
    possible = [title for title in columns if _could_be_class(title, columns[title])]
    known = [title for title in possible if title in _SURE + _USUAL]
    if any(title in _SURE for title in known):
        return known
    if known:
        others = [title for title in possible if title not in (*known, "name")]
        rivals = [t for t in others if _is_rival(t, columns[t], columns[known[0]])]
        if rivals:
            _ask(f"Several properties of {path} could be the class", known + rivals)
        return known
    if is_qupaths or not possible:  # QuPath's names are those of objects
        _ask(f"No feature of {path} has a class", possible)
    if len(possible) > 1:
        _ask(f"Several properties of {path} could be the class", possible)
    if possible != ["name"] and not _LIKELY.search(possible[0]):
        _ask(f"{path} has no property 'class'", possible)
    return possible


def _could_be_class(title: str, column: _Column) -> bool:
    """Rule out measurements, and the serial numbers of the features."""
    if title in _SERIALS:
        return _has_repeats(column)
    return title in _SURE or not any(isinstance(c, float) for c in column.values())


def _is_rival(title: str, column: _Column, usual: _Column) -> bool:
    """Tell whether a column groups the features otherwise, and as plausibly."""
    pairs = {(cell, usual.get(k)) for k, cell in column.items()}
    if len(set(column.values())) < 2 or _is_one_to_one(pairs):
        return False
    is_better_grouped = _has_repeats(column) and not _has_repeats(usual)
    return is_better_grouped or bool(_LIKELY.search(title))


def _joined(columns: list[_Column]) -> dict[int, Label] | None:
    """Return each feature's name and number; None if the columns disagree."""
    names: dict[int, str] = {}
    values: dict[int, int] = {}
    for column in columns:
        for k, cell in column.items():
            if isinstance(cell, int):
                agrees = values.setdefault(k, cell) == cell
            else:
                agrees = names.setdefault(k, str(cell)) == str(cell)
            if not agrees:
                return None
    if not _is_one_to_one({(names[k], values[k]) for k in names.keys() & values}):
        return None
    return {k: Label(names.get(k), values.get(k)) for k in sorted({*names, *values})}


def _columns(properties: list[dict[str, Any]]) -> dict[str, _Column]:
    columns: dict[str, _Column] = defaultdict(dict)
    for k, own in enumerate(properties):
        for title, value in own.items():
            cell = _cell(value)
            if cell is not None:
                columns[title.lower()][k] = cell
    return dict(columns)


def _cell(value: Any) -> _Cell | None:
    """Return a name, a whole number or a fraction; None if there is none of them."""
    if isinstance(value, dict):  # QuPath's class, or one derived from several
        value = value.get("names", value.get("name"))
    if isinstance(value, list):
        value = ": ".join(map(str, value))
    if isinstance(value, float):
        if not math.isfinite(value):
            return None
        return int(value) if value.is_integer() else value
    if not isinstance(value, str | int):
        return None
    text = str(value).strip()
    number = re.fullmatch(r"(-?\d{1,18})(\.0*)?", text)
    return int(number[1]) if number else text or None


def _has_repeats(column: _Column) -> bool:
    return len(set(column.values())) < len(column)


def _is_one_to_one(pairs: set[Any]) -> bool:
    return all(len(set(side)) == len(pairs) for side in zip(*pairs, strict=True))


def _ask(problem: str, titles: Iterable[str]) -> NoReturn:
    listed = ", ".join(map(repr, titles))
    if not listed:
        raise ValueError(
            f"{problem}. Give each a property 'class', with a name or a whole number. "
            "If each outlines one object, pass --method objects or set "
            "method='objects'."
        )
    raise ValueError(
        f"{problem}. Name the one that holds it, of {listed}, with --class-column or "
        "with Polygons(path, class_column=...). If each feature outlines one object, "
        "pass --method objects or set method='objects'."
    )
