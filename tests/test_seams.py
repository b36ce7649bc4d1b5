"""What meets only by a corner, across the seam between two strips, still meets."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import ndimage

from sklearn_segclass.objects import _strips
from sklearn_segclass.objects._basins import find_necks
from sklearn_segclass.objects._patches import number_patches


@pytest.fixture(autouse=True)
def thinnest_strips(monkeypatch):
    monkeypatch.setattr(_strips, "_STRIP_PIXELS", 1)


@pytest.mark.parametrize("corners", [False, True])
@pytest.mark.parametrize(
    ("shape", "share"),
    [((15, 17), 0.35), ((40, 9), 0.6), ((13, 7, 8), 0.1), ((9, 6, 5), 0.3)],
)
def test_patches_are_those_of_the_whole(shape, share, corners):
    mask = np.random.default_rng(0).random(shape) < share
    assert len(_strips.strips(mask)) > 2
    structure = np.ones((3,) * mask.ndim) if corners else None
    expected, n_expected = ndimage.label(mask, structure)
    patches, n_patches = number_patches(mask.__getitem__, mask, corners)
    assert n_patches == n_expected
    assert_array_equal(patches, expected)


@pytest.mark.parametrize("rows", [[[1, 0], [0, 2]], [[0, 1], [2, 0]]])
def test_basins_touch_along_either_diagonal(rows):
    basins = np.array(rows, np.int32)
    assert len(_strips.strips(basins)) == 2
    pairs, saddles = find_necks(basins, 3 * basins.astype(np.float32))
    assert (pairs.tolist(), saddles.tolist()) == ([[1, 2]], [3])
