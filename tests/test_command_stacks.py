"""The command on stacks, series, OME-Zarr and joined files."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rasterio
import tifffile
import zarr
from numpy.testing import assert_array_equal
from scipy.ndimage import gaussian_filter

import sklearn_segclass as sc
from sklearn_segclass.io import Source
from sklearn_segclass.io.masks import MaskRules
from sklearn_segclass.io.rasters._stack_writing import Form, write_stack
from tests.stacks import save_imagej, save_zarr

Z, Y, X = np.indices((14, 64, 96))
# Six balls, at 1 µm between planes and 0.5 µm between pixels.
BALLS = np.hypot(2 * Z - 13, np.hypot(Y % 32 - 15.5, X % 32 - 15.5)) < 9
SIDES = 1.0, 0.5, 0.5
DISKS = np.stack([np.roll(BALLS[7], 2 * t, axis=1) for t in range(3)])


def glowing(mask):
    light = 100 + 600 * gaussian_filter(1.0 * mask, 0.7, axes=(-2, -1))
    return np.random.default_rng(0).poisson(light).astype("u2")


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        "sklearn_segclass.labeling.pixels._training._NETWORK_ROWS", 3000
    )
    Path("in").mkdir()
    Path("masks").mkdir()


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """A model of planes, which labels a stack plane by plane."""
    path = tmp_path_factory.mktemp("model") / "planes.model"
    labeler = sc.make_pixel_labeler().set_params(
        label__class_names={0: "bg", 1: "ball"}
    )
    planes = [1, 4, 7]
    labeler.fit(list(glowing(BALLS)[planes]), list(BALLS[planes].astype("u1")))
    sc.save_model(labeler, path)
    return path


def described(path):
    with tifffile.TiffFile(path) as tiff, Source.of(path).open() as image:
        series = tiff.series[0]
        return series.kind, series.axes, image.pixel_size and image.pixel_size.sides


def agreement(path, truth):
    return np.mean(sc.read_mask(path) == truth)


def changed(folder):
    return {p: p.stat().st_mtime_ns for p in Path(folder).rglob("*") if p.is_file()}


def test_stack_is_trained_labelled_counted_and_scored(segclass):
    tifffile.imwrite("in/a.tif", glowing(BALLS))
    strokes = np.where(np.isin(Z, [1, 4, 7]), BALLS, 255).astype("u1")
    tifffile.imwrite("masks/a.tif", strokes)
    training = "train", "in", "masks", "-o", "m", "--ignore", "255"
    status, _, errors = segclass(*training)
    assert status == 2 and "--axes ZYX" in errors
    assert segclass(*training, "--axes", "ZYX", "--pixel-size", "1,0.5,0.5")[0] == 0

    extras = "--object-class", "1", "--overlay", "--probabilities"
    assert segclass("label", "in", "-o", "out", "--model", "m", *extras)[0] == 0
    assert agreement("out/a.tif", BALLS) > 0.98
    assert described("out/a.tif") == ("imagej", "ZYX", SIDES)
    assert described("out/a.objects.tif") == ("imagej", "ZYX", SIDES)
    assert described("out/a.probabilities.tif") == ("imagej", "ZCYX", SIDES)
    chances = sc.read_samples("out/a.probabilities.tif").bands
    assert_array_equal(chances.argmax(axis=-1), sc.read_mask("out/a.tif"))
    assert sc.read_image("out/a.overlay.png").shape == (132, 296, 3)
    volumes = pd.read_csv("out/objects.csv")["volume_um3"]
    assert volumes.tolist() == pytest.approx([BALLS.sum() / 24] * 6, rel=0.2)
    shares = pd.read_csv("out/shares.csv")
    assert shares["1"].item() == pytest.approx(
        sc.read_mask("out/a.tif").mean(), abs=1e-5
    )

    tifffile.imwrite("masks/a.tif", BALLS.astype("u1"))
    status, printed, _ = segclass("evaluate", "in", "masks", "--model", "m")
    assert status == 0 and "kappa" in printed


def test_stack_is_counted_without_a_model(segclass):
    save_imagej("in/a.tif", glowing(BALLS), "ZYX", (1000, 500, 500), unit="nm")
    assert segclass("count", "in", "-o", "out")[0] == 0
    assert pd.read_csv("out/shares.csv")["object count"].tolist() == [6]
    with tifffile.TiffFile("out/a.tif") as tiff:
        notes, numbers = tiff.imagej_metadata, tiff.asarray()
    assert (notes["spacing"], notes["unit"]) == (1000, "nm")
    table = pd.read_csv("out/objects.csv")
    assert table["volume"].tolist() == np.bincount(numbers.ravel())[1:].tolist()
    assert table["volume_um3"].tolist() == pytest.approx(table["volume"] / 4)


def test_series_has_a_row_for_each_frame(segclass):
    save_imagej("in/a.tif", glowing(DISKS), "TYX", finterval=30)
    tifffile.imwrite("in/0.tif", glowing(DISKS[0]))
    assert segclass("count", "in", "-o", "out")[0] == 0
    assert described("out/a.tif") == ("imagej", "TYX", SIDES[1:])
    with tifffile.TiffFile("out/a.tif") as tiff:
        assert tiff.imagej_metadata["finterval"] == 30
    shares = pd.read_csv("out/shares.csv")
    assert list(shares) == ["photo", "mask", "frame", "object count"]
    assert shares["frame"].tolist()[1:] == [0, 1, 2]
    assert shares["object count"].tolist() == [6] * 4
    objects = pd.read_csv("out/objects.csv").query("photo == 'a.tif'")
    drift = objects.groupby("frame")["center_x"].mean().diff().dropna()
    assert drift.tolist() == pytest.approx([2, 2], abs=0.3)
    before = changed("out")
    assert segclass("count", "in", "-o", "out")[0] == 0
    assert changed("out") == before


def test_series_is_trained_scored_and_segmented(segclass):
    notes = {"axes": "TYX", "TimeIncrement": 5.0}
    tifffile.imwrite("in/a.ome.tif", glowing(DISKS), metadata=notes)
    tifffile.imwrite("masks/a.ome.tif", DISKS.astype("u1"), photometric="minisblack")
    assert segclass("train", "in", "masks", "-o", "m", "--method", "pixels")[0] == 0
    assert segclass("evaluate", "in", "masks", "--model", "m")[0] == 0
    labelling = "label", "in", "-o", "out", "--model", "m", "--probabilities"
    assert segclass(*labelling)[0] == 0
    assert agreement("out/a.ome.tif", DISKS) > 0.98
    assert described("out/a.ome.probabilities.tif") == ("ome", "TCYX", None)
    assert segclass("segment", "in", "-o", "regions", "--overlay")[0] == 0
    regions = sc.read_mask("regions/a.ome.tif")
    assert regions.shape == DISKS.shape and regions.min() == 1


def test_series_of_stacks(segclass, model):
    balls = np.stack([BALLS[4:10], (BALLS & (X < 64))[4:10]])
    save_imagej("in/a.tif", glowing(balls), "TZYX", SIDES)
    extras = "--object-class", "ball", "--overlay"
    assert segclass("label", "in", "-o", "out", "--model", model, *extras)[0] == 0
    assert described("out/a.objects.tif") == ("imagej", "TZYX", SIDES)
    assert agreement("out/a.tif", balls) > 0.97
    assert pd.read_csv("out/shares.csv")["ball count"].tolist() == [6, 4]


def test_results_are_the_same_from_disk(segclass, model, monkeypatch):
    save_imagej("in/a.tif", glowing(np.stack([BALLS[4:8], BALLS[8:12]])), "TZYX", SIDES)
    run = "label", "in", "--model", model, "--object-class", "ball", "--probabilities"
    assert segclass(*run, "-o", "held")[0] == 0
    monkeypatch.setattr("sklearn_segclass._core.spool._HELD_BYTES", 0)
    monkeypatch.setattr("sklearn_segclass.results._planning._PIXELS_FOR_TILES", 0)
    assert segclass(*run, "-o", "spooled")[0] == 0
    for name in ("a.tif", "a.objects.tif", "a.probabilities.tif"):
        held, spooled = (
            tifffile.imread(f"{own}/{name}") for own in ("held", "spooled")
        )
        assert_array_equal(held, spooled)
    assert (
        Path("held/objects.csv").read_text() == Path("spooled/objects.csv").read_text()
    )


def test_numbers_that_imagej_cannot_hold_go_into_ome_tiff():
    numbers = np.arange(BALLS.size, dtype=np.int32).reshape(BALLS.shape)
    with Source.of(save_imagej("a.tif", glowing(BALLS), "ZYX", SIDES)).open() as image:
        form = Form.of(image)
    with open("numbers.tif", "wb") as file:
        write_stack(file, numbers, form, text="")
    assert described("numbers.tif") == ("ome", "ZYX", SIDES)
    assert_array_equal(sc.read_mask("numbers.tif"), numbers)


@pytest.mark.parametrize(
    "command", [["segment"], ["label"], ["count", "--polygons"]], ids=" ".join
)
def test_what_cannot_take_a_stack_says_so_in_one_line(segclass, command):
    save_imagej("in/a.tif", glowing(BALLS), "ZYX")
    status, _, errors = segclass(*command, "in", "-o", "out")
    (line,) = [line for line in errors.splitlines() if "segclass:" in line]
    assert status == 1 and "a.tif is a stack" in line
    assert not list(Path("out").glob("a*"))


@pytest.mark.parametrize("version", ["0.4", "0.5"])
def test_ome_zarr_gives_ome_zarr(segclass, model, monkeypatch, version):
    monkeypatch.setattr("sklearn_segclass.io.rasters._zarr_writing._SMALLEST_LEVEL", 48)
    image, scale = glowing(BALLS)[None, None, 5:9], [1, 1, 1000, 500, 500]
    save_zarr("in/a.ome.zarr", image, "tczyx", scale, version)
    run = "label", "in", "-o", "in/out", "--model", model, "--probabilities"
    assert segclass(*run)[0] == 0
    result = zarr.open_group("in/out/a.ome.zarr", mode="r")
    ome = result.attrs["ome"] if version == "0.5" else result.attrs
    assert result["0"].shape == image.shape and "image-label" in ome
    assert_array_equal(result["1"], result["0"][..., ::2, ::2])
    steps = ome["multiscales"][0]["datasets"][0]["coordinateTransformations"]
    assert (steps[0]["scale"], steps[1]["translation"]) == (scale, [0, 0, 7, 7, 7])
    assert agreement("in/out/a.ome.zarr", BALLS[5:9]) > 0.97
    chances = sc.read_samples("in/out/a.ome.probabilities.zarr", bands="ball").bands
    assert_array_equal(chances[..., 0] > 0.5, result["0"][0, 0])

    before = changed("in/out")
    assert segclass(*run)[1].startswith("Results for 1 of 1")
    assert changed("in/out") == before
    zarr.open_group("in/a.ome.zarr")["s0"][..., :32] = 100
    assert segclass(*run)[0] == 0
    assert not sc.read_mask("in/out/a.ome.zarr")[..., :28].any()
    assert len(list(Path("in/out").glob("*zarr*"))) == 2

    zarr.open_group("in/out/a.ome.zarr")["0"][..., :3] = 1  # as an edit in napari
    assert segclass(*run)[0] == 0
    assert sc.read_mask("in/out/a.ome.zarr")[..., :3].all()
    assert pd.read_csv("in/out/shares.csv")["mask"].tolist() == ["a.ome.zarr.zarr"]


def test_planes_and_channels_are_joined(segclass):
    for z in range(5, 9):
        tifffile.imwrite(f"masks/a_z{z + 3}.tif", BALLS[z].astype("u1"))
        for c, mask in enumerate([BALLS, X > 99]):
            tifffile.imwrite(f"in/a_z{z + 3}_ch{c}.tif", glowing(mask)[z])
    joins = "--join", "C=_ch", "--join", "Z=_z"
    assert segclass("train", "in", "masks", "-o", "m", *joins)[0] == 0
    run = "label", "in", "-o", "out", "--model", "m", *joins
    assert segclass(*run)[0] == 0
    assert agreement("out/a.tif", BALLS[5:9]) > 0.97
    before = changed("out")
    assert segclass(*run)[0] == 0 and changed("out") == before
    tifffile.imwrite("in/a_z11_ch0.tif", glowing(BALLS)[0])
    assert segclass(*run)[0] == 0 and changed("out") != before


def test_blank_frames_are_not_learnt_and_scoring_asks(segclass):
    save_imagej("in/a.tif", glowing(DISKS), "TYX")
    mask = DISKS.astype("u1")
    mask[1:] = 0
    tifffile.imwrite("masks/a.tif", mask, photometric="minisblack")
    assert segclass("train", "in", "masks", "-o", "m")[0] == 0
    for labeler in sc.load_model("m"), sc.PixelLabeler().fit(["in/a.tif"], [mask]):
        assert labeler.predict(["in/a.tif"])[0][DISKS].mean() > 0.9
    status, _, errors = segclass("evaluate", "in", "masks", "--model", "m")
    assert status and "painted on only some frames" in errors


GRID = rasterio.Affine(10, 0, 500_000, 0, -10, 4_000_000)


def joined_on_map(folder, frames, grid=GRID, along="T"):
    for t, frame in enumerate(frames):
        with rasterio.open(
            f"{folder}/a_t{t}.tif", "w", "GTiff", *frame.shape[::-1], 1,
            "EPSG:32633", grid, frame.dtype,
        ) as file:  # fmt: skip
            file.write(frame, 1)
    return sc.Joined(f"{folder}/a_t*.tif", along=along)


def test_joined_time_points_keep_their_place(segclass, model):
    joined = joined_on_map("in", glowing(DISKS))
    run = "label", "in", "-o", "out", "--model", model, "--join", "T=_t"
    assert segclass(*run, "--object-class", "ball", "--probabilities")[0] == 0
    assert agreement("out/a.tif", DISKS) > 0.97
    objects = tifffile.imread("out/a.objects.tif")
    for name in "a", "a.objects", "a.probabilities":
        for page in 1, 3:
            with rasterio.open(f"GTIFF_DIR:{page}:out/{name}.tif") as file:
                assert (file.crs, file.transform) == ("EPSG:32633", GRID)
    in_python = pd.DataFrame(sc.measure_objects(objects, joined))
    for table in pd.read_csv("out/objects.csv"), in_python:
        assert table["frame"].tolist() == [0] * 6 + [1] * 6 + [2] * 6
        assert np.allclose(table["area_m2"], 100 * table["area"], rtol=0.002)
        x, y = GRID * (table["center_x"] + 0.5, table["center_y"] + 0.5)
        assert np.allclose(table[["map_x", "map_y"]].T, [x, y], rtol=0, atol=0.1)
    before = changed("out")
    assert segclass(*run, "--object-class", "ball", "--probabilities")[0] == 0
    assert changed("out") == before


def test_joined_masks_are_placed_on_joined_time_points():
    frames = Source.of(joined_on_map("in", glowing(DISKS))).frames()
    shifted = GRID * rasterio.Affine.translation(5, 0)
    mask = joined_on_map("masks", DISKS[..., 5:].astype("u1"), shifted)
    for frame, disks in zip(frames, DISKS, strict=True):
        found = MaskRules().read(mask, frame, disks.shape)
        assert_array_equal(found, np.where(X[0] < 5, -1, disks))


def test_joined_planes_keep_their_place(segclass, model):
    joined = joined_on_map("in", glowing(BALLS), along="Z")
    with Source.of(joined).open() as image:
        assert (image.place.transform, image.pixel_size) == (GRID, None)
    run = "label", "in", "-o", "out", "--model", model, "--join", "Z=_t"
    assert segclass(*run, "--object-class", "ball")[0] == 0
    for name in "a", "a.objects":
        for page in 1, len(BALLS):
            with rasterio.open(f"GTIFF_DIR:{page}:out/{name}.tif") as file:
                assert (file.crs, file.transform) == ("EPSG:32633", GRID)
    table = pd.read_csv("out/objects.csv")
    assert len(table) == 6
    assert np.allclose(table["map_x"], GRID.c + 10 * table["center_x"] + 5, 0, 0.1)
    assert np.allclose(table["map_y"], GRID.f - 10 * table["center_y"] - 5, 0, 0.1)


def test_joined_masks_are_placed_on_joined_planes():
    stack = Source.of(joined_on_map("in", glowing(BALLS), along="Z"))
    for shift in 0, 5:
        grid = GRID * rasterio.Affine.translation(shift, 0)
        mask = joined_on_map("masks", np.roll(BALLS, -shift, 2).astype("u1"), grid, "Z")
        found = MaskRules().read(mask, stack, BALLS.shape)
        assert_array_equal(found, np.where(shift > X, -1, BALLS))


def test_joined_planes_keep_their_missing_pixels():
    joined = joined_on_map("in", glowing(BALLS), along="Z")
    for path, balls in zip(joined.paths, BALLS, strict=True):
        with rasterio.open(path, "r+") as file:
            file.write_mask(~balls)
    assert_array_equal(sc.read_samples(joined).missing, BALLS)
    with rasterio.open(joined.paths[1], "r+") as file:
        file.nodata = 7
    with pytest.raises(ValueError, match=r"no-data value of .*a_t1"):
        sc.read_samples(joined)


def test_a_missing_file_is_not_joined_over(segclass, model):
    for folder, planes in ("whole", [1, 2, 3]), ("torn", [1, 2, 3, 5]):
        Path("in", folder).mkdir()
        for z in planes:
            tifffile.imwrite(f"in/{folder}/img{z}.tif", glowing(BALLS)[z])
    run = "label", "in", "-o", "out", "--model", model
    status, _, errors = segclass(*run, "--join", "Z")
    assert status == 1 and "torn lacks one of its planes: 'img5' follows" in errors
    assert sc.read_mask("out/whole.tif").shape == (3, 64, 96)
    segclass(*run, "--join", "T")
    assert described("out/whole.tif")[1] == "TYX"
    shutil.rmtree("out")
    assert "whole.tif lacks one of its channels" in segclass(*run, "--join", "C=img")[2]


def test_each_series_of_a_file_has_its_own_result(segclass, model):
    with tifffile.TiffWriter("in/a.ome.tif") as tiff:
        for z in (0, 7):
            tiff.write(glowing(BALLS)[z])
    run = "label", "in", "-o", "out", "--model", model
    assert "--series" in segclass(*run)[2]
    for number, z in (1, 0), (2, 7):
        assert segclass(*run, "--series", number)[0] == 0
        assert agreement(f"out/a.ome.series-{number}.png", BALLS[z]) > 0.97
    assert len(pd.read_csv("out/shares.csv")) == 2


def test_map_with_a_rotated_pole_keeps_its_place(segclass):
    crs = "+proj=ob_tran +o_proj=longlat +o_lat_p=39.25 +lon_0=18 +datum=WGS84"
    place = {"crs": crs, "transform": rasterio.Affine(1e-4, 0, 3, 0, -1e-4, 4)}
    with rasterio.open(
        "in/a.tif", "w", "GTiff", 96, 64, 1, dtype="uint16", **place
    ) as f:
        f.write(glowing(BALLS)[7], 1)
    for _ in range(2):  # the second run puts a lost sidecar back
        assert segclass("count", "in", "-o", "out")[0] == 0
        with rasterio.open("in/a.tif") as image, rasterio.open("out/a.tif") as result:
            assert image.crs and result.crs == image.crs
            assert result.transform == image.transform
        Path("out/a.tif.aux.xml").unlink()
