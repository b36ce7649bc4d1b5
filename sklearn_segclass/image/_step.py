"""The base class of the estimators for which one sample is one image."""

import copy
import functools
from collections.abc import Callable, Sequence
from typing import Any, Self, TypeVar

import numpy as np
from joblib import effective_n_jobs
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted, validate_data

from sklearn_segclass._core import state
from sklearn_segclass._core.base import Estimator
from sklearn_segclass.image._batch import (
    Batch,
    Item,
    as_record,
    check_mask_sizes,
    is_table,
    refuse_stacks,
)
from sklearn_segclass.image._cache import Cache
from sklearn_segclass.image._fingerprint import step_key
from sklearn_segclass.image._memoized import FileWatch, is_memoized
from sklearn_segclass.image._named_bands import first_band_names, with_named_bands
from sklearn_segclass.image._survey import (
    color_extent,
    states_other_axes,
    states_other_size,
)
from sklearn_segclass.image._tables import table_range, unflatten
from sklearn_segclass.io import PixelSize, Reading, Source
from sklearn_segclass.io.rasters import kind_of, learn_levels

_Result = TypeVar("_Result")
_LEARNT_FROM_X = (
    "n_features_in_",
    "feature_names_in_",
    "data_range_",
    "levels_",
    "band_names_",
    "assumed_pixel_size_",
    "assumed_axes_",
    "former_reading_",
    "_files",
)

# Once glibc has freed a block this large, it keeps that much memory for reuse instead
# of handing each image's temporary arrays back, to be faulted in again for the next.
# The colour segmenter is a tenth faster for it. The block is never touched. (`mallopt`
# would set a policy for the user's whole process.)
np.empty(30 * 2**20, np.uint8)


class ImageStep(Estimator):
    """An estimator on batches of images, which also takes tables of flattened ones.

    A subclass overrides :meth:`check_parameters` and :meth:`learn`, and builds its
    other methods from :meth:`check_batch` and :meth:`map_records`. If it has the
    parameters `image_shape`, `n_jobs`, `cache`, `upright`, `bands`, `pixel_size` or
    `axes`, they take effect here. It sees each frame of a time series as an image, and
    no stack unless it sets `takes_stacks`.

    Attributes
    ----------
    levels_ : dict
        If this step read images deeper than 8 bits in `fit`: the values of black and
        white for each kind of sample, by which it scales all images alike.
    band_names_ : tuple of str
        If an image in `fit` named its bands: those of the first that did. Any image
        that shares a name with them is read by these names, and refused if it lacks
        one. Others are taken by position; if they have names, their count must agree.
    assumed_pixel_size_ : tuple
        The `pixel_size`, if it overruled no image in `fit`, but only stood in. Then a
        later image that states its own keeps that, until the parameter is changed.
    assumed_axes_ : str
        The same for `axes`.
    """

    image_shape: tuple[int, ...] | None = None
    n_jobs: int | None = None
    cache: Cache | None = None
    upright: bool = True
    bands: Sequence[Any] | None = None
    pixel_size: Any = None
    axes: str | None = None
    takes_stacks = False
    works_on_color = True  # and so on the 8-bit view, whose levels `fit` learns
    takes_any_bands = False  # even so, as it does without that view if there is none

    saved = state.table(
        data_range_=state.optional(state.Saved("a range", lambda x, _: _is_range(x))),
        band_names_=state.optional(state.names("named bands")),
        assumed_pixel_size_=state.optional(
            state.Saved("a pixel size", lambda x, _: bool(PixelSize.of(x)))
        ),
        assumed_axes_=state.optional(
            state.Saved("a text", lambda x, _: isinstance(x, str))
        ),
        former_reading_=state.optional(state.Saved("True", lambda x, _: x is True)),
        levels_=state.optional(
            state.Saved(
                "a table of ranges",
                lambda x, _: all(_is_range(s) and s[0] < s[1] for s in x.values()),
            )
        ),
    )

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check a batch of images, and learn from it if there is anything to learn.

        Parameters
        ----------
        X : sequence of images
            Arrays, paths, PIL images or :class:`~sklearn_segclass.Segmentation`
            records, of any sizes.
        y : sequence or None, default=None
            One target for each image.

        Returns
        -------
        self
        """
        self._fit_batch(X, y)
        return self

    def check_parameters(self) -> None:
        """Raise if a parameter is out of range."""

    def learn(self, batch: Batch, y: Any) -> None:
        """Set the fitted attributes; most steps have none."""

    def learn_once(
        self,
        batch: Batch,
        y: Any,
        learn: Callable[[Batch, Any], None],
        but: tuple[str, ...] = (),
    ) -> None:
        """Call ``learn(batch, y)``, or take the attributes that it sets from the cache.

        The parameters in `but` do not bear on them, nor does what was learnt before.
        """
        learnt = tuple(name for name in self._all_saved() if name not in _LEARNT_FROM_X)
        settings = step_key(self, but + learnt)
        if self.cache is None or settings is None or y is None:
            return learn(batch, y)

        def state() -> dict[str, Any]:
            learn(batch, y)
            return {name: vars(self)[name] for name in learnt if name in vars(self)}

        inputs = settings, batch, [source.name for source in batch.sources]
        kept = self.cache.remember(state, "fit", *inputs, batch.targets(y))
        self.__dict__.update(copy.deepcopy(kept))

    def check_batch(self, X: Any) -> Batch:
        """Check that the step is ready and that `X` is a batch, and return that."""
        check_is_fitted(self)
        return self._batch_of(X, reset=False)

    def sources_of(self, batch: Batch) -> list[Source]:
        """Return the images as earlier steps left them, to be read by windows."""
        if hasattr(self, "former_reading_"):  # such a model learnt to ignore them
            return batch.sources
        return batch.working_sources

    def map_records(
        self, function: Callable[..., _Result], batch: Batch, *others: Sequence[Any]
    ) -> list[_Result]:
        """Call ``function(record, *others)`` for each image, side by side."""
        call = functools.partial(_call_on_record, function)
        return self.map_items(call, batch.items, *others)

    def map_items(
        self, function: Callable[..., _Result], *columns: Sequence[Any]
    ) -> list[_Result]:
        """Do what `map` does, side by side."""
        rows = zip(*columns, strict=True)
        if len(columns[0]) <= 1 or effective_n_jobs(self.n_jobs) == 1:
            return [function(*row) for row in rows]
        # Bound into the task, arrays are not scattered by Dask, which would lose them
        # for good when a worker dies.
        tasks = (delayed(functools.partial(function, *row))() for row in rows)
        return list(Parallel(self.n_jobs, prefer="threads")(tasks))

    def _fit_batch(self, X: Any, y: Any) -> Batch:
        for name in _LEARNT_FROM_X:
            self.__dict__.pop(name, None)
        batch = self._batch_of(X, reset=True)
        if self.pixel_size is not None:
            size = PixelSize.of(self.pixel_size)
            if not any(states_other_size(source, size) for source in batch.sources):
                self.assumed_pixel_size_ = tuple(size)
        if self.axes is not None and not any(map(states_other_axes, batch.sources)):
            self.assumed_axes_ = self.axes
        if is_memoized():
            self._files = FileWatch.over(self, batch, y)
        if y is not None:
            check_mask_sizes(batch, y)
        if self.works_on_color:
            batch = self._with_learnt_levels(batch)
        self.learn(batch, y)
        return batch

    def _with_learnt_levels(self, batch: Batch) -> Batch:
        unread = [item for item in batch.items if isinstance(item, Source)]
        deep = [source for source in unread if kind_of(source.header.dtype)]
        measure = functools.partial(
            color_extent, takes_any_bands=self.takes_any_bands, cache=self.cache
        )
        levels = learn_levels(filter(None, self.map_items(measure, deep)))
        if not levels:
            return batch
        self.levels_ = levels
        items = [
            item.with_reading(levels=levels) if isinstance(item, Source) else item
            for item in batch.items
        ]
        return batch._replace(items=items)

    def _by_band_names(self, items: list[Item], reset: bool) -> list[Item]:
        names = first_band_names(items) if reset else getattr(self, "band_names_", None)
        if names is None:
            return items
        if reset:
            self.band_names_ = names
        reading = reading_of(self)
        return [with_named_bands(item, names, reading) for item in items]

    def _batch_of(self, X: Any, reset: bool) -> Batch:
        self.check_parameters()
        if not is_table(X):
            batch = Batch.of(X, reading_of(self))
            if not self.takes_stacks:
                refuse_stacks(batch, type(self).__name__)
            return batch._replace(items=self._by_band_names(batch.items, reset))
        table = validate_data(self, X, reset=reset)
        scale = table_range(table) if reset else None
        if scale:
            self.data_range_ = scale
        images = unflatten(table, self.image_shape, getattr(self, "data_range_", None))
        return Batch.of(images, reading_of(self), strips=self.image_shape is None)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags


def steps_of(model: Any) -> list[Any]:
    """Return the steps of a pipeline or of a fitted search, without any nesting."""
    model = getattr(model, "best_estimator_", model)
    if not isinstance(model, Pipeline):
        return [] if model in (None, "passthrough") else [model]
    return [inner for _, step in model.steps for inner in steps_of(step)]


def reading_of(model: Any) -> Reading:
    """Return how a step, or a pipeline's first step, reads images."""
    first = next((s for s in steps_of(model) if isinstance(s, ImageStep)), ImageStep())
    size = None if first.pixel_size is None else PixelSize.of(first.pixel_size)
    is_assumed = size == tuple(getattr(first, "assumed_pixel_size_", ()))
    return Reading(
        first.upright,
        first.bands,
        getattr(first, "levels_", {}),
        pixel_size=None if is_assumed else size,
        assumed_pixel_size=size if is_assumed else None,
        is_former=hasattr(first, "former_reading_"),
        axes=first.axes,
        assumes_axes=first.axes == getattr(first, "assumed_axes_", ""),
    )


def _is_range(ends: Any) -> bool:
    return bool(np.shape(ends) == (2,) and -np.inf < ends[0] <= ends[1] < np.inf)


def _call_on_record(
    function: Callable[..., _Result], item: Item, *others: Any
) -> _Result:
    return function(as_record(item), *others)
