import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans, MiniBatchKMeans

from sklearn_segclass import (
    ColorBinSegmenter,
    ColorSegmenter,
    HSVBlockFeatures,
    L1KMeans,
    RegionClusterer,
    Rescale,
    VectorMedianFilter,
    hue_distance,
)
from sklearn_segclass.grid.shrink import shrink_by_area
from tests.helpers import components, images, same_partition, seeds


@given(images(largest=8), st.sampled_from([1, 3, 5]))
def test_a_vector_median_is_the_most_central_pixel_of_its_window(image, size):
    filtered = VectorMedianFilter(size).transform([image])[0].image
    padded = np.pad(image, [(size // 2,) * 2] * 2 + [(0, 0)], "edge")
    windows = sliding_window_view(padded, (size, size, 3)).reshape(-1, size * size, 3)
    for window, pixel in zip(windows, filtered.reshape(-1, 3), strict=True):
        assert (window == pixel).all(axis=1).any()
        assert (
            cdist([pixel], window).sum()
            <= cdist(window, window).sum(axis=1).min() + 0.01
        )


def test_the_vector_median_is_the_same_across_long_rows():
    image = np.random.default_rng(0).integers(0, 256, (4, 1100, 3), np.uint8)
    whole, part = VectorMedianFilter().transform([image, image[:, 500:530]])
    assert (whole.image[:, 501:529] == part.image[:, 1:-1]).all()


@pytest.mark.parametrize(
    ("shape", "working"),
    [((1200, 1600), (480, 640)), ((1600, 1200), (640, 480)), ((30, 40), (30, 40))],
)
def test_rescale_only_shrinks_and_keeps_the_aspect(shape, working):
    (record,) = Rescale().transform([np.zeros(shape, np.uint8)])
    assert (record.image.shape[:2], record.labels.shape) == (working, shape)


@pytest.mark.parametrize(
    "segmenter",
    [
        ColorBinSegmenter(),
        ColorSegmenter(),
        ColorSegmenter(clusterer=KMeans(8)),
        ColorSegmenter(MiniBatchKMeans(20), L1KMeans()),
    ],
)
def test_flat_colours_become_their_components(segmenter):
    mask = np.random.default_rng(0).integers(3, size=(6, 7)).repeat(4, 0).repeat(4, 1)
    (labels,) = segmenter.predict(
        [np.uint8([(255, 0, 0), (0, 200, 0), (9, 9, 90)])[mask]]
    )
    assert same_partition(labels, components(mask))


@pytest.mark.parametrize("clusterer", [L1KMeans(2), KMeans(2)])
def test_reds_on_both_sides_of_zero_share_a_centroid(clusterer):
    stripes = (
        np.uint8([(255, 0, 20), (255, 20, 0), (0, 255, 255)])[None]
        .repeat(6, 0)
        .repeat(6, 1)
    )
    (segments,) = RegionClusterer(clusterer).transform(
        HSVBlockFeatures().transform([stripes])
    )
    labels = segments.labels[0, ::6]
    assert same_partition(labels, [0, 0, 1])
    assert hue_distance(segments.features[labels[0] - 1, 0], 0) < 0.01
    assert_allclose(
        segments.features[labels[0] - 1, 1:],
        segments.base.features[:2, 1:].mean(axis=0),
    )


def test_a_weight_on_position_makes_segments_compact(photo):
    blocks = HSVBlockFeatures(3).transform([photo])
    loose, compact = (
        components(
            RegionClusterer(L1KMeans(8), position_weight=weight).predict(blocks)[0]
        ).max()
        for weight in (0, 1000)
    )
    assert compact < loose / 2


@given(images(), st.integers(1, 14), st.integers(1, 14))
def test_shrinking_averages_areas(image, height, width):
    shape = min(height, len(image)), min(width, image.shape[1])
    fine = image.repeat(shape[0], axis=0).repeat(shape[1], axis=1)
    expected = fine.reshape(shape[0], len(image), shape[1], -1, 3).mean(axis=(1, 3))
    assert_allclose(shrink_by_area(image, shape), expected, atol=0.501)


@given(seeds, st.integers(1, 31), st.integers(1, 40), st.floats(0.2, 2))
def test_colour_bins_follow_their_formula(seed, height, width, bin_size):
    steps = np.random.default_rng(seed).normal(0, 12, (height, width, 3))
    image = (128 + steps.cumsum(axis=1)).clip(0, 255).astype(np.uint8)
    r, g, b = np.moveaxis(image.astype(float), 2, 0)
    brightness = (r + 2 * g + b) / 4
    roughness = abs(np.diff(brightness)).sum() / brightness.size
    side = min(bin_size * np.sqrt(brightness.std() * roughness), brightness.std())
    axes = np.dstack([brightness, 2 * (r - g), 2 * b - r - g]) / max(side, 2) + 0.5
    assume(side < 1.99 or abs(axes - axes.round()).min() > 2e-4)  # clear of rounding
    bins = np.floor(axes).astype(int) @ [2**20, 2**10, 1]
    (labels,) = ColorBinSegmenter(bin_size, local_bin_size=None).predict([image])
    assert same_partition(labels, components(bins - bins.min()))


@given(seeds, st.integers(1, 60), st.integers(1, 60), st.floats(0.5, 4))
def test_local_bins_give_connected_regions_of_like_colour(seed, height, width, size):
    steps = np.random.default_rng(seed).normal(0, 2, (height, width, 3))
    image = (128 + steps.cumsum(axis=1)).clip(0, 255).astype(np.uint8)
    (labels,) = ColorBinSegmenter(local_bin_size=size).predict([image])
    (widest,) = ColorBinSegmenter(local_bin_size=255).predict([image])
    assert same_partition(labels, components(labels))
    assert same_partition(labels, labels * (widest.max() + 1) + widest)


def test_local_bins_keep_a_faint_edge_beside_a_strong_texture():
    rng = np.random.default_rng(0)
    images = []
    for level in range(10, 240, 10):
        image = level + rng.integers(2, size=(120, 120))
        image[:, 60:] += 8
        image[:40] = rng.integers(256, size=(40, 120))
        images.append(image.astype(np.uint8))

    def n_lost(segmenter):
        found = segmenter.predict(images)
        return sum(np.isin(x[50:, :60], x[50:, 60:]).any() for x in found)

    assert n_lost(ColorBinSegmenter()) == 0
    assert n_lost(ColorBinSegmenter(local_bin_size=None)) > len(images) / 2


def test_colour_bins_keep_the_pale_shapes_of_a_drawing_with_black_ones():
    shades = np.full((200, 300), 255, np.uint8)
    shades[20:100, 20:140], shades[120:180, 20:140], shades[20:180, 160:] = 0, 240, 225
    assert same_partition(ColorBinSegmenter().predict([shades])[0], components(shades))
