"""From regions to one row for each image."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from sklearn_segclass._core.angles import embed_angles
from sklearn_segclass._core.typing import Array
from sklearn_segclass.features._defaults import described, embedded_names
from sklearn_segclass.features._table import TableStep
from sklearn_segclass.image import Batch, Segmentation, as_record


class RegionPooler(TableStep):
    """Summarise each image's regions in one row, so that any estimator can follow.

    The row holds the mean of each region feature, weighted by area, and then its
    standard deviation. An angle enters as its cosine and sine. Regions without
    features get those of :class:`HSVBlockFeatures` or, if they are objects or have no
    colour, the bands' of :class:`RegionFeatures`. What is outside does not count, and
    an image without any region gives NaN. A time series gives the mean of its frames'
    rows.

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

    def transform(self, X: Any) -> Array:
        """Return an array with one row for each image."""
        batch = self.check_batch(X)
        of_frames = self.map_records(self._pool, batch)
        rows = np.array(batch.grouped(of_frames, partial(np.mean, axis=0)))
        if not self._keeps_index_of(X):
            return rows
        import pandas as pd  # older scikit-learn would drop the index of a Series

        table: Any = pd.DataFrame(rows, X.index, self.get_feature_names_out())
        return table

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the columns' names, which do not depend on `input_features`."""
        check_is_fitted(self)
        names = [
            f"{s}_{name}" for s in ("mean", "std") for name in self.region_features_
        ]
        return np.array(names, object)

    def learn(self, batch: Batch, y: Any) -> None:
        self.region_features_ = embedded_names(described(as_record(batch.items[0]))[0])

    def _pool(self, record: Segmentation) -> Array:
        """Return one image's (2 * n_region_features,) row."""
        record, features = described(record)
        if embedded_names(record) != self.region_features_:
            raise ValueError(f"{record.name} has other features than in fit.")
        rows = embed_angles(features, record.circular_features)
        areas = record.areas
        if not areas.any():
            return np.full(2 * rows.shape[1], np.nan)
        shares = areas / areas.sum()
        mean = shares @ rows
        return np.concatenate([mean, np.sqrt(shares @ (rows - mean) ** 2)])
