"""Any transformer of tables as a step on the features of regions."""

from importlib.util import find_spec
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags

from sklearn_segclass._core import state
from sklearn_segclass._core.angles import embed_angles
from sklearn_segclass._core.typing import Array
from sklearn_segclass.features._defaults import described, embedded_names
from sklearn_segclass.image import Batch, Cache, ImageTransformer, Segmentation


class RegionTransformer(ImageTransformer):
    """Pass the features of regions through a transformer, such as a scaler or PCA.

    It is fitted on one table, with a row for each region of each image, and without
    targets. An angle enters as its cosine and sine. If pandas is installed, the columns
    have their names, by which a :class:`~sklearn.compose.ColumnTransformer` can choose.

    Parameters
    ----------
    transformer : transformer or None, default=None
        None leaves the table as it is.
    image_shape : tuple or None, default=None
        The shape of one image, if `X` is a table of flattened ones.
    n_jobs : int or None, default=None
        Images to work on at once.
    cache : Cache or None, default=None
        Keeps what was worked out, for searches and other repeated calls.

    Attributes
    ----------
    transformer_ : transformer or None
        The fitted clone.
    region_features_ : list of str
        The features that it takes.
    transformed_features_ : list of str
        Those that it gives.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.decomposition import PCA
    >>> from sklearn_segclass import BandRegionMerger, RegionTransformer
    >>> scene = np.random.default_rng(0).normal(size=(20, 20, 6))
    >>> regions = BandRegionMerger(n_regions=9).transform([scene])
    >>> RegionTransformer(PCA(2)).fit_transform(regions)[0].feature_names
    ('pca0', 'pca1')
    """

    takes_any_bands = True
    saved = state.table(
        transformer_=state.none_or(state.having("transform")),
        region_features_=state.names("region features"),
        transformed_features_=state.names("transformed features"),
    )

    def __init__(
        self,
        transformer: BaseEstimator | None = None,
        *,
        image_shape: tuple[int, ...] | None = None,
        n_jobs: int | None = None,
        cache: Cache | None = None,
    ) -> None:
        self.transformer = transformer
        self.image_shape = image_shape
        self.n_jobs = n_jobs
        self.cache = cache

    def learn(self, batch: Batch, y: Any) -> None:
        records = [record for record, _ in self.map_records(described, batch)]
        self.region_features_ = embedded_names(records[0])
        if self.transformer is None:
            self.transformer_: Any = None
            self.transformed_features_ = self.region_features_
            return
        rows = self._named(np.concatenate([self._rows(record) for record in records]))
        self.transformer_ = clone(self.transformer).fit(rows)
        try:
            names = self.transformer_.get_feature_names_out(self.region_features_)
        except AttributeError:  # it, or a step within it, does not name its columns
            n_columns = np.shape(self.transformer_.transform(rows[:1]))[1]
            names = [f"feature_{i}" for i in range(n_columns)]
        self.transformed_features_ = [str(name) for name in names]

    def transform_one(self, record: Segmentation) -> Segmentation:
        record, names = described(record)[0], self.transformed_features_
        if record.n_regions == 0:
            return record.with_features(np.empty((0, len(names))), names)
        table: Any = self._rows(record)
        if self.transformer_ is not None:
            table = self.transformer_.transform(self._named(table))
        return record.with_features(
            table.toarray() if issparse(table) else table, names
        )

    def _rows(self, record: Segmentation) -> Array:
        record, features = described(record)
        if embedded_names(record) != self.region_features_:
            raise ValueError(f"{record.name} has other features than in fit.")
        return np.array(embed_angles(features, record.circular_features))

    def _named(self, rows: Array) -> Any:
        if find_spec("pandas") is None:
            return rows
        import pandas as pd

        return pd.DataFrame(rows, columns=self.region_features_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = True
        return tags
