"""The base classes of the estimators for which one sample is one image."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted, validate_data

from sklearn_segclass._base import Estimator
from sklearn_segclass._typing import Array
from sklearn_segclass.image._batch import (
    Item,
    as_record,
    check_images,
    check_mask_sizes,
    is_table,
    object_array,
)
from sklearn_segclass.image._segmentation import Segmentation

_Result = TypeVar("_Result")
_PICTURE_COLUMNS = 16  # a table this wide could as well be one grey picture

# Once glibc has freed a block this large, it keeps that much memory for reuse instead
# of handing each image's temporary arrays back, to be faulted in again for the next.
np.empty(30 * 2**20, np.uint8)


class Batch(NamedTuple):
    """Checked images. `strips` says that they were the plain rows of a table."""

    items: list[Item]
    strips: bool

    def collect(self, maps: list[Array]) -> Array:
        """Return one map for each image, as a table if the images came as one."""
        return np.concatenate(maps) if self.strips else object_array(maps)


class ImageStep(Estimator):
    """An estimator on batches of images, which also takes tables of flattened ones."""

    image_shape: tuple[int, ...] | None
    n_jobs: int | None
    upright: bool = True

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check a batch of images, and learn from it if there is anything to learn.

        Parameters
        ----------
        X : sequence of images
            Arrays, paths, PIL images or :class:`Segmentation` records, of any sizes.
        y : sequence or None, default=None
            One target for each image.

        Returns
        -------
        self
        """
        self._fit_batch(X, y)
        return self

    def _fit_batch(self, X: Any, y: Any) -> Batch:
        batch = self._check_batch(X, reset=True)
        if y is not None:
            check_mask_sizes(batch.items, y)
        self._learn(batch, y)
        return batch

    def _learn(self, batch: Batch, y: Any) -> None:
        """Set the fitted attributes; most steps have none."""

    def _check_parameters(self) -> None:
        """Raise if a parameter is out of range."""

    def _map(
        self, function: Callable[..., _Result], batch: Batch, *others: Sequence[Any]
    ) -> list[_Result]:
        """Call ``function(record, *others)`` for each image, side by side."""
        if len(batch.items) == 1:
            return [
                function(as_record(batch.items[0]), *(other[0] for other in others))
            ]
        # Bound into the task, arrays are not scattered by Dask, which would lose them
        # for good when a worker dies.
        tasks = (
            delayed(functools.partial(_call_on_record, function, *arguments))()
            for arguments in zip(batch.items, *others, strict=True)
        )
        return list(Parallel(self.n_jobs, prefer="threads")(tasks))

    def _check_batch(self, X: Any, reset: bool = False) -> Batch:
        if reset:
            for name in ("n_features_in_", "feature_names_in_", "data_range_"):
                self.__dict__.pop(name, None)
        else:
            check_is_fitted(self)
        self._check_parameters()
        if not is_table(X):
            return Batch(check_images(X, self.upright), strips=False)
        images = list(self._unflatten(X, reset))
        return Batch(check_images(images, self.upright), self.image_shape is None)

    def _unflatten(self, X: Any, reset: bool) -> Array:
        table = validate_data(self, X, reset=reset)
        if self.image_shape is None and table.shape[1] >= _PICTURE_COLUMNS:
            raise ValueError(
                f"X has shape {table.shape}. If it is one grey image, pass [image]; if "
                "each row is a flattened image, set image_shape."
            )
        shape = self.image_shape or (1, table.shape[1])
        if np.prod(shape) != table.shape[1]:
            raise ValueError(
                f"{table.shape[1]} columns do not fill image_shape={shape}."
            )
        if table.dtype != np.uint8:
            table = table.astype(np.float64)
            if reset and not 0 <= table.min() <= table.max() <= 1:
                self.data_range_ = (float(table.min()), float(table.max()))
            if hasattr(self, "data_range_"):
                low, high = self.data_range_
                table = ((table - low) / (high - low or 1)).clip(0, 1)
        elif reset:
            self.data_range_ = (0.0, 255.0)
        return table.reshape(-1, *shape)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags


class ImageTransformer(TransformerMixin, ImageStep):
    """An image step that turns each record into a new one."""

    def transform(self, X: Any) -> Array:
        """Return a :class:`Segmentation` for each image, in a 1-D object array."""
        return self._transform_batch(self._check_batch(X))

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        """Fit and transform, checking the batch only once."""
        return self._transform_batch(self._fit_batch(X, y))

    def _transform_batch(self, batch: Batch) -> Array:
        records = self._map(self._transform_one, batch)
        if batch.strips:
            return batch.collect([self._as_strip(record) for record in records])
        return object_array(records)

    def _transform_one(self, record: Segmentation) -> Segmentation:
        raise NotImplementedError

    def _as_strip(self, record: Segmentation) -> Array:
        """Return the table row that stands for a result: its labels, or its pixels."""
        return record.image[..., 0] if record.is_bare else record.labels

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags


def _call_on_record(
    function: Callable[..., _Result], item: Item, *others: Any
) -> _Result:
    return function(as_record(item), *others)
