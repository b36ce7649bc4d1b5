"""`segclass train` and `evaluate`, and the class table."""

import re
from pathlib import Path

import numpy as np
import pytest
import tifffile
from sklearn.pipeline import make_pipeline

from sklearn_segclass import (
    PixelLabeler,
    Rescale,
    load_model,
    make_block_labeler,
    save_model,
)
from sklearn_segclass.io.masks._class_tables import read_class_table
from sklearn_segclass.results._pairing import pair_by_name
from tests.helpers import load, save

TABLE = "value,name,color\n0,sky,#0000ff\n1,prés,lime\n2,=1+1,#f00\n"
QUICK = "--method blocks"
COLORS = np.uint8([(0, 0, 255), (0, 255, 0), (255, 0, 0)])


@pytest.fixture
def project(tmp_path, landscapes, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for i, (image, mask) in enumerate(zip(*landscapes, strict=True)):
        save(tmp_path / "images" / f"{i}.JPG", image)
        save(
            tmp_path / "masks" / f"{i}.png",
            np.where(np.arange(60)[:, None] < 3, 255, mask).astype(np.uint8),
        )
        save(tmp_path / "colored" / f"{i}.JPG.png", COLORS[mask])
    (tmp_path / "classes.csv").write_text(TABLE, "utf-8")
    return tmp_path


def pixels_right(printed):
    return float(printed.split()[-1].rstrip("%"))


@pytest.mark.parametrize(
    "options",
    [
        "masks --ignore 255 --method scene",
        "colored --method pixels",
        "masks --ignore 255 --method blocks",
    ],
)
def test_train_evaluate_label(segclass, project, options):
    assert (
        segclass(*f"train images {options} --classes classes.csv -o m".split())[0] == 0
    )
    assert load_model("m")[-1].class_names == {0: "sky", 1: "prés", 2: "=1+1"}
    status, printed, _ = segclass(
        "evaluate", "images", options.split()[0], "--model", "m"
    )
    assert status == 0 and "prés" in printed and pixels_right(printed) > 85
    segclass("label", "images", "-o", "out", "--model", "m")
    assert (
        (project / "out/shares.csv")
        .read_text("utf-8-sig")
        .startswith("photo,mask,sky,prés,'=1+1\n")
    )


@pytest.mark.parametrize("values", [(3, 200, 7), (0, 40_000, 256)])
def test_label_writes_the_users_own_values(segclass, project, landscapes, values):
    for i, mask in enumerate(landscapes[1]):
        save(project / "masks" / f"{i}.png", np.uint16(values)[mask])
    segclass("train", "images", "masks", "-o", "m", "--method", "scene")
    segclass("label", "images", "-o", "out", "--model", "m")
    assert np.mean(load("out/0.png") == load("masks/0.png")) > 0.9


def test_evaluate_matches_classes_by_name(segclass, project):
    segclass(
        *["train", "images", "colored", "--classes", "classes.csv", "-o", "m"],
        "--method",
        "scene",
    )
    (project / "other.csv").write_text(
        "value,name,color\n5,Sky,blue\n0,prés,lime\n1,=1+1,red", "utf-8"
    )
    _, printed, _ = segclass(
        "evaluate", "images", "colored", "--model", "m", "--classes", "other.csv"
    )
    assert pixels_right(printed) > 90


def test_unpaired_files_are_mentioned(segclass, project):
    (project / "masks/3.png").unlink()
    status, _, errors = segclass("evaluate", "images", "masks", "--ignore", 255)
    assert status == 0 and "photos without a mask: 1" in errors and "3.JPG" in errors


def test_a_mask_that_fits_two_photos_is_refused(segclass, project, photo):
    save(project / "images/0.png", photo)
    assert "could be the mask of" in segclass("train", "images", "masks", "-o", "m")[2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train images masks -o m --classes classes.csv", "pass --ignore 255"),
        ("train images colored -o m", "RGB colour mask"),
        ("train images images -o m", "different folders"),
        ("train images masks -o masks/0.png", "is not a model"),
        ("train images masks -o m --set depth=3", "no parameter 'depth'"),
        ("train images masks -o m --set balance", "NAME=VALUE"),
        ("train images masks -o m --ignore 255 --set balance=much", "balance must be"),
        ("train images masks -o nowhere/m", "No such file"),
    ],
)
def test_mistakes(segclass, project, arguments, message):
    status, _, errors = segclass(*arguments.split())
    assert status == 2 and message in errors.splitlines()[-1]
    assert not (project / "m").exists()


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TABLE,
        TABLE.replace("\n", "\r\n"),
        TABLE.replace("\n", "\r"),
        TABLE.replace(",", ";"),
        TABLE.replace(",", "\t"),
        TABLE.replace(",", " , "),
        "\n" + TABLE.replace("\n", "\n,,\n\n"),
        TABLE.replace("value,name,color", "Value,NAME,Colour"),
        "My classes\n\n" + TABLE,
        "sep=;\n" + TABLE.replace(",", ";"),
    ],
)
def test_tables_as_users_save_them(project, text):
    (project / "saved.csv").write_bytes(text.encode())
    assert read_class_table(project / "saved.csv") == read_class_table(
        project / "classes.csv"
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TABLE.encode("cp1252"), "not UTF-8"),
        (TABLE.encode("utf-16"), "not UTF-8"),
        (b"0,sky\n", "header row with the columns value and name"),
        (b"value,name\n0,sky\n0,sea", "row 3: the value 0 is already named"),
        (b"value,name\n1.5,sky", "row 2.*not a whole number"),
        (b"value,name\n1,sky, blue", "more cells than columns"),
        (b'value,name\n1,"sky\n2,sea\n', "quote is left open"),
    ],
)
def test_ambiguous_tables_name_the_cause(tmp_path, content, message):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        read_class_table(tmp_path / "t.csv")


@pytest.mark.parametrize(
    "content", [b"", b"my notes", b"PK\5\6" + bytes(18)], ids=["empty", "text", "zip"]
)
def test_train_replaces_only_a_model(segclass, project, content):
    (project / "m").write_bytes(content)
    assert segclass("train", "images", "masks", "-o", "m")[0] == 2
    assert (project / "m").read_bytes() == content
    save_model(make_block_labeler(), "m")
    assert segclass(*f"train images masks --ignore 255 -o m {QUICK}".split())[0] == 0
    assert load_model("m").classes_.tolist() == [0, 1, 2]


def test_255_beside_small_classes_is_asked_about(segclass, project):
    status, _, errors = segclass(*f"train images masks -o m {QUICK}".split())
    assert status == 2 and "--ignore none" in errors
    assert segclass(*f"train images masks -o m --ignore none {QUICK}".split())[0] == 0
    assert load_model("m").classes_.tolist() == [0, 1, 2, 255]
    assert segclass("evaluate", "images", "masks", "--model", "m")[0] == 0


def test_train_says_what_it_chose_and_how_well_it_does(segclass, project):
    for name in "2345":
        (project / f"masks/{name}.png").unlink()
    arguments = "train images masks -o m --ignore 255"
    status, printed, _ = segclass(*arguments.split())
    chosen, _, score = printed.splitlines()
    labeler = load_model("m")[-1]
    assert status == 0 and "mean IoU" in chosen and labeler.n_jobs is None
    assert ("pixel labeler (" in chosen) == isinstance(labeler, PixelLabeler)
    assert float(re.findall(r"held-back data: (.*?)%", score)[0]) > 85


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (
            "--set label__backbone=none --set max_samples=2000",
            {
                "label__backbone": None,
                "label__max_samples": 2000,
                "label__verbose": False,
            },
        ),
        (
            "--method blocks --set smoothing=median --set label__ignore_label=2",
            {"label__smoothing": "median", "label__ignore_label": 2},
        ),
        ("--method scene --no-position", {"features__position": False}),
    ],
)
def test_set_reaches_any_parameter(segclass, project, options, expected):
    arguments = f"train images/0.JPG masks/0.png -o m --ignore 255 {options}"
    assert segclass(*arguments.split())[0] == 0
    parameters = load_model("m").get_params()
    assert {name: parameters[name] for name in expected} == expected


def test_one_class_is_refused(segclass, project):
    for path in (project / "masks").iterdir():
        save(path, np.ones_like(load(path)))
    status, _, errors = segclass(*f"train images masks -o m {QUICK}".split())
    assert status == 2 and "one class" in errors and not (project / "m").exists()


def test_predictions_are_never_preferred_to_masks(segclass, project):
    evaluate = ["evaluate", "images", "masks", "--ignore", "255"]
    (project / "masks/5.png").unlink()
    before = segclass(*evaluate)[1]
    segclass("label", "images", "-o", "masks", "--overlay")
    status, after, errors = segclass(*evaluate)
    assert status == 0 and after == before and "nobody has edited: 12" in errors

    segclass("label", "images", "-o", "out")
    status, _, errors = segclass("evaluate", "images", "out")
    assert status == 2 and "cannot score" in errors
    assert pair_by_name(Path("images"), Path("out")).are_predictions
    save(project / "out/2.png", load("out/2.png")[::-1])
    segclass("label", "images", "-o", "out")
    assert pair_by_name(Path("images"), Path("out")).masks == [project / "out/2.png"]


def test_evaluate_skips_a_broken_mask(segclass, project):
    (project / "masks/1.png").write_bytes((project / "masks/1.png").read_bytes()[:90])
    status, printed, errors = segclass("evaluate", "images", "masks", "--ignore", "255")
    assert status == 1 and errors.count("skipped") == 1 and "pixels right" in printed


def test_a_models_orientation_and_bands_hold(segclass, project, landscapes):
    for i, (image, mask) in enumerate(zip(*landscapes, strict=True)):
        bands = np.dstack([image[..., ::-1], image[..., :2]]).astype(np.uint16) * 9
        (project / "five").mkdir(exist_ok=True)
        tifffile.imwrite(
            f"five/{i}.tif", bands, photometric="minisblack", planarconfig="contig",
            extratags=[(274, "H", 1, 6, True)],
        )  # fmt: skip
        save(project / "masks" / f"{i}.png", mask)
    options = f"--raw-orientation --bands 3,2,1 {QUICK}"
    assert segclass(*f"train five masks -o m {options}".split())[0] == 0
    assert pixels_right(segclass("evaluate", "five", "masks", "--model", "m")[1]) > 85
    assert segclass("label", "five", "-o", "out", "--model", "m", "--overlay")[0] == 0
    assert np.mean(load("out/0.png") == landscapes[1][0]) > 0.85


@pytest.mark.parametrize("mask_folder", ["x", "y", "x/y"])
@pytest.mark.parametrize(
    ("photo", "mask"),
    [
        ("{}.jpg", "{}_mask.png"),
        ("{}.jpg", "{}.png"),
        ("{}.tif", "{}.tif.png"),
        ("{}.png", "{}-Mask.PNG"),
        ("{}.png", "{}.npy"),
        ("{}.tif", "{}.geojson"),
        ("00{}_image.png", "00{}_annotation.png"),
        ("img_{}.tif", "mask_{}.tif"),
        ("image{}.png", "label{}.png"),
        ("{}_training.tif", "{}_manual1.gif"),
        ("{}_json/img.png", "{}_json/label.png"),
        ("a{}_jpg.rf.0f.jpg", "a{}_jpg.rf.0f_mask.png"),
    ],
)
def test_names_are_paired(tmp_path, photo, mask, mask_folder):
    photos = [tmp_path / "x" / photo.format(i) for i in (1, 11, 2)]
    masks = [tmp_path / mask_folder / mask.format(i) for i in (1, 11, 2)]
    for path in photos + masks:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    found = pair_by_name(tmp_path / "x", tmp_path / mask_folder)
    assert {*zip(*found[:2], strict=True)} == {*zip(photos, masks, strict=True)}


CVAT = "# label:color_rgb:parts:actions\nsoil:0,0,0::\nleaf:48,112,32::\n"
COLORED = {(0, 0, 0): 0, (48, 112, 32): 1}


@pytest.mark.parametrize(
    ("name", "text", "colors"),
    [
        ("labelmap.txt", CVAT, COLORED),
        ("label_colors.txt", "0 0 0 soil\r\n48 112 32 leaf", COLORED),
        ("_classes.csv", "Pixel Value, Class\n0, soil\n1, leaf\n", {}),
        ("class_names.txt", "soil\nleaf\n", {}),
        ("labels.txt", "__ignore__\nsoil\nleaf\n", {}),
        ("t.csv", 'value,name,color\n0,soil,"0,0,0"\n1,leaf,"(48, 112, 32)"', COLORED),
        ("t.csv", "value,color,name\n0,0,0,0,soil\n1,48,112,32,leaf", COLORED),
        ("t.csv", "value;name;color\n0;soil;0,0,0\n1;leaf;48 112 32", COLORED),
        ("class_dict.csv", "name,r,g,b\nsoil,0,0,0\nleaf,48,112,32", COLORED),
    ],
)  # fmt: skip
def test_the_class_lists_of_labelling_tools(tmp_path, name, text, colors):
    (tmp_path / name).write_bytes(text.encode())
    ignored = 255 if "__ignore__" in text else None
    assert read_class_table(tmp_path / name) == (
        {0: "soil", 1: "leaf"},
        colors,
        ignored,
    )


def test_strokes_on_zeros_are_asked_about(segclass, project):
    strokes = np.zeros((60, 72), np.uint8)
    strokes[2, 5:65], strokes[57, 5:65] = 1, 2
    save(project / "strokes.png", strokes)
    train = f"train images/0.JPG strokes.png -o m {QUICK}".split()
    status, _, errors = segclass(*train)
    assert status == 2 and "--ignore 0" in errors
    status, printed, _ = segclass(*train, "--ignore", 0)
    assert status == 0 and "classes 1, 2" in printed and "no score" in printed


def test_evaluate_scores_the_named_codes_as_they_are(segclass, project):
    codes = range(0, 256, 5)
    mask = np.random.default_rng(0).choice(codes, (60, 72)).astype(np.uint8)
    mask[:30] = 0
    save(project / "fine.png", mask)
    Path("codes.csv").write_text("value,name\n" + "".join(f"{c},c{c}\n" for c in codes))
    pair = "images/0.JPG fine.png --classes codes.csv"
    quick = "--set max_samples=1000 --set backbone=None"
    assert segclass(*f"train {pair} -o m {quick}".split())[0] == 0
    model = load_model("m")
    assert model.classes_.tolist() == list(codes)
    right = np.mean(model.predict(["images/0.JPG"])[0] == mask)
    printed = segclass(*f"evaluate {pair} --model m".split())[1]
    assert pixels_right(printed) == pytest.approx(100 * right, abs=0.06)


def test_a_pixel_size_reaches_the_model_and_its_score(segclass, project):
    pair = "images/0.JPG masks/0.png --ignore 255"
    quick = "--set max_samples=1000 --set backbone=None"
    assert segclass(*f"train {pair} -o m --pixel-size 2 {quick}".split())[0] == 0
    assert load_model("m")[-1].pixel_size_ == pytest.approx([2e-6, 2e-6])
    same, other = (
        segclass(*f"evaluate {pair} --model m --pixel-size {size}".split())[1]
        for size in (2, 0.5)
    )
    assert pixels_right(same) > pixels_right(other)


def test_evaluate_runs_the_steps_before_a_pixel_labeler(segclass, project):
    labeler = PixelLabeler(max_samples=1000, backbone=None, ignore_label=255)
    model = make_pipeline(Rescale(300), labeler)
    X, y = ["images/0.JPG"], ["masks/0.png"]
    save_model(model.fit(X, y), "m")
    printed = segclass("evaluate", *X, *y, "--model", "m")[1]
    assert pixels_right(printed) == pytest.approx(100 * model.score(X, y), abs=0.06)
