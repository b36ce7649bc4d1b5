"""A cache saves work, and changes no answer."""

import json
import os
import pickle
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, PngImagePlugin
from skimage.data import astronaut, coffee
from skimage.segmentation import felzenszwalb, quickshift, slic, watershed
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV, cross_val_predict

import sklearn_segclass as sc
from sklearn_segclass.features import Backbone
from sklearn_segclass.image import ImageTransformer
from sklearn_segclass.image._fingerprint import fingerprint
from sklearn_segclass.io.masks import MaskRules
from sklearn_segclass.io.rasters._pictures import PictureRaster

PHOTOS = [coffee()[:170, left : left + 170] for left in (0, 150, 300, 420)]
MASKS = [(photo[..., 0] > 150).astype(int) for photo in PHOTOS]
LIMIT = 100


@pytest.fixture
def count(monkeypatch):
    """Count the calls of a method."""

    def start(owner, name):
        calls, method = [], getattr(owner, name)

        def counted(*arguments, **options):
            calls.append(name)
            return method(*arguments, **options)

        monkeypatch.setattr(owner, name, counted)
        return calls

    return start


def scores_of(model, grid, X=PHOTOS, **options):
    search = GridSearchCV(model, grid, cv=2, error_score="raise", **options)
    return search.fit(X, MASKS).cv_results_["mean_test_score"]


@pytest.mark.parametrize(
    ("factory", "grid"),
    [
        (sc.make_region_segmenter, {"merge__threshold": [0.2, 0.6]}),
        (sc.make_region_segmenter, {"merge__min_size": [10, 900]}),
        (sc.make_region_segmenter, {"rescale__max_pixels": [5000, 20_000]}),
        (sc.make_color_segmenter, {"merge__threshold": [1, 20]}),
        (sc.make_block_labeler, {"label__smoothing": [None, "majority"]}),
        (sc.make_scene_labeler, {"merge__n_regions": [10, 60]}),
    ],
)
def test_scores_are_those_without_a_cache(factory, grid):
    cache = sc.Cache()
    expected = scores_of(factory(), grid)
    assert expected[0] != expected[1]
    assert_array_equal(scores_of(factory(cache=cache), grid), expected)
    misses = cache.misses
    assert_array_equal(scores_of(factory(cache=cache), grid), expected)
    assert cache.misses == misses


def test_a_tree_is_built_once_and_a_file_decoded_once(tmp_path, count):
    paths = [tmp_path / f"{i}.png" for i in range(len(PHOTOS))]
    for path, photo in zip(paths, PHOTOS, strict=True):
        Image.fromarray(photo).save(path)
    trees = count(sc.LearnedRegionMerger, "build_tree")
    decodings = count(PictureRaster, "read")
    grid = {"merge__threshold": [0.2, 0.4, 0.6], "merge__n_regions": [None, 3]}
    scores_of(sc.make_region_segmenter(cache=sc.Cache()), grid, paths)
    assert len(trees) == len(decodings) == len(paths)


def test_without_a_cache_a_png_is_decoded_once_for_a_prediction(tmp_path, count):
    Image.fromarray(PHOTOS[0]).save(tmp_path / "photo.png")
    decodings = count(PngImagePlugin.PngImageFile, "load_end")
    sc.segment(tmp_path / "photo.png")
    assert len(decodings) == 1


def test_the_backbone_runs_once_while_the_first_regions_change(count):
    runs = count(Backbone, "maps")
    grid = {"merge__min_size": [10, 50, 90]}
    scores_of(sc.make_region_segmenter(cache=sc.Cache()), grid)
    assert len(runs) == len(PHOTOS)


def test_features_are_made_once_for_all_classifiers(count):
    described = count(sc.RegionFeatures, "transform_one")
    grid = {"label__classifier": [RidgeClassifier(), RandomForestClassifier(3)]}
    scores_of(sc.make_scene_labeler(cache=sc.Cache()), grid)
    assert len(described) == len(PHOTOS)


def test_smoothing_does_not_refit_the_classifier(count):
    fits = count(sc.OneVsAllSegmentClassifier, "fit")
    grid = {"label__smoothing": [None, "majority", "median"]}
    scores_of(sc.make_block_labeler(cache=sc.Cache()), grid, refit=False)
    assert len(fits) == 2


def test_a_kept_fit_is_not_shared_between_models():
    model = sc.make_block_labeler(cache=sc.Cache())
    first, second = (clone(model).fit(PHOTOS, MASKS)[-1] for _ in range(2))
    first.classifier_.classes_[:] = 7
    assert second.classifier_.classes_.tolist() == [0, 1]
    assert clone(model).fit(PHOTOS, MASKS)[-1].classes_.tolist() == [0, 1]


def test_an_array_changed_in_place_is_worked_on_again():
    photo, before = coffee()[:300, :300].copy(), coffee()[:300, :300]
    plain = sc.make_region_segmenter().set_params(rescale__max_pixels=10_000)
    model = sc.make_region_segmenter(cache=sc.Cache())
    model.set_params(rescale__max_pixels=10_000)
    model.predict([photo])
    photo[:] = astronaut()[:300, :300]
    assert_array_equal(model.predict([photo])[0], plain.predict([photo])[0])
    # What was kept of it must not lead back to the array that has changed.
    (record,) = model.transform([photo, before])[1:]
    assert record.name == "image 1"
    assert_array_equal(record.labels, plain.predict([before])[0])


@pytest.mark.parametrize("settled", [False, True])
def test_a_file_replaced_by_one_of_its_size_and_time_is_read_again(
    tmp_path, monkeypatch, settled
):
    if settled:
        monkeypatch.setattr(time, "time_ns", lambda: 2**63)
    path, model = tmp_path / "photo.bmp", sc.make_region_segmenter(cache=sc.Cache())
    for photo in PHOTOS[:2]:
        time.sleep(0.02 * settled)
        Image.fromarray(photo).save(path)
        os.utime(path, (1e9, 1e9))
        assert_array_equal(model.predict([path])[0], sc.segment(photo))


@pytest.mark.parametrize("as_file", [False, True])
def test_a_changed_mask_is_learnt_again(tmp_path, as_file):
    model, mask = sc.make_block_labeler(cache=sc.Cache()), MASKS[0].astype(np.uint8)
    for classes in ([0, 1], [1, 2]):
        Image.fromarray(mask).save(tmp_path / "mask.png")
        model.fit(PHOTOS[:1], [tmp_path / "mask.png" if as_file else mask])
        assert model.classes_.tolist() == classes
        mask += 1


def test_a_mask_is_read_once_for_all_candidates(count):
    reads = count(MaskRules, "read")
    grid = {"merge__threshold": [0.2, 0.4, 0.6]}
    scores_of(sc.make_region_segmenter(cache=sc.Cache()), grid)
    assert len(reads) == len(MASKS)


def test_a_labeler_reads_no_mask_again_for_the_same_search(count):
    model = sc.make_block_labeler(cache=sc.Cache())
    scores_of(model, {"label__smoothing": [None]})
    reads = count(MaskRules, "read")
    scores_of(model, {"label__classifier": [RidgeClassifier()]})
    assert not reads


@pytest.mark.parametrize("form", ["rows", "columns", "file"])
def test_a_changed_truth_is_scored_again(tmp_path, form):
    cached, plain = sc.make_color_segmenter(cache=sc.Cache()), sc.make_color_segmenter()
    mask = np.array(MASKS[0], np.uint8, order="F" if form == "columns" else "C")
    truth, scores = tmp_path / "mask.png" if form == "file" else mask, set()
    for changed in (MASKS[0], MASKS[0].T, MASKS[1]):
        mask[:] = changed
        Image.fromarray(mask).save(tmp_path / "mask.png")
        score = cached.score(PHOTOS[:1], [[truth, MASKS[2]]])
        assert score == plain.score(PHOTOS[:1], [[truth, MASKS[2]]])
        scores.add(score)
    assert len(scores) == 3


def test_a_truth_is_kept_apart_from_its_transpose_and_from_other_rules():
    cached, plain = sc.make_block_labeler(cache=sc.Cache()), sc.make_block_labeler()
    mask = MASKS[0] + 2 * MASKS[1]
    for truth, ignored in ((mask, -1), (mask.T, -1), (mask, 3)):
        for model in (cached, plain):
            model.set_params(label__ignore_label=ignored).fit(PHOTOS, MASKS)
        assert cached.score(PHOTOS[:1], [truth]) == plain.score(PHOTOS[:1], [truth])


def test_a_truth_that_has_become_doubtful_is_refused_as_without_a_cache():
    model = sc.make_block_labeler(cache=sc.Cache()).fit(PHOTOS, MASKS)
    truth = MASKS[0] + 2 * MASKS[1]
    model.score(PHOTOS[:1], [truth])
    truth[:20] = 255
    with pytest.raises(ValueError, match="255"):
        model.score(PHOTOS[:1], [truth])


def test_levels_are_learnt_from_the_images_at_hand():
    step = sc.Rescale(cache=sc.Cache())
    for gain in (4, 100):
        deep = [PHOTOS[0].astype(np.uint16) * gain]
        assert step.fit(deep).levels_ == sc.Rescale().fit(deep).levels_


def test_a_kept_record_goes_on_reading_the_bands_that_its_step_chose():
    class Swap(ImageTransformer):
        def __init__(self, cache=None):
            self.cache = cache

        def transform_one(self, record):
            return record.with_bands([2, 1, 0])

    step = Swap(sc.Cache())
    for _ in range(2):
        (record,) = step.transform(PHOTOS[:1])
        assert_array_equal(record.source.read().bands, PHOTOS[0][..., ::-1])


def test_an_image_that_loses_data_in_place_is_scored_again():
    cached, plain = sc.make_band_segmenter(cache=sc.Cache()), sc.make_band_segmenter()
    image = PHOTOS[0].astype(float)
    whole = cached.score([image], MASKS[:1])
    image[:80] = np.nan
    assert cached.score([image], MASKS[:1]) == plain.score([image], MASKS[:1]) != whole


def test_another_column_of_the_same_polygons_is_learnt_again(tmp_path):
    features = [
        {
            "type": "Feature",
            "properties": {"crop": 1 + i, "soil": 7 + i},
            "geometry": {
                "type": "Polygon",
                "coordinates": [[[x, 0], [x + 80, 0], [x + 80, 99], [x, 99], [x, 0]]],
            },
        }
        for i, x in enumerate([0, 90])
    ]
    path = tmp_path / "fields.geojson"
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    model = sc.make_block_labeler(cache=sc.Cache())
    for column, classes in (("crop", [1, 2]), ("soil", [7, 8])):
        model.fit(PHOTOS[:1], [sc.Polygons(path, class_column=column)])
        assert model.classes_.tolist() == classes


def test_a_function_is_told_by_itself_and_by_what_it_reads(monkeypatch):
    def above(limit):
        return lambda image: image[..., 0] > limit

    def by_global(image):
        return image[..., 0] > LIMIT

    cache = sc.Cache()

    def area(function):
        step = sc.FunctionSegmenter(function, cache=cache)
        return np.count_nonzero(step.predict(PHOTOS[:1])[0] == 2)

    expected = [np.count_nonzero(PHOTOS[0][..., 0] > limit) for limit in (100, 200)]
    assert [area(above(100)), area(above(200))] == expected
    assert area(by_global) == expected[0]
    monkeypatch.setitem(globals(), "LIMIT", 200)
    assert area(by_global) == expected[1]


@pytest.mark.parametrize(
    ("source", "change"),
    [
        ("lambda x: (lambda: x[..., 0] > limit)()", "limit = 200"),
        ("lambda x: np.array([row > limit for row in x[..., 0]])", "limit = 200"),
        ("lambda x: helper(x)", "limit = 200"),
        ("lambda x: helper(x)", "helper = lambda x: x[..., 0] > 200"),
    ],
)
def test_a_function_is_told_by_its_inner_code_and_its_helpers(source, change):
    notebook = {"np": np, "limit": 100}
    exec("helper = lambda x: x[..., 0] > limit", notebook)
    step = sc.FunctionSegmenter(eval(source, notebook), cache=sc.Cache())
    step.predict(PHOTOS[:1])
    exec(change, notebook)
    for n_hits in (0, 1):
        assert_array_equal(step.predict(PHOTOS[:1])[0] == 2, PHOTOS[0][..., 0] > 200)
        assert step.cache.hits == n_hits


@pytest.mark.parametrize("function", [felzenszwalb, quickshift, slic, watershed])
def test_scikit_images_functions_can_be_cached(function):
    assert fingerprint(function) == fingerprint(function) is not None


@pytest.mark.parametrize("seed", [None, np.random.RandomState(0)])
def test_a_fit_without_a_fixed_seed_is_done_each_time(count, seed):
    fits = count(sc.OneVsAllSegmentClassifier, "fit")
    model = sc.make_block_labeler(cache=sc.Cache()).set_params(label__random_state=seed)
    model.fit(PHOTOS, MASKS).fit(PHOTOS, MASKS)
    assert len(fits) == 2


def test_unlike_values_have_unlike_fingerprints():
    zeros = np.zeros(4, np.uint8)
    values = [
        0, 0.0, False, None, "0", b"0", [0], (0,), [[0]], [0, 0], {0: 0}, {"0": 0},
        zeros, zeros.reshape(2, 2), zeros.view(np.int8), zeros + 1, np.array(0),
        np.ma.masked_array(zeros, [0, 0, 0, 1]), ["a", "b"], ["ab"], [[], [0]],
        partial(max, 0), partial(max, 1), partial(min, 0),
        sc.L1KMeans(2), sc.L1KMeans(3), {0}, {1}, 1j, MaskRules(), MaskRules(None, 0),
    ]  # fmt: skip
    digests = {fingerprint(value) for value in values}
    assert None not in digests
    assert len(digests) == len(values)
    assert fingerprint(PHOTOS[0]) == fingerprint(np.asfortranarray(PHOTOS[0]))
    assert fingerprint(threading.Lock()) is None


def test_it_stays_within_its_bytes_and_drops_the_oldest():
    cache = sc.Cache(max_bytes=3500)
    for key in (1, 2, 3, 1, 4):
        cache.remember(lambda: np.zeros(1000, np.uint8), key)
    cache.remember(lambda: np.zeros(4000, np.uint8), "too large")
    assert cache.n_bytes == 3000
    assert [len(cache.remember(list, key)) for key in (1, 3, 4, 2)] == [1000] * 3 + [0]
    cache.clear()
    assert cache.n_bytes == 0


def test_small_results_outlast_a_round_of_large_ones():
    cache = sc.Cache(max_bytes=50_000)
    cache.remember(lambda: np.zeros(100, np.uint8), "small")
    for key in range(20):
        cache.remember(lambda: np.zeros(10_000, np.uint8), key)
    assert len(cache.remember(list, "small")) == 100
    assert len(cache.remember(list, 19)) == 10_000


def test_shared_memory_counts_once_and_a_view_counts_its_base():
    cache, array = sc.Cache(), np.zeros(10**6, np.uint8)
    for key in range(3):
        cache.remember(lambda: {"part": array[:10]}, key)
    assert 10**6 <= cache.n_bytes < 1.01 * 10**6


def test_a_small_cache_gives_the_same_answers():
    cache = sc.Cache(max_bytes=400_000)
    found = cross_val_predict(sc.make_region_segmenter(cache=cache), PHOTOS, cv=2)
    assert 0 < cache.n_bytes <= 400_000
    for labels, photo in zip(found, PHOTOS, strict=True):
        assert_array_equal(labels, sc.segment(photo))


def test_threads_do_a_piece_of_work_once():
    cache, calls = sc.Cache(), []

    def slow():
        calls.append(time.sleep(0.05))
        if len(calls) == 1:
            raise KeyError("the first fails, and another takes over")
        return len(calls)

    with ThreadPoolExecutor(6) as pool:
        futures = [pool.submit(cache.remember, slow, "key") for _ in range(6)]
    assert [f.result() for f in futures if not f.exception()] == [2] * 5


def test_worker_processes_give_the_same_scores():
    grid = {"merge__threshold": [1, 20]}
    found = scores_of(sc.make_color_segmenter(cache=sc.Cache()), grid, n_jobs=2)
    assert_array_equal(found, scores_of(sc.make_color_segmenter(), grid))


def test_clones_share_it_and_it_is_never_saved(tmp_path):
    cache = sc.Cache()
    model = sc.make_color_segmenter(cache=cache)
    n_bytes = len(pickle.dumps(model))
    model.predict(PHOTOS)
    assert all(step.cache is cache for step in clone(model))
    assert len(pickle.dumps(model)) == n_bytes
    sc.save_model(model, tmp_path / "my.model")
    assert all(step.cache is None for step in sc.load_model(tmp_path / "my.model"))


@pytest.mark.parametrize("cache", [None, sc.Cache()])
def test_a_mergers_subclass_may_override_transform_one(cache):
    class InThree(sc.LearnedRegionMerger):
        def transform_one(self, record):
            return super().transform_one(record).cut(3)

    atoms = sc.ColorBinSegmenter(cache=cache).transform(PHOTOS[:1])
    merger = InThree(n_regions=10, cache=cache)
    assert merger.transform(atoms)[0].n_regions == 3
    assert merger.predict(atoms)[0].max() == 3
