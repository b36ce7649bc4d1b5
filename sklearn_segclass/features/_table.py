"""From records to one row for each region."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from sklearn_segclass._core import state
from sklearn_segclass._core.typing import Array
from sklearn_segclass.features._defaults import described
from sklearn_segclass.image import Batch, Cache, IndexedStep, Segmentation, as_record


class TableStep(TransformerMixin, IndexedStep):
    """A step that turns the features of regions into a table."""

    takes_any_bands = True
    saved = state.table(region_features_=state.names("region features"))

    def __init__(
        self,
        *,
        image_shape: tuple[int, ...] | None = None,
        n_jobs: int | None = None,
        cache: Cache | None = None,
    ) -> None:
        self.image_shape = image_shape
        self.n_jobs = n_jobs
        self.cache = cache

    def set_output(self, *, transform: str | None = None) -> Self:
        """Choose the kind of table that `transform` returns, as in scikit-learn."""
        if transform is not None:
            self._output = transform
        super().set_output(transform=transform)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = True
        tags.transformer_tags.preserves_dtype = []
        return tags


class RegionTable(TableStep):
    """End a pipeline with one table, which has a row for each region of each image.

    After ``set_output(transform="pandas")`` it is a DataFrame, indexed by the image's
    place in the batch (or its entry in a pandas index), the frame if there are time
    series, and the region's label. Regions without features get those that
    :class:`RegionPooler` would give them.

    Parameters
    ----------
    image_shape : tuple or None, default=None
        The shape of one image, if `X` is a table of flattened ones.
    n_jobs : int or None, default=None
        Images to work on at once.
    cache : Cache or None, default=None
        Keeps what was worked out, for searches and other repeated calls.

    Attributes
    ----------
    region_features_ : list of str
        The names of the columns.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn_segclass import BandRegionMerger, RegionFeatures, RegionTable
    >>> steps = BandRegionMerger(2), RegionFeatures(kind="bands"), RegionTable()
    >>> model = make_pipeline(*steps).set_output(transform="pandas")
    >>> model.fit_transform([[[10, 11, 12, 90, 96]]])["band_1_mean"].to_dict()
    {(0, 1): 11.0, (0, 2): 93.0}
    """

    def learn(self, batch: Batch, y: Any) -> None:
        first, _ = described(as_record(batch.items[0]))
        self.region_features_ = list(first.feature_names)

    def transform(self, X: Any) -> Array:
        """Return the rows of all regions, image by image, in the order of labels."""
        batch = self.check_batch(X)
        tables = self.map_records(self._rows, batch)
        rows = np.concatenate(tables)
        if batch.strips or not self._gives_pandas():
            return rows
        import pandas as pd

        n_frames = batch.n_frames or [None] * len(tables)
        images = X.index if hasattr(X, "iloc") else range(len(n_frames))
        frames = _frames(images, n_frames)
        keys = [
            (image, frame, region)
            for (image, frame), own in zip(frames, tables, strict=True)
            for region in range(1, len(own) + 1)
        ]
        index = pd.MultiIndex.from_tuples(keys, names=["image", "frame", "region"])
        if not batch.n_frames:
            index = index.droplevel("frame")
        table: Any = pd.DataFrame(rows, index, self.region_features_)
        return table

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the columns' names, which do not depend on `input_features`."""
        check_is_fitted(self)
        return np.array(self.region_features_, object)

    def _rows(self, record: Segmentation) -> Array:
        record, features = described(record)
        if list(record.feature_names) != self.region_features_:
            raise ValueError(f"{record.name} has other features than in fit.")
        return features


def _frames(images: Iterable[Any], n_frames: Iterable[int | None]) -> list[Any]:
    """Return each item's image and frame."""
    pairs = zip(images, n_frames, strict=True)
    return [(image, frame) for image, n in pairs for frame in range(n or 1)]
