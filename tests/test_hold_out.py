"""The score of training comes from whole images, strokes and polygons."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from skimage.measure import label
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sklearn_segclass import Segmentation, SegmentLabeler
from sklearn_segclass.choosing import choose_and_train
from sklearn_segclass.io import Source
from sklearn_segclass.io.masks import _masks
from sklearn_segclass.io.masks._rules import MaskRules
from sklearn_segclass.labeling._hold_out import score, split
from sklearn_segclass.labeling._labelled import LabelledImages
from tests.helpers import landscape
from tests.test_polygons import box, moved, on_map, write_json, write_raster

SIDE, FIELD = 240, 24
ROWS, COLUMNS = (
    np.indices((SIDE, SIDE)) + FIELD // 2
)  # so that tiles cut through fields
FIELDS = ROWS // FIELD * 11 + COLUMNS // FIELD
KINDS = np.random.default_rng(0).integers(2, size=121)
IS_PLOT = (abs(ROWS % FIELD - 11.5) < 6) & (abs(COLUMNS % FIELD - 11.5) < 6)
PLOTS = np.where(IS_PLOT, KINDS[FIELDS], -1).astype(np.int16)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def parts_of(images, masks):
    """Return the masks of each side by the image's place in the list, if any."""
    sources = [Source.of(image) for image in images]
    data = LabelledImages(sources, masks, MaskRules())
    parts = split(data, data.count_classes())
    return parts and [
        {
            sources.index(source): data.rules.read(mask, source, source.shape())
            for source, mask in zip(part.sources, part.targets, strict=True)
        }
        for part in parts
    ]


def tiles(scene, n, prefix):
    """Write a scene as n by n tiles on the map; return their paths and windows."""
    side, found = SIDE // n, {}
    for y, x in side * np.array(list(np.ndindex(n, n))):
        window = slice(y, y + side), slice(x, x + side)
        path = write_raster(
            f"{prefix}{y}-{x}.tif", scene[window], transform=moved(x, y)
        )
        found[path] = window
    return found


def plots_as(form, n):
    if form == "tiles":
        return list(tiles(PLOTS, n, "m"))
    if form == "raster":
        return [write_raster("m.tif", PLOTS, nodata=-1)] * n**2
    corners = FIELD * np.array(list(np.ndindex(11, 11))) - 6
    boxes = [on_map(box(x, y, x + 12, y + 12)) for y, x in corners]
    return [write_json(zip(boxes, KINDS.tolist(), strict=True))] * n**2


@pytest.mark.parametrize("n", [1, 2, 5])
@pytest.mark.parametrize("form", ["polygons", "raster", "tiles"])
def test_no_plot_is_on_both_sides(form, n, monkeypatch):
    monkeypatch.setattr(_masks, "_WINDOW_SIDE", 100)
    windows = tiles(FIELDS.astype(np.uint8), n, "a")
    sides = np.full((2, SIDE, SIDE), -1)
    for side, part in zip(sides, parts_of(windows, plots_as(form, n)), strict=True):
        for index, mask in part.items():
            side[list(windows.values())[index]] = mask
    train, test = (set(FIELDS[side >= 0].tolist()) for side in sides)
    assert not train & test and 20 <= len(test) <= 40
    assert_array_equal(sides.max(axis=0), PLOTS)


@pytest.mark.parametrize(("form", "n"), [("raster", 1), ("polygons", 2)])
def test_classes_by_chance_score_by_chance(form, n):
    rng = np.random.default_rng(1)
    scene = rng.uniform(500, 3000, (121, 5))[FIELDS] + rng.normal(0, 9, (SIDE, SIDE, 5))
    images = list(tiles(scene.astype(np.uint16), n, "a"))
    masks = plots_as(form, n)
    trained = choose_and_train(images, masks, max_samples=5000, backbone=None)
    assert 0.25 < trained.held_out["pixel_accuracy"] < 0.75
    assert trained.model.score(images, masks) > 0.9


def test_a_polygon_is_whole_across_tiles_that_lie_apart():
    images = [
        write_raster(f"{k}.tif", np.zeros((SIDE, 20), "u1"), transform=moved(90 * k))
        for k in range(4)
    ]
    strips = [(on_map(box(0, 20 * k, 300, 20 * k + 9)), k % 2) for k in range(12)]
    train, test = parts_of(images, [write_json(strips)] * 4)
    assert len(train) == len(test) == 4
    for k in range(4):
        assert_array_equal(test[k], test[0])
        assert not ((train[k] >= 0) & (test[k] >= 0)).any()


def test_images_are_held_back_whole_from_two_on():
    images, masks = zip(landscape(0), landscape(1), strict=True)
    train, test = parts_of(images, list(masks))
    assert (list(train), list(test)) == ([0], [1])
    assert_array_equal(test[1], masks[1])


def test_an_image_of_only_background_is_not_the_whole_test():
    images, masks = map(list, zip(*map(landscape, range(4)), strict=True))
    masks[2] = np.zeros_like(masks[2])
    assert list(parts_of(images, masks)[1]) == [2, 3]


def test_one_painted_mask_or_a_few_strokes_give_no_score():
    image, mask = landscape(0)
    assert parts_of([image], [mask]) is None
    cells = np.uint8(IS_PLOT)
    assert label(cells).max() > 100 and parts_of([cells], [cells]) is None
    strokes = np.full(mask.shape, -1)
    strokes[5::15, 5:70] = [[0], [1], [0], [1]]
    assert parts_of([image], [strokes]) is None


def test_a_painted_mosaic_is_tested_at_one_end():
    painted = np.uint8(IS_PLOT)
    windows = tiles(painted, 4, "a")
    train, test = parts_of(windows, list(tiles(painted, 4, "m")))
    rows, columns = np.divmod(list(train), 4)
    apart = [max(abs(rows - k // 4).min(), abs(columns - k % 4).min()) for k in test]
    assert (len(train), len(test), min(apart)) == (8, 4, 2)


def test_holding_back_takes_no_more_memory_for_a_larger_scene():
    def peak(side):
        source = Source.of(np.broadcast_to(np.uint8(0), (side, side)))
        plots = [(box(99 * k, 9, 99 * k + 30, 40), k % 2) for k in range(10)]
        data = LabelledImages(
            [source], [write_json(plots, f"{side}.geojson")], MaskRules()
        )
        tracemalloc.start()
        train, test = split(data, data.count_classes())
        counts = train.count_classes()[0] + test.count_classes()[0]
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert counts == {0: 5 * 30 * 31, 1: 5 * 30 * 31}
        return most

    assert peak(2100) * 1.2 > peak(4200)


def test_data_outside_the_regions_is_a_miss():
    def objects(images):
        return [
            Segmentation(x).with_objects(label(x.read().bands[..., 0] > 0))
            for x in images
        ]

    image, mask = np.uint8(IS_PLOT * (90 + 99 * KINDS[FIELDS])), KINDS[FIELDS]
    data = LabelledImages([Source.of(image)], [mask], MaskRules())
    model = make_pipeline(FunctionTransformer(objects), SegmentLabeler())
    trial = score(model.fit(data.sources, data.targets), data)
    assert trial.pooled["pixel_accuracy"] == pytest.approx(IS_PLOT.mean())
    assert trial.pooled["mean_iou"] == pytest.approx(IS_PLOT.mean(), abs=0.02)
