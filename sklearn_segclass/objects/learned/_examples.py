"""From images with marked objects, of any number and size, to bounded examples."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.features._bands import check_has_data
from sklearn_segclass.features._view import metres_of
from sklearn_segclass.grid.label_maps import connected_components
from sklearn_segclass.grid.resampling import Resampling
from sklearn_segclass.grid.windows import shape_of, tiles_of, whole, windows_of
from sklearn_segclass.io import Source
from sklearn_segclass.io.masks._masks import MaskReader
from sklearn_segclass.io.masks._objects import UNKNOWN, open_objects
from sklearn_segclass.io.rasters._samples import OpenImage
from sklearn_segclass.objects.learned._crops import Example, diameters_of
from sklearn_segclass.objects.learned._looking import Subject
from sklearn_segclass.objects.learned._sizing import zoom_for

_MOST_VALUES = 2**26  # in all examples, labels included
_WHOLE_SIDE, _PATCH_SIDE = 1024, 512  # on the network's grid
_MOST_READ_SIDE = 4096  # of a patch in its mask
_CLOSER, _FAR = 3, 0.58  # large objects, at a zoom below that, are shown nearer too
_STRAY = 0.1  # of the largest patch; a smaller one may be a piece of an object
_MOST_PATCHES = 3  # for each number, on average
_ALIKE = 0.25  # the spread of log diameters up to which images are of one size


class Marked(NamedTuple):
    """An image, and the objects that are marked on it."""

    source: Source  # the user's, on whose grid the marks lie
    working_source: Source
    target: Any
    numbers: Array  # (n,) rising
    areas: Array  # (n,) in working pixels
    n_bands: int
    pixel_size: float | None  # in metres

    @classmethod
    def of(
        cls, source: Source, working_source: Source, target: Any, ignore_label: Any
    ) -> Self:
        """Measure the marks, reading them by windows."""
        counts: Counter[int] = Counter()
        shape = source.shape()
        with open_objects(target, source, ignore_label) as read:
            for window in windows_of(shape):
                values = read(window)
                found = np.unique(values[values > 0], return_counts=True)
                counts.update(dict(zip(*(x.tolist() for x in found), strict=True)))
                if shape_of(window) == shape:
                    _refuse_classes(values, len(counts), source.name)
        numbers = np.array(sorted(counts), np.int32)
        areas = np.array([counts[number] for number in numbers.tolist()], float)
        with working_source.open() as image:
            check_has_data(image)
            areas *= np.prod(image.shape) / np.prod(shape)
            side = pixel_side(image)
            return cls(
                source, working_source, target, numbers, areas, image.n_bands, side
            )

    def diameter(self) -> float | None:
        """Return that of the typical object, if there is any."""
        return float(diameters_of(np.median(self.areas))) if len(self.areas) else None


def _refuse_classes(mask: Array, n_values: int, name: str) -> None:
    """Raise if the few values of a whole (h, w) mask each fill many patches."""
    sizes = np.bincount(connected_components(mask)[0][mask > 0])
    n_patches = int(np.sum(sizes > _STRAY * sizes.max(initial=0)))
    if 1 < n_values < n_patches / _MOST_PATCHES:
        raise ValueError(
            f"The mask of {name} seems to hold classes: {n_patches} patches share "
            f"{n_values} values. Give each object a number of its own, or all of them "
            "the same."
        )


def pixel_side(image: OpenImage) -> float | None:
    """Return the side in metres of a square with a pixel's area, if that is stated."""
    size = metres_of(image)
    return None if size is None else float(np.sqrt(np.prod(size)))


def common_diameter(images: Sequence[Marked]) -> tuple[float | None, float | None]:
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
    images: Sequence[Marked], ignore_label: Any, rng: np.random.Generator
) -> list[Example]:
    """Cut out patches, at the zoom that suits each image's objects."""
    n_bands = max(image.n_bands for image in images)
    usual = np.median([d for image in images if (d := image.diameter())])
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
            subject = Subject.of(image, np.eye(n_bands))
            zoom = zoom_for(marked.diameter() or usual)
            own = _patches(marked, subject, zoom, read, share, rng)
            if zoom < _FAR:
                # Or else, seen from near, the grain within them would pass for objects.
                own += _patches(
                    marked, subject, min(_CLOSER * zoom, 1), read, share, rng
                )
        room -= sum(example.labels.size for example in own)
        examples += own
    return examples


def _patches(
    marked: Marked,
    subject: Subject,
    zoom: float,
    read: MaskReader,
    most_pixels: float,
    rng: np.random.Generator,
) -> list[Example]:
    """Return a bounded number of patches with objects, or else with background."""
    view = subject.view(zoom)
    to_mask = Resampling(view.shape, marked.source.shape())
    most = max(int(_MOST_READ_SIDE * view.shape[0] / to_mask.new[0]), 64)
    is_small = max(view.shape) <= min(_WHOLE_SIDE, most)
    side = _WHOLE_SIDE if is_small else min(_PATCH_SIDE, most)
    tiles = tiles_of(whole(view.shape), side, side)
    diameters = zoom * diameters_of(np.r_[0, marked.areas])
    examples = []
    for index in rng.permutation(len(tiles)):
        labels = _labels_in(tiles[index], read, to_mask)
        if labels.max() < (1 if len(marked.numbers) else 0):
            continue
        labels[labels > 0] = marked.numbers.searchsorted(labels[labels > 0]) + 1
        present, codes = np.unique(
            np.r_[UNKNOWN, 0, labels.ravel()], return_inverse=True
        )
        labels = (codes[2:] - 1).reshape(labels.shape).astype(np.int32)
        values, missing = view.read(tiles[index])
        if missing is not None:
            labels[missing] = UNKNOWN
        pixels = np.ascontiguousarray(values.transpose(1, 2, 0))
        examples.append(Example(pixels, labels, diameters[present[1:]]))
        most_pixels -= np.prod(shape_of(tiles[index]))
        if most_pixels <= 0:
            break
    return examples


def _labels_in(window: Window, read: MaskReader, to_mask: Resampling) -> Array:
    """Return the (h, w) marks in a window of the network's grid."""
    y, x = to_mask.nearest(*(np.arange(span.start, span.stop) for span in window))
    box = slice(int(y[0]), int(y[-1]) + 1), slice(int(x[0]), int(x[-1]) + 1)
    return read(box)[np.ix_(y - y[0], x - x[0])]
