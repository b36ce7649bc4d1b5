"""`train_labeler` chooses from the training data, and says why."""

import pickle
from collections import Counter

import numpy as np
import pytest
from PIL import ImageFile
from skimage import data

from sklearn_segclass import (
    Cache,
    FilterBank,
    PixelLabeler,
    SegmentLabeler,
    train_labeler,
)
from sklearn_segclass.choosing import choose_and_train
from sklearn_segclass.choosing._evidence import choice_by_trial
from sklearn_segclass.labeling import _hold_out
from tests.helpers import landscape, save

QUICK = {"max_samples": 2000, "backbone": None}


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    monkeypatch.setattr(
        "sklearn_segclass.labeling.pixels._training._NETWORK_ROWS", 3000
    )


def specks(seed):
    rng = np.random.default_rng(seed)
    mask = rng.random((60, 80)) < 0.1
    return (100 + 60 * mask + rng.normal(0, 5, mask.shape)).astype(np.uint8), mask


def test_fine_detail_gets_the_pixel_labeler():
    images, masks = zip(*map(specks, range(4)), strict=True)
    model, method, reason, held_out = choose_and_train(images, masks)
    assert (method, type(model[-1])) == ("pixels", PixelLabeler)
    assert f"{held_out['mean_iou']:.3f}" in reason
    assert held_out["pixel_accuracy"] > 0.98


def test_classes_by_place_get_the_scene_labeler():
    rng = np.random.default_rng(0)
    tiles = rng.integers(0, 256, (4, 8, 8, 3), np.uint8)
    mask = np.repeat([0, 1], 4)[:, None].repeat(8, axis=1)
    images = [tile.repeat(40, axis=0).repeat(10, axis=1) for tile in tiles]
    model = train_labeler(images, [mask.repeat(40, axis=0).repeat(10, axis=1)] * 4)
    assert isinstance(model[-1], SegmentLabeler)


def test_what_only_the_pixel_labeler_reads():
    image, mask = specks(0)
    assert "5 bands" in choose_and_train([np.dstack([image] * 5)], [mask]).reason
    holed = np.where(np.eye(60, 80), np.nan, image)
    trained = choose_and_train([holed, specks(1)[0]], [mask, specks(1)[1]])
    assert "missing pixels" in trained.reason
    assert trained.held_out["pixel_accuracy"] > 0.98


@pytest.mark.parametrize("method", ["pixels", "scene", "blocks"])
def test_a_method_that_is_asked_for(method):
    images, masks = map(np.array, zip(landscape(0), landscape(1), strict=True))
    masks[:, :5] = 9
    trained = choose_and_train(
        images[..., ::-1], masks, method=method, ignore_label=9, bands=[2, 1, 0]
    )
    assert trained.method == method
    assert trained.model.classes_.tolist() == [0, 1, 2]
    assert trained.model[0].bands == [2, 1, 0]
    assert trained.held_out["pixel_accuracy"] > 0.6


def test_parameters_narrow_the_choice():
    images, masks = zip(landscape(0))
    assert train_labeler(images, masks, merge__n_regions=9)["merge"].n_regions == 9
    bank = FilterBank()
    model = train_labeler(
        images, masks, filter_bank=bank, label__filter_bank__sigmas=[1], **QUICK
    )
    assert model[-1].filter_bank_.sigmas == [1] != bank.sigmas
    with pytest.raises(ValueError, match="no parameter 'colour'"):
        train_labeler(images, masks, colour=1)
    with pytest.raises(ValueError, match="method must be"):
        train_labeler(images, masks, method="best")


def test_the_score_is_of_data_that_was_not_seen():
    # The two images that are held back look like the other class.
    images = [
        np.full((8, 8), grey, np.uint8) for grey in (0, 0, 200, 0, 200, 200, 0, 200)
    ]
    trained = choose_and_train(images, list("aaaabbbb"), **QUICK)
    assert trained.held_out["pixel_accuracy"] == 0


def test_too_little_to_hold_back():
    trained = choose_and_train([[[0, 255], [0, 255]]], [[[0, 1], [0, 1]]])
    assert (trained.method, trained.held_out) == ("pixels", None)


def test_a_few_scribbles_get_the_pixel_labeler():
    image, mask = landscape(0)
    scribbles = np.where(np.arange(80) % 10, -1, mask.astype(int))
    trained = choose_and_train([image], [scribbles])
    assert (trained.method, "scribbled" in trained.reason) == ("pixels", True)


def strokes_on_the_cup():
    strokes = np.full((400, 600), -1)
    strokes[20, :100] = strokes[380, 500:] = 0
    strokes[140, 240:340] = 1
    return strokes


def test_a_scribbled_photo_gets_the_scene_labeler():
    trained = choose_and_train([data.coffee()], [strokes_on_the_cup()])
    assert (trained.method, "like photos" in trained.reason) == ("scene", True)


def test_fine_classes_in_a_photo_get_the_pixel_labeler():
    strokes = np.full((400, 600), -1)
    strokes[20, 500:] = data.coffee()[20, 500:, 0] > np.median(
        data.coffee()[20, 500:, 0]
    )
    trained = choose_and_train([data.coffee()], [strokes])
    assert (trained.method, "finer" in trained.reason) == ("pixels", True)


def test_a_scribbled_micrograph_gets_the_pixel_labeler():
    strokes = np.full((512, 512), -1)
    strokes[100, 50:150], strokes[420, 250:300] = 0, 1
    trained = choose_and_train([data.immunohistochemistry()], [strokes])
    assert (trained.method, "do not look" in trained.reason) == ("pixels", True)


@pytest.mark.parametrize("axes", ["ZYX", "TYX"])
def test_stacks_and_series(axes):
    image, mask = map(np.array, zip(*map(specks, range(6)), strict=True))
    trained = choose_and_train([image], [mask], axes=axes)
    assert trained.method == "pixels"
    (found,) = trained.model.predict([image])
    assert found.shape == image.shape
    assert (found == mask).mean() > 0.97


def test_a_file_is_not_decoded_for_each_fit(tmp_path, monkeypatch):
    pairs = list(map(landscape, range(4)))
    images = [save(tmp_path / f"{i}.jpg", x) for i, (x, _) in enumerate(pairs)]
    masks = [save(tmp_path / f"{i}.png", x) for i, (_, x) in enumerate(pairs)]
    decodes, load = Counter(), ImageFile.ImageFile.load

    def counting(picture):
        decodes[picture.format] += bool(picture.tile)
        return load(picture)

    monkeypatch.setattr(ImageFile.ImageFile, "load", counting)
    assert "held-back" in choose_and_train(images, masks).reason
    assert decodes["JPEG"] == len(images)
    assert decodes["PNG"] <= 5 * len(masks)  # the checks of what they mean


def test_the_fits_share_a_cache_that_the_model_does_not_keep(monkeypatch):
    cache = Cache()
    monkeypatch.setattr("sklearn_segclass.choosing._keeping.Cache", lambda _: cache)
    images, masks = zip(*map(landscape, range(4)), strict=True)
    model = choose_and_train(images, masks, method="scene").model
    assert cache.hits >= 3
    assert b"_in_this_process" not in pickle.dumps(model)
    alone = train_labeler(images, masks, method="scene")
    np.testing.assert_array_equal(
        *(m.predict_proba(images[:1])[0] for m in (model, alone))
    )


def test_one_odd_image_does_not_decide():
    pixels = _hold_out.Trial({"mean_iou": 0.7}, [0.9, 0.9, 0.2])
    for mean_ious, method in (([0.8] * 3, "pixels"), ([0.8, 0.95, 0.8], "scene")):
        scene = _hold_out.Trial({"mean_iou": 0.8}, mean_ious)
        assert choice_by_trial({"pixels": pixels, "scene": scene})[0] == method


def test_one_class_is_refused():
    image, mask = specks(0)
    with pytest.raises(ValueError, match="only one class, 3"):
        train_labeler([image], [np.where(mask, 3, -1)])
    with pytest.raises(ValueError, match=r"pass \[image\]"):
        train_labeler(image, mask)
