"""The optimiser that both kinds of network train with."""

import numpy as np

from sklearn_segclass._core.jit import kernel
from sklearn_segclass._core.typing import Array

_MOMENTUM, _MEMORY, _TINY = 0.9, 0.99, 1e-16
_WARM_UP = 0.05  # share of the steps over which the rate rises


class AdamW:
    """Update float32 arrays in place, at a rate that rises, then falls to zero."""

    def __init__(
        self, parameters: list[Array], n_steps: int, rate: float, decay: float
    ) -> None:
        self._state = [
            (p.reshape(-1), np.zeros((2, p.size), np.float32), decay * (p.ndim > 1))
            for p in parameters
        ]
        self._n_steps, self._rate, self._step = n_steps, rate, 0

    def step(self, gradients: list[Array]) -> None:
        """Take one step against the gradients."""
        self._step += 1
        progress = self._step / (self._n_steps + 1)
        rate = self._rate * min(progress / _WARM_UP, (1 - progress) / (1 - _WARM_UP))
        unbias = (1 - _MEMORY**self._step) ** 0.5 / (1 - _MOMENTUM**self._step)
        for (values, averages, decay), gradient in zip(
            self._state, gradients, strict=True
        ):
            size, keep = np.float32(rate * unbias), np.float32(1 - rate * decay)
            _update(values, gradient.ravel(), averages[0], averages[1], size, keep)


@kernel
def _update(
    values: Array,
    gradient: Array,
    mean: Array,
    square: Array,
    size: np.float32,
    keep: np.float32,
) -> None:
    """Step (n,) values, and the running means of their gradient and its square."""
    tiny = np.float32(_TINY)  # also keeps idle averages out of slow subnormal numbers
    for i in range(len(values)):
        g = gradient[i]
        mean[i] += np.float32(1 - _MOMENTUM) * (g + tiny - mean[i])
        square[i] += np.float32(1 - _MEMORY) * (g * g + tiny - square[i])
        values[i] = keep * values[i] - size * mean[i] / np.sqrt(square[i] + tiny)
