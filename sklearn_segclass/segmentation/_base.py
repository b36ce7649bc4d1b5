"""What makes a step a segmenter: `predict` and `score`."""

from typing import Any

from numpy.typing import ArrayLike

from sklearn_segclass._typing import Array
from sklearn_segclass.image import Segmentation
from sklearn_segclass.image._step import ImageTransformer
from sklearn_segclass.metrics import covering_scorer


class Segmenter(ImageTransformer):
    """An image step whose result is a set of regions."""

    def predict(self, X: Any) -> Array:
        """Return each image's label map, 1..n at its size, in a 1-D object array."""
        batch = self._check_batch(X)
        return batch.collect(self._map(self._predict_one, batch))

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """Return the covering of `y`: for each image, a label map or a list of them."""
        return covering_scorer(self, X, y, sample_weight)

    def _predict_one(self, record: Segmentation) -> Array:
        return self._transform_one(record).labels
