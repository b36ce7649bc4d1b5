"""The base class of the steps that hand records on."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.base import TransformerMixin
from sklearn.utils import Tags

from sklearn_segclass._core.typing import Array
from sklearn_segclass.image._batch import Batch, Item, TimeSeries, object_array
from sklearn_segclass.image._fingerprint import step_key
from sklearn_segclass.image._kept import remembered_record
from sklearn_segclass.image._segmentation import Segmentation
from sklearn_segclass.image._step import ImageStep

Stage = Callable[[Item], Segmentation]


class IndexedStep(ImageStep):
    """A step whose ``set_output`` notes the choice, so that it can keep an index."""

    _output: str | None = None

    def __sklearn_clone__(self) -> Self:
        clone: Self = super().__sklearn_clone__()
        if self._output is not None:
            clone._output = self._output
        return clone

    def _gives_pandas(self) -> bool:
        return (self._output or get_config()["transform_output"]) == "pandas"

    def _keeps_index_of(self, X: Any) -> bool:
        return self._gives_pandas() and hasattr(X, "iloc")


class ImageTransformer(TransformerMixin, IndexedStep, auto_wrap_output_keys=None):
    """An image step that turns each record into a new one, in `transform_one`."""

    def transform(self, X: Any) -> Array:
        """Return a record for each image, in a 1-D object array.

        A time series gets a tuple, with the record of each frame.
        """
        return self._indexed_like(X, self._transform_batch(self.check_batch(X)))

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        """Fit and transform, checking the batch only once."""
        return self._indexed_like(X, self._transform_batch(self._fit_batch(X, y)))

    def transform_one(self, record: Segmentation) -> Segmentation:
        """Return one image's result, derived by the record's ``with_`` methods."""
        raise NotImplementedError

    def item_transformer(self) -> Stage:
        """Return :meth:`transform_one` for a batch's items, through the cache."""
        return self.stage(self.transform_one)

    def stage(
        self, work: Callable[[Segmentation], Segmentation], but: tuple[str, ...] = ()
    ) -> Stage:
        """Put work behind the cache. The parameters in `but` do not bear on it."""
        settings = step_key(self, but)
        settings = settings and settings + work.__name__.encode()
        return partial(remembered_record, self.cache, settings, work)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Name the one column of records, so that a pipeline can name its own."""
        return np.array(["record"], object)

    def set_output(self, *, transform: str | None = None) -> Self:
        """With "pandas", give the records of a pandas input as a Series, on its index.

        Records are no table, but a later step's output may be one.
        """
        if transform is not None:
            self._output = transform
        return self

    def _indexed_like(self, X: Any, records: Array) -> Any:
        if not self._keeps_index_of(X):
            return records
        import pandas as pd

        container = pd.Series if records.ndim == 1 else pd.DataFrame
        return container(records, index=X.index)

    def _transform_batch(self, batch: Batch) -> Array:
        records = self.map_items(self.item_transformer(), batch.items)
        if not batch.strips:
            return object_array(batch.grouped(records, TimeSeries))
        return batch.collect(
            [r.image[..., 0] if r.is_bare else r.labels for r in records]
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags
