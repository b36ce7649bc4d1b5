"""Adapting all of the object network to a user's examples."""

from collections.abc import Callable, Iterable
from itertools import islice

import numpy as np
from scipy.special import expit
from tqdm import tqdm

from sklearn_segclass._core.typing import Array
from sklearn_segclass.features import Backbone
from sklearn_segclass.neural import AdamW, Node, forward
from sklearn_segclass.objects.learned._crops import WEIGHT, Example
from sklearn_segclass.objects.learned._flows import INSIDE, Candidates
from sklearn_segclass.objects.learned._layers import Layers, with_weights
from sklearn_segclass.objects.learned._looking import Sight, plain_mixture
from sklearn_segclass.objects.learned._unmarked import (
    which_are_partial,
    with_background,
    without_candidates,
)

_N_CROPS, _SIDE = 4, 96  # in a step
_RATE = 0.01  # as a share of the typical weight in each layer
_TYPICAL_BIAS = 0.05
_FIELD_WEIGHTS = np.array([1, 6, 4, 4], np.float32)  # in the loss's gradient
_ZOOM, _GAIN, _TINT, _OFFSET = 0.2, 0.2, 0.05, 0.05  # the spreads of a crop's changes
_FIRST_PART = 0.25  # of the steps, after which the network can judge the marks
# Weights that go part of the way back keep more of what the network knew (Wortsman et
# al., "Robust fine-tuning of zero-shot models", CVPR 2022).
_WAY_BACK = 0.3
_QUIET_SECONDS = 2
_MIXING = Node("Conv", ("bands", "mixture", "mixture bias"), "image")


class Tuning:
    """A network that is being trained, after a linear map from bands to its colours."""

    def __init__(
        self,
        network: Backbone,
        n_bands: int,
        n_steps: int,
        rng: np.random.Generator,
        poll: Callable[[], None],
    ) -> None:
        self._start, self._n_steps, self._rng = network, n_steps, rng
        self._poll = poll  # called often; it may raise
        nodes, self._weights = Layers.of(network)
        self._nodes = [_MIXING, *nodes]
        self._weights["mixture"] = plain_mixture(n_bands)[None, None]
        self._optimizers = {
            name: AdamW([values], n_steps, _RATE * _typical(values), decay=0)
            for name, values in self._weights.items()
        }

    @property
    def network(self) -> Backbone:
        """The network as it is by now."""
        return with_weights(self._start, self._weights)

    @property
    def mixture(self) -> Array:
        """The (n_bands, 3) map."""
        return self._weights["mixture"][0, 0]

    def run(self, examples: list[Example], partial: bool | str, verbose: bool) -> None:
        """Take all steps. `partial` says if a mask's 0 may hide objects; or "auto"."""
        steps = iter(
            tqdm(
                range(self._n_steps),
                "adapting",
                leave=False,
                delay=_QUIET_SECONDS,
                disable=not verbose,
            )
        )
        if not any((example.labels == 0).any() for example in examples):
            examples, partial = [*map(with_background, examples)], True
        if partial:
            careful = [*map(without_candidates, examples, self._look(examples))]
            self._train(careful, islice(steps, int(_FIRST_PART * self._n_steps)))
            sights = self._look(examples)
            are_partial = [True] * len(examples)
            if partial == "auto":
                are_partial = which_are_partial(examples, sights)
            examples = [
                without_candidates(example, seen) if is_partial else example
                for example, seen, is_partial in zip(
                    examples, sights, are_partial, strict=True
                )
            ]
        self._train(examples, steps)
        for name, start in Layers.of(self._start).weights.items():
            self._weights[name] += _WAY_BACK * (start - self._weights[name])

    def _look(self, examples: list[Example]) -> list[Candidates]:
        network, seen = self.network, []
        for example in examples:
            self._poll()
            colors = (example.image @ self.mixture).transpose(2, 0, 1)
            seen.append(Sight.of(network, colors).objects)
        return seen

    def _train(self, examples: list[Example], steps: Iterable[int]) -> None:
        chances = np.sqrt([len(example.diameters) for example in examples])
        chances /= chances.sum()
        no_bias = np.zeros(3, np.float32)
        for _ in steps:
            self._poll()
            chosen = self._rng.choice(len(examples), _N_CROPS, p=chances)
            crops = [self._crop(examples[i]) for i in chosen]
            bands, targets = map(np.stack, zip(*crops, strict=True))
            inputs = self._weights | {"bands": bands, "mixture bias": no_bias}
            values, gradients_of = forward(self._nodes, inputs)
            error = _error(values["fields"], targets.transpose(0, 2, 3, 1))
            gradients = gradients_of({"fields": error})
            for name, optimizer in self._optimizers.items():
                optimizer.step([gradients[name]])

    def _crop(self, example: Example) -> tuple[Array, Array]:
        rng = self._rng
        image, targets = example.crop(_SIDE, np.exp(rng.normal(0, _ZOOM)), rng)
        image *= np.exp(rng.normal(0, _GAIN) + rng.normal(0, _TINT, image.shape[2]))
        image += rng.normal(0, _OFFSET)
        return image, targets


def _typical(weights: Array) -> float:
    return float(np.sqrt(np.mean(weights**2))) if weights.ndim > 1 else _TYPICAL_BIAS


def _error(fields: Array, targets: Array) -> Array:
    """Return the gradient of the loss at (n, h, w, 4) fields.

    The loss is the cross-entropy of the foreground, plus the others' squared errors.
    """
    error = fields - targets[..., : fields.shape[-1]]
    error[..., INSIDE] = expit(fields[..., INSIDE]) - targets[..., INSIDE]
    error *= targets[..., WEIGHT, None]
    error *= _FIELD_WEIGHTS / np.float32(error[..., 0].size)
    return error
