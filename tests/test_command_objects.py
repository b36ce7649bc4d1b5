"""The results on objects: their files, their options, and their units."""

import json
import sqlite3
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyogrio.raw
import pytest
import rasterio
import shapely
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from rasterio import Affine
from rasterio.control import GroundControlPoint
from rasterio.features import rasterize
from rasterio.transform import GCPTransformer
from scipy.ndimage import label
from shapely.geometry import shape

import sklearn_segclass as sc
from sklearn_segclass.image._drawing import stretched
from sklearn_segclass.io import Reading, Source
from sklearn_segclass.objects._census import Counting
from sklearn_segclass.objects._outlines import moments_of, object_outlines
from sklearn_segclass.objects._scale import Scale
from sklearn_segclass.objects._shapes import Shapes
from sklearn_segclass.results._batch import BatchRun, Request
from sklearn_segclass.results._jobs import Job, Outcome
from sklearn_segclass.results._watching import Watcher
from tests.helpers import load

Y, X = np.indices((64, 96))
CIRCLES = (20, 24, 10), (20, 42, 10), (46, 60, 5), (40, 92, 9)  # two touch; one is cut
CELLS = np.any([np.hypot(Y - y, X - x) < r for y, x, r in CIRCLES], axis=0)
IMAGE = np.random.default_rng(0).normal(300 + 200 * CELLS, 5).astype(np.uint16)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    labeler = sc.make_pixel_labeler().set_params(
        label__max_samples=3000,
        label__backbone=None,
        label__class_names={0: "glass", 1: "cell"},
    )
    path = tmp_path_factory.mktemp("m") / "m"
    sc.save_model(labeler.fit([IMAGE], [1 * CELLS]), path)
    return path


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tifffile.imwrite("a.tif", IMAGE)


@pytest.fixture
def run(segclass, model):
    def run(options, expected=0):
        arguments = f"label {options} a.tif -o out".split()
        status, _, errors = segclass(*arguments, "--model", model)
        assert status == expected, errors
        return errors

    return run


def put_on_map(crs, transform=None, **more):
    with rasterio.open(
        "a.tif", "w", "GTiff", 96, 64, 1, crs, transform, "uint16", **more
    ) as file:
        file.write(IMAGE, 1)


def features(path):
    return json.loads(Path(path).read_text())["features"]


def test_all_results_have_the_numbers_of_the_table(run):
    run("--objects --polygons --geopackage --overlay")
    table, numbers = pd.read_csv("out/objects.csv"), load("out/a.objects.png")
    assert table["class"].tolist()[-5:] == ["glass"] + ["cell"] * 4
    for title, column in sc.measure_objects("out/a.objects.png", "a.tif").items():
        assert_allclose(table[title], column, atol=1e-5)
    found = features("out/a.objects.geojson")
    pairs = [(f["geometry"], f["properties"]["object"]) for f in found]
    assert_array_equal(rasterize(pairs, Y.shape), numbers)
    meta, _, geometries, columns = pyogrio.raw.read("out/a.objects.gpkg")
    fields = dict(zip(meta["fields"], columns, strict=True))
    assert fields["class"].tolist() == table["class"].tolist()
    pairs = zip(shapely.from_wkb(geometries), fields["object"], strict=True)
    assert_array_equal(rasterize(pairs, Y.shape), numbers)
    picture = load("out/a.objects.overlay.png").astype(int)
    assert picture[20, 24, 2] > picture[55, 10, 2] + 150
    assert (picture[20, 30:36] == (255, 235, 0)).all(axis=1).any()  # the cut


@pytest.mark.parametrize(
    ("options", "count"),
    [("", 4), ("--neck 0", 3), ("--min-size 120", 3), ("--no-border --neck 0", 2)],
)
def test_the_options_choose_the_objects(run, options, count):
    run("--objects --polygons")
    run(f"--object-class cell {options}")
    shares = pd.read_csv("out/shares.csv")
    assert shares.columns[2:].tolist() == ["glass", "cell", "cell count"]
    assert shares["cell count"].tolist() == [count]
    assert pd.read_csv("out/objects.csv")["object"].tolist() == [*range(1, count + 1)]
    assert load("out/a.objects.png").max() == count
    assert Path("out/a.geojson").exists()
    assert not Path("out/a.objects.geojson").exists()  # its numbers would be wrong


def test_a_ring_leaves_out_objects_that_do_not_count(run):
    run("--object-class 1 --ring 30 --no-border")
    table = pd.read_csv("out/objects.csv")
    assert len(table) == 3
    assert_allclose(table["ring_mean_1"], 300, atol=1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--ring 3", "needs --object-class"),
        ("--object-class nucleus", "only glass, cell"),
        ("--neck 2", "neck == 2"),
    ],
)
def test_a_mistake_is_named(run, options, message):
    assert message in run(options, 2)
    assert not Path("out").exists()


def test_the_pixel_size_reaches_every_result(run):
    for side in (0.5, 2):
        run(f"--objects --probabilities --polygons --pixel-size {side}")
        table = pd.read_csv("out/objects.csv")
        assert_allclose(table["area_um2"], table["area"] * side**2)
        found = [f["properties"]["area_um2"] for f in features("out/a.objects.geojson")]
        assert_allclose(found, table["area_um2"])
        for name in ("a.png", "a.objects.png"):
            with Image.open(f"out/{name}") as result:
                assert_allclose(result.info["dpi"], 25_400 / side, rtol=1e-4)
        with Source.of("out/a.probabilities.tif").open() as result:
            assert_allclose(result.pixel_size.in_metres(), side * 1e-6)


@pytest.mark.parametrize(
    ("crs", "grid", "pixel_area"),
    [
        ("EPSG:32633", Affine(2, 1, 5e5, 0, -2, 5e6), 4),
        ("EPSG:3857", Affine(2, 0, 1e6, 0, -2, 8_399_738), 1.0034),  # at 60° north
        ("EPSG:2263", Affine(1, 0, 1e6, 0, -1, 2e5), 0.3048**2),
    ],
)
def test_measures_are_those_on_the_ground(run, crs, grid, pixel_area):
    put_on_map(crs, grid)
    run("--objects --polygons --geopackage")
    table = pd.read_csv("out/objects.csv")
    assert_allclose(table["area_m2"], table["area"] * pixel_area, rtol=1e-3)
    found = features("out/a.objects.geojson")
    assert {f["properties"]["unit"] for f in found} == {"m²"}
    assert_allclose([f["properties"]["area"] for f in found], table["area_m2"], 1e-5)
    centers = [shape(f["geometry"]).centroid.coords[0] for f in found]
    assert_allclose(table[["map_x", "map_y"]], centers, atol=1e-3, rtol=0)
    assert pyogrio.read_info("out/a.gpkg")["crs"] == crs
    with rasterio.open("out/a.objects.tif") as result:
        assert (result.crs, result.transform, result.nodata) == (crs, grid, 0)
    again = sc.measure_objects("out/a.objects.tif", "a.tif")
    assert_allclose(again["area_m2"], table["area_m2"], rtol=1e-5)


def test_the_scale_changes_over_a_map_of_the_world():
    grid = Affine(1, 0, -180, 0, -1, 90)
    objects = np.ones((180, 360), np.uint8)
    objects[29:31, 0] = 2
    with rasterio.open(
        "w.tif", "w", "GTiff", 360, 180, 1, "EPSG:4326", grid, "uint8"
    ) as file:
        file.write(objects, 1)
    areas = sc.measure_objects(objects, "w.tif")["area_m2"]
    assert_allclose(areas, [510.07e12, 2 * 111_412 * 55_800], rtol=0.02)
    assert Scale.of(Source.of("w.tif")).unit == "m"


def test_polygons_bend_with_control_points(run):
    points = [
        GroundControlPoint(r, c, 5e5 + 10 * c + 0.05 * (r - 32) ** 2, 5e6 - 10 * r)
        for r in range(0, 65, 16)
        for c in range(0, 97, 24)
    ]
    put_on_map("EPSG:32633", gcps=points)
    run("--polygons")
    glass = max(
        (shape(f["geometry"]) for f in features("out/a.geojson")), key=shapely.area
    )
    with GCPTransformer(points) as bent:
        on_edge = shapely.Point(bent.xy(32, 0, offset="ul"))
    assert glass.exterior.distance(on_edge) < 0.01


def test_a_geopackage_is_renewed_unless_it_was_edited(run):
    put_on_map("EPSG:32633", Affine(2, 0, 5e5, 0, -2, 5e6))
    run("--geopackage")
    first = Path("out/a.gpkg").stat().st_ino
    run("--geopackage")
    assert Path("out/a.gpkg").stat().st_ino == first
    put_on_map("EPSG:32633", Affine(2, 0, 6e5, 0, -2, 5e6))
    run("--geopackage")
    assert pyogrio.read_info("out/a.gpkg")["total_bounds"][0] == 6e5

    database = sqlite3.connect("out/a.gpkg", isolation_level=None)
    database.execute("DELETE FROM outlines WHERE class = 'glass'")
    database.close()
    edited = Path("out/a.gpkg").read_bytes()
    run("--geopackage")
    assert Path("out/a.gpkg").read_bytes() == edited
    assert pyogrio.read_info("out/a.2.gpkg")["features"] == 4


def test_an_image_without_objects_has_empty_results(run):
    run("--min-size 99999 --polygons --geopackage --overlay")
    assert pd.read_csv("out/shares.csv")["cell count"].tolist() == [0]
    assert not load("out/a.objects.png").any() and not features("out/a.objects.geojson")
    assert pyogrio.read_info("out/a.objects.gpkg")["features"] == 0


def test_outlines_have_the_moments_of_their_pixels():
    objects = np.random.default_rng(0).choice(4, (30, 40), p=[0.1, 0.7, 0.1, 0.1])
    found = object_outlines(objects.astype(np.int32))
    for own, expected in zip(moments_of(found), Shapes.of(objects, 3), strict=False):
        assert_allclose(own, expected, atol=1e-9)


def test_a_dim_object_shows_beside_a_bright_one():
    light = np.random.default_rng(0).normal(100, 2, (*Y.shape, 1))
    light[:9, :9], light[30:40, 30:40] = 4000, 200
    picture = stretched(light).astype(int)
    assert picture[35, 35, 0] > np.median(picture) + 30


@dataclass(frozen=True)
class Thresholding(Job):
    command = "threshold"
    finds_objects = True

    def __call__(self, source, parts, progress=id):
        return Outcome.of_objects(*label(source.read().bands[..., 0] > 400))


def test_a_job_may_find_the_objects_itself():
    for rules, count in (Counting(), 3), (Counting(counts_border=False), 2):
        extras = "overlay", "polygons"
        request = Request([Path("a.tif")], Path("out"), Reading(), "own", extras, rules)
        BatchRun(Thresholding(None), request, Watcher()).run()
        assert pd.read_csv("out/shares.csv")["object count"].tolist() == [count]
        assert len(pd.read_csv("out/objects.csv")) == load("out/a.png").max() == count
        assert len(features("out/a.geojson")) == count
        assert len(list(Path("out").glob("a.*"))) == 3
