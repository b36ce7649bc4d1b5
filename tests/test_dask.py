"""A real cluster on loopback gives local results, even if a worker is killed."""

import contextlib
import os
import signal

import dask.array
import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster, WorkerPlugin
from numpy.testing import assert_array_equal

from sklearn_segclass import (
    PixelLabeler,
    make_pixel_labeler,
    make_region_segmenter,
    make_scene_labeler,
    save_model,
)
from sklearn_segclass.results import _planning
from tests.helpers import landscape, load, save


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as running:
        yield running


@pytest.fixture
def client(cluster):
    with Client(cluster) as connected:
        connected.wait_for_workers(2, timeout=60)
        yield connected


class DieOnce(WorkerPlugin):
    """Kill the first worker that starts a second task, and leave a file to say so.

    Of two workers that share three tasks or more, one is sure to get there.
    """

    def __init__(self, grave):
        self.grave, self.n_started = grave, 0

    def transition(self, key, start, finish, **details):
        self.n_started += finish == "executing"
        if self.n_started == 2:
            with contextlib.suppress(FileExistsError):
                self.grave.touch(exist_ok=False)
                os.kill(os.getpid(), signal.SIGKILL)


@pytest.fixture
def grave(client, tmp_path_factory):
    """The file that exists once a worker was killed at its work."""
    path = tmp_path_factory.mktemp("cluster") / "grave"
    client.register_plugin(DieOnce(path), name="die-once")
    return path


def test_training_on_a_cluster(client, landscapes):
    images, masks = landscapes
    with joblib.parallel_config(backend="dask"):
        (remote,) = (
            make_scene_labeler(n_jobs=-1).fit(images, masks).predict_proba(images[:1])
        )
    assert_array_equal(
        remote, make_scene_labeler().fit(images, masks).predict_proba(images[:1])[0]
    )


def test_an_estimator_survives_a_killed_worker(grave):
    images = [landscape(i, 150, 200)[0] for i in range(60)]
    with joblib.parallel_config(backend="dask"):
        remote = make_region_segmenter(n_jobs=-1).predict(images)
    assert grave.exists()
    assert_array_equal(list(remote), list(make_region_segmenter().predict(images)))


def test_the_command_survives_a_killed_worker(segclass, cluster, grave, tmp_path):
    for i in range(130):
        save(tmp_path / "in" / f"{i}.jpg", landscape(i)[0])
    for out, where in (
        ("remote", ["--scheduler", cluster.scheduler_address]),
        ("local", []),
    ):
        assert (
            segclass("segment", tmp_path / "in", "-o", tmp_path / out, *where)[0] == 0
        )
    assert grave.exists()
    for i in range(130):
        assert_array_equal(
            *(load(tmp_path / out / f"{i}.png") for out in ("remote", "local"))
        )


def test_tiles_survive_a_killed_worker(
    segclass, cluster, grave, tmp_path, landscapes, monkeypatch
):
    monkeypatch.setattr(_planning, "_PIXELS_FOR_TILES", 0)
    labeler = make_pixel_labeler().set_params(
        label__backbone=None, label__tile_size=128, label__max_samples=3000
    )
    save_model(labeler.fit(*landscapes), model := tmp_path / "m")
    photo = save(tmp_path / "a.tif", landscape(0, 500, 700)[0])
    where = "--scheduler", cluster.scheduler_address
    assert segclass("label", photo, "-o", tmp_path, "--model", model, *where)[0] == 0
    assert grave.exists()
    assert_array_equal(load(tmp_path / "a.png"), labeler.predict([photo])[0])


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


def test_a_stack_and_its_mask_as_dask_arrays(client):
    stack = np.random.default_rng(0).integers(4096, size=(6, 40, 150), dtype=np.uint16)
    mask = (stack > 2000).astype(np.uint8)
    settings = {"axes": "ZYX", "backbone": None, "max_samples": 2000, "tile_size": 64}
    (expected,) = PixelLabeler(**settings).fit([stack], [mask]).predict([stack])
    stack, mask = (dask.array.from_array(a, (4, 30, 50)) for a in (stack, mask))
    with joblib.parallel_config(backend="dask"):
        remote = PixelLabeler(**settings, n_jobs=-1).fit([stack], [mask])
        assert_array_equal(remote.predict([stack])[0], expected)


def test_a_lost_worker_loses_no_tile(labeler, grave, monkeypatch):
    image = landscape(1, 256, 2000)[0]
    (expected,), found = labeler.predict([image]), np.full(image.shape[:2], -1)
    monkeypatch.setattr(labeler, "n_jobs", -1)
    with joblib.parallel_config(backend="dask"):
        for tile in labeler.predict_tiles(image):
            found[tile.window] = tile.codes
    assert grave.exists()
    assert_array_equal(found, expected)
