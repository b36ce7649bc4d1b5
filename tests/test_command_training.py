"""`segclass train` and `evaluate`, and the class table."""

import numpy as np
import pytest

from sklearn_segclass import load_model
from sklearn_segclass.io._class_tables import read_class_table
from tests.helpers import load, save

TABLE = "value,name,color\n0,sky,#0000ff\n1,prés,lime\n2,=1+1,#f00\n"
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
    "options", ["masks --ignore 255", "colored", "masks --ignore 255 --method blocks"]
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
    segclass("train", "images", "masks", "-o", "m")
    segclass("label", "images", "-o", "out", "--model", "m")
    assert np.mean(load("out/0.png") == load("masks/0.png")) > 0.9


def test_evaluate_matches_classes_by_name(segclass, project):
    segclass(*["train", "images", "colored", "--classes", "classes.csv", "-o", "m"])
    (project / "other.csv").write_text(
        "value,name,color\n5,Sky,blue\n0,prés,lime\n1,=1+1,red", "utf-8"
    )
    _, printed, _ = segclass(
        "evaluate", "images", "colored", "--model", "m", "--classes", "other.csv"
    )
    assert pixels_right(printed) > 90


def test_unpaired_files_are_mentioned(segclass, project):
    (project / "masks/3.png").unlink()
    status, _, errors = segclass("train", "images", "masks", "-o", "m")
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
        ("train images masks -o masks/0.png", "one of the inputs"),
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
