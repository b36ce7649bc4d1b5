"""From the features of a window to each pixel's class scores."""

from typing import Any

import numpy as np

from sklearn_segclass._core.jit import kernel
from sklearn_segclass._core.typing import Array
from sklearn_segclass.features import PixelFeatures
from sklearn_segclass.grid.planes import CELL, add_enlarged, mix, project
from sklearn_segclass.neural import PixelNetwork

_LEAST_PROBABILITY = 1e-6


def network_scores(network: PixelNetwork, features: PixelFeatures) -> Array:
    """Return the (n_classes, h, w) logits of a window."""
    n_fine = features.describer.n_fine
    ends = np.cumsum([n_fine, *(len(planes.values) for planes in features.coarse)])
    n_near = ends.searchsorted(len(network.detail))
    near, far = features.coarse[:n_near], features.coarse[n_near:]
    units = project(far, network.context, network.context_bias, features.shape)
    np.maximum(units, 0, out=units)
    cells = project(near, network.detail[n_fine:], network.hidden_bias, features.shape)
    cells += mix(network.merge, units)
    logits = np.empty((len(network.output_bias), *features.shape), np.float32)
    for rows in features.strips():
        hidden = mix(network.detail[:n_fine], features.fine(rows))
        add_enlarged(cells, CELL, hidden, rows.start, rectify=True)
        bias = network.output_bias[:, None, None]
        np.add(mix(network.output, hidden), bias, out=logits[:, rows])
    return logits


def classifier_scores(
    classifier: Any, mean: Array, scale: Array, features: PixelFeatures
) -> Array:
    """Return the (n_classes, h, w) scores that any classifier gives in a window."""
    scores = np.empty((len(classifier.classes_), *features.shape), np.float32)
    width = features.shape[1]
    for rows in features.strips():
        y, x = np.divmod(np.arange(rows.start * width, rows.stop * width), width)
        table = features.at(y, x)
        table -= mean
        table *= scale
        scores[:, y, x] = log_probabilities(classifier, table).T
    return scores


def log_probabilities(classifier: Any, table: Array) -> Array:
    """Return float32 (n_rows, n_classes); a plain class counts as certain."""
    if hasattr(classifier, "predict_proba"):
        shares = classifier.predict_proba(table)
    else:
        shares = classifier.predict(table)[:, None] == classifier.classes_
    return np.log(np.maximum(shares, _LEAST_PROBABILITY), dtype=np.float32)


def best_classes(scores: Array) -> Array:
    """Return the (h, w) index of the highest of (n_classes, h, w) scores."""
    codes = np.zeros(scores.shape[1:], np.min_scalar_type(len(scores) - 1))
    _argmax(scores, np.empty(scores.shape[2], np.float32), codes)
    return codes


@kernel
def _argmax(scores: Array, best: Array, codes: Array) -> None:
    """Fill (h, w) codes from (n_classes, h, w) scores; `best` is (w,) room."""
    for y in range(len(codes)):
        for x in range(len(best)):
            best[x] = scores[0, y, x]
        for code in range(1, len(scores)):
            row, winners = scores[code, y], codes[y]
            for x in range(len(best)):
                winners[x] = code if row[x] > best[x] else winners[x]
                best[x] = max(row[x], best[x])
