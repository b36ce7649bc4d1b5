import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from sklearn_segclass import (
    SCENE_CLASSES,
    ColorSegmenter,
    Rescale,
    Segmentation,
    make_block_labeler,
    make_color_segmenter,
    make_region_segmenter,
)
from sklearn_segclass.plot import (
    plot_candidates,
    plot_classes,
    plot_regions,
    plot_stages,
)
from tests.helpers import landscape

SKY = np.array([120, 200, 255])


@pytest.fixture
def ax():
    yield plt.subplots()[1]
    plt.close("all")


def test_regions_are_outlined_or_filled(ax):
    image, mask = landscape(0)
    assert plot_regions(image, mask, ax=ax) is ax
    assert 0 < (ax.images[0].get_array() != image).any(axis=2).mean() < 0.1
    assert plot_regions(Segmentation(image, mask), fill=True) is ax
    assert (
        len(np.unique(np.reshape(ax.images[1].get_array().data, (-1, 3)), axis=0)) == 3
    )


def test_the_legend_names_the_classes_that_occur(ax):
    image, mask = landscape(0)
    assert plot_classes(image, mask * 2, ["sky", "unused", "grass"], ax=ax) is ax
    assert [text.get_text() for text in ax.get_legend().texts] == ["sky", "grass", "4"]


def test_stages_stand_side_by_side(ax, photo):
    assert plot_stages(make_color_segmenter(), photo, ax=ax) is ax
    names = [tick.get_text().split()[0] for tick in ax.get_xticklabels()]
    assert names == ["input", "filter", "segment", "merge"]


def test_a_labelers_last_stage_has_a_legend(ax, labeler):
    plot_stages(labeler, landscape(0, 600, 800)[0], ax=ax)
    assert len(ax.get_legend().texts) == 3


def test_a_labelers_stage_shows_its_class_names(ax, landscapes):
    model = make_block_labeler().set_params(label__class_names=dict(enumerate("abc")))
    plot_stages(model.fit(*landscapes), landscapes[0][0], ax=ax)
    assert [text.get_text() for text in ax.get_legend().texts] == ["a", "b", "c"]


def test_a_step_that_changes_nothing_is_left_out(ax, photo):
    plot_stages(make_pipeline(Rescale(), "passthrough", ColorSegmenter()), photo, ax=ax)
    names = [tick.get_text().split()[0] for tick in ax.get_xticklabels()]
    assert names == ["input", "colorsegmenter"]


def test_an_outline_lies_above_and_left_of_each_boundary(ax):
    labels = np.pad([[2, 2], [2, 2]], (2, 0), constant_values=1)
    plot_regions(np.zeros((4, 4)), labels, ax=ax)
    drawn = np.argwhere(ax.images[0].get_array().any(axis=2))
    assert drawn.tolist() == [[1, 2], [1, 3], [2, 1], [3, 1]]


def test_labels_cannot_be_given_twice(ax):
    with pytest.raises(ValueError, match="either a Segmentation"):
        plot_regions(Segmentation([[0]]), [[1]], ax=ax)


@pytest.mark.parametrize("names", [SCENE_CLASSES, np.array(SCENE_CLASSES)])
@pytest.mark.parametrize("other", [2, -1])
def test_the_sky_is_blue_in_picture_and_legend(ax, names, other):
    plot_classes(np.zeros((1, 4)), [[0, 0, 0, other]], names, ax=ax)
    legend = ax.get_legend()
    sky = [text.get_text() for text in legend.texts].index("sky")
    assert_allclose(legend.get_patches()[sky].get_facecolor()[:3], SKY / 255)
    assert_array_equal(ax.images[0].get_array()[0, 0], SKY // 2)


@pytest.mark.parametrize("fill", [False, True])
def test_objects_in_a_scene_are_drawn_on_its_first_bands(fill, ax):
    scene = np.full((9, 9, 6), 0.2)
    scene[3:6, 3:6, 0], scene[0, 0] = 1, np.nan
    objects = Segmentation(scene).with_objects(scene[..., 0] == 1)
    picture = plot_regions(objects, fill=fill, ax=ax).images[0].get_array()
    assert picture[[0, 8, 4], [0, 8, 4]].tolist() == [
        [255] * 3,
        [51] * 3,
        [255, 51, 51],
    ]


def test_the_best_candidates_are_drawn_in_the_order_of_the_search(ax, landscapes):
    grid = {"merge__n_regions": [1, 2, 3]}
    search = GridSearchCV(make_region_segmenter(), grid, cv=2).fit(*landscapes)
    axes = plot_candidates(search, landscapes[0][0], max_candidates=2).axes
    assert [own.get_title().split()[0][-1] for own in axes] == ["2", "3"]
    assert [own.title.get_fontweight() for own in axes] == ["normal", "bold"]
    assert (axes[0].images[0].get_array() != axes[1].images[0].get_array()).any()


def test_a_labelers_candidates_are_fitted(ax, landscapes):
    X, y = (own[:2] for own in landscapes)
    search = GridSearchCV(make_block_labeler(), {"label__balance": [0]}, cv=2).fit(X, y)
    with pytest.raises(ValueError, match="pass X and y"):
        plot_candidates(search, X[0])
    (panel,) = plot_candidates(search, X[0], X, y).axes
    assert len(panel.get_legend().texts) == 3
