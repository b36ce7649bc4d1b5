"""The steps under scikit-learn's and joblib's options: memory, pandas, backends."""

import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from skimage.segmentation import slic
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import sklearn_segclass as sc
from tests.helpers import landscape, save


@pytest.mark.parametrize(
    "steps",
    [
        [sc.Rescale(2000), sc.HSVBlockFeatures(), sc.RegionPooler()],
        [sc.HSVBlockFeatures(), sc.RegionPooler()],
        [sc.RegionPooler()],
    ],
)
def test_memory_gives_a_replaced_file_its_own_result(steps, photo, tmp_path):
    plain = make_pipeline(*steps, FunctionTransformer())
    model = clone(plain).set_params(memory=str(tmp_path / "cache"))
    for pixels in (photo, photo // 2):
        paths = [str(save(tmp_path / "a.bmp", pixels))]
        assert_array_equal(model.fit_transform(paths), plain.fit_transform(paths))


def test_memory_is_used_until_a_sidecar_changes(photo, tmp_path, monkeypatch):
    calls, real = [], sc.Rescale.transform_one
    monkeypatch.setattr(
        sc.Rescale, "transform_one", lambda *both: calls.append(1) or real(*both)
    )
    model = make_pipeline(sc.Rescale(), sc.ColorBinSegmenter(), memory=str(tmp_path))
    paths = [save(tmp_path / "a.png", photo)]
    for x in (100, 200):
        (tmp_path / "a.pgw").write_text(f"1\n0\n0\n-1\n{x + 0.5}\n50\n")
        for _ in range(2):
            (record,) = model.fit_transform(paths)
            assert record.place.transform.c == x
    assert len(calls) == 2
    pickled = pickle.dumps(model[0])
    save(paths[0], photo // 2)
    assert b"a.png" not in pickled and isinstance(pickle.loads(pickled), sc.Rescale)


def test_a_column_of_paths_keeps_its_index(photo, tmp_path):
    path = str(save(tmp_path / "a.png", photo))
    table = pd.DataFrame({"photo": [path] * 3, "price": [1, 2, 3]}, index=[7, 3, 5])
    images = make_pipeline(sc.Rescale(), sc.HSVBlockFeatures(), sc.RegionPooler())
    both = ColumnTransformer([("im", images, "photo")], remainder="passthrough")
    with config_context(transform_output="pandas"):
        assert both.fit_transform(table).index.tolist() == [7, 3, 5]
    both.set_output(transform="pandas").fit(table)
    assert both.transform(table[1:])["remainder__price"].to_dict() == {3: 2, 5: 3}
    assert isinstance(sc.Rescale().transform(table["photo"]), np.ndarray)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize(
    "model", [sc.PixelLabeler(max_samples=500, tile_size=32), sc.SegmentLabeler()]
)
def test_the_multiprocessing_backend(model):
    images, masks = zip(landscape(0), landscape(1), strict=True)
    images = list(sc.HSVBlockFeatures().transform(images))
    expected = clone(model).fit(images, masks).predict(images)
    with joblib.parallel_config(backend="multiprocessing"):
        found = clone(model).set_params(n_jobs=2).fit(images, masks).predict(images)
    assert all(map(np.array_equal, found, expected))


def test_a_threshold_takes_effect_beside_a_number_of_regions(photo):
    def count(**settings):
        model = sc.make_scene_labeler().set_params(merge__n_regions=20, **settings)
        return model[:3].transform([photo])[0].n_regions

    assert count() == count(merge__threshold=0.0) == 20
    assert 20 > count(merge__threshold=0.6) > count(merge__threshold=1.0) == 1


def test_a_functions_arguments_are_searched_by_name(photo):
    arguments = {"n_segments": 60, "compactness": 20}
    model = make_pipeline(sc.FunctionSegmenter(slic, arguments))
    name = "functionsegmenter__kw_args__n_segments"
    truth = slic(photo, n_segments=12, compactness=20)
    search = GridSearchCV(model, {name: [4, 12, 60]}, cv=2).fit(
        [photo] * 2, [truth] * 2
    )
    assert search.best_score_ == 1
    assert search.best_estimator_.get_params()[name] == 12
    assert model.set_params(**{name: 5})[0].kw_args is not arguments
    assert arguments["n_segments"] == 60
