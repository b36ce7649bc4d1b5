"""TIFF files as instruments, GDAL, ImageJ and tifffile write them."""

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps

from sklearn_segclass import make_region_segmenter, read_image, read_samples, segment
from sklearn_segclass.io import Source
from sklearn_segclass.io.rasters import _tiff, _tiff_pages
from tests.helpers import save

RNG = np.random.default_rng(0)
RGB = RNG.integers(1, 256, (32, 48, 3), np.uint8)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.tif"


def no_data(value):
    return [(42113, "s", 0, value, True)]


def write_randomly(path, values, rng):
    """Write (H, W, bands) values in a random layout, and return its orientation."""
    options = {
        "byteorder": rng.choice(["<", ">"]),
        "bigtiff": rng.random() < 0.3,
        "compression": rng.choice([None, "zlib", "lzw", "zstd", "packbits", "lzma"]),
        "photometric": "minisblack",
    }
    if options["compression"] in ("zlib", "lzw") and values.itemsize < 8:
        options["predictor"] = rng.random() < 0.5
    if rng.random() < 0.5:
        options["tile"] = 16 * rng.integers(1, 3, 2)
        options["tile"] = tuple(options["tile"].tolist())
    else:
        options["rowsperstrip"] = int(rng.integers(1, 60))
    orientation = int(rng.integers(1, 9))
    options["extratags"] = [(274, "H", 1, orientation, False)]
    layout = rng.choice(["contig", "separate", "pages", "ome"])
    if values.shape[2] == 1:
        values = values[..., 0]
    elif layout in ("contig", "separate"):
        options |= {"planarconfig": layout, "metadata": None}
    else:
        options |= {
            "metadata": {"axes": "CYX"},
            "ome": layout == "ome" and values.itemsize < 8,
        }
    if values.ndim == 3 and layout != "contig":
        values = np.moveaxis(values, 2, 0)
    tifffile.imwrite(path, values, **options)
    return orientation


@pytest.mark.parametrize("seed", range(120))
def test_random_arrays_in_random_layouts_come_back(seed, path, monkeypatch):
    rng = np.random.default_rng(seed)
    dtype = np.dtype(
        rng.choice(["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"])
    )
    shape = (*rng.integers(2, 50, 2), rng.integers(1, 8))
    values = (
        (rng.normal(size=shape) * 10.0 ** (2 * dtype.itemsize))
        .astype("i8")
        .astype(dtype)
    )
    orientation = write_randomly(path, values, rng)
    places = Image.fromarray(
        np.arange(shape[0] * shape[1], dtype="i4").reshape(shape[:2])
    )
    places.getexif()[0x0112] = orientation
    upright = values.reshape(-1, shape[2])[np.array(ImageOps.exif_transpose(places))]

    if seed % 2:  # as a file too large to hold is read
        monkeypatch.setattr(_tiff, "_HELD_BYTES", 0)
    stored = read_samples(path, upright=False)
    assert stored.bands.dtype == dtype and stored[1:] == (None, None)
    assert_array_equal(stored.bands, values)
    with Source.of(path).open() as image:
        assert_array_equal(image.read().bands, upright)
        ends = [
            np.sort(rng.choice(side + 1, 2, False)).tolist() for side in image.shape
        ]
        window = slice(*ends[0]), slice(*ends[1])
        assert_array_equal(image.read(window).bands, upright[window])


@pytest.mark.parametrize("dtype", ["u1", "u2", "f4"])
def test_white_is_zero(dtype, path):
    grey, white = RGB[..., 0], {"u1": 255, "u2": 65535, "f4": 1}[dtype]
    stored = (255 - grey) * (white / 255)
    tifffile.imwrite(path, stored.astype(dtype), photometric="miniswhite")
    assert_array_equal(read_image(path)[..., 0], grey)


@pytest.mark.parametrize("mode", ["CMYK", "YCbCr", "P"])
def test_other_colour_models_look_as_in_pillow(mode, path):
    picture = Image.fromarray(RGB).convert(mode)
    assert_array_equal(read_image(save(path, picture)), picture.convert("RGB"))


def test_windows_that_overlap_decode_each_tile_once(path, monkeypatch):
    values = np.random.default_rng(0).integers(256, size=(64, 64), dtype=np.uint8)
    tifffile.imwrite(path, values, tile=(16, 16), compression="zlib")
    decoded, segment_of = [], _tiff_pages.segment_of

    def noting(file, page, index):
        decoded.append(index)
        return segment_of(file, page, index)

    monkeypatch.setattr(_tiff, "_HELD_BYTES", 0)
    monkeypatch.setattr(_tiff_pages, "segment_of", noting)
    with Source.of(path).open() as image:
        for window in np.s_[0:64, 0:40], np.s_[0:64, 24:64]:
            assert_array_equal(image.read(window).bands[..., 0], values[window])
    assert sorted(decoded) == list(range(16))


def test_jpeg_inside_a_tiff(path):
    tifffile.imwrite(
        path, np.full((32, 32, 3), (200, 40, 90), "u1"), compression="jpeg"
    )
    assert_allclose(read_image(path)[9, 9], (200, 40, 90), atol=3)


def test_overviews_and_masks_are_not_pages(path):
    valid = np.indices(RGB.shape[:2])[0] >= 5
    with tifffile.TiffWriter(path) as file:
        file.write(RGB, metadata=None)
        file.write(valid, subfiletype=4, photometric="mask", metadata=None)
        file.write(RGB[::2, ::2], subfiletype=1, metadata=None)
        file.write(valid[::2, ::2], subfiletype=5, photometric="mask", metadata=None)
    bands, missing, _ = read_samples(path)
    assert_array_equal(bands, RGB)
    assert_array_equal(missing, ~valid)


@pytest.mark.parametrize("flavour", ["imagej", "ome"])
def test_channels_are_bands_and_stacks_are_not(flavour, path):
    planes, options = (
        np.moveaxis(RGB, 2, 0),
        {flavour: True, "photometric": "minisblack"},
    )
    tifffile.imwrite(path, planes, metadata={"axes": "CYX"}, **options)
    assert_array_equal(read_image(path), RGB)
    for axes in ("ZYX", "TYX"):
        tifffile.imwrite(path, planes, metadata={"axes": axes}, **options)
        assert_array_equal(read_samples(path).bands, planes[..., None])


def test_bands_that_tifffile_was_told_nothing_about(path):
    tifffile.imwrite(path, bands := RNG.random((32, 48, 6)))
    assert_array_equal(read_samples(path).bands, bands)


@pytest.mark.parametrize(
    "description",
    [
        "<?xml version='1.0'?><OME><Image></OME>",
        '{"shape": [7, "x"]}',
        "ImageJ=1\nimages=x",
    ],
)
def test_a_broken_description_costs_no_image(description, path):
    tifffile.imwrite(
        path, RGB, description=description, metadata=None, extratags=no_data("none")
    )
    assert_array_equal(read_image(path), RGB)


def test_the_user_names_three_of_more_bands(path):
    tifffile.imwrite(path, np.dstack([RGB, ~RGB]), planarconfig="contig")
    assert_array_equal(read_image(path, bands=(5, 4, 3)), ~RGB[..., ::-1])
    model = make_region_segmenter().set_params(rescale__bands=(0, 1, 2))
    assert_array_equal(model.predict([path])[0], segment(RGB))
    with pytest.raises(ValueError, match="has 6 bands"):
        read_image(path, bands=(0, 1, 6))


@pytest.mark.parametrize(
    "infrared", [RGB[..., 0] // 4, RGB[..., 1], np.where(RGB[..., 0] > 99, 200, 40)]
)
def test_a_measurement_tagged_as_alpha_is_a_band(infrared, path):
    bands = np.dstack([RGB, infrared]).astype(np.uint8)
    tifffile.imwrite(path, bands, photometric="rgb", extrasamples=["unassalpha"])
    for image in (path, bands):
        assert_array_equal(read_samples(image).bands, bands)
        assert_array_equal(read_image(image, bands=(0, 1, 2)), RGB)
        with pytest.raises(ValueError, match="4 channels of measurements"):
            read_image(image)


@pytest.mark.parametrize(
    "alpha",
    [np.where(np.arange(48) < 30, 0, 255), np.linspace(0, 255, 48).round(), 128],
)
def test_real_transparency_is_on_white(alpha, path):
    layer = np.dstack([RGB, np.broadcast_to(alpha, RGB.shape[:2])]).astype(np.uint8)
    share = layer[..., 3:] / 255
    expected = RGB * share + 255 * (1 - share)
    tifffile.imwrite(path, layer, photometric="rgb", extrasamples=["unassalpha"])
    for image in (path, layer, layer / 255, layer * np.uint16(257)):
        assert_allclose(read_image(image), expected, atol=1)
    layer[..., :3] = (RGB * share).round()
    tifffile.imwrite(path, layer, photometric="rgb", extrasamples=["assocalpha"])
    assert_allclose(read_image(path), expected, atol=2)


@pytest.mark.parametrize(
    ("dtype", "value"),
    [("i2", "-9999"), ("u1", "0"), ("f4", "nan"), ("f4", "-3.4028235e+38")],
)
def test_no_data_marks_pixels_as_missing(dtype, value, path):
    bands = RGB.astype(dtype)
    bands[:4], bands[9, 9, 0] = float(value), 0
    tifffile.imwrite(path, bands, photometric="rgb", extratags=no_data(value))
    assert_array_equal(read_samples(path).missing, np.indices((32, 48))[0] < 4)
    with pytest.raises(ValueError, match=r"in 192 of 1,536 pixels.*cannot use missing"):
        segment(path)


@pytest.mark.parametrize(
    "options",
    [
        {"imagej": True, "resolution": (4, 2), "metadata": {"unit": "um"}},
        {"ome": True, "metadata": {"PhysicalSizeX": 0.25, "PhysicalSizeY": 0.5}},
        {"resolution": (40_000, 20_000), "resolutionunit": "centimeter"},
    ],
)
def test_the_size_of_a_pixel(options, path):
    tifffile.imwrite(path, RGB[..., 0], **options)
    with Source.of(path).open() as image:
        assert image.pixel_size == (0.5, 0.25, "µm")


@pytest.mark.parametrize("layout", [{}, {"tile": (16, 16)}, {"compression": "zlib"}])
def test_a_file_that_is_cut_off_is_refused(layout, path):
    tifffile.imwrite(path, RGB, **layout)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(ValueError, match="damaged"):
        read_image(path)
