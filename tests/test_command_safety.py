"""The command destroys nothing that it cannot make again, and no photo ends a batch."""

import csv
import errno
import json
import os
import shutil
import signal
import struct
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import Image
from PIL.PngImagePlugin import PngInfo

import sklearn_segclass as sc
from sklearn_segclass._core.atomic import replacing
from sklearn_segclass.results import _batch, _segmenting
from tests.helpers import COMMAND, landscape, load, save

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files and signals")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for i, name in enumerate("ab"):
        save(tmp_path / "in" / f"{name}.jpg", landscape(i)[0])
    return tmp_path


@pytest.fixture
def run(segclass):
    def run(arguments, expected=0):
        status, printed, errors = segclass(*arguments.split())
        assert status == expected, errors
        return printed + errors

    return run


@pytest.fixture
def out(project):
    return project / "out"


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    files = (path for path in files if path.name != ".segclass-digests")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def rows(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def listed(out):
    return [(row["photo"], row["mask"]) for row in rows(out / "shares.csv")]


def edit(path, keeps_stamp=True):
    with Image.open(path) as picture:
        info = PngInfo()
        if keeps_stamp:
            info.add_text("segclass", picture.info["segclass"])
        picture.paste(7, (0, 0, 9, 9))
        picture.save(path, pnginfo=info)
    return path.read_bytes()


@pytest.mark.parametrize("keeps_stamp", [True, False])
def test_an_edited_result_is_kept(run, project, out, keeps_stamp):
    run("label in -o out")
    edited = edit(out / "a.png", keeps_stamp)
    for seed in (5, 6):
        save(project / "in/a.jpg", landscape(seed)[0])
        run("label in -o out")
    assert sorted(contents(out)) == ["a.jpg.png", "a.png", "b.png", "shares.csv"]
    assert (out / "a.png").read_bytes() == edited
    assert listed(out) == [("a.jpg", "a.jpg.png"), ("b.jpg", "b.png")]


def test_an_edited_overlay_is_kept(run, out):
    run("segment in -o out --overlay")
    edited = edit(out / "a.overlay.png")
    run("segment in -o out --overlay --n-regions 2")
    run("segment in -o out --n-regions 3")
    assert (out / "a.overlay.png").read_bytes() == edited
    assert load(out / "a.png").max() == 3 and not (out / "b.overlay.png").exists()


def test_a_result_that_is_edited_during_the_run_is_kept(run, out, monkeypatch):
    run("segment in/a.jpg -o out")
    work, edited = _batch.reply_to, []

    def work_while_a_user_edits(*arguments):
        edited.append(edit(out / "a.png"))
        return work(*arguments)

    monkeypatch.setattr(_batch, "reply_to", work_while_a_user_edits)
    run("segment in/a.jpg -o out --n-regions 2")
    assert [(out / "a.png").read_bytes()] == edited
    assert load(out / "a.jpg.png").max() == 2


def test_namesakes_from_three_folders_each_keep_a_result(run, project, out):
    for i, day in enumerate(["mon", "tue", "wed"]):
        save(project / day / "a.jpg", landscape(i, 40, 50 + i)[0])
    for day in ["mon", "tue", "wed", "tue", "wed", "mon"]:
        run(f"label {day} -o out")
    widths = {mask: load(out / mask).shape[1] for _, mask in listed(out)}
    assert widths == {"a.png": 50, "a.jpg.png": 51, "a.jpg.2.png": 52}
    assert len(contents(out)) == 4


def test_moved_photos_and_moved_projects_are_recognised(run, project, monkeypatch):
    run("label in -o out")
    before = contents(project / "out")
    shutil.copytree("in", "copy")
    run("label copy -o out")
    assert contents(project / "out") == before
    for name in ("in", "out"):
        shutil.move(name, project / "moved" / name)
    monkeypatch.chdir(project / "moved")
    save(project / "moved/in/a.jpg", landscape(9, 30, 30)[0])
    run("label in -o out")
    assert contents(project / "moved/out").keys() == before.keys()
    assert load("out/a.png").shape == (30, 30)


@pytest.mark.parametrize("order", [("label", "segment"), ("segment", "label")])
def test_the_commands_keep_each_others_results(run, out, order):
    run(f"{order[0]} in -o out --overlay")
    before = contents(out)
    assert "longer names" in run(f"{order[1]} in -o out --overlay")
    assert contents(out).items() > before.items()
    for _, mask in listed(out):
        assert np.array_equal(load(out / mask), sc.label_scene(f"in/{mask[0]}.jpg"))


def test_results_of_the_first_release_are_never_replaced(run, project):
    (info := PngInfo()).add_text("segclass", json.dumps(["a.jpg", "f", [1.0]]))
    old = save(project / "out/a.png", landscape(0)[1], pnginfo=info).read_bytes()
    (project / "out/shares.csv").write_text(
        table := "photo,mask,x\na.jpg,a.png,1.000000\n"
    )
    assert "2 of 2" in run("label in -o out")
    assert (project / "out/a.png").read_bytes() == old
    assert (project / "out/shares.edited.csv").read_text() == table


def test_a_full_disk_ends_the_run_and_costs_no_result(run, out, monkeypatch, recwarn):
    run("segment in -o out --overlay")
    before = contents(out)

    def refuse(handle):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", refuse)
    said = run("segment in -o out --n-regions 2 -j 2", 2)
    assert said.count("segclass:") == 1 and "No space left" in said
    assert contents(out) == before and not recwarn


def test_shares_cover_the_folder_after_partial_runs(run, project, out, landscapes):
    sc.save_model(sc.make_block_labeler().fit(*landscapes), "m")
    save(project / "in/c.jpg", landscape(2)[0])
    run("label in -o out")
    before = rows(out / "shares.csv")
    (out / "c.png").unlink()
    run("label in/b.jpg -o out --model m")
    a, other, b = rows(out / "shares.csv")
    assert [a, b] == [row | {"0": "", "1": "", "2": ""} for row in before[:2]]
    share = np.mean(load(out / "b.jpg.png") == 1)
    assert other["sky"] == "" and float(other["1"]) == pytest.approx(share, abs=1e-6)
    assert sorted(contents(out)) == ["a.png", "b.jpg.png", "b.png", "shares.csv"]


def test_shares_are_written_after_an_interruption(run, out, monkeypatch):
    work = _batch.reply_to

    def stop_at_b(job, tasks):
        if tasks[0].stamp.photo == "b.jpg":
            raise KeyboardInterrupt
        return work(job, tasks)

    monkeypatch.setattr(_batch, "reply_to", stop_at_b)
    run("label in -o out -j 1", 130)
    assert listed(out) == [("a.jpg", "a.png")]


@pytest.mark.parametrize(
    "change",
    [
        lambda lines: [lines[0] + ",plot", lines[1] + ",north", lines[2] + ","],
        lambda lines: [lines[0] + ",notes", lines[1] + ",", lines[2] + ","],
        lambda lines: [lines[0], lines[1].replace("0.", "1.", 1), lines[2]],
        lambda lines: [lines[0].replace("sky", "Himmel"), *lines[1:]],
        lambda lines: [lines[0], lines[1].replace("a.jpg", "a plot"), lines[2]],
        lambda lines: [*lines, "total,," + ",".join(["=SUM(C2:C3)"] * 10)],
        lambda lines: [*lines, "z.jpg,z.png,1" + ",0" * 9],
        lambda lines: [*lines, "# checked"],
        lambda lines: lines[:2],
        lambda lines: [lines[0], lines[2], lines[1]],
        lambda lines: [line.replace(",", ";") for line in lines],
    ],
)
def test_changes_to_shares_are_kept(run, out, change):
    run("label in -o out")
    ours = (table := out / "shares.csv").read_text()
    table.write_text(theirs := "\n".join(change(ours.splitlines())) + "\n")
    assert "kept as shares.edited.csv" in run("label in -o out")
    assert (out / "shares.edited.csv").read_text() == theirs
    assert "kept as" not in run("label in -o out") and table.read_text() == ours


@posix
def test_no_name_and_no_kind_of_file_ends_a_batch(run, project, out):
    photo, folder = landscape(0)[0], project / "in"
    odd = ["x" * 250 + "1.jpg", "x" * 250 + "2.jpg", "é" * 125 + ".jpg", 'a,"\n.jpg']
    if sys.platform == "linux":
        odd.append(os.fsdecode(b"caf\xe9.jpg"))
    for name in [*odd, "blocked/c.jpg"]:
        save(folder / name, photo)
    out.mkdir()
    (out / "blocked").write_text("a file where the folder would go")
    os.mkfifo(folder / "pipe.png")
    (folder / "gone.jpg").symlink_to("nowhere")
    (folder / "circle.jpg").symlink_to("circle.jpg")
    (folder / "camera.CR2").write_bytes(b"II*\0")
    (folder / "broken.tif").write_bytes(b"II*\0\x08\0\0\0\xff\xff")
    for _ in ("fresh", "resumed"):
        said = run("label in -o out --overlay", 1)
        assert said.count("segclass:") == said.count("skipped:") == 6
        assert len(listed(out)) == len(odd) + 2
        assert len(contents(out)) == 2 * (len(odd) + 2) + 2


def test_a_raw_file_beside_its_jpeg_is_only_reported(run, project, out):
    (project / "in/a.NEF").write_bytes(b"II*\0")
    assert "camera raw" in run("segment in -o out", 1)
    assert sorted(contents(out)) == ["a.png", "b.png"]
    save(project / "masks/a.png", landscape(0)[1])
    assert "a.NEF" in run("evaluate in masks")


def test_an_unreadable_folder_is_skipped(run, project, monkeypatch):
    save(project / "in/locked/c.jpg", landscape(0)[0])
    scandir = os.scandir

    def refuse(path):
        if str(path).endswith("locked"):
            raise PermissionError(errno.EACCES, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refuse)
    said = run("segment in -o out", 1)
    assert "locked cannot be searched" in said and "2 of 3" in said


@pytest.mark.parametrize("error", [struct.error("odd"), MemoryError()])
def test_any_failure_costs_one_photo(run, out, monkeypatch, error):
    def fail_on_a(source):
        if source.name.endswith("a.jpg"):
            raise error

    monkeypatch.setattr(_segmenting, "blank_pixels", fail_on_a)
    assert "a.jpg: " in run("segment in -o out", 1)
    assert list(contents(out)) == ["b.png"]


@posix
def test_only_abandoned_drafts_are_cleared(run, out):
    (out / "sub").mkdir(parents=True)
    for name in (f"sub/.{'a' * 32}.part", ".download.part"):
        (out / name).write_bytes(b"half")
    with replacing(out / "live") as file:
        file.write(b"whole")
        run("segment in -o out")
    assert sorted(contents(out)) == [".download.part", "a.png", "b.png", "live"]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_workers_die_with_a_killed_command(tmp_path):
    psutil = pytest.importorskip("psutil")
    code = (
        "import joblib, time\n"
        "from sklearn_segclass.results._workers import workers\n"
        "with workers(processes=True):\n"
        "    joblib.Parallel(2)(joblib.delayed(int)() for _ in range(4))\n"
        "    print(flush=True)\n"
        "    joblib.Parallel(2)(joblib.delayed(time.sleep)(300) for _ in range(4))\n"
    )
    with subprocess.Popen([COMMAND[0], "-c", code], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        children = psutil.Process(process.pid).children()
        process.send_signal(signal.SIGKILL)

    def is_running(child):
        try:
            return child.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 60
    while any(map(is_running, children)) and time.monotonic() < deadline:
        time.sleep(0.1)
    left = list(filter(is_running, children))
    for child in left:
        child.kill()
    assert len(children) >= 2 and not left
