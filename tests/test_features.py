import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import center_of_mass
from skimage.color import rgb2hsv, rgb2lab
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline

from sklearn_segclass import (
    ColorSegmenter,
    HSVBlockFeatures,
    RegionFeatures,
    RegionPooler,
    Segmentation,
    VectorMedianFilter,
    hue_distance,
    segment,
)
from tests.helpers import images, label_maps, landscape


def naive_hsv_features(image, labels):
    hue, saturation, value = np.moveaxis(rgb2hsv(image), 2, 0)
    vectors = saturation * np.exp(2j * np.pi * hue)
    padded = np.pad(image.max(axis=2).astype(float), 1, "edge")
    dx, dy = padded[1:-1, 2:] - padded[1:-1, :-2], padded[2:, 1:-1] - padded[:-2, 1:-1]
    bins = ((np.degrees(np.arctan2(dy, dx)) + 90) % 180 // 20).astype(int)
    for own in (labels == k for k in range(1, labels.max() + 1)):
        mean, s, v = vectors[own].mean(), 255 * saturation[own], 255 * value[own]
        agreement = 255 * abs(mean) / s.mean() if s.any() else 1
        spread = np.degrees(np.sqrt(2 * max(1 - agreement, 0)))
        histogram = np.bincount(bins[own], (abs(dx) + abs(dy))[own], 9) / own.sum()
        yield mean, [s.mean(), v.mean(), spread, s.std(), v.std(), *histogram]


@given(images(), st.integers(1, 7))
def test_block_features_equal_the_naive_ones(image, size):
    (blocks,) = HSVBlockFeatures(size).transform([image])
    assert blocks.n_regions == np.prod(np.ceil(np.divide(image.shape[:2], size)))
    naive = naive_hsv_features(image, blocks.labels)
    for row, (hue, others) in zip(blocks.features, naive, strict=True):
        assert_allclose(row[1:], others, atol=5e-3)
        assert abs(hue) < 1e-6 or hue_distance(row[0], np.angle(hue, deg=True)) < 1e-3


@given(images())
def test_turning_all_hues_turns_only_the_hue_feature(image):
    before, after = HSVBlockFeatures().transform([image, np.roll(image, 1, axis=2)])
    assert_allclose(after.features[:, 1:], before.features[:, 1:], atol=5e-3)
    has_hue = (before.features[:, 1] > 0) & (before.features[:, 3] < 80)
    assert_allclose(
        hue_distance(before.features[:, 0] + 120, after.features[:, 0])[has_hue],
        0,
        atol=1e-3,
    )


def test_near_greys_hardly_move_the_hue():
    image = np.full((6, 6, 3), (128, 128, 129), np.uint8)
    image[:2] = (200, 0, 0)
    assert hue_distance(HSVBlockFeatures().transform([image])[0].features[0, 0], 0) < 2


def described(regions, **parameters):
    (regions,) = RegionFeatures(**parameters).transform([regions])
    return pd.DataFrame(regions.features, columns=regions.feature_names)


@given(label_maps(largest=30))
def test_region_features_measure_what_they_name(labels):
    image = np.random.default_rng(0).integers(0, 256, (*labels.shape, 3), np.uint8)
    regions = Segmentation(image, labels)
    table, labels = described(regions), regions.labels
    assert np.isfinite(table.to_numpy()).all()
    for k, row in table.iterrows():
        own = labels == k + 1
        center = (np.array(center_of_mass(own)) + 0.5) / labels.shape
        assert_allclose(row[["position_y", "position_x"]], center, atol=1e-5)
        assert row["shape_area"] == pytest.approx(np.log(own.mean()), abs=1e-5)
        assert_allclose(
            row.filter(like="color_lab"), rgb2lab(image)[own].mean(axis=0), atol=0.01
        )


def test_feature_names_are_distinct_and_position_switches_off(photo):
    regions = Segmentation(photo, segment(photo, 12))
    table = described(regions)
    assert table.columns.is_unique
    groups = {name.partition("_")[0] for name in table}
    assert groups == {"color", "texture", "shape", "position", "context"}
    rest = table.loc[:, ~table.columns.str.startswith("position")]
    pd.testing.assert_frame_equal(described(regions, position=False), rest)


def test_exposure_can_be_normalised(photo):
    labels = segment(photo, 5)
    bright, dark = (
        described(Segmentation(image, labels), normalize_exposure=True)["color_lab_l"]
        for image in (photo, photo // 2)
    )
    assert_allclose(dark, bright, atol=1.5)


def test_the_pooler_weights_by_area():
    regions = Segmentation(np.zeros((1, 4)), [[1, 1, 1, 2]]).with_features(
        [[0.0], [4.0]], ["size"]
    )
    pooler = RegionPooler().set_output(transform="pandas")
    row = pooler.fit_transform([regions]).iloc[0]
    assert row.to_dict() == pytest.approx({"mean_size": 1, "std_size": 3**0.5})


def test_whole_images_can_be_classified():
    days = [landscape(seed)[0] for seed in range(20)]
    batch, y = (
        days + [image[..., ::-1] for image in days],
        np.repeat(["day", "odd"], 20),
    )
    model = make_pipeline(
        ColorSegmenter(), RegionPooler(), RandomForestClassifier(random_state=0)
    )
    assert_array_equal(model.fit(batch[::2], y[::2]).predict(batch[1::2]), y[1::2])


def test_the_pooler_embeds_angles_and_refuses_other_features():
    regions = Segmentation(np.zeros((1, 2)), [[1, 2]])
    hues = regions.with_features([[300.0], [60.0]], ["hue"], circular_features=[0])
    pooler = RegionPooler().fit([hues])
    assert_allclose(pooler.transform([hues]), [[0.5, 0, 0, 0.75**0.5]], atol=1e-12)
    with pytest.raises(ValueError, match="other features than in fit"):
        pooler.transform([regions.with_features([[1.0], [2.0]], ["size"])])


def test_a_pixel_that_ties_with_the_vector_median_stays():
    stripes = np.tile(99 * np.eye(3, dtype=np.uint8), (4, 3, 1))  # red, green, blue
    assert_array_equal(VectorMedianFilter().transform([stripes])[0].image, stripes)
