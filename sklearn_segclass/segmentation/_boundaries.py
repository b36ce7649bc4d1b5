"""A learned boundary strength for every place in a photo.

For each 2x2 block, the network gives four logits: that people put the pixels to its
left and right in different segments, the same for above and below, and both again
for pixels further away.
"""

from concurrent.futures import Executor
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
from PIL import Image

from sklearn_segclass._typing import Array
from sklearn_segclass.image._degrade import degrade
from sklearn_segclass.image._enlarge import resize_nearest
from sklearn_segclass.neural._adam import AdamW
from sklearn_segclass.neural._convnet import ConvNet, input_planes
from sklearn_segclass.neural._planes import interior, new_planes

NEAR, FAR = 0, 2  # the first, left-to-right, of each pair of output planes
TEXTURE_LAYER = 2  # its activations describe texture
LAYERS = (
    (0, 8), (1, 16), (1, 16), (2, 24), (2, 24), (3, 24), (3, 24),
    (2, 16), (1, 8), (0, 4),
)  # fmt: skip
_REACHES = (1, 5)  # pixels beyond the block, for NEAR and FAR
CROPS_PER_STEP = 4
_CROP = 88  # blocks a side
_PIXELS_PER_STEP, _LEAST_STEPS, _MOST_STEPS = 4000, 250, 7000
_POOL, _STEPS_PER_POOL = 100, 250  # varied photos to crop from, and for how long
_RATE, _DECAY = 6e-3, 0.02

Example = tuple[Array, list[Array]]  # a photo and each person's labels; 0 is unlabelled


def vary(example: Example, rng: np.random.Generator) -> Example:
    """Return the example rescaled, perhaps mirrored, and perhaps degraded."""
    image, people = example
    scale = min(rng.uniform(0.6, 1.3), 1)
    height, width = (max(round(side * scale), 1) for side in image.shape[:2])
    image = np.array(
        Image.fromarray(image).resize((width, height), Image.Resampling.HAMMING)
    )
    step = rng.choice([-1, 1])
    people = [resize_nearest(labels, (height, width))[:, ::step] for labels in people]
    return degrade(np.ascontiguousarray(image[:, ::step]), rng), people


def train_boundaries(
    examples: list[Example], rng: np.random.Generator, threads: Executor
) -> ConvNet:
    """Train on random crops of varied copies of the examples."""
    n_pixels = sum(people[0].size for _, people in examples)
    n_steps = min(max(n_pixels // _PIXELS_PER_STEP, _LEAST_STEPS), _MOST_STEPS)
    network = ConvNet.random(LAYERS, rng)
    network.biases[-1][:] = -2  # boundaries are rare
    optimizer = AdamW(network.weights + network.biases, n_steps, _RATE, _DECAY)
    for step in range(n_steps):
        if step % _STEPS_PER_POOL == 0:
            chosen = [examples[i] for i in rng.integers(len(examples), size=_POOL)]
            pool = list(threads.map(_lesson, chosen, rng.spawn(_POOL)))
        crops = [_crop(pool[i], rng) for i in rng.integers(_POOL, size=CROPS_PER_STEP)]
        gradients = threads.map(partial(_gradients, network), crops)
        optimizer.step(
            [np.sum(parts, axis=0) for parts in zip(*gradients, strict=True)]
        )
    return network


class _Lesson(NamedTuple):
    """For each block: the network's input, and how many people part it or saw it."""

    planes: Array
    parted: Array
    labelled: Array


def _disguise(example: Example, rng: np.random.Generator) -> Example:
    """Turn and recolour an example. Its boundaries stay, but it is not recognised."""
    image, people = example
    tones = 255 * np.linspace(0, 1, 256) ** np.exp(rng.uniform(-0.5, 0.5))
    image = (tones[::-1] if rng.random() < 0.2 else tones).astype(np.uint8)[image]
    if rng.random() < 0.5:
        image = image[..., rng.permutation(3)]
    turns = int(rng.integers(4))
    return np.rot90(image, turns).copy(), [np.rot90(labels, turns) for labels in people]


def _lesson(example: Example, rng: np.random.Generator) -> _Lesson:
    image, people = _disguise(vary(example, rng), rng)
    planes = interior(input_planes(image))
    parted, labelled = np.zeros((2, 2 * len(_REACHES), *planes.shape[1:]), np.float32)
    for labels in people:
        for plane, (reach, axis) in enumerate(product(_REACHES, (1, 0))):
            lines = labels[::2] if axis else labels[:, ::2]
            blocks = np.arange(0, labels.shape[axis], 2)
            before = lines.take(blocks - reach, axis, mode="clip")
            after = lines.take(blocks + 1 + reach, axis, mode="clip")
            known = (before > 0) & (after > 0)
            labelled[plane] += known
            parted[plane] += known & (before != after)
    return _Lesson(planes, parted / len(people), labelled / len(people))


def _crop(lesson: _Lesson, rng: np.random.Generator) -> _Lesson:
    top, left = (rng.integers(max(n - _CROP, 0) + 1) for n in lesson.planes.shape[1:])
    return _Lesson(
        *(part[:, top : top + _CROP, left : left + _CROP] for part in lesson)
    )


def _gradients(network: ConvNet, lesson: _Lesson) -> list[Array]:
    """Return the gradients of the cross-entropy."""
    planes, error = new_planes(*lesson.planes.shape), new_planes(*lesson.parted.shape)
    interior(planes)[:] = lesson.planes
    trace = network.forward(planes)
    chance = chances(interior(trace.outputs[-1]))
    interior(error)[:] = (chance * lesson.labelled - lesson.parted) / _CROP**2
    return network.backward(trace, error)


def chances(logits: Array) -> Array:
    """Turn logits into probabilities, several times as fast as `expit`."""
    return 1 / (1 + np.exp(-logits.clip(-15, 15)))
