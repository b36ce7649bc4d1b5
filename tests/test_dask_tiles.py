"""The tiles of one image on a real cluster, also while a worker is killed."""

import dask.array
import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sklearn_segclass import PixelLabeler
from tests import test_dask
from tests.helpers import landscape

cluster, client, killed = test_dask.cluster, test_dask.client, test_dask.killed


@pytest.fixture(scope="module")
def labeler():
    return PixelLabeler(max_samples=2000, tile_size=128).fit(*zip(landscape(0)))


def test_training_and_a_dask_array(client, labeler):
    image = landscape(1, 130, 300)[0]
    with joblib.parallel_config(backend="dask"):
        remote = PixelLabeler(**labeler.get_params() | {"n_jobs": -1})
        remote.fit(*zip(landscape(0)))
        (found,) = remote.predict_proba([dask.array.from_array(image, 100)])
    assert_array_equal(found, labeler.predict_proba([image])[0])


def test_a_lost_worker_loses_no_tile(labeler, killed, monkeypatch):
    image = landscape(1, 256, 2000)[0]
    (expected,), found = labeler.predict([image]), np.full(image.shape[:2], -1)
    monkeypatch.setattr(labeler, "n_jobs", -1)
    with joblib.parallel_config(backend="dask"):
        for tile in labeler.predict_tiles(image):
            found[tile.window] = tile.codes
    assert killed
    assert_array_equal(found, expected)
