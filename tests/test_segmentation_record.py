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
from sklearn_segclass.image._enlarge import enlarge_along_edges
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
