"""Separating and measuring objects in stacks and time series."""

import numpy as np
import pandas as pd
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from scipy.spatial.transform import Rotation
from scipy.special import elliprg
from skimage import measure

from sklearn_segclass._core.spool import Spool
from sklearn_segclass.grid.label_maps import connected_components, overlaps
from sklearn_segclass.grid.windows import whole
from sklearn_segclass.io import Reading, Source
from sklearn_segclass.objects import (
    _brightness,
    _strips,
    measure_objects,
    separate_objects,
)
from sklearn_segclass.objects._census import Counting, objects_of_classes, take_census
from sklearn_segclass.objects._distances import distances

SPACINGS = [(1, 1, 1), (3, 1, 1), (2, 0.5, 0.75)]


def places(spacing, extent=(60, 60, 60)):
    shape = np.rint(np.divide(extent, spacing)).astype(int)
    return np.moveaxis(np.indices(shape), 0, -1) * spacing


def balls(spacing, *spheres):
    points = places(spacing)
    return np.any([np.linalg.norm(points - c, axis=-1) < r for *c, r in spheres], 0)


def ellipsoid(spacing, radii, angles=(0, 0, 0)):
    turn = Rotation.from_euler("xyz", angles, degrees=True).as_matrix()
    offsets = (places(spacing) - [29.6, 30.3, 30.1]) @ turn
    return np.linalg.norm(offsets / radii, axis=-1) < 1


@pytest.mark.parametrize("spacing", SPACINGS)
@pytest.mark.parametrize(
    "spheres",
    [
        [(21, 30, 30, 11), (39, 30, 30, 11)],
        [(30, 30, 21, 11), (30, 30, 39, 11)],
        [(24, 24, 24, 15), (36, 36, 36, 8)],
        [(z, y, x, 10) for z in (21, 39) for y in (21, 39) for x in (21, 39)],
    ],
)
def test_touching_balls_are_parted(spacing, spheres):
    mask = balls(spacing, *spheres)
    objects = separate_objects(mask, pixel_size=spacing)
    assert_array_equal(objects > 0, mask)
    centers = np.rint(np.array(spheres)[:, :3] / spacing).astype(int)
    assert sorted(objects[*centers.T]) == [*range(1, objects.max() + 1)]


@pytest.mark.parametrize("spacing", SPACINGS)
@pytest.mark.parametrize("radii", [(25, 7, 7), (7, 22, 22), (10, 16, 24)])
def test_an_ellipsoid_stays_whole_even_with_a_cavity(spacing, radii):
    mask = ellipsoid(spacing, radii, (20, 40, 70)) & ~balls(spacing, (30, 30, 30, 4))
    assert separate_objects(mask, pixel_size=spacing).max() == 1


@pytest.mark.parametrize("spacing", [*SPACINGS, (2.5, 0.5, 0.5)])
@pytest.mark.parametrize(
    ("radii", "angles"),
    [
        ((15, 15, 15), (0, 0, 0)),
        ((12, 18, 24), (0, 0, 0)),
        ((24, 15, 12), (0, 0, 0)),
        ((24, 15, 12), (20, 40, 70)),
    ],
)
def test_an_ellipsoid_has_its_true_measures(spacing, radii, angles):
    mask = ellipsoid(spacing, radii, angles)
    table = measure_objects(mask.astype(np.uint8), pixel_size=spacing)
    surface = 4 * np.pi * np.prod(radii) * elliprg(*np.power(radii, -2.0))
    assert_allclose(table["surface_um2"], surface, rtol=0.03)
    assert_allclose(table["volume_um3"], 4 / 3 * np.pi * np.prod(radii), rtol=0.01)
    axes = [table[f"{name}_axis_um"][0] for name in ("minor", "middle", "major")]
    assert_allclose(axes, 2 * np.sort(radii), rtol=0.02)
    center = [table[f"center_{axis}_um"][0] for axis in "zyx"]
    assert_allclose(center, [29.6, 30.3, 30.1], atol=0.2)


def test_measures_are_those_of_scikit_image():
    rng = np.random.default_rng(0)
    image = rng.random((12, 30, 40))
    objects = 3 * separate_objects(ndimage.gaussian_filter(image, 2) > 0.51)
    table = measure_objects(objects, image)
    names = {
        "object": "label",
        "volume": "area",
        "center_z": "centroid-0",
        "center_x": "centroid-2",
        "major_axis": "axis_major_length",
        "mean_1": "intensity_mean",
    }
    wanted = {name.split("-")[0] for name in names.values()}
    expected = measure.regionprops_table(objects, image, wanted)
    assert len(table["object"]) > 3
    assert "volume_um3" not in table
    for ours, theirs in names.items():
        assert_allclose(table[ours], expected[theirs])


def test_a_ring_is_as_thick_along_every_axis():
    objects = balls((3, 1, 1), (30, 30, 30, 8)).astype(int)
    table = measure_objects(objects, ring=4, pixel_size=(1.5, 0.5, 0.5))
    gaps = ndimage.distance_transform_edt(objects == 0, (3, 1, 1))
    assert table["ring_volume"] == np.sum((gaps > 0) & (gaps <= 4))


def test_a_file_states_its_spacing(tmp_path):
    mask = balls((3, 1, 1), (21, 30, 30, 11), (39, 30, 30, 11)).astype(np.uint8)
    metadata = {"axes": "ZYX", "spacing": 1.5, "unit": "um"}
    path = tmp_path / "mask.tif"
    tifffile.imwrite(path, mask, imagej=True, resolution=(2, 2), metadata=metadata)
    objects = separate_objects(path)
    assert_array_equal(objects, separate_objects(mask, pixel_size=(3, 1, 1)))
    assert measure_objects(objects, path)["volume_um3"].sum() == mask.sum() * 0.375
    assert measure_objects(path)["volume_um3"] == mask.sum() * 0.375


@pytest.mark.parametrize("axes", ["TYX", "TZYX"])
def test_each_frame_of_a_series_stands_alone(axes):
    one = balls((3, 1, 1), (30, 30, 21, 11))
    two = one | balls((3, 1, 1), (30, 30, 39, 11))
    series = np.stack([two, 0 * one, one])
    series = series if "Z" in axes else series[:, 10]
    objects = separate_objects(series, axes=axes, pixel_size=(3, 1, 1))
    assert objects.shape == series.shape
    image = np.stack([series * 5, series * 7], axis=1)
    table = measure_objects(objects, image, axes=axes.replace("T", "TC"))
    assert table["frame"].tolist() == [0, 0, 2]
    assert table["object"].tolist() == [1, 2, 1]
    assert table["mean_2"].tolist() == [7, 7, 7]
    assert_array_equal(measure_objects(objects, axes=axes)["frame"], [0, 0, 2])


def test_objects_of_another_shape_are_refused():
    with pytest.raises(ValueError, match="shape"):
        measure_objects(np.ones((5, 9, 9), int), np.ones((6, 9, 9)), axes="ZYX")
    with pytest.raises(ValueError, match="shape"):
        measure_objects(np.ones((5, 9, 9), int), np.ones((9, 9)))


@pytest.mark.hypothesis
@pytest.mark.parametrize("shape", [(2, 1, 5), (2, 17, 6), (19, 1, 7), (11, 13, 17)])
def test_kernels_at_odd_sizes(monkeypatch, shape):
    monkeypatch.setattr(_strips, "_STRIP_PIXELS", 100)
    mask, sides = np.random.default_rng(0).random(shape) < 0.7, np.array([2.5, 0.8, 1])
    mask[0, 0, 0] = False
    expected = ndimage.distance_transform_edt(mask, sides)
    assert_allclose(distances(mask, sides), expected, rtol=1e-6)

    objects = separate_objects(mask, neck=0, min_size=1, pixel_size=sides)
    assert objects.max() == ndimage.label(mask, np.ones((3, 3, 3)))[1]
    assert measure_objects(objects, mask, ring=2)["volume"].sum() == mask.sum()

    parts, n_parts = connected_components(mask)
    theirs = measure.label(mask.astype(int), background=-1, connectivity=1)
    assert n_parts == theirs.max() == len(overlaps(parts, theirs).counts)


def test_blocks_give_what_the_whole_gives(monkeypatch):
    rng, sides = np.random.default_rng(1), (2, 1, 1)
    image = rng.random((27, 40, 50))
    mask = ndimage.gaussian_filter(image, (1, 2, 2)) > 0.53
    expected = separate_objects(mask, pixel_size=sides)
    table = pd.DataFrame(measure_objects(expected, image, ring=3, pixel_size=sides))
    assert len(table) > 10

    monkeypatch.setattr(_strips, "_STRIP_PIXELS", 1)
    monkeypatch.setattr(_brightness, "_RING_BLOCK", (5, 17, 23))
    spool, rules = Spool(mask.shape, np.uint8), Counting(ring=3)
    spool[whole(mask.shape)] = mask
    source = Source.of(image, reading=Reading(axes="ZYX", pixel_size=sides))
    found = objects_of_classes(spool, [1], rules, np.divide(sides, sides[-1]))
    objects, columns = take_census(found, source, rules)
    assert_array_equal(objects.numbers[whole(mask.shape)], expected)
    pd.testing.assert_frame_equal(pd.DataFrame(columns), table)
