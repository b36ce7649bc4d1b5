"""Training the pixel network on a table of pixels."""

from collections.abc import Callable

import numpy as np
from sklearn.utils import check_consistent_length

from sklearn_segclass._core.jit import kernel
from sklearn_segclass._core.typing import Array
from sklearn_segclass._core.validation import for_kernel
from sklearn_segclass.neural._adam import AdamW
from sklearn_segclass.neural._perceptron import (
    draw_rows,
    random_perceptron,
)
from sklearn_segclass.neural._pixel_network import PixelNetwork
from sklearn_segclass.neural._recipes import FOR_MASKS, Recipe

_CONTEXT_UNITS = 64
_UNITS_PER_CLASS, _MOST_HIDDEN_UNITS = 4, 64
_SPARE_MASKS = 256  # dropout masks are slices of one table, this much longer


def train_pixel_network(
    X: Array,
    n_detail: int,
    codes: Array,
    weights: Array,
    recipe: Recipe = FOR_MASKS,
    rng: np.random.Generator | int = 0,
    start: PixelNetwork | None = None,
    on_step: Callable[[], None] = lambda: None,
) -> PixelNetwork:
    """Minimise cross-entropy on a table of pixels.

    Context tells the few places that were labelled apart so easily that it would
    crowd out the detail. So only a share ``recipe.trust`` of the rows sees it, and
    in the end it counts by that share.

    Parameters
    ----------
    X : float32 ndarray of shape (n_rows, n_features)
        Standardised.
    n_detail : int
        The number of leading features that are detail.
    codes, weights : ndarray of shape (n_rows,)
        Each row's class, from 0, and how often it is drawn.
    recipe : Recipe, default=that for masks
    rng : Generator or int, default=0
    start : PixelNetwork or None, default=None
        An earlier result to go on from. It is left as it is.
    on_step : callable, default=nothing
        Called before each step. It may raise, to end the training.

    Returns
    -------
    PixelNetwork
    """
    check_consistent_length(X, codes, weights)
    X, rng = for_kernel(X, np.float32), np.random.default_rng(rng)
    if not 0 <= n_detail <= X.shape[1]:
        raise ValueError(f"n_detail must be from 0 to {X.shape[1]}; got {n_detail}.")
    n_classes, n_context = codes.max() + 1, X.shape[1] - n_detail
    n_rows = int(np.count_nonzero(weights))
    schedule, trust, n_hidden = recipe
    if start is None:
        n_hidden = min(max(_UNITS_PER_CLASS * n_classes, n_hidden), _MOST_HIDDEN_UNITS)
        network = _untrained(n_detail, n_context, n_hidden, n_classes, rng)
    else:
        network = PixelNetwork(*(layer.copy() for layer in start))
        network.merge[:] /= trust
    n_steps, batch_size, rate, decay, dropout = schedule.for_rows(n_rows)
    detail = np.empty((batch_size, n_detail), np.float32)
    # The rows are shuffled, so it may be the first of each batch that see the context.
    context = np.empty((round(trust * batch_size), n_context), np.float32)
    noise = rng.random((len(context) + _SPARE_MASKS, n_context), np.float32)
    masks = (noise >= dropout) / np.float32(1 - dropout)
    shares = np.eye(n_classes, dtype=np.float32)
    optimizer = AdamW(list(network), n_steps, rate, decay)
    draws = draw_rows(weights, n_steps * batch_size, rng).reshape(n_steps, -1)
    first_masks = rng.integers(_SPARE_MASKS, size=n_steps)
    for rows, first_mask in zip(draws, first_masks, strict=True):
        on_step()
        _fill_batch(X, rows, masks[first_mask:], detail, context)
        targets = shares.take(codes.take(rows), axis=0)
        optimizer.step(_gradients(network, detail, context, targets))
    return network._replace(merge=np.float32(trust) * network.merge)


def _untrained(
    n_detail: int,
    n_context: int,
    n_hidden: int,
    n_classes: int,
    rng: np.random.Generator,
) -> PixelNetwork:
    slow = random_perceptron([n_context, _CONTEXT_UNITS, n_hidden], rng)
    fast = random_perceptron([n_detail, n_hidden, n_classes], rng)
    return PixelNetwork(
        detail=fast.weights[0],
        context=slow.weights[0],
        context_bias=slow.biases[0],
        merge=slow.weights[1],
        hidden_bias=fast.biases[0],
        output=fast.weights[1],
        output_bias=fast.biases[1],
    )


def _gradients(
    network: PixelNetwork, detail: Array, context: Array, shares: Array
) -> list[Array]:
    """Return the gradient of each field. Only the first rows have a `context`."""
    seeing, ones = slice(len(context)), np.ones(len(detail), detail.dtype)
    units = context @ network.context
    _rectify(units, network.context_bias)
    hidden = detail @ network.detail
    hidden[seeing] += units @ network.merge
    _rectify(hidden, network.hidden_bias)
    at_output = hidden @ network.output
    _turn_into_error(at_output, network.output_bias, shares)
    at_hidden = at_output @ network.output.T
    _zero_where_idle(at_hidden, hidden)
    at_units = at_hidden[seeing] @ network.merge.T
    _zero_where_idle(at_units, units)
    return [
        detail.T @ at_hidden,
        context.T @ at_units,
        ones[seeing] @ at_units,
        units.T @ at_hidden[seeing],
        ones @ at_hidden,
        hidden.T @ at_output,
        ones @ at_output,
    ]


# On arrays as small as a batch, NumPy would take as long between the products as they
# take themselves. So that work is done by kernels.


@kernel
def _fill_batch(
    X: Array, rows: Array, masks: Array, detail: Array, context: Array
) -> None:
    """Copy the detail of (n,) rows of `X`, and the masked context of the first."""
    n_detail = detail.shape[1]
    for i in range(len(detail)):
        row = X[rows[i]]
        for j in range(n_detail):
            detail[i, j] = row[j]
    for i in range(len(context)):
        row = X[rows[i], n_detail:]
        for j in range(len(row)):
            context[i, j] = masks[i, j] * row[j]


@kernel
def _rectify(values: Array, bias: Array) -> None:
    """Add the (k,) bias to (n, k) values, and raise them to at least 0."""
    for i in range(len(values)):
        for j in range(len(bias)):
            values[i, j] = max(values[i, j] + bias[j], np.float32(0))


@kernel
def _zero_where_idle(error: Array, outputs: Array) -> None:
    """Take an (n, k) error back through the rectifier that gave these outputs."""
    for i in range(len(error)):
        for j in range(error.shape[1]):
            error[i, j] *= np.float32(outputs[i, j] > 0)


@kernel
def _turn_into_error(logits: Array, bias: Array, shares: Array) -> None:
    """Replace (n, k) logits, less their bias, by what `softmax_error` gives."""
    per_row = np.float32(1 / len(logits))
    for i in range(len(logits)):
        row = logits[i]
        highest, total = row[0] + bias[0], np.float32(0)
        for k in range(len(row)):
            row[k] += bias[k]
            highest = max(highest, row[k])
        for k in range(len(row)):
            row[k] = np.exp(max(row[k] - highest, np.float32(-20)))
            total += row[k]
        for k in range(len(row)):
            row[k] = per_row * (row[k] / total - shares[i, k])
