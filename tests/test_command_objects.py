"""`segclass count`, and `train` and `evaluate` with masks of single objects."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rasterio
import tifffile
from PIL import Image
from roifile import ROI_TYPE, ImagejRoi, roiwrite
from scipy.ndimage import gaussian_filter
from sklearn.pipeline import make_pipeline

import sklearn_segclass as sc
from sklearn_segclass.choosing import choose_and_train
from sklearn_segclass.results._pairing import pair_by_name

Y, X = np.indices((128, 128))
NUMBERS = (Y // 32 * 4 + X // 32 + 1) * (np.hypot(Y % 32 - 15.5, X % 32 - 15.5) < 10)
NUMBERS = NUMBERS.astype("u2")
QUICK = "--set", "n_steps=1", "--set", "diameter=20"


def nuclei(seed=0, light=NUMBERS > 0):
    light = 100 + 600 * gaussian_filter(1.0 * light, 1)
    return np.random.default_rng(seed).poisson(light).astype("u2")


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        "sklearn_segclass.labeling.pixels._training._NETWORK_ROWS", 3000
    )
    Path("in").mkdir()
    tifffile.imwrite("in/a.tif", nuclei())


def write_rois(path):
    rois = [
        ImagejRoi(roitype=ROI_TYPE.OVAL, left=x, top=y, right=x + 20, bottom=y + 20)
        for y in range(6, 128, 32)
        for x in range(6, 128, 32)
    ]
    roiwrite(path, rois, name=[str(k) for k in range(16)])


def scores(printed):
    return dict(line.rsplit(maxsplit=1) for line in printed.splitlines())


def test_a_bare_count_leaves_what_is_needed_to_check_it(segclass):
    assert segclass("count", "in", "-o", "out")[0] == 0
    assert pd.read_csv("out/shares.csv")["object count"].tolist() == [16]
    numbers, table = sc.read_mask("out/a.png"), pd.read_csv("out/objects.csv")
    assert sc.metrics.object_f1(NUMBERS, numbers) == 1
    assert table["area"].tolist() == np.bincount(numbers.ravel())[1:].tolist()
    assert sc.read_image("out/a.overlay.png").shape == (128, 128, 3)


def test_only_another_diameter_counts_again(segclass):
    def written(*options):
        segclass("count", "in", "-o", "out", "--no-overlay", "--polygons", *options)
        return Path("out/a.png").stat().st_mtime_ns

    assert written("--diameter", 20) == written("--diameter", 20)
    assert written("--diameter", 20) != written("--diameter", 21)
    assert sorted(p.name for p in Path("out").glob("a.*")) == ["a.geojson", "a.png"]
    features = json.loads(Path("out/a.geojson").read_text())["features"]
    assert sorted(f["properties"]["object"] for f in features) == [*range(1, 17)]
    assert "diameter" in segclass("count", "in", "-o", "out", "--diameter", 0)[2]


def test_one_band_is_counted_and_all_are_measured(segclass):
    bands = np.stack([nuclei(), nuclei(1, (NUMBERS > 0) & (NUMBERS < 6))])
    tifffile.imwrite("in/a.tif", bands, imagej=True, metadata={"axes": "CYX"})
    segclass("count", "in", "-o", "out", "--bands", 2, "--diameter", 20, "--ring", 2)
    table = pd.read_csv("out/objects.csv")
    assert len(table) == 5
    assert {"mean_1", "mean_2", "ring_mean_1"} <= set(table)


def test_a_labeler_at_the_end_sorts_the_objects(segclass):
    kinds = np.select([NUMBERS > 10, NUMBERS > 0], [7, 3], -1)
    image = nuclei(light=np.select([kinds == 7, kinds == 3], [1, 0.5]))
    tifffile.imwrite("in/a.tif", image)
    labeler = sc.SegmentLabeler(class_names={3: "dim", 7: "bright"})
    model = make_pipeline(sc.ObjectSegmenter(20), sc.RegionFeatures(), labeler)
    sc.save_model(model.fit([image], [kinds]), "m")
    assert segclass("count", "in", "-o", "out", "--model", "m")[0] == 0
    counts = pd.read_csv("out/shares.csv").loc[0, ["dim count", "bright count"]]
    assert counts.tolist() == [10, 6]
    table = pd.read_csv("out/objects.csv")
    assert table["class"].eq("bright").equals(table["mean_1"] > 500)


def test_the_wrong_command_names_the_right_one(segclass):
    sc.save_model(sc.make_object_segmenter(), "m")
    for command, model, right in [
        ("label", "m", "segclass count"),
        ("segment", "m", "segclass count"),
        ("count", "scenes", "segclass label"),
    ]:
        status, _, errors = segclass(command, "in", "-o", "out", "--model", model)
        assert (status, errors.count("\n")) == (2, 1)
        assert right in errors


def test_numbered_masks_train_an_object_segmenter(segclass):
    for seed, name in enumerate("abcd"):
        tifffile.imwrite(f"in/{name}.tif", nuclei(seed))
        Image.fromarray(NUMBERS).save(f"in/{name}_cp_masks.png")
    status, printed, _ = segclass("train", "in", "in", "-o", "m", *QUICK[:2])
    assert status == 0
    assert "Chose the object segmenter (--method objects)" in printed
    assert "held-back images: object F1 100.0%" in printed
    assert sc.load_model("m")[-1].mixture_ is not None
    assert segclass("count", "in/a.tif", "-o", "out", "--model", "m")[0] == 0
    assert len(pd.read_csv("out/objects.csv")) == 16


def test_a_mask_of_one_value_needs_the_method(segclass):
    tifffile.imwrite("in/a_mask.tif", (NUMBERS > 0) * np.uint8(255))
    arguments = "train", "in", "in", "-o", "m", "--method", "objects", *QUICK
    assert "There is no score" in segclass(*arguments)[1]
    found = scores(segclass("evaluate", "in", "in", "--model", "m")[1])
    assert (found["true objects"], found["object F1"]) == ("16", "100.0%")


def test_a_labeler_learns_numbered_objects_as_one_class(segclass):
    tifffile.imwrite("in/a_masks.tif", NUMBERS)
    quick = "--set", "max_samples=2000", "--set", "backbone=None"
    printed = segclass("train", "in", "in", "-o", "m", "--method", "pixels", *quick)[1]
    assert "with the classes background, object" in printed
    found = scores(segclass("evaluate", "in", "in", "--model", "m")[1])
    assert float(found["pixels right"].strip("%")) > 95


def test_in_python():
    model = sc.train_labeler([nuclei()], [NUMBERS], n_steps=1)
    assert isinstance(model[-1], sc.ObjectSegmenter)
    trained = choose_and_train([nuclei()], [NUMBERS], n_steps=0, ignore_label=-1)
    assert (trained.method, trained.held_out) == ("objects", None)
    with pytest.raises(ValueError, match="object's number or a class"):
        sc.train_labeler([nuclei()], [Y // 32 * 4 + X // 32 + 1])


def test_auto_goes_by_the_masks(monkeypatch, segclass):
    monkeypatch.setattr("sklearn_segclass.objects.learned._segmenter._MOST_STEPS", 1)
    assert choose_and_train([nuclei()], [NUMBERS]).method == "objects"
    tifffile.imwrite("in/a_masks.tif", NUMBERS)
    printed = segclass("train", "in", "in", "-o", "m", "--no-position")[1]
    assert "(--method objects), because the masks give each object a number" in printed


def test_evaluate_takes_the_general_network_for_objects(segclass):
    tifffile.imwrite("in/a_masks.tif", np.where(NUMBERS > 12, 0, NUMBERS))
    found = scores(segclass("evaluate", "in", "in")[1])
    expected = {"precision": "75.0%", "recall": "100.0%", "count error": "33.3%"}
    assert found.items() >= (expected | {"object F1": "85.7%"}).items()
    Path("in/a_masks.tif").unlink()
    write_rois("in/a_RoiSet.zip")
    assert scores(segclass("evaluate", "in", "in")[1])["object F1"] == "100.0%"


@pytest.mark.parametrize(
    "name", ["a_masks.png", "a_cp_masks.png", "a_RoiSet.zip", "a_rois.zip", "a.tif.zip"]
)
def test_the_names_of_cellpose_and_fiji(name):
    mask = Path("in", name).absolute()
    if mask.suffix == ".zip":
        write_rois(mask)
    else:
        Image.fromarray(NUMBERS).save(mask)
    tifffile.imwrite("in/roi_1.tif", nuclei())
    assert pair_by_name(Path("in"), Path("in"))[:2] == (
        [mask.with_name("a.tif")],
        [mask],
    )


def test_a_map_is_counted_by_tiles_and_scored_on_its_own_outlines(
    segclass, monkeypatch
):
    monkeypatch.setattr("sklearn_segclass.results._planning._PIXELS_FOR_TILES", 1000)
    grid = rasterio.Affine(2, 0, 500_000, 0, -2, 5_000_000)
    with rasterio.open(
        "in/a.tif", "w", "GTiff", 128, 128, 1, "EPSG:32633", grid, "uint16"
    ) as file:
        file.write(nuclei(), 1)
    sc.save_model(sc.ObjectSegmenter(20, tile_size=64), "m")
    segclass("count", "in", "-o", "out", "--model", "m", "--polygons", "--jobs", 2)
    assert sc.metrics.object_f1(NUMBERS, "out/a.tif") == 1
    assert sc.metrics.object_f1("out/a.geojson", "out/a.tif", iou_threshold=0.999) == 1
    outlines = json.loads(Path("out/a.geojson").read_text())
    bare = [{"geometry": feature["geometry"]} for feature in outlines["features"]]
    text = json.dumps({"crs": outlines["crs"], "features": bare})
    Path("trees.geojson").write_text(text)
    printed = segclass("evaluate", "in", "trees.geojson", "--model", "objects")[1]
    assert scores(printed)["object F1"] == "100.0%"


def test_rois_and_outlines_without_classes_train_an_object_segmenter(
    segclass, monkeypatch
):
    monkeypatch.setattr("sklearn_segclass.objects.learned._segmenter._MOST_STEPS", 1)
    write_rois("in/a_RoiSet.zip")
    assert "each ROI outlines one object" in segclass("train", "in", "in", "-o", "m")[1]
    square = {"type": "Polygon", "coordinates": [[[6, 6], [26, 6], [26, 26], [6, 26]]]}
    Path("a.geojson").write_text(json.dumps([{"geometry": square}]))
    arguments = "train", "in/a.tif", "a.geojson", "-o", "m", "--method", "objects"
    assert segclass(*arguments)[0] == 0
    assert sc.load_model("m")[-1].mixture_ is not None
