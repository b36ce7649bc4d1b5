"""The pixel labeler's network: a thin branch for detail, and a wide one for context."""

from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.typing import Array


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
