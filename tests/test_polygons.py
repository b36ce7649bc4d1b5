"""Files of polygons, lines and points as masks."""

import json
import sys
from pathlib import Path

import numpy as np
import pyogrio.raw
import pytest
import rasterio
import shapely
from numpy.testing import assert_array_equal
from rasterio import Affine
from rasterio.control import GroundControlPoint
from rasterio.features import rasterize, shapes
from rasterio.warp import transform_geom

from sklearn_segclass import load_model, make_block_labeler, save_model
from sklearn_segclass.grid.windows import tiles_of, whole
from sklearn_segclass.io import Source
from sklearn_segclass.io.geo import _polygons
from sklearn_segclass.io.geo._boxes import BoxIndex
from sklearn_segclass.io.geo._polygons import Polygons
from sklearn_segclass.io.masks import _placing
from sklearn_segclass.io.masks._objects import open_objects
from sklearn_segclass.io.masks._rules import MaskRules
from tests.helpers import landscape, save

UTM, GRID = "EPSG:32633", Affine(10, 0, 500_000, 0, -10, 5_000_000)
NAMES = {0: "sky & <sea>", 1: "prés", 2: "roof"}
IMAGE, MASK = landscape(0)
QUICK = "--method", "pixels", "--set", "max_samples=1000", "--set", "backbone=None"


@pytest.fixture(autouse=True)
def scene(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_raster("a.tif", IMAGE)
    save(Path("a.png"), IMAGE)


def write_raster(path, values, crs=UTM, transform=GRID, **options):
    bands = np.moveaxis(np.atleast_3d(values), 2, 0)
    n, height, width = bands.shape
    Path(path).parent.mkdir(exist_ok=True)
    with rasterio.open(
        path, "w", "GTiff", width, height, n, crs, transform, bands.dtype, **options
    ) as file:
        file.write(bands)
    return path


def moved(right, down=0, side=10):
    return Affine(side, 0, GRID.c + 10 * right, 0, -side, GRID.f - 10 * down)


def box(*corners):
    return shapely.box(*corners).__geo_interface__


def on_map(geometry, crs=UTM):
    placed = shapely.transform(
        shapely.geometry.shape(geometry), lambda xy: xy * (10, -10) + (GRID.c, GRID.f)
    )
    return transform_geom(UTM, crs, placed)


def write_json(features, path="m.geojson", **members):
    """Write pairs of a geometry and its class, or of a geometry and its properties."""
    found = [
        {"geometry": g, "properties": p if isinstance(p, dict) else {"class": p}}
        for g, p in features
    ]
    Path(path).write_text(json.dumps({"features": found, **members}))
    return path


def write_layer(path, features, crs=UTM, title="class", **options):
    geometries = [shapely.geometry.shape(g) if g else None for g, _ in features]
    classes = np.array([value for _, value in features])
    pyogrio.raw.write(
        path, shapely.to_wkb(geometries), [classes], [title], crs=crs,
        geometry_type="Polygon", **options,
    )  # fmt: skip
    return path


def burn(mask, image="a.png", **rules):
    return MaskRules(**rules).read(mask, Source.of(image), MASK.shape)


def qupath(**classification):
    return {"objectType": "annotation", "classification": classification}


@pytest.mark.parametrize("form", ["degrees", "crs", "pixels", "m.gpkg", "m.shp"])
def test_polygons_teach_and_score(segclass, form):
    labelled = np.arange(80) < np.full((60, 1), 70)
    found = [(g, NAMES[value]) for g, value in shapes(MASK, labelled)]
    if form == "degrees":
        path = write_json([(on_map(g, "EPSG:4326"), name) for g, name in found])
    elif form == "crs":
        crs = {"type": "name", "properties": {"name": UTM}}
        path = write_json([(on_map(g), {"Class": n}) for g, n in found], crs=crs)
    elif form == "pixels":
        path = write_json([(g, qupath(name=name)) for g, name in found])
    else:
        found = [(on_map(g, "EPSG:3857"), name) for g, name in found]
        path = write_layer(form, [*found, (None, "nowhere")], "EPSG:3857")
    expected = np.where(labelled, MASK.astype(int), -1)
    assert_array_equal(burn(path, "a.tif", class_names=NAMES), expected)

    write_raster("scenes/near.tif", IMAGE)
    write_raster("scenes/far.tif", IMAGE, transform=moved(500))
    images = "scenes/near.tif" if form == "pixels" else "scenes"
    status, printed, errors = segclass("train", images, path, "-o", "m", *QUICK)
    assert status == 0 and "prés, roof, sky & <sea>" in printed, errors
    printed = segclass("evaluate", images, path, "--model", "m")[1]
    assert float(printed.split()[-1].rstrip("%")) > 95


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (3, 2, 1, 0), (2, 0, 3, 1)])
def test_a_shape_inside_another_wins_in_any_order(order):
    # The two parts of the second are together larger than the first.
    parts = [box(5, 5, 35, 55)["coordinates"], box(42, 0, 80, 60)["coordinates"]]
    features = [
        (box(0, 0, 40, 60), 0),
        ({"type": "MultiPolygon", "coordinates": parts}, 1),
        (box(10, 10, 20, 20), 2),
        ({"type": "Point", "coordinates": [15.5, 12.5, 99]}, 3),
    ]
    expected = np.full(MASK.shape, -1)
    expected[:, :40] = 0
    expected[5:55, 5:35] = expected[:, 42:] = 1
    expected[10:20, 10:20] = 2
    expected[12, 15] = 3
    assert_array_equal(burn(write_json([features[k] for k in order])), expected)


def test_a_polygon_between_the_centres_gets_a_pixel():
    features = [
        (box(10.1, 20.1, 10.4, 20.4), 1),
        (box(29.9, 7.6, 30.3, 7.9), 2),
        (box(50.6, 5.1, 50.9, 9.9), 3),  # larger than a pixel, but thin
        (box(60, 30, 60, 30), 4),
        (box(0, 0, 40, 60), 0),
    ]
    expected = np.where(np.arange(80) < np.full((60, 1), 40), 0, -1)
    expected[[20, 7, 7, 30], [10, 30, 50, 60]] = 1, 2, 3, 4
    assert_array_equal(burn(write_json(features)), expected)


def test_windows_agree_with_the_whole_and_with_gdal():
    rng = np.random.default_rng(0)
    discs = shapely.buffer(shapely.points(rng.uniform(0, 70, (9, 2))), range(20, 2, -2))
    features = [(disc.__geo_interface__, k) for k, disc in enumerate(discs)]
    features += [({"type": "LineString", "coordinates": [[3, 1.2], [77.3, 50]]}, 9)]
    expected = rasterize(features, MASK.shape, -1, dtype="int32")
    with MaskRules().open(write_json(features[::-1]), Source.of(IMAGE)) as mask:
        for window in tiles_of(whole(MASK.shape), 17, 23):
            assert_array_equal(mask.read(window), expected[window])


@pytest.mark.parametrize(
    "lost", [box(5, 5, 30, 30), box(90, 5, 99, 9), box(70, 0, 80, 9)]
)
def test_a_class_that_gets_no_pixel_is_named(segclass, lost):
    image = IMAGE.clip(1)
    image[:9, 70:] = 0
    write_raster("a.tif", image, nodata=0)
    features = [(box(5, 5, 30, 30), "wood"), (box(35, 5, 60, 30), "sea"), (lost, "bog")]
    path = write_json([(on_map(g), name) for g, name in features])
    status, _, errors = segclass("train", "a.tif", path, "-o", "m", *QUICK)
    assert status == 2 and "No pixel is left for the class 'bog'" in errors


def test_fit_loses_no_class_either():
    path = write_json([(box(5, 5, 30, 30), 1), (box(5, 5, 30, 30), 2)])
    with pytest.raises(ValueError, match="No pixel is left for the class 1"):
        make_block_labeler().fit([IMAGE], [path])


def with_columns(**columns):
    rows = [
        dict(zip(columns, row, strict=True))
        for row in zip(*columns.values(), strict=True)
    ]
    return write_json([(box(k, 0, k + 1, 9), row) for k, row in enumerate(rows)])


COVER, PLOTS = ["sea", "sea", "wood", "wood"], ["p1", "p2", "p3", "p4"]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"class": COVER, "name": PLOTS, "owner": list("abab")}, COVER),
        ({"label": COVER, "owner": list("abab")}, COVER),
        ({"name": COVER, "id": [1, 2, 3, 4], "area": [0.5, 1, 2, 3]}, COVER),
        ({"landcover": COVER, "fid": [1, 2, 3, 4]}, COVER),
        ({"Classname": COVER, "Classvalue": [7, 7, "9", 9.0]}, [7, 7, 9, 9]),
        ({"class": COVER, "value": [0.5, 1.5, 2, 3]}, COVER),
        ({"name": PLOTS, "DN": [1, 1, 2, 2]}, [1, 1, 2, 2]),
    ],
)
def test_a_class_column_that_is_plain(columns, expected):
    assert burn(with_columns(**columns))[0, :4].tolist() == expected


@pytest.mark.parametrize(
    "other",
    [
        {"name": PLOTS},
        {"name": list("abab")},
        {"label": PLOTS},
        {"value": [120, 80, 95, 60]},
        {"class": COVER, "label": PLOTS},
        {"class": COVER, "value": [1, 2, 1, 2]},
        {"owner": list("abab")},
        {},
    ],
)
def test_a_class_column_that_is_in_doubt(other):
    path = with_columns(**other, ground=COVER)
    with pytest.raises(ValueError, match="--class-column"):
        burn(path)
    assert burn(Polygons(path, class_column="Ground"))[0, :4].tolist() == COVER


def test_the_command_takes_a_layer_and_a_column(segclass):
    halves = on_map(box(0, 0, 80, 9)), on_map(box(0, 55, 80, 60))
    write_layer("m.gpkg", [(halves[0], "x")], layer="roads")
    write_layer("m.gpkg", [*zip(halves, "ab", strict=True)], title="use", layer="plots")
    train = "train", "a.tif", "m.gpkg", "-o", "m", *QUICK
    for options, message in (
        ("", "layers 'roads', 'plots'"),
        ("--layer plots", "of 'use', with --class-column"),
        ("--layer plots --class-column us", "has a value for 'us'"),
    ):
        status, _, errors = segclass(*train, *options.split())
        assert status == 2 and message in errors
    options = "--layer", "plots", "--class-column", "use"
    assert segclass(*train, *options)[0] == 0
    assert load_model("m")[-1].class_names == {0: "a", 1: "b"}
    printed = segclass("evaluate", "a.tif", "m.gpkg", "--model", "m", *options)[1]
    assert float(printed.split()[-1].rstrip("%")) > 95


def test_only_other_formats_need_the_extra(segclass, monkeypatch):
    features = [(on_map(box(0, 0, 9, 9)), 1)]
    write_layer("m.shp", features)
    for name in ("pyogrio", "shapely"):
        monkeypatch.setitem(sys.modules, name, None)
    status, _, errors = segclass("train", "a.tif", "m.shp", "-o", "m")
    assert status == 2 and "[geo]" in errors and errors.count("\n") == 1
    assert (burn(write_json(features), "a.tif") == 1).sum() == 81


@pytest.mark.parametrize("name", ["m.gpkg", "m.shp", "m.geojson"])
def test_a_damaged_file_is_named(name):
    Path(name).write_text("nothing")
    with pytest.raises(ValueError, match=name):
        burn(name)


def test_an_error_does_not_quote_a_whole_file():
    Path("m.geojson").write_bytes(b'{"class": "for\xeat"}' + b" " * 10_000)
    with pytest.raises(ValueError, match="UnicodeDecodeError") as error:
        burn("m.geojson")
    assert len(str(error.value)) < 200


def test_a_class_derived_from_an_ignored_one_is_no_object():
    path = write_json([
        (box(0, 0, 9, 9), qupath(names=["Ignore*", "Positive"])),
        (box(20, 0, 29, 9), qupath(names=["Tumor", "Positive"])),
    ])  # fmt: skip
    with open_objects(path, Source.of(IMAGE)) as read:
        assert read(whole(MASK.shape))[0, [0, 15, 20]].tolist() == [-1, 0, 2]


def test_qupaths_derived_and_ignored_classes(segclass):
    path = write_json([
        (box(2, 2, 6, 6), qupath(name="Ignore*")),
        (box(0, 0, 30, 60), qupath(name="Stroma")),
        (box(40, 0, 80, 60), qupath(names=["Tumor", "Positive"])),
        (box(20, 20, 50, 30), qupath(name="Region*")),
        (box(0, 0, 80, 60), qupath(name="Region*")),
        (box(9, 9, 20, 20), {"objectType": "annotation", "name": "look here"}),
    ])  # fmt: skip
    assert segclass("train", "a.png", path, "-o", "m", *QUICK)[0] == 0
    names = load_model("m")[-1].class_names
    assert names == {0: "Stroma", 1: "Tumor: Positive"}
    expected = np.full(MASK.shape, -1)
    expected[:, :30], expected[:, 40:], expected[2:6, 2:6] = 0, 1, -1
    assert_array_equal(burn(path, class_names=names), expected)
    assert (burn(path, class_names=names | {5: "Ignore*"}) == 5).sum() == 16
    assert burn(write_json([(box(0, 0, 9, 9), "grade A*")]))[0, 0] == "grade A*"


@pytest.mark.parametrize(
    "empty",
    [
        None,
        {"type": "Point", "coordinates": []},
        {"type": "LineString", "coordinates": []},
        {"type": "Polygon", "coordinates": [[]]},
        {"type": "MultiPolygon", "coordinates": []},
        {"type": "MultiPolygon", "coordinates": [[]]},
        {"type": "GeometryCollection", "geometries": []},
    ],
)
def test_an_empty_geometry_is_passed_over(empty):
    path = write_json([(empty, "none"), (on_map(box(0, 0, 9, 9), "EPSG:4326"), 1)])
    assert burn(path, "a.tif").sum() == 81 - (MASK.size - 81)
    assert (burn(write_json([(empty, 1)], "n.geojson")) == -1).all()


@pytest.mark.parametrize("broken", [float("nan"), float("inf"), None, "4"])
def test_a_polygon_with_a_broken_coordinate_is_refused(broken):
    rings = [[[0, 0], [9, 0], [x, 9], [0, 0]] for x in (4, broken)]
    path = write_json([({"type": "Polygon", "coordinates": [r]}, 1) for r in rings])
    with pytest.raises(ValueError, match=r"Feature 2 of m\.geojson has coordinates"):
        burn(path)


def test_degrees_are_not_burnt_as_pixels():
    features = [(box(14.9, 45.1, 15.2, 45.3), 1), (box(17.2, 46.1, 18.4, 47.3), 2)]
    for path in (write_json(features), write_layer("m.shp", features, "EPSG:4326")):
        with pytest.raises(ValueError, match=r"a\.png has no place"):
            burn(path)
    houses = [(g, {"object_type": "house", "class": value}) for g, value in features]
    with pytest.raises(ValueError, match="seems to be in degrees"):
        burn(write_json(houses))
    assert burn(write_json(features, crs=None))[46, 17] == 2
    assert burn(write_json([(box(3, 3, 5, 5), 1)]))[4, 4] == 1
    assert burn(write_json([(box(3.3, 3.3, 50.1, 40.2), 1)]))[4, 4] == 1


def test_a_shape_beyond_the_projection_is_elsewhere():
    features = [(box(104, 0, 106, 1), 2), (on_map(box(0, 0, 9, 9), "EPSG:4326"), 1)]
    assert np.unique(burn(write_json(features), "a.tif")).tolist() == [-1, 1]


def test_masks_follow_control_points():
    def east(column, row):
        return GRID.c + 10 * column + 0.08 * (row - 30) ** 2

    points = [
        GroundControlPoint(row, column, east(column, row), GRID.f - 10 * row)
        for row in range(0, 61, 15)
        for column in range(0, 81, 20)
    ]
    write_raster("bent.tif", IMAGE, transform=None, gcps=points)
    rows, columns = np.indices(MASK.shape) + 0.5
    inset = (GRID.c + 400 - east(columns, rows)) / 10
    polygon = write_json([(on_map(box(-9, 0, 40, 60)), 1)])
    raster = write_raster("m.tif", np.ones((60, 49), "u1"), transform=moved(-9))
    for mask in (polygon, raster):
        is_sure = abs(inset) > 0.25
        assert_array_equal((burn(mask, "bent.tif") == 1)[is_sure], inset[is_sure] > 0)


def test_a_mask_of_pixels_is_placed_by_its_coordinates(monkeypatch):
    monkeypatch.setattr(_placing, "_LARGEST_READ", 900)
    expected = np.full(MASK.shape, -1)
    expected[10:, 20:] = MASK[10:, 20:]
    for times in (2, 3):
        finer = np.pad(MASK[10:, 20:], (0, 7)).repeat(times, 0).repeat(times, 1)
        write_raster("m.tif", finer, transform=moved(20, 10, 10 / times))
        assert_array_equal(burn("m.tif", "a.tif"), expected)

    shifted_utm = "+proj=tmerc +lon_0=15 +k=0.9996 +x_0=500100 +datum=WGS84"
    write_raster("m.tif", MASK, shifted_utm, nodata=2)
    expected = np.roll(np.where(MASK == 2, -1, MASK.astype(int)), -10, axis=1)
    expected[:, -10:] = -1
    assert_array_equal(burn("m.tif", "a.tif"), expected)

    write_raster("m.tif", MASK, transform=moved(500))
    with pytest.raises(ValueError, match="different places"):
        burn("m.tif", "a.tif")


def test_a_file_is_read_and_projected_once_for_all_tiles(segclass, monkeypatch):
    calls = []

    def counted(function):
        return lambda *arguments: calls.append(function) or function(*arguments)

    for name in ("read_features", "_projected"):
        monkeypatch.setattr(_polygons, name, counted(getattr(_polygons, name)))
    features = []
    for k in range(3):
        write_raster(f"tiles/{k}.tif", IMAGE, transform=moved(80 * k))
        for value, top in enumerate((0, 50)):
            plot = box(80 * k + 9, top, 80 * k + 40, top + 9)
            features.append((on_map(plot, "EPSG:4326"), value))
    assert segclass("train", "tiles", write_json(features), "-o", "m", *QUICK)[0] == 0
    assert len(calls) == 2
    assert burn(write_json(features[1:]), "tiles/0.tif")[0, 9] == -1


def test_the_index_finds_just_the_boxes_that_meet():
    rng = np.random.default_rng(0)
    low = rng.uniform(0, 100, (300, 2))
    sides = rng.choice([0, 1e-3, 1, 50], (300, 1)) * rng.random((300, 2))
    boxes = np.hstack([low, low + sides])
    index = BoxIndex(boxes)
    envelopes = shapely.envelope(shapely.multipoints(boxes.reshape(-1, 2, 2)))
    for query in boxes[:60] + np.array([-2, -2, 2, 2]):
        meets = shapely.intersects(shapely.box(*query), envelopes)
        assert_array_equal(index.meeting(query), np.flatnonzero(meets))


@pytest.mark.parametrize("image", ["a.tif", "a.png"])
@pytest.mark.parametrize("option", ["--polygons", "--geopackage"])
def test_the_commands_own_polygons_are_masks(segclass, image, option):
    model = make_block_labeler().set_params(label__class_names=NAMES)
    save_model(model.fit([IMAGE], [MASK]), "m")
    assert segclass("label", image, "-o", "out", "--model", "m", option)[0] == 0
    (path,) = Path("out").glob("a.g*")
    assert_array_equal(burn(path, image), model.predict([IMAGE])[0])
