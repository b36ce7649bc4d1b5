import numpy as np
import pytest
import tifffile
from hypothesis import given
from PIL import Image
from skimage.metrics import variation_of_information as conditional_entropies
from sklearn.base import BaseEstimator
from sklearn.metrics import accuracy_score, jaccard_score, rand_score, recall_score
from sklearn.model_selection import GridSearchCV

from sklearn_segclass import FunctionSegmenter, PixelLabeler, SegmentLabeler, metrics
from tests.helpers import label_maps, save

MEASURES = [n.removesuffix("_scorer") for n in metrics.__all__ if n.endswith("_scorer")]
MEASURES.remove("description_length")  # it compares with no truth
BY_GREY = FunctionSegmenter(lambda image: image[..., 0])


def other_map(labels):
    return np.random.default_rng(labels.sum()).integers(1, 4, labels.shape)


@given(label_maps())
def test_region_measures_equal_their_definitions(truth):
    found = other_map(truth)
    ious = [
        [
            ((truth == t) & (found == f)).sum() / ((truth == t) | (found == f)).sum()
            for f in (1, 2, 3)
        ]
        for t in np.unique(truth)
    ]
    areas = np.unique(truth, return_counts=True)[1]
    assert metrics.covering(truth, found) == pytest.approx(
        areas @ np.max(ious, axis=1) / truth.size
    )
    rand = rand_score(truth.ravel(), found.ravel())
    assert metrics.probabilistic_rand_index(truth, found) == pytest.approx(rand)
    bits = conditional_entropies(truth, found).sum()
    assert metrics.variation_of_information(truth, found) == pytest.approx(
        bits, abs=1e-9
    )


@given(label_maps())
def test_class_measures_equal_scikit_learns(truth):
    found = other_map(truth)
    true, predicted = truth.ravel(), found.ravel()
    recall = recall_score(true, predicted, labels=np.unique(true), average="macro")
    assert metrics.pixel_accuracy(truth, found) == pytest.approx(
        accuracy_score(true, predicted)
    )
    assert metrics.class_mean_accuracy(truth, found) == pytest.approx(recall)
    assert metrics.mean_iou(truth, found) == pytest.approx(
        jaccard_score(true, predicted, average="macro")
    )


def test_covering_is_pooled_but_the_others_are_averaged():
    halves, whole = np.array([[1, 1, 2, 2]]), np.ones((1, 4), int)
    truths, found = [[halves, halves, halves], whole], [whole, whole]
    assert metrics.covering(truths, found) == (3 * 0.5 + 1) / 4
    assert metrics.variation_of_information(truths, found) == (1 + 0) / 2
    assert metrics.covering(truths, found, sample_weight=[1, 3]) == 0.75


def test_only_the_ignored_label_is_left_out(tmp_path):
    truth = save(tmp_path / "mask.png", np.uint8([[0, 255, 255, 1]]))
    found = [np.array([[0, 0, 0, 1]])]
    assert metrics.pixel_accuracy([truth], found) == 0.5
    assert metrics.pixel_accuracy([truth], found, ignore_label=255) == 1


def test_nothing_labelled_is_an_error():
    with pytest.raises(ValueError, match="not one labelled pixel"):
        metrics.pixel_accuracy([np.full((2, 2), -1)], [np.zeros((2, 2))])


def test_a_wrong_size_names_the_image():
    with pytest.raises(ValueError, match="image 1 has shape"):
        metrics.covering([np.ones((2, 2))] * 2, [np.ones((2, 2)), np.ones((2, 3))])


def test_every_measure_has_a_scorer(labeler, landscapes):
    images, masks = landscapes
    predicted = labeler.predict(images)
    for name in MEASURES:
        value = getattr(metrics, name)(masks, predicted)
        sign = -1 if name.startswith("variation") else 1
        assert (
            getattr(metrics, f"{name}_scorer")(labeler, images, masks) == sign * value
        )


def test_people_are_averaged_within_their_image():
    halves, whole = np.array([[1, 1, 2, 2]]), np.ones((1, 4), int)
    truths, found = [[halves, whole], whole], [whole, whole]
    assert metrics.variation_of_information(truths, found) == (1 / 2 + 0) / 2


@pytest.mark.parametrize("name", MEASURES)
def test_a_weight_repeats_an_image(name):
    measure, scorer = getattr(metrics, name), getattr(metrics, f"{name}_scorer")
    truths = np.random.default_rng(0).integers(1, 4, (3, 9, 11))
    found = truths.copy()
    found[1, :3] = found[2, :6] = 4
    expected = measure(truths[[0, 2, 2, 2]], found[[0, 2, 2, 2]])
    assert expected != pytest.approx(measure(truths, found))
    assert measure(truths, found, sample_weight=[1, 0, 3]) == pytest.approx(expected)
    score = scorer(BY_GREY, found, truths, sample_weight=[1, 0, 3])
    assert score == pytest.approx(scorer.sign * expected)


def test_a_segmenters_score_takes_weights_and_an_iterator():
    truths, images = np.random.default_rng(0).integers(1, 4, (2, 2, 4, 5))
    expected = metrics.covering(truths[1], images[1])
    assert BY_GREY.score(iter(images), truths, [0, 1]) == pytest.approx(expected)


def test_labels_only_in_an_image_without_weight_give_no_score():
    truths, found = [[[1, 2]], [[-1, -1]]], [np.ones((1, 2))] * 2
    with pytest.raises(ValueError, match="not one labelled pixel"):
        metrics.covering(np.array(truths), found, sample_weight=[0, 1])


def test_names_are_not_compared_with_numbers():
    with pytest.raises(ValueError, match="mix names and numbers"):
        metrics.pixel_accuracy([np.array([["1", "2"]])], [np.array([[1, 2]])])


def test_one_file_against_a_truth_in_colour(tmp_path):
    table = {(255, 0, 0): 1, (0, 0, 255): 2}
    truth = save(tmp_path / "truth.png", np.uint8([list(table) * 2]))
    found = save(tmp_path / "found.png", np.uint8([[1, 2, 1, 1]]))
    assert metrics.class_recall(truth, found, color_table=table) == {1: 1, 2: 0.5}


def test_a_scorer_takes_the_unlabelled_value_from_the_model_or_search():
    images = [np.full((6, 6), 0, np.uint8), np.full((6, 6), 255, np.uint8)] * 2
    masks = [np.where(np.eye(6), 9, image // 255) for image in images]
    search = GridSearchCV(SegmentLabeler(ignore_label=9), {}, cv=2).fit(images, masks)
    for model in (search, search.best_estimator_):
        assert metrics.pixel_accuracy_scorer(model, images, masks) == 1


HALVES = np.repeat([[0, 1]], 12, axis=1).repeat(24, axis=0)
IS_CLOUD = np.arange(24)[:, None].repeat(24, axis=1) < 9


@pytest.mark.parametrize("ignored", [-1, 255, None])
@pytest.mark.parametrize("masked", [False, True])
def test_pixels_without_data_are_in_no_score(ignored, masked):
    image = np.where(IS_CLOUD, np.nan, 100.0 * HALVES)
    if masked:
        image = np.ma.array(np.uint8(100 * HALVES), mask=IS_CLOUD)
    model = PixelLabeler(ignore_label=ignored, max_samples=500, backbone=None)
    found = model.fit([image], [HALVES]).predict([image])
    assert metrics.class_iou([HALVES], found, ignore_label=ignored) == {0: 1, 1: 1}
    assert model.score([image], [HALVES]) == 1
    assert metrics.mean_iou_scorer(model, [image], [HALVES]) == 1
    assert metrics.covering_scorer(model, [image], [HALVES]) == 1
    assert model.score([image], [1]) == 0.5


def test_a_model_gains_nothing_by_leaving_data_unlabelled():
    class Timid(BaseEstimator):
        classes_ = np.array([0, 1])

        def predict(self, X):
            return np.where(IS_CLOUD, -1, HALVES)[None]

    for scorer in (metrics.mean_iou_scorer, metrics.pixel_accuracy_scorer):
        assert scorer(Timid(), [HALVES], [HALVES]) == 15 / 24
    found = np.where(IS_CLOUD, 0, HALVES + 1)
    assert metrics.class_iou(HALVES + 1, found, ignore_label=0) == {
        1: 15 / 24,
        2: 15 / 24,
    }


def test_a_clear_pixel_is_left_out_only_if_it_got_no_class():
    image = Image.fromarray(np.uint8(100 * HALVES)).convert("RGBA")
    image.putalpha(Image.fromarray(np.uint8(255 * ~IS_CLOUD)))
    blank, wrong = np.where(IS_CLOUD, -1, HALVES), np.where(IS_CLOUD, 2, HALVES)
    assert metrics.pixel_accuracy([HALVES], [blank], images=[image]) == 1
    assert metrics.pixel_accuracy([HALVES], [wrong], images=[image]) == 15 / 24
    wrong[tuple(np.argwhere(IS_CLOUD)[0])] = -1
    share = np.count_nonzero(~IS_CLOUD) / (HALVES.size - 1)
    assert metrics.pixel_accuracy([HALVES], [wrong], images=[image]) == share


def test_a_predicted_file_tells_where_it_has_no_data(tmp_path):
    found = np.where(IS_CLOUD, 255, HALVES).astype(np.uint8)
    tifffile.imwrite(
        tmp_path / "a.tif", found, extratags=[(42113, "s", 0, "255", True)]
    )
    assert metrics.class_iou(HALVES, tmp_path / "a.tif") == {0: 1, 1: 1}
    names = np.array(["sea", "wood"])[HALVES]
    assert metrics.mean_iou(names, np.where(IS_CLOUD, "-1", names)) == 1
