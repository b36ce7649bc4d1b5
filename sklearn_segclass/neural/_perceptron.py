"""A fully connected network with a softmax output, in plain arrays."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from sklearn_segclass._core.rows import standardization
from sklearn_segclass._core.typing import Array
from sklearn_segclass.neural._adam import AdamW
from sklearn_segclass.neural._arrays import named, numbered

_MOMENT_ROWS = 20_000  # rows from which the inputs' means and spreads are estimated
REDUNDANT_INPUTS = 64  # with fewer, dropping some would lose too much


class Perceptron(NamedTuple):
    """Layers that are rectified, except for the last. Weights are (inputs, outputs)."""

    weights: list[Array]
    biases: list[Array]

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        """Rebuild a network from `to_arrays`."""
        n_layers = sum(name.startswith("dense_biases") for name in arrays)
        return cls(
            *(numbered(arrays, f"dense_{name}", n_layers) for name in cls._fields)
        )

    def to_arrays(self) -> dict[str, Array]:
        """Return the network as named plain arrays."""
        return named("dense_weights", self.weights) | named("dense_biases", self.biases)

    def logits(self, X: Array) -> Array:
        """Return the (n_rows, n_outputs) last layer, for (n_rows, n_inputs)."""
        for weights, bias in zip(self.weights[:-1], self.biases[:-1], strict=True):
            X = (X @ weights + bias).clip(min=0)
        return X @ self.weights[-1] + self.biases[-1]


class Schedule(NamedTuple):
    """How long and how to train."""

    n_steps: int
    batch_size: int
    rate: float
    decay: float
    dropout: float

    def for_rows(self, n_rows: int) -> "Schedule":
        """Return the schedule, shortened for a small table."""
        return self._replace(
            n_steps=min(50 + n_rows // 10, self.n_steps),
            batch_size=min(max(n_rows, 16), self.batch_size),
        )


def random_perceptron(widths: Sequence[int], rng: np.random.Generator) -> Perceptron:
    """Return an untrained network with these numbers of inputs, units and outputs."""
    return Perceptron(
        [
            rng.normal(0, max(shape[0], 1) ** -0.5, shape).astype("f")
            for shape in pairwise(widths)
        ],
        [np.zeros(width, "f") for width in widths[1:]],
    )


def train_perceptron(
    X: Array,
    targets: Array,
    hidden: Sequence[int],
    schedule: Schedule,
    rng: np.random.Generator,
) -> Perceptron:
    """Minimise cross-entropy on the (n_rows, n_inputs) table `X`.

    `targets`, (n_rows, n_classes), holds each row's weight in each class.
    Rows are drawn in proportion to their weight. Inputs are standardised during
    training, and that is folded into the first layer afterwards.
    """
    totals = targets.sum(axis=1, dtype=float)
    shares = (targets / totals[:, None]).astype(np.float32)
    draws = draw_rows(totals, schedule.n_steps * schedule.batch_size, rng)
    mean, scale = np.array(standardization(X[draws[:_MOMENT_ROWS]]), X.dtype)

    network = random_perceptron([X.shape[1], *hidden, targets.shape[1]], rng)
    parameters = network.weights + network.biases
    optimizer = AdamW(parameters, schedule.n_steps, schedule.rate, schedule.decay)
    for rows in draws.reshape(schedule.n_steps, -1):
        batch = X[rows]
        batch -= mean
        batch *= scale
        batch = batch.astype(np.float32, copy=False)
        optimizer.step(_gradients(network, batch, shares[rows], schedule.dropout, rng))

    first = network.weights[0] * scale[:, None]
    first_bias = network.biases[0] - mean @ first
    return Perceptron([first, *network.weights[1:]], [first_bias, *network.biases[1:]])


def draw_rows(weights: Array, n_draws: int, rng: np.random.Generator) -> Array:
    """Return (n_draws,) shuffled indices, each as often as its weight deserves."""
    spacing = (np.arange(n_draws) + rng.random()) * (weights.sum() / n_draws)
    draws = np.cumsum(weights).searchsorted(spacing).clip(max=len(weights) - 1)
    rng.shuffle(draws)
    return draws


def softmax_error(logits: Array, shares: Array) -> Array:
    """Return the gradient of the mean cross-entropy at (n_rows, n_classes) logits."""
    highest = np.asfortranarray(logits).max(axis=1, keepdims=True)  # quicker by columns
    odds = np.exp(np.maximum(logits, highest - 20) - highest)  # none is subnormal
    return (odds / odds.sum(axis=1, keepdims=True) - shares) / len(logits)


def _gradients(
    network: Perceptron,
    X: Array,
    shares: Array,
    dropout: float,
    rng: np.random.Generator,
) -> list[Array]:
    """Return those of ``weights + biases``, for rows and their (n, k) shares."""
    inputs: list[Array] = []
    boost = np.float32(1 / (1 - dropout))
    for weights, bias in zip(network.weights, network.biases, strict=True):
        if inputs:
            np.maximum(X, 0, out=X)
        if dropout and (inputs or X.shape[1] >= REDUNDANT_INPUTS):
            noise = np.frombuffer(rng.bytes(X.size), np.uint8).reshape(X.shape)
            X *= noise >= round(256 * dropout)
            X *= boost
        inputs.append(X)
        X = X @ weights
        X += bias
    error = softmax_error(X, shares)
    of_weights: list[Array] = []
    of_biases: list[Array] = []
    for layer in reversed(range(len(inputs))):
        of_weights.insert(0, inputs[layer].T @ error)
        of_biases.insert(0, error.sum(axis=0))
        if layer:
            error = (error * boost) @ network.weights[layer].T
            error *= inputs[layer] > 0
    return of_weights + of_biases
