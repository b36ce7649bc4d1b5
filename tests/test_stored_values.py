"""What an image says of its bands and pixels, and what former models saw in it."""

import dask.array
import numpy as np
import pytest
import tifffile
import xarray
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from sklearn_segclass import Segmentation, read_image, read_samples
from sklearn_segclass.cli._parser import build_parser
from sklearn_segclass.io import PixelSize, Reading, Source
from sklearn_segclass.io.rasters._writing import write_png, write_tiff
from tests.helpers import save

RGB = np.random.default_rng(0).integers(1, 250, (32, 48, 3), np.uint8)
GREY, PLANES = RGB[..., 0], np.moveaxis(RGB, 2, 0)
ROWS, COLUMNS = np.indices((32, 48))
TOP = ROWS < 8
HEIGHTS = np.linspace(0, 255, 48).round()[COLUMNS]
RAMP = np.arange(256)
GREEN = np.array([0 * RAMP, RAMP, 0 * RAMP], np.uint8)
NAMES = "DAPI", "Actin", "CD3"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.tif"


def told(image, name, **reading):
    with Source.of(image, reading=Reading(**reading)).open() as opened:
        return getattr(opened, name)


def formerly(image):
    return Source.of(image, reading=Reading(is_former=True)).read()


def with_band(band):
    return np.dstack([RGB, np.broadcast_to(band, GREY.shape)]).astype(np.uint8)


@pytest.mark.parametrize("band", [0, 255, 255 * TOP, HEIGHTS])
@pytest.mark.parametrize("first", [0, 2])
def test_an_undeclared_band_is_a_measurement(band, first, path):
    values = with_band(band)[..., first:]
    tifffile.imwrite(
        path, values, photometric="minisblack", planarconfig="contig",
        extrasamples=[0] * (3 - first),
    )  # fmt: skip
    for image in (values, values / 255, path):
        assert read_samples(image)[1:] == (None, None)
        assert told(image, "n_bands") == 4 - first


@pytest.mark.parametrize("band", [0, HEIGHTS, HEIGHTS * (ROWS == 3)])
@pytest.mark.parametrize("suffix", [".tif", ".png"])
def test_a_declared_alpha_that_is_no_mask_is_a_measurement(band, suffix, path):
    samples = read_samples(save(path.with_suffix(suffix), with_band(band)))
    assert_array_equal(samples.bands, with_band(band))
    assert samples[1:] == (None, None)


@pytest.mark.parametrize("suffix", [".tif", ".png"])
def test_a_declared_mask_marks_missing_pixels(suffix, path):
    alpha = (100 * (ROWS - 7)).clip(0, 255)
    path = save(path.with_suffix(suffix), with_band(alpha))
    bands, missing, opacity = read_samples(path)
    assert_array_equal(bands, RGB)
    assert_array_equal(missing, TOP)
    assert_array_equal(opacity, alpha)
    assert (read_image(path)[TOP] == 255).all()
    assert_array_equal(read_samples(save(path, with_band(255))).bands, RGB)
    empty = read_samples(save(path, 0 * with_band(0)))
    assert empty.bands.shape == RGB.shape and empty.missing.all()


def test_a_blank_or_unchosen_channel_hides_nothing_from_view():
    assert_array_equal(read_image(with_band(0)[..., 2:])[..., 0], RGB[..., 2])
    assert_array_equal(read_image(with_band(HEIGHTS), bands=(0, 1, 2)), RGB)


@pytest.mark.parametrize("suffix", [".tif", ".png"])
def test_a_lookup_table_is_only_shown(suffix, path):
    picture = Image.fromarray(GREY)
    picture.putpalette(GREEN.T.tobytes())
    path = save(path.with_suffix(suffix), picture)
    assert_array_equal(read_samples(path).bands, GREY[..., None])
    assert_array_equal(read_image(path), GREEN.T[GREY])
    assert_array_equal(read_image(path, bands=0)[..., 0], GREY)
    assert_array_equal(formerly(path).bands, GREEN.T[GREY])


@pytest.mark.parametrize("suffix", [".gif", ".png"])
@pytest.mark.parametrize("photo", [RGB, np.dstack([GREY] * 3)])
@pytest.mark.parametrize("n_colors", [2, 256])
def test_a_photo_with_a_palette_stays_colours(suffix, photo, n_colors, path):
    picture = Image.fromarray(photo).quantize(n_colors)
    found = read_samples(save(path.with_suffix(suffix), picture)).bands
    assert_array_equal(found, picture.convert("RGB"))


def test_white_is_zero_is_only_shown(path):
    tifffile.imwrite(path, GREY, photometric="miniswhite")
    assert_array_equal(read_samples(path).bands[..., 0], GREY)
    assert_array_equal(formerly(path).bands[..., 0], ~GREY)
    with Source.of(path).open(shown=True) as image:
        assert_array_equal(image.as_measured().read().bands[..., 0], GREY)


def test_imagej_states_a_scale_and_an_offset(path):
    stored, line = GREY + np.uint16(32700), {"cf": 0, "c0": -32768.0, "c1": 1.0}
    tifffile.imwrite(path, stored, imagej=True, metadata=line)
    assert_array_equal(read_samples(path).bands[..., 0], GREY - 68.0)
    assert_array_equal(formerly(path).bands[..., 0], stored)
    assert not told(path, "is_calibrated", is_former=True)


def test_former_models_guess_at_transparency_as_they_did(path):
    for image in (with_band(HEIGHTS), save(path, with_band(HEIGHTS))):
        bands, missing, opacity = formerly(image)
        assert_array_equal(bands, RGB)
        assert_array_equal(opacity, HEIGHTS)
        assert missing is None
    assert formerly(with_band(0)).absent().all()
    six = np.dstack([RGB, RGB[..., :2], 255 * TOP]).astype(np.uint8)
    tifffile.imwrite(path, six, photometric="rgb", extrasamples=[0, 0, 2])
    assert_array_equal(formerly(path).bands, six)


def test_former_models_know_no_sidecars_scales_or_rounding(path):
    values = np.where(TOP, np.finfo("f4").min, GREY.astype("f4"))
    tifffile.imwrite(path, values, extratags=[(42113, "s", 0, "-3.40282e+38", True)])
    band = '<PAMRasterBand band="1"><Scale>2</Scale></PAMRasterBand>'
    path.with_name("a.tif.aux.xml").write_text(f"<PAMDataset>{band}</PAMDataset>")
    assert_array_equal(read_samples(path).bands[~TOP, 0], 2.0 * GREY[~TOP])
    assert_array_equal(formerly(path).bands[..., 0], values)
    assert formerly(path).missing is None
    tifffile.imwrite(path, GREY * ~TOP, extratags=[(42113, "s", 0, "0", True)])
    assert_array_equal(formerly(path).missing, TOP)


@pytest.mark.parametrize(
    ("flavour", "metadata", "names"),
    [
        ("ome", {"Channel": {"Name": list(NAMES)}}, NAMES),
        ("ome", {"Channel": {"Name": [f"Channel:0:{k}" for k in range(3)]}}, None),
        ("ome", {"Channel": {"Name": ["DAPI", "DAPI", "CD3"]}}, None),
        ("ome", {}, None),
        ("imagej", {"Labels": [f"{name}\nnotes" for name in NAMES]}, NAMES),
        ("imagej", {"Labels": [f"c:{k}/3 - well #1" for k in (1, 2, 3)]}, None),
        ("imagej", {"Labels": [f"well_w{k}.TIF" for k in (1, 2, 3)]}, None),
    ],
)
def test_the_names_of_channels(flavour, metadata, names, path):
    options = {flavour: True, "photometric": "minisblack"}
    tifffile.imwrite(path, PLANES, metadata={"axes": "CYX"} | metadata, **options)
    assert told(path, "band_names") == names
    if names:
        found = read_samples(path, bands=["CD3", 0]).bands
        assert_array_equal(found, RGB[..., [2, 0]])
    else:
        with pytest.raises(ValueError, match="no band named 'Actin'"):
            read_samples(path, bands=["Actin"])


@pytest.mark.parametrize("dims", ["band y x", "y x stain", "lat channel lon", "c u v"])
def test_a_data_array_says_where_its_bands_are(dims):
    dims = dims.split()
    (name,) = {"band", "stain", "channel", "c"}.intersection(dims)
    values = np.moveaxis(RGB, 2, dims.index(name))
    image = xarray.DataArray(values, {name: list(NAMES)}, dims)
    assert_array_equal(read_samples(image).bands, RGB)
    assert told(image.chunk(), "band_names") == NAMES
    assert_array_equal(read_image(image.expand_dims(["T", "Z"])), RGB)


def test_a_data_array_as_rioxarray_gives_it():
    notes = {"long_name": NAMES, "scale_factor": 0.5, "_FillValue": 0}
    image = xarray.DataArray(PLANES * ~TOP, {"band": [1, 2, 3]}, ["band", "y", "x"])
    assert told(image, "band_names") is None
    bands, missing, _ = read_samples(image.assign_attrs(notes), bands="Actin")
    assert_array_equal(bands[..., 0], RGB[..., 1] * ~TOP / 2)
    assert_array_equal(missing, TOP)
    series = read_samples(image.rename(band="time")).bands
    assert series.shape == (3, *GREY.shape, 1)


def test_a_masked_dask_array_keeps_its_mask():
    lazy = dask.array.ma.masked_equal(dask.array.from_array(GREY * ~TOP, 16), 0)
    with Source.of(lazy).open() as image:
        assert_array_equal(image.read().missing, TOP)
        assert image.read(np.s_[8:20, 0:9]).missing is None


@pytest.mark.parametrize(
    ("options", "sides"),
    [
        (
            {"ome": True, "metadata": {
                "PhysicalSizeX": 0.25, "PhysicalSizeY": 500,
                "PhysicalSizeYUnit": "nm"}},
            (0.5, 0.25),
        ),
        ({"imagej": True, "resolution": (4, 2), "metadata": {"unit": "nm"}},
         (5e-4, 2.5e-4)),
        ({"imagej": True, "resolution": (4, 2), "metadata": {"unit": "\\u00B5m"}},
         (0.5, 0.25)),
        ({"description": "Aperio Image Library\n|AppMag = 20|MPP = 0.4990",
          "metadata": None}, (0.499, 0.499)),
        ({"imagej": True, "resolution": (72, 72), "metadata": {"unit": "inch"}}, None),
        ({"resolution": (300, 300), "resolutionunit": "inch"}, None),
        ({"resolution": (118, 118), "resolutionunit": "centimeter"}, None),
    ],
)  # fmt: skip
def test_a_micrograph_is_measured_in_microns(options, sides, path):
    tifffile.imwrite(path, GREY, **options)
    expected = sides and (*map(pytest.approx, sides), "µm")
    assert told(path, "pixel_size") == expected


@pytest.mark.parametrize(
    ("given", "size"),
    [
        (0.5, (0.5, 0.5, "µm")),
        (np.array([2, 1]), (2, 1, "µm")),
        ((0.5, 0.25, "mm"), (0.5, 0.25, "mm")),
        ([3, "microns"], (3, 3, "µm")),
        ("0.5 mm", (0.5, 0.5, "mm")),
        ("2,1e-1um", (2, 0.1, "µm")),
    ],
)
def test_the_users_pixel_size_holds(given, size, path):
    tifffile.imwrite(
        path, GREY, imagej=True, resolution=(9, 9), metadata={"unit": "um"}
    )
    assert told(path, "pixel_size", pixel_size=given) == size


@pytest.mark.parametrize(
    "given", [0, -1, np.nan, True, "mm", "1 parsec", (1,) * 4, (), "0,5 mm", "1.2.3"]
)
def test_a_bad_pixel_size_is_refused(given):
    with pytest.raises(ValueError, match="pixel_size"):
        Reading(pixel_size=given)


def test_the_command_takes_names_and_a_pixel_size():
    line = "segment a.tif -o out --bands NIR,2 --pixel-size 0.5mm"
    options = build_parser().parse_args(line.split())
    assert (options.bands, options.pixel_size) == (("NIR", 1), (0.5, 0.5, "mm"))


@pytest.mark.parametrize("size", [PixelSize(0.5, 0.25, "µm"), PixelSize(2, 1, "mm")])
def test_results_carry_the_pixel_size(size, path):
    with open(path, "wb") as file:
        write_tiff(file, GREY, pixel_size=size)
    assert_allclose(told(path, "pixel_size").in_metres(), size.in_metres())
    with open(path, "wb") as file:
        write_png(file, GREY, {}, pixel_size=size)
    with Image.open(path) as picture:
        assert_allclose(np.divide(0.0254, picture.info["dpi"])[::-1], size.in_metres())


@pytest.mark.parametrize("name", ["label image", "Macro", "Image1"])
@pytest.mark.parametrize("is_first", [False, True])
def test_a_slide_opens_beside_its_label(name, is_first, path):
    slide = np.tile(RGB, (4, 4, 1))
    sizes = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}
    with tifffile.TiffWriter(path, ome=True) as file:
        if is_first:
            file.write(RGB, metadata={"Name": name})
        file.write(slide, tile=(64, 64), subifds=1, metadata=sizes)
        file.write(slide[::2, ::2], tile=(64, 64), subfiletype=1)
        if not is_first:
            file.write(RGB, metadata={"Name": name})
    assert_array_equal(read_image(path), slide)
    assert told(path, "pixel_size") == (0.5, 0.5, "µm")


def test_a_second_scene_is_not_passed_over(path):
    with tifffile.TiffWriter(path, ome=True) as file:
        file.write(np.tile(RGB, (4, 4, 1)))
        file.write(RGB)
    with pytest.raises(ValueError, match="multi-page file of 2 images"):
        read_image(path)


def test_a_record_shows_the_colours_and_holds_the_stored_values(path):
    tifffile.imwrite(path, GREY, colormap=GREEN * np.uint16(257))
    for image, stored in ((path, GREY[..., None]), (with_band(HEIGHTS),) * 2):
        record = Segmentation(Source.of(image))
        assert_array_equal(record.image, read_image(image))
        assert_array_equal(record.bands, stored)
