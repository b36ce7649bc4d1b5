"""Separating, measuring and counting objects."""

import csv
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import binary_dilation, gaussian_filter
from skimage import draw
from skimage.measure import regionprops_table

import sklearn_segclass as sc
from sklearn_segclass.io import Source
from sklearn_segclass.objects import _census, measure_objects, separate_objects
from tests.helpers import landscape, load, save

Y, X = np.indices((160, 200))


def discs(*circles):
    return np.any([np.hypot(Y - y, X - x) < r for y, x, r in circles], axis=0)


def strokes(width, *lines):
    mask = np.zeros(Y.shape, bool)
    for line in lines:
        mask[draw.line(*line)] = True
    return binary_dilation(mask, np.hypot(*np.ogrid[-9:10, -9:10]) <= width / 2)


@pytest.mark.parametrize(
    "circles",
    [
        [(80, 60, 5), (80, 69, 5)],
        [(80, 60, 20), (80, 90, 20)],
        [(80, 60, 50), (80, 135, 50)],
        [(60, 60, 25), (82, 82, 10)],
        [(80, x, 12) for x in range(20, 180, 20)],
        [(y, x, 12) for y in (40, 62, 84) for x in (40, 62, 84)],
        [(2, 60, 14), (2, 84, 14)],
        [(60, 60, 15), (60, 88, 15), (84, 74, 15)],
    ],
)
def test_touching_discs_are_parted(circles):
    objects = separate_objects(mask := discs(*circles))
    assert_array_equal(objects > 0, mask)
    assert objects.dtype == np.int32
    assert objects.max() == len({objects[y, x] for y, x, _ in circles}) == len(circles)


@pytest.mark.parametrize("width", [1, 3, 6, 11, 17])
@pytest.mark.parametrize(
    "lines",
    [
        [(20, 15, 130, 180)],
        [(80, 10, 80, 190), (10, 100, 150, 100)],
        [(150, 100, 90, 100), (90, 100, 20, 40), (90, 100, 30, 170), (55, 70, 15, 95)],
        [(80, 10, 80, 190), *((30, x, 130, x + 9) for x in range(30, 180, 35))],
        [(20, 20, 20, 180), (20, 180, 140, 150), (140, 150, 20, 20)],
    ],
)
def test_a_long_or_branched_object_stays_whole(lines, width):
    assert_array_equal(separate_objects(mask := strokes(width, *lines)), mask)


@pytest.mark.parametrize(
    "mask",
    [
        np.hypot((Y - 80 + X / 3 - 33) / 12, (X - 100) / 70) < 1,
        discs((80, 100, 40)) & ~discs((80, 100, 28)),
        discs((80, 100, 20)) & ~discs((80, 100, 1.5)),
        abs(Y - 80 - 30 * np.sin(X / 15)) < 9,
        discs((80, 100, 30)) & ((Y % 17 > 1) | (X % 13 > 1)),
        Y >= 0,
        Y < 0,
        np.ones((1, 1), bool),
    ],
)
def test_other_single_shapes_stay_whole(mask):
    assert_array_equal(separate_objects(mask), mask)


def test_a_ragged_object_stays_whole():
    mask = discs((80, 100, 30)) & ~strokes(2, (50, 100, 72, 100), (110, 100, 88, 100))
    assert_array_equal(separate_objects(mask), mask)


def test_a_blob_is_cut_from_a_long_object_only_at_a_narrow_neck():
    for overlap, expected in (0, 2), (9, 1):
        mask = (abs(Y - 80) < 12) & (abs(X - 70) < 60) | discs((80, 144 - overlap, 15))
        assert separate_objects(mask).max() == expected


def test_a_disc_is_freed_from_a_branched_object():
    branched = strokes(17, (80, 10, 80, 120), (10, 60, 150, 60))
    objects = separate_objects(branched | discs((80, 140, 13)))
    assert objects.max() == 2
    assert np.count_nonzero(objects == objects[80, 140]) < 600


def test_a_long_object_with_a_waist_stays_whole():
    mask = np.hypot((Y - 80) / 8, (abs(X - 100) - 36) / 50) < 1
    assert_array_equal(separate_objects(mask), mask)


def test_a_hole_does_not_part_a_round_object():
    mask = np.hypot((Y - 80) / 15, (X - 100) / 20) < 1
    mask &= np.hypot((Y - 80) / 10, (X - 100) / 3) > 1
    assert_array_equal(separate_objects(mask), mask)


def test_the_options_of_separating():
    mask = discs((80, 60, 20), (80, 92, 20), (10, 10, 1.5))
    settings = {}, {"min_size": 1}, {"neck": 0}, {"min_size": 9999}
    assert [separate_objects(mask, **s).max() for s in settings] == [2, 3, 1, 0]
    assert separate_objects(discs((80, 60, 50), (10, 150, 5))).max() == 2  # no speck
    assert separate_objects([[1, 0, 1, 1]]).tolist() == [[1, 0, 2, 2]]
    with pytest.raises(ValueError, match="mask == 1"):
        separate_objects([[0, 1, 2]])


def test_measures_are_those_of_scikit_image():
    rng = np.random.default_rng(0)
    objects = 1000 * separate_objects(
        gaussian_filter(rng.normal(size=Y.shape), 4) > 0.05
    )
    image = rng.integers(0, 4000, (*Y.shape, 5), np.uint16)
    names = "label centroid area perimeter axis_major_length axis_minor_length"
    expected = regionprops_table(objects, image, [*names.split(), "intensity_mean"])
    found = pd.DataFrame(measure_objects(objects, image))
    assert_allclose(found, pd.DataFrame(expected), atol=1e-6)
    empty = pd.DataFrame(measure_objects(0 * objects, image))
    assert list(empty) == list(found) and not len(empty)


def test_missing_pixels_are_left_out_of_means():
    table = measure_objects([[1, 1, 2]], [[np.nan, 4.0, np.nan]])
    assert_array_equal(table["mean_1"], [4, np.nan])
    with pytest.raises(ValueError, match="has shape"):
        measure_objects([[1, 1]], [[1, 2, 3]])


@pytest.mark.parametrize("height", [0.5, 1.0])
def test_physical_units(tmp_path, height):
    circle = np.hypot((Y - 80) * height, (X - 100) * 0.5) < 30
    tifffile.imwrite(
        path := tmp_path / "a.tif", circle.astype(np.uint16), imagej=True,
        resolution=(2, 1 / height), metadata={"unit": "um"},
    )  # fmt: skip
    table = measure_objects(circle.astype(int), path)
    found = [table[name][0] for name in ("area_um2", "major_axis_um", "minor_axis_um")]
    assert_allclose(found, [np.pi * 900, 60, 60], rtol=0.01)
    assert_allclose(table["perimeter_um"], np.pi * 60, rtol=0.06)


@pytest.mark.parametrize(("tile", "largest_box"), [(999, 10**6), (37, 10**6), (37, 0)])
def test_objects_that_cross_tiles_count_once(monkeypatch, tile, largest_box):
    rng = np.random.default_rng(1)
    noise = gaussian_filter(rng.normal(size=Y.shape), 3)
    mask = np.digitize(noise, [-0.08, 0.02, 0.15]).astype(np.uint8)
    mask[strokes(1, (0, 0, 159, 159))] = 1
    image = rng.random((*Y.shape, 3))
    monkeypatch.setattr(_census, "_TILE", tile)
    monkeypatch.setattr(_census, "_LARGEST_BOX", largest_box)
    neck = 0.9 if largest_box else 0  # a giant is not split
    split = _census.split_components
    monkeypatch.setattr(_census, "split_components", lambda parts: split(parts, neck))
    values, columns = _census.take_census(mask, 3, Source.of(image))
    for value in range(3):
        objects = separate_objects(mask == value, neck=neck)
        expected = pd.DataFrame(measure_objects(objects, image)).round(6)
        expected = expected.sort_values(["center_y", "center_x"])
        found = pd.DataFrame(columns)[values == value]
        assert_allclose(found.iloc[:, 1:], expected.iloc[:, 1:], atol=1e-5)


def test_label_counts_objects(segclass, tmp_path, monkeypatch, landscapes):
    def label(*options):
        status, _, errors = segclass("label", *options, "-o", "out", "--model", "m")
        assert status == 0
        return errors

    monkeypatch.chdir(tmp_path)
    names = {0: "sky", 1: "grass", 2: "=house"}
    labeler = sc.make_block_labeler().set_params(label__class_names=names)
    sc.save_model(labeler.fit(*landscapes), "m")
    for i, name in enumerate("ab"):
        save(Path(f"in/{name}.png"), landscape(i)[0])
    label("in")
    assert not Path("out/objects.csv").exists()
    label("in/a.png", "--objects")
    label("in/b.png", "--objects")
    table, shares = pd.read_csv("out/objects.csv"), pd.read_csv("out/shares.csv")
    for i, name in enumerate(["a.png", "b.png"]):
        houses = measure_objects(
            separate_objects(load(f"out/{name}") == 2), f"in/{name}"
        )
        found = table[(table["photo"] == name) & (table["class"] == "'=house")]
        assert len(found) == shares["'=house count"][i] == 1
        for column in ("area", "center_x", "mean_3"):
            assert_allclose(found[column], houses[column], atol=1e-5)

    ours, made = Path("out/objects.csv").read_bytes(), Path("out/a.png").stat().st_ino
    assert "kept" not in label("in", "--objects") + label("in", "--overlay")
    assert Path("out/objects.csv").read_bytes() == ours
    assert Path("out/a.png").stat().st_ino == made

    time.sleep(0.02)  # for the clock of the file system
    with open("out/objects.csv", "w", newline="") as file:
        rows = csv.reader(ours.decode().splitlines())
        csv.writer(file).writerows(row for row in rows if row[0] != "a.png")
    assert label("in/b.png", "--objects").count("kept as objects.edited.csv") == 1
    assert "kept" not in label("in", "--objects")
    assert Path("out/objects.csv").read_bytes() == ours
