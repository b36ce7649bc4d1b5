"""Revising each pixel's class scores by those around it: one step of auto-context.

The revised scores are linear in a pixel's own, and in the roots of the classes'
probabilities, smoothed over about 2, 5, 9 and 18 pixels. In a stack, the mean scores of
the planes nearby count in the same two ways. The plane's own scores and those means are
its *layers*, of shape (n_layers, n_classes, h, w).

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
from sklearn_segclass.neural import Schedule, train_perceptron

_STRIDES = (4, 8, 16, 32)
REACH = 2 * _STRIDES[-1]
NEARBY = np.array([[0, 1, 0, 1, 0], [1, 0, 0, 0, 1]]) / 2  # the taps across planes
_SCHEDULE = Schedule(n_steps=1500, batch_size=256, rate=0.05, decay=0.01, dropout=0)
_SURE_LEAD, _DOUBTED_SHARE = 6, 0.05  # over the next class's score; of such pixels


def surroundings_at(layers: Array, y: Array, x: Array) -> Array:
    """Return the (n, n_inputs) table of n pixels."""
    own = np.concatenate(layers[..., y, x])
    table = interpolate(_smoothed(layers), y, x, len(own))
    table[:, : len(own)] = own.T
    return table


def train_second_pass(
    sample: Sample, n_classes: int, rng: np.random.Generator
) -> list[Array]:
    """Return the weights and the bias for rows of those inputs, which it changes."""
    rows, codes, weights, _ = sample
    _weaken_sure_scores(rows, n_classes, rng)
    targets = np.zeros((len(rows), codes.max() + 1), np.float32)
    targets[np.arange(len(rows)), codes] = weights
    layer = train_perceptron(rows, targets, [], _SCHEDULE.for_rows(len(rows)), rng)
    return [array.astype(np.float32) for array in layer.weights + layer.biases]


def second_pass_shapes(n_classes: int, is_for_stacks: bool) -> list[tuple[int, ...]]:
    """Return the shapes of the weights and the bias."""
    n_layers = 1 + len(NEARBY) if is_for_stacks else 1
    return [((1 + len(_STRIDES)) * n_layers * n_classes, n_classes), (n_classes,)]


def revise(layers: Array, weights: Array, bias: Array) -> Array:
    """Apply a linear layer to the inputs of all pixels; return (n_classes, h, w)."""
    shape = layers.shape[2:]
    planes = layers.reshape(-1, *shape)
    own, around = weights[: len(planes)], weights[len(planes) :]
    revised = mix(own, planes)
    add_enlarged(project(_smoothed(layers), around, bias, shape), CELL, revised)
    return revised


def _weaken_sure_scores(rows: Array, n_classes: int, rng: np.random.Generator) -> None:
    """Make the first pass less sure of a few pixels, as it will be in a new image.

    Or the second pass, never seeing doubt amid plain background, may take it for an
    object, and fill a blank field with them.
    """
    scores = np.sort(rows[:, :n_classes], axis=1)
    leads = np.ptp(scores[:, -2:], axis=1)
    is_doubted = (leads > _SURE_LEAD) & (rng.random(len(rows)) < _DOUBTED_SHARE)
    new_leads = rng.uniform(0, _SURE_LEAD, is_doubted.sum())
    n_own = rows.shape[1] // (1 + len(_STRIDES))
    rows[is_doubted, :n_own] *= (new_leads / leads[is_doubted])[:, None]


def _smoothed(layers: Array) -> list[Planes]:
    """Return the roots of the layers' probabilities, at each stride."""
    level = softmax(layers[..., ::2, ::2], axis=1)
    level, found = level.reshape(-1, *level.shape[2:]), []
    for stride in _STRIDES:
        level = halve(level)
        found.append(Planes(np.sqrt(level), stride).crop(whole(layers.shape[2:])))
    return found
