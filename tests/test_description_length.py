import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV

import sklearn_segclass as sc
from sklearn_segclass.metrics import description_length, description_length_scorer
from tests.helpers import landscape

IMAGE, MASK = landscape(0, 48, 80)


def test_it_equals_its_formula():
    bands = (IMAGE - IMAGE.mean(axis=(0, 1))) / IMAGE.std(axis=(0, 1))

    def saving(labels):
        variances = [bands[labels == k].var(axis=0) for k in range(labels.max() + 1)]
        return np.log(1.1 / (np.array(variances)[labels] + 0.1)).mean() / 2

    rows, columns = np.indices(MASK.shape)
    blocks = rows // 6 * 8 + columns // 10
    shares = np.bincount(MASK.ravel()) / MASK.size
    n_pairs = sum(np.count_nonzero(np.diff(MASK, axis=axis)) for axis in (0, 1))
    cost = -0.028 * (shares @ np.log(shares)) ** 3 + 0.006 * n_pairs / MASK.size**0.5
    expected = 2 * cost - saving(MASK) / (saving(blocks) + 0.35)
    assert description_length(IMAGE, MASK, grain=2) == pytest.approx(expected)


def test_noise_is_one_region():
    noise = np.random.default_rng(0).normal(size=(300, 300))
    for labels in (noise > 0, np.indices(noise.shape)[0] // 100):
        assert description_length(noise, labels) > 0


def test_the_true_regions_beat_finer_coarser_and_misplaced_ones():
    pixels = np.arange(MASK.size).reshape(MASK.shape)
    others = [0 * MASK, MASK > 0, MASK + 3 * (pixels % 80 > 40), pixels, MASK[::-1]]
    best = description_length(IMAGE, MASK)
    assert all(best < description_length([IMAGE], [other]) for other in others)


def test_size_units_and_flat_bands_change_nothing():
    expected = description_length(IMAGE, MASK)
    large = [own.repeat(20, axis=0).repeat(20, axis=1) for own in (IMAGE, MASK)]
    assert description_length([large[0]], [large[1]]) == pytest.approx(expected, 5e-3)
    scene = np.dstack([IMAGE * [1e-9, 1, 1e200] - 7e-9, np.full((48, 80, 2), 0.1)])
    assert description_length(scene, MASK) == pytest.approx(expected)


def test_pixels_without_data_are_left_out():
    scene = np.pad(IMAGE * 1.0, ((0, 30), (0, 0), (0, 0)), constant_values=np.nan)
    labels = np.pad(MASK, ((0, 30), (0, 0)), constant_values=9)
    found = description_length([scene, scene * np.nan], [labels] * 2)
    assert found == pytest.approx(description_length(IMAGE, MASK))
    labels[48:] = np.arange(80)
    assert description_length(scene, labels) == found
    with pytest.raises(ValueError, match="Not one pixel holds data"):
        description_length(scene * np.nan, labels)


def test_a_map_of_another_size_is_refused():
    with pytest.raises(ValueError, match="its label map has shape"):
        description_length(IMAGE, MASK[1:])


@pytest.mark.parametrize(("grain", "expected"), [(1, 3), (1000, 1)])
def test_a_search_needs_no_truth(landscapes, grain, expected):
    scores = []
    for cache in (None, sc.Cache()):
        search = GridSearchCV(
            sc.make_region_segmenter(cache=cache),
            {"merge__n_regions": [2, 1, 3]},
            scoring=description_length_scorer.with_grain(grain),
            cv=2,
        ).fit(landscapes[0][:2])
        assert search.best_params_ == {"merge__n_regions": expected}
        scores.append(search.cv_results_["mean_test_score"].tolist())
    assert scores[0] == scores[1]


def test_a_functions_arguments_are_searched_by_the_segmenters_own_score():
    def stripes(image, width):
        return np.indices(image.shape[:2])[1] // width

    image = np.uint8(stripes(IMAGE, 20) * 80)
    grid = {"kw_args__width": [5, 20, 80]}
    search = GridSearchCV(sc.FunctionSegmenter(stripes), grid, cv=2).fit([image] * 2)
    assert search.best_params_ == {"kw_args__width": 20}
    assert search.score(iter([image])) == -description_length(image, image)


def test_a_weight_counts_an_image_so_many_times():
    images = list(np.random.default_rng(0).random((2, 8, 8)))
    maps = [images[0] > 0.5, np.eye(8, dtype=bool)]
    repeated = description_length([images[0], *images], [maps[0], *maps])
    weighted = description_length(images, maps, sample_weight=[2, 1])
    assert weighted == pytest.approx(repeated)


@pytest.mark.parametrize("widths", [(3, 0), (0, 3)])
def test_the_edge_of_the_data_is_no_boundary_on_any_side(widths):
    image = np.random.default_rng(0).random((16, 16))
    labels = 1 + (image > 0.5)
    padded = np.pad(image, widths, constant_values=np.nan)
    found = description_length(padded, np.pad(labels, widths))
    assert found == pytest.approx(description_length(image, labels))
