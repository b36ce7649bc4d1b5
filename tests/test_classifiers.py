import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_classification
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from sklearn_segclass import NeuralSegmentClassifier, OneVsAllSegmentClassifier
from sklearn_segclass.labeling.regions import _svm
from tests.helpers import seeds


def problem(n_rows):
    X, y = make_classification(
        2 * n_rows,
        8,
        n_informative=5,
        n_classes=4,
        weights=[0.4, 0.3, 0.2],
        random_state=0,
    )
    X *= np.logspace(-2, 3, 8)
    return X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:]


@given(seeds)
def test_kernel_sums_equal_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    X, vectors = (rng.normal(size=(rng.integers(1, 700), 3)) for _ in range(2))
    coefficients, gamma = rng.normal(size=(len(vectors), 2)), 10 ** rng.uniform(-2, 2)
    expected = rbf_kernel(X, vectors, gamma) @ coefficients
    assert_allclose(
        _svm.kernel_sums(X, vectors, gamma, coefficients), expected, atol=1e-9
    )


@pytest.mark.parametrize("shared_rows", [0, 5000])
def test_each_machine_equals_a_class_weighted_svc(shared_rows, monkeypatch):
    monkeypatch.setattr(_svm, "SHARED_KERNEL_ROWS", shared_rows)
    X, y, X_test, _ = problem(300)
    scores = OneVsAllSegmentClassifier(C=3).fit(X, y).decision_function(X_test)
    scale = StandardScaler().fit(X).transform
    for k in range(4):
        svc = SVC(C=3, class_weight="balanced").fit(scale(X), y == k)
        assert_allclose(scores[:, k], svc.decision_function(scale(X_test)), atol=5e-3)


@pytest.mark.parametrize("other", [0, 2, 9])
def test_other_wins_where_no_machine_is_positive(other):
    X, y, X_test, _ = problem(300)
    model = OneVsAllSegmentClassifier(other_class=other).fit(X, y)
    scores, predicted = model.decision_function(X_test), model.predict(X_test)
    assert not scores[:, model.classes_ == other].any()
    assert_array_equal(predicted == other, (scores <= 0).all(axis=1))
    assert_array_equal(predicted, model.classes_[scores.argmax(axis=1)])
    assert (predicted == other).any()


def test_the_search_chooses_per_class():
    X = np.random.default_rng(0).uniform(-1, 1, (500, 1))
    y = np.where(X[:, 0] < 0, 0, 1 + (X[:, 0] * 4).astype(int) % 2)
    plain, searched = (
        OneVsAllSegmentClassifier(gamma=3, search=s).fit(X, y) for s in (False, True)
    )
    assert searched.score(X, y) > plain.score(X, y)
    assert len(set(zip(searched.C_, searched.gamma_, strict=True))) > 1


def test_the_approximate_solver_is_nearly_as_good():
    X, y, *test = problem(2500)
    exact, approximate = (
        OneVsAllSegmentClassifier(solver=solver, random_state=0).fit(X, y)
        for solver in ("exact", "approximate")
    )
    assert len(approximate.support_vectors_) == approximate.n_landmarks
    assert approximate.score(*test) > exact.score(*test) - 0.01


def test_the_network_needs_no_scaling():
    X, y, *test = problem(2500)
    svm_score = OneVsAllSegmentClassifier().fit(X, y).score(*test)
    assert (
        NeuralSegmentClassifier(random_state=0).fit(X, y).score(*test)
        > svm_score - 0.04
    )


@pytest.mark.parametrize("cls", [OneVsAllSegmentClassifier, NeuralSegmentClassifier])
def test_angles_wrap(cls):
    model = cls(circular_features=[0], random_state=0)
    model.fit([[5], [15], [200], [220]], ["red", "red", "blue", "blue"])
    assert model.predict([[355], [-150]]).tolist() == ["red", "blue"]


def test_few_rows_with_many_inputs_get_more_dropout():
    rng = np.random.default_rng(0)
    y = np.arange(40) % 2
    X = rng.normal(size=(40, 200)) + 0.25 * y[:, None]
    for table, dropout in ((X, 0.8), (X[:, :10], 0.2)):
        auto, fixed = (
            NeuralSegmentClassifier(dropout=d, random_state=0).fit(table, y)
            for d in ("auto", dropout)
        )
        assert np.array_equal(auto.coefs_[0], fixed.coefs_[0])
        without = NeuralSegmentClassifier(dropout=0, random_state=0).fit(table, y)
        assert not np.allclose(auto.coefs_[0], without.coefs_[0], atol=0.01)


def test_searched_machines_equal_svcs_with_the_settings_chosen():
    X = np.random.default_rng(0).uniform(-1, 1, (300, 1))
    y = np.where(X[:, 0] < 0, 0, 1 + (X[:, 0] * 4).astype(int) % 2)
    model = OneVsAllSegmentClassifier(gamma=3, search=True).fit(X, y)
    assert len(set(model.C_)) > 1 and len(set(model.gamma_)) > 1
    scaled = StandardScaler().fit_transform(X)
    for k, scores in enumerate(model.decision_function(X).T):
        svc = SVC(C=model.C_[k], gamma=model.gamma_[k], class_weight="balanced")
        assert_allclose(
            scores, svc.fit(scaled, y == k).decision_function(scaled), atol=0.02
        )


def test_the_search_does_not_reward_learning_noise_by_heart():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 4))
    y = X[:, 0] + rng.normal(size=200) > 0
    assert OneVsAllSegmentClassifier(search=True).fit(X, y).score(X, y) < 0.9


def test_two_classes_give_the_score_of_one_machine():
    X, y, X_test, _ = problem(200)
    two, with_other = (
        OneVsAllSegmentClassifier(other_class=other).fit(X, np.minimum(y, 1))
        for other in (None, 0)
    )
    assert_allclose(
        *(m.decision_function(X_test) for m in (two, with_other)), atol=5e-3
    )


@pytest.mark.parametrize("most_rows", [1000, 4000])
def test_the_approximate_solver_finds_the_least_squared_hinge(most_rows, monkeypatch):
    monkeypatch.setattr(_svm, "_MOST_ROWS", most_rows)
    X = np.random.default_rng(0).normal(size=(4000, 1))
    signs = np.where(np.arange(4000) % 4, 1, -1)[:, None]
    found = _svm.solve_on_landmarks(
        X, signs, np.where(signs > 0, 9.0, 3.0), 1e-3, 20, 0
    )
    scores = _svm.kernel_sums(X, X[found.support], 1e-3, found.coefficients)
    assert np.mean(scores + found.intercepts) == pytest.approx((27 - 3) / 30, abs=0.04)


def test_the_network_weighs_rows_and_clips_new_ones():
    X, y = [[0], [0], [1], [1]], [0, 1, 0, 1]
    model = NeuralSegmentClassifier(dropout=0, random_state=0)
    shares = model.fit(X, y, [9, 1, 1, 9]).predict_proba([[0], [1], [-50], [50]])[:, 1]
    assert_allclose(shares[:2], [0.1, 0.9], atol=0.1)
    assert_allclose(shares[2:], shares[:2], atol=1e-6)
