import matplotlib.pyplot as plt
import numpy as np
import pytest

from sklearn_segclass import Segmentation, make_color_segmenter
from sklearn_segclass.plot import plot_classes, plot_regions, plot_stages
from tests.helpers import landscape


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
