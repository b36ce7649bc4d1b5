import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose
from sklearn import metrics as stock

from sklearn_segclass import metrics
from tests.helpers import label_maps

TRUTH = np.array([[0, 0, 0, 1, 1, -1]])


@pytest.mark.filterwarnings("ignore:A single label")
@given(label_maps())
def test_the_matrix_and_the_report_equal_scikit_learns(truth):
    found = np.random.default_rng(truth.sum()).integers(1, 4, truth.shape)
    flat = truth.ravel(), found.ravel()
    for normalize in (None, "true", "pred", "all"):
        ours = metrics.confusion_matrix([truth], [found], normalize=normalize)
        assert_allclose(ours, stock.confusion_matrix(*flat, normalize=normalize))
    report = metrics.classification_report([truth], [found], output_dict=True)
    expected = stock.classification_report(*flat, output_dict=True, zero_division=0)
    for name in map(str, np.unique(truth)):
        for key in ("precision", "recall", "support"):
            assert report[name][key] == pytest.approx(expected[name][key])
    assert report["macro avg"]["iou"] == metrics.mean_iou(truth, found)
    if len(np.unique(flat)) > 1:
        assert report["kappa"] == pytest.approx(stock.cohen_kappa_score(*flat))


def test_rows_follow_the_labels_or_the_names():
    found = [[0, 0, 1, 1, 1, 1]]
    matrix = metrics.confusion_matrix(TRUTH, found, labels=[1, 7, 0])
    assert matrix.tolist() == [[2, 0, 0], [0, 0, 0], [1, 0, 2]]
    named = metrics.confusion_matrix(TRUTH, found, class_names={1: "a", 7: "b", 0: "c"})
    assert named.tolist() == matrix.tolist()
    with pytest.raises(ValueError, match="None of the labels"):
        metrics.confusion_matrix(TRUTH, found, labels=["a", "c"])


def test_a_weight_repeats_an_image():
    matrix = metrics.confusion_matrix([TRUTH] * 2, [TRUTH] * 2, sample_weight=[1, 0.5])
    assert matrix.tolist() == [[4.5, 0], [0, 3]]


def test_the_images_tell_abstaining_from_missing_data():
    image = np.array([[np.nan, 1, 1, 1, 1, 1]])
    found = np.array([[-1, -1, 0, 1, 1, 1]])
    assert metrics.pixel_accuracy([TRUTH], [found], images=[image]) == 3 / 4
    assert metrics.mean_iou(TRUTH, found, images=image) == 3 / 4
    matrix = metrics.confusion_matrix([TRUTH], [found], images=[image])
    assert matrix.tolist() == [[1, 0, 1], [0, 2, 0], [0, 0, 0]]
    with pytest.raises(ValueError, match="2 images for 1 maps"):
        metrics.mean_iou([TRUTH], [found], images=[image, image])


def test_two_classes_of_one_name_do_not_share_a_key():
    with pytest.raises(ValueError, match="keys must all differ"):
        metrics.classification_report(
            TRUTH, TRUTH, class_names=["a", "a"], output_dict=True
        )
