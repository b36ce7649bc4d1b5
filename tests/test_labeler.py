from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import median_filter
from sklearn.base import clone
from sklearn.neighbors import KNeighborsClassifier

from sklearn_segclass import SegmentLabeler, make_block_labeler, make_scene_labeler
from sklearn_segclass.labeling.regions._smoothing import smooth
from tests.helpers import label_maps, landscape


@given(label_maps())
def test_smoothing_equals_the_naive_rules(classes):
    segments, flat = np.arange(classes.size).reshape(classes.shape), classes.ravel()
    assert_array_equal(
        flat[smooth(segments, flat, "median")],
        median_filter(classes, 3, mode="nearest"),
    )
    windows = sliding_window_view(np.pad(classes, 1, "edge"), (3, 3)).reshape(-1, 9)
    for window, winner in zip(
        windows, flat[smooth(segments, flat, "majority")].ravel(), strict=True
    ):
        votes = Counter(window)
        assert votes[winner] == max(votes.values())
        assert winner == window[4] or votes[winner] > votes[window[4]]


def test_it_labels_a_new_image_at_its_own_size(labeler):
    image, mask = landscape(9, 700, 900)
    assert labeler.score([image], [mask]) > 0.9


def test_scores_agree_with_the_mask(labeler, photo):
    (scores,), (mask,) = labeler.decision_function([photo]), labeler.predict([photo])
    assert scores.shape == (*mask.shape, 3)
    assert_array_equal(labeler.classes_[scores.argmax(axis=2)], mask)


def test_probabilities_exist_if_the_classifier_has_them(landscapes, photo):
    assert not hasattr(make_block_labeler(), "predict_proba")
    (maps,) = make_scene_labeler().fit(*landscapes).predict_proba([photo])
    assert_allclose(maps.sum(axis=2), 1, atol=1e-5)


@pytest.mark.parametrize(
    "values",
    [(0, 255, 7), (-5, 10**10, 3), ("sky", "grass", "house"), (True, False, False)],
)
def test_any_class_values_come_back(labeler, landscapes, values):
    images, masks = landscapes
    masks = [np.array(values)[mask] for mask in masks]
    model = clone(labeler).fit(images[:3], masks[:3])
    assert set(model.classes_.tolist()) == set(values)
    assert np.mean(model.predict(images[:1])[0] == masks[0]) > 0.85


def test_it_learns_from_single_class_crops():
    images, masks = zip(*(landscape(i, 240, 320) for i in range(3)), strict=True)
    crops = [images[0][masks[0] == k][:3600].reshape(60, 60, 3) for k in range(3)]
    assert make_block_labeler().fit(crops, [0, 1, 2]).score(images, masks) > 0.8


def test_it_learns_from_a_few_scribbles():
    image, mask = landscape(1, 120, 160)
    scribbles = np.full(mask.shape, -1)
    scribbles[::17, ::13] = mask[::17, ::13]
    assert make_scene_labeler().fit([image], [scribbles]).score([image], [mask]) > 0.97


def test_a_class_that_rules_no_region_is_kept(labeler):
    image, mask = landscape(0)
    mask[2, 2] = 7
    assert 7 in clone(labeler).fit([image], [mask]).classes_


def test_unlabelled_images_are_skipped_unless_all_are(labeler, landscapes):
    images, masks = landscapes
    blank = np.full(masks[0].shape, -1)
    with_blank = clone(labeler).fit([images[0], *images], [blank, *masks])
    assert_array_equal(
        *(m.decision_function(images[:1])[0] for m in (with_blank, labeler))
    )
    with pytest.raises(ValueError, match="not one labelled pixel"):
        clone(labeler).fit(images[:1], [blank])


@pytest.mark.parametrize(
    ("train_on", "is_capped"), [("blocks", True), ("segments", False)]
)
def test_it_trains_on_blocks_or_segments(landscapes, train_on, is_capped):
    model = make_block_labeler().set_params(
        label__classifier=KNeighborsClassifier(1),
        label__train_on=train_on,
        label__max_samples_per_class=60,
    )
    assert (model.fit(*landscapes)[-1].classifier_.n_samples_fit_ == 180) == is_capped


def test_missing_blocks_and_other_features_are_errors(landscapes):
    with pytest.raises(ValueError, match="needs segments that are made of the blocks"):
        SegmentLabeler(train_on="blocks").fit(*landscapes)
    with pytest.raises(ValueError, match="other features"):
        make_scene_labeler().fit(*landscapes)[-1].predict(landscapes[0])
