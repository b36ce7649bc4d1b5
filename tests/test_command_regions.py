"""``segclass segment`` on images that are not photos."""

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal

import sklearn_segclass as sc
from sklearn_segclass._core import spool
from sklearn_segclass.results import _planning
from sklearn_segclass.segmentation import _band_graph
from tests.helpers import landscape, load, save
from tests.test_band_segmenter import regions, terrain
from tests.test_command_maps import features, write

PHOTO = landscape(0)[0]


def mask_in(folder):
    (path,) = folder.glob("a.*[fg]")
    return tifffile.imread(path) if path.suffix == ".tif" else load(path)


@pytest.mark.parametrize(
    "make",
    [
        lambda path: write(path, PHOTO),
        lambda path: tifffile.imwrite(path, PHOTO[..., 0].astype("u2") * 9),
        lambda path: tifffile.imwrite(
            path, PHOTO, imagej=True, resolution=(2, 2), metadata={"unit": "um"}
        ),
        lambda path: tifffile.imwrite(
            path, np.tile(PHOTO, 2), photometric="minisblack", planarconfig="contig"
        ),
    ],
)
def test_a_measurement_goes_by_its_bands(segclass, tmp_path, make):
    make(tmp_path / "a.tif")
    status, _, errors = segclass("segment", tmp_path / "a.tif", "-o", tmp_path / "out")
    assert status == 0, errors
    assert_array_equal(mask_in(tmp_path / "out"), regions(tmp_path / "a.tif"))


@pytest.mark.parametrize(
    ("options", "segment"),
    [
        ([], sc.segment),
        (["--method", "bands"], regions),
        (["--scale", "10"], lambda image: regions(image, scale=10)),
    ],
)
def test_a_photo_does_only_if_asked(segclass, tmp_path, options, segment):
    save(tmp_path / "a.png", PHOTO)
    segclass("segment", tmp_path / "a.png", "-o", tmp_path / "out", *options)
    assert_array_equal(mask_in(tmp_path / "out"), segment(PHOTO))


def test_a_large_scene_gives_described_polygons(segclass, tmp_path, monkeypatch):
    monkeypatch.setattr(_band_graph, "_TILE_SIDE", 100)
    monkeypatch.setattr(_planning, "_PIXELS_FOR_TILES", 100)
    monkeypatch.setattr(spool, "_HELD_BYTES", 0)
    image = (1000 * terrain()).astype(np.int16)
    image[:50, :70] = -9999
    path, out = write(tmp_path / "a.tif", image, nodata=-9999), tmp_path / "out"
    options = "--scale", "200m", "--polygons", "--overlay"
    status, _, errors = segclass("segment", path, "-o", out, *options)
    assert status == 0, errors
    labels = tifffile.imread(out / "a.tif")
    assert_array_equal(labels, regions(path, scale="200 m"))
    assert not labels[:50, :70].any()
    found = [x["properties"] for x in features(out / "a.geojson")]
    assert len(found) == labels.max() == round((200 * 260 - 50 * 70) / 400)
    for own in found:
        assert_allclose(own["band_4_mean"], image[labels == own["value"], 3].mean())


def test_a_saved_band_segmenter_keeps_its_settings(segclass, tmp_path):
    settings = {"n_regions": 7, "weights": {0: 0.0}}
    model = sc.make_band_segmenter()
    model[0].set_params(**settings)
    sc.save_model(model, tmp_path / "my.model")
    path, out = write(tmp_path / "a.tif", terrain()), tmp_path / "out"
    segclass("segment", path, "-o", out, "--model", tmp_path / "my.model")
    assert_array_equal(mask_in(out), regions(path, **settings))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--method", "color", "--scale", "9"], "--scale needs --method bands"),
        (["--method", "bands", "--threshold", "1"], "no --threshold"),
        (["--scale", "wide"], "a length with its unit"),
    ],
)
def test_settings_of_another_method(segclass, tmp_path, options, message):
    save(tmp_path / "a.png", PHOTO)
    status, _, errors = segclass("segment", tmp_path, "-o", tmp_path / "out", *options)
    assert status == 2
    assert message in errors
