"""What records and steps hand on, drop and forget."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.cluster import KMeans
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sklearn_segclass as sc
from sklearn_segclass._core.nested import seeded_clone
from sklearn_segclass.grid.geometry import border_lengths
from sklearn_segclass.image import MergeTree, rescue_exposure
from sklearn_segclass.segmentation.learned._merger import _with_working_labels

THREE = sc.Segmentation([[0, 0, 0]], [[1, 2, 3]])
MERGED = THREE.with_tree(MergeTree([[2, 0], [2, 1]], [0, 1]), 2)


def test_merged_regions_are_numbered_by_their_first_leaf():
    assert MERGED.labels.tolist() == [[1, 2, 1]]


@pytest.mark.parametrize("level", [{}, {"n_regions": 1, "threshold": 0.5}])
def test_a_cut_takes_exactly_one_level(level):
    with pytest.raises(ValueError, match="either n_regions or threshold"):
        MERGED.cut(**level)


def test_notes_last_as_long_as_the_working_image():
    noted = THREE.with_notes({"maps": 1})
    assert noted.with_groups([1, 1, 2]).notes == {"maps": 1}
    assert noted.with_image(noted.image + 1).notes == {}
    assert pickle.loads(pickle.dumps(noted)).notes == {}


def test_new_regions_have_no_features():
    described = THREE.with_features(np.ones((3, 1)), ["one"])
    assert described.with_labels([[3, 2, 1]]).features is None


def test_blocks_outlast_a_filter_but_not_a_change_of_size():
    blocks = sc.Segmentation(np.zeros((8, 8))).with_blocks(4)
    assert blocks.with_image(blocks.image + 1).block_size == 4
    assert blocks.with_image(blocks.image[::2, ::2]).block_size is None


def test_components_of_values_beyond_32_bits():
    assert THREE.with_components([[0, 2**32, 2**32]]).labels.tolist() == [[1, 2, 2]]


def test_border_lengths_are_top_bottom_and_sides():
    labels = np.array([[1, 1, 1], [1, 2, 2]])
    assert border_lengths(labels, 2).tolist() == [[3, 1, 3], [0, 2, 1]]


def test_a_nearly_flat_image_is_stretched_at_most_fourfold():
    image = np.uint8([[100, 105]])[..., None].repeat(3, axis=2)
    assert np.ptp(rescue_exposure(image)) == 20


def test_a_table_is_clipped_to_the_range_met_in_fit():
    step = sc.Rescale(image_shape=(1, 3)).fit([[10.0, 15.0, 20.0]])
    (record,) = step.transform([[-50.0, 12.0, 90.0]])
    assert record.image[0, :, 0].tolist() == [0, 51, 255]


def test_a_second_fit_forgets_the_first():
    deep = np.uint16([[0, 1000]])
    for first in ([deep], deep):
        step = sc.Rescale().fit(first).fit([np.uint8([[0, 9]])])
        assert [name for name in vars(step) if name.endswith("_")] == []


@pytest.mark.parametrize("turn", [1, -1])
def test_a_thin_image_shrinks_to_a_line(turn):
    (record,) = sc.Rescale(10).transform([np.zeros((1, 1000)[::turn])])
    assert record.image.shape[:2] == (1, 10)[::turn]


def test_a_function_gets_its_arguments_and_its_own_image():
    def brighter(image, than=0):
        image //= 10
        return image[..., 0] > than

    step = sc.FunctionSegmenter(brighter, {"than": 15})
    (record,) = step.transform([np.uint8([[0, 100, 200]])])
    assert record.labels.tolist() == [[1, 1, 2]]
    assert record.image[0, :, 0].tolist() == [0, 100, 200]


def test_the_palette_is_weighted_by_pixels():
    class ByWeight(ClusterMixin, BaseEstimator):
        def fit(self, X, y=None, sample_weight=None):
            self.labels_ = sample_weight > 1
            return self

    step = sc.ColorSegmenter(clusterer=ByWeight())
    assert step.predict([np.uint8([[0, 0, 120, 250]])])[0].tolist() == [[1, 1, 2, 2]]


def test_a_clusterer_in_a_pipeline_gets_no_more_clusters_than_colours():
    step = sc.ColorSegmenter(clusterer=make_pipeline(StandardScaler(), KMeans(8)))
    assert step.predict([np.uint8([[0, 0, 250]])])[0].tolist() == [[1, 1, 2]]


def test_a_users_own_seed_is_kept():
    nested = make_pipeline(KMeans(random_state=7), KMeans())
    assert [step.random_state for step in seeded_clone(nested, 1)] == [7, 1]


def test_the_merger_stops_at_the_regions_that_there_are():
    assert sc.LearnedRegionMerger(n_regions=9).predict([np.zeros((9, 9))])[0].max() == 1


def test_the_merger_learns_nothing_from_unlabelled_pixels():
    _, (labels,) = _with_working_labels(THREE, np.array([[5, -1, 0]]))
    assert_array_equal(labels > 0, [[True, False, True]])
