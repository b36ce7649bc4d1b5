"""Fitting the pixel labeler again after a stroke, and what its cache saves."""

import pickle
from itertools import count

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier

from sklearn_segclass import Cache, PixelLabeler, make_pixel_labeler
from sklearn_segclass.features import PixelDescriber
from sklearn_segclass.labeling import FitCancelled, Strokes
from sklearn_segclass.labeling.pixels import _survey
from sklearn_segclass.labeling.pixels._copies import N_TURNS
from sklearn_segclass.labeling.pixels._weights import novelty
from tests.test_pixel_labeler import blobs


def scene(seed=0):
    """Return an image, its mask, and strokes along some rows."""
    image, mask = blobs(seed)
    strokes = np.full(mask.shape, -1)
    strokes[::16] = mask[::16]
    return image, mask, strokes


def live_labeler(**params):
    return PixelLabeler(cache=Cache(), warm_start=True, **params)


def listed(strokes):
    return Strokes(strokes.shape, np.argwhere(strokes >= 0), strokes[strokes >= 0])


@pytest.fixture
def described(monkeypatch):
    """The window of each call that describes pixels."""
    calls, describe = [], PixelDescriber.describe

    def watched(self, slab, z, window):
        calls.append(window)
        return describe(self, slab, z, window)

    monkeypatch.setattr(PixelDescriber, "describe", watched)
    return calls


def test_the_first_fit_is_a_fresh_one_and_strokes_are_their_mask():
    image, _, strokes = scene()
    fresh = PixelLabeler().fit([image], [strokes]).predict_proba([image])[0]
    live = live_labeler().fit([image], [listed(strokes)])
    assert_array_equal(live.predict_proba([image])[0], fresh)


def test_many_rounds_describe_nothing_and_do_not_drift(described):
    image, mask, strokes = scene()
    live = live_labeler().fit([image], [strokes])
    live.predict([image])
    described.clear()
    for row in range(1, 96, 3):
        strokes[row, row : row + 10] = mask[row, row : row + 10]
        live.fit([image], [strokes]).predict([image])
    assert not described
    fresh = PixelLabeler().fit([image], [strokes])
    assert live.score([image], [mask]) > fresh.score([image], [mask]) - 0.01


@pytest.mark.parametrize("is_in_the_first_fit", [True, False])
def test_an_erased_stroke_is_forgotten(is_in_the_first_fit):
    image, mask, strokes = scene()
    image[70:90, 80:105] += 5  # a glare, which only the wrong stroke teaches
    strokes[80, 75:110] = -1
    wrong = strokes.copy()
    wrong[72:88, 82:103] = 0
    live = live_labeler().fit([image], [wrong if is_in_the_first_fit else strokes])
    for _ in range(3):
        (found,) = live.fit([image], [wrong]).predict([image])
    assert found[72:88, 82:103].mean() < 0.1
    (found,) = live.fit([image], [strokes]).predict([image])
    assert found[72:88, 82:103].mean() > 0.9
    assert np.mean(found[:60] == mask[:60]) > 0.92


def test_other_settings_start_anew():
    image, _, strokes = scene()
    live = live_labeler().fit([image], [strokes])
    live.set_params(backbone=None).fit([image], [strokes])
    fresh = PixelLabeler(backbone=None).fit([image], [strokes])
    assert_array_equal(live.predict_proba([image])[0], fresh.predict_proba([image])[0])


def test_a_round_goes_on_from_the_last_weights():
    image, mask, strokes = scene()
    live = live_labeler().fit([image], [strokes])
    before = live._session.stages[-1].network[0].ravel().copy()
    strokes[8, :10] = mask[8, :10]
    live.fit([image], [strokes])
    after = live._session.stages[-1].network[0].ravel()
    assert 0.7 < np.corrcoef(before, after)[0, 1] < 1 - 1e-6


def test_classes_come_change_and_go():
    image, mask, strokes = scene()
    image[84:94, :40] -= 3
    live = live_labeler().fit([image], [strokes])
    strokes[88:90, :36] = 7
    assert live.fit([image], [strokes]).predict([image])[0][91, 20] == 7
    strokes[88:90] = -1
    assert live.fit([image], [strokes]).classes_.tolist() == [0, 1]
    strokes[::16] = 1 - strokes[::16]
    assert live.fit([image], [strokes]).score([image], [1 - mask]) > 0.9


def test_images_come_change_and_go():
    (image, mask, strokes), (other, truth, more) = scene(0), scene(1)
    live = live_labeler(exposure="absolute").fit([image], [strokes])
    assert live.fit([image, other], [strokes, more]).score([other], [truth]) > 0.93
    image *= -1
    fresh = PixelLabeler(exposure="absolute").fit([image], [strokes])
    live.fit([image], [strokes])
    assert_array_equal(*(x.predict_proba([image])[0] for x in (live, fresh)))
    assert live.score([image], [mask]) > 0.93


def test_only_a_new_patch_of_a_large_stack_is_described(described, monkeypatch):
    monkeypatch.setattr(_survey, "_WHOLE_PIXELS", 2**12)
    monkeypatch.setattr(_survey, "_WINDOW_SIDE", 48)
    image, mask = blobs(0)
    stack, strokes = np.stack([image] * 6), np.full((6, *mask.shape), -1)
    strokes[1, :48:8, :48] = mask[:48:8, :48]
    live = live_labeler(axes="ZYX", backbone=None).fit([stack], [listed(strokes)])
    described.clear()
    strokes[4, 50::8, 50:90] = mask[50::8, 50:90]
    live.fit([stack], [listed(strokes)])
    assert len(described) == N_TURNS
    assert np.mean(live.predict([stack])[0] == mask) > 0.9


@pytest.mark.parametrize("warm_start", [False, True])
@pytest.mark.parametrize("n_calls", [0, 3, 30])
def test_a_cancelled_fit_changes_nothing(warm_start, n_calls):
    image, _, strokes = scene()
    labeler = PixelLabeler(cache=Cache(), warm_start=warm_start).fit([image], [strokes])
    before, calls = dict(vars(labeler)), count()
    strokes[5, :9] = 2
    with pytest.raises(FitCancelled):
        labeler.fit([image], [strokes], should_stop=lambda: next(calls) >= n_calls)
    assert vars(labeler).keys() == before.keys()
    assert all(vars(labeler)[name] is value for name, value in before.items())
    assert labeler.fit([image], [strokes]).classes_.tolist() == [0, 1, 2]


def test_a_pickle_leaves_the_rows_behind():
    image, _, strokes = scene()
    live = live_labeler().fit([image], [strokes]).fit([image], [strokes])
    content = pickle.dumps(live)
    assert len(content) < 500_000
    assert_array_equal(
        pickle.loads(content).predict([image])[0], live.predict([image])[0]
    )


@pytest.mark.parametrize(
    "max_bytes", [2**30, 2**23]
)  # room for features; only for rows
def test_a_search_describes_pixels_once_for_all_classifiers(described, max_bytes):
    images, masks = zip(*(blobs(seed) for seed in range(4)), strict=True)
    classifiers = [LogisticRegression(max_iter=999), DecisionTreeClassifier()]

    def search(cache, n_classifiers):
        described.clear()
        model = make_pixel_labeler(cache=cache).set_params(label__max_samples=300)
        grid = {"label__classifier": classifiers[:n_classifiers]}
        found = GridSearchCV(model, grid, cv=2, refit=False).fit(images, masks)
        return found.cv_results_["mean_test_score"], len(described)

    expected, n_uncached = search(None, 2)
    found, n_cached = search(Cache(max_bytes), 2)
    assert_array_equal(found, expected)
    assert n_cached == n_uncached / 2


@pytest.mark.hypothesis  # so that it also runs under bounds checks
@pytest.mark.parametrize("shape", [(1, 1), (3, 40), (30, 9)])
def test_crowding_is_counted_as_a_tree_counts_it(shape):
    codes = np.random.default_rng(0).integers(-1, 2, shape)
    codes[0, 0] = 1
    points = np.argwhere(codes == 1)
    crowd = KDTree(points).query_ball_point(points, 6, return_length=True)
    assert_allclose(novelty(codes, *np.nonzero(codes == 1)), crowd**-0.85)


@pytest.mark.parametrize(
    ("points", "classes"),
    [([[1, 9]], [0]), ([[-1, 0]], [0]), ([[0.5, 0]], [0]), ([[1, 1]], [0, 1])],
)
def test_bad_strokes(points, classes):
    with pytest.raises(ValueError, match="points"):
        Strokes((5, 5), points, classes)


def test_strokes_of_another_shape():
    with pytest.raises(ValueError, match=r"has shape \(5, 5\)"):
        PixelLabeler().fit([scene()[0]], [Strokes((5, 5), [[1, 1]], [0])])
