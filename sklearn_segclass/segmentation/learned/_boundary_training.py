"""Teaching the boundary network from people's segmentations."""

from concurrent.futures import Executor
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.rows import standardization
from sklearn_segclass._core.typing import Array
from sklearn_segclass.features import Map, Maps, MapsOf
from sklearn_segclass.neural import (
    AdamW,
    ConvNet,
    Side,
    input_planes,
    interior,
    new_planes,
)
from sklearn_segclass.segmentation.learned._boundaries import BoundaryNet, chances
from sklearn_segclass.segmentation.learned._examples import (
    SegmentedPhoto,
    turned_and_recolored,
    vary,
)

LAYERS = (
    (0, 8), (1, 16), (1, 16), (2, 24), (2, 24), (3, 24), (3, 24),
    (2, 16), (1, 8), (0, 4),
)  # fmt: skip
_FINE_ENTRY, _COARSE_ENTRY = 2, 4  # the layers that a fine map enters, and any other
_LEAST_STRIDE = 3  # a finer map tells no more than the pixels do
_REACHES = (1, 5)  # pixels beyond the block, for NEAR and FAR
CROPS_PER_STEP = 4
_CROP = 88  # blocks a side
_PIXELS_PER_STEP, _LEAST_STEPS, _MOST_STEPS = 4000, 250, 7000
_POOL, _STEPS_PER_POOL = 100, 250  # varied photos to crop from, and for how long
_COPIES_PER_POOL, _SCALE_PHOTOS = 8, 20
_RATE, _DECAY, _SIDE_GAIN = 6e-3, 0.02, 2.0

_Scales = dict[str, Array]  # each map's (2, channels) means and factors


def train_boundaries(
    examples: list[SegmentedPhoto],
    maps_of: MapsOf,
    rng: np.random.Generator,
    threads: Executor,
) -> BoundaryNet:
    """Train on random crops of varied copies of the examples."""
    n_pixels = sum(people[0].size for _, people in examples)
    n_steps = min(max(n_pixels // _PIXELS_PER_STEP, _LEAST_STEPS), _MOST_STEPS)
    samples = [maps_of(image) for image, _ in examples[:_SCALE_PHOTOS]]
    network, scales = _untrained(samples, rng)
    layers = network.convolutions
    parameters = [*layers.weights, *layers.biases, *network.projections.values()]
    optimizer = AdamW(parameters, n_steps, _RATE, _DECAY)
    prepare = partial(_training_planes, network, maps_of, scales)
    pool_size = min(_POOL, _COPIES_PER_POOL * len(examples))
    for step in range(n_steps):
        if step % _STEPS_PER_POOL == 0:
            chosen = [examples[i] for i in rng.integers(len(examples), size=pool_size)]
            pool = list(threads.map(prepare, chosen, rng.spawn(pool_size)))
        drawn = rng.integers(pool_size, size=CROPS_PER_STEP)
        crops = [_crop(network, pool[i], rng) for i in drawn]
        gradients = threads.map(partial(_gradients, network), crops)
        optimizer.step(
            [np.sum(parts, axis=0) for parts in zip(*gradients, strict=True)]
        )
    for name, weights in network.projections.items():  # now for maps as they come
        mean, scale = scales[name]
        weights[:, :-1] *= scale
        weights[:, -1] -= weights[:, :-1] @ mean
    return network


def _untrained(
    samples: list[Maps], rng: np.random.Generator
) -> tuple[BoundaryNet, _Scales]:
    """Start a network for maps like these, and measure how to standardise them."""
    convolutions = ConvNet.random(LAYERS, rng)
    convolutions.biases[-1][:] = -2  # boundaries are rare
    network, scales = BoundaryNet(convolutions, {}, {}), {}
    coarsest = max(found.stride[0] for found in samples[0].values())
    for name, (values, stride) in samples[0].items():
        if stride[0] < min(_LEAST_STRIDE, coarsest / 6):  # in a tiny image, all are
            continue
        cells = np.hstack(
            [maps[name].values.reshape(len(values), -1) for maps in samples]
        )
        mean, scale = standardization(cells.T)
        # All maps then weigh alike, whatever their numbers of channels.
        scales[name] = np.array([mean, scale * _SIDE_GAIN / np.sqrt(len(values))], "f")
        is_fine = 4 * stride[0] <= coarsest * 1.1
        layer = _FINE_ENTRY if is_fine else _COARSE_ENTRY
        network.entries[name] = layer
        shape = LAYERS[layer - 1][1], len(values) + 1
        network.projections[name] = np.zeros(shape, np.float32)
    return network, scales


class _TrainingPlanes(NamedTuple):
    """For each block: the network's input, and how many people part it or saw it."""

    planes: Array
    parted: Array
    labelled: Array
    sides: dict[str, Side]


def _training_planes(
    network: BoundaryNet,
    maps_of: MapsOf,
    scales: _Scales,
    example: SegmentedPhoto,
    rng: np.random.Generator,
) -> _TrainingPlanes:
    image, people = turned_and_recolored(vary(example, rng), rng)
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
    maps = maps_of(image)
    for name, (mean, scale) in scales.items():
        values, stride = maps[name]
        maps[name] = Map((values - mean[:, None, None]) * scale[:, None, None], stride)
    sides = network.sides(maps, image.shape)
    return _TrainingPlanes(planes, parted / len(people), labelled / len(people), sides)


def _crop(
    network: BoundaryNet, photo: _TrainingPlanes, rng: np.random.Generator
) -> _TrainingPlanes:
    """Cut out a random square that starts on the grid of every side input."""
    grid = 1 << max(map(network.level, photo.sides))
    starts = [
        grid * rng.integers(max(n - _CROP, 0) // grid + 1)
        for n in photo.planes.shape[1:]
    ]

    def window(level: int) -> list[slice]:
        return [slice(start >> level, (start + _CROP) >> level) for start in starts]

    sides = {n: side.crop(*window(network.level(n))) for n, side in photo.sides.items()}
    planes, parted, labelled = (part[:, *window(0)] for part in photo[:3])
    return _TrainingPlanes(planes, parted, labelled, sides)


def _gradients(network: BoundaryNet, photo: _TrainingPlanes) -> list[Array]:
    """Return the gradients of the cross-entropy."""
    planes = new_planes(*photo.planes.shape)
    error = new_planes(*photo.parted.shape)
    interior(planes)[:] = photo.planes
    trace = network.forward(planes, photo.sides)
    chance = chances(interior(trace.outputs[-1]))
    interior(error)[:] = (chance * photo.labelled - photo.parted) / _CROP**2
    gradients, of_inputs = network.convolutions.backward(trace, error)
    return gradients + [
        photo.sides[name].gradient(interior(of_inputs[layer]))
        for name, layer in network.entries.items()
    ]
