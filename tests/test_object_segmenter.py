"""Finding objects: as shipped, adapted to masks, by tiles, and in pipelines."""

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import gaussian_filter
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import sklearn_segclass as sc
from sklearn_segclass.features import Backbone
from sklearn_segclass.metrics import object_f1, object_recall
from sklearn_segclass.neural._graph import forward
from sklearn_segclass.objects.learned._flows import follow_flows
from sklearn_segclass.objects.learned._layers import Layers, with_weights
from sklearn_segclass.objects.learned._targets import fields_of


def pairs(seed, shape=(160, 200), radius=10):
    """Return the numbers of discs that touch in pairs, and each pixel's depth."""
    rng, (y, x) = np.random.default_rng(seed), np.indices(shape)
    numbers, depth, pitch = np.zeros(shape, np.int32), np.zeros(shape), 5 * radius
    for top, left in np.ndindex(shape[0] // pitch, shape[1] // pitch):
        turn = np.exp(1j * rng.uniform(0, np.pi))
        for side in (-0.9, 0.9):
            center = (left + 0.5 + 1j * (top + 0.5)) * pitch + side * radius * turn
            own = 1 - np.hypot(y - center.imag, x - center.real) / radius
            numbers[own > depth] = numbers.max() + 1
            depth = np.maximum(depth, own)
    return numbers, depth


def nuclei(seed, shape=(160, 200), radius=10):
    numbers, depth = pairs(seed, shape, radius)
    light = 30 + 300 * gaussian_filter(depth**0.3, 1)
    return np.random.default_rng(seed).poisson(light).astype(np.uint16), numbers


@pytest.mark.parametrize("radius", [4, 10, 45])
def test_touching_nuclei_of_any_size_with_no_training(radius):
    image, numbers = nuclei(0, (15 * radius, 16 * radius), radius)
    found = sc.segment_objects(image)
    assert found.dtype == np.int32
    assert np.unique(found).tolist() == list(range(19))
    assert object_f1(numbers, found, iou_threshold=0.7) == 1


def test_exposure_and_depth_change_nothing():
    image = nuclei(1)[0]
    found = sc.segment_objects(image)
    for other in (image * 16 + 500, image / 4095):
        assert np.mean(sc.segment_objects(other) == found) > 0.999


@pytest.mark.parametrize(
    "kind",
    ["noise", "grainy", "flat", "uneven", "spot", "colour", "steps", "wide steps"],
)
@pytest.mark.parametrize("side", [64, 400])
def test_a_blank_field_has_no_objects(kind, side):
    rng, (y, x) = np.random.default_rng(0), np.indices((side, side)) / side - 0.5
    steps = np.rint(10 + gaussian_filter(rng.normal(0, 4, y.shape), 2))  # as in a JPEG
    image = {
        "noise": rng.poisson(100, y.shape),
        "grainy": gaussian_filter(rng.normal(size=y.shape), 1),
        "flat": np.full(y.shape, 7),
        "uneven": rng.poisson(1000 * (1 - y * y - x * x)),
        "spot": rng.poisson(1000 * np.exp(-3 * (y * y + x * x))),
        "steps": steps.astype(np.uint8),
        "wide steps": steps / 255,
        "colour": rng.integers(256, size=(side, side, 3), dtype=np.uint8),
    }[kind]
    assert not sc.segment_objects(image).any()


def test_a_lone_nucleus_in_a_wide_field():
    image = np.random.default_rng(0).poisson(30, (500, 700))
    y, x = np.indices(image.shape)
    disc = np.hypot(y - 400, x - 90) < 11
    found = sc.segment_objects(image + 200 * gaussian_filter(disc * 1.0, 1))
    assert object_f1(disc, found) == 1


def test_diameter_and_bands_override():
    (small, dots), (large, cells) = nuclei(0, radius=5), nuclei(1, radius=14)
    image = np.dstack([small, large])
    assert object_f1(dots, sc.segment_objects(image, bands=[0])) > 0.98
    assert object_f1(cells, sc.segment_objects(image, 28, bands=[1])) == 1
    assert object_f1(dots, sc.segment_objects(small, diameter=150)) == 0
    with pytest.raises(ValueError, match="diameter"):
        sc.segment_objects(small, diameter=0)


def test_oblong_pixels_and_missing_ones():
    image, numbers = nuclei(2, (300, 200), radius=12)
    image, numbers = image[::3].astype(float), numbers[::3]
    image[:20], numbers[:20] = np.nan, 0
    found = sc.segment_objects(image, pixel_size=(3, 1))
    assert not found[:20].any()
    assert object_f1(numbers, found) > 0.95


@pytest.mark.parametrize(("radius", "tile_size"), [(10, 100), (5, 150), (25, 64)])
def test_each_object_is_counted_once_in_any_tiling(radius, tile_size, tmp_path):
    image, numbers = nuclei(3, (20 * radius, 40 * radius), radius)
    tifffile.imwrite(path := tmp_path / "a.tif", image, tile=(64, 64))
    segmenter = sc.ObjectSegmenter(2 * radius, tile_size=tile_size, n_jobs=2)
    tiles = []
    found, n_objects = segmenter.number_objects(path, tiles.append)
    assert len(tiles) > 3
    assert sum(np.ones(image.shape)[tile].size for tile in tiles) == image.size
    assert n_objects == numbers.max() == len(np.unique(found)) - 1
    whole = sc.segment_objects(image, 2 * radius)
    assert object_f1(whole, found, iou_threshold=0.97) == 1


def textured(seed):
    """Objects that differ from the background in their grain, in one band of five."""
    numbers, depth = pairs(seed)
    rng = np.random.default_rng(seed)
    bands = rng.normal(size=(*numbers.shape, 5))
    bands[..., 3] = rng.normal(0, 0.3 + 3 * depth**0.5)
    bands[..., 0] += 8 * pairs(seed + 50, radius=14)[1] ** 0.3  # which are not wanted
    return bands, numbers


@pytest.fixture(scope="module")
def adapted():
    images, masks = zip(*map(textured, range(3)), strict=True)
    return (
        sc.make_object_segmenter().set_params(segment__n_steps=120).fit(images, masks)
    )


def test_fit_teaches_a_new_kind_of_object(adapted):
    image, numbers = textured(5)
    assert sc.ObjectSegmenter().score([image], [numbers]) < 0.5
    assert adapted.score([image], [numbers]) > 0.85
    assert adapted[-1].diameter_ == pytest.approx(20, abs=1)
    with pytest.raises(ValueError, match="has 4 bands, but the training images have 5"):
        adapted.predict([image[..., :4]])


def test_a_model_file_holds_its_network(adapted, tmp_path):
    for model, image in (adapted, textured(5)[0]), (sc.ObjectSegmenter(), nuclei(0)[0]):
        sc.save_model(model, path := tmp_path / "a.model")
        assert path.stat().st_size > 10**6
        assert_array_equal(
            *(m.predict([image])[0] for m in (model, sc.load_model(path)))
        )


@pytest.mark.parametrize("rest", [0, -1])
def test_objects_that_are_not_marked_are_not_unlearnt(rest):
    images, masks = zip(*map(nuclei, range(2)), strict=True)
    some = [np.where((mask > 0) & (mask % 5 == 0), mask, rest) for mask in masks]
    segmenter = sc.ObjectSegmenter(n_steps=40).fit(images, some)
    assert segmenter.score(*zip(nuclei(4))) > 0.95


def test_a_kind_of_object_can_be_left_out():
    def sample(seed):
        (one, kept), (two, _) = nuclei(seed, (100, 100)), nuclei(seed + 9, (100, 100))
        return np.hstack([one, two // 3 + 20]), np.hstack([kept, 0 * kept])

    images, masks = zip(*map(sample, range(3)), strict=True)
    image, numbers = sample(5)
    assert sc.segment_objects(image)[:, 100:].any()
    (found,) = (
        sc.ObjectSegmenter(partial=False, n_steps=80)
        .fit(images, masks)
        .predict([image])
    )
    assert not found[:, 100:].any()
    assert object_recall(numbers, found) == 1


def test_unlabelled_parts_teach_nothing():
    image, numbers = nuclei(0)
    numbers[:, 100:] = 255
    segmenter = sc.ObjectSegmenter(n_steps=40, partial=False, ignore_label=255)
    assert segmenter.fit([image], [numbers]).score(*zip(nuclei(1))) > 0.95


def test_masks_of_classes_or_of_nothing_are_refused():
    image, numbers = nuclei(0)
    with pytest.raises(ValueError, match="not one marked object"):
        sc.ObjectSegmenter().fit([image], [0 * numbers])
    with pytest.raises(ValueError, match="seems to hold classes"):
        sc.ObjectSegmenter().fit([image], [np.where(numbers > 0, 1 + numbers % 2, 0)])


def test_a_search_goes_by_object_f1():
    images, masks = zip(*map(nuclei, range(2)), strict=True)
    grid = {"segment__diameter": [200, 20], "segment__n_steps": [0]}
    search = GridSearchCV(sc.make_object_segmenter(), grid, cv=2).fit(images, masks)
    assert (search.best_params_["segment__diameter"], search.best_score_) == (20, 1)


def test_a_few_marked_cells_sort_all_into_kinds():
    def sample(seed):
        image, numbers = nuclei(seed)
        kinds = np.where(numbers > 0, (numbers // 2 + seed) % 2, -1)
        marker = np.random.default_rng(seed).poisson(30 + 200 * (kinds == 1))
        return np.dstack([image, marker]).astype(np.uint16), numbers, kinds

    image, numbers, kinds = sample(0)
    steps = sc.ObjectSegmenter(), sc.RegionFeatures(), sc.SegmentLabeler()
    model = make_pipeline(*steps).fit([image], [np.where(numbers <= 8, kinds, -1)])
    assert model[0].network_ == Backbone.load("objects")
    image, numbers, kinds = sample(1)
    (found,) = model.predict([image])
    assert np.mean(found[numbers > 0] == kinds[numbers > 0]) > 0.9
    assert np.mean(found[numbers == 0] == -1) > 0.95


@pytest.mark.hypothesis
@pytest.mark.parametrize("shape", [(1, 1), (3, 70), (60, 59)])
def test_true_fields_lead_back_to_their_objects(shape):
    y, x = np.indices(shape)
    numbers = (y // 20 * 9 + x // 15 + 1) * (x % 15 < 14)
    numbers[(y // 20 == 1) & (x % 15 > 4) & (y % 20 < 12)] = 0  # bent ones
    fields = fields_of(numbers)
    fields[0] -= 0.5
    assert object_f1(numbers, follow_flows(fields).labels, iou_threshold=0.99) == 1


@pytest.mark.hypothesis
def test_fitting_and_zooming_in_odd_sizes():
    image, numbers = nuclei(0, (37, 71), radius=7)
    segmenter = sc.ObjectSegmenter(n_steps=1).fit([image], [numbers])
    assert segmenter.score([image], [numbers]) == 1
    assert segmenter.set_params(diameter=11).score([image], [numbers]) == 1


def test_the_graph_is_the_network_and_has_its_gradients():
    network, rng = Backbone.load("objects"), np.random.default_rng(0)
    nodes, weights = Layers.of(network)
    assert with_weights(network, weights) == network
    image = rng.normal(0, 0.5, (1, 32, 48, 3)).astype(np.float32)
    values, gradients_of = forward(nodes, weights | {"image": image})
    expected = network.run(np.ascontiguousarray(image[0].transpose(2, 0, 1)))["fields"]
    assert_allclose(values["fields"][0].transpose(2, 0, 1), expected, atol=1e-3)

    error = rng.normal(size=values["fields"].shape).astype(np.float32)
    gradients = gradients_of({"fields": error})
    inputs = weights | {"image": image}
    for name in [*list(inputs)[::4], "image"]:
        length = np.linalg.norm(gradients[name])
        step = 1e-3 * gradients[name] / length
        higher, lower = (
            np.sum(
                forward(nodes, inputs | {name: inputs[name] + s})[0]["fields"] * error,
                dtype=float,
            )
            for s in (step, -step)
        )
        assert (higher - lower) / 2e-3 == pytest.approx(length, rel=0.05), name
