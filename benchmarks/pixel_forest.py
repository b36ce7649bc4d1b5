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

    n_axes, sigma_max = 2, 16

    def fit(
        self, images: Sequence[NDArray[Any]], masks: Sequence[NDArray[Any]]
    ) -> Self:
        rng = np.random.default_rng(0)
        rows, classes = [], []
        for image, mask in zip(images, masks, strict=True):
            labelled = np.flatnonzero(mask != UNLABELLED)
            chosen = rng.permutation(labelled)[: N_PIXELS // len(images)]
            rows.append(self.features(image)[chosen])
            classes.append(mask.ravel()[chosen])
        self.forest = RandomForestClassifier(50, min_samples_leaf=3, random_state=0)
        self.forest.fit(np.concatenate(rows), np.concatenate(classes))
        return self

    def predict(self, images: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
        return [
            self.forest.predict(self.features(image)).reshape(
                image.shape[: self.n_axes]
            )
            for image in images
        ]

    def features(self, image: NDArray[Any]) -> NDArray[Any]:
        bands = image.reshape(*image.shape[: self.n_axes], -1)
        features = multiscale_basic_features(
            bands, sigma_min=1, sigma_max=self.sigma_max, channel_axis=-1, workers=1
        )
        return features.reshape(-1, features.shape[-1])


class VolumeForest(PixelForest):
    """The same on filters in three dimensions, which know nothing of the spacing."""

    n_axes, sigma_max = 3, 8
