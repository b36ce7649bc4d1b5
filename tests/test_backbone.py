import os
import pickle
import zipfile

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnx import TensorProto, helper, numpy_helper
from scipy.ndimage import map_coordinates, mean
from skimage import data
from sklearn.base import clone

import sklearn_segclass as sc
from sklearn_segclass.features import Backbone, _backbone, _onnx_file
from sklearn_segclass.features._maps import POOLING_CELL, Map, RegionMeans
from sklearn_segclass.grid.label_maps import grid_labels
from sklearn_segclass.neural._sides import Side
from tests.helpers import run_python


def onnx_file(path, gain=1.0, sides=("H", "W"), edit=lambda tensor: None):
    """A backbone whose maps are the mean colours of 4x4 and 16x16 pixels."""
    edit(factor := numpy_helper.from_array(np.float32([gain]), "gain"))
    nodes = [helper.make_node("Mul", ["image", "gain"], ["scaled"])] + [
        helper.make_node(
            "AveragePool", ["scaled"], [name], kernel_shape=[n, n], strides=[n, n]
        )
        for name, n in (("small", 4), ("large", 16))
    ]
    image, *maps = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
        for name, shape in (("image", [1, 3, *sides]), ("small", None), ("large", None))
    )
    graph = helper.make_graph(nodes, "colors", [image], maps, [factor])
    model = helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8
    )
    path.write_bytes(model.SerializeToString())
    return path


@pytest.mark.parametrize("sides", [("H", "W"), (64, 48)])
def test_a_users_file_gives_named_features(sides, tmp_path):
    image, left = np.zeros((100, 200, 3), np.uint8), np.indices((100, 200))[1] < 100
    image[left, 0] = image[~left, 2] = 255
    step = sc.RegionFeatures(backbone=onnx_file(tmp_path / "a.onnx", sides=sides))
    (regions,) = step.transform([sc.Segmentation(image, left)])
    columns = [regions.feature_names.index(f"texture_small_{i}") for i in range(3)]
    assert_allclose(regions.features[:, columns], [[0, 0, 1], [1, 0, 0]], atol=0.05)
    assert "texture_appearance_2" in regions.feature_names


def test_a_pipeline_runs_the_backbone_once_an_image(landscapes, monkeypatch):
    calls, run = [], Backbone.run
    monkeypatch.setattr(Backbone, "run", lambda *both: calls.append(1) or run(*both))
    images, masks = landscapes
    sc.make_scene_labeler().fit(images, masks).predict(images[:2])
    assert len(calls) == len(images) + 2


def test_a_model_keeps_its_backbone_when_the_file_goes(landscapes, tmp_path):
    images, masks = (part[:2] for part in landscapes)
    path = onnx_file(tmp_path / "a.onnx")
    model = sc.make_scene_labeler().set_params(
        features__backbone=path, merge__backbone=path
    )
    with pytest.raises(ValueError, match="only with the shipped backbone"):
        model.fit(images, masks)
    model.set_params(merge__model=None).fit(images, masks)
    assert model.score(*landscapes) > 0.9
    (expected,) = model.predict_proba(images[:1])
    sc.save_model(model, tmp_path / "m")
    path.unlink()
    for again in (sc.load_model(tmp_path / "m"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(again.predict_proba(images[:1])[0], expected)


@pytest.mark.parametrize("is_fitted", [True, False])
def test_a_model_keeps_its_answers_when_another_backbone_ships(
    is_fitted, landscapes, tmp_path, monkeypatch
):
    model = (
        sc.make_scene_labeler().fit(*landscapes)
        if is_fitted
        else sc.make_region_segmenter()
    )
    photos = [data.coffee(), data.coffee()[::5, ::5]]
    expected = model.predict(photos)
    sc.save_model(model, tmp_path / "m")
    members = zipfile.ZipFile(tmp_path / "m").namelist()
    n_backbones = 1 if is_fitted else 2  # each once; the segmenter has two
    assert sum(name.endswith(".onnx") for name in members) == n_backbones
    later = Backbone(onnx_file(tmp_path / "a.onnx").read_bytes())
    monkeypatch.setattr(_backbone, "_shipped", lambda name: later)
    monkeypatch.setattr(sc._weights, "load", None)
    found = sc.load_model(tmp_path / "m").predict(photos)
    assert all(map(np.array_equal, found, expected))


def test_a_backbone_reads_no_other_file(photo, tmp_path, monkeypatch):
    def store_outside(tensor):
        tensor.ClearField("raw_data")
        tensor.data_location = TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value="private.bin")

    monkeypatch.chdir(tmp_path)
    (tmp_path / "private.bin").write_bytes(np.float32(1).tobytes())
    path = onnx_file(tmp_path / "a.onnx", edit=store_outside)
    with pytest.raises(ValueError, match="refers to other files"):
        sc.RegionFeatures(backbone=path).transform([photo])


def test_a_bad_backbone_names_the_cause(photo, tmp_path):
    (tmp_path / "text.onnx").write_text("no network")
    for backbone, message in (
        (onnx_file(tmp_path / "nan.onnx", np.nan), "small holds NaN"),
        (tmp_path / "text.onnx", "not an ONNX network"),
        (None, "backbone must be one of"),
    ):
        with pytest.raises(ValueError, match=message):
            sc.RegionFeatures(backbone=backbone).transform([photo])


def test_no_device_identifier_is_written(tmp_path):
    """The hook ends the process before ONNX Runtime could load with telemetry on."""
    code = """if True:
        import os, sys
        def guard(event, arguments):
            if event == "import" and arguments[0].startswith("onnxruntime"):
                if os.environ.get("ORT_DISABLE_TELEMETRY") != "1":
                    os._exit(3)
        sys.addaudithook(guard)
        import sklearn_segclass
        sklearn_segclass.segment([[0, 255]])
        print("onnxruntime" in sys.modules)
    """
    folders = "HOME XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME TMPDIR LOCALAPPDATA"
    environment = dict.fromkeys(folders.split(), str(tmp_path))
    environment["PYTHONPATH"] = os.environ.get("PYTHONPATH", "")
    assert run_python(code, env=environment, cwd=tmp_path).strip() == "True"
    assert {path.name for path in tmp_path.iterdir()} <= {"numba"}  # its kernels


def test_python_exits_cleanly_while_a_thread_runs_the_backbone():
    code = """if True:
        import contextlib, threading, numpy as np
        from sklearn_segclass.features import Backbone
        started = threading.Event()
        def work():
            with contextlib.suppress(ValueError):
                while Backbone.load("photos").run(np.zeros((3, 256, 256), "f")):
                    started.set()
        for _ in range(3):
            threading.Thread(target=work, daemon=True).start()
        print(started.wait())
    """
    assert run_python(code).strip() == "True"


def test_a_pickle_names_the_shipped_backbone(photo):
    step = sc.RegionFeatures().fit([photo])
    assert len(pickled := pickle.dumps(step)) < 10_000
    assert pickle.loads(pickled).backbone_ == step.backbone_


def test_region_means_equal_scipys():
    rng, shape = np.random.default_rng(0), (37, 61)
    found = Map(rng.random((2, 3, 4), np.float32), (37 / 3, 61 / 4))
    labels = grid_labels(shape, 13)
    centers = (np.indices(shape) // POOLING_CELL + 0.5) * POOLING_CELL
    places = centers / np.reshape(found.stride, (2, 1, 1)) - 0.5
    planes = [map_coordinates(x, places, order=1, mode="nearest") for x in found.values]
    expected = np.transpose([mean(x, labels, np.unique(labels)) for x in planes])
    means = RegionMeans(labels, np.bincount(labels.ravel())[1:])
    assert_allclose(means.of_map(found), expected, atol=1e-5)
    assert_allclose(
        means.of_cells(found.on_grid(shape, POOLING_CELL)), expected, atol=1e-5
    )


def test_a_side_inputs_gradient_and_crop():
    rng = np.random.default_rng(0)
    found = Map(rng.normal(size=(5, 6, 7)), (16, 16))
    side = Side(found.values, *found.resampling((96, 112), 4))
    weights, error = rng.normal(size=(3, 6)), rng.normal(size=(3, 24, 28))
    planes = side.project(weights)
    assert (planes * error).sum() == pytest.approx(
        (side.gradient(error) * weights).sum()
    )
    window = slice(9, 15), slice(2, 20)
    assert_allclose(side.crop(*window).project(weights), planes[:, *window])


@pytest.mark.parametrize("sides", [(224, 224), (64, 48), (96, "W"), (512, 512)])
@pytest.mark.parametrize("shape", [(32, 32), (256, 416)])
def test_fixed_sides_give_the_maps_of_free_ones(sides, shape, tmp_path):
    planes = np.random.default_rng(0).random((3, *shape), np.float32)
    expected = Backbone.load(onnx_file(tmp_path / "a.onnx")).run(planes)
    found = Backbone.load(onnx_file(tmp_path / "b.onnx", sides=sides)).run(planes)
    for name, values in expected.items():
        assert_allclose(found[name], values, atol=1e-6)


def test_fixed_sides_of_any_length_give_maps_in_place(tmp_path):
    ramp = np.broadcast_to(np.arange(320, dtype=np.float32) + 0.5, (3, 64, 320))
    found = Backbone.load(onnx_file(tmp_path / "a.onnx", sides=(99, 99))).run(ramp)
    assert found["small"].shape == (3, 16, 80)
    assert_allclose(found["small"][0, 0], np.arange(2, 320, 4), atol=5)


def test_a_tensor_may_be_called_location(tmp_path):
    path = onnx_file(tmp_path / "a.onnx")
    model = onnx.load(path)
    model.graph.node[1].output[0] = model.graph.output[0].name = "location"
    backbone = Backbone(model.SerializeToString())
    assert list(backbone.run(np.zeros((3, 32, 32), "f"))) == ["location", "large"]


def test_every_place_for_a_tensor_or_a_note_is_known():
    for kind, children in _onnx_file.CHILDREN.items():
        fields = getattr(onnx, f"{kind}Proto").DESCRIPTOR.fields
        inner = {
            f.number: f.message_type.name.removesuffix("Proto")
            for f in fields
            if f.message_type
        }
        assert children == {n: x for n, x in inner.items() if x in _onnx_file.CHILDREN}
        notes = {f.number for f in fields if f.name in ("doc_string", "metadata_props")}
        assert notes == set(_onnx_file.NOTES.get(kind, ()))


@pytest.mark.parametrize("is_fitted", [True, False])
@pytest.mark.parametrize("as_given", [str, lambda path: path])
@pytest.mark.parametrize(
    "step", [sc.RegionFeatures(), sc.PixelLabeler(max_samples=500)], ids=type
)
def test_a_model_file_names_no_folder_and_can_be_fitted_again(
    step, as_given, is_fitted, landscapes, tmp_path
):
    (tmp_path / "someone").mkdir()
    network = onnx.load(path := onnx_file(tmp_path / "someone" / "a.onnx"))
    network.graph.node[0].doc_string = "/home/someone/export.py(12): forward"
    network.graph.node[1].metadata_props.add(key="trace", value=r"C:\someone\a.py")
    network.doc_string = "Licence: MIT"
    onnx.save(network, path)
    data = [part[:1] for part in landscapes]
    step = clone(step).set_params(backbone=as_given(path))
    sc.save_model(step.fit(*data) if is_fitted else step, tmp_path / "m")
    path.unlink()
    with zipfile.ZipFile(tmp_path / "m") as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    assert b"someone" not in content and content.count(b"Licence") == 1
    refitted = clone(sc.load_model(tmp_path / "m")).fit(*data)
    assert list(refitted.backbone_.run(np.zeros((3, 32, 32), "f"))) == [
        "small",
        "large",
    ]


def test_a_path_in_another_parameter_is_not_saved(tmp_path):
    with pytest.raises(ValueError, match="model must be one of"):
        sc.save_model(sc.LearnedRegionMerger(model=str(tmp_path)), tmp_path / "m")
