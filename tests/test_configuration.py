"""Pipelines under scikit-learn's global settings."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sklearn_segclass as sc

SETTINGS = [{"enable_metadata_routing": True}, {"transform_output": "pandas"}]


def nested(classifier):
    clusterer = make_pipeline(StandardScaler(), KMeans(6))
    return sc.make_block_labeler().set_params(
        segment__clusterer=clusterer, label__classifier=classifier
    )


@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize(
    "model",
    [
        sc.make_scene_labeler(),
        sc.make_color_segmenter(),
        nested(make_pipeline(StandardScaler(), LogisticRegression())),
        nested(CalibratedClassifierCV(LogisticRegression(max_iter=2000), cv=2)),
    ],
)
def test_a_setting_changes_no_result(settings, model, landscapes):
    images, masks = (part[:2] for part in landscapes)
    expected = model.fit(images, masks).score(images, masks)
    with config_context(**settings):
        for scoring in (None, sc.metrics.covering_scorer):
            search = GridSearchCV(model, {}, scoring=scoring, cv=2, error_score="raise")
            best = search.fit(images, masks).best_estimator_
            assert best.score(images, masks) == pytest.approx(expected)


@pytest.mark.parametrize("wanted", [True, False, "other_weights"])
def test_a_nested_steps_request_for_weights_is_obeyed(wanted, landscapes):
    def coefficients(inner):
        model = nested(inner).set_params(label__balance=1).fit(*landscapes)
        return model[-1].classifier_[-1].coef_

    first = coefficients(make_pipeline(StandardScaler(), LogisticRegression()))
    with config_context(enable_metadata_routing=True):
        second = coefficients(
            make_pipeline(
                StandardScaler().set_fit_request(sample_weight=False),
                LogisticRegression().set_fit_request(sample_weight=wanted),
            )
        )
    assert np.allclose(first, second) == (wanted is True)


def test_set_output_on_a_whole_pipeline(landscapes):
    images, masks = landscapes
    pooled = make_pipeline(sc.Rescale(), sc.HSVBlockFeatures(), sc.RegionPooler())
    expected = pooled.fit_transform(images)
    table = pooled.set_output(transform="pandas").fit_transform(images)
    assert table.columns[1] == "mean_saturation_mean"
    assert_allclose(table, expected)
    model = sc.make_block_labeler()
    (expected,) = model.fit(images, masks).predict(images[:1])
    model.set_output(transform="pandas").fit(images, masks)
    assert_array_equal(model.predict(images[:1])[0], expected)
