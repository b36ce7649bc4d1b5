"""`segclass segment`, `label` and `demo`."""

import csv
import signal
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import sklearn_segclass as sc
from sklearn_segclass.results import _batch
from tests.helpers import landscape, load, run_python, save


@pytest.fixture
def folders(tmp_path, photos):
    for name, photo in zip("abc", photos, strict=True):
        save(tmp_path / "in" / f"{name}.jpg", photo)
    return tmp_path / "in", tmp_path / "out"


def names(folder):
    return sorted(
        p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file()
    )


def identities(folder):
    return {
        path.name: (path.stat().st_ino, path.stat().st_mtime_ns)
        for path in folder.glob("*.png")
    }


@pytest.mark.parametrize(
    ("method", "model"),
    [
        ("learned", sc.make_region_segmenter()),
        ("color", sc.make_color_segmenter()),
        ("blocks", sc.make_block_labeler()[:-1]),
    ],
)
def test_segment_writes_what_the_library_gives(segclass, folders, method, model):
    source, out = folders
    status, _, errors = segclass("segment", source, "-o", out, "--method", method)
    assert status == 0 and "3/3" in errors
    assert_array_equal(load(out / "b.png"), model.predict([source / "b.jpg"])[0])


def test_label_writes_masks_overlays_and_shares(segclass, folders):
    source, out = folders
    (source / "c.jpg").rename(source / "=1+1.jpg")
    for _ in ("fresh", "resumed"):
        assert segclass("label", source, "-o", out, "--overlay")[0] == 0
        rows = list(csv.DictReader((out / "shares.csv").read_text().splitlines()))
        assert [row["photo"] for row in rows] == ["'=1+1.jpg", "a.jpg", "b.jpg"]
        with Image.open(out / "a.png") as mask:
            assert mask.mode == "P"
            assert_array_equal(mask, expected := sc.label_scene(source / "a.jpg"))
        for k, name in enumerate(sc.SCENE_CLASSES):
            assert float(rows[1][name]) == pytest.approx(
                np.mean(expected == k), abs=1e-6
            )
    assert load(out / "a.overlay.png").shape == (*expected.shape, 3)


def test_every_photo_gets_its_own_result(segclass, tmp_path):
    photos = [
        "a.jpg",
        "a.png",
        "a.jpg.png",
        "B.JPG",
        "b.jpg",
        "sub/a.jpg",
        "é à.jpeg",
        "c.jpg",
        "c.overlay.jpg",
    ]
    for i, name in enumerate(photos):
        save(tmp_path / "in" / name, landscape(i, 30, 40 + i)[0])
    for litter in ("Thumbs.db", "._a.jpg", ".DS_Store", "notes.txt"):
        (tmp_path / "in" / litter).write_bytes(b"\0\5\26\7")
    before = {name: (tmp_path / "in" / name).read_bytes() for name in photos}
    for out in (tmp_path / "out", tmp_path / "in", tmp_path / "in"):
        assert segclass("segment", tmp_path / "in", "-o", out, "--overlay")[0] == 0
        results = [
            p
            for p in out.rglob("*.png")
            if str(p.relative_to(tmp_path / out.name)) not in before
            or out.name == "out"
        ]
        assert sorted(load(p).shape[1] for p in results) == sorted([*range(40, 49)] * 2)
    assert before == {name: (tmp_path / "in" / name).read_bytes() for name in photos}


def test_a_later_run_keeps_the_result_of_a_namesake(segclass, folders, photos):
    source, out = folders
    segclass("segment", source / "a.jpg", "-o", out)
    segclass("segment", save(source / "a.tif", photos[1]), "-o", out)
    assert names(out) == ["a.png", "a.tif.png"]


def test_a_broken_file_is_reported_and_keeps_its_old_result(segclass, folders):
    source, out = folders
    segclass("segment", source, "-o", out)
    (source / "b.jpg").write_bytes((source / "b.jpg").read_bytes()[:900])
    status, _, errors = segclass("segment", source, "-o", out)
    assert status == 1 and "b.jpg is damaged" in errors
    assert names(out) == ["a.png", "b.png", "c.png"]


def test_only_outdated_results_are_made_again(segclass, folders, photos):
    source, out = folders
    segclass("segment", source, "-o", out, "--overlay")
    before = identities(out)
    save(source / "a.jpg", photos[1])
    (out / "b.png").write_bytes((out / "b.png").read_bytes()[:-40])
    segclass("segment", source, "-o", out, "--overlay", "-j", 1)
    assert {name for name, _ in identities(out).items() - before.items()} == {
        "a.png",
        "a.overlay.png",
        "b.png",
        "b.overlay.png",
    }
    segclass("segment", source, "-o", out, "--n-regions", 2)
    assert [load(out / name).max() for name in names(out)] == [2, 2, 2]


def test_another_model_under_the_same_name_is_noticed(segclass, folders, tmp_path):
    source, out = folders
    for n in (3, 4):
        sc.save_model(
            sc.make_region_segmenter().set_params(merge__n_regions=n), tmp_path / "m"
        )
        segclass("segment", source, "-o", out, "--model", tmp_path / "m")
        assert load(out / "a.png").max() == n


@pytest.mark.parametrize("side", [20, 260])
def test_many_regions_survive(segclass, tmp_path, side):
    sc.save_model(
        sc.make_color_segmenter().set_params(filter=None, merge=None)[1:2],
        tmp_path / "m",
    )
    board = save(
        tmp_path / "board.bmp",
        (np.indices((side, side)).sum(axis=0) % 2 * 255).astype(np.uint8),
    )
    assert segclass("segment", board, "-o", tmp_path, "--model", tmp_path / "m")[0] == 0
    stored = load(tmp_path / "board.png")
    labels = stored if stored.ndim == 2 else stored @ [65536, 256, 1]
    assert_array_equal(labels.ravel(), np.arange(side * side) + 1)


def test_processes_give_what_threads_give(segclass, folders, monkeypatch):
    source, out = folders
    monkeypatch.setattr(_batch, "_PHOTOS_FOR_PROCESSES", 0)
    assert segclass("segment", source, "-o", out, "-j", 2)[0] == 0
    assert_array_equal(load(out / "c.png"), sc.segment(source / "c.jpg"))


STOPPING = """
import signal, sys
from sklearn_segclass.cli import _console, main

def advance(self):
    self.n_done = getattr(self, "n_done", 0) + 1
    if self.n_done == 3:
        signal.raise_signal(int(sys.argv[1]))

signal.signal(signal.SIGINT, signal.default_int_handler)
_console.Bars.advance = advance
sys.exit(main(sys.argv[2:]))
"""


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_it_goes_on_after_an_interruption(segclass, tmp_path, stop):
    for i in range(12):
        save(tmp_path / "in" / f"{i}.jpg", landscape(i, 240, 320)[0])
    out = tmp_path / "out"
    arguments = "segment", tmp_path / "in", "-o", out, "-j", "2"
    command = [sys.executable, "-c", STOPPING, str(stop.value), *arguments]
    stopped = subprocess.run(command, capture_output=True)
    assert b"Traceback" not in stopped.stderr
    assert stopped.returncode == (130 if stop == signal.SIGINT else -signal.SIGKILL)
    finished = identities(out)
    assert len(finished) == 3
    assert segclass(*arguments)[0] == 0
    assert identities(out).items() > finished.items()
    assert all(load(out / f"{i}.png").shape == (240, 320) for i in range(12))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("segment missing -o out", "missing does not exist"),
        ("segment in", "required: -o"),
        ("segment in -o in/a.jpg", "File exists"),
        ("segment in -o out --n-regions 0", "whole number from 1"),
        ("segment in -o out --threshold 7", "threshold == 7.0"),
        ("segment in -o out --method blocks --min-size 5", "--min-size needs"),
        ("label in -o out --model in/a.jpg", "not a model file"),
        ("label in -o out --model regions", "holds no labeler"),
        ("label in -o in", "shares.csv is not from segclass"),
        ("sketch", "invalid choice"),
    ],
)
def test_a_mistake_gets_one_line(segclass, folders, monkeypatch, arguments, message):
    monkeypatch.chdir(folders[0].parent)
    (folders[0] / "shares.csv").write_text("my,own\n")
    status, _, errors = segclass(*arguments.split())
    assert status == 2 and message in errors and errors.count("\n") == 1


def test_the_demo_prints_where_its_pictures_are(segclass, tmp_path):
    status, printed, _ = segclass("demo", "-o", tmp_path)
    assert status == 0
    assert [load(line).ndim for line in printed.splitlines()] == [3] * 7


def test_help_imports_nothing_heavy():
    code = (
        "import sys, sklearn_segclass.cli; print({'numpy', 'numba'} & set(sys.modules))"
    )
    assert run_python(code).strip() == "set()"
