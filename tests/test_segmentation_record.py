import pickle
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from sklearn_segclass import (
    FunctionSegmenter,
    Rescale,
    Segmentation,
    make_color_segmenter,
    make_region_segmenter,
)
from sklearn_segclass.grid.enlarge import enlarge_along_edges
from sklearn_segclass.grid.label_maps import find_cracks
from sklearn_segclass.image import MergeTree
from sklearn_segclass.segmentation import Segmenter
from tests.helpers import (
    components,
    is_numbered,
    label_maps,
    refines,
    same_partition,
    save,
)


@given(label_maps())
def test_components_equal_scikit_images(values):
    assert same_partition(FunctionSegmenter().predict([values])[0], components(values))


@given(label_maps())
def test_adjacency_counts_the_boundary_pixels(values):
    regions = Segmentation(np.zeros(values.shape), values * 7 - 7)
    labels = regions.labels - 1
    assert is_numbered(regions.labels) and same_partition(labels, values)
    pairs = Counter()
    for a, b in ((labels[1:], labels[:-1]), (labels[:, 1:], labels[:, :-1])):
        pairs.update(zip(a[a != b], b[a != b], strict=True))
        pairs.update(zip(b[a != b], a[a != b], strict=True))
    assert dict(regions.adjacency.todok().items()) == pairs


@given(label_maps(), st.floats(1, 5))
def test_enlarging_keeps_every_region_whole(values, factor):
    labels, rng = components(values).astype(np.int32), np.random.default_rng(0)
    shape = tuple(round(side * factor) for side in labels.shape)
    small, large = (
        rng.integers(0, 256, (*s, 3), np.uint8) for s in (labels.shape, shape)
    )
    enlarged = enlarge_along_edges(labels.copy(), small, large)
    assert is_numbered(enlarged)
    assert components(enlarged).max() == enlarged.max() == labels.max()


def test_enlarged_boundaries_follow_the_photo():
    y, x = np.mgrid[:800, :800]
    disc = np.hypot(y - 400, x - 390) < 250
    image = np.where(disc[..., None], (220, 40, 40), (30, 60, 200))
    small = Rescale(100 * 100).transform([image])
    (labels,) = FunctionSegmenter(lambda image: image[..., 0] > 125).predict(small)
    assert np.count_nonzero((labels == 2) != disc) < 50  # a staircase has 3,000


@pytest.fixture(scope="module", params=[make_color_segmenter, make_region_segmenter])
def merged(request, photo):
    return request.param().transform([photo])[0]


def test_cuts_are_nested_and_exact(merged):
    finer = merged.base.labels
    for n in (merged.tree.n_leaves, 20, 7, 2, 1):
        labels = merged.cut(n_regions=n).labels
        assert labels.max() == components(labels).max() == n
        assert refines(finer, labels)
        finer = labels
    assert_array_equal(merged.cut(merged.n_regions), merged.labels)


def test_a_count_out_of_range_names_the_range(merged):
    for n in (0, merged.tree.n_leaves + 1):
        with pytest.raises(
            ValueError, match=f"from 1 to {merged.tree.n_leaves} regions"
        ):
            merged.cut(n)
    with pytest.raises(ValueError, match="merge tree"):
        Segmentation([[0]]).cut(1)


def test_boundary_strength_outlines_every_cut(merged):
    for height in np.quantile(merged.tree.heights, [0.3, 0.9], method="lower"):
        labels = merged.cut(threshold=height).labels
        padded = np.pad(labels, (0, 1), "edge")
        outline = (padded[1:, :-1] != labels) | (padded[:-1, 1:] != labels)
        assert_array_equal(merged.boundary_strength() > height, outline)


def test_a_record_of_a_path_keeps_only_the_working_size(tmp_path, photo):
    large = photo.repeat(10, axis=0).repeat(10, axis=1)
    path = save(tmp_path / "large.png", large)
    model = make_region_segmenter().set_params(rescale__max_pixels=5000)
    (regions,) = model.transform([path])
    assert regions.labels.shape == large.shape[:2]
    assert len(pickle.dumps(regions)) < large.nbytes / 20
    save(path, photo)
    with pytest.raises(ValueError, match="has changed"):
        np.asarray(regions)


@pytest.mark.parametrize("is_file", [False, True])
def test_a_changed_source_gives_no_labels(is_file, tmp_path, photo):
    image = photo.copy()
    source = save(tmp_path / "a.png", image) if is_file else image
    model = make_region_segmenter().set_params(rescale__max_pixels=2000)
    (regions,), whole = model.transform([source]), Segmentation(source)
    image[:] = image[::-1]
    save(tmp_path / "a.png", image)
    assert_array_equal(whole.image, photo)
    with pytest.raises(ValueError, match="has changed"):
        np.asarray(regions)


def test_a_record_cannot_be_edited(merged):
    table = np.ones((merged.n_regions, 1))
    described = merged.with_features(table, ["one"])
    table[:] = 2
    for record in (described, pickle.loads(pickle.dumps(described))):
        assert (record.features == 1).all()
        arrays = record.image, record.features, record.base.working_labels, *record.tree
        for array in (*arrays, record.working_labels, record.circular_features):
            with pytest.raises(ValueError, match="read-only"):
                array[...] = 0
            with pytest.raises(ValueError, match="WRITEABLE"):
                array.flags.writeable = True
        with pytest.raises(AttributeError, match="frozen"):
            record.n_regions = 1
        record.labels[:] = 0
        assert_array_equal(record.labels, merged.labels)


@pytest.mark.parametrize(
    ("method", "arguments"),
    [
        ("with_groups", [[1, 2]]),
        ("with_groups", [[0, 1, 2]]),
        ("with_groups", [[1, 3, 3]]),
        ("with_groups", [[1.0, 2.0, 3.0]]),
        ("with_image", [np.zeros((1, 3, 3))]),
        ("with_image", [np.zeros((1, 4, 3), np.uint8)]),
        ("with_labels", [[[1, 2]]]),
        ("with_components", [[[1, 2]]]),
        ("with_blocks", [0]),
        ("with_tree", [MergeTree([[0, 1], [1, 2]], [0, 1]), 1]),
        ("with_tree", [MergeTree([[0, 1], [0, 1]], [0, 1]), 1]),
        ("with_tree", [MergeTree([[0, 1], [0, 3]], [0, 1]), 1]),
        ("with_tree", [MergeTree([[0, 1], [0, 2]], [1, 0]), 1]),
        ("with_tree", [MergeTree([[0, 1], [0, 2]], [0, 1]), 4]),
    ],
)
def test_what_derives_a_record_is_checked(method, arguments):
    with pytest.raises(ValueError, match=r"must|has shape|tree|absorbed"):
        getattr(Segmentation([[0, 0, 0]], [[1, 2, 3]]), method)(*arguments)


def test_a_merger_from_outside_the_package():
    class FromTheLeft(Segmenter):
        def transform_one(self, record):
            merges = [(0, leaf) for leaf in range(1, record.n_regions)]
            return record.with_tree(MergeTree(merges, range(len(merges))), 2)

    (merged,) = FromTheLeft().transform([Segmentation([[0] * 4], [[1, 2, 3, 4]])])
    assert merged.labels.tolist() == [[1, 1, 1, 2]]
    assert merged.cut(3).labels.tolist() == [[1, 1, 2, 3]]
    assert merged.at_most(9).n_regions == 4


@given(label_maps())
def test_cracks_without_repeats_name_the_same_pairs(values):
    labels = values.repeat(3, axis=0).repeat(2, axis=1).astype(np.int32) + 1
    every, fewer = (find_cracks(labels, repeats).regions for repeats in (True, False))
    assert set(map(tuple, every)) == set(map(tuple, fewer))
    assert len(fewer) <= len(every) / 2
