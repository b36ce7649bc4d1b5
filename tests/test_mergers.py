from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from PIL import Image, ImageDraw, ImageFont
from skimage import data
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from sklearn_segclass import (
    ColorBinSegmenter,
    ColorSegmenter,
    FisherRegionMerger,
    LearnedRegionMerger,
    Segmentation,
    SpeckMerger,
    make_region_segmenter,
    rgb_to_lab,
    segment,
)
from sklearn_segclass.features import Backbone
from sklearn_segclass.metrics import covering
from tests.helpers import components, label_maps, landscape, refines, same_partition


def noisy_regions(values):
    rng = np.random.default_rng(values.sum())
    image = 100 + 6 * values[..., None] + rng.integers(-9, 10, (*values.shape, 3))
    return Segmentation(image, values)


def fisher(lab, first, second):
    a, b = lab[first], lab[second]
    pooled = (len(a) * a.var(axis=0).sum() + len(b) * b.var(axis=0).sum()) / (
        len(a) + len(b)
    )
    return np.sum((a.mean(axis=0) - b.mean(axis=0)) ** 2) / max(pooled, 1.0)


def histories_agree(lab, first, second, threshold):
    """Each history lists the masks that a region was built from, and then its own."""
    pairs = [*product(first, second[-1:]), *product(second, first[-1:])]
    return all(fisher(lab, *pair) < threshold for pair in pairs)


def touch(a, b):
    return components(a | b)[a | b].std() == 0


@given(
    label_maps(),
    st.integers(0, 60),
    st.sampled_from([FisherRegionMerger, LearnedRegionMerger, SpeckMerger]),
)
def test_merged_regions_are_connected_unions_of_the_least_size(values, min_size, cls):
    (merged,) = cls(min_size=min_size).transform([noisy_regions(values)])
    labels = merged.labels
    assert components(labels).max() == labels.max() == merged.n_regions
    assert refines(components(values), labels)
    assert merged.n_regions == 1 or merged.areas.min() >= min_size


@given(label_maps(), st.floats(0.5, 12))
def test_every_fisher_merge_obeys_the_history_rule(values, threshold):
    (merged,) = FisherRegionMerger(threshold, 0, min_variance=1).transform(
        [noisy_regions(values)]
    )
    lab, leaves = rgb_to_lab(merged.image).astype(float), merged.base.labels
    histories = [[leaves == k + 1] for k in range(leaves.max())]
    for kept, gone in merged.tree.merges[: leaves.max() - merged.n_regions]:
        assert histories_agree(lab, histories[kept], histories[gone], threshold + 1e-6)
        histories[kept] += [*histories[gone], histories[kept][-1] | histories[gone][-1]]


@given(label_maps(largest=4), st.floats(0.5, 12))
def test_the_fisher_merger_equals_the_naive_one(values, threshold):
    regions = noisy_regions(values)
    lab, leaves = rgb_to_lab(regions.image).astype(float), components(values)
    alive = {k: [leaves == k] for k in range(1, leaves.max() + 1)}
    while allowed := [
        (fisher(lab, alive[i][-1], alive[j][-1]), i, j)
        for i, j in product(alive, alive)
        if i < j
        and touch(alive[i][-1], alive[j][-1])
        and histories_agree(lab, alive[i], alive[j], threshold)
    ]:
        _, i, j = min(allowed)
        alive[i] += [*alive[j], alive[i][-1] | alive.pop(j)[-1]]
    expected = sum(k * history[-1] for k, history in alive.items())
    assert same_partition(
        FisherRegionMerger(threshold, 0, min_variance=1).predict([regions])[0], expected
    )


def test_a_speck_joins_its_likest_neighbour_and_no_larger_regions_join():
    row = np.repeat(np.uint8([0, 160, 200, 201]), [5, 2, 5, 5])
    (labels,) = SpeckMerger(3).predict([row[None]])
    assert_array_equal(labels[0], np.repeat([1, 2, 3], [5, 7, 5]))


def test_the_learned_merger_starts_from_the_speck_mergers_regions(photo):
    bins = ColorBinSegmenter().transform([photo // 3])
    (merged,) = LearnedRegionMerger(min_size=20).transform(bins)
    assert_array_equal(SpeckMerger(20).predict(bins)[0], merged.base.labels)


def test_the_history_rule_stops_a_creep_along_a_gradient():
    ramp = np.tile(np.arange(40, 220, dtype=np.uint8), (4, 1))
    assert FisherRegionMerger(14, min_size=0).predict([ramp])[0].max() > 1


@pytest.mark.parametrize("cls", [FisherRegionMerger, LearnedRegionMerger])
def test_a_one_pixel_checkerboard(cls):
    board = 100 + np.indices((300, 300)).sum(axis=0) % 2
    (merged,) = cls().transform([board])
    assert merged.areas.min() >= cls().min_size


def test_the_shipped_weights_survive_clone_and_threshold_is_monotonic(photo):
    model = make_region_segmenter()
    fine, coarse = (
        clone(model).set_params(merge__threshold=t).predict([photo])[0]
        for t in (0.2, 0.8)
    )
    assert refines(fine, coarse) and fine.max() > coarse.max()


def test_n_regions_means_at_most(photo):
    assert segment(photo, n_regions=9).max() == 9
    assert segment(np.zeros((20, 20)), n_regions=9).max() == 1
    with pytest.raises(ValueError, match="n_regions"):
        segment(photo, n_regions=0)


def test_min_size_holds_at_every_cut(photo):
    (merged,) = (
        make_region_segmenter().set_params(merge__min_size=300).transform([photo])
    )
    assert merged.cut(merged.tree.n_leaves).areas.min() >= 300


def test_segment_finds_a_plain_scene():
    image, mask = landscape(0, 200, 260)
    assert covering(components(mask), segment(image)) > 0.97


def test_segment_is_repeatable_and_stable_under_enlargement():
    image = data.coffee()
    assert_array_equal(labels := segment(image), segment(image.copy()))
    large = Image.fromarray(image).resize((1800, 1200), Image.Resampling.BICUBIC)
    assert covering(labels, segment(large)[1::3, 1::3]) > 0.65


def test_shapes_and_large_letters_of_a_graphic_stay_apart():
    colors = [
        (255, 255, 255),
        (190, 190, 190),
        (175, 205, 235),
        (220, 40, 40),
        (20, 20, 20),
    ]
    drawing = Image.new("P", (480, 320))
    drawing.putpalette(np.ravel(colors).tolist())
    draw = ImageDraw.Draw(drawing)
    draw.rectangle((30, 130, 170, 280), 1)
    draw.rectangle((171, 130, 310, 280), 2)
    draw.ellipse((340, 150, 450, 260), 3)
    draw.text((30, 20), "TITLE 42", 4, ImageFont.load_default(64))
    shapes, labels = components(np.array(drawing)), segment(drawing)
    for own in (shapes == k for k in range(1, shapes.max() + 1)):
        found = labels == np.bincount(labels[own]).argmax()
        assert own.sum() < 200 or (own & found).sum() / (own | found).sum() > 0.8


def test_thumbnails_alone_go_to_their_own_networks(monkeypatch):
    used, run = [], Backbone.run
    monkeypatch.setattr(
        Backbone, "run", lambda own, x: used.append(own.shipped_name) or run(own, x)
    )
    images = [data.coffee()[:160, :160], data.coffee()[:160, :161]]
    for model in (make_region_segmenter(), make_region_segmenter().fit(images)):
        model.predict(images)
    make_region_segmenter().set_params(merge__thumbnail_pixels=0).predict(images)
    assert used == ["textures", "photos"] * 2 + ["photos"] * 2


@pytest.mark.parametrize("side", [48, 96])
def test_a_thumbnail_has_the_regions_of_its_photo(side):
    scores = []
    for photo in (data.coffee(), data.astronaut(), data.rocket()):
        small = Image.fromarray(photo).resize((side, side))
        large = Image.fromarray(segment(photo)).resize((side, side), Image.NEAREST)
        scores.append(covering(np.array(large), segment(small)))
    assert np.mean(scores) > 0.55


def test_a_merger_that_learns_forgets_the_shipped_thumbnails(landscapes):
    images, masks = ([x[::2, ::2] for x in part[:2]] for part in landscapes)
    model = make_region_segmenter().fit(images)
    assert model.predict(images)[0].max() > 1
    model.set_params(merge__model=None).fit(images, [0 * mask for mask in masks])
    assert model.predict(images)[0].max() == 1


def test_it_learns_what_the_user_keeps_together(landscapes):
    images, masks = landscapes
    everything = [np.zeros_like(mask) for mask in masks]
    model = make_region_segmenter().set_params(merge__model=None)
    with pytest.raises(NotFittedError):
        model.predict(images)
    assert model.fit(images[:3], everything[:3]).predict(images[5:])[0].max() == 1
    assert model.fit(images[:3], masks[:3]).score(images[3:], masks[3:]) > 0.85
    with pytest.raises(ValueError, match="not one labelled pixel"):
        model.fit(images[:1], [np.full(masks[0].shape, -1)])


@pytest.mark.parametrize(
    ("cls", "threshold"),
    [(FisherRegionMerger, t) for t in (0, 0.1, 6, 30, np.inf)]
    + [(LearnedRegionMerger, 0.3)],
)
def test_a_cut_at_the_mergers_threshold_is_its_result(cls, threshold, photo):
    (merged,) = cls(threshold).transform(ColorSegmenter().transform([photo]))
    assert_array_equal(merged.cut(threshold=threshold).labels, merged.labels)
