"""A first look at the training images: where their labels are, and how values lie."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.features._bands import (
    check_has_data,
    has_physical_values,
    read_strips,
    sample_pixels,
    sample_sizes,
    with_bands,
)
from sklearn_segclass.features._exposure import Spread
from sklearn_segclass.features._spread import measure_spread
from sklearn_segclass.features._view import metres_of, missing_in, shape_at, usual_size
from sklearn_segclass.grid.resampling import Resampling
from sklearn_segclass.grid.windows import grown, shape_of, tiles_of, whole
from sklearn_segclass.io import Source
from sklearn_segclass.io.rasters._samples import OpenImage
from sklearn_segclass.labeling._labelled import LabelledImages

_WHOLE_PIXELS = 2**21  # a larger image is visited by windows
_WINDOW_SIDE, _WINDOW_MARGIN = 512, 128
_LEAST_COST = 2**13  # of a visit, in pixels
_MOST_PROBED, _PROBES_PER_CLASS = 24, 100


class Patch(NamedTuple):
    """A window of a training image that holds labels, and the count of each class."""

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
    result_shape: tuple[int, int]
    spread: Spread
    pixels: Array  # (n, n_bands), from all over it; perhaps none
    probes: list[Probes]
    patches: list[Patch]


class Survey(NamedTuple):
    """The training images that have labels, by their index, and what all share."""

    images: dict[int, SeenImage]
    patches: list[Patch]
    pixel_size: Array | None  # the model's, in metres
    n_bands: int
    dtype: np.dtype[Any]
    is_physical: bool  # whether the values seem to be in units that hold for all images

    @classmethod
    def of_headers(cls, sources: Sequence[Source]) -> Self:
        """Begin a survey, without reading any pixel."""
        headers = []
        for source in sources:
            with source.open() as image:
                is_physical = has_physical_values(image)
                headers.append(
                    (metres_of(image), image.n_bands, image.dtype, is_physical)
                )
        sizes, n_bands, dtypes, are_physical = zip(*headers, strict=True)
        return cls(
            {}, [], usual_size(sizes), max(n_bands), dtypes[0], all(are_physical)
        )

    def with_labels(
        self, data: LabelledImages, sources: Iterable[Source], rng: np.random.Generator
    ) -> Self:
        """Finish it, given the source of each image's working pixels."""
        images: dict[int, SeenImage] = {}
        step = -(-len(data.sources) // _MOST_PROBED)
        sizes = sample_sizes(len(data.sources))
        for index, source in enumerate(sources):
            with source.open() as image:
                is_probed = len(data.sources) > 1 and len(images) % step == 0
                is_own = source.data is data.sources[index].data
                shape = image.shape if is_own else data.sources[index].shape()
                patches, probes = [], []
                for patch, values, labelled in self._patches(data, index, image, shape):
                    patches.append(patch)
                    if is_probed:
                        probes.append(
                            self._probes(image, shape, patch, values, labelled, rng)
                        )
                if not patches:
                    check_has_data(image)
                    continue
                spread = measure_spread(image, self.n_bands)
                if spread is not None:
                    size = sizes[index] if images else sizes.max()
                    pixels = (
                        sample_pixels(image, size)
                        if size
                        else np.empty((0, image.n_bands))
                    )
                    pixels = with_bands(pixels, self.n_bands, image.name)
                    images[index] = SeenImage(
                        source, shape, spread, pixels, probes, patches
                    )
        patches = [patch for seen in images.values() for patch in seen.patches]
        return self._replace(images=images, patches=patches)

    def _patches(
        self, data: LabelledImages, index: int, image: OpenImage, shape: tuple[int, int]
    ) -> Iterator[tuple[Patch, Array, Array]]:
        """Yield each patch, its mask's (h, w) values, and which of them teach."""
        to_model = Resampling(shape, shape_at(image, self.pixel_size))
        zoom = max(np.divide(to_model.new, shape))
        windows = [whole(shape)]
        if max(np.prod(shape), np.prod(to_model.new)) > _WHOLE_PIXELS:
            side = int(_WINDOW_SIDE / max(zoom, 1))
            windows = tiles_of(windows[0], side, side)
        with data.open_target(index) as read_mask:
            for window in windows:
                values = read_mask(window)
                labelled = data.rules.is_labelled(values)
                if not labelled.any():
                    continue
                n_pixels = labelled.size
                missing = missing_in(image, window, shape)
                if missing is not None:
                    labelled &= ~missing
                    n_pixels -= int(np.count_nonzero(missing))
                outer = grown(window, int(_WINDOW_MARGIN / zoom), shape)
                cost = max(
                    int(np.prod(shape_of(to_model.matching(outer)))), _LEAST_COST
                )
                classes, counts = np.unique(values[labelled], return_counts=True)
                if len(classes):
                    patch = Patch(index, window, outer, cost, n_pixels, classes, counts)
                    yield patch, values, labelled

    def _probes(
        self,
        image: OpenImage,
        shape: tuple[int, int],
        patch: Patch,
        values: Array,
        labelled: Array,
        rng: np.random.Generator,
    ) -> Probes:
        """Draw pixels of each class from a patch's (h, w) labelled values."""
        chosen = np.concatenate(
            [
                rng.choice(
                    np.flatnonzero(labelled & (values == value)), _PROBES_PER_CLASS
                )
                for value in patch.classes
            ]
        )
        y, x = np.unravel_index(chosen, values.shape)
        to_own = Resampling(shape, image.shape)
        y, x = to_own.nearest(y + patch.window[0].start, x + patch.window[1].start)
        box = slice(y.min(), y.max() + 1), slice(x.min(), x.max() + 1)
        found = np.empty((len(y), image.n_bands))
        for (rows, columns), samples in read_strips(image, box):
            own = (rows.start <= y) & (y < rows.stop)
            found[own] = samples.bands[y[own] - rows.start, x[own] - columns.start]
        classes = patch.classes.repeat(_PROBES_PER_CLASS)
        return Probes(with_bands(found, self.n_bands, image.name), classes)
