import numpy as np
import pytest
from hypothesis import given
from skimage.metrics import variation_of_information as conditional_entropies
from sklearn.metrics import accuracy_score, jaccard_score, rand_score, recall_score

from sklearn_segclass import metrics
from tests.helpers import label_maps, save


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
    for name in (name for name in metrics.__all__ if name.endswith("_scorer")):
        value = getattr(metrics, name.removesuffix("_scorer"))(masks, predicted)
        sign = -1 if name.startswith("variation") else 1
        assert getattr(metrics, name)(labeler, images, masks) == sign * value
