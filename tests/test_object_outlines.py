"""Fiji's ROIs and files of polygons are read as numbered objects."""

import json
import zipfile

import numpy as np
import pytest
import rasterio
from numpy.testing import assert_array_equal
from roifile import ROI_OPTIONS, ROI_TYPE, ImagejRoi, roiwrite

from sklearn_segclass import Polygons, metrics
from sklearn_segclass.grid.windows import whole
from sklearn_segclass.io import Source
from sklearn_segclass.io.masks._objects import open_objects

SHAPE = 40, 60
Y, X = np.indices(SHAPE) + 0.5
GRID = rasterio.Affine(10, 0, 500_000, 0, -10, 5_000_000)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def numbers(target, image=None):
    source = Source.of(np.zeros(SHAPE) if image is None else image)
    with open_objects(target, source) as read:
        found = read(whole(SHAPE))
        assert_array_equal(read(np.s_[7:31, 9:44]), found[7:31, 9:44])
    assert found.dtype == np.int32
    return found


def inside(left, top, right, bottom):
    return (left < X) & (right > X) & (top < Y) & (bottom > Y)


def ring(left, top, right, bottom):
    return [[left, top], [right, top], [right, bottom], [left, bottom]]


def box_roi(kind, left, top, right, bottom, **more):
    return ImagejRoi(
        roitype=kind, left=left, top=top, right=right, bottom=bottom, **more
    )


def traced(points, kind=ROI_TYPE.POLYGON):
    roi = ImagejRoi.frompoints(points)
    roi.roitype = kind
    return roi


def feature(*boxes, **properties):
    shape = {"type": "MultiPolygon", "coordinates": [[ring(*box)] for box in boxes]}
    return {"type": "Feature", "geometry": shape, "properties": properties}


def geojson(*features, **more):
    with open("a.geojson", "w") as file:
        json.dump({"type": "FeatureCollection", "features": features, **more}, file)
    return "a.geojson"


def on_the_map():
    with rasterio.open(
        "a.tif", "w", "GTiff", 60, 40, 1, "EPSG:32633", GRID, "uint8"
    ) as file:
        file.write(np.zeros(SHAPE, "u1"), 1)
    return "a.tif"


def test_every_kind_of_area():
    path = []
    for box in (30, 20, 42, 32), (33, 23, 37, 27), (50, 20, 55, 25):  # a hole; an isle
        first, *others = ring(*box)
        path += [0, *first, *(v for point in others for v in (1, *point)), 4]
    composite = {"multi_coordinates": np.float32(path), "shape_roi_size": len(path)}
    rois = [
        box_roi(ROI_TYPE.RECT, -3, 2, 8, 9),
        traced(ring(8, 2, 15, 9)),
        traced(ring(20.2, 2.2, 25.7, 8.7), ROI_TYPE.FREEHAND),
        box_roi(ROI_TYPE.OVAL, 2, 15, 22, 29),
        box_roi(ROI_TYPE.RECT, 30, 20, 55, 32, **composite),
    ]
    roiwrite("RoiSet.zip", rois, name=list("abcde"))
    with zipfile.ZipFile("RoiSet.zip", "a") as archive:
        archive.writestr("__MACOSX/._a.roi", "what Finder adds")
    areas = [
        inside(0, 2, 8, 9),
        inside(8, 2, 15, 9),
        inside(20, 2, 26, 9),
        np.hypot((X - 12) / 10, (Y - 22) / 7) < 1,
        inside(30, 20, 42, 32) ^ inside(33, 23, 37, 27) | inside(50, 20, 55, 25),
    ]
    expected = np.select(areas, range(1, 6))
    assert_array_equal(numbers("RoiSet.zip"), expected)
    assert_array_equal(numbers("RoiSet.zip", on_the_map()), expected)
    assert metrics.object_f1("RoiSet.zip", expected, iou_threshold=0.99) == 1


def test_rounded_corners_and_splines():
    box_roi(ROI_TYPE.RECT, 5, 5, 25, 25, rounded_rect_arc_size=20).tofile("a.roi")
    disc = np.hypot(X - 15, Y - 15) < 10
    assert_array_equal(numbers("a.roi"), disc)
    diamond = traced([[5, 15], [15, 5], [25, 15], [15, 25]])
    diamond.options |= ROI_OPTIONS.SPLINE_FIT
    diamond.tofile("b.roi")
    assert metrics.object_f1("b.roi", disc, iou_threshold=0.9) == 1


@pytest.mark.parametrize("kind", [ROI_TYPE.POINT, ROI_TYPE.POLYLINE, ROI_TYPE.LINE])
def test_points_and_lines_are_refused(kind):
    traced(ring(1, 1, 9, 9), kind).tofile("a.roi")
    with pytest.raises(ValueError, match=f"type {kind.name.lower()}, which outlines"):
        numbers("a.roi")


def test_bad_sets(tmp_path):
    rois = [box_roi(ROI_TYPE.RECT, 1, 1, 5, 5, z_position=z) for z in (1, 2)]
    roiwrite("stack.zip", rois, name=["a", "b"])
    zipfile.ZipFile("empty.zip", "w").close()
    (tmp_path / "cut.zip").write_bytes((tmp_path / "stack.zip").read_bytes()[:50])
    for name, message in {"stack": "slices", "empty": "no .roi", "cut": "dam"}.items():
        with pytest.raises(ValueError, match=f"{name}.zip .*{message}"):
            numbers(f"{name}.zip")


def test_each_feature_is_one_object_whatever_its_class():
    boxes = (2, 2, 9, 9), (9, 2, 20, 9), (30, 30, 35, 35)
    path = geojson(feature(boxes[0], kind="a"), feature(*boxes[1:], kind="a"))
    assert_array_equal(numbers(path), np.select([inside(*b) for b in boxes], [1, 2, 2]))
    assert not numbers(geojson()).any()
    point = {"geometry": {"type": "Point", "coordinates": [3, 3]}}
    with pytest.raises(ValueError, match=r"Feature 1 .* a point or a line"):
        numbers(geojson(point))


def test_qupaths_parents_and_ignored_areas():
    boxes = (5, 5, 9, 9), (20, 5, 25, 9), (0, 0, 30, 20)
    path = geojson(
        feature(boxes[2], objectType="annotation"),
        feature(boxes[0], objectType="cell"),
        feature(boxes[1], objectType="annotation", classification={"name": "Ignore*"}),
    )
    assert_array_equal(
        numbers(path), np.select([inside(*b) for b in boxes], [2, -1, 0], -1)
    )


def test_an_outline_around_several_others_is_their_background():
    boxes = [(x, 5, x + 4, 9) for x in (2, 12, 22)] + [(0, 0, 30, 20)]
    expected = np.select([inside(*box) for box in boxes], [1, 2, 3, 0], -1)
    assert_array_equal(numbers(geojson(*map(feature, boxes))), expected)


@pytest.mark.parametrize("name", ["a.geojson", "a.gpkg", "a.shp"])
def test_outlines_on_the_map(name):
    pyogrio, shapely = map(pytest.importorskip, ["pyogrio", "shapely"])
    boxes = (2, 2, 9, 9), (9, 2, 20, 9)
    corners = np.reshape(boxes, (2, 2, 2)) * (GRID.a, GRID.e) + (GRID.c, GRID.f)
    shapes = shapely.box(*corners.reshape(2, 4).T)
    pyogrio.raw.write(
        name, shapely.to_wkb(shapes), [], [], geometry_type="Polygon", crs="EPSG:32633"
    )
    expected = np.select([inside(*box) for box in boxes], [1, 2])
    assert_array_equal(numbers(Polygons(name), on_the_map()), expected)


def test_a_map_whose_no_data_value_is_0_has_a_background():
    mask = np.select([inside(2, 2, 9, 9), inside(9, 2, 20, 9)], [1, 255]).astype("u1")
    with rasterio.open(
        "mask.tif", "w", "GTiff", 60, 40, 1, "EPSG:32633", GRID, "uint8", 0
    ) as file:
        file.write(mask, 1)
    assert_array_equal(numbers("mask.tif", on_the_map()), mask)
