import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_classification
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from sklearn_segclass import NeuralSegmentClassifier, OneVsAllSegmentClassifier
from sklearn_segclass.labeling import _svm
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
