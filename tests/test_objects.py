"""Separating, measuring and counting objects."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import binary_dilation, distance_transform_edt, gaussian_filter
from scipy.ndimage import label as patches_of
from skimage import draw
from skimage.measure import regionprops_table

import sklearn_segclass as sc
from sklearn_segclass._core.spool import Spool
from sklearn_segclass.grid.windows import whole
from sklearn_segclass.io import Reading, Source
from sklearn_segclass.objects import (
    _brightness,
    _strips,
    measure_objects,
    separate_objects,
)
from sklearn_segclass.objects._census import Counting, objects_of_classes, take_census
from sklearn_segclass.objects._depth import smooth_depth
from sklearn_segclass.objects._distances import distances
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
    names += " intensity_mean intensity_std intensity_min intensity_max"
    expected = pd.DataFrame(regionprops_table(objects, image, names.split()))
    found = pd.DataFrame(measure_objects(objects, image))
    assert_allclose(found.iloc[:, :-5], expected, atol=1e-6)
    assert found["sum_5"].tolist() == [
        image[objects == k, 4].sum() for k in found["object"]
    ]
    empty = pd.DataFrame(measure_objects(0 * objects, image))
    assert list(empty) == list(found) and not len(empty)


def test_missing_pixels_are_left_out_of_means():
    table = measure_objects([[1, 1, 2]], [[np.nan, 4.0, np.nan]])
    for statistic in ("mean", "min", "max", "sum"):
        assert_array_equal(table[f"{statistic}_1"], [4, np.nan])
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


def test_the_pixel_size_can_be_given():
    for image in (None, [[5, 6, 7]]):
        table = measure_objects([[1, 1, 0]], image, pixel_size=(2, 3, "mm"))
        assert table["area_mm2"].tolist() == [12]


def test_a_high_level_does_not_drown_the_spread():
    table = measure_objects([[1, 1]], [[1e12 + 1, 1e12 + 3]])
    assert table["std_1"].tolist() == [1]


def test_a_ring_is_shared_with_the_nearest_object():
    objects = discs((80, 60, 10)) + 7 * discs((80, 85, 10), (3, 3, 6))
    image = np.random.default_rng(0).random(Y.shape)
    table = measure_objects(objects, image, ring=4.5)
    away = [distance_transform_edt(objects != k) for k in (1, 7)]
    for i in (0, 1):
        ring = (objects == 0) & (away[i] <= 4.5) & (away[i] < away[1 - i])
        values = image[ring]
        titles = "area mean_1 std_1 min_1 max_1 sum_1"
        assert_allclose(
            [table[f"ring_{title}"][i] for title in titles.split()],
            [
                ring.sum(),
                values.mean(),
                values.std(),
                min(values),
                max(values),
                sum(values),
            ],
        )
    with pytest.raises(ValueError, match="ring"):
        measure_objects(objects, image, ring=-1)


def test_bands_keep_their_own_numbers():
    scene = np.full((20, 20, 6), [10, 20, 30, 40, 50, 60], np.int16)
    model = sc.make_region_segmenter().set_params(rescale__bands=(3, 2, 1))
    table = measure_objects(model.transform([scene])[0])
    assert [table[f"max_{k}"][0] for k in range(1, 7)] == scene[0, 0].tolist()
    some = Source.of(scene, reading=Reading(bands=(4, 1)))
    table = measure_objects(np.ones((20, 20), int), some)
    assert {k: v[0] for k, v in table.items() if "mean" in k} == {
        "mean_5": 50,
        "mean_2": 20,
    }


@pytest.mark.parametrize(
    ("names", "titles"), [(["DAPI", "GFP"], ["DAPI", "GFP"]), (["2", "1"], ["1", "2"])]
)
def test_named_bands_name_their_columns(tmp_path, names, titles):
    bands = np.full((2, 8, 8), [[[10]], [[20]]], np.uint16)
    metadata = {"axes": "CYX", "Channel": {"Name": names}}
    tifffile.imwrite(tmp_path / "a.ome.tif", bands, metadata=metadata)
    table = measure_objects(np.eye(8, dtype=int), tmp_path / "a.ome.tif", ring=1)
    for start in ("mean", "max", "ring_mean"):
        assert [table[f"{start}_{title}"][0] for title in titles] == [10, 20]
    assert [table["mean_1"][0], table["mean_2"][0]] == [10, 20]


@pytest.mark.parametrize("n_cells", [1, 3, 60])
@pytest.mark.parametrize("large", [[(80, 150, 40)], [(45, 150, 36), (112, 150, 36)]])
def test_a_large_patch_makes_no_specks_of_cells(n_cells, large):
    cells = [(8 + 12 * (k // 6), 8 + 12 * (k % 6), 3.7) for k in range(n_cells)]
    assert separate_objects(discs(*cells, *large)).max() == n_cells + len(large)


def test_specks_are_dropped_among_cells_even_if_they_are_more():
    cells = discs(*((30, x, 12) for x in range(20, 200, 40)))
    specks = (Y > 100) & (Y % 20 < 2) & (X % 20 < 2)
    assert_array_equal(separate_objects(cells | specks) > 0, cells)


def test_a_lobed_object_of_the_usual_size_stays_whole():
    cells = discs(*((25, x, 16) for x in range(20, 200, 40)))
    lobed = discs((100, 30, 10), (100, 48, 10), (116, 39, 9))
    lobed |= strokes(2, (100, 30, 87, 18), (100, 48, 87, 60), (116, 39, 132, 39))
    pair = discs((100, 120, 16), (100, 148, 16))
    assert separate_objects(lobed).max() > 1
    objects = separate_objects(cells | lobed | pair)
    assert [len(np.unique(objects[own])) for own in (lobed, pair)] == [1, 2]


def test_a_rim_does_not_swallow_what_it_surrounds():
    rim = discs((80, 100, 70)) & ~discs((80, 100, 66))
    assert separate_objects(rim | discs((80, 90, 12), (80, 110, 12))).max() == 3


def test_a_patch_is_split_at_any_size(monkeypatch):
    monkeypatch.setattr(_strips, "_STRIP_PIXELS", 2000)
    chain = [(12 + 13 * k, 12 + 13 * k, 10) for k in range(11)]
    for circles in (chain, [(80, 50, 50), (80, 140, 50)]):
        objects = separate_objects(discs(*circles))
        assert [objects[y, x] for y, x, _ in circles] == [*range(1, len(circles) + 1)]


@pytest.mark.hypothesis
@pytest.mark.parametrize("shape", [(1, 1), (1, 37), (37, 1), (2, 3), (33, 47)])
def test_distances_and_measures_at_odd_sizes(monkeypatch, shape):
    monkeypatch.setattr(_strips, "_STRIP_PIXELS", 100)
    mask = np.random.default_rng(0).random(shape) < 0.85
    mask[0, 0] = False
    assert_allclose(distances(mask, np.ones(2)), distance_transform_edt(mask), 1e-6)
    objects = separate_objects(mask, neck=0, min_size=1)
    assert objects.max() == patches_of(mask, np.ones((3, 3)))[1]
    assert measure_objects(objects, mask, ring=2)["area"].sum() == mask.sum()


@pytest.mark.parametrize("n_rows", [1, 7, 999])
def test_strips_and_tiles_give_what_the_whole_gives(monkeypatch, n_rows):
    rng = np.random.default_rng(1)
    noise = gaussian_filter(rng.normal(size=Y.shape), 3)
    mask = np.digitize(noise, [-0.08, 0.02, 0.15]).astype(np.uint8)
    mask[strokes(1, (0, 0, 159, 159))] = 1
    image, expected = rng.random((*Y.shape, 3)), np.zeros(Y.shape, int)
    for value in (0, 2):
        own = separate_objects(mask == value, neck=0.9)
        expected = np.where(own, own + expected.max(), expected)
    table = pd.DataFrame(measure_objects(expected, image, ring=3))

    monkeypatch.setattr(_strips, "_STRIP_PIXELS", n_rows * Y.shape[1])
    monkeypatch.setattr(_brightness, "_TILE", 37)
    spool, rules = Spool(mask.shape, mask.dtype), Counting(neck=0.9, ring=3)
    spool[whole(mask.shape)] = mask
    found = objects_of_classes(spool, (0, 2), rules, np.ones(2))
    objects, columns = take_census(found, Source.of(image), rules)
    assert_array_equal(objects.numbers[whole(mask.shape)], expected)
    pd.testing.assert_frame_equal(pd.DataFrame(columns), table)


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

    with open("out/objects.csv", "w", newline="") as file:
        rows = csv.reader(ours.decode().splitlines())
        csv.writer(file).writerows(row for row in rows if row[0] != "a.png")
    assert label("in/b.png", "--objects").count("kept as objects.edited.csv") == 1
    assert "kept" not in label("in", "--objects")
    assert Path("out/objects.csv").read_bytes() == ours


@pytest.mark.parametrize("shape", [(1, 1), (3, 40), (40, 3), (50, 61)])
def test_depths_are_blurred_within_each_patch_alone(shape):
    noise = np.random.default_rng(0).normal(size=shape)
    mask = gaussian_filter(noise, 3) > -0.01
    patches, n_patches = patches_of(mask, np.ones((3, 3)))
    depth = distances(patches, np.ones(2))
    expected = np.zeros(shape)
    for k in range(1, n_patches + 1):
        own = depth * (patches == k)
        sigma = np.clip(0.12 * own.max(), 0.4, 2)
        blurred = gaussian_filter(own, sigma, mode="nearest", radius=5)
        expected += blurred * (patches == k)
    assert_allclose(smooth_depth(patches, n_patches, np.ones(2)), expected, rtol=1e-4)
