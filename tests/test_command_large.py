"""The command with a pixel labeler, on images that it takes by tiles."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal

import sklearn_segclass as sc
from sklearn_segclass._core import spool as _spool
from sklearn_segclass.io.rasters import _samples, _tiff
from sklearn_segclass.objects import _brightness, _strips
from sklearn_segclass.results import _overlays, _planning
from tests.helpers import landscape, load, save

EVERYTHING = "--objects", "--polygons", "--probabilities", "--overlay"


def five_bands(image):
    return np.dstack([image, image[..., :2] // 2]).astype(np.float32)


@pytest.fixture(scope="module")
def labeler(landscapes):
    images, masks = landscapes
    labeler = sc.make_pixel_labeler().set_params(
        label__max_samples=3000, label__tile_size=256, label__backbone=None
    )
    return labeler.fit([*map(five_bands, images)], masks)


@pytest.fixture(autouse=True)
def scene(tmp_path, monkeypatch, labeler):
    monkeypatch.chdir(tmp_path)
    sc.save_model(labeler, "m")
    image, mask = landscape(0, 300, 900)
    bands = five_bands(image)
    bands[250:270, 240:300] = np.nan
    tifffile.imwrite(
        "a.tif", bands, photometric="minisblack", planarconfig="contig", tile=(64, 64)
    )
    save(Path("truth.png"), mask)
    return bands


@pytest.fixture
def shrink_limits(monkeypatch):
    def shrink():
        for module, name, value in [
            (_planning, "_PIXELS_FOR_TILES", 0),
            (_planning, "MAX_PIXELS", 0),
            (_overlays, "_PIXELS_FOR_PREVIEW", 0),
            (_overlays, "_PREVIEW_SIDE", 300),
            (_spool, "_HELD_BYTES", 0),
            (_tiff, "_HELD_BYTES", 0),
            (_brightness, "_TILE", 200),
            (_strips, "_STRIP_PIXELS", 30_000),
        ]:
            monkeypatch.setattr(module, name, value)
        monkeypatch.setattr(_samples, "check_whole", pytest.fail)

    return shrink


def test_tiles_give_what_the_whole_gives(segclass, labeler, scene, shrink_limits):
    (expected,) = labeler.predict([scene])
    assert (
        segclass("label", "a.tif", "-o", "whole", "--model", "m", *EVERYTHING)[0] == 0
    )
    assert_array_equal(load("whole/a.png"), expected % 256)
    shrink_limits()
    status, _, errors = segclass(
        "label", "a.tif", "-o", "tiled", "--model", "m", "-j", 2, *EVERYTHING
    )
    assert status == 0 and "tile" in errors
    assert_array_equal(tifffile.imread("tiled/a.tif"), expected % 256)
    assert load("tiled/a.overlay.png").shape == (100, 300, 3)
    whole, tiled = Path("whole"), Path("tiled")
    for name in ("shares.csv", "objects.csv"):
        tables = (pd.read_csv(f / name).drop(columns="mask") for f in (whole, tiled))
        pd.testing.assert_frame_equal(*tables)
    assert_allclose(
        *(tifffile.imread(f / "a.probabilities.tif") for f in (whole, tiled))
    )
    assert_array_equal(
        tifffile.imread("tiled/a.objects.tif"), load("whole/a.objects.png")
    )
    for name in ("a.geojson", "a.objects.geojson"):
        first, second = ((f / name).read_text().splitlines() for f in (whole, tiled))
        assert first[1:] == second[1:]


def test_evaluate_goes_by_tiles(segclass, labeler, scene, shrink_limits):
    right = (labeler.predict([scene])[0] == load("truth.png"))[~np.isnan(scene[..., 0])]
    shrink_limits()
    printed = segclass("evaluate", "a.tif", "truth.png", "--model", "m")[1]
    assert printed.split()[-1] == f"{right.mean():.1%}"


def test_a_large_image_that_breaks_off_costs_nothing_else(segclass, shrink_limits):
    shrink_limits()
    segclass("label", "a.tif", "-o", "out", "--model", "m")
    old, photo = Path("out/a.tif").read_bytes(), Path("a.tif").read_bytes()
    Path("b.tif").write_bytes(photo)
    Path("a.tif").write_bytes(photo[: len(photo) * 9 // 10])
    status, _, errors = segclass("label", "a.tif", "b.tif", "-o", "out", "--model", "m")
    assert status == 1 and "a.tif is damaged" in errors
    assert Path("out/a.tif").read_bytes() == old
    assert {path.name for path in Path("out").glob("[!.]*")} == {
        "a.tif",
        "b.tif",
        "shares.csv",
    }
