"""Regions from any bands: what they are, how they are asked for, and by tiles."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from skimage import measure
from sklearn.model_selection import GridSearchCV

import sklearn_segclass as sc
from sklearn_segclass._core import spool
from sklearn_segclass.io import Source
from sklearn_segclass.segmentation import _band_graph, _band_merger, _band_tree
from tests.helpers import refines, same_partition

FIELDS = np.kron(np.arange(1, 7).reshape(2, 3), np.ones((35, 30), int))


def scene(n_bands=6, noise=0.02, seed=0):
    rng = np.random.default_rng(seed)
    spectra = np.column_stack([rng.permutation(7) / 6 for _ in range(n_bands)])
    return spectra[FIELDS] + rng.normal(0, noise, (*FIELDS.shape, n_bands))


def terrain(height=200, width=260):
    noise = np.random.default_rng(0).normal(size=(2, height, width, 4))
    return ndimage.gaussian_filter(noise[0], (5, 5, 0)) + 0.01 * noise[1]


def regions(image, **settings):
    return sc.BandRegionMerger(**settings).predict([image])[0]


def are_connected(labels):
    return measure.label(labels, connectivity=1).max() == labels.max()


@pytest.mark.parametrize("n_bands", [1, 2, 3, 6, 13, 200])
def test_fields_are_found_to_the_pixel(n_bands):
    assert same_partition(regions(scene(n_bands, 0.01), n_regions=6), FIELDS)


@pytest.mark.parametrize(
    "change",
    [
        lambda x: (1000 + 8000 * x).astype(np.uint16),
        lambda x: (2**40 + 1000 * x).astype(np.int64),
        lambda x: x.astype(np.float16),
        lambda x: x * [1e-200, 1, -1, 1e200, 5, 1e-3],
        lambda x: np.dstack([x, np.full(x.shape[:2], 7.0)]),
        lambda x: np.dstack([x, np.random.default_rng(0).normal(size=(70, 90, 20))]),
    ],
)
def test_units_types_and_empty_bands_do_not_matter(change):
    assert same_partition(regions(change(scene()), n_regions=6), FIELDS)


def test_hot_pixels_do_not_hide_the_rest():
    image = scene()
    image[10, 10], image[50, 70, 2] = 1e30, -9999
    labels = regions(image, n_regions=6, min_size=20)
    assert same_partition(labels, FIELDS)


def test_each_of_many_bands_may_show_a_thing_of_its_own():
    image = np.random.default_rng(0).normal(0, 0.02, (60, 80, 12))
    things = np.kron(np.arange(12).reshape(3, 4), np.pad(np.ones((10, 10), int), 5))
    image += things[..., None] == np.arange(1, 13)
    assert same_partition(regions(image, n_regions=12), things)


@pytest.mark.hypothesis
@given(st.data(), array_shapes(min_dims=2, max_dims=2, max_side=70))
def test_the_count_is_exact_and_regions_are_connected(data, shape):
    values = st.sampled_from([0.0, 1.0, 5.0, np.nan])
    image = data.draw(arrays(float, (*shape, 2), elements=values))
    image += data.draw(st.booleans()) * terrain(*shape)[..., :2]
    has_data = np.isfinite(image).all(axis=2)
    n_regions = data.draw(st.integers(1, has_data.size))
    labels = regions(image, n_regions=n_regions)
    n_islands = ndimage.label(has_data)[1]
    assert labels.max() == np.clip(n_regions, n_islands, has_data.sum())
    assert_array_equal(labels > 0, has_data)
    assert are_connected(labels)


def test_the_merges_are_those_of_a_naive_search(monkeypatch):
    monkeypatch.setattr(_band_tree, "_RENEWAL", _band_tree.Renewal(99, 1.0))
    record = sc.Segmentation(terrain(12, 15)).with_blocks(3)
    (merged,) = sc.BandRegionMerger().transform([record])
    labels, graph = _band_graph.leaves_of(record)
    sums = dict(enumerate(graph.sums, 1))

    def cost(a, b):
        p, q = sums[a], sums[b]
        means = [row[1:-1] / row[0] for row in (p, q)]
        spreads = np.sqrt([p[-1] / p[0], q[-1] / q[0]] - np.square(means).sum(axis=1))
        distance = ((means[0] - means[1]) ** 2).sum() + 2 * np.ptp(spreads) ** 2
        codes = np.select([labels == a, labels == b], [1, 3], 10)
        length = sum((abs(np.diff(codes, axis=k)) == 2).sum() for k in (0, 1))
        size = p[0] * q[0] / (p[0] + q[0])
        return distance * (size / length**0.5) ** 1.5 if length else np.inf

    while len(sums) > 1:
        a, b = min(
            ((a, b) for a in sums for b in sums if a < b), key=lambda x: cost(*x)
        )
        sums[a] = sums[a] + sums.pop(b)
        labels[labels == b] = a
        assert same_partition(merged.cut(len(sums)).labels, labels)


def test_levels_are_nested_and_cut_from_one_tree():
    (record,) = sc.BandRegionMerger(200).transform([terrain()])
    assert refines(record.labels, record.cut(20).labels)
    assert_array_equal(record.cut(20).labels, regions(terrain(), n_regions=20))


def test_a_search_builds_each_tree_once(monkeypatch):
    built, merge = [], _band_merger.merge_leaves
    monkeypatch.setattr(
        _band_merger, "merge_leaves", lambda *x: built.append(1) or merge(*x)
    )
    X, grid = [scene(seed=0), scene(seed=1)], {"merge__n_regions": [2, 6, 30]}
    model = sc.make_band_segmenter(cache=sc.Cache())
    search = GridSearchCV(model, grid, cv=2).fit(X, [FIELDS] * 2)
    assert (search.best_params_, len(built)) == ({"merge__n_regions": 6}, 2)


def test_the_default_merges_noise_but_keeps_flat_fields():
    image = np.kron(scene(noise=0), np.ones((2, 2, 1)))
    fields = np.kron(FIELDS, np.ones((2, 2), int))
    assert same_partition(regions(image), fields)
    labels = regions(image + np.random.default_rng(0).normal(0, 0.02, image.shape))
    assert refines(labels, fields)
    assert labels.max() < 20
    assert regions(terrain()).max() > 100


def test_a_scale_in_pixels_or_on_the_ground():
    assert regions(terrain(), scale=20).max() == 200 * 260 / 400
    assert regions(terrain(), scale=3).max() == round(200 * 260 / 9)
    on_the_ground = regions(terrain(), scale="0.6 km", pixel_size="30 m")
    assert_array_equal(on_the_ground, regions(terrain(), scale=20))
    shrunk = sc.Rescale(100 * 130).transform([terrain()])
    assert sc.BandRegionMerger(scale=20).transform(shrunk)[0].n_regions == 130


def test_specks_of_data_do_not_use_up_a_scale():
    image = terrain()
    image[100:] = np.nan
    image[110::4, ::4] = 0
    assert regions(image, scale=20)[:100].max() >= 65


def test_weights_choose_what_counts():
    y, x = np.indices((40, 40))
    image = np.dstack([y < 15, x < 25]) + terrain(40, 40)[..., :2] / 10
    for weights, part in [([1, 0], y < 15), ([1, 9], x < 25), ({1: 0.1}, y < 15)]:
        assert same_partition(regions(image, n_regions=2, weights=weights), part)


def test_min_size_holds():
    labels = regions(terrain(), n_regions=5000, min_size=150)
    assert np.bincount(labels.ravel())[1:].min() >= 150


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_regions": 5, "scale": 3}, "not both"),
        ({"scale": "30"}, "with its unit"),
        ({"scale": "3 parsecs"}, "with its unit"),
        ({"scale": 0}, "positive"),
        ({"scale": "30 m"}, "does not state the size of its pixels"),
        ({"weights": [1, 2]}, "2 weights, but .* has 6 bands"),
        ({"weights": [0] * 6}, "above 0"),
        ({"weights": [-1] * 6}, "Each weight"),
        ({"weights": {"nir": 2}}, "no band named 'nir'"),
    ],
)
def test_mistakes_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        regions(scene(), **settings)


@pytest.mark.hypothesis  # so that it also runs under bounds checks
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_tiles_leave_no_seams(monkeypatch, n_jobs):
    image = terrain()
    image[40:70, 50:120] = np.nan
    mixing = _band_graph.Mixing.learn(
        _band_graph.neighbouring_pixels([sc.read_samples(image)], 999), np.ones(4)
    )
    monkeypatch.setattr(_band_graph.Mixing, "learn", lambda *_: mixing)
    (whole,) = sc.BandRegionMerger(60).transform([image])
    monkeypatch.setattr(_band_graph, "_TILE_SIDE", 70)
    monkeypatch.setattr(spool, "_HELD_BYTES", 0)
    merger = sc.BandRegionMerger(60, n_jobs=n_jobs)
    (tiled,) = merger.transform([image])
    assert same_partition(tiled.base.labels, whole.base.labels)
    assert sc.metrics.covering([whole.labels], [tiled.labels]) > 0.9
    assert are_connected(tiled.labels)
    on_disk, n_regions = merger.predict_by_tiles(Source.of(image))
    assert isinstance(on_disk, spool.Spool)
    assert n_regions == 60
    assert_array_equal(on_disk[slice(0, 200), slice(0, 260)], tiled.labels)


def test_data_that_the_survey_misses(monkeypatch):
    monkeypatch.setattr(_band_graph, "_TILE_SIDE", 300)
    image = np.full((100, 1500, 6), np.nan)
    image[:70, 120:210] = scene() / 1e6
    assert same_partition(regions(image, n_regions=6)[:70, 120:210], FIELDS)


def with_holes():
    image = scene()
    image[:, 40:43, 1] = np.nan
    return image, np.where(np.isnan(image[..., 1]), 0, FIELDS)


@pytest.mark.parametrize(
    "step",
    [
        sc.FisherRegionMerger(),
        sc.SpeckMerger(),
        sc.FunctionSegmenter(),
        sc.FunctionSegmenter(lambda x: np.rint(6 * x[..., 1:3]).astype(int) @ [1, 9]),
    ],
)
def test_other_segmenters_take_bands_and_holes(step):
    image, fields = with_holes()
    labels = step.fit([image]).predict([image])[0]
    assert_array_equal(labels > 0, fields > 0)
    assert refines(labels, fields)
    assert not step.predict([image * np.nan])[0].any()


@pytest.mark.hypothesis
def test_fisher_sees_every_band_and_keeps_islands_apart():
    image, fields = with_holes()
    (record,) = sc.FisherRegionMerger().transform([image])
    assert same_partition(record.labels, measure.label(fields))
    assert are_connected(record.cut(2).labels)
    for band in range(6):
        image = np.zeros((30, 30, 6))
        image[12:, :, band] = 1e-4
        labels = sc.FisherRegionMerger().predict([image])[0]
        assert same_partition(labels, image[..., band] > 0)


def test_regions_cluster_by_their_bands_in_any_units():
    image, fields = with_holes()
    records = sc.BandRegionMerger(40).transform([image * [1e-3, 1e-4, 1, 1, 1e4, 1]])
    clusterer = sc.RegionClusterer(sc.L1KMeans(6, init=sc.VarianceSplitInit()))
    (clustered,) = clusterer.transform(records)
    assert same_partition(clustered.labels, fields)
    expected = ndimage.mean(image[..., 2], clustered.labels, range(1, 7))
    assert_allclose(clustered.to_frame()["band_3_mean"], expected)


def test_regions_below_the_usual_leaves_take_one_pass(monkeypatch):
    calls, real = [], _band_merger.gather_leaves
    monkeypatch.setattr(
        _band_merger, "gather_leaves", lambda *a: calls.append(a) or real(*a)
    )
    (labels,) = sc.BandRegionMerger(400).predict([terrain(128, 128)])
    assert (labels.max(), len(calls)) == (400, 1)
