import io
import os
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans
from sklearn.exceptions import NotFittedError

import sklearn_segclass as sc
from sklearn_segclass import load_model, persistence, save_model
from sklearn_segclass.image import reading_of, rescue_exposure
from tests.helpers import ESTIMATORS
from tests.model_files.write import probes, restored

FILES = Path(__file__).with_name("model_files")
THIS_VERSION = f'"version": {persistence.FORMAT_VERSION}'
NEXT_VERSION = f'"version": {persistence.FORMAT_VERSION + 1}'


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


def test_every_format_version_has_its_files():
    for version in range(1, persistence.FORMAT_VERSION + 1):
        assert len(list(FILES.glob(f"v{version}-*.model"))) >= 5


@pytest.mark.parametrize("stem", sorted(file.stem for file in FILES.glob("*.model")))
def test_files_of_every_format_version_answer_as_before(stem, path):
    """Another processor rounds differently, which can tip a merge in some photo."""
    version, name = stem.split("-")
    path.write_bytes(restored(FILES / f"{stem}.model"))
    found = (model := load_model(path)).predict(probes(name))
    with np.load(FILES / f"{version}-answers.npz") as answers:
        expected = [answers[f"{name}-{i}"] for i in range(len(found))]
    agreement = sorted(map(sc.metrics.covering, expected, found))
    assert agreement[2] > 0.99 and agreement[0] > 0.8
    save_model(model, path)
    for first, again in zip(found, load_model(path).predict(probes(name)), strict=True):
        assert_array_equal(again, first)


@pytest.mark.parametrize("cls", ESTIMATORS)
def test_every_fitted_attribute_is_saved(cls, path):
    table = np.random.default_rng(0).normal(size=(30, 3))
    fitted = cls().fit(table, np.arange(30) % 2)
    save_model(fitted, path)
    before, after = (
        {n for n in vars(x) if n.endswith("_")} for x in (fitted, load_model(path))
    )
    assert before == after != set()


@pytest.mark.parametrize("factory", [sc.make_block_labeler, sc.make_scene_labeler])
def test_a_misshapen_or_nan_array_is_refused(factory, landscapes, path):
    save_model(factory().fit(*landscapes), path)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    arrays = {
        n: np.load(io.BytesIO(x)) for n, x in members.items() if n.endswith(".npy")
    }
    assert len(arrays) > 5
    for name, array in arrays.items():
        for broken in (
            [array[:-1], array * np.nan] if array.dtype.kind == "f" else [array[1:]]
        ):
            np.save(content := io.BytesIO(), broken)
            with zipfile.ZipFile(path, "w") as archive:
                for key, member in (members | {name: content.getvalue()}).items():
                    archive.writestr(key, member)
            with pytest.raises(ValueError, match="damaged"):
                load_model(path)


def test_a_broken_model_is_not_written(path):
    model = load_model("scenes")
    model[-1].classes_ = model[-1].classifier_.classes_ = model[-1].classes_[:5]
    with pytest.raises(ValueError, match="do not fit its classes"):
        save_model(model, path)


def test_features_go_by_name(landscapes, photo):
    model = sc.make_scene_labeler().fit(*landscapes)
    (regions,) = model[:-1].transform([photo])
    shuffled = regions.with_features(
        np.column_stack([regions.areas, regions.features[:, ::-1]]),
        ["new", *regions.feature_names[::-1]],
        [False, *regions.circular_features[::-1]],
    )
    assert_allclose(*model[-1].predict_proba([regions, shuffled]), atol=1e-5)

    expected, weights = model[:3].predict([photo])[0], model["merge"].weights_
    for name in ("pair_features", "dense_weights0"):
        weights[name] = weights[name][::-1]
    assert_array_equal(model[:3].predict([photo])[0], expected)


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
        (THIS_VERSION, NEXT_VERSION, "newer than this release"),
        ('"model": {', '"model": [], "unread": {', "holds no estimator"),
        ('"tuple"', '"set"', "unknown kind of value"),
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
    files = Path(sc.__file__).parent.glob("_weights/*.*")
    assert 10**6 < sum(file.stat().st_size for file in files) < 15 * 10**6


def test_a_description_that_is_too_large_is_neither_read_nor_written(path):
    padding = "x" * 2**24
    with pytest.raises(ValueError, match="This model is too large"):
        save_model(sc.SegmentLabeler(class_names={0: padding}), path)
    rewrite(path, '"format"', f'"padding": "{padding}", "format"')
    with pytest.raises(ValueError, match="too large"):
        load_model(path)


def test_only_deflate_is_unpacked(path):
    with zipfile.ZipFile(path, "a", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("notes", b"")
    with pytest.raises(ValueError, match="unknown compression"):
        load_model(path)


def test_a_subclass_is_not_saved_as_its_base(path):
    class Rescale(sc.Rescale):
        pass

    with pytest.raises(ValueError, match="joblib or skops"):
        save_model(Rescale(), path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda state: state.pop("intercept_"), "lacks intercept_"),
        (lambda state: state.update(extra_=1), "unknown attribute extra_"),
        (lambda state: state.update(classes_=np.array([1, 0])), "sorted array"),
    ],
)
def test_a_state_must_be_whole_and_in_order(change, message):
    state = sc.OneVsAllSegmentClassifier().fit([[0], [1]], [0, 1]).saved_state()
    change(state)
    with pytest.raises(ValueError, match=message):
        sc.OneVsAllSegmentClassifier().restore_state(state)


def test_the_merger_of_format_1_still_brightens_a_dark_photo(photo):
    network, dark = load_model(FILES / "v1-merger.model")[-1].backbone_, photo // 3
    brightened = rescue_exposure(dark)
    assert brightened.max() > 2 * int(dark.max())
    (found,), (expected,) = (network.maps(x, 1).values() for x in (dark, brightened))
    assert_array_equal(found[0], expected[0])


def test_a_parameter_that_a_file_lacks_gets_its_former_default(path, monkeypatch):
    monkeypatch.setattr(sc.FisherRegionMerger, "former_defaults", {"min_size": 7})
    merger = load_model(path)["merge"]
    assert merger.min_size == pickle.loads(pickle.dumps(merger)).min_size == 100
    rewrite(path, '["min_size", 100], ', "")
    del merger.min_size
    assert load_model(path)["merge"].min_size == 7
    assert pickle.loads(pickle.dumps(merger)).min_size == 7


def test_an_older_merger_keeps_its_settings(path):
    path.write_bytes(restored(FILES / "v2-unfitted.model"))
    weights = (model := load_model(path))["merge"].weights_
    assert [weights[n].item() for n in ("atom_size", "n_colors")] == [30, 32]
    weights["n_colors"] = np.array([33])
    with pytest.raises(ValueError, match="palette has 33 colours"):
        save_model(model, path)


def test_an_older_model_reads_as_it_did_until_it_is_fitted_again(path, landscapes):
    path.write_bytes(restored(FILES / "v4-blocks.model"))
    save_model(load_model(path), path)
    model = load_model(path)
    assert reading_of(model).is_former
    assert not reading_of(model.fit(*landscapes)).is_former


@pytest.mark.parametrize("name", ["regions", "scenes"])
def test_the_shipped_models_read_as_a_new_one_does(name):
    assert not reading_of(load_model(name)).is_former


@pytest.mark.parametrize("version", [1, 4])
@pytest.mark.parametrize(
    "step", [sc.SegmentLabeler(), sc.PixelLabeler(), sc.LearnedRegionMerger(model=None)]
)
def test_an_older_step_without_its_fit_does_not_look_fitted(step, version, path, photo):
    save_model(step, path)
    rewrite(path, THIS_VERSION, f'"version": {version}')
    with pytest.raises(NotFittedError):
        load_model(path).predict([photo])


def test_an_older_mergers_count_still_overrides_its_threshold(path):
    path.write_bytes(restored(FILES / "v4-scene.model"))
    merger = load_model(path)["merge"]
    assert (merger.threshold, merger.n_regions) == (None, 200)
