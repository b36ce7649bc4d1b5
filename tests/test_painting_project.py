"""A painting project on disk: nothing of the user's is lost, and nothing is guessed."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

from sklearn_segclass import load_model, read_mask
from sklearn_segclass.painting import Project
from sklearn_segclass.painting._classes import Brush
from tests.painting_helpers import DISC, Desk, discs

ROOT = Path(__file__).parents[1]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX")


@pytest.fixture
def images(tmp_path):
    return discs(tmp_path / "images")


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "project"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_folder_with_other_files_is_refused(images, folder):
    folder.mkdir()
    (folder / "classes.csv").write_text("mine")
    for taken in (folder, images):
        before = contents(taken)
        with pytest.raises(FileExistsError, match="holds other files"):
            Project(images, taken)
        assert contents(taken) == before


def test_no_folder_is_made_for_images_that_are_not_there(tmp_path, folder):
    with pytest.raises(FileNotFoundError):
        Project(tmp_path / "misspelt", folder)
    assert not folder.exists()


@posix_only
def test_a_second_window_is_refused(images, folder):
    with Project(images, folder), pytest.raises(ValueError, match="another window"):
        Project(images, folder)
    Project(images, folder).close()


def test_a_project_keeps_to_its_images_but_may_move(images, folder, tmp_path):
    with Desk(Project(images, folder, {"bands": (0,)})) as desk:
        desk.paint(np.s_[:4], 1)
    with pytest.raises(ValueError, match="is the project of"):
        Project(discs(tmp_path / "others"), folder)
    with pytest.raises(ValueError, match="would lie on other pixels"):
        Project(images, folder, {"upright": False})
    moved = images.rename(tmp_path / "moved")
    with pytest.raises(FileNotFoundError, match="no longer in"):
        Project(folder)
    Project(moved, folder).close()

    for part in (moved, folder):
        shutil.move(part, tmp_path / "others")
    with Project(tmp_path / "others/project") as project:
        assert project.images["a.png"] == tmp_path / "others/moved/a.png"
        assert project.source("a.png").read().bands.shape[2] == 1


def test_a_damaged_project_says_so(images, folder):
    Project(images, folder).close()
    (folder / "segclass-project.json").write_text("{")
    with pytest.raises(ValueError, match="is damaged"):
        Project(images, folder)


def test_a_project_among_its_images_is_not_painted_on(images):
    with Desk(Project(images, images / "project")) as desk:
        desk.paint_both()
    with Project(images / "project") as project:
        assert list(project.images) == ["a.png", "b.png"]


def test_the_sample_is_a_project_like_any_other(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Desk(Project()) as desk:
        desk.paint(np.s_[3, 4], 1)
    with Desk(Project()) as desk:
        assert desk.page.marks[3, 4] == 1


def test_train_reads_the_project_and_gives_the_saved_model(tmp_path, folder, segclass):
    images = discs(tmp_path / "images", ["a.png", "a.jpg", "more/a.png", "erased.png"])
    with Desk(Project(images, folder)) as desk:
        desk.session.change_class(Brush(1, "ground, «dark»", (0, 0, 0)))
        desk.session.change_class(Brush(2, "disc", (1, 1, 1)))
        desk.paint(np.s_[8:12, 10:110], 1)
        desk.open("a.png")
        desk.paint(np.s_[46:50, 45:75], 2)
        desk.open("more/a.png")
        desk.paint(np.s_[80:84, 10:110], 1)
        desk.open("erased.png")
        desk.paint(np.s_[:4], 2)
        desk.paint(np.s_[:4], 0)
        desk.session.save()
        desk.settle()
    assert np.unique(read_mask(folder / "strokes/a.jpg.tif")).tolist() == [0, 1]
    assert np.unique(read_mask(folder / "strokes/a.png.tif")).tolist() == [0, 2]

    status, out, errors = segclass(
        "train", images, folder / "strokes", "--classes", folder / "classes.csv",
        "-o", tmp_path / "my.model", "--method", "pixels",
    )  # fmt: skip
    assert status == 0, errors
    assert "with the classes ground, «dark», disc" in out
    trained, saved = (
        load_model(path).predict([images / "erased.png"])[0]
        for path in (tmp_path / "my.model", folder / "models/classes-1.model")
    )
    assert np.mean((saved == 2) == DISC) > 0.95
    assert np.mean(trained == saved) > 0.99


@pytest.mark.parametrize("axes", ["ZYX", "TYX", "TZYX"])
def test_train_reads_the_strokes_on_a_stack(axes, tmp_path, folder, segclass):
    shape = (3,) * (len(axes) - 2) + DISC.shape
    stack = np.random.default_rng(0).normal(60 + 120 * DISC, 6, shape).astype("u1")
    (tmp_path / "images").mkdir()
    path, plane = tmp_path / "images/s.tif", (2, 1)[: len(axes) - 2]
    tifffile.imwrite(path, stack, imagej=True, metadata={"axes": axes})
    with Desk(Project(path.parent, folder)) as desk:
        desk.paint_both(*plane)
        assert desk.error == ""
        assert np.mean((desk.page.result[desk.page.view] == 2) == DISC) > 0.9
        strokes = desk.page.marks[:]
    with Desk(Project(folder)) as desk:
        np.testing.assert_array_equal(desk.page.marks[:], strokes)
    status, out, errors = segclass(
        "train", path.parent, folder / "strokes", "--classes", folder / "classes.csv",
        "-o", tmp_path / "my.model",
    )  # fmt: skip
    assert status == 0, errors
    assert "with the classes background, object" in out


def test_joined_files_are_painted_as_one_image(tmp_path, folder, segclass):
    images = discs(tmp_path / "images", ["a_ch1.png", "a_ch2.png"])
    for path in images.iterdir():
        Image.open(path).convert("L").save(path)
    Project(images, folder, {"joins": [("C", "_ch")]}).close()
    with Desk(Project(folder)) as desk:
        assert (desk.page.name, len(desk.page.channels)) == ("a.png", 2)
        desk.paint_both()
        desk.session.apply()
        desk.settle()
        assert desk.status.startswith("Results for 1 of 1")
    status, _, errors = segclass(
        "train", images, folder / "strokes", "--join", "C=_ch", "-o", tmp_path / "model"
    )
    assert status == 0, errors


@posix_only
def test_a_crash_loses_at_most_the_last_stroke(images, folder):
    script = f"""
import os, pathlib, time
from sklearn_segclass.painting import Project
from tests.painting_helpers import Desk
desk = Desk(Project(pathlib.Path({str(images)!r}), pathlib.Path({str(folder)!r})))
os.fsync = lambda handle: time.sleep(0.1)  # a slow disk
for row in range(5):
    desk.page.marks[row] = 1
    desk.session.end_stroke()
time.sleep(0.05)
os.kill(os.getpid(), 9)
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT)
    assert done.returncode == -signal.SIGKILL
    with Desk(Project(folder)) as desk:
        assert desk.page.marks[:4].all()
    assert os.listdir(folder / "strokes") == ["a.png.tif"]


def test_an_image_of_another_size_keeps_its_strokes(images, folder):
    with Desk(Project(images, folder)) as desk:
        desk.paint_both()
    before = contents(folder / "strokes")
    Image.open(images / "a.png").resize((64, 48)).save(images / "a.png")
    with Desk(Project(folder)) as desk:
        assert desk.page is None
        assert "has shape (48, 64)" in desk.error
        desk.open("b.png")
        assert desk.error.startswith("a.png teaches nothing")
        desk.paint_both()
        assert desk.page.result[48, 60] == 2
    assert contents(folder / "strokes").items() > before.items()


def test_files_that_another_program_changed_are_kept(images, folder):
    theirs = np.full(DISC.shape, 2, np.uint8)
    with Desk(Project(images, folder)) as desk:
        desk.paint(np.s_[:4], 1)
        tifffile.imwrite(folder / "strokes/a.png.tif", theirs)
        (folder / "classes.csv").write_text("value,name\n1,mine\n")
        desk.paint(np.s_[8], 1)
        desk.paint(np.s_[9], 1)
        desk.session.add_class()
    assert os.listdir(folder / "kept") == ["1"]
    np.testing.assert_array_equal(
        read_mask(folder / "kept/1/strokes/a.png.tif"), theirs
    )
    assert "mine" in (folder / "kept/1/classes.csv").read_text()


def test_strokes_that_could_not_be_saved_are_saved_later(images, folder):
    with Desk(Project(images, folder)) as desk:
        (folder / "strokes").write_text("in the way")
        desk.paint(np.s_[:4], 1)
        with pytest.raises(OSError, match=r"strokes on a\.png are not saved"):
            desk.session.flush()
        desk.settle()
        assert "not saved" in desk.error
        (folder / "strokes").unlink()
        desk.open("b.png")
        desk.paint(np.s_[:4], 2)
        assert read_mask(folder / "strokes/a.png.tif")[:4].all()


@pytest.mark.parametrize("name", ["=1+1", "-", 'say "a;b"', "# 'x'", "Zellkörper"])
def test_a_name_comes_back_and_is_no_formula(name, images, folder):
    with Project(images, folder) as project:
        project.classes.change(Brush(2, name, (1, 2, 3)))
    assert ",=" not in (folder / "classes.csv").read_text("utf-8-sig")
    with Project(folder) as project:
        assert project.classes.brushes[1] == (2, name, (1, 2, 3))


def test_classes_stay_distinct(images, folder):
    with Project(images, folder) as project:
        classes = project.classes
        first, second = classes.brushes
        for change in ({"name": " "}, {"name": "Background"}, {"color": first.color}):
            with pytest.raises(ValueError, match="class"):
                classes.change(second._replace(**change))
        with pytest.raises(ValueError, match="two classes"):
            classes.remove(1)
        assert classes.brushes == (first, second)
        classes.include(range(1, 255))
        assert len({brush.color for brush in classes.brushes}) == 254
        with pytest.raises(ValueError, match="no class 255"):
            classes.add()


def test_an_image_past_the_limit_is_refused(tmp_path):
    tifffile.imwrite(tmp_path / "long.tif", np.zeros((2, 16_385), np.uint8))
    with Desk(Project(tmp_path / "long.tif")) as desk:
        assert "16,384 pixels a side" in desk.error


def test_without_the_extra_one_line_says_what_to_do(segclass, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "napari", None)
    status, _, errors = segclass("paint")
    assert (status, errors.count("\n"), os.listdir()) == (2, 1, [])
    assert 'pip install "sklearn-segclass[paint]"' in errors


@pytest.mark.skipif(sys.platform != "linux", reason="others always have a screen")
@pytest.mark.parametrize("platform", ["", "none-such"])
def test_without_a_screen_one_line_says_so(platform, segclass, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("importlib.util.find_spec", lambda name: name)
    monkeypatch.setenv("QT_QPA_PLATFORM", platform)
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    status, _, errors = segclass("paint")
    assert (status, errors.count("\n")) == (2, 1)
    assert "DISPLAY" in errors


def test_only_the_window_imports_qt():
    script = (
        "import sys, sklearn_segclass.cli._paint, sklearn_segclass.cli._apply\n"
        "assert not {'napari', 'qtpy', 'PyQt6'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT).returncode == 0
