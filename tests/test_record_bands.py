"""Records of any bands, with missing data, and with objects on a background."""

import pickle

import numpy as np
import pytest
import tifffile
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from skimage.measure import label, regionprops_table

import sklearn_segclass as sc
from sklearn_segclass.image import MergeTree
from sklearn_segclass.io import Reading, Source
from tests.helpers import label_maps, same_partition


@pytest.fixture
def scene():
    """Six bands, of which the upper left corner holds no data."""
    values = np.random.default_rng(0).random((8, 12, 6), np.float32) + np.arange(6)
    values[:2, :3] = np.nan
    return values


def column(record, name):
    return record.features[:, record.feature_names.index(name)]


def test_a_scene_is_labelled_and_measured_without_colour(scene):
    halves = np.indices((8, 12))[1] // 6
    record = sc.Segmentation(scene, halves)
    assert_array_equal(record.bands, scene)
    assert_array_equal(record.labels, np.where(np.isnan(scene[..., 0]), 0, halves + 1))
    assert record.areas.tolist() == [42, 48]
    (record,) = sc.RegionFeatures().fit_transform([record])
    for name, function in (
        ("mean", np.nanmean),
        ("std", np.nanstd),
        ("max", np.nanmax),
    ):
        expected = [function(part) for part in np.hsplit(scene[..., 4], 2)]
        assert_allclose(column(record, f"band_5_{name}"), expected)


def test_only_colour_is_refused(scene):
    for image, message in ((scene, "6 channels"), (scene[..., :3], "NaN in 6 of 96")):
        for record in (
            sc.Segmentation(image),
            sc.Rescale(24).fit_transform([image])[0],
        ):
            assert not record.has_color
            with pytest.raises(ValueError, match=message):
                sc.ColorBinSegmenter().transform([record])


def test_a_record_keeps_its_array_and_notices_another_file(scene, tmp_path):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, scene, photometric="minisblack", planarconfig="contig")
    of_array, of_file = sc.Segmentation(scene), sc.Segmentation(path)
    assert len(pickle.dumps(of_file)) < scene.nbytes / 2
    before = scene.copy()
    scene[:] = 0
    tifffile.imwrite(path, scene, photometric="minisblack", planarconfig="contig")
    assert_array_equal(of_array.bands, before)
    with pytest.raises(ValueError, match="read-only"):
        of_array.bands[0] = 1
    for record, name in (
        (of_file, "bands"),
        (of_file, "labels"),
        (of_file, "working_source"),
        (of_array, "working_source"),
    ):
        with pytest.raises(ValueError, match="has changed"):
            getattr(record, name)


def test_a_record_of_a_huge_image_reads_nothing():
    huge = np.broadcast_to(np.uint8(0), (200_000, 200_000))
    (record,) = sc.Rescale(10**12).transform([huge])
    assert record.working_source is record.source
    with pytest.raises(ValueError, match="past the limit"):
        sc.Rescale().transform([huge])


def test_shrinking_keeps_bands_gaps_and_the_pixel_size(scene):
    (record,) = sc.Rescale(24, pixel_size=0.5).fit_transform([scene])
    with record.working_source.open() as image:
        samples = image.read()
        assert image.pixel_size == (1, 1, "µm")
    assert record.pixel_size == (0.5, 0.5, "µm")
    assert np.argwhere(samples.missing).tolist() == [[0, 0]]
    assert_allclose(samples.bands[0, 1], scene[:2, 3].mean(axis=0))
    assert_allclose(samples.bands[3, 5], scene[6:, 10:].mean(axis=(0, 1)))
    assert_array_equal(record.labels, ~np.isnan(scene[..., 0]))


def test_a_shrunk_micrograph_keeps_its_own_values():
    (record,) = sc.Rescale(4).fit_transform([np.full((4, 4), 3000, np.uint16)])
    assert record.working_source.read().bands.tolist() == [[[3000]] * 2] * 2


def test_a_filter_takes_the_place_of_the_source_and_keeps_its_gaps(scene):
    source = Source.of(scene[..., :3], reading=Reading(fills_missing=True))
    (record,) = sc.VectorMedianFilter().transform([source])
    samples = record.working_source.read()
    assert_array_equal(samples.bands, record.image)
    assert_array_equal(samples.missing, np.isnan(scene[..., 0]))
    assert record.labels.all()  # whoever asked for white blanks them afterwards


@given(label_maps())
def test_objects_equal_regions_without_their_first(values):
    values[0, 0] = 1
    image = np.random.default_rng(0).integers(0, 256, (*values.shape, 3), np.uint8)
    regions = sc.Segmentation(image, values)
    objects = regions.with_objects((values - 1) * 7)
    assert_array_equal(objects.labels, regions.labels - 1)
    assert_array_equal(objects.areas, regions.areas[1:])
    assert_array_equal(objects.adjacency.toarray(), regions.adjacency.toarray()[1:, 1:])
    parts = objects.components().labels
    assert same_partition(parts, label(values - 1, connectivity=1))
    assert_array_equal(parts == 0, values == 1)
    joined = objects.with_groups(np.ones(objects.n_regions, int))
    for record in (joined, joined.detached(), joined.with_image(image // 2)):
        assert record.has_outside
        assert_array_equal(record.labels, values > 1)
    (blocks,) = sc.HSVBlockFeatures(99).transform([objects])
    assert_array_equal(blocks.labels, values > 1)
    value = image.max(axis=2)[values > 1]
    assert_allclose(column(blocks, "value_mean"), [value.mean()] if len(value) else [])


def test_objects_can_be_described_as_in_a_photo(photo):
    values = np.indices(photo.shape[:2])[1] // 50
    regions = sc.Segmentation(photo, values)
    step = sc.RegionFeatures(kind="photo")
    both = step.transform([regions, regions.with_objects(values)])
    assert_array_equal(both[1].features, both[0].features[1:])


def test_objects_of_a_shrunk_photo_come_back_at_full_size():
    disc = np.hypot(*np.indices((200, 200)) - 99.5) < 60
    (small,) = sc.Rescale(50 * 50).transform([disc * np.uint8(200)])
    objects = small.with_objects(small.image[..., 0] > 100)
    assert np.count_nonzero(objects.labels != disc) < 20


@pytest.mark.parametrize("numbers", [[[0, -1]], [[0.5, 1]], [[1, 2, 3]]])
def test_what_numbers_no_objects_is_refused(numbers):
    with pytest.raises(ValueError, match=r"must hold|has shape|continuous"):
        sc.Segmentation([[0, 0]]).with_objects(numbers)


def test_a_tree_of_objects_leaves_the_outside():
    objects = sc.Segmentation([[0] * 3]).with_objects([[0, 1, 2]])
    merged = objects.with_tree(MergeTree([[0, 1]], [0.5]), 1)
    assert merged.labels.tolist() == [[0, 1, 1]]
    assert merged.boundary_strength().tolist() == [[np.inf, 0.5, 0]]


@pytest.mark.parametrize(
    "cls", [sc.SpeckMerger, sc.FisherRegionMerger, sc.LearnedRegionMerger]
)
def test_the_mergers_refuse_objects(cls):
    with pytest.raises(ValueError, match="objects on a background"):
        cls().transform([sc.Segmentation([[0, 9]]).with_objects([[0, 1]])])


def test_sizes_and_shapes_equal_scikit_images():
    y, x = np.indices((60, 90))
    numbers = (np.hypot((y - 30) / 9, (x - y + 5) / 20) < 1) + 2 * (x > 80)
    objects = sc.Segmentation(np.zeros(y.shape)).with_objects(numbers)
    (record,) = sc.RegionFeatures().transform([objects])
    table = regionprops_table(numbers, properties=["area", "axis_major_length"])
    assert_allclose(np.exp(column(record, "size_area")), table["area"])
    found = np.exp(column(record, "size_major_axis"))
    assert_allclose(found, table["axis_major_length"], rtol=1e-3)
    compactness = np.exp(column(record, "shape_compactness"))
    assert compactness[1] == pytest.approx(16 * 540 / 138**2)


def test_sizes_are_in_the_pixels_of_the_fit():
    def square(side, pixel_size):
        source = Source.of(
            np.zeros((side, side)), reading=Reading(pixel_size=pixel_size)
        )
        return sc.Segmentation(source).with_objects(np.ones((side, side), int))

    step = sc.RegionFeatures().fit([square(4, 1.0)])
    first, finer = step.transform([square(4, 1.0), square(8, "500 nm")])
    assert_allclose(finer.features, first.features, atol=1e-9)


def test_pooling_counts_only_the_objects():
    image = sc.Segmentation(np.uint16([[9000, 10, 40, 40]]))
    records = [image.with_objects([[0, 1, 2, 2]]), image.with_objects([[0] * 4])]
    pooler = sc.RegionPooler().fit(records)
    some, none = pooler.transform(records)
    assert pooler.get_feature_names_out()[0] == "mean_band_1_mean"
    assert some[0] == pytest.approx(30) and np.isnan(none).all()
    clusters = sc.RegionClusterer(sc.L1KMeans(1)).predict(records)
    assert [labels.tolist() for labels in clusters] == [[[0, 1, 1, 1]], [[0] * 4]]


def test_the_bands_are_measurements_and_the_image_is_what_is_shown(tmp_path):
    values = np.arange(64, dtype=np.uint8).reshape(8, 8)
    tifffile.imwrite(path := tmp_path / "a.tif", values, photometric="miniswhite")
    record = sc.Segmentation(path)
    assert_array_equal(record.bands[..., 0], values)
    assert_array_equal(record.image[..., 0], 255 - values)
    small = record.shrunk((4, 4)).with_labels(np.indices((4, 4))[0] // 2)
    assert (small.bands[0, 1, 0], small.image[0, 1, 0]) == (6, 249)
    assert_array_equal(small.labels[:, 0], [1] * 4 + [2] * 4)


def test_a_transparent_photo_is_white_behind_and_has_no_gaps(photo):
    alpha = np.where(np.indices(photo.shape[:2])[1] < 20, 0, 255).astype(np.uint8)
    image = Image.fromarray(np.dstack([photo, alpha]))
    (record,) = sc.Rescale(2400).transform([image])
    assert (record.image[:, :10] == 255).all() and not record.has_outside
    assert_array_equal(record.working_source.read().missing, alpha[::2, ::2] == 0)
