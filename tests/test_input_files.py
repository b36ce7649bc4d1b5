"""Photos as users hold and save them."""

import struct
import sys
import zlib

import numpy as np
import pillow_heif
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

from sklearn_segclass import (
    make_block_labeler,
    make_region_segmenter,
    read_image,
    segment,
)
from tests.helpers import landscape, save

LEVELS = np.arange(256, dtype=np.uint8).reshape(16, 16)
ORIENTATION_6 = struct.pack("<HHIH2x", 274, 3, 1, 6)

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
        (np.array([[0.5, np.nan]]), "NaN in 1 of 2 pixels.*nan_to_num"),
        (np.array([[0.5, np.inf]]), "infinity"),
        (np.ma.masked_equal([[0, 7]], 7), "no-data.*cannot use missing pixels"),
        (np.zeros((9, 9, 257)), "limit of 256 bands"),
        (np.zeros((3, 20, 30)), "channel-first"),
        (np.zeros((20, 30, 5)), r"5 channels.*bands=\(0, 1, 2\).*--bands"),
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


def exif_with(*entries):
    table = struct.pack("<IH", 8, len(entries)) + b"".join(entries) + bytes(4)
    return b"Exif\0\0II*\0" + table


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
@pytest.mark.parametrize(
    ("exif", "turns"),
    [
        (exif_with(ORIENTATION_6, struct.pack("<HHI4s", 282, 2, 3, b"72")), -1),
        (exif_with(struct.pack("<HHI4s", 274, 2, 2, b"6")), 0),
        (exif_with(struct.pack("<HHIH2x", 274, 3, 1, 99)), 0),
        (b"Exif\0\0II*\0\xff\xff\xff\x7f", 0),
        (b"Exif\0\0garbage", 0),
    ],
)
def test_broken_exif_costs_no_photo(suffix, exif, turns, photo, tmp_path):
    clean = read_image(save(tmp_path / f"clean.{suffix}", photo))
    path = save(tmp_path / f"a.{suffix}", photo, exif=exif)
    assert_array_equal(read_image(path), np.rot90(clean, turns))


@pytest.mark.parametrize("place", [33, -12])
@pytest.mark.parametrize("is_huge", [False, True])
def test_a_broken_png_chunk_costs_no_photo(place, is_huge, photo, tmp_path):
    text = b"zTXtnote\0\0" + zlib.compress(bytes(2**21 if is_huge else 9))
    checksum = zlib.crc32(text) if is_huge else 0
    chunk = struct.pack(">I", len(text) - 4) + text + struct.pack(">I", checksum)
    data = (path := save(tmp_path / "a.png", photo)).read_bytes()
    path.write_bytes(data[:place] + chunk + data[place:])
    assert_array_equal(read_image(path), photo)


def test_heic_is_read_or_names_its_extra(photo, tmp_path, monkeypatch):
    pillow_heif.from_pillow(Image.fromarray(photo)).save(
        path := tmp_path / "a.heic", quality=-1, chroma=444
    )
    assert_allclose(read_image(path), photo, atol=3)
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(ValueError, match=r"a\.heic is a HEIC.*\[heic\]"):
        read_image(path)


def test_a_raw_file_is_not_read_as_its_thumbnail(photo, tmp_path):
    with pytest.raises(ValueError, match=r"a\.NEF is a camera raw file"):
        read_image(save(tmp_path / "a.NEF", photo, format="TIFF"))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_every_orientation_is_what_pillow_shows(orientation, suffix, photo, tmp_path):
    path = turned(tmp_path / f"a.{suffix}", photo, orientation)
    with Image.open(turned(tmp_path / "b.png", photo, orientation)) as picture:
        shown = np.asarray(ImageOps.exif_transpose(picture))
    for upright, expected in ((True, shown), (False, photo)):
        assert_array_equal(read_image(path, upright=upright), expected)
        with Image.open(path) as picture:
            assert_array_equal(read_image(picture, upright=upright), expected)


@pytest.mark.parametrize("form", [np.asarray, memoryview, Image.fromarray])
def test_frames_that_share_a_buffer_get_their_own_results(form):
    frames = [landscape(seed)[0] for seed in range(3)]

    def video():
        buffer = np.empty_like(frames[0])
        for frame in frames:
            buffer[:] = frame
            yield form(buffer)

    found = make_region_segmenter().predict(video())
    assert_array_equal(list(found), [segment(frame) for frame in frames])
