"""The pixel labeler's network: a thin branch for detail, and a wide one for context."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.typing import Array
from sklearn_segclass.neural._adam import AdamW
from sklearn_segclass.neural._perceptron import (
    Schedule,
    draw_rows,
    random_perceptron,
    softmax_error,
)

_CONTEXT_UNITS = 64
_UNITS_PER_CLASS, _MOST_HIDDEN_UNITS = 4, 64
_BRIEF_ROUND, _LONG_ROUND = (40, 0.007, 4), (150, 0.015, 2.5)  # steps, rate and decay
_SPARE_MASKS = 256  # dropout masks are slices of one table, this much longer


class PixelNetwork(NamedTuple):
    r"""From a pixel's detail :math:`d` and context :math:`c` to class scores.

    .. math:: [d D + [c C + b_c]_+ M + b_h]_+ W + b_w

    The context varies slowly, so its branch can run on a coarse grid.
    """

    detail: Array  # D, of shape (n_detail, n_hidden)
    context: Array  # C, (n_context, n_units)
    context_bias: Array
    merge: Array  # M, (n_units, n_hidden)
    hidden_bias: Array
    output: Array  # W, (n_hidden, n_classes)
    output_bias: Array

    def logits(self, X: Array) -> Array:
        """Return the scores of (n_rows, n_detail + n_context) features."""
        detail, context = np.hsplit(X, [len(self.detail)])
        units = (context @ self.context + self.context_bias).clip(min=0)
        hidden = detail @ self.detail + units @ self.merge + self.hidden_bias
        return hidden.clip(min=0) @ self.output + self.output_bias

    def fits(self, n_detail: int, n_features: int, n_classes: int) -> bool:
        """Tell whether the layers are float32, and lead from features to classes."""
        n_units, n_hidden = self.merge.shape
        shapes = [
            *((n_detail, n_hidden), (n_features - n_detail, n_units), (n_units,)),
            *((n_units, n_hidden), (n_hidden,), (n_hidden, n_classes), (n_classes,)),
        ]
        return [(x.shape, x.dtype) for x in self] == [(s, np.float32) for s in shapes]

    def for_raw(self, mean: Array, scale: Array) -> "PixelNetwork":
        """Return the network that itself applies the (n_features,) mean and scale."""
        n = len(self.detail)
        detail, context = self.detail * scale[:n, None], self.context * scale[n:, None]
        return self._replace(
            detail=detail,
            context=context,
            hidden_bias=self.hidden_bias - mean[:n] @ detail,
            context_bias=self.context_bias - mean[n:] @ context,
        )

    def for_standard(self, mean: Array, scale: Array) -> "PixelNetwork":
        """Undo `for_raw`. Features whose scale was 0 get no weight."""
        spread = np.divide(1, scale, np.zeros_like(scale), where=scale > 0)
        return self.for_raw(-mean * scale, spread)


class Recipe(NamedTuple):
    """How to train, how far to trust the context, and the least hidden units."""

    schedule: Schedule
    trust: float
    n_hidden: int

    def for_rows(self, n_rows: int) -> "Recipe":
        """Return the recipe, shortened for a small table."""
        schedule = self.schedule._replace(
            n_steps=min(50 + n_rows // 10, self.schedule.n_steps),
            batch_size=min(max(n_rows, 16), self.schedule.batch_size),
        )
        return self._replace(schedule=schedule)

    def for_round(self, is_brief: bool) -> "Recipe":
        """Return the recipe for a round that follows a stroke.

        It has far fewer steps, so the weights decay more in each.
        """
        n_steps, rate, decay = _BRIEF_ROUND if is_brief else _LONG_ROUND
        schedule = self.schedule._replace(n_steps=n_steps, rate=rate, decay=decay)
        return self._replace(schedule=schedule)


FOR_MASKS = Recipe(Schedule(4000, 256, rate=0.006, decay=0.2, dropout=0.3), 0.9, 16)
# The planes of a stack repeat each other, so their context would be learnt by heart.
FOR_STACK_MASKS = Recipe(
    Schedule(6000, 256, rate=0.006, decay=0.3, dropout=0.5), 0.6, 32
)
FOR_DIRECTED_MASKS = Recipe(FOR_MASKS.schedule._replace(n_steps=8000), 0.9, 32)


def for_scribbles(n_images: int, n_planes: int) -> Recipe:
    """Return the recipe for strokes, which trusts context more on several images."""
    trust = float(np.interp(n_images, [1, 4], [0.42, 0.62]))
    n_steps, decay = (500, 1) if n_planes == 1 else (1000, 2.5)
    schedule = Schedule(n_steps, 256, rate=0.008, decay=decay, dropout=0.65)
    return Recipe(schedule, trust, 24)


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
    n_classes, rng = codes.max() + 1, np.random.default_rng(rng)
    schedule, trust, n_hidden = recipe.for_rows(int(np.count_nonzero(weights)))
    if start is None:
        n_hidden = min(max(_UNITS_PER_CLASS * n_classes, n_hidden), _MOST_HIDDEN_UNITS)
        network = _untrained(n_detail, X.shape[1] - n_detail, n_hidden, n_classes, rng)
    else:
        network = PixelNetwork(*(layer.copy() for layer in start))
        network.merge[:] /= trust
    n_steps, batch_size, rate, decay, dropout = schedule
    n_masks = batch_size + _SPARE_MASKS
    kept = (rng.random((n_masks, X.shape[1])) >= dropout) / np.float32(1 - dropout)
    kept[:, :n_detail] = 1
    sees_context = rng.random((n_masks, 1)) < trust
    shares = np.eye(n_classes, dtype=np.float32)
    optimizer = AdamW(list(network), n_steps, rate, decay)
    draws = draw_rows(weights, n_steps * batch_size, rng).reshape(n_steps, -1)
    for rows, at in zip(draws, rng.integers(_SPARE_MASKS, size=n_steps), strict=True):
        on_step()
        masks = slice(at, at + batch_size)
        batch = X.take(rows, axis=0)
        batch *= kept[masks]
        optimizer.step(
            _gradients(network, batch, shares[codes[rows]], sees_context[masks])
        )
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
    network: PixelNetwork, X: Array, shares: Array, sees_context: Array
) -> list[Array]:
    """Return the gradient of each field; `sees_context` is (n_rows, 1) booleans."""
    seeing = np.flatnonzero(sees_context)
    detail, context = X[:, : len(network.detail)], X[seeing, len(network.detail) :]
    units = np.maximum(context @ network.context + network.context_bias, 0)
    hidden = detail @ network.detail + network.hidden_bias
    hidden[seeing] += units @ network.merge
    np.maximum(hidden, 0, out=hidden)
    at_output = softmax_error(hidden @ network.output + network.output_bias, shares)
    at_hidden = (at_output @ network.output.T) * (hidden > 0)
    at_units = (at_hidden[seeing] @ network.merge.T) * (units > 0)
    return [
        detail.T @ at_hidden,
        context.T @ at_units,
        at_units.sum(axis=0),
        units.T @ at_hidden[seeing],
        at_hidden.sum(axis=0),
        hidden.T @ at_output,
        at_output.sum(axis=0),
    ]
