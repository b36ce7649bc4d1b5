"""The painting window itself, worked by mouse and key events.

These tests need the paint extra and a screen, and are skipped without. With
SEGCLASS_NEEDS_WINDOW=1 they fail instead.
"""

import csv
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image
from skimage.data import coins

from sklearn_segclass import read_mask
from sklearn_segclass.painting import Project, check_window
from tests.painting_helpers import DISC, discs

try:
    check_window()
except (ImportError, OSError) as error:
    if os.environ.get("SEGCLASS_NEEDS_WINDOW"):
        raise
    pytest.skip(f"the painting window is not tested. {error}", allow_module_level=True)

import napari
import npe2
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QFileDialog, QLabel

from benchmarks.hand import Hand
from sklearn_segclass import painting

PLUGIN = "sklearn-segclass"
CONTROL = Qt.KeyboardModifier.ControlModifier
SHIFT = Qt.KeyboardModifier.ShiftModifier


@pytest.fixture(scope="module", autouse=True)
def plugin():
    """Make the plugin known before the first viewer, even if it is not installed."""
    plugins = npe2.PluginManager.instance()
    plugins.discover()
    if PLUGIN not in plugins:
        path = Path(painting.__file__).with_name("napari.yaml")
        plugins.register(npe2.PluginManifest.from_file(path))


@pytest.fixture(autouse=True)
def no_error_escapes(monkeypatch):
    """Fail on an error that is raised within Qt."""
    errors = []
    monkeypatch.setattr(sys, "excepthook", lambda _, error, __: errors.append(error))
    yield
    assert errors == []


@pytest.fixture
def images(tmp_path):
    return discs(tmp_path / "images")


def paint_both(hand):
    hand.choose(0)
    hand.drag((10, 10), (10, 110), (80, 115))
    hand.choose(1)
    hand.drag((48, 39), (48, 81))
    hand.settle()


def on_screen(hand, place):
    """Return the colour that is drawn for a pixel of the image."""
    point = hand._on_screen(place)
    picture = hand.viewer.screenshot(canvas_only=True, flash=False)
    return picture[point.y(), point.x(), :3].astype(int)


def test_from_the_first_stroke_to_a_table(images, tmp_path, segclass):
    folder = tmp_path / "project"
    with Hand(Project(images, folder)) as hand:
        assert "drag over the image" in hand.panel.advice.text()
        bare = on_screen(hand, (35, 60))
        paint_both(hand)
        assert np.mean((hand.layers.result.data[:] == 2) == DISC) > 0.95
        assert (on_screen(hand, (35, 60)) - bare)[2] < -30  # tinted orange
        strokes = hand.layers.marks.data[:]
        assert (strokes[10, 60], strokes[48, 60]) == (1, 2)
        np.testing.assert_array_equal(read_mask(folder / "strokes/a.png.tif"), strokes)

        hand.click(hand.panel.save_button)
        hand.settle()
        assert "classes-1.model" in hand.panel.status.text()
        hand.click(hand.panel.next_button)
        hand.settle()
        assert not hand.layers.marks.data[:].any()

    with Hand(Project(folder)) as hand:
        assert hand.panel.images.currentText() == "b.png"
        assert np.mean((hand.layers.result.data[:] == 2) == DISC) > 0.95
        hand.key(",")
        hand.settle()
        np.testing.assert_array_equal(hand.layers.marks.data[:], strokes)
        hand.click(hand.panel.apply_button)
        hand.settle()
        assert "Results for 2 of 2" in hand.panel.status.text()
        assert (hand.panel.bar.maximum(), hand.panel.error.text()) == (0, "")

    (results,) = (folder / "results").iterdir()
    rows = list(csv.DictReader((results / "shares.csv").read_text().splitlines()))
    assert [float(row["object"]) for row in rows] == pytest.approx(
        [DISC.mean()] * 2, abs=0.04
    )
    model = folder / "models/classes-1.model"
    assert segclass("label", images, "-o", tmp_path / "out", "--model", model)[0] == 0
    np.testing.assert_array_equal(
        read_mask(tmp_path / "out/b.png"), read_mask(results / "b.png")
    )


def test_every_tool_is_saved(images, tmp_path):
    with Hand(Project(images, tmp_path / "project")) as hand:

        def saved():
            hand.settle()
            mask = read_mask(tmp_path / "project/strokes/a.png.tif")
            np.testing.assert_array_equal(mask, hand.layers.marks.data[:])
            return mask

        hand.drag((10, 10), (10, 60), (40, 60), (40, 10), (10, 10))
        assert saved()[10, 30] == 1
        hand.key("z", CONTROL)
        assert not saved().any()
        hand.key("z", CONTROL | SHIFT)
        assert saved()[10, 30] == 1
        hand.key("f")
        hand.drag((25, 30))
        assert (saved()[25, 30], saved()[70, 30]) == (1, 0)
        QTest.keyClick(hand.panel.brushes.list, "e")  # keys work from the list too
        hand.drag((25, 20), (25, 40))
        assert saved()[25, 30] == 0

        hand.key(".")
        hand.settle()
        hand.key("z", CONTROL)  # the history of one image must not reach another
        hand.settle()
        assert not (tmp_path / "project/strokes/b.png.tif").exists()

        hand.layers.marks.data = np.zeros(DISC.shape, np.uint8)  # as a plugin might
        hand.settle()
        hand.drag((10, 10), (10, 60))
        hand.settle()
        assert read_mask(tmp_path / "project/strokes/b.png.tif")[10, 30] == 1


def test_names_stay_text_and_errors_show(images, tmp_path):
    (images / "b.png").write_bytes(b"no picture")
    with Hand(Project(images, tmp_path / "project")) as hand:
        panel = hand.panel
        hand.click(panel.brushes.add_button)
        hand.name("<b>=1+1")
        assert panel.brushes.list.item(2).text() == "<b>=1+1"
        hand.drag((10, 10), (10, 60))
        hand.settle()
        assert hand.layers.marks.data[10, 30] == 3

        hand.click(panel.brushes.add_button)
        hand.name("<b>=1+1")
        assert "already a class called <b>=1+1" in panel.error.text()
        hand.click(panel.brushes.remove_button)
        hand.settle()
        assert panel.brushes.list.count() == 3
        hand.click(panel.save_button)
        hand.settle()
        assert "Paint two classes" in panel.error.text()
        hand.click(panel.next_button)
        hand.settle()
        assert "b.png is not an image" in panel.error.text()
        assert panel.error.isVisible()
        formats = {label.textFormat() for label in panel.findChildren(QLabel)}
        assert formats == {Qt.TextFormat.PlainText}


def test_unsaved_strokes_hold_the_window_open_once(images, tmp_path):
    with Hand(Project(images, tmp_path / "project")) as hand:
        (tmp_path / "project/strokes").write_text("in the way")
        hand.drag((10, 10), (10, 60))
        hand.settle()
        assert "not saved" in hand.panel.error.text()
        assert not hand.widget.window().close()
        (tmp_path / "project/strokes").unlink()
    assert read_mask(tmp_path / "project/strokes/a.png.tif")[10, 30] == 1


def test_a_key_goes_to_the_least_sure_place(images, tmp_path):
    with Hand(Project(images, tmp_path / "project")) as hand:
        paint_both(hand)
        before = hand.viewer.scene.camera.center
        hand.key("u")
        y, x = map(round, hand.viewer.scene.camera.center[-2:])
        assert hand.viewer.scene.camera.center != before
        assert hand.layers.doubt.visible
        assert hand.layers.doubt.data[y - 16 : y + 16, x - 16 : x + 16].any()


def test_objects_are_corrected_and_counted(tmp_path):
    Image.fromarray(coins()[90:240, :200]).save(tmp_path / "coins.png")
    with Hand(Project(tmp_path / "coins.png")) as hand:
        hand.switch(1)
        found = hand.layers.marks.data[:]
        assert found[35, 45] and found[35, 100] and not found[70, 70]

        hand.choose(0)
        hand.drag((60, 60), (60, 84), (80, 84), (80, 60), (60, 60))
        assert hand.layers.marks.data[70, 70] == found.max() + 1
        hand.key("z", CONTROL)
        np.testing.assert_array_equal(hand.layers.marks.data[:], found)
        hand.choose(1)
        hand.drag((35, 100), (70, 100))
        hand.choose(2)
        hand.drag((35, 45))
        hand.settle()
        saved = read_mask(tmp_path / "coins-project/objects/coins.png.tif")
        assert found[35, 45] not in saved
        assert saved[68, 100] == found[35, 100]

        hand.click(hand.panel.apply_button)
        hand.settle()
        assert hand.panel.error.text() == ""
    assert (tmp_path / "coins-project/results/objects-1/objects.csv").exists()


def test_a_photo_is_cut_out(images, tmp_path):
    with Hand(Project(images, tmp_path / "project")) as hand:
        hand.switch(2)
        hand.choose(2)
        hand.drag((5, 5), (30, 30))
        hand.drag((15, 25), (80, 95))
        rows, columns = np.nonzero(hand.layers.marks.data[:])
        assert (rows.min(), columns.min(), rows.max()) == (15, 25, 80)
        assert hand.layers.marks.data[48, 60] == 0
        hand.settle()
        hand.click(hand.panel.save_button)
        hand.settle()
    opacity = np.asarray(
        Image.open(tmp_path / "project/results/cutouts-1/a.png.cutout.png")
    )[..., 3]
    assert np.mean((opacity == 255) == DISC) > 0.95


def test_a_stack_is_painted_plane_by_plane(tmp_path):
    noise = np.random.default_rng(0).normal(0, 8, (5, 2, *DISC.shape))
    stack = (60 + 120 * DISC + noise).astype(np.uint16)
    (tmp_path / "s").mkdir()
    for name, part in (("s.tif", stack), ("t.tif", stack[:3, :, :80])):
        path = tmp_path / "s" / name
        tifffile.imwrite(path, part, imagej=True, metadata={"axes": "ZCYX"})
    with Hand(Project(tmp_path / "s")) as hand:
        paint_both(hand)
        assert hand.panel.error.text() == ""
        assert np.mean((hand.layers.result.data[4] == 2) == DISC) > 0.9
        hand.key(".")
        hand.settle()
        assert hand.viewer.dims.nsteps == (3, 80, 128)
        assert not hand.layers.doubt.visible
    saved = tifffile.imread(tmp_path / "s-project/strokes/s.tif.tif")
    assert saved.any(axis=(1, 2)).tolist() == [False, False, True, False, False]


def test_a_large_image_is_answered_where_it_is_seen(tmp_path):
    image = np.tile((60 + 120 * DISC).astype(np.uint8), (4, 60))
    (tmp_path / "images").mkdir()
    tifffile.imwrite(tmp_path / "images/a.tif", image, tile=(256, 256))
    tifffile.imwrite(tmp_path / "images/b.tif", image[:96, :2176].T)
    with Hand(Project(tmp_path / "images")) as hand:
        camera = hand.viewer.scene.camera
        camera.center, camera.zoom = (48, 64), 2
        hand.settle()
        paint_both(hand)
        result = hand.session.page.result
        assert hand.layers.result.multiscale
        assert (result[48, 60], result[48, -68]) == (2, 0)
        camera.center = 48, image.shape[1] - 64
        hand.wait(lambda: result[48, -68] == 2)

        hand.key(".")  # the same layers take a pyramid of another shape and depth
        hand.settle()
        assert hand.session.page.view == np.s_[0:2176, 0:96]
        assert hand.layers.result.data[0][-68, 48] == 2
        assert hand.layers.marks.brush_size > 20  # as the whole image is in view


def test_the_result_is_redrawn_when_a_large_image_is_seen_whole(tmp_path):
    image = np.zeros((2100, 2100), np.uint8)
    image[:, 1050:] = 200
    tifffile.imwrite(tmp_path / "a.tif", image)
    with Hand(Project(tmp_path / "a.tif")) as hand:
        hand.viewer.scene.camera.zoom = 0.08
        hand.settle()
        hand.layers.marks.paint((1050, 900), 1)
        hand.layers.marks.paint((1050, 1200), 2)
        hand.settle()
        red, _, blue = on_screen(hand, (300, 300))
        assert blue > red + 30
        assert hand.panel.error.text() == ""


def test_the_plugin_opens_and_closes_a_project(images, monkeypatch):
    viewer = napari.Viewer()
    try:
        dock, widget = viewer.window.add_plugin_dock_widget(PLUGIN, "Paint")
        monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(images))
        widget.open_button.click()
        Hand.wait(lambda: "strokes" in viewer.layers)
        viewer.layers["strokes"].paint((10, 10), 1)
        viewer.window.remove_dock_widget(dock)
        assert not viewer.layers
        assert read_mask(images.with_name("images-project") / "strokes/a.png.tif").any()
        Project(images).close()  # it is free again
    finally:
        viewer.close()


def test_the_command_opens_a_sample_and_ends_when_told(tmp_path):
    script = (
        "import os, signal, sys\n"
        "from sklearn_segclass import cli\n"
        "from sklearn_segclass.painting.window import _panel\n"
        "_panel.Panel.answered = lambda _: os.kill(os.getpid(), signal.SIGTERM)\n"
        "sys.exit(cli.main(['paint']))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    assert "segclass-sample" in done.stdout
    assert (tmp_path / "segclass-sample/images/coins.png").exists()
