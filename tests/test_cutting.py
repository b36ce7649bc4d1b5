"""`cut_out` finds one object, and keeps to the box and the strokes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from skimage import data

from sklearn_segclass import Cache, cut_out
from sklearn_segclass._core.validation import for_kernel
from sklearn_segclass.cutting._outline import _color_odds
from tests.helpers import save

BOX = 30, 150, 270, 350


@pytest.fixture(scope="module")
def scene():
    """An ellipse of a cat's face on gravel, its mask, and strokes."""
    photo = np.dstack([data.gravel()[:300, :450]] * 3)
    y, x = np.indices(photo.shape[:2])
    truth = np.hypot((y - 150) / 110, (x - 250) / 90) < 1
    photo[truth] = data.chelsea()[:, :450][truth]
    strokes = np.full(truth.shape, -1)
    strokes[90:210, 248:252], strokes[50:250, 88:92] = 1, 0
    return photo, truth, strokes


def iou(a, b):
    return (a & b).sum() / (a | b).sum()


def test_each_kind_of_hint_finds_the_object(scene):
    photo, truth, strokes = scene
    for hints in (
        {"box": BOX},
        {"box": (0, 150, 270, 450)},
        {"box": (0, 0, 300, 450)},
        {"strokes": strokes},
        {"strokes": np.where(strokes == 1, 1, -1)},
        {"box": BOX, "strokes": strokes},
        {"box": BOX, "strokes": np.where(strokes == 0, 0, -1)},
    ):
        mask = cut_out(photo, **hints)
        assert (mask.dtype, mask.shape) == (bool, truth.shape)
        assert iou(mask, truth) > 0.93


def test_strokes_and_box_hold_against_the_photo(scene):
    photo, _, _ = scene
    rng = np.random.default_rng(0)
    strokes = rng.choice([-1, 0, 1], photo.shape[:2], p=[0.99, 0.005, 0.005])
    mask = cut_out(photo, (100, 200, 200, 300), strokes)
    assert_array_equal(mask[strokes >= 0], strokes[strokes >= 0])
    mask[100:200, 200:300] = False
    assert not mask[strokes != 1].any()


def test_two_strokes_divide_a_plain_area():
    strokes = np.full((120, 160), -1)
    strokes[20:100, 30:34], strokes[20:100, 126:130] = 1, 0
    mask = cut_out(np.full((120, 160, 3), 90, np.uint8), strokes=strokes)
    assert mask[:, :70].all()
    assert not mask[:, 90:].any()


def test_edges_follow_a_large_photo():
    y, x = np.ogrid[-750:750, -1000:1000]
    truth = np.hypot(y, x) < 450 + 6 * np.sin(40 * np.arctan2(y, x))
    photo = np.where(truth[..., None], np.uint8([200, 60, 40]), np.uint8([60, 120, 70]))
    strokes = np.full(truth.shape, -1, np.int8)
    strokes[750, 800:1200], strokes[100, 200:1800] = 1, 0
    assert (cut_out(photo, strokes=strokes) != truth).sum() < 100  # of 3,000 around


def test_files_give_what_arrays_give(scene, tmp_path):
    photo, _, strokes = scene
    exif = Image.Exif()
    exif[0x0112] = 6
    turned = save(tmp_path / "photo.png", np.rot90(photo), exif=exif)
    drawn = save(tmp_path / "strokes.png", strokes.astype(np.uint8))
    assert_array_equal(cut_out(turned, strokes=drawn), cut_out(photo, strokes=strokes))


def test_a_box_may_be_fractional_or_overhang(scene):
    photo, _, _ = scene
    whole_numbers = cut_out(photo, (0, 150, 270, 450))
    assert_array_equal(cut_out(photo, [-9, 150.5, 269.5, 999]), whole_numbers)


@pytest.mark.parametrize("box", [None, BOX])
def test_a_cache_leaves_only_the_cut_to_redo(scene, box, monkeypatch):
    photo, _, strokes = scene
    more, cache = strokes.copy(), Cache()
    more[150:154, 180:320] = 1
    expected = cut_out(photo, box, more)
    cut_out(photo, box, strokes, cache=cache)[:] = False
    monkeypatch.delattr("sklearn_segclass.cutting._graph.AtomGraph.of")
    assert_array_equal(cut_out(photo, box, more, cache=cache), expected)


@pytest.mark.parametrize(
    ("hints", "message"),
    [
        ({}, "Nothing says which object"),
        ({"strokes": np.eye(8, 9, dtype=int) - 1}, "Nothing says which object"),
        ({"box": (1, 2, 3)}, "four numbers"),
        ({"box": (1, 2, 3, np.nan)}, "four numbers"),
        ({"box": (5, 2, 3, 6)}, "holds no pixel"),
        ({"box": (8, 0, 12, 6)}, "holds no pixel"),
        ({"strokes": np.ones((9, 8), int)}, "has shape"),
        ({"strokes": np.full((8, 9), 2)}, "got 2"),
        ({"strokes": np.eye(8, 9, dtype=bool)}, "got bool"),
        ({"strokes": 255 * np.eye(8, 9, dtype=int)}, "none is 1"),
    ],
)
def test_bad_hints(hints, message):
    with pytest.raises(ValueError, match=message):
        cut_out(np.zeros((8, 9, 3), np.uint8), **hints)


@pytest.mark.hypothesis
@pytest.mark.parametrize("shape", [(1, 1), (1, 37), (37, 1), (2, 3)])
def test_thin_and_tiny_photos(shape):
    photo = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    strokes = np.full(shape, -1)
    strokes[-1, -1], strokes[0, 0] = 0, 1
    assert cut_out(photo, (0, 0, *shape)).shape == shape
    mask = cut_out(photo, strokes=strokes)
    assert_array_equal(mask[strokes >= 0], strokes[strokes >= 0])


@pytest.mark.hypothesis
def test_color_odds_against_a_naive_version():
    values = np.random.default_rng(0).integers(0, 256, (5, 9, 4), np.uint8)
    photo, mask, odds = values[..., :3] // 8, values[..., 3], np.empty(45, np.float32)
    _color_odds(for_kernel(photo), for_kernel(mask), np.arange(45), 2, 14.0, odds)
    for found, (y, x) in zip(odds, np.ndindex(5, 9), strict=True):
        steps = 2 * np.arange(-3, 4)
        near = np.ix_((y + steps).clip(0, 4), (x + steps).clip(0, 8))
        distances = np.square(photo[near] - photo[y, x].astype(float)).sum(axis=2)
        likeness = (1 + distances / 14**2) ** -2
        likeness[3, 3] = 0
        inside, outside = (
            ((likeness * side).sum() + 1e-3) / (side.sum() + 0.5)
            for side in (mask[near] / 255, 1 - mask[near] / 255)
        )
        assert_allclose(found, inside / outside, rtol=1e-4)
