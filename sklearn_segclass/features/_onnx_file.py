"""What an ONNX file says beside its network: other files, and its author's notes.

The file is a tree of protocol buffers. The numbers are those of ``onnx.proto``.
"""

from collections.abc import Iterator
from typing import NamedTuple

# The fields of each message that hold further messages, as far as tensors and notes go.
CHILDREN = {
    "Model": {7: "Graph", 20: "TrainingInfo", 25: "Function"},
    "TrainingInfo": {1: "Graph", 2: "Graph"},
    "Function": {7: "Node", 11: "Attribute", 12: "ValueInfo"},
    "Graph": {
        1: "Node", 5: "Tensor", 15: "SparseTensor",
        11: "ValueInfo", 12: "ValueInfo", 13: "ValueInfo",
    },
    "Node": {5: "Attribute"},
    "Attribute": {
        5: "Tensor", 6: "Graph", 10: "Tensor", 11: "Graph",
        22: "SparseTensor", 23: "SparseTensor",
    },
    "SparseTensor": {1: "Tensor", 2: "Tensor"},
    "Tensor": {},
    "ValueInfo": {},
}  # fmt: skip
# Those of `doc_string` and `metadata_props`.
NOTES = {
    "Model": (6, 14), "Function": (8, 14), "Graph": (10, 16), "Node": (6, 9),
    "Attribute": (13,), "Tensor": (12, 16), "ValueInfo": (3, 4),
}  # fmt: skip
_EXTERNAL_DATA = 13  # of a tensor

_NUMBER, _SIZED = 0, 2  # the types of fields
_FIXED_SIZES = {1: 8, 5: 4}


class _Field(NamedTuple):
    number: int
    whole: memoryview
    content: memoryview | None  # if it is a text or a message


def refers_to_files(graph: bytes) -> bool:
    """Tell whether any tensor is stored in another file."""
    # That takes the key "location", which spares most files the walk.
    return b"location" in graph and _has_external_data(memoryview(graph), "Model")


def without_paths(graph: bytes) -> bytes:
    """Drop the notes that may name a folder, as exporters' stack traces do."""
    return _cleaned(memoryview(graph), "Model")


def contents(message: memoryview, number: int) -> list[memoryview]:
    """Return the texts or messages in a message's fields of this number."""
    found = (field.content for field in _fields(message) if field.number == number)
    return [content for content in found if content is not None]


def numbers(message: memoryview, number: int) -> list[int]:
    """Return the whole numbers in a message's fields of this number."""
    wholes = (field.whole for field in _fields(message) if field.number == number)
    return [_decoded(whole, _decoded(whole, 0)[1])[0] for whole in wholes]


def _has_external_data(message: memoryview, kind: str) -> bool:
    for number, _, content in _fields(message):
        if (kind, number) == ("Tensor", _EXTERNAL_DATA):
            return True
        child = CHILDREN[kind].get(number)
        if child and content and _has_external_data(content, child):
            return True
    return False


def _cleaned(message: memoryview, kind: str) -> bytes:
    parts: list[bytes | memoryview] = []
    for number, whole, content in _fields(message):
        if content and number in CHILDREN[kind]:
            child = _cleaned(content, CHILDREN[kind][number])
            parts += [_encoded(number << 3 | _SIZED), _encoded(len(child)), child]
        elif not (content and number in NOTES.get(kind, ()) and _has_slash(content)):
            parts.append(whole)
    return b"".join(parts)


def _has_slash(text: memoryview) -> bool:
    return b"/" in bytes(text) or b"\\" in bytes(text)


def _fields(message: memoryview) -> Iterator[_Field]:
    end = 0
    while end < len(message):
        start, content = end, None
        tag, end = _decoded(message, end)
        number, kind = divmod(tag, 8)
        if kind == _NUMBER:
            end = _decoded(message, end)[1]
        elif kind == _SIZED:
            size, end = _decoded(message, end)
            content, end = message[end : end + size], end + size
        else:
            end += _FIXED_SIZES.get(kind, len(message))
        if tag >= 2**32 or end > len(message):
            raise ValueError("it is no protocol buffer")
        yield _Field(number, message[start:end], content)


def _decoded(message: memoryview, start: int) -> tuple[int, int]:
    """Read a number of seven bits to the byte; return it, and where it ends."""
    value = 0
    for i, byte in enumerate(message[start : start + 10]):
        value |= (byte & 127) << 7 * i
        if byte < 128:
            return value, start + i + 1
    raise ValueError("it is no protocol buffer")


def _encoded(value: int) -> bytes:
    if value < 128:
        return bytes([value])
    return bytes([value & 127 | 128]) + _encoded(value >> 7)
