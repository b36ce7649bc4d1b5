"""The labelers' peer: scikit-image's trainable segmentation, like ilastik's."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from skimage.feature import multiscale_basic_features
from sklearn.ensemble import RandomForestClassifier

UNLABELLED = 255
N_PIXELS = 60_000


class PixelForest:
    """Fifty trees on `multiscale_basic_features`, fitted to 60,000 pixels."""

    def fit(
        self, images: Sequence[NDArray[Any]], masks: Sequence[NDArray[Any]]
    ) -> Self:
        rng = np.random.default_rng(0)
        rows, classes = [], []
        for image, mask in zip(images, masks, strict=True):
            labelled = np.flatnonzero(mask != UNLABELLED)
            chosen = rng.permutation(labelled)[: N_PIXELS // len(images)]
            rows.append(_features(image)[chosen])
            classes.append(mask.ravel()[chosen])
        self.forest = RandomForestClassifier(50, min_samples_leaf=3, random_state=0)
        self.forest.fit(np.concatenate(rows), np.concatenate(classes))
        return self

    def predict(self, images: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
        return [
            self.forest.predict(_features(image)).reshape(image.shape[:2])
            for image in images
        ]


def _features(image: NDArray[Any]) -> NDArray[Any]:
    features = multiscale_basic_features(
        np.atleast_3d(image), sigma_min=1, sigma_max=16, channel_axis=-1, workers=1
    )
    return features.reshape(-1, features.shape[-1])
