"""A pixel labeler on images of another exposure, depth or pixel size."""

import numpy as np
import pytest
import rasterio
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.ndimage import gaussian_filter, label
from sklearn.pipeline import make_pipeline

import sklearn_segclass as sc
from sklearn_segclass.grid.resampling import Resampling
from sklearn_segclass.grid.windows import tiles_of, whole
from sklearn_segclass.image import ImageTransformer


def field(seed, n_cells=12, side=128, glow=400):
    """Return the light of round cells on a dim background, and their mask."""
    rng, (y, x) = np.random.default_rng(seed), np.indices((side, side))
    spots = rng.permutation((side // 32) ** 2)[:n_cells]
    is_taken = np.isin(y // 32 * (side // 32) + x // 32, spots)
    mask = is_taken & (np.hypot(y % 32 - 16, x % 32 - 16) < 8)
    return 40 + gaussian_filter(glow * mask * 1.0, 1), mask.astype(np.uint8)


def shot(light, seed=0):
    return np.random.default_rng(seed).poisson(light).astype(np.uint16)


def fitted(images, masks, **params):
    return sc.PixelLabeler(max_samples=4000, **params).fit(images, masks)


def iou(found, mask):
    return np.sum((found == 1) & (mask == 1)) / np.sum((found == 1) | (mask == 1))


@pytest.fixture(scope="module", params=["one mask", "strokes on three", "bright field"])
def case(request):
    """A fitted labeler, and the camera that took its images."""
    is_bright = request.param == "bright field"

    def camera(light, seed=0):
        return shot(1000 - light if is_bright else light, seed)

    lights, masks = zip(*(field(seed) for seed in range(3)), strict=True)
    images = [camera(light, seed) for seed, light in enumerate(lights)]
    if request.param != "strokes on three":
        return fitted(images[:1], masks[:1]), camera
    rows = np.arange(128)[:, None] % 32 == 16
    return fitted(images, [np.where(rows, m, np.int8(-1)) for m in masks]), camera


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x * 0.4,
        lambda x: x * 16,
        lambda x: x + 2000,
        lambda x: (x / 4095).astype(np.float32),
        lambda x: x.astype(np.int32) * 3 - 500,
    ],
)
def test_gain_offset_and_depth_change_nothing(case, change):
    labeler, camera = case
    light, mask = field(7)
    usual, changed = labeler.predict_proba([camera(light), change(camera(light))])
    assert iou(usual.argmax(axis=2), mask) > 0.9
    assert_allclose(changed, usual, atol=0.01)


@pytest.mark.parametrize("gain", [0.25, 4])
def test_another_exposure_with_its_own_noise(case, gain):
    labeler, camera = case
    light, mask = field(7)
    image = shot(gain * camera(light))
    assert iou(labeler.predict([image])[0], mask) > 0.88


@pytest.mark.parametrize(
    "kind", ["noise", "flat", "uneven", "hot pixels", "brighter", "steps"]
)
def test_a_blank_field_stays_blank(case, kind):
    labeler, camera = case
    y, x = np.indices((160, 160)) / 160 - 0.5
    image = camera(40 + (60 * (y * y + x * x) + 20 * x) * (kind == "uneven") + 10)
    if kind == "flat":
        image[:] = image[0, 0]
    if kind == "steps":  # a few grey levels in patches, as a JPEG has them
        image = np.rint(gaussian_filter(image / 3, 2.5)).astype(np.uint16)
    if kind == "hot pixels":
        image[[9, 90], [70, 20]] += 300
    found = labeler.predict([image * (16 if kind == "brighter" else 1)])[0]
    assert np.count_nonzero(found) <= 4


@pytest.mark.parametrize("seed", range(3))
def test_the_second_pass_adds_nothing_to_a_blank_field(seed):
    light, mask = field(0)
    labeler = sc.PixelLabeler(random_state=seed).fit([shot(1000 - light)], [mask])
    noise = shot(np.full((160, 160), 950))
    blanks = [np.rint(gaussian_filter(noise / 3, 2.5)), gaussian_filter(noise, 1)]
    revised = labeler.predict(blanks)
    labeler.second_pass_ = []
    for found, first in zip(revised, labeler.predict(blanks), strict=True):
        assert np.count_nonzero(found) <= np.count_nonzero(first) + 4


@pytest.mark.parametrize("side", [128, 640])
def test_a_lone_cell_is_found_at_its_size(case, side):
    labeler, camera = case
    light, mask = field(5, n_cells=1, side=side)
    (found,) = labeler.predict([camera(light) * 2.5])
    assert label(found)[1] == 1
    assert iou(found, mask) > 0.85


def test_a_field_that_is_mostly_cells(case):
    labeler, camera = case
    y, x = np.indices((128, 128))
    mask = np.hypot(y % 32 - 16, x % 32 - 16) < 14
    image = camera(40 + gaussian_filter(400.0 * mask, 1))
    assert iou(labeler.predict([image])[0], mask) > 0.85


@pytest.mark.parametrize("glare", [3000, 20_000])
def test_glaring_dust_hides_no_cell(case, glare):
    labeler, camera = case
    light, mask = field(3, side=256, n_cells=50)
    image = camera(light)
    image[:6, :128] = glare
    assert iou(labeler.predict([image])[0][32:], mask[32:]) > 0.85


def test_cells_are_no_dust_on_a_background_without_noise(case):
    labeler, camera = case
    light, mask = field(3, side=256, n_cells=2)
    ripples = gaussian_filter(np.random.default_rng(0).normal(0, 25, light.shape), 3)
    image = np.rint((light + ripples) / 4)
    if camera(np.zeros(1)) > 500:
        image = 255 - image
    assert iou(labeler.predict([image])[0], mask) > 0.85


def test_each_band_has_its_own_exposure():
    (one, first), (two, second) = field(0, 8), field(1, 8)
    image, mask = np.dstack([shot(one), shot(two)]), first + 2 * second
    labeler = fitted([image], [mask])
    assert labeler.score([image * [5, 0.3] + [0, 100]], [mask]) > 0.98


def test_values_are_kept_where_they_tell_the_classes_apart():
    def sample(seed):
        light, mask = field(seed, glow=(200, 600)[seed % 2])
        return shot(light, seed), mask * (1 + seed % 2)

    images, masks = zip(*map(sample, range(4)), strict=True)
    labeler = fitted(images, masks)
    assert labeler.score(*zip(sample(4), sample(5), strict=True)) > 0.98
    with pytest.raises(ValueError, match="image 0 has another sample type"):
        labeler.predict([images[0] / 65535])
    assert fitted(images, masks, exposure="relative").exposure_


def test_a_scene_on_the_map_keeps_its_values(tmp_path):
    def scene(name, is_water):
        rng = np.random.default_rng(0)
        bands = rng.normal(np.where(is_water, 300, 1500), 60, (3, 96, 96))
        place = "EPSG:32633", rasterio.Affine(10, 0, 5e5, 0, -10, 5e6)
        with rasterio.open(
            tmp_path / name, "w", "GTiff", 96, 96, 3, *place, "uint16"
        ) as f:
            f.write(bands.astype(np.uint16))
        return tmp_path / name

    shore = np.indices((96, 96))[1] < 30
    labeler = fitted([scene("shore.tif", shore)], [shore])
    lake, land = labeler.predict([scene("lake.tif", True), scene("land.tif", False)])
    assert lake.all()
    assert not land.any()


def slide(path, zooms, hole=False):
    """Write cells that differ only in size, at 0.5 µm over `zooms`; return classes."""
    y, x = np.indices((round(192 * zooms[0]), round(192 * zooms[1])))
    y, x = (y + 0.5) / zooms[0], (x + 0.5) / zooms[1]
    is_large = (y // 32 + x // 32) % 2
    cells = np.hypot(y % 32 - 16, x % 32 - 16) < 6 + 6 * is_large
    image = shot(200 + 600 * cells).astype(np.float32)
    mask = (cells * (1 + is_large)).astype(int)
    if hole:
        image[20:51, 33:70], mask[20:51, 33:70] = np.nan, -1
    size = {"resolution": (2 * zooms[1], 2 * zooms[0]), "metadata": {"unit": "um"}}
    tifffile.imwrite(path, image, imagej=True, **size)
    return mask


@pytest.fixture(scope="module")
def sized(tmp_path_factory):
    path = tmp_path_factory.mktemp("sized") / "a.tif"
    return fitted([path], [slide(path, (1, 1))])


@pytest.mark.parametrize("zooms", [(2, 2), (0.6, 0.6), (1, 2.3)])
def test_another_pixel_size_comes_back_on_its_own_grid(sized, zooms, tmp_path):
    mask = slide(path := tmp_path / "b.tif", zooms, hole=True)
    (found,) = sized.predict([path])
    assert_array_equal(found == -1, mask == -1)
    assert iou(found, mask) > 0.85
    assert np.mean(found == mask) > 0.97


def test_resampled_tilings_agree(sized, tmp_path, monkeypatch):
    slide(path := tmp_path / "b.tif", (1.5, 0.7), hole=True)
    (expected,) = sized.predict_proba([path])
    monkeypatch.setattr(sized, "tile_size", 100)
    tiles = list(sized.predict_tiles(path, probabilities=True))
    assert len(tiles) == 4
    for tile in tiles:
        assert_allclose(tile.probabilities, expected[tile.window], atol=1e-4)


def test_the_user_states_a_size_and_a_wild_one_is_refused(sized, tmp_path, monkeypatch):
    mask = slide(path := tmp_path / "b.tif", (2, 2))
    monkeypatch.setattr(sized, "pixel_size", 0.25)
    assert iou(sized.predict([tifffile.imread(path)])[0], mask) > 0.85
    monkeypatch.setattr(sized, "pixel_size", "1 mm")
    with pytest.raises(ValueError, match="past the limit of 16 times"):
        sized.predict([path])


def test_training_images_of_several_pixel_sizes(tmp_path):
    paths = [tmp_path / f"{i}.tif" for i in range(4)]
    masks = [slide(p, (z, z)) for p, z in zip(paths, (1, 2, 0.5, 1.5), strict=True)]
    labeler = fitted(paths[:3], masks[:3])
    assert_allclose(labeler.pixel_size_, [5e-7, 5e-7])
    sc.save_model(labeler, tmp_path / "a.model")
    assert (
        iou(sc.load_model(tmp_path / "a.model").predict(paths[3:])[0], masks[3]) > 0.85
    )


class Blanking(ImageTransformer):
    """Paints the right half as background."""

    def transform_one(self, record):
        image = record.image.copy()
        image[:, 64:] = image.min()
        return record.with_image(image)


def test_earlier_steps_are_not_ignored():
    light, mask = field(0, 16, glow=150)
    image, labeler = shot(light).astype(np.uint8), sc.PixelLabeler(max_samples=4000)
    left = mask * (np.arange(128) < 64)
    (found,) = make_pipeline(Blanking(), labeler).fit([image], [left]).predict([image])
    assert iou(found, left) > 0.9
    assert labeler.predict([image])[0][:, 64:].any()
    shrunk = make_pipeline(sc.Rescale(64 * 64), labeler).fit([image], [mask])
    (found,) = shrunk.predict([image])
    assert iou(found, mask) > 0.85
    assert not np.array_equal(found, labeler.predict([image])[0])


@pytest.mark.hypothesis
@pytest.mark.parametrize("new", [(1, 1), (7, 90), (40, 13), (77, 5)])
def test_resampling_is_pillows_in_any_window(new):
    values = np.random.default_rng(0).random((2, 31, 23), np.float32)
    resampling = Resampling((31, 23), new)
    found = resampling.apply(values)
    expected = Image.fromarray(values[1]).resize(new[::-1], Image.Resampling.BILINEAR)
    inner = np.s_[1:-1, 1:-1]  # Pillow treats the rim otherwise
    assert_allclose(found[1][inner], np.asarray(expected)[inner], atol=1e-5)
    for window in tiles_of(whole(new), 6, 11):
        part = resampling.apply(values[:, *resampling.needs(window)], window)
        assert_allclose(part, found[:, *window], atol=1e-6)
