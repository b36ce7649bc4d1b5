import json
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.ndimage import binary_dilation
from sklearn.model_selection import GridSearchCV, cross_val_score

from sklearn_segclass import PixelLabeler, make_block_labeler, metrics
from sklearn_segclass.grid.windows import whole
from sklearn_segclass.labeling import spatial_folds
from tests.helpers import landscape

IMAGE, MASK = landscape(0, 90, 120)
QUICK = PixelLabeler(backbone=None, max_samples=1000, augment=False)


def parts(folds):
    """Yield each fold's masks for training and for testing."""

    def read(mask):
        with mask.open() as reader:
            return reader(whole(mask.shape))

    for (train,), (test,) in folds.cv:
        yield read(folds.y[train]), read(folds.y[test])


def write_features(path, kind, shapes):
    features = [
        {
            "type": "Feature",
            "properties": {"class": name},
            "geometry": {"type": kind, "coordinates": coordinates},
        }
        for name, coordinates in shapes
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


@pytest.mark.parametrize("gap", [0, 1, 7])
def test_each_label_is_tested_once_and_a_gap_away_from_training(gap):
    n_tests = np.zeros(MASK.shape, int)
    for train, test in parts(spatial_folds(QUICK, IMAGE, MASK, gap=gap)):
        near = binary_dilation(test >= 0, np.ones((2 * gap + 1, 2 * gap + 1)))
        far = ~binary_dilation(test >= 0, np.ones((2 * gap + 7, 2 * gap + 7)))
        assert (train[near] == -1).all()
        assert_array_equal(train[far], MASK[far])
        assert set(np.unique(test)) == {-1, 0, 1, 2}
        n_tests += test == MASK
    assert (n_tests == 1).all()


def test_a_polygon_stays_whole(tmp_path):
    square = np.array([[0, 0], [14, 0], [14, 14], [0, 14], [0, 0]])
    corners = [(x, y) for x in range(2, 100, 23) for y in range(2, 70, 23)]
    shapes = [("ab"[x % 2], [(square + np.array([x, y])).tolist()]) for x, y in corners]
    path = write_features(tmp_path / "a.geojson", "Polygon", shapes)
    for _, test in parts(spatial_folds(QUICK, IMAGE, path, block_size=30)):
        held = {(test[y : y + 14, x : x + 14] != "-1").mean() for x, y in corners}
        assert held == {0, 1}


def test_points_are_cross_validated_and_reported(tmp_path):
    names = ["sky", "grass", "house"]
    places = np.random.default_rng(0).integers((120, 90), size=(150, 2))
    shapes = [(names[MASK[y, x]], [x + 0.5, y + 0.5]) for x, y in places.tolist()]
    path = write_features(tmp_path / "a.geojson", "Point", shapes)
    X, y, cv = spatial_folds(QUICK, IMAGE, path, n_splits=2)
    assert cross_val_score(QUICK, X, y, cv=cv).min() > 0.8
    report = metrics.classification_report(
        y, [MASK], images=X, class_names=names, output_dict=True
    )
    assert report["house"]["iou"] > 0.9


def test_a_search_refits_on_the_scene_itself():
    model = make_block_labeler().set_params(label__ignore_label=255)
    mask = np.where(np.arange(120) < 20, 255, MASK)
    X, y, cv = pickle.loads(pickle.dumps(spatial_folds(model, IMAGE, mask, n_splits=2)))
    grid = {"label__classifier__C": [1.0]}
    search = GridSearchCV(model, grid, cv=cv, scoring=metrics.mean_iou_scorer).fit(X, y)
    assert search.best_score_ > 0.5
    assert_array_equal(
        search.best_estimator_[-1].classifier_.dual_coef_,
        model.fit([IMAGE], [mask])[-1].classifier_.dual_coef_,
    )


@pytest.mark.parametrize(
    ("mask", "options", "message"),
    [
        (MASK, {"block_size": 100}, "too few for 5 folds"),
        (MASK, {"gap": 200}, "no label to train on"),
        (np.full(MASK.shape, -1), {}, "not one labelled pixel"),
        (MASK[1:], {}, "has shape"),
    ],
)
def test_what_cannot_be_divided_is_refused(mask, options, message):
    with pytest.raises(ValueError, match=message):
        spatial_folds(QUICK, IMAGE, mask, **options)
