"""The gate for a batch: telling images from tables, and checking them all first."""

import copy
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import issparse

from sklearn_segclass._core.typing import Array
from sklearn_segclass.image._segmentation import Segmentation
from sklearn_segclass.io import Reading, Source
from sklearn_segclass.io.masks import (
    MaskRules,
    each_map,
    is_mask,
    is_outlined,
    one_per_image,
)
from sklearn_segclass.io.rasters import is_file

Item = Source | Segmentation

_MOST_COLOR_CHANNELS = 4  # a 3-D array with more is a stack of grey images


class TimeSeries(tuple[Item, ...]):
    """The frames of one sample, in order. A step gives one record for each."""

    __slots__ = ()


class Batch(NamedTuple):
    """Checked images, some perhaps still unread.

    Attributes
    ----------
    items : list of Source or Segmentation
        One for each image, and one for each frame of a time series.
    strips : bool
        Whether they were the plain rows of a table.
    n_frames : tuple
        If any sample is a time series: for each, its number of frames or None.
    """

    items: list[Item]
    strips: bool
    n_frames: tuple[int | None, ...] = ()

    @classmethod
    def of(cls, X: Any, reading: Reading, strips: bool = False) -> Self:
        """Check each image, and divide each time series into its frames."""
        samples = [_with_frames(sample) for sample in check_images(X, reading)]
        n_frames = [len(x) if isinstance(x, TimeSeries) else None for x in samples]
        items: list[Item] = []
        for sample in samples:
            items += sample if isinstance(sample, TimeSeries) else [sample]
        return cls(items, strips, tuple(n_frames) if any(n_frames) else ())

    @property
    def samples(self) -> list[Any]:
        """The items as they were passed, so that they can be passed on."""
        return self.grouped(self.items, TimeSeries)

    @property
    def sources(self) -> list[Source]:
        """Where each image came from."""
        return [x if isinstance(x, Source) else x.source for x in self.items]

    @property
    def working_sources(self) -> list[Source]:
        """Each image as the steps before have left it."""
        return [x if isinstance(x, Source) else x.working_source for x in self.items]

    def targets(self, y: Any) -> list[Any]:
        """Return one target for each item. That of a strip may be a row of classes."""
        targets = self.repeated(one_per_image(y, len(self.n_frames or self.items)))
        if not self.strips:
            return targets
        return [
            np.asarray(t)[None] if _is_row(t) and np.size(t) > 1 else t for t in targets
        ]

    def collect(self, maps: list[Array]) -> Array:
        """Return one map for each sample, as a table if the images came as one."""
        if self.strips:
            return np.concatenate(maps)
        return object_array(self.grouped(maps, np.stack))

    def grouped(self, values: list[Any], join: Callable[[Any], Any]) -> list[Any]:
        """Go from one value for each item to one for each sample."""
        if not self.n_frames:
            return values
        rest = iter(values)
        return [
            next(rest) if n is None else join(list(islice(rest, n)))
            for n in self.n_frames
        ]

    def repeated(self, values: Sequence[Any]) -> list[Any]:
        """Give each item the value of its sample."""
        counts = self.n_frames or [1] * len(self.items)
        pairs = zip(values, counts, strict=True)
        return [value for value, n in pairs for _ in range(n or 1)]

    def divided(self, maps: Sequence[Array]) -> list[Array]:
        """Undo :meth:`collect`: give each item its own map."""
        if not self.n_frames:
            return list(maps)
        pairs = zip(maps, self.n_frames, strict=True)
        return [frame for own, n in pairs for frame in (own if n else [own])]


def _with_frames(sample: Item | TimeSeries) -> Item | TimeSeries:
    if not isinstance(sample, Source):
        return sample
    frames = sample.frames()
    return sample if len(frames) == 1 else TimeSeries(frames)


def is_table(X: Any) -> bool:
    """Tell whether `X` is rows of numbers rather than a collection of images."""
    if issparse(X):
        return True
    if is_file(X) or isinstance(X, Segmentation):
        return False
    if isinstance(X, list | tuple):
        return len(X) > 0 and _is_row(X[0])
    if not hasattr(X, "__array__") or getattr(X, "ndim", 0) > 2:
        return False
    array = np.asarray(X)
    return array.ndim == 2 or (array.ndim == 1 and len(array) > 0 and _is_row(array[0]))


def _is_row(item: Any) -> bool:
    if isinstance(item, list | tuple):
        return all(np.isscalar(value) for value in item)
    return isinstance(item, int | float | np.number | np.ndarray) and np.ndim(item) <= 1


def check_images(X: Any, reading: Reading) -> list[Any]:
    """Check each image of a batch, leaving files unread."""
    is_one_array = _is_one_color_image(X) or _is_one_stack(X, reading)
    if is_file(X) or isinstance(X, Segmentation) or is_one_array:
        raise ValueError("X must be a batch of images. For a single one, pass [image].")
    if not isinstance(X, Iterable):
        raise TypeError(f"X must be a batch of images; got {type(X).__name__}.")
    if not isinstance(X, list | tuple | np.ndarray):
        X = map(_snapshot, X)
    items = [
        x if isinstance(x, Item | TimeSeries) else Source.of(x, f"image {i}", reading)
        for i, x in enumerate(X)
    ]
    if not items:
        raise ValueError("The batch is empty: X holds 0 images.")
    return items


def _snapshot(frame: Any) -> Any:
    """Copy pixels in memory: a camera or a video reader fills one buffer for all."""
    is_fixed = isinstance(frame, np.memmap) and frame.mode == "r"
    if is_fixed or is_file(frame) or isinstance(frame, Item | TimeSeries):
        return frame
    return np.array(frame) if isinstance(frame, memoryview) else copy.deepcopy(frame)


def one_image(image: Any) -> list[Item]:
    """Return a batch of one, for the calls that take a single image."""
    return [Source.of(image)]


def _is_one_color_image(X: Any) -> bool:
    if isinstance(X, list) and X and isinstance(X[0], list) and X[0]:
        return _is_row(X[0][0]) and np.shape(X[0][0]) in [(3,), (4,)]
    return getattr(X, "ndim", 0) == 3 and X.shape[2] <= _MOST_COLOR_CHANNELS


def _is_one_stack(X: Any, reading: Reading) -> bool:
    """Tell an array that has just the axes that the user stated for each image."""
    axes = reading.axes or ("ZYX" if reading.expects_stack else "")
    return len(axes) > 2 and getattr(X, "ndim", 0) == len(axes)


def check_mask_sizes(batch: Batch, y: Any) -> None:
    """Compare whatever masks `y` holds with the images that enter a pipeline here."""
    for item, target in zip(batch.items, batch.targets(y), strict=True):
        if not isinstance(item, Source):
            continue
        # Outlines have no size, and need not have classes.
        masks = [x for x in each_map(target, item) if is_mask(x) and not is_outlined(x)]
        shape = item.shape() if masks else ()
        for mask in masks:
            if not (isinstance(mask, np.ndarray) and mask.shape == shape):
                with MaskRules().open(mask, item, shape):
                    pass


def refuse_stacks(batch: Batch, step: str) -> None:
    """Require planes, for a step that is made for photos."""
    for item in batch.items:
        if item.is_stack if isinstance(item, Source) else len(item.shape) == 3:
            n_planes = item.shape()[0] if isinstance(item, Source) else item.shape[0]
            raise ValueError(
                f"{item.name} is a stack of {n_planes} planes, but {step} "
                "takes only flat images; make_pixel_labeler and segment_objects take "
                "stacks."
            )


def as_record(item: Item) -> Segmentation:
    """Open the image, unless that has been done."""
    return item if isinstance(item, Segmentation) else Segmentation(item)


def object_array(items: list[Any]) -> Array:
    """Return a 1-D object array, whatever the items' shapes."""
    return np.fromiter(items, object, len(items))
