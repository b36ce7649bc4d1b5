"""The features of regions as tables, through transformers, and on polygons."""

import json

import numpy as np
import pandas as pd
import pyogrio
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import sklearn_segclass as sc
from sklearn_segclass.features import _band_statistics
from sklearn_segclass.io import Source
from tests.test_band_segmenter import FIELDS, scene, with_holes
from tests.test_command_maps import features, write

SCENES = [scene(seed=0), scene(seed=1)]


def described(*steps):
    return make_pipeline(sc.BandRegionMerger(6), sc.RegionFeatures(), *steps)


def test_a_table_has_a_row_for_each_region():
    model = described(sc.RegionTable())
    rows = model.fit_transform(SCENES)
    images = pd.Series(SCENES, ["may", "june"])
    table = model.set_output(transform="pandas").fit_transform(images)
    assert_array_equal(table, rows)
    assert table.index.names == ["image", "region"]
    assert list(table) == model.get_feature_names_out().tolist()
    record = model[:-1].transform(SCENES)[1]
    pd.testing.assert_frame_equal(table.loc["june"], record.to_frame())


def test_a_time_series_has_rows_for_each_frame_or_one_pooled():
    series, first = np.stack(SCENES), sc.BandRegionMerger(6, axes="TYXC")
    model = make_pipeline(first, sc.RegionTable()).set_output(transform="pandas")
    assert model.fit_transform([series]).index[-1] == (0, 1, 6)
    pooled = make_pipeline(first, sc.RegionPooler()).fit_transform([series])
    frames = make_pipeline(sc.BandRegionMerger(6), sc.RegionPooler())
    assert_allclose(pooled, [frames.fit_transform(SCENES).mean(axis=0)])


def test_a_transformer_is_fitted_on_the_rows_of_all_images():
    inner = make_pipeline(StandardScaler(), PCA(3))
    found = described(sc.RegionTransformer(inner), sc.RegionTable()).fit(SCENES)
    rows = described(sc.RegionTable()).fit_transform(SCENES)
    assert_allclose(found.transform(SCENES), inner.fit_transform(rows), atol=1e-9)
    assert found.get_feature_names_out().tolist() == ["pca0", "pca1", "pca2"]
    assert found.transform([SCENES[0] * np.nan]).shape == (0, 3)


def test_columns_are_chosen_by_name_for_a_labeler():
    chosen = make_column_transformer((StandardScaler(), ["band_1_mean"]))
    model = described(sc.RegionTransformer(chosen), sc.SegmentLabeler())
    is_bright = (scene(noise=0)[..., 0] > 0.5).astype(int)
    assert model.fit(SCENES[:1], [is_bright]).score(SCENES[:1], [is_bright]) == 1
    assert model[-1].region_features_ == ["standardscaler__band_1_mean"]


def test_a_transformer_without_names_and_other_features():
    records = described().fit_transform(SCENES)
    step = sc.RegionTransformer(FunctionTransformer(lambda x: np.array(x)[:, :2]))
    assert step.fit_transform(records)[0].feature_names == ("feature_0", "feature_1")
    with pytest.raises(ValueError, match="other features than in fit"):
        step.transform([scene(4)])


def test_moments_by_windows(monkeypatch):
    monkeypatch.setattr(_band_statistics, "_VALUES_AT_ONCE", 999)
    image, fields = with_holes()
    found = _band_statistics.band_moments(Source.of(image + 1e6), FIELDS)
    values = image[..., 3], fields, range(1, 7)
    assert_allclose(found["band_4_mean"] - 1e6, ndimage.mean(*values), atol=1e-8)
    assert_allclose(found["band_4_std"], ndimage.standard_deviation(*values))


def test_polygons_carry_the_features(tmp_path):
    (record,) = described().fit_transform([write(tmp_path / "a.tif", SCENES[0])])
    extra = pd.DataFrame({"crop": list("abcdef"), "yield": [1, 2, 3, 4, 5, np.nan]})
    sc.write_polygons(record, tmp_path / "a.geojson", extra)
    sc.write_polygons(record, tmp_path / "a.gpkg", extra)
    table = pd.DataFrame(x["properties"] for x in features(tmp_path / "a.geojson"))
    assert_array_equal(table[list(record.feature_names)], record.features)
    assert_allclose(table["area"], 35 * 30 * 100, rtol=0.01)
    assert table["crop"].tolist() == list("abcdef")
    json.loads((tmp_path / "a.geojson").read_text(), parse_constant=pytest.fail)
    meta, _, _, columns = pyogrio.raw.read(tmp_path / "a.gpkg")
    assert meta["crs"] == "EPSG:32633"
    assert_array_equal(
        dict(zip(meta["fields"], columns, strict=True))["yield"], extra["yield"]
    )


def test_mistakes_in_writing_polygons(tmp_path):
    record = sc.Segmentation(SCENES[0], FIELDS)
    with pytest.raises(ValueError, match="must end in"):
        sc.write_polygons(record, tmp_path / "a.shp")
    with pytest.raises(ValueError, match="there are 6 regions"):
        sc.write_polygons(record, tmp_path / "a.geojson", {"class": [1, 2]})
    with pytest.raises(TypeError, match="Segmentation"):
        sc.write_polygons(FIELDS, tmp_path / "a.geojson")
    assert not list(tmp_path.iterdir())
