"""From regions to one row for each image."""

from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from sklearn_segclass._core import state
from sklearn_segclass._core.angles import embed_angles
from sklearn_segclass._core.typing import Array
from sklearn_segclass.features._defaults import described
from sklearn_segclass.image import Batch, Cache, Segmentation
from sklearn_segclass.image._batch import as_record
from sklearn_segclass.image._transformer import IndexedStep


class RegionPooler(TransformerMixin, IndexedStep):
    """Summarise each image's regions in one row, so that any estimator can follow.

    The row holds the mean of each region feature, weighted by area, and then its
    standard deviation. An angle enters as its cosine and sine. Regions without
    features get those of :class:`HSVBlockFeatures` or, if they are objects or have no
    colour, the bands' of :class:`RegionFeatures`. What is outside does not count, and
    an image without any region gives NaN.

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
        The features that are pooled.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_segclass import RegionPooler
    >>> pooler = RegionPooler().fit([np.zeros((4, 4))])
    >>> pooler.transform([np.zeros((9, 9)), np.ones((5, 7, 3))]).shape
    (2, 32)
    >>> pooler.get_feature_names_out()[:2].tolist()
    ['mean_cos_hue_mean', 'mean_saturation_mean']
    """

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

    def transform(self, X: Any) -> Array:
        """Return an array with one row for each image."""
        rows = np.array(self.map_records(self._pool, self.check_batch(X)))
        if not self._keeps_index_of(X):
            return rows
        import pandas as pd  # older scikit-learn would drop the index of a Series

        table: Any = pd.DataFrame(rows, X.index, self.get_feature_names_out())
        return table

    def set_output(self, *, transform: str | None = None) -> Self:
        """Choose the kind of table that `transform` returns, as in scikit-learn."""
        if transform is not None:
            self._output = transform
        super().set_output(transform=transform)
        return self

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the columns' names, which do not depend on `input_features`."""
        check_is_fitted(self)
        names = [
            f"{s}_{name}" for s in ("mean", "std") for name in self.region_features_
        ]
        return np.array(names, object)

    def learn(self, batch: Batch, y: Any) -> None:
        self.region_features_ = _embedded_names(described(as_record(batch.items[0]))[0])

    def _pool(self, record: Segmentation) -> Array:
        """Return one image's (2 * n_region_features,) row."""
        record, features = described(record)
        if _embedded_names(record) != self.region_features_:
            raise ValueError(f"{record.name} has other features than in fit.")
        rows = embed_angles(features, record.circular_features)
        areas = record.areas
        if not areas.any():
            return np.full(2 * rows.shape[1], np.nan)
        shares = areas / areas.sum()
        mean = shares @ rows
        return np.concatenate([mean, np.sqrt(shares @ (rows - mean) ** 2)])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = True
        tags.transformer_tags.preserves_dtype = []
        return tags


def _embedded_names(record: Segmentation) -> list[str]:
    """Name the columns that `embed_angles` makes of the features."""
    pairs = list(zip(record.feature_names, record.circular_features, strict=True))
    names = [f"cos_{name}" if is_angle else name for name, is_angle in pairs]
    return names + [f"sin_{name}" for name, is_angle in pairs if is_angle]
