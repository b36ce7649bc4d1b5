"""Inputs and comparisons that several test files share."""

import subprocess
import sys

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from skimage.measure import label
from sklearn.base import BaseEstimator

import sklearn_segclass

ESTIMATORS = [
    value
    for value in (getattr(sklearn_segclass, name) for name in sklearn_segclass.__all__)
    if isinstance(value, type) and issubclass(value, BaseEstimator)
]
COMMAND = [sys.executable, "-m", "sklearn_segclass"]
seeds = st.integers(0, 2**31 - 1)


def images(largest=14, elements=None):
    shapes = st.tuples(st.integers(1, largest), st.integers(1, largest), st.just(3))
    return arrays(np.uint8, shapes, elements=elements, fill=st.nothing())


def label_maps(largest=12, n_values=4):
    shapes = st.tuples(st.integers(1, largest), st.integers(1, largest))
    return arrays(
        np.int32, shapes, elements=st.integers(1, n_values), fill=st.nothing()
    )


def landscape(seed, height=60, width=80):
    """Blue sky (0) over green grass (1), with a red house (2); and that mask."""
    rng = np.random.default_rng(seed)
    mask = np.zeros((height, width), np.uint8)
    mask[rng.integers(height // 3, 2 * height // 3) :] = 1
    top, left = rng.integers(height // 2), rng.integers(width // 2)
    mask[top : top + height // 3, left : left + width // 3] = 2
    colors = np.array([(110, 160, 240), (50, 150, 50), (200, 50, 40)])
    image = colors[mask] + rng.normal(0, 5, (height, width, 3))
    return image.clip(0, 255).astype(np.uint8), mask


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    picture = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
    picture.save(path, **options)
    return path


def load(path):
    with Image.open(path) as picture:
        return np.array(picture)


def refines(fine, coarse):
    """Whether each region of `fine` lies within one of `coarse`."""
    pairs = set(zip(np.ravel(fine).tolist(), np.ravel(coarse).tolist(), strict=True))
    return len(pairs) == len(np.unique(fine))


def same_partition(a, b):
    return refines(a, b) and refines(b, a)


def components(labels):
    return label(labels, background=-1, connectivity=1)


def is_numbered(labels):
    return np.array_equal(np.unique(labels), np.arange(1, labels.max() + 1))


def run_python(code, **options):
    done = subprocess.run(
        [sys.executable, "-c", code],
        capture_output=True,
        text=True,
        timeout=800,
        **options,
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr
    return done.stdout
