import doctest
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from skimage import data
from skimage.segmentation import slic
from sklearn.cluster import KMeans
from sklearn.datasets import load_sample_image
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sklearn_segclass as sc
from tests.helpers import components, landscape, save

GRIDS = {
    sc.make_block_labeler: {"segment__clusterer__init__max_error": [1.0, 0.1]},
    sc.make_color_segmenter: {"merge__threshold": [1e9, 6]},
    sc.make_region_segmenter: {"merge__threshold": [1.0, 0.5]},
    sc.make_scene_labeler: {"merge__n_regions": [1, 30]},
}


@pytest.fixture(params=["arrays", "paths"])
def dataset(request, landscapes, tmp_path):
    if request.param == "arrays":
        return landscapes
    images, masks = landscapes
    return (
        [save(tmp_path / f"{i}.png", image) for i, image in enumerate(images)],
        [str(save(tmp_path / f"mask{i}.png", mask)) for i, mask in enumerate(masks)],
    )


@pytest.mark.parametrize(("factory", "grid"), GRIDS.items())
def test_grid_search_and_cross_val_predict(factory, grid, dataset, landscapes):
    search = GridSearchCV(factory(), grid, cv=3, error_score="raise").fit(*dataset)
    assert search.best_index_ == 1 and search.best_score_ > 0.8
    predicted = cross_val_predict(factory(), *dataset, cv=3)
    assert [p.shape for p in predicted] == [mask.shape for mask in landscapes[1]]


def test_a_search_takes_several_peoples_maps(landscapes):
    images, masks = landscapes
    people = [
        [mask, components(mask), mask // 2][: 1 + i % 3] for i, mask in enumerate(masks)
    ]
    search = GridSearchCV(
        sc.make_region_segmenter(), {"merge__n_regions": [1, 3]}, cv=3
    )
    assert search.fit(images, people).best_params_ == {"merge__n_regions": 3}
    assert [
        p.max() for p in cross_val_predict(search.best_estimator_, images, people, cv=3)
    ] == [3] * 6


SLIC = sc.FunctionSegmenter(slic, {"n_segments": 40})
SCALED = make_pipeline(StandardScaler(), LogisticRegression())


@pytest.mark.parametrize(
    "steps",
    [
        (sc.ColorSegmenter(), sc.FisherRegionMerger(), sc.SegmentLabeler()),
        (sc.HSVBlockFeatures(3), sc.FisherRegionMerger(), sc.SegmentLabeler()),
        (SLIC, sc.FisherRegionMerger()),
        (SLIC, sc.LearnedRegionMerger()),
        (SLIC, sc.RegionFeatures(), sc.SegmentLabeler(SCALED)),
        (
            sc.HSVBlockFeatures(3),
            sc.RegionClusterer(KMeans(6)),
            sc.SegmentLabeler(RandomForestClassifier(10)),
        ),
    ],
)
def test_the_parts_mix(steps, landscapes):
    images, masks = landscapes
    assert (
        make_pipeline(*steps).fit(images[:4], masks[:4]).score(images[4:], masks[4:])
        > 0.8
    )


@pytest.mark.parametrize("factory", GRIDS)
@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (30, 40)])
def test_training_on_a_constant_image(factory, shape):
    image, mask = np.zeros((*shape, 3)), np.ones(shape, int)
    assert_array_equal(factory().fit([image], [mask]).predict([image])[0], mask)


def test_the_one_line_calls_are_the_shipped_models(photo):
    assert_array_equal(sc.segment(photo), sc.load_model("regions").predict([photo])[0])
    assert_array_equal(
        sc.segment(photo), sc.make_region_segmenter().predict([photo])[0]
    )
    assert_array_equal(
        sc.label_scene(photo), sc.load_model("scenes").predict([photo])[0]
    )


def test_changing_a_loaded_model_changes_no_other(photo):
    expected = sc.segment(photo)
    sc.load_model("regions").set_params(merge__n_regions=1)
    assert_array_equal(sc.segment(photo), expected)


def test_label_scene_on_photos_it_never_saw():
    names = np.array(sc.SCENE_CLASSES)
    temple = names[sc.label_scene(load_sample_image("china.jpg"))]
    places = [20, 200, 390, 260], [500, 170, 560, 420]
    assert temple[places].tolist() == ["sky", "urban", "trees", "water"]
    assert names[sc.label_scene(data.astronaut())[120, 225]] == "skin"
    for photo in (data.chelsea(), data.coffee()):
        assert np.mean(names[sc.label_scene(photo)] == "other") > 0.95


@pytest.mark.parametrize("factory", [*GRIDS, sc.make_pixel_labeler])
def test_n_jobs_reaches_every_step(factory):
    assert {step.n_jobs for step in factory(n_jobs=3)} == {3}


def test_the_other_class_needs_no_examples(landscapes):
    assert sc.make_block_labeler(7).fit(*landscapes).classes_.tolist() == [0, 1, 2, 7]


def test_the_manuals_call_for_the_published_method():
    page = (Path(__file__).parents[1] / "doc/papers.rst").read_text("utf-8")
    names = {}
    exec(doctest.script_from_examples(page), names)
    image, mask = landscape(0, 120, 160)
    classes = np.array(["sky", "grass", "other"])
    crops = [image[mask == k][:1296].reshape(36, 36, 3) for k in range(3)]
    model = names["published"].fit(crops, classes)
    assert model.score([image], [classes[mask]]) > 0.8

    svms, k_means = model["label"].classifier_, model["segment"].clusterer
    assert (svms.search, svms.solver) == (True, "exact")
    assert svms.dual_coef_.any(axis=0).tolist() == [True, False, True]  # no "other"
    assert (k_means.max_iter, k_means.tol) == (250, 0)
    assert model["rescale"].max_pixels == 640 * 480
    assert model["features"].block_size == 6
    assert model["label"].max_samples_per_class == 3000
    assert model["label"].smoothing == "median"
