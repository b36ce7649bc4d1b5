"""The layers of the object network's ONNX file, taken out and put back."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.typing import Array
from sklearn_segclass.features import Backbone, contents, numbers
from sklearn_segclass.neural import Node

# The numbers of the fields, from ``onnx.proto``.
_GRAPH, _NODES, _TENSORS = 7, 1, 5
_INPUTS, _OUTPUTS, _OPERATION, _ATTRIBUTES = 1, 2, 4, 5
_ATTRIBUTE_NAME, _ATTRIBUTE_NUMBERS = 1, 8
_SHAPE, _TENSOR_NAME, _DATA = 1, 8, 9


class Layers(NamedTuple):
    """A network's nodes, and its weights in the order that `forward` takes."""

    nodes: list[Node]
    weights: dict[str, Array]

    @classmethod
    def of(cls, network: Backbone) -> "Layers":
        """Read a network; its weights become float32 copies."""
        nodes = []
        for node in contents(_graph_in(network.graph), _NODES):
            (operation,), (output,) = _texts(node, _OPERATION), _texts(node, _OUTPUTS)
            inputs = tuple(_texts(node, _INPUTS))
            if operation == "Resize":  # whose other inputs say "twice"
                inputs = inputs[:1]
            if operation not in ("Cast", "Constant"):
                nodes.append(Node(operation, inputs, output, _stride_of(node)))
        weights = {
            name: np.array(values, np.float32, order="C")
            for name, values in _tensors(network.graph)
        }
        return cls(nodes, weights)


def with_weights(network: Backbone, weights: Mapping[str, Array]) -> Backbone:
    """Return the same network with other values for its weights."""
    graph = bytearray(network.graph)
    for name, values in _tensors(graph):
        values[...] = weights[name]
    return Backbone(bytes(graph))


def _graph_in(model: bytes | bytearray) -> memoryview:
    (graph,) = contents(memoryview(model), _GRAPH)
    return graph


def _tensors(model: bytes | bytearray) -> Iterator[tuple[str, Array]]:
    """Yield each tensor's name in the nodes, and a view of its values in the file."""
    for tensor in contents(_graph_in(model), _TENSORS):
        (name,), (data,) = _texts(tensor, _TENSOR_NAME), contents(tensor, _DATA)
        shape = numbers(tensor, _SHAPE)
        values: Array = np.ndarray(shape, f"<f{len(data) // math.prod(shape)}", data)
        if values.ndim == 4:
            values = values.transpose(2, 3, 1, 0)
        yield name.removesuffix(".half"), values


def _stride_of(node: memoryview) -> int:
    for attribute in contents(node, _ATTRIBUTES):
        if _texts(attribute, _ATTRIBUTE_NAME) == ["strides"]:
            return numbers(attribute, _ATTRIBUTE_NUMBERS)[0]
    return 1


def _texts(message: memoryview, number: int) -> list[str]:
    return [bytes(text).decode() for text in contents(message, number)]
