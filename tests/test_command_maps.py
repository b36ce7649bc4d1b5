"""Results keep their image's place on the map."""

import csv
import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import rasterio
import tifffile
from numpy.testing import assert_array_equal
from rasterio import Affine
from rasterio.features import rasterize
from rasterio.warp import transform_geom
from shapely.geometry import shape

import sklearn_segclass as sc
from sklearn_segclass._core import spool as _spool
from sklearn_segclass.io import Source
from sklearn_segclass.io.masks._rules import MaskRules
from sklearn_segclass.io.rasters._writing import write_tiff
from sklearn_segclass.objects._outlines import moments_of, outlines
from tests.helpers import landscape, load, save

pytestmark = pytest.mark.filterwarnings("ignore:Dataset has no geotransform")

UTM, GRID = "EPSG:32633", Affine(10, 0, 500_000, 0, -10, 5_000_000)
NAMES = {0: "sky & <sea>", 1: "prés", 2: "roof"}
IMAGE, MASK = landscape(0)


def write(path, values, crs=UTM, transform=GRID, **options):
    bands = np.moveaxis(np.atleast_3d(values), 2, 0)
    n, height, width = bands.shape
    Path(path).parent.mkdir(exist_ok=True)
    with rasterio.open(
        path, "w", "GTiff", width, height, n, crs, transform, bands.dtype, **options
    ) as file:
        file.write(bands)
    return path


def features(path):
    return json.loads(Path(path).read_text())["features"]


@pytest.fixture(scope="module")
def model(landscapes, tmp_path_factory):
    labeler = sc.make_scene_labeler().set_params(label__class_names=NAMES)
    sc.save_model(labeler.fit(*landscapes), path := tmp_path_factory.mktemp("m") / "m")
    return path


@pytest.fixture(autouse=True)
def scene(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    image = IMAGE.clip(1)
    image[:5, :9] = 0
    return write("a.tif", image, nodata=0)


def test_label_writes_a_map(segclass, model):
    options = "--model", model, "--probabilities", "--overlay"
    for _ in ("fresh", "resumed"):
        assert segclass("label", "a.tif", "-o", "out", *options)[0] == 0
    assert len(list(Path("out").glob("[!.]*"))) == 4
    with rasterio.open("out/a.tif") as result:
        assert (result.crs, result.transform, result.nodata) == (UTM, GRID, 255)
        assert result.profile["tiled"] and result.compression and result.overviews(1)
        assert result.tags(1) == {f"CLASS_{k}": name for k, name in NAMES.items()}
        assert len({result.colormap(1)[k] for k in NAMES}) == 3
        classes, colors = result.read(1, masked=True), result.colormap(1)
    with tifffile.TiffFile("out/a.tif") as tiff:
        metadata = ElementTree.fromstring(tiff.pages.first.tags["GDAL_METADATA"].value)
    table = metadata.find("Item[@role='rat']/GDALRasterAttributeTable")
    assert [use.text for use in table.iter("Usage")] == ["5", "2", "6", "7", "8"]
    assert [[cell.text for cell in row] for row in table.iter("Row")] == [
        [str(k), name, *map(str, colors[k][:3])] for k, name in NAMES.items()
    ]
    assert classes.mask.sum() == classes.mask[:5, :9].sum() == 45
    assert np.mean(classes == MASK) > 0.9
    with rasterio.open("out/a.probabilities.tif") as result:
        assert result.descriptions == tuple(NAMES.values()) and result.transform == GRID
        shares = result.read(masked=True)
    assert_array_equal(shares.mask[0], classes.mask)
    assert_array_equal(shares.argmax(axis=0)[~classes.mask], classes.compressed())
    with open("out/shares.csv", encoding="utf-8-sig") as file:
        (row,) = csv.DictReader(file)
    assert float(row["prés"]) == pytest.approx(np.mean(classes == 1), abs=1e-6)


def test_a_map_that_was_edited_in_place_is_kept(segclass):
    segclass("segment", "a.tif", "-o", ".")
    with rasterio.open("a.tif.tif", "r+") as result:
        result.write(np.ones((1, 60, 80), np.uint8))
    edited = Path("a.tif.tif").read_bytes()
    assert "1 of 1" in segclass("segment", ".", "-o", ".", "--n-regions", 2)[1]
    assert Path("a.tif.tif").read_bytes() == edited
    assert np.unique(tifffile.imread("a.tif.2.tif")).tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("crs", "grid"),
    [
        (UTM, Affine(8, 6, 500_000, 6, -8, 5_000_000)),
        ("EPSG:4326", Affine(1e-4, 0, 15, 0, -1e-4, 45)),
        ("+proj=laea +lat_0=12 +lon_0=34 +ellps=GRS80", GRID),
    ],
)
def test_polygons_burn_back_to_the_mask(segclass, crs, grid):
    write("a.tif", IMAGE, crs, grid)
    assert segclass("segment", "a.tif", "-o", "out", "--polygons")[0] == 0
    with rasterio.open("out/a.tif") as result, rasterio.open("a.tif") as image:
        assert (result.crs, result.transform) == (image.crs, image.transform)
        regions = result.read(1)
    burnt = MaskRules().read("out/a.geojson", Source.of("a.tif"), MASK.shape)
    assert_array_equal(burnt, regions)
    for feature in features("out/a.geojson"):
        polygon = feature["geometry"]
        polygon = transform_geom(crs, UTM, polygon) if crs == "EPSG:4326" else polygon
        assert feature["properties"]["area"] == pytest.approx(shape(polygon).area, 1e-3)


@pytest.mark.parametrize("step", [-10, 10], ids=["north up", "south up"])
def test_outer_rings_run_anticlockwise_and_holes_clockwise(step):
    labels = np.pad(np.full((2, 2), 2, np.uint8), 2, constant_values=1)
    write("a.tif", labels, transform=Affine(10, 0, 500_000, 0, step, 5_000_000))
    sc.write_polygons(sc.Segmentation("a.tif", labels), "a.geojson")
    frame, core = (shape(f["geometry"]) for f in features("a.geojson"))
    assert frame.exterior.is_ccw and core.exterior.is_ccw
    assert [hole.is_ccw for hole in frame.interiors] == [False]


def test_polygons_of_a_photo_are_in_pixels_for_qupath(segclass, model):
    save(Path("b.png"), IMAGE)
    segclass("label", "b.png", "-o", "out", "--model", model, "--polygons")
    found = features("out/b.geojson")
    values = {name: value for value, name in NAMES.items()}
    pairs = [
        (f["geometry"], values[f["properties"]["classification"]["name"]])
        for f in found
    ]
    assert_array_equal(rasterize(pairs, MASK.shape, 99), load("out/b.png"))
    assert {f["properties"]["objectType"] for f in found} == {"annotation"}


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int32])
def test_outlines_of_noise_are_valid_and_exact(dtype):
    mask = np.random.default_rng(0).choice(3, (70, 300), p=[0.1, 0.65, 0.25])
    found = list(outlines(mask.astype(dtype), 0))
    polygons = [shape({"type": "Polygon", "coordinates": o.polygons[0]}) for o in found]
    assert all(polygon.is_valid for polygon in polygons)
    assert any(polygon.interiors for polygon in polygons)
    assert [polygon.area for polygon in polygons] == moments_of(found)[0].tolist()
    pairs = zip(polygons, (o.value for o in found), strict=True)
    assert_array_equal(rasterize(pairs, mask.shape), mask)


@pytest.mark.parametrize("size", [(1, 1), (700, 1030), (300, 513, 1), (257, 300, 3)])
def test_a_tiff_is_written_by_windows(size, monkeypatch):
    monkeypatch.setattr(_spool, "_HELD_BYTES", 0)
    values = np.random.default_rng(0).integers(0, 999, size, np.uint16)
    spool = _spool.scratch(size, values.dtype)
    spool[slice(0, size[0]), slice(0, size[1])] = values
    with open("t.tif", "wb") as file:
        write_tiff(file, spool)
    with tifffile.TiffFile("t.tif") as tiff:
        for level, page in enumerate(tiff.pages):
            expected = values[:: 2**level, :: 2**level]
            assert_array_equal(page.asarray().squeeze(), expected.squeeze())
        assert level and max(expected.shape) <= 256


def test_a_world_file_places_a_photo(segclass):
    save(Path("b.jpg"), IMAGE)
    Path("b.jgw").write_text("10\n0\n0\n-10\n500005\n4999995\n")
    Path("b.prj").write_text(rasterio.CRS.from_user_input(UTM).to_wkt())
    assert segclass("segment", "b.jpg", "-o", "out")[0] == 0
    with rasterio.open("out/b.tif") as result:
        assert (result.crs, result.transform) == (UTM, GRID)
