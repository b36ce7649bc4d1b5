"""Later runs lose nothing: another model's results, edits, or a killed run's work."""

import dataclasses
import hashlib
import math
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
import rasterio

import sklearn_segclass as sc
from sklearn_segclass.results import _batch, _tables
from sklearn_segclass.results._csv import Rows
from tests.helpers import landscape, save

EVERYTHING = "--objects --polygons --overlay"


@pytest.fixture(scope="module")
def models(landscapes):
    """Two models of the same classes, and one that names them otherwise."""
    images, masks = landscapes
    named = sc.make_block_labeler().set_params(label__class_names={0: "sky"})
    return [
        sc.make_block_labeler().fit(images, masks),
        sc.make_block_labeler().fit(images, [(mask + 1) % 3 for mask in masks]),
        named.fit(images, masks),
    ]


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch, models):
    monkeypatch.chdir(tmp_path)
    sc.save_model(models[0], "m")
    for i, name in enumerate("ab"):
        save(Path(f"in/{name}.jpg"), landscape(i)[0])


@pytest.fixture
def label(segclass):
    def label(options="", model="m", out="out"):
        arguments = f"label in -o {out} --model {model} {options}"
        status, _, errors = segclass(*arguments.split())
        assert status == 0, errors
        return errors

    return label


def results(pattern="[ab].*"):
    """Tell each file from a new one of the same name."""
    return {
        p.name: (p.stat().st_ino, p.read_bytes()) for p in Path("out").glob(pattern)
    }


@pytest.mark.parametrize(("other", "name"), [(1, "other"), (2, "m")])
def test_another_models_results_are_kept(label, models, other, name):
    label(EVERYTHING)
    before, objects = results(), pd.read_csv("out/objects.csv")
    sc.save_model(models[other], name)
    assert "another model" in label("--objects", name)
    assert results().items() > before.items()
    table = pd.read_csv("out/objects.csv")
    kept = table[table["mask"].isin(["a.png", "b.png"])]
    assert kept["area"].tolist() == objects["area"].tolist()
    both = results()
    sc.save_model(models[0], "m")
    label(EVERYTHING)
    assert results() == both


def test_another_methods_regions_are_kept(segclass):
    segclass("segment", "in", "-o", "out", "--method", "color", "--polygons")
    before = results()
    segclass("segment", "in", "-o", "out", "--method", "blocks")
    assert results().items() > before.items()


def test_a_model_may_be_moved_or_trained_again(label, models):
    label()
    before = results()
    shutil.copy("m", "moved")
    label(model="moved")
    assert results() == before
    sc.save_model(models[1], "m")
    label()
    assert results().keys() == before.keys() and results() != before


@pytest.mark.parametrize(("other", "n_rows"), [(0, 2), (1, 4)])
def test_stamps_that_name_no_model(label, models, monkeypatch, other, n_rows):
    stamp = _batch.common_stamp
    former = {"model": "", "model_origin": "", "counting": "", "settings": "former"}
    with monkeypatch.context() as patch:
        patch.setattr(
            _batch, "common_stamp", lambda *a: dataclasses.replace(stamp(*a), **former)
        )
        label("--overlay")
    Path("out/.segclass-digests").unlink()
    sc.save_model(models[other], "m")
    said = label("--overlay")
    assert ("longer names" in said) == bool(other) and "kept as" not in said
    assert len(pd.read_csv("out/shares.csv")) == len(results("*.overlay.png")) == n_rows


@pytest.mark.parametrize("pattern", ["*", "[!.]*"])
@pytest.mark.parametrize("name", ["shares", "objects"])
@pytest.mark.parametrize("n_lines", [2, -1, None])
def test_an_edit_is_seen_in_a_copy_of_the_folder(label, pattern, name, n_lines):
    label("--objects")
    table = Path(f"out/{name}.csv")
    ours = table.read_bytes()
    table.write_bytes(theirs := b"".join(ours.splitlines(keepends=True)[:n_lines]))
    Path("copy").mkdir()
    for path in Path("out").glob(pattern):
        os.utime(shutil.copy(path, "copy"), (0, 0))
    label("--objects", out="copy")
    kept = [path.read_bytes() for path in Path("copy").glob("*.edited*")]
    assert kept == ([] if n_lines is None else [theirs])
    assert Path(f"copy/{name}.csv").read_bytes() == ours


def test_a_killed_run_goes_on(label, monkeypatch):
    label("--objects", out="whole")
    with monkeypatch.context() as patch:
        patch.setattr(_tables.Tables, "update", lambda self: None)
        label("--objects")
    with open("out/.segclass-rows", "a") as file:
        file.write('\n[["class", "obj')
    before = results()
    assert "kept as" not in label("--objects")
    assert results() == before and not Path("out/.segclass-rows").exists()
    assert (
        Path("out/objects.csv").read_bytes() == Path("whole/objects.csv").read_bytes()
    )


def test_results_follow_a_sidecar(label):
    for west in (500_005, 600_005):
        Path("in/a.jgw").write_text(f"10\n0\n0\n-10\n{west}\n4999995\n")
        label("--polygons")
        with rasterio.open("out/a.tif") as result:
            assert result.transform.c == west - 5
        assert f"[{west - 5}.0,5000000.0]" in Path("out/a.geojson").read_text()


def test_the_digest_of_rows_stays_that_which_earlier_stamps_hold():
    rows = Rows.of(["class", "area", "mean"], [["it's", 3, math.nan], ["é", 4, 0.5]])
    first = [("area", "3"), ("class", "it's")]
    second = [("area", "4"), ("class", "é"), ("mean", "0.500000")]
    expected = hashlib.sha256(f"{first}{second}".encode()).hexdigest()[:32]
    assert rows.digest() == expected
