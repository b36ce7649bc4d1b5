"""What Windows does otherwise, simulated: its paths, its shells and its open files."""

import io
import os
import sys
from pathlib import Path, PureWindowsPath

import numpy as np
import portalocker
import pytest

import sklearn_segclass as sc
from sklearn_segclass._core import atomic
from sklearn_segclass.cli import main
from sklearn_segclass.results import _slots, _storing
from sklearn_segclass.results._folders import names_below
from tests.helpers import landscape, save


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for i, name in enumerate("ab"):
        image, mask = landscape(i)
        save(tmp_path / "in" / f"{name}.jpg", image)
        save(tmp_path / "masks" / f"{name}.png", mask)


@pytest.fixture
def windows(monkeypatch):
    """Take the branches for Windows, and refuse to move or delete an open file."""
    process = pytest.importorskip("psutil").Process()

    def guarded(call):
        def refuse_if_open(*paths, **options):
            held = {file.path for file in process.open_files()}
            if held.intersection(map(os.path.realpath, paths)):
                raise PermissionError(13, "Access is denied", os.fspath(paths[0]))
            return call(*paths, **options)

        return refuse_if_open

    for name in ("replace", "rename", "unlink", "remove"):
        monkeypatch.setattr(os, name, guarded(getattr(os, name)))
    for module in (atomic, _slots):
        monkeypatch.setattr(module, "_IS_WINDOWS", True)
    monkeypatch.setattr(atomic, "_PAUSES", (0, 0))


def results():
    return sorted(p.as_posix()[4:] for p in Path("out").rglob("*.png"))


@pytest.mark.parametrize(
    ("patterns", "expected"),
    [
        (["in/*.jpg"], ["a.png", "b.png"]),
        (["i?/a.*", "in/b.jpg"], ["a.png", "b.png"]),
        (["in [1]/*"], ["c.png"]),
    ],
)
def test_wildcards_that_the_shell_left_are_expanded(segclass, patterns, expected):
    save(Path("in [1]/c.jpg"), landscape(0)[0])
    assert segclass("segment", *patterns, "-o", "out")[0] == 0
    assert results() == expected


def test_a_wildcard_without_a_match_is_a_mistake(segclass):
    status, _, errors = segclass("segment", "in/*.tif", "-o", "out")
    assert status == 2 and "No file matches" in errors


@pytest.mark.skipif(os.name != "posix", reason="needs a star in a name")
def test_a_star_in_a_real_name_is_no_wildcard(segclass):
    save(Path("in/*.jpg"), landscape(0)[0])
    segclass("segment", "in/*.jpg", "-o", "out")
    assert results() == ["*.png"]


@pytest.mark.parametrize(
    ("folders", "names"),
    [
        ([r"C:\p\x", r"c:\P\y"], ["x/a.jpg", "y/a.jpg"]),
        ([r"C:\p", r"D:\p"], ["C/a.jpg", "D/a.jpg"]),
        ([r"C:\p\x", r"c:\p\y", "D:\\"], ["C/x/a.jpg", "C/y/a.jpg", "D/a.jpg"]),
        ([r"C:\p", r"\\nas\lab$\p"], ["C/a.jpg", "nas-lab/a.jpg"]),
    ],
)
def test_photos_on_two_drives_get_names_of_their_own(folders, names):
    folders = [PureWindowsPath(folder) for folder in folders]
    found = names_below([folder / "a.jpg" for folder in folders], folders)
    assert [name.as_posix() for name in found.values()] == names


def test_no_command_replaces_a_file_that_it_has_open(windows, segclass):
    label = "label in -o out --model m --overlay --objects --polygons --probabilities"
    for command in [
        "train in masks -o m --method pixels",
        label,
        "train in masks -o m --method blocks",
        "label in -o out --model m --objects",
    ]:
        status, _, errors = segclass(*command.split())
        assert status == 0, errors
    assert results() == ["a.objects.png", "a.png", "b.objects.png", "b.png"]
    assert not list(Path().rglob("*.part"))


@pytest.mark.parametrize("is_edited", [False, True])
def test_a_table_that_is_open_elsewhere_is_named(windows, segclass, is_edited):
    segclass("label", "in/a.jpg", "-o", "out")
    with open("out/shares.csv", "ab", buffering=0) as table:
        table.write(b"a note" * is_edited)
        status, _, errors = segclass("label", "in", "-o", "out")
    assert status == 2 and "shares.csv is read-only, or open in another" in errors
    assert segclass("label", "in", "-o", "out")[0] == 0
    assert len(Path("out/shares.csv").read_bytes().splitlines()) == 3
    assert Path("out/shares.edited.csv").exists() == is_edited


def test_a_file_that_is_held_for_a_moment_is_replaced(windows, monkeypatch):
    with open("file", "wb") as scanner:
        monkeypatch.setattr(atomic.time, "sleep", lambda seconds: scanner.close())
        atomic.write_atomically("file", b"new")
    assert Path("file").read_bytes() == b"new"


def test_a_folder_that_cannot_be_replaced_stays(monkeypatch):
    def refuse_the_draft(source, target):
        if source == draft:
            raise PermissionError
        os.replace(source, target)

    monkeypatch.setattr(_storing, "rename", refuse_the_draft)
    with pytest.raises(PermissionError), _storing.replacing_folder(Path("in")) as draft:
        draft.mkdir()
    assert sorted(os.listdir()) == ["in", "masks"] and Path("in/a.jpg").exists()


def test_a_folder_is_locked_through_a_file_in_it(windows):
    folder = Path("in")
    with (
        atomic.locked(folder),
        pytest.raises(BlockingIOError),
        atomic.locked(folder, waits=False),
    ):
        pass
    with atomic.locked(folder, waits=False):
        assert (folder / ".segclass-lock").is_file()


def test_a_wait_for_a_lock_outlasts_the_systems_own(windows, monkeypatch):
    refusals = [portalocker.AlreadyLocked()] * 3

    def lock(handle, flags):
        if refusals:
            raise refusals.pop()

    monkeypatch.setattr(portalocker, "lock", lock)
    with atomic.locked(Path("in")):
        assert not refusals


def test_a_drive_without_locks_is_written_to(monkeypatch):
    def lock(handle, flags):
        raise portalocker.LockException

    monkeypatch.setattr(portalocker, "lock", lock)
    sc.save_model(sc.L1KMeans(3), "m")
    assert sc.load_model("m").n_clusters == 3


def test_no_result_is_named_as_a_device(windows, segclass):
    for name in ("aux_ch1", "aux_ch2", "auxin_ch1", "auxin_ch2"):
        save(Path(f"wells/{name}.png"), np.arange(900, dtype=np.uint8).reshape(30, 30))
    for _ in ("fresh", "resumed"):
        status, _, errors = segclass("segment", "wells", "-o", "out", "--join", "C=_ch")
        assert status == 0, errors
        assert results() == ["_aux.png", "auxin.png"]


def test_an_old_code_page_stops_no_command(monkeypatch):
    def printed_by(*arguments):
        stream = io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True)
        monkeypatch.setattr(sys, "stdout", stream)
        try:
            assert main(arguments) == 0
        except SystemExit as stop:
            assert stop.code == 0
        return stream.buffer.getvalue()

    assert rb"\u7d50\u679c" in printed_by("segment", "in", "-o", "結果")
    for command in ("demo", "segment", "label", "count", "train", "evaluate", "paint"):
        assert b"usage" in printed_by(command, "--help")
