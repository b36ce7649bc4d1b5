"""Gradients through a graph of convolutions, so that a fixed network can be adapted.

Values are float32 ``(n, h, w, channels)``, which makes a convolution one product of
matrices. The operations are named, and act, as in ONNX.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.jit import kernel
from sklearn_segclass._core.typing import Array

# From an output's gradient to those of the inputs.
Backward = Callable[[Array], Sequence[Array]]


class Node(NamedTuple):
    """One operation, with the names of its inputs and of its output."""

    operation: str
    inputs: tuple[str, ...]
    output: str
    stride: int = 1


def forward(
    nodes: Sequence[Node], values: Mapping[str, Array]
) -> tuple[dict[str, Array], Callable[[dict[str, Array]], dict[str, Array]]]:
    """Run a graph on its inputs and its (size, size, n_in, n_out) weights.

    Returns all values, and a function from the outputs' gradients to the inputs'.
    """
    known, tape = dict(values), []
    for node in nodes:
        inputs = [known[name] for name in node.inputs]
        known[node.output], backward = _OPERATIONS[node.operation](node, *inputs)
        tape.append((node, backward))

    def gradients_of(errors: dict[str, Array]) -> dict[str, Array]:
        errors = dict(errors)
        for node, backward in reversed(tape):
            parts = backward(errors.pop(node.output))
            for name, part in zip(node.inputs, parts, strict=True):
                errors[name] = errors[name] + part if name in errors else part
        return errors

    return known, gradients_of


def _convolution(
    node: Node, x: Array, weights: Array, bias: Array
) -> tuple[Array, Backward]:
    size, matrix = len(weights), weights.reshape(-1, len(bias))
    n, height, width, _ = x.shape
    patches = x = np.ascontiguousarray(x)
    if size > 1:
        n_rows, n_columns = height // node.stride, width // node.stride
        length = len(matrix) // size
        patches = np.empty((n, n_rows, n_columns, size, length), np.float32)
        _move_patches(x.reshape(n, height, -1), node.stride, patches, True)
    rows = patches.reshape(-1, len(matrix))
    out = rows @ matrix
    out += bias

    def backward(error: Array) -> Sequence[Array]:
        error = error.reshape(-1, len(bias))
        at_weights = (rows.T @ error).reshape(weights.shape)
        at_bias = np.ones(len(error), np.float32) @ error
        if size == 1:
            return (error @ matrix.T).reshape(x.shape), at_weights, at_bias
        np.matmul(error, matrix.T, out=rows)  # the patches have served
        at_x = np.zeros(x.shape, np.float32)
        _move_patches(at_x.reshape(n, height, -1), node.stride, patches, False)
        return at_x, at_weights, at_bias

    return out.reshape(*patches.shape[:3], -1), backward


def _relu(node: Node, x: Array) -> tuple[Array, Backward]:
    return np.maximum(x, 0), lambda error: [error * (x > 0)]


def _softsign(node: Node, x: Array) -> tuple[Array, Backward]:
    shrinking = 1 / (1 + abs(x))
    return x * shrinking, lambda error: [error * shrinking**2]


def _add(node: Node, first: Array, second: Array) -> tuple[Array, Backward]:
    return first + second, lambda error: [error, error]


def _doubled(node: Node, x: Array) -> tuple[Array, Backward]:
    def backward(error: Array) -> Sequence[Array]:
        rows = error[:, ::2] + error[:, 1::2]
        return [rows[:, :, ::2] + rows[:, :, 1::2]]

    return x.repeat(2, axis=2).repeat(2, axis=1), backward


def _unfolded(node: Node, x: Array) -> tuple[Array, Backward]:
    """Spread each four channels over a square of four pixels."""
    n, height, width, _ = x.shape
    squares = x.reshape(n, height, width, -1, 2, 2).transpose(0, 1, 4, 2, 5, 3)

    def backward(error: Array) -> Sequence[Array]:
        return [
            error.reshape(squares.shape).transpose(0, 1, 3, 5, 2, 4).reshape(x.shape)
        ]

    return squares.reshape(n, 2 * height, 2 * width, -1), backward


_OPERATIONS: dict[str, Callable[..., tuple[Array, Backward]]] = {
    "Conv": _convolution,
    "Relu": _relu,
    "Softsign": _softsign,
    "Add": _add,
    "Resize": _doubled,
    "DepthToSpace": _unfolded,
}


@kernel
def _move_patches(x: Array, stride: int, patches: Array, gathers: bool) -> None:
    """Copy (n, h, w * c) values into (n, rows, columns, size, size * c) patches.

    Or else add the patches back into them. Beyond the values lie zeros.
    """
    n, n_rows, n_columns, size, length = patches.shape
    n_channels, pad = length // size, (size - 1) // 2
    for i in range(n):
        for row in range(n_rows):
            for column in range(n_columns):
                left = (column * stride - pad) * n_channels
                start, stop = max(-left, 0), min(x.shape[2] - left, length)
                for k in range(size):
                    y, patch = row * stride - pad + k, patches[i, row, column, k]
                    is_inside = 0 <= y < x.shape[1]
                    if gathers and not (is_inside and stop - start == length):
                        for j in range(length):
                            patch[j] = 0
                    if not is_inside:
                        continue
                    line, own = x[i, y, left + start : left + stop], patch[start:stop]
                    if gathers:
                        for j in range(len(line)):
                            own[j] = line[j]
                    else:
                        for j in range(len(line)):
                            line[j] += own[j]
