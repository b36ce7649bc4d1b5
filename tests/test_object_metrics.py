"""Objects are matched one to one, and what is unknown is in no score."""

import numpy as np
import pytest
import tifffile
from scipy import ndimage
from sklearn.base import BaseEstimator

from sklearn_segclass import metrics
from sklearn_segclass.grid.windows import whole
from sklearn_segclass.io import Source
from sklearn_segclass.io.masks import _parts
from sklearn_segclass.io.masks._objects import open_objects

TRUE = np.array([[1, 1, 1, 0, 2, 2, 3, 3, 0, 0, 255]])
FOUND = np.array([[9, 9, 0, 0, 4, 4, 4, 4, 0, 0, 1]])  # 4 has an IoU of just 0.5


class Fixed(BaseEstimator):
    def __init__(self, ignore_label=-1):
        self.ignore_label = ignore_label

    def predict(self, X):
        return [FOUND.astype(np.int32) for _ in X]


def test_the_four_measures():
    assert metrics.object_precision(TRUE, FOUND) == 2 / 3
    assert metrics.object_recall(TRUE, FOUND) == 2 / 4
    assert metrics.object_f1(TRUE, FOUND) == 4 / 7
    assert metrics.count_error(TRUE, FOUND) == 1 / 4


def test_no_object_matches_twice_at_a_low_threshold():
    assert metrics.object_recall(TRUE, FOUND, iou_threshold=0.1) == 3 / 4
    with pytest.raises(ValueError, match="iou_threshold"):
        metrics.object_f1(TRUE, FOUND, iou_threshold=50)


def test_images_are_pooled_and_their_errors_do_not_cancel():
    true, found = [TRUE, FOUND], [FOUND, TRUE]
    assert metrics.object_recall(true, found) == 4 / 7
    assert metrics.count_error(true, found) == 2 / 7
    assert metrics.object_recall(true, found, sample_weight=[2, 1]) == 6 / 11


def test_an_object_that_is_mostly_unlabelled_is_not_counted():
    true = [[1, 1, 0, -1, -1, -1, 0, 0]]
    assert metrics.object_precision(true, [[1, 1, 2, 2, 2, 0, 0, 0]]) == 1
    assert metrics.object_precision(true, [[1, 1, 0, 0, 0, 2, 2, 2]]) == 0.5
    with pytest.raises(ValueError, match="not one labelled pixel"):
        metrics.object_f1([[-1, -1]], [[1, 2]])


def test_blank_images():
    blank = np.zeros_like(TRUE)
    assert metrics.object_f1(blank, blank) == 1
    assert metrics.object_precision(TRUE, blank) == 0
    assert metrics.count_error(blank, FOUND) == 3


def test_scorers_follow_the_estimator_and_the_image():
    image = np.ones(TRUE.shape)
    assert metrics.count_error_scorer(Fixed(), [image], [TRUE]) == -1 / 4
    assert metrics.object_f1_scorer(Fixed(255), [image], [TRUE]) == 2 / 5
    image[0, 4:8] = np.nan
    assert metrics.object_f1_scorer(Fixed(), [image], [TRUE]) == 1


@pytest.mark.parametrize("dtype", ["u1", "u2", "i4", "u4", "f4"])
def test_files_of_several_windows(tmp_path, dtype):
    paths = tmp_path / "true.tif", tmp_path / "found.tif"
    for path, mask in zip(paths, (TRUE, FOUND), strict=True):
        tifffile.imwrite(path, mask.repeat(200, axis=1).astype(dtype))
    assert metrics.object_f1(*paths) == 4 / 7


def test_a_mask_of_one_value_is_numbered_by_its_parts(monkeypatch):
    monkeypatch.setitem(_parts._SIDES, 2, (8, 8))
    mask = np.random.default_rng(0).choice([0, 255, -1], (30, 41), p=[0.4, 0.55, 0.05])
    expected, n = ndimage.label(mask > 0)
    with open_objects(mask, Source.of(mask)) as read:
        numbers = read(whole(mask.shape))
        np.testing.assert_array_equal(read(np.s_[5:19, 7:33]), numbers[5:19, 7:33])
    assert numbers.dtype == np.int32
    assert numbers.max() == n
    np.testing.assert_array_equal(numbers.clip(max=1), mask.clip(max=1))
    assert metrics.object_f1(expected, numbers, iou_threshold=0.999) == 1


@pytest.mark.parametrize(
    ("mask", "message"),
    [([[0, -5]], "ignore_label=-5"), ([[0, 2**40]], "numbered from"), ([[1]], "shape")],
)
def test_bad_masks(mask, message):
    with pytest.raises(ValueError, match=message):
        metrics.object_f1(mask, [[0, 1]])
