import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression, RidgeClassifier

from sklearn_segclass import (
    Segmentation,
    SegmentLabeler,
    load_model,
    make_block_labeler,
)
from sklearn_segclass.labeling.regions import _agreement
from sklearn_segclass.labeling.regions._agreement import agree

LAB = ["color_lab_l", "color_lab_a", "color_lab_b"]


def strip(lightness, widths=100, **others):
    """Return a row of grey regions, with any other features."""
    n = len(lightness)
    labels = np.arange(1, n + 1).repeat(widths)[None]
    table = np.column_stack([lightness, np.zeros((n, 2)), *others.values()])
    record = Segmentation(np.zeros(labels.shape, np.uint8), labels)
    return record.with_features(table, [*LAB, *others])


def two_classes(second):
    return np.column_stack([1 - np.array(second), second])


def test_a_halo_goes_to_the_ground_that_it_looks_like():
    ground_halo_object = strip([80, 80, 20], widths=[900, 100, 100])
    chances = agree(ground_halo_object, two_classes([0.02, 0.7, 0.7]))
    assert chances.argmax(axis=1).tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("doubted", "others"),
    [
        (0.99, {}),
        (0.7, {"texture_fine_0": [0, 1]}),
        (0.7, {"position_y": [0.1, 0.9]}),
    ],
)
def test_a_region_that_is_sure_or_differs_keeps_its_class(doubted, others):
    record = strip([80, 80], widths=[900, 100], **others)
    assert agree(record, two_classes([0.02, doubted])).argmax(axis=1).tolist() == [0, 1]


def test_it_equals_the_plain_mean_field():
    rng = np.random.default_rng(0)
    lightness, areas = rng.uniform(40, 60, 30), rng.integers(20, 200, 30)
    own = chances = rng.dirichlet([2, 2, 2], 30)
    weights = areas * np.exp(-((np.subtract.outer(lightness, lightness) / 4) ** 2))
    weights /= weights.sum(axis=1, keepdims=True) + 1
    for _ in range(5):
        chances = softmax(np.log(own) + 3 * weights @ chances, axis=1)
    assert_allclose(agree(strip(lightness, areas), own), chances, atol=1e-3)


def test_among_many_regions_a_sample_votes(monkeypatch):
    monkeypatch.setattr(_agreement, "_ROWS_AT_ONCE", 700)
    is_light, is_wrong = np.arange(3000) % 2 == 1, np.arange(3000) % 7 == 0
    second = np.where(is_wrong, 0.7 - 0.4 * is_light, 0.1 + 0.8 * is_light)
    chances = agree(strip(20 + 60 * is_light, widths=4), two_classes(second))
    assert_array_equal(chances.argmax(axis=1), is_light)


def test_the_shipped_model_smooths_its_mask_and_scores_alike(photo):
    model = load_model("scenes")
    (mask,), (chances,) = model.predict([photo]), model.predict_proba([photo])
    assert_array_equal(chances.argmax(axis=2), mask)
    assert_allclose(chances.sum(axis=2), 1, atol=1e-5)
    (plain,) = model.set_params(label__smoothing=None).predict_proba([photo])
    assert chances.max(axis=2).mean() > plain.max(axis=2).mean()


@pytest.mark.parametrize(
    ("classifier", "halo"), [(LogisticRegression(), 0), (RidgeClassifier(), 1)]
)
def test_the_labeler_smooths_if_it_has_probabilities(classifier, halo):
    taught = strip([80, 80], cue=[-3, 3])
    model = SegmentLabeler(classifier, smoothing="alike")
    model.fit([taught], [taught.labels - 1])
    record = strip([80, 80], widths=[900, 100], cue=[-3, 0.5])
    assert model.predict([record])[0][0, -1] == halo
    assert model.decision_function([record])[0][0, -1].argmax() == halo


def test_features_without_lab_colours_are_not_smoothed(landscapes, photo):
    model = make_block_labeler().set_params(label__classifier=LogisticRegression())
    model.set_params(label__smoothing=None, label__classifier__solver="newton-cholesky")
    (plain,) = model.fit(*landscapes).predict([photo])
    model.set_params(label__smoothing="alike")
    assert_array_equal(model.predict([photo])[0], plain)
