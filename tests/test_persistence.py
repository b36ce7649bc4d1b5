import json
import os
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans

import sklearn_segclass as sc
from sklearn_segclass import load_model, persistence, save_model
from tests.helpers import landscape

FILES = Path(__file__).with_name("model_files")


@pytest.fixture
def path(tmp_path):
    save_model(sc.make_color_segmenter(), tmp_path / "my.model")
    return tmp_path / "my.model"


def rewrite(path, old, new):
    with zipfile.ZipFile(path) as archive:
        text = archive.read("model.json").decode()
    assert old in text
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("model.json", text.replace(old, new))


@pytest.mark.parametrize(
    "factory",
    [
        sc.make_block_labeler,
        sc.make_color_segmenter,
        sc.make_region_segmenter,
        sc.make_scene_labeler,
    ],
)
def test_round_trip(factory, landscapes, photo, path):
    images, masks = landscapes
    model = factory().fit(images, masks)
    save_model(model, path)
    loaded = load_model(path)
    assert repr(loaded) == repr(model)
    assert_array_equal(loaded.predict([photo])[0], model.predict([photo])[0])
    assert os.listdir(path.parent) == [path.name]


def test_tables_and_names_survive(path):
    options = {
        "color_table": {(1, 2, 3): "sky"},
        "class_names": {4: "é"},
        "ignore_label": np.uint8(9),
    }
    save_model(sc.SegmentLabeler(**options), path)
    assert load_model(path).get_params().items() >= options.items()


@pytest.mark.parametrize("version", range(1, persistence.FORMAT_VERSION + 1))
@pytest.mark.parametrize("name", ["blocks", "color", "scene"])
def test_files_of_every_format_version_open_whole(version, name):
    model = load_model(FILES / f"v{version}-{name}.model")
    expected = json.loads((FILES / f"v{version}.json").read_text())[name]
    image, mask = landscape(11)
    assert model.score([image], [mask]) == pytest.approx(expected["score"], abs=0.02)
    if "decisions" in expected:
        assert_allclose(
            model.decision_function([image])[0][-1, -1],
            expected["decisions"],
            atol=0.05,
        )


@pytest.mark.parametrize(
    "step", [KMeans(), sc.FunctionSegmenter(np.sign), sc.RegionClusterer(KMeans())]
)
def test_a_foreign_part_points_to_joblib_and_keeps_the_old_file(step, path):
    before = path.read_bytes()
    with pytest.raises(ValueError, match="joblib or skops"):
        save_model(sc.make_color_segmenter().set_params(segment=step), path)
    assert path.read_bytes() == before


def test_a_failed_write_keeps_the_old_file(path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"No space.*my\.model"):
        save_model(sc.make_block_labeler(), path)
    assert path.read_bytes() == before
    assert os.listdir(path.parent) == [path.name]


def test_cut_off_and_foreign_files(path):
    whole = path.read_bytes()
    for content in (b"", whole[: len(whole) // 2], whole[:-1], pickle.dumps(KMeans())):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="cut off, damaged, or not a model file"):
            load_model(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 999', "newer than this release"),
        ("NeuralGas", "subprocess.Popen", "not one of this package's estimators"),
        ("sklearn-segclass model", "something else", "its format is"),
    ],
)
def test_edited_files(path, old, new, message):
    rewrite(path, old, new)
    with pytest.raises(ValueError, match=message):
        load_model(path)


def test_a_pickled_array_is_not_opened(path):
    with zipfile.ZipFile(path, "a") as archive, archive.open("0.npy", "w") as member:
        np.save(member, np.array([KMeans()], object))
    with pytest.raises(ValueError, match="allow_pickle"):
        load_model(path)


def test_a_file_that_unpacks_too_large_is_refused_unread(path):
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("0.npy", b"")
        archive.getinfo("0.npy").file_size = 3 * 10**9
    with pytest.raises(ValueError, match="too large: it unpacks to 3,000,"):
        load_model(path)


def test_shipped_files_are_small():
    sizes = {
        p.stem: p.stat().st_size
        for p in Path(sc.__file__).parent.glob("_weights/*.npz")
    }
    assert sizes["photos"] + sizes["texture"] + sizes["regions"] < 10**6
    assert sizes["texture"] + sizes["scenes"] < 5 * 10**6
