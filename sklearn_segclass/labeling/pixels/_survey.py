"""A first look at the training images: where their labels are, and how values lie."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from sklearn_segclass._core.typing import Array, Shape, Window
from sklearn_segclass.features import (
    ImageMemory,
    Spread,
    check_has_data,
    has_physical_values,
    measure_spread,
    metres_of,
    plane_step_of,
    read_strips,
    sample_pixels,
    sample_sizes,
    shape_at,
    usual_size,
    with_bands,
)
from sklearn_segclass.grid.resampling import Resampling
from sklearn_segclass.grid.windows import grown, shape_of, tiles_of, whole
from sklearn_segclass.image import Cache
from sklearn_segclass.io import Source
from sklearn_segclass.io.rasters import OpenImage
from sklearn_segclass.labeling._labelled import LabelledImages
from sklearn_segclass.labeling._strokes import Strokes
from sklearn_segclass.labeling.pixels._looking import missing_pixels

SPARSE_SHARE = 0.2  # of the pixels; masks that label fewer are scribbles
_WHOLE_PIXELS = 2**21  # a larger image is visited by windows
_WINDOW_SIDE, _WINDOW_MARGIN = 512, 128
_STACK_COST = 3  # of a pixel of a stack, with the planes around it
_LEAST_COST = 2**13  # of a visit, in pixels
_MOST_PROBED, _PROBES_PER_CLASS = 24, 100
_LEAST_PLANE_STEP = 0.5  # in pixels; closer planes are averaged


class Patch(NamedTuple):
    """A window that holds labels, within one plane, and the count of each class."""

    image: int
    window: Window
    outer: Window  # with its margin
    cost: int  # the pixels that are described in a visit
    n_pixels: int  # that hold data
    classes: Array
    counts: Array


class Probes(NamedTuple):
    """A few labelled pixels of each class in one image."""

    values: Array  # (n, n_bands)
    classes: Array  # (n,)


class SeenImage(NamedTuple):
    """What is kept of a training image that has labels."""

    source: Source  # of the pixels that the labeler works on
    result_shape: Shape
    spread: Spread
    pixels: Array  # (n, n_bands), from all over it; perhaps none
    probes: list[Probes]
    patches: list[Patch]


class Survey(NamedTuple):
    """The training images that have labels, by their index, and what all share."""

    images: dict[int, SeenImage]
    patches: list[Patch]
    pixel_size: Array | None  # the model's, in metres
    plane_step: float | None  # the model's, in pixels, if all images are stacks
    n_bands: int
    dtype: np.dtype[Any]
    is_physical: bool  # whether the values seem to be in units that hold for all images

    @classmethod
    def of_headers(cls, sources: Sequence[Source]) -> Self:
        """Begin a survey, without reading any pixel."""
        sizes, n_bands, dtypes, are_physical = [], [], [], []
        for source in sources:
            with source.open() as image:
                sizes.append(metres_of(image))
                n_bands.append(image.n_bands)
                dtypes.append(image.dtype)
                are_physical.append(has_physical_values(image))
        size = usual_size(sizes)
        step = _usual_plane_step(sources, size)
        return cls({}, [], size, step, max(n_bands), dtypes[0], all(are_physical))

    def with_labels(
        self,
        data: LabelledImages,
        sources: Iterable[Source],
        cache: Cache | None,
        rng: np.random.Generator,
    ) -> Self:
        """Finish it, given the source of each image's working pixels."""
        images: dict[int, SeenImage] = {}
        step = -(-len(data.sources) // _MOST_PROBED)
        sizes = sample_sizes(len(data.sources))
        for index, source in enumerate(sources):
            is_probed = len(data.sources) > 1 and len(images) % step == 0
            n_sampled = sizes[index] if images else sizes.max()
            with source.open() as image:
                memory = ImageMemory(cache, source, image)
                seen = self._see(data, index, memory, n_sampled, is_probed, rng)
            if seen is not None:
                images[index] = seen
        patches = [patch for seen in images.values() for patch in seen.patches]
        return self._replace(images=images, patches=patches)

    def _see(
        self,
        data: LabelledImages,
        index: int,
        memory: ImageMemory,
        n_sampled: int,
        is_probed: bool,
        rng: np.random.Generator,
    ) -> SeenImage | None:
        image, shape = memory.image, result_shape_of(data, index, memory)
        patches, probes = [], []
        for patch, values, teaches in find_patches(
            data, index, memory, self.pixel_size
        ):
            patches.append(patch)
            if is_probed:
                probes.append(self._probes(image, shape, patch, values, teaches, rng))
        if not patches:
            check_has_data(image)
            return None
        spread = measure_spread(image, self.n_bands, memory)
        if spread is None:
            return None
        pixels = np.empty((0, image.n_bands))
        if n_sampled:
            pixels = sample_pixels(image, n_sampled)
        pixels = with_bands(pixels, self.n_bands, image.name)
        return SeenImage(memory.source, shape, spread, pixels, probes, patches)

    def _probes(
        self,
        image: OpenImage,
        shape: Shape,
        patch: Patch,
        values: Array,
        labelled: Array,
        rng: np.random.Generator,
    ) -> Probes:
        """Draw pixels of each class from a patch's labelled values."""
        of_class = (np.flatnonzero(labelled & (values == x)) for x in patch.classes)
        chosen = np.concatenate([rng.choice(x, _PROBES_PER_CLASS) for x in of_class])
        corner = np.array([[span.start] for span in patch.window])
        places = np.unravel_index(chosen, values.shape) + corner
        first, *others = Resampling(shape, image.shape).nearest(*places)
        box = tuple(slice(x.min(), x.max() + 1) for x in (first, *others))
        others = [x - x.min() for x in others]
        found = np.empty((len(first), image.n_bands))
        for (span, *_), samples in read_strips(image, box):
            own = (span.start <= first) & (first < span.stop)
            found[own] = samples.bands[
                first[own] - span.start, *(x[own] for x in others)
            ]
        classes = patch.classes.repeat(_PROBES_PER_CLASS)
        return Probes(with_bands(found, self.n_bands, image.name), classes)


def is_sparse(patches: list[Patch]) -> bool:
    """Tell scribbles, which say nothing about how common each class is, from masks."""
    n_labelled = sum(patch.counts.sum() for patch in patches)
    return bool(n_labelled < SPARSE_SHARE * sum(patch.n_pixels for patch in patches))


def result_shape_of(data: LabelledImages, index: int, memory: ImageMemory) -> Shape:
    """Return the shape of the user's image, given what earlier steps made of it."""
    is_own = memory.source.data is data.sources[index].data
    return memory.image.shape if is_own else data.sources[index].shape()


def find_patches(
    data: LabelledImages, index: int, memory: ImageMemory, pixel_size: Array | None
) -> Iterator[tuple[Patch, Array, Array]]:
    """Yield each patch of an image, its mask's values, and which of those teach."""
    shape = result_shape_of(data, index, memory)
    to_model = Resampling(shape, shape_at(memory.image, pixel_size))
    zoom = max(np.divide(to_model.new, shape)[-2:])
    margin = int(_WINDOW_MARGIN / zoom)
    margins = (0, margin, margin)[-len(shape) :]
    with data.open_target(index) as read_mask:
        for window in _windows(data.targets[index], to_model, zoom):
            values = read_mask(window)
            labelled = data.rules.is_labelled(values)
            if not labelled.any():
                continue
            n_pixels = labelled.size
            missing = missing_pixels(memory, window, shape)
            if missing is not None:
                labelled &= ~missing
                n_pixels -= int(np.count_nonzero(missing))
            outer = grown(window, margins, shape)
            cost = max(math.prod(shape_of(to_model.matching(outer))), _LEAST_COST)
            classes, counts = np.unique(values[labelled], return_counts=True)
            if len(classes):
                patch = Patch(index, window, outer, cost, n_pixels, classes, counts)
                yield patch, values, labelled


def _windows(target: Any, to_model: Resampling, zoom: float) -> list[Window]:
    """Return the windows of a mask that may be patches; in a stack, plane by plane."""
    shape = to_model.old
    area = max(math.prod(shape[-2:]), math.prod(to_model.new[-2:]))
    sides = shape[-2:]
    if area * (_STACK_COST if len(shape) == 3 else 1) > _WHOLE_PIXELS:
        sides = (int(_WINDOW_SIDE / max(zoom, 1)),) * 2
    sides = (1, *sides)[-len(shape) :]
    if isinstance(target, Strokes):
        windows = target.touched(sides)
    else:
        windows = tiles_of(whole(shape), *sides)
    return sorted(windows, key=lambda window: [span.start for span in window[-2:]])


def _usual_plane_step(
    sources: Sequence[Source], pixel_size: Array | None
) -> float | None:
    """Return how many pixels apart the planes lie, if all images have several."""
    steps = []
    for source in sources:
        with source.open() as image:
            if len(image.shape) == 2 or image.shape[0] == 1:
                return None
            steps.append(plane_step_of(image, pixel_size))
    stated = sorted(filter(None, steps)) or [1.0]
    return max(stated[len(stated) // 2], _LEAST_PLANE_STEP)
