"""Images and masks as users hold and save them."""

import struct
import zlib

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from sklearn_segclass import make_block_labeler, read_image, read_mask, segment
from tests.helpers import landscape, save

LEVELS = np.arange(256, dtype=np.uint8).reshape(16, 16)

FORMS = {
    "uint16": lambda x: x.astype(np.uint16) * 257,
    "shifted uint16": lambda x: x.astype(np.uint16) << 8,
    "big-endian": lambda x: (x.astype(np.uint16) * 257).astype(">u2"),
    "float64": lambda x: x / 255,
    "float32": lambda x: x.astype(np.float32) / 255,
    "float16": lambda x: (x / 255).astype(np.float16),
    "int64": lambda x: x.astype(np.int64),
    "list": lambda x: x.tolist(),
    "PIL": Image.fromarray,
    "Fortran": np.asfortranarray,
    "strided": lambda x: x.repeat(2, axis=1)[:, ::2],
    "read-only": lambda x: np.broadcast_to(x, x.shape),
    "opaque": lambda x: np.dstack([x, np.full(x.shape[:2], 255, np.uint8)]),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_converts_bit_for_bit(form, photo):
    every_level = np.dstack([LEVELS, LEVELS.T, ~LEVELS])
    assert_array_equal(read_image(FORMS[form](every_level)), every_level)
    assert_array_equal(segment(FORMS[form](photo)), segment(photo))


def test_overshoot_is_clipped():
    assert read_image([[-0.08, 1.1]])[0, :, 0].tolist() == [0, 255]


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (np.array([[0.0, 255.0]]), "floats from 0 to 255.*Divide by 255"),
        (np.array([[-1.0, 1.0]]), "floats from -1 to 1"),
        (np.array([[0.5, np.nan]]), "NaN.*0.5 to 0.5.*nan_to_num"),
        (np.array([[0.5, np.inf]]), "infinity"),
        (np.array([[0, 4095]]), "integers from 0 to 4095"),
        (np.zeros((3, 20, 30)), "channel-first"),
        (np.zeros((20, 30, 5)), "5 channels"),
        (np.zeros((0, 4, 3)), "empty"),
        (np.broadcast_to(np.uint8(0), (20_000, 20_000)), "past the limit"),
    ],
)
def test_bad_arrays_name_the_cause(image, message):
    with pytest.raises(ValueError, match=f"image 1 .*{message}"):
        make_block_labeler().fit([LEVELS, image], [0, 1])


@pytest.mark.parametrize("suffix", ["png", "tif", "bmp", "webp", "PNG"])
def test_lossless_formats(suffix, photo, tmp_path):
    path = save(tmp_path / f"é ü.{suffix}", photo, lossless=True)
    assert_array_equal(read_image(path), photo)
    assert_array_equal(segment(str(path)), segment(photo))


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("mode", ["L", "LA", "P", "I;16", "1"])
def test_grey_modes_read_as_they_look(mode, suffix, tmp_path):
    grey = np.where(LEVELS > 99, 255, 0).astype(np.uint8) if mode == "1" else LEVELS
    picture = (
        Image.fromarray(grey.astype(np.uint16) * 257)
        if mode == "I;16"
        else Image.fromarray(grey).convert(mode)
    )
    assert_array_equal(
        read_image(save(tmp_path / f"a.{suffix}", picture)), np.dstack([grey] * 3)
    )


def test_a_palette_gives_its_colours(photo, tmp_path):
    picture = Image.fromarray(photo).quantize(16)
    assert_array_equal(
        read_image(save(tmp_path / "a.gif", picture)), picture.convert("RGB")
    )


def test_cmyk_red_stays_red(tmp_path):
    path = save(tmp_path / "a.jpg", Image.new("CMYK", (16, 16), (0, 255, 255, 0)))
    assert_allclose(read_image(path)[8, 8], (255, 0, 0), atol=3)


def test_colours_under_transparent_pixels_change_nothing(photo, tmp_path):
    first = np.dstack([photo, np.full(photo.shape[:2], 255, np.uint8)])
    first[:30, :, 3] = 0
    second = first.copy()
    second[:30, :, :3] = 77
    assert_array_equal(read_image(first), read_image(save(tmp_path / "a.png", second)))
    assert (read_image(first)[:30] == 255).all()


def turned(path, image, orientation=6):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return save(path, image, exif=exif)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
def test_exif_rotation(suffix, tmp_path):
    image, mask = landscape(0)
    path, plain = (
        turned(tmp_path / f"a.{suffix}", image),
        save(tmp_path / f"b.{suffix}", image),
    )
    assert_array_equal(read_image(path), np.rot90(read_image(plain), -1))
    assert_array_equal(read_image(path, upright=False), read_image(plain))
    assert (
        make_block_labeler().fit([path], [np.rot90(mask, -1)]).score([image], [mask])
        > 0.8
    )
    with pytest.raises(ValueError, match=r"transposed.*EXIF.*upright=False"):
        make_block_labeler().fit([path], [mask])
    raw = make_block_labeler().set_params(rescale__upright=False)
    assert raw.fit([path], [mask]).score([path], [mask]) > 0.8


def test_bad_files_are_named(photo, tmp_path):
    page = Image.fromarray(photo)
    pages = save(tmp_path / "pages.tif", page, save_all=True, append_images=[page])
    cut = save(tmp_path / "cut.jpg", photo)
    cut.write_bytes(cut.read_bytes()[:1500])
    (text := tmp_path / "text.png").write_text("not a picture")
    for path, message in (
        (pages, "multi-page"),
        (cut, "damaged"),
        (text, "not an image"),
    ):
        with pytest.raises(ValueError, match=f"{path.name} is .*{message}"):
            segment(path)
    with pytest.raises(FileNotFoundError, match="missing"):
        segment(tmp_path / "missing.jpg")


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [11_000, 60_000])
def test_a_huge_file_is_refused_from_its_header(side, tmp_path):
    data = bytearray((path := save(tmp_path / "huge.png", LEVELS)).read_bytes())
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    path.write_bytes(data)
    with pytest.raises(ValueError, match=r"huge\.png is past the limit of 110,000,000"):
        segment(path)


@pytest.mark.parametrize(
    "values",
    [
        np.uint16([[0, 300, 65535]]),
        np.uint8([[0, 255, 0]]),
        np.array([[True, False, True]]),
    ],
)
def test_mask_values_are_unchanged(values, tmp_path):
    assert_array_equal(read_mask(save(tmp_path / "m.png", values)), values)
    assert_array_equal(
        read_mask(save(tmp_path / "m.tif", values.astype(np.float32))), values
    )


def test_a_palette_mask_gives_its_indices(tmp_path):
    picture = Image.fromarray(LEVELS)
    picture.putpalette(np.random.default_rng(0).bytes(768))
    assert_array_equal(read_mask(save(tmp_path / "m.png", picture)), LEVELS)


def test_masks_are_never_interpolated():
    image, mask = landscape(0, 700, 900)
    model = make_block_labeler().fit([image], [mask * 100.0])
    assert model.classes_.tolist() == [0, 100, 200]


def test_a_colour_mask_needs_a_table(tmp_path):
    image, mask = landscape(0)
    table = {(0, 0, 255): 0, (0, 255, 0): 1, (255, 0, 0): 2}
    path = save(tmp_path / "m.png", np.uint8(list(table))[mask])
    assert_array_equal(read_mask(path, table), mask)
    model = make_block_labeler()
    with pytest.raises(ValueError, match=r"m\.png is an RGB colour mask.*colour table"):
        model.fit([image], [path])
    assert (
        model.set_params(label__color_table=table)
        .fit([image], [path])
        .score([image], [path])
        > 0.8
    )
    with pytest.raises(
        ValueError, match=r"\(255, 0, 0\), which is not in the colour table"
    ):
        read_mask(path, dict(list(table.items())[:2]))


def test_masks_that_cannot_hold_classes(tmp_path):
    with pytest.raises(ValueError, match="continuous values"):
        read_mask([[0.5, 1.0]])
    with pytest.raises(ValueError, match="JPEG changes class values"):
        read_mask(save(tmp_path / "m.jpg", LEVELS))
