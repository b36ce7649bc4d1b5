"""What one step leaves for the next, and images that a call does not expect."""

import pickle

import numpy as np
import pytest
import xarray
from numpy.testing import assert_allclose, assert_array_equal
from skimage.data import coffee
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sklearn_segclass as sc

PHOTO = coffee()[::8, ::8]


@pytest.mark.parametrize("cache", [None, sc.Cache()])
def test_regions_of_three_bands_are_described_by_those(cache):
    steps = sc.BandRegionMerger(9, cache=cache), sc.SpeckMerger(2, cache=cache)
    (regions,) = make_pipeline(*steps).fit_transform([PHOTO])
    features = sc.RegionFeatures(cache=cache)
    (found,) = features.transform([pickle.loads(pickle.dumps(regions))])
    means = [PHOTO[regions.labels == k, 0].mean() for k in range(1, 10)]
    assert_allclose(found.to_frame()["band_1_mean"], means)
    assert features.fit([regions]).kind_ == "bands"
    assert features.fit([sc.Segmentation(PHOTO, regions.labels)]).kind_ == "photo"


def test_a_bare_scaler_is_told_where_it_belongs():
    with pytest.raises(TypeError, match="RegionTransformer"):
        make_pipeline(sc.BandRegionMerger(9), StandardScaler()).fit([PHOTO])


@pytest.mark.parametrize("stated", [{"axes": "ZYX"}, {"pixel_size": (2, 1, 1)}])
def test_one_stack_is_no_batch_of_planes(stated):
    with pytest.raises(ValueError, match="For a single one"):
        sc.ObjectSegmenter(**stated).predict(np.zeros((6, 20, 20)))


def test_one_line_calls_on_a_series():
    film = xarray.DataArray([PHOTO, PHOTO[::-1]], dims=["t", "y", "x", "c"])
    assert_array_equal(sc.segment(film, 5)[1], sc.segment(PHOTO[::-1], 5))
    with pytest.raises(ValueError, match="only flat images"):
        sc.cut_out(film, box=(5, 5, 20, 20))


def test_one_scene_is_no_batch_of_narrow_images():
    with pytest.raises(ValueError, match="For a single one"):
        sc.make_band_segmenter().predict(np.zeros((20, 20, 6)))
