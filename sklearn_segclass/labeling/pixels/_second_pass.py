"""Revising each pixel's class scores by those around it: one step of auto-context.

The revised scores are linear in a pixel's own, and in the roots of the classes'
probabilities, smoothed over about 2, 5, 9 and 18 pixels.

References
----------
Z. Tu and X. Bai, "Auto-context and its application to high-level vision tasks and 3D
brain image segmentation", IEEE PAMI 32(10), 2010.
"""

import numpy as np
from scipy.special import softmax

from sklearn_segclass._core.typing import Array
from sklearn_segclass.grid.planes import (
    CELL,
    Planes,
    add_enlarged,
    halve,
    interpolate,
    mix,
    project,
)
from sklearn_segclass.grid.windows import whole
from sklearn_segclass.labeling.pixels._examples import Sample
from sklearn_segclass.neural._perceptron import Schedule, train_perceptron

_STRIDES = (4, 8, 16, 32)
REACH = 2 * _STRIDES[-1]
_SCHEDULE = Schedule(n_steps=1500, batch_size=256, rate=0.05, decay=0.01, dropout=0)


def surroundings_at(scores: Array, y: Array, x: Array) -> Array:
    """Return the (n, 5 * n_classes) inputs at n pixels of (n_classes, h, w) scores."""
    table = interpolate(_smoothed(scores), y, x, len(scores))
    table[:, : len(scores)] = scores[:, y, x].T
    return table


def train_second_pass(sample: Sample, rng: np.random.Generator) -> list[Array]:
    """Return the weights and the bias for rows of those inputs."""
    rows, codes, weights = sample
    targets = np.zeros((len(rows), codes.max() + 1), np.float32)
    targets[np.arange(len(rows)), codes] = weights
    schedule = _SCHEDULE._replace(n_steps=min(50 + len(rows) // 10, _SCHEDULE.n_steps))
    layer = train_perceptron(rows, targets, [], schedule, rng)
    return [array.astype(np.float32) for array in layer.weights + layer.biases]


def second_pass_shapes(n_classes: int) -> list[tuple[int, ...]]:
    """Return the shapes of the weights and the bias."""
    return [((1 + len(_STRIDES)) * n_classes, n_classes), (n_classes,)]


def revise(scores: Array, weights: Array, bias: Array) -> Array:
    """Apply a linear layer on those inputs to all (n_classes, h, w) scores."""
    n_classes, height, width = scores.shape
    own, around = np.split(weights, [n_classes])
    revised = mix(own, scores)
    cells = project(_smoothed(scores), around, bias, (height, width))
    add_enlarged(cells, CELL, revised)
    return revised


def _smoothed(scores: Array) -> list[Planes]:
    """Return the roots of the probabilities of (n_classes, h, w) scores, by stride."""
    level, found = softmax(scores[:, ::2, ::2], axis=0), []
    for stride in _STRIDES:
        level = halve(level)
        found.append(Planes(np.sqrt(level), stride).crop(whole(scores.shape[1:])))
    return found
