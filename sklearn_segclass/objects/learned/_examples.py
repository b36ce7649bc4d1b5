"""From images with marked objects, of any number and size, to bounded examples."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.features import View, check_has_data, metres_of
from sklearn_segclass.grid.resampling import Resampling
from sklearn_segclass.grid.windows import tiles_of, whole, windows_of
from sklearn_segclass.io import Source
from sklearn_segclass.io.masks import UNKNOWN, MaskReader, open_objects, refuse_classes
from sklearn_segclass.io.rasters import OpenImage
from sklearn_segclass.objects.learned._crops import Example, diameters_of
from sklearn_segclass.objects.learned._looking import Eye, Subject
from sklearn_segclass.objects.learned._sizing import find_spacing, zoom_for

_MOST_VALUES = 2**26  # in all examples, labels included
_WHOLE_SIDE, _PATCH_SIDE = 1024, 512  # on the network's grid
_BLOCK_SIDE, _MOST_SECTIONS = 192, 24  # in a stack; the sections across each axis
_SOLID = 1 / 3  # of the marked voxels, that must lie on one of the same object
_MOST_READ_SIDE = 4096  # of a patch in its mask
_CLOSER, _FAR = 3, 0.58  # large objects, at a zoom below that, are shown nearer too
_ALIKE = 0.25  # the spread of log diameters up to which images are of one size


class MarkedObjects(NamedTuple):
    """An image, and the objects that are marked on it."""

    source: Source  # the user's, on whose grid the marks lie
    working_source: Source
    target: Any
    numbers: Array  # (n,) rising
    areas: Array  # (n,) in working pixels; in a stack, those of the widest section
    is_solid: bool  # whether objects go on from plane to plane
    n_bands: int
    pixel_size: float | None  # in metres

    @classmethod
    def of(
        cls, source: Source, working_source: Source, target: Any, ignore_label: Any
    ) -> Self:
        """Measure the marks, reading them by windows."""
        refuse_classes(target, source, ignore_label)
        counts: Counter[tuple[int, int]] = Counter()  # by number and plane
        shape, n_continued = source.shape(), 0
        with open_objects(target, source, ignore_label) as read:
            for window in windows_of(shape):
                values = read(window)
                planes = values.reshape(-1, *values.shape[-2:])
                n_continued += np.sum((planes[1:] == planes[:-1]) & (planes[1:] > 0))
                for z, plane in enumerate(
                    planes, window[0].start if len(shape) == 3 else 0
                ):
                    found, sizes = np.unique(plane[plane > 0], return_counts=True)
                    keys = [(number, z) for number in found.tolist()]
                    counts.update(dict(zip(keys, sizes.tolist(), strict=True)))
        numbers, owners = np.unique(
            [number for number, _ in counts], return_inverse=True
        )
        areas = np.zeros(len(numbers))
        np.maximum.at(areas, owners, list(counts.values()))
        is_solid = bool(n_continued > _SOLID * counts.total())
        with working_source.open() as image:
            check_has_data(image)
            areas *= np.prod(image.shape[-2:]) / np.prod(shape[-2:])
            side = pixel_side(image)
            return cls(
                source,
                working_source,
                target,
                numbers,
                areas,
                is_solid,
                image.n_bands,
                side,
            )

    def diameter(self) -> float | None:
        """Return that of the typical object, if there is any."""
        if not len(self.areas):
            return None
        return diameters_of(np.median(self.areas, keepdims=True)).item()


def pixel_side(image: OpenImage) -> float | None:
    """Return the side in metres of a square with a pixel's area, if that is stated."""
    size = metres_of(image)
    return None if size is None else float(np.sqrt(np.prod(size[-2:])))


def common_diameter(
    images: Sequence[MarkedObjects],
) -> tuple[float | None, float | None]:
    """Return the objects' size in pixels and in metres, if all images agree."""
    marked = [image for image in images if len(image.areas)]
    in_pixels = np.array([image.diameter() for image in marked])
    sides = [image.pixel_size for image in marked]
    is_calibrated = all(sides)
    diameters = in_pixels * np.array(sides) if is_calibrated else in_pixels
    if np.log(diameters).std() > _ALIKE:
        return None, None
    in_metres = float(np.median(diameters)) if is_calibrated else None
    return float(np.median(in_pixels)), in_metres


def gather_examples(
    images: Sequence[MarkedObjects],
    ignore_label: Any,
    eye: Eye,
    rng: np.random.Generator,
) -> list[Example]:
    """Cut out patches, at the zoom that suits each image's objects."""
    n_bands = max(image.n_bands for image in images)
    diameters = [image.diameter() for image in images]
    usual = float(np.median([diameter for diameter in diameters if diameter]))
    room, examples = _MOST_VALUES / (n_bands + 1), []
    for n_done, index in enumerate(rng.permutation(len(images))):
        marked = images[index]
        if room <= 0:
            break
        share = room / (len(images) - n_done)
        with (
            marked.working_source.open() as image,
            open_objects(marked.target, marked.source, ignore_label) as read,
        ):
            subject = Subject(image, np.eye(n_bands))
            zoom = zoom_for(diameters[index] or usual, len(image.shape))
            # From near too, or the grain within large objects would pass for objects.
            zooms = [zoom, min(_CLOSER * zoom, 1)] if zoom < _FAR else [zoom]
            views = [(subject.view(own), own, [0]) for own in zooms]
            if marked.is_solid:
                spacing = subject.spacing or find_spacing(
                    Subject(image, None), eye, zoom
                )
                views.append((subject.volume(zoom, spacing), zoom, [1, 2]))
            own: list[Example] = []
            for view, factor, axes in views:
                patches = _patches(marked, view, factor, axes, read, rng)
                own += _up_to(share, patches)
            if len(image.shape) == 3:
                own = [example._replace(stack=int(index)) for example in own]
        room -= sum(example.labels.size for example in own)
        examples += own
    return examples


def _up_to(n_pixels: float, examples: Iterator[Example]) -> Iterator[Example]:
    """Yield examples until they have so many pixels."""
    for example in examples:
        yield example
        n_pixels -= example.labels.size
        if n_pixels <= 0:
            break


def _patches(
    marked: MarkedObjects,
    view: View,
    zoom: float,
    axes: list[int],
    read: MaskReader,
    rng: np.random.Generator,
) -> Iterator[Example]:
    """Yield patches with objects, or else with background, in a random order.

    Those of a stack are sections across the given axes.
    """
    to_mask = Resampling(view.shape, marked.source.shape())
    tiles = _tiles(to_mask)
    diameters = zoom * diameters_of(np.r_[0, marked.areas])
    least = 1 if len(marked.numbers) else 0
    for index in rng.permutation(len(tiles)):
        labels = _labels_in(tiles[index], read, to_mask)
        if labels.max() < least:
            continue
        labels[labels > 0] = marked.numbers.searchsorted(labels[labels > 0]) + 1
        values, missing = view.read(tiles[index])
        cuts = [()] if labels.ndim == 2 else _sections(labels >= least, axes, rng)
        for cut in cuts:
            present, codes = np.unique(
                np.r_[UNKNOWN, 0, labels[cut].ravel()], return_inverse=True
            )
            own = (codes[2:] - 1).reshape(labels[cut].shape).astype(np.int32)
            if missing is not None:
                own[missing[cut]] = UNKNOWN
            pixels = values[:, *cut].transpose(1, 2, 0).copy()
            yield Example(pixels, own, diameters[present[1:]])


def _tiles(to_mask: Resampling) -> list[Window]:
    """Divide the network's grid into parts, each of which can be held."""
    shape = to_mask.old
    if len(shape) == 3:
        return tiles_of(whole(shape), *[_BLOCK_SIDE] * 3)
    most = max(int(_MOST_READ_SIDE * shape[0] / to_mask.new[0]), 64)
    is_small = max(shape) <= min(_WHOLE_SIDE, most)
    side = _WHOLE_SIDE if is_small else min(_PATCH_SIDE, most)
    return tiles_of(whole(shape), side, side)


def _sections(
    is_marked: Array, axes: list[int], rng: np.random.Generator
) -> list[tuple[Any, ...]]:
    """Return the indices of some sections through a block's marks."""
    cuts = []
    for axis in axes:
        others = tuple(np.delete(range(3), axis))
        places = rng.permutation(np.flatnonzero(is_marked.any(axis=others)))
        cuts += [(*[slice(None)] * axis, i) for i in places[:_MOST_SECTIONS]]
    return [cuts[i] for i in rng.permutation(len(cuts))]


def _labels_in(window: Window, read: MaskReader, to_mask: Resampling) -> Array:
    """Return the marks in a window of the network's grid; a stack's plane by plane."""
    *planes, y, x = to_mask.nearest(*(np.arange(s.start, s.stop) for s in window))
    box = slice(int(y[0]), int(y[-1]) + 1), slice(int(x[0]), int(x[-1]) + 1)
    picked = np.ix_(y - y[0], x - x[0])
    if not planes:
        return read(box)[picked]
    distinct, repeats = np.unique(planes[0], return_inverse=True)
    marks = [read((slice(z, z + 1), *box))[0][picked] for z in distinct.tolist()]
    return np.stack(marks)[repeats]
