"""How much memory a result holds."""

import sys
from collections.abc import Mapping
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

_SHARED = type, FunctionType, ModuleType  # they live on without the result


class Block(NamedTuple):
    """A piece of memory: the id of its owner, and its size."""

    owner: int
    n_bytes: int


def footprint(value: Any) -> list[Block]:
    """Return the blocks of memory that `value` leads to.

    Arrays and bytes are blocks of their own, as results share them. All else is
    counted as one block, which belongs to the list.
    """
    blocks: list[Block] = []
    seen: dict[int, Any] = {}  # holds them too, so that no id is used twice
    waiting, n_others = [value], 0
    while waiting:
        part = waiting.pop()
        while isinstance(part, np.ndarray) and isinstance(part.base, np.ndarray):
            part = part.base
        if id(part) in seen or isinstance(part, _SHARED):
            continue
        seen[id(part)] = part
        if isinstance(part, np.memmap):
            continue
        if isinstance(part, np.ndarray):
            blocks.append(Block(id(part), part.nbytes))
        elif isinstance(part, bytes):
            blocks.append(Block(id(part), len(part)))
        else:
            n_others += sys.getsizeof(part)
        waiting += _parts_of(part)
    blocks.append(Block(id(blocks), n_others))
    return blocks


def _parts_of(value: Any) -> list[Any]:
    if isinstance(value, np.ndarray):
        return list(value.flat) if value.dtype == object else []
    if isinstance(value, Mapping):
        return list(value.values())
    if isinstance(value, list | tuple | set):
        return list(value)
    if hasattr(value, "max_bytes"):  # a cache, which counts its own
        return []
    if hasattr(value, "__dict__"):
        return list(vars(value).values())
    return [value.__getstate__()]  # such as one of scikit-learn's compiled trees
