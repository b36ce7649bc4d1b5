"""A dab on a few cells sorts all cells into kinds."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from skimage.measure import label
from sklearn.pipeline import make_pipeline

import sklearn_segclass as sc
from sklearn_segclass.segmentation import Segmenter

STEP = 40
KINDS = {
    "plain": {"radius": 7, "stretch": 1, "marker": 2000},
    "large": {"radius": 11, "stretch": 1, "marker": 2000},
    "long": {"radius": 7, "stretch": 1.7, "marker": 2000},
    "bright": {"radius": 7, "stretch": 1, "marker": 4000},
}


def cells(seed, kinds, n_cells=24, light=1):
    """Return a record of cells in five 16-bit bands, and the mask of their kinds."""
    rng = np.random.default_rng(seed)
    shape = 4 * STEP, 6 * STEP
    numbers, truth = np.zeros(shape, int), np.full(shape, -1)
    image, (y, x) = np.full((*shape, 5), 300.0), np.indices(shape)
    for i in range(n_cells):
        radius, stretch, marker = KINDS[kinds[i % len(kinds)]].values()
        radius, stretch = rng.uniform(0.92, 1.08, 2) * (radius, stretch)
        center = complex(*divmod(i, 6)) * STEP + STEP / 2 * (1 + 1j)
        turned = (y + 1j * x - center) * np.exp(1j * rng.uniform(0, np.pi))
        cell = np.hypot(turned.real / stretch, turned.imag * stretch) < radius
        numbers[cell], truth[cell] = i + 1, i % len(kinds)
        image[cell] = rng.uniform(0.85, 1.15, 5) * (5000, 900, 20000, marker, 1500)
    counts = rng.poisson(light * image).astype("u2")
    return sc.Segmentation(counts).with_objects(numbers), truth


def dabs(record, truth, n_cells):
    """Mark three by three pixels in each of the first cells."""
    y, x = np.indices(truth.shape) % STEP - STEP // 2
    is_dab = (abs(y) < 2) & (abs(x) < 2) & (record.labels <= n_cells)
    return np.where(is_dab, truth, -1)


def sorter():
    return make_pipeline(sc.RegionFeatures(), sc.SegmentLabeler())


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("others", [["large"], ["long"], ["bright"], [*KINDS][1:]])
def test_three_dabs_of_a_kind_sort_the_cells_of_other_images(others, seed):
    kinds = ["plain", *others]
    record, truth = cells(seed, kinds)
    empty, nothing = cells(7, kinds, 0)
    marks = dabs(record, truth, 3 * len(kinds))
    model = sorter().fit([empty, record], [nothing, marks])
    new, expected = cells(seed + 10, kinds)
    found, blank = model.predict([new, empty])
    assert_array_equal(found, expected)
    assert_array_equal(blank, nothing)


@pytest.fixture(scope="module")
def by_marker():
    record, truth = cells(0, ["plain", "bright"])
    return sorter().fit([record], [dabs(record, truth, 6)])


@pytest.mark.parametrize("kinds", [["plain", "bright"], ["plain"]])
@pytest.mark.parametrize("gain", [1, 0.4, 2.5, 16, (1, 3, 0.5, 2, 1)])
def test_kinds_hold_at_another_gain_and_offset(by_marker, kinds, gain):
    record, truth = cells(1, kinds)
    changed = sc.Segmentation(record.bands * np.float32(gain) + 700)
    assert_array_equal(by_marker.predict([changed.with_objects(record)])[0], truth)


@pytest.mark.parametrize("light", [0.4, 2.5])
def test_kinds_hold_in_other_light(by_marker, light):
    record, truth = cells(1, ["plain", "bright"], light=light)
    assert_array_equal(by_marker.predict([record])[0], truth)


def test_absolute_and_calibrated_values_are_kept(tmp_path):
    record, _ = cells(0, ["plain"])
    doubled = sc.Segmentation(2 * record.bands).with_objects(record)
    reflectances = sc.Segmentation(record.bands / 1e4).with_objects(record)
    for step, gain in [
        (sc.RegionFeatures().fit([record]), 1),
        (sc.RegionFeatures(exposure="absolute").fit([record]), 2),
        (sc.RegionFeatures().fit([reflectances]), 2),
    ]:
        sc.save_model(step, tmp_path / "m")
        (found,) = sc.load_model(tmp_path / "m").transform([doubled])
        mean = record.bands[record.labels == 1, 0].mean()
        assert found.features[0, 0] == pytest.approx(gain * mean)


def test_a_step_that_finds_objects_feeds_the_sorter_from_files(tmp_path):
    class Bright(Segmenter):
        works_on_color = False

        def transform_one(self, record):
            return record.with_objects(label(record.bands[..., 0] > 2000))

    kinds, paths, masks = np.array(["plain", "bright", "-1"]), [], []
    for seed in range(3):
        record, truth = cells(seed, kinds[:2], 24 * (seed > 0))
        paths.append(tmp_path / f"{seed}.npy")
        np.save(paths[-1], record.bands)
        masks.append(kinds[truth])
    model = make_pipeline(Bright(), *sorter()).fit(paths[:2], masks[:2])
    for found, expected in zip(model.predict(paths), masks, strict=True):
        assert_array_equal(found, expected)
    assert model.score(paths, masks) == 1


def test_the_outside_has_no_class_and_no_score(tmp_path):
    record, truth = cells(0, ["plain", "large"])
    mask = np.where(truth < 0, 255, truth).astype(np.uint8)
    model = sorter().set_params(
        segmentlabeler__ignore_label=255,
        segmentlabeler__classifier=sc.NeuralSegmentClassifier(),
    )
    sc.save_model(model.fit([record], [mask]), tmp_path / "m")
    assert (tmp_path / "m").stat().st_size < 10**6  # it needs no backbone
    model = sc.load_model(tmp_path / "m")
    assert_array_equal(model.predict([record])[0], mask)
    (shares,) = model.predict_proba([record])
    assert shares.dtype == np.float32
    assert_array_equal(shares.sum(axis=2).round(3), truth >= 0)
    codes = model[-1].predict_codes(model[0].transform([record])[0])
    assert_array_equal(codes, np.where(truth < 0, 2, truth))


def test_a_background_that_grazes_a_cell_is_no_kind():
    record, truth = cells(0, ["plain", "large"])
    mask = np.roll(truth + 1, 1, axis=1)
    assert sorter().fit([record], [mask]).classes_.tolist() == [1, 2]
    with pytest.raises(ValueError, match="lies in a region"):
        sorter().fit([record], [np.where(truth < 0, 0, -1)])


def test_another_number_of_bands_is_refused():
    record, truth = cells(0, ["plain", "large"])
    more = sc.Segmentation(np.ones((*truth.shape, 6))).with_objects(record.labels)
    with pytest.raises(
        ValueError, match="has 6 bands, but the first image in fit has 5"
    ):
        sorter().fit([record], [truth]).predict([more])
