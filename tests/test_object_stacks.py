"""The object segmenter and its measures on stacks and series; its cache; cancelling."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.ndimage import gaussian_filter
from sklearn.model_selection import GridSearchCV

import sklearn_segclass as sc
from sklearn_segclass.features import Backbone
from sklearn_segclass.labeling import FitCancelled
from sklearn_segclass.metrics import count_error, object_f1
from sklearn_segclass.objects.learned import _looking, _segmenter

SPACING = (2.5, 1, 1)


def nuclei(counts=(2, 3, 4), radius=9, spacing=SPACING, noise=0.1):
    """Return a stack of balls that touch along all three axes, and their numbers."""
    rng, pitch = np.random.default_rng(0), 1.85 * radius
    shape = np.rint(np.add(counts, 0.5) * pitch / spacing).astype(int)
    points = np.moveaxis(np.indices(shape), 0, -1) * spacing
    centers = (np.argwhere(np.ones(counts)) + 0.7) * pitch
    centers += rng.normal(0, radius / 20, centers.shape)
    gaps = np.array([np.linalg.norm(points - center, axis=-1) for center in centers])
    numbers = (gaps.argmin(axis=0) + 1) * (gaps.min(axis=0) < radius)
    stain = (numbers > 0) * (1 - 0.4 * (gaps.min(axis=0) / radius) ** 2)
    image = gaussian_filter(stain, 0.6) + rng.normal(0, noise, shape)
    return (1000 + 500 * image).astype(np.uint16), numbers


def segmenter(**parameters):
    return sc.ObjectSegmenter(**{"axes": "ZYX", "pixel_size": SPACING} | parameters)


@pytest.mark.parametrize("is_stated", [True, False])
@pytest.mark.parametrize(
    ("radius", "spacing"), [(9, SPACING), (4.5, (1, 1, 1)), (17, (5, 1, 1))]
)
def test_touching_balls_are_found_at_any_size_and_spacing(radius, spacing, is_stated):
    image, numbers = nuclei(radius=radius, spacing=spacing)
    (found,) = segmenter(pixel_size=spacing if is_stated else None).predict([image])
    assert found.dtype == np.int32
    assert_array_equal(np.unique(found), np.arange(numbers.max() + 1))
    assert object_f1(numbers, found, axes="ZYX") == 1


@pytest.mark.parametrize("sigmas", [0, (0, 1, 1)])
def test_a_blank_stack_has_no_objects(sigmas):
    noise = gaussian_filter(np.random.default_rng(0).normal(size=(12, 80, 80)), sigmas)
    with_pattern = noise + (0 if sigmas else noise[0])
    assert not any(x.any() for x in segmenter().predict([with_pattern, 0 * noise]))


def test_an_object_that_crosses_blocks_counts_once():
    image, numbers = nuclei((3, 3, 6))
    tiles = []
    found, n_objects = segmenter(tile_size=192).number_objects(image, tiles.append)
    assert len(tiles) > 4
    assert sum(image[tile].size for tile in tiles) == image.size
    assert n_objects == numbers.max()
    assert object_f1(segmenter().predict([image]), [found], iou_threshold=0.9) == 1


@pytest.mark.parametrize("held", [0, 2**23])
def test_voxels_without_data_are_in_no_object(monkeypatch, held):
    monkeypatch.setattr(_looking, "_HELD_VALUES", held)
    image, numbers = nuclei()
    image = image.astype(float)
    image[5, 12, 12] = image[:, :, -3:] = np.nan
    (found,) = segmenter().predict([image])
    assert not found[np.isnan(image)].any()
    assert object_f1([numbers], [found]) == 1


@pytest.mark.hypothesis
@pytest.mark.parametrize("shape", [(2, 1, 1), (2, 37, 3), (7, 1, 19), (3, 21, 35)])
def test_stacks_of_odd_sizes(shape):
    image = nuclei()[0][3 : 3 + shape[0], : shape[1], : shape[2]]
    (found,) = segmenter(pixel_size=None).predict([image])
    assert found.shape == shape


def test_the_frames_of_a_series_are_found_and_scored_each_alone():
    image, numbers = nuclei()
    series, truth = np.stack([image, image[:, ::-1]]), np.stack([numbers] * 2)
    truth[1] = numbers[:, ::-1]
    model = segmenter(axes="TZYX")
    (found,) = model.predict([series])
    assert_array_equal(found[0], segmenter().predict([image])[0])
    assert model.score([series], [truth], sample_weight=[2]) == 1
    assert object_f1([truth], model.transform([series])) == 1
    found[1] = 0
    assert count_error(truth, found, axes="TZYX") == 0.5
    with pytest.raises(ValueError, match="time series"):
        model.number_objects(series)


def test_volumes_are_matched_whole():
    truth = np.zeros((4, 5, 6), int)
    truth[:, :2] = 1
    found = truth * np.array([1, 1, 1, 2])[:, None, None]
    assert object_f1([truth], [found]) == object_f1(truth, found, axes="ZYX") == 2 / 3
    assert object_f1([*truth], [*found]) == object_f1([truth], [found], axes="TYX") == 1


@pytest.mark.parametrize("marks", ["all", "some objects", "two planes", "bare planes"])
def test_fitting_on_a_stack(marks, tmp_path):
    image, numbers = nuclei()
    is_marked = np.isin(np.arange(len(image)), (4, 11))[:, None, None]
    target = {
        "all": numbers,
        "some objects": numbers * (numbers % 3 == 0),
        "two planes": np.where(is_marked, numbers, -1),
        "bare planes": numbers * is_marked,
    }[marks]
    model = segmenter(n_steps=12).fit([image], [target])
    assert model.network_ != Backbone.load("objects")
    assert model.diameter_ == pytest.approx(18, abs=1.5)
    assert model.score([image], [numbers]) == 1
    sc.save_model(model, tmp_path / "nuclei.model")
    loaded = sc.load_model(tmp_path / "nuclei.model")
    assert_array_equal(loaded.predict([image])[0], model.predict([image])[0])


def test_a_cancelled_fit_leaves_the_model_as_it_was():
    image, numbers = (x[4] for x in nuclei())
    model = sc.ObjectSegmenter(n_steps=4, cache=sc.Cache()).fit([image], [numbers])
    before, answers = dict(vars(model)), iter([False, False, True])
    with pytest.raises(FitCancelled):
        model.fit([image[::-1]], [numbers[::-1]], should_stop=answers.__next__)
    assert vars(model).keys() == before.keys()
    assert all(value is before[name] for name, value in vars(model).items())


def test_a_search_with_a_cache_trains_and_looks_once(monkeypatch):
    image, numbers = nuclei()
    images, masks = [image[4], image[11]], [numbers[4], numbers[11]]
    calls = []

    def counted(function):
        def call(*arguments):
            calls.append(function)
            return function(*arguments)

        return call

    monkeypatch.setattr(Backbone, "run", counted(Backbone.run))
    monkeypatch.setattr(_segmenter.Tuning, "run", counted(_segmenter.Tuning.run))

    def search(cache, **grid):
        calls.clear()
        model = sc.ObjectSegmenter(18, n_steps=2, cache=cache)
        results = GridSearchCV(model, grid, cv=2, refit=False).fit(images, masks)
        return results.cv_results_["mean_test_score"].tolist(), len(calls)

    grid = {"threshold": [0.5, 0.99], "diameter": [15, 20]}
    scores, n_calls = search(sc.Cache(), **grid)
    assert n_calls == search(None, threshold=[0.5])[1]
    assert scores == search(None, **grid)[0]
    assert scores[0] > scores[1]


def test_a_bare_stack_is_never_taken_for_bands():
    image, numbers = nuclei()
    model = sc.ObjectSegmenter()
    for call in model.predict, model.transform, lambda X: model.number_objects(*X):
        with pytest.raises(ValueError, match="axes='ZYX' for a stack"):
            call([image])
    found = sc.segment_objects(image, pixel_size=SPACING)
    assert object_f1([numbers], [found]) == 1
    many_bands = np.repeat(image[3, ..., None], 12, axis=2)
    assert sc.segment_objects(many_bands).shape == image.shape[1:]


def test_one_array_of_three_axes_is_scored_only_by_its_axes():
    whole = np.ones((2, 8, 8), int)
    halved = whole.cumsum(axis=0)
    with pytest.raises(ValueError, match="one stack or a batch"):
        count_error(whole, halved)
    assert count_error(whole, halved, axes="ZYX") == 1
    assert count_error(whole, halved, axes="YX") == 0
