"""scikit-learn's own checks, on every public estimator."""

import pickle

import pytest
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.utils.estimator_checks import check_estimator

import sklearn_segclass
from tests.helpers import ESTIMATORS


def test_the_estimators_are_found():
    assert len(ESTIMATORS) >= 18


@pytest.mark.parametrize("cls", ESTIMATORS)
def test_check_estimator(cls):
    results = check_estimator(cls(), on_skip=None, on_fail=None)
    problems = {
        r["check_name"]: r["exception"] for r in results if r["status"] != "passed"
    }
    assert problems == {}
    assert len(results) >= 40


@pytest.mark.parametrize("cls", ESTIMATORS)
def test_a_pickle_from_another_version_warns(cls, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sklearn_segclass, "__version__", "0.0.1")
        old = pickle.dumps(cls())
    with pytest.warns(
        InconsistentVersionWarning, match="sklearn-segclass version 0.0.1"
    ):
        assert pickle.loads(old).get_params().keys() == cls().get_params().keys()
