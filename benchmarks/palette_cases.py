"""Reducing a photo to a few colours."""

from collections.abc import Iterator
from functools import partial

from skimage.data import coffee
from sklearn.cluster import KMeans, MiniBatchKMeans

import sklearn_segclass as sc
from benchmarks.row_cases import fitted
from benchmarks.timing import Case

_N_COLORS = 32


def _rms_error(colors, model) -> float:
    return (-model.score(colors) / len(colors)) ** 0.5


def cases() -> Iterator[Case]:
    colors = sc.rgb_to_lab(coffee()).reshape(-1, 3)
    for peer in (KMeans, MiniBatchKMeans):
        yield Case(
            "NeuralGas.fit",
            f"a 600×400 photo, k={_N_COLORS}",
            fitted(sc.NeuralGas(_N_COLORS, random_state=0), colors),
            peer.__name__,
            fitted(peer(_N_COLORS, random_state=0), colors),
            "RMS error",
            partial(_rms_error, colors),
        )
