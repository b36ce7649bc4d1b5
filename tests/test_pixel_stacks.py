"""The pixel labeler on stacks: its filters, its blocks, and other spacings."""

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from sklearn.linear_model import LogisticRegression

from sklearn_segclass import FilterBank, PixelLabeler, load_model, save_model
from sklearn_segclass.features import PixelDescriber
from sklearn_segclass.features._bands import Channels
from sklearn_segclass.features._slabs import Slab
from sklearn_segclass.grid.planes import halve
from sklearn_segclass.grid.resampling import Resampling
from sklearn_segclass.grid.stacks import mix_planes
from sklearn_segclass.io import Reading, Source
from sklearn_segclass.io.masks._rules import MaskRules
from sklearn_segclass.labeling import _hold_out
from sklearn_segclass.labeling._labelled import LabelledImages
from sklearn_segclass.labeling.pixels import _plan
from sklearn_segclass.labeling.pixels._copies import Change


def blobs(seed, shape=(16, 48, 56), noise=1.0):
    """Bright blobs in heavy noise, and their mask."""
    rng = np.random.default_rng(seed)
    field = ndimage.gaussian_filter(rng.normal(size=shape), 4, mode="wrap")
    mask = (field > 0.5 * field.std()).astype(int)
    return (mask + rng.normal(0, noise, shape)).astype(np.float32), mask


def as_stack(values, pixel_size=None):
    return Source.of(values, reading=Reading(axes="ZYX", pixel_size=pixel_size))


def strokes_on(mask, planes):
    strokes = np.full(mask.shape, -1)
    strokes[planes, ::8] = mask[planes, ::8]
    return strokes


def fitted(stacks, masks, **params):
    params = {"max_samples": 6000, "axes": "ZYX"} | params
    return PixelLabeler(**params).fit(stacks, masks)


@pytest.fixture(scope="module", autouse=True)
def few_copies():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_plan, "_MOST_PIXELS", 2**20)
        yield


@pytest.fixture(scope="module")
def labeler():
    return fitted(*zip(blobs(0)), pixel_size=1)


@pytest.mark.parametrize("plane_step", [1, 3])
def test_the_filters_are_gaussian_derivatives_by_length(plane_step):
    stack = ndimage.gaussian_filter(blobs(0, (21, 30, 31))[0], 1)
    bank = FilterBank([2]).fit([stack[10]])
    describer = PixelDescriber(bank, None, plane_step, is_directed=True)
    features = list(describer.planes_of(as_stack(stack)))[10]
    (found,) = features.at(np.array([14]), np.array([17]))[:, 5:]

    sigmas = np.array([2 / plane_step, 2, 2])
    g = (stack - bank.mean_) * bank.components_[0]
    g = ndimage.gaussian_filter1d(g, sigmas[0], 0, truncate=2.5)
    g = ndimage.gaussian_filter(g, (0, 2, 2), truncate=3)[9:12, 13:16, 16:19]
    slopes = np.gradient(g)
    hessian = np.array([np.gradient(slope) for slope in slopes])[..., 1, 1, 1]
    for axis in range(3):
        hessian[axis, axis] = np.diff(np.moveaxis(g, axis, 0)[:, 1, 1], 2)[0]
    hessian *= np.outer(sigmas, sigmas)
    gradient = sigmas * np.array(slopes)[:, 1, 1, 1]
    plain = g[1, 1, 1], np.linalg.norm(gradient), *np.linalg.eigvalsh(hessian)[::-1]
    along_z = abs(gradient[0]), hessian[0, 0]
    z, y, x = gradient
    directed = z, y, hessian[0, 1], x, hessian[0, 2], hessian[1, 2]
    assert_allclose(found, [*plain, *along_z, *directed], atol=2e-4)


@pytest.mark.parametrize("step", [0.5, 1, 3])
def test_taps_lie_a_step_apart(step):
    ramp = np.arange(20, dtype=np.float32).reshape(1, 20, 1, 1)
    found = mix_planes(ramp, 9, np.eye(3), step).ravel()
    assert_allclose(found, [9 - step, 9, 9 + step], rtol=1e-6)
    assert_array_equal(mix_planes(ramp, 0, np.eye(3), 1).ravel(), [0, 0, 1])


@pytest.mark.parametrize("turn", range(8))
def test_the_cells_of_a_copy_lie_on_its_pixels(turn):
    values = np.add.outer(np.arange(43) * 2, np.arange(48)).astype(np.float32)[None]
    cells = halve(halve(values))[None]
    slab = Slab(Channels(values[None], None), range(1), cells)
    copy = Change.draw(turn, 1, True, np.random.default_rng(0)).apply(slab)
    expected = copy.channels.values[..., ::4, ::4]
    assert_allclose(copy.cells[..., 3:-3, 3:-3], expected[..., 3:-3, 3:-3], rtol=1e-4)


def test_a_window_of_a_stack_that_is_resampled_only_in_depth():
    values, window = blobs(0)[0][None], np.s_[3:9, 2:7, 4:9]
    resampling = Resampling(values.shape[1:], (40, 48, 56))
    found = resampling.apply(values[:, *resampling.needs(window)], window)
    assert_allclose(found, resampling.apply(values)[:, *window], atol=1e-6)


def test_strokes_on_three_planes_beat_plane_by_plane():
    (stack, mask), (other, truth) = blobs(0, noise=2), blobs(1, noise=2)
    strokes = strokes_on(mask, [2, 8, 13])
    flat = fitted(list(stack), list(strokes), axes=None)
    assert flat.plane_step_ is None
    (by_plane,) = flat.predict([as_stack(other)])
    (found,) = fitted([stack], [strokes]).predict([other])
    assert np.mean(found == truth) > np.mean(by_plane == truth) + 0.02


def test_a_model_of_planes_levels_a_stack_as_one():
    stack, mask = blobs(0, noise=0.1)
    flat = fitted([stack[0]], [mask[0]], axes=None)
    stack[5] *= 0.2  # as where objects are out of focus
    found, alone = flat.predict([as_stack(stack), stack[5]])
    assert np.mean(alone == mask[5]) > 0.95
    assert found[5].mean() < 0.1 * mask[5].mean()
    assert np.mean(found[6:] == mask[6:]) > 0.95


def test_a_model_of_stacks_refuses_a_plane(labeler):
    with pytest.raises(ValueError, match="single plane, but the model learnt"):
        labeler.predict([Source.of(blobs(1)[0][0])])


def test_blocks_give_what_one_piece_does(labeler, monkeypatch):
    stack = blobs(1, (40, 20, 150))[0]
    stack[7], stack[20:23, 5:9, 60:70] = np.nan, np.nan
    (expected,) = labeler.predict_proba([stack])
    monkeypatch.setattr(labeler, "tile_size", 64)
    monkeypatch.setattr(labeler, "n_jobs", 2)
    tiles = list(labeler.predict_tiles(stack, probabilities=True))
    assert len({tile.window[0].start for tile in tiles}) > 1
    assert sum(tile.codes.size for tile in tiles) == stack.size
    for tile in tiles:
        assert_allclose(tile.probabilities, expected[tile.window], atol=1e-4)
    assert_array_equal(labeler.predict([stack])[0] == -1, np.isnan(stack))

    (tile,) = labeler.predict_tiles(
        stack, probabilities=True, window=np.s_[9:10, :, 70:80]
    )
    assert tile.window == np.s_[9:10, 0:20, 64:128]
    assert_allclose(tile.probabilities, expected[tile.window], atol=1e-4)
    with pytest.raises(ValueError, match="window must be 3 slices"):
        list(labeler.predict_tiles(stack, window=np.s_[:5, :5]))


def test_another_spacing_is_brought_to_the_models():
    stack, mask = (x.repeat(2, axis=0) for x in blobs(0, noise=0.5))
    labeler = fitted([as_stack(stack[::2], (2, 1, 1))], [mask[::2]])
    assert labeler.plane_step_ == 2
    finer = stack.repeat(2, axis=1).repeat(2, axis=2)
    (found,) = labeler.predict([as_stack(finer, (1, 0.5, 0.5))])
    assert np.mean(found[:, ::2, ::2] == mask) > 0.93
    with pytest.raises(ValueError, match="planes 100 pixels apart"):
        labeler.predict([as_stack(stack, (100, 1, 1))])


def test_many_stacks_teach_direction():
    mask = np.zeros((5, 24, 24), int)
    mask[:, 6:12, 6:18], mask[:, 12:18, 6:18] = 1, 2  # the halves of one object
    rng = np.random.default_rng(0)
    masks = [np.roll(mask, rng.integers(-4, 5, 2), (1, 2)) for _ in range(9)]
    stacks = [(x > 0) + rng.normal(0, 0.1, x.shape) for x in masks]
    labeler = fitted(stacks[:8], masks[:8], backbone=None)
    assert labeler.is_directed_
    assert labeler.score(stacks[8:], masks[8:]) > 0.97
    assert not fitted(stacks[:2], masks[:2], backbone=None).is_directed_


def test_files_and_a_stock_classifier(tmp_path):
    stack, mask = blobs(0, noise=0.5)
    paths = tmp_path / "stack.tif", tmp_path / "strokes.tif"
    for path, values in zip(paths, (stack, strokes_on(mask, [4, 9])), strict=True):
        stated = {"axes": "ZYX", "spacing": 1.5, "unit": "um"}
        options = {"imagej": True, "resolution": (1, 1), "metadata": stated}
        tifffile.imwrite(path, values.astype(np.float32), **options)
    classifier = LogisticRegression(max_iter=1000)
    labeler = PixelLabeler(classifier, backbone=None).fit(*zip(paths))
    assert labeler.plane_step_ == 1.5
    assert labeler.score([paths[0]], [mask]) > 0.88


def test_the_model_file(labeler, tmp_path):
    save_model(labeler, tmp_path / "my.model")
    stack = blobs(1)[0]
    (found,) = load_model(tmp_path / "my.model").predict_proba([stack])
    assert_array_equal(found, labeler.predict_proba([stack])[0])


@pytest.mark.hypothesis  # so that it also runs under bounds checks
@pytest.mark.parametrize("shape", [(2, 1, 1), (3, 1, 37), (2, 37, 1), (5, 17, 33)])
def test_thin_and_tiny_stacks(labeler, shape):
    (shares,) = labeler.predict_proba([np.random.default_rng(0).normal(size=shape)])
    assert shares.shape == (*shape, 2)
    assert_allclose(shares.sum(axis=-1), 1, atol=1e-5)


def test_whole_strokes_are_held_back():
    strokes = np.full((40, 40, 40), -1)
    for k in range(12):  # each runs through 10 planes
        z, y = 20 * (k % 2), 12 * (k // 4)
        strokes[z : z + 10, y, 20 * (k // 2 % 2)] = k // 2 % 2
    data = LabelledImages([as_stack(strokes * 1.0)], [strokes], MaskRules())
    learnt, held = _hold_out.split(data, data.count_classes())
    counts = [part.count_classes()[0] for part in (learnt, held)]
    assert counts[0] + counts[1] == {0: 60, 1: 60}
    assert all(n % 10 == 0 and n < 30 for n in counts[1].values())
    assert len(counts[1]) == 2
