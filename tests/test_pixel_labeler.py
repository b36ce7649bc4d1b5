"""The pixel labeler: what it learns, from what, and in which tiles."""

import copy

import dask.array
import numpy as np
import pytest
import tifffile
import zarr
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import binary_dilation, gaussian_filter
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.svm import LinearSVC

from sklearn_segclass import PixelLabeler, load_model, make_pixel_labeler, save_model
from sklearn_segclass.features import _pixels
from sklearn_segclass.io import Source
from sklearn_segclass.io.masks._rules import MaskRules
from sklearn_segclass.labeling._labelled import LabelledImages
from sklearn_segclass.labeling._scoring import confusions
from sklearn_segclass.labeling.pixels import _plan, _survey, _training, _weights
from sklearn_segclass.labeling.pixels._looking import Piece
from sklearn_segclass.labeling.pixels._weights import emphasis_of
from tests.helpers import landscape, save


def blobs(seed, shape=(96, 112), noise=0.5):
    """Bright blobs in heavy noise, and their mask."""
    rng = np.random.default_rng(seed)
    field = gaussian_filter(rng.normal(size=shape), 5)
    mask = (field > 0.7 * field.std()).astype(np.uint8)
    return (mask + rng.normal(0, noise, shape)).astype(np.float32), mask


def fitted(images, masks, **params):
    return PixelLabeler(**{"max_samples": 4000} | params).fit(images, masks)


@pytest.fixture(scope="module")
def labeler():
    return fitted(*zip(blobs(0), blobs(1), strict=True))


def test_it_sees_through_noise(labeler):
    image, mask = blobs(2)
    assert np.mean((image > 0.5) == mask) < 0.86
    assert labeler.score([image], [mask]) > 0.95
    (shares,) = labeler.predict_proba([image])
    assert shares.dtype == np.float32
    assert_allclose(shares.sum(axis=2), 1, rtol=1e-5)
    assert_array_equal(shares.argmax(axis=2), labeler.predict([image])[0])


def test_the_second_pass_revises_the_scores(labeler):
    def log_odds(second_pass):
        changed = copy.copy(labeler)
        changed.second_pass_ = second_pass
        (shares,) = changed.predict_proba([blobs(2)[0]])
        return np.log(shares[..., 1] / shares[..., 0])

    weights, bias = labeler.second_pass_
    revised = log_odds([weights, bias])
    assert abs(revised - log_odds([])).mean() > 0.1
    shifted = log_odds([weights, bias + np.float32([0, 1])])
    assert_allclose(shifted - revised, 1, atol=1e-3)


def test_the_backbone_sees_the_image_at_both_sizes(labeler, monkeypatch):
    seen, run = [], type(labeler.backbone_).run

    def watched(self, colors, **options):
        seen.append(colors.mean(axis=0))
        return run(self, colors, **options)

    monkeypatch.setattr(type(labeler.backbone_), "run", watched)
    image, _ = blobs(2, (128, 128), noise=0.1)
    labeler.predict([image])
    for found, step in zip(seen, (1, 2), strict=True):
        assert np.ptp(found) > 0.1
        assert np.corrcoef(found.ravel(), image[::step, ::step].ravel())[0, 1] > 0.8


@pytest.mark.parametrize("marks", ["mask", "strokes", "more strokes"])
def test_balance_favours_the_rare_class(marks):
    image, mask = blobs(0, noise=3)
    strokes = np.where(np.indices(mask.shape)[0] % 16, -1, mask.astype(int))
    shares = []
    for balance in 0, 1:
        model = PixelLabeler(backbone=None, max_samples=1000, balance=balance)
        model.set_params(warm_start=marks == "more strokes")
        for _ in range(1 + model.warm_start):
            model.fit([image], [mask if marks == "mask" else strokes])
        shares.append(model.predict_proba([blobs(1, noise=3)[0]])[0][..., 1].mean())
    assert shares[1] > shares[0] + 0.02


@pytest.mark.parametrize("warm_start", [False, True])
@pytest.mark.parametrize("augment", [False, True])
def test_augment_decides_whether_copies_are_described(augment, warm_start, monkeypatch):
    changes, describe = [], Piece.features

    def watched(self, z, window):
        changes.append(self.change)
        return describe(self, z, window)

    monkeypatch.setattr(Piece, "features", watched)
    image, mask = blobs(0)
    strokes = np.where(np.indices(mask.shape)[0] % 16, -1, mask.astype(int))
    model = PixelLabeler(backbone=None, augment=augment, warm_start=warm_start)
    model.fit([image], [strokes])
    if warm_start:
        changes.clear()
        strokes[8] = mask[8]
        model.fit([image], [strokes])
    assert changes
    assert any(change is not None for change in changes) == augment


def test_scribbles_do_not_set_the_class_shares():
    image, mask = blobs(0, (160, 160), noise=1.5)
    scribbles, rng = np.full(mask.shape, -1), np.random.default_rng(0)
    for value, count in enumerate((150, 600)):
        scribbles.flat[rng.choice(np.flatnonzero(mask == value), count)] = value
    labelers = [PixelLabeler(random_state=seed) for seed in range(8)]  # shares vary
    found = np.array(
        [x.fit([image], [scribbles]).predict([image])[0] for x in labelers]
    )
    assert found.mean() == pytest.approx(mask.mean(), abs=0.05)
    assert np.mean(found == mask, axis=(1, 2)).min() > 0.88


def test_outlines_and_gaps_weigh_more_only_on_a_background():
    codes = np.zeros((40, 60), np.int32)
    codes[10:30, 10:20] = codes[10:30, 22:32] = 1
    codes[:, 50:] = -1
    found = emphasis_of(codes)[20, [3, 8, 11, 15, 20, 21, 49]]
    assert found.tolist() == [1, 5, 5, 1, 25, 25, 1]
    codes[:, 15] = 1  # which divides the background
    assert (emphasis_of(codes) == 1).all()


@pytest.mark.parametrize("outside", [False, True])
def test_dilation_is_scipys(outside):
    mask = np.random.default_rng(0).random((23, 31)) < 0.03
    expected = binary_dilation(mask, _weights._DISC, border_value=outside)
    assert_array_equal(_weights._dilated(mask, _weights._DISC, outside), expected)


@pytest.mark.parametrize(
    ("n_bands", "labelled", "n_visits"),
    [(1, np.s_[:], 4 + 2), (3, np.s_[:], 4 * 8), (1, np.s_[::8], 4 * 8)],
)
def test_only_masks_of_grey_images_get_fewer_copies(
    monkeypatch, n_bands, labelled, n_visits
):
    counts, pool = [], _training.pool

    def watched(visits, most_rows, shares):
        visits = list(visits)
        counts.append(len(visits))
        return pool(visits, most_rows, shares)

    image, truth = blobs(0)
    mask = np.full(truth.shape, -1)
    mask[labelled] = truth[labelled]
    monkeypatch.setattr(_training, "pool", watched)
    monkeypatch.setattr(_plan, "_COPIED_PIXELS", 2 * mask.size)
    fitted([np.dstack([image] * n_bands)] * 4, [mask] * 4, backbone=None)
    assert counts[0] == n_visits


def test_turned_copies_are_drawn_by_their_emphasis(monkeypatch):
    drawn, pool = [], _training.pool

    def watched(visits, most_rows, shares):
        drawn.extend(visits)
        return pool(drawn, most_rows, shares)

    monkeypatch.setattr(_training, "pool", watched)
    mask = np.pad(np.ones((8, 8), int), ((10, 80), (20, 70)))
    fitted([mask * 1.0], [mask], classifier=LinearSVC(), backbone=None)
    _, codes, _, emphasis = map(np.concatenate, zip(*drawn[1:], strict=True))
    at_outline = 5 * 80 / (np.sum(mask == 0) + 4 * 80)  # 80 pixels lie within two
    assert np.mean(emphasis[codes == 0] > 1) == pytest.approx(at_outline, rel=0.2)


def test_missing_pixels_are_not_scored(labeler):
    image, mask = blobs(2)
    image[:40] = np.nan
    data = LabelledImages([Source.of(image)], [mask], MaskRules())
    (table,) = confusions([labeler], data, 0)
    assert table.counts.sum() == mask[40:].size


def test_faint_gaps_between_objects_stay_open():
    y, x = np.indices((96, 192))
    is_gap = (x % 32 == 16) & (abs(y % 32 - 16) < 8)
    mask = (abs(x % 32 - 16) < 10) & (abs(y % 32 - 16) < 8) & ~(is_gap & (y < 64))
    noise = np.random.default_rng(0).normal(0, 0.1, mask.shape)
    image = (mask | is_gap) - 0.3 * is_gap + noise
    mask[y < 64] |= (is_gap & (x < 128))[y < 64]  # most such lines are no gaps
    labeler = PixelLabeler(backbone=None, augment=False).fit([image], [mask])
    (found,) = labeler.predict([image])
    assert found[is_gap & ~mask].mean() < 0.1
    assert np.mean(found == mask) > 0.97


def test_names_and_numbers_do_not_mix():
    image = blobs(0, (32, 32))[0]
    with pytest.raises(ValueError, match="mixes names and numbers"):
        fitted([image, image], ["sky", 1])


def test_a_line_one_pixel_wide():
    image, mask = np.random.default_rng(0).normal(0, 0.1, (2, 80, 80))
    mask = np.eye(80, k=5, dtype=bool) | np.eye(80, k=-30, dtype=bool)
    labeler = fitted([image + mask], [mask])
    assert np.sum(labeler.predict([image.T + mask[::-1]])[0] != mask[::-1]) < 5


@pytest.mark.parametrize("tile_size", [256, 333])
def test_the_tiling_changes_nothing(labeler, tile_size, monkeypatch):
    image = blobs(3, (70, 1100))[0]
    image[20:50, 230:400] = np.nan
    images = [image, image.T]
    monkeypatch.setattr(labeler, "tile_size", 2048)
    expected = labeler.predict_proba(images)
    monkeypatch.setattr(labeler, "tile_size", tile_size)
    monkeypatch.setattr(labeler, "n_jobs", 2)
    for found, whole in zip(labeler.predict_proba(images), expected, strict=True):
        assert_allclose(found, whole, atol=1e-4)


@pytest.mark.parametrize("holder", ["tiles", "strips", "memmap", "zarr", "dask"])
def test_tiles_of_whatever_can_be_sliced(labeler, holder, tmp_path, monkeypatch):
    image, path = blobs(3, (100, 150))[0], tmp_path / "a.tif"
    tifffile.imwrite(path, image, tile=(32, 32) if holder == "tiles" else None)
    held = {
        "memmap": lambda: tifffile.memmap(path),
        "zarr": lambda: zarr.array(image, chunks=(40, 40)),
        "dask": lambda: dask.array.from_array(image, 40),
    }.get(holder, lambda: path)()
    (expected,) = labeler.predict([image])
    monkeypatch.setattr(labeler, "tile_size", 128)
    tiles = list(labeler.predict_tiles(held))
    assert [tile.window for tile in tiles] == [
        np.s_[0:100, 0:128],
        np.s_[0:100, 128:150],
    ]
    for window, codes, missing, probabilities in tiles:
        assert_array_equal(labeler.classes_[codes], expected[window])
        assert missing is probabilities is None


def test_missing_pixels_come_out_unlabelled_and_spare_their_neighbours(labeler):
    image, mask = blobs(2)
    hole = np.zeros(mask.shape, bool)
    hole[30:60, 40:70] = hole[::9, ::7] = True
    holed = np.where(hole, np.nan, image)
    (found,), (shares,) = labeler.predict([holed]), labeler.predict_proba([holed])
    assert_array_equal(found == -1, hole)
    assert not shares[hole].any()
    assert np.mean(found[~hole] == mask[~hole]) > 0.95
    assert (labeler.predict([image * np.nan])[0] == -1).all()


def test_missing_pixels_teach_nothing():
    image, mask = blobs(0)
    hole = np.zeros(mask.shape, bool)
    hole[:40] = True
    first = fitted([np.where(hole, np.nan, image)], [mask])
    second = fitted(
        [np.ma.array(np.where(hole, 1e6, image), mask=hole)], [np.where(hole, 7, mask)]
    )
    assert second.classes_.tolist() == [0, 1]
    assert_array_equal(*(model.predict_proba([image])[0] for model in (first, second)))


@pytest.mark.parametrize(
    ("n_bands", "dtype"), [(2, np.float64), (6, np.int16), (200, np.uint16)]
)
def test_the_last_band_counts_too(n_bands, dtype):
    def cube(seed):
        mask = blobs(seed, (64, 64))[1]
        bands = np.random.default_rng(seed).normal(5000, 100, (64, 64, n_bands))
        bands[..., -1 - n_bands // 20 :] += 400.0 * mask[..., None]
        return [bands.astype(dtype)], [mask]

    assert fitted(*cube(0)).score(*cube(1)) > 0.95


def test_bands_are_chosen_and_counted():
    image, mask = blobs(0)
    cube = np.dstack([image * np.nan, image, image, image, image])
    labeler = fitted([cube], [mask], bands=[1, 2, 4])
    assert labeler.score([cube], [mask]) > 0.95
    with pytest.raises(ValueError, match="image 1 has 1 band, but the training"):
        fitted([cube[..., [1] * 5], image], [mask, mask])


def test_grey_stands_in_for_rgb(labeler):
    image = blobs(2)[0]
    assert_array_equal(*labeler.predict([image, np.dstack([image] * 3)]))


@pytest.mark.parametrize(
    "classifier", [RandomForestClassifier(10, min_samples_leaf=5), LinearSVC()]
)
def test_a_stock_classifier(classifier):
    image, mask = blobs(0)
    labeler = fitted([image], [mask], classifier=classifier, backbone=None)
    assert labeler.score(*zip(blobs(2))) > 0.93
    assert hasattr(labeler, "predict_proba") == hasattr(classifier, "predict_proba")


def test_names_colours_and_whole_images(tmp_path):
    image, mask = landscape(0)
    colors = np.array([(0, 0, 255), (0, 255, 0), (255, 0, 0)], np.uint8)
    table = dict(zip(map(tuple, colors.tolist()), (4, 5, -1), strict=True))
    path = save(tmp_path / "mask.png", colors[mask])
    labeler = fitted([image], [path], color_table=table)
    assert labeler.classes_.tolist() == [4, 5]
    assert labeler.score([image], [path]) > 0.98
    sky, grass = image[:10, -20:], image[-10:, -20:]
    (found,) = fitted([sky, grass], ["sky", "grass"]).predict([grass])
    assert (found == "grass").all()
    with pytest.raises(ValueError, match="not one labelled pixel"):
        fitted([image], [np.full(mask.shape, -1)])


def test_search_and_model_file(tmp_path):
    images, masks = zip(*(blobs(seed, (48, 48)) for seed in range(4)), strict=True)
    grid = {"label__backbone": [None], "label__filter_bank__sigmas": [(), (1, 3)]}
    model = make_pixel_labeler().set_params(label__max_samples=2000)
    search = GridSearchCV(model, grid, cv=2).fit(images, masks)
    assert search.best_params_["label__filter_bank__sigmas"] == (1, 3)
    for best in (search.best_estimator_, model.fit(images, masks)):
        save_model(best, tmp_path / "my.model")
        assert_array_equal(
            load_model(tmp_path / "my.model").predict_proba(images)[0],
            best.predict_proba(images)[0],
        )


def test_a_large_image_is_sampled_by_windows(tmp_path, monkeypatch):
    monkeypatch.setattr(_survey, "_WHOLE_PIXELS", 2**16)
    monkeypatch.setattr(_survey, "_WINDOW_SIDE", 128)
    monkeypatch.setattr(_plan, "_MOST_PIXELS", 2**19)
    image, mask = (np.tile(part, (10, 10)) for part in blobs(0, (200, 200)))
    image[1900:1910, 50:60], mask[1900:1910, 50:60] = 6, 2
    paths = tmp_path / "image.tif", tmp_path / "mask.tif"
    for path, values in zip(paths, (image.astype(float), mask), strict=True):
        tifffile.imwrite(path, values, tile=(128, 128))
    sizes, fill = [], _pixels.fill_missing
    monkeypatch.setattr(
        _pixels, "fill_missing", lambda x, holes: sizes.append(x.size) or fill(x, holes)
    )
    labeler = fitted(*zip(paths), backbone=None)
    assert max(sizes) <= 384**2
    assert sum(sizes) < image.size / 2
    (found,) = labeler.predict([image[1800:, :200]])
    assert np.mean(found == mask[1800:, :200]) > 0.95
    assert found[105, 55] == 2


def test_progress(capsys, monkeypatch):
    monkeypatch.setattr(_training, "_QUIET_SECONDS", 0)
    for verbose in (False, True):
        fitted(*zip(blobs(0, (32, 32))), verbose=verbose)
        assert ("describing pixels" in capsys.readouterr().err) == verbose
