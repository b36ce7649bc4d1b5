"""Rasters on the map: what GDAL finds in them and beside them."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import rasterio
import rasterio.shutil
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from rasterio import CRS, Affine
from rasterio.enums import ColorInterp
from rasterio.transform import GCPTransformer

from sklearn_segclass import read_image, read_mask, read_samples
from sklearn_segclass.io import Place, Reading, Source
from sklearn_segclass.io.rasters import _gdal_files
from sklearn_segclass.io.rasters._writing import write_tiff

BANDS = np.random.default_rng(0).integers(1, 250, (32, 48, 5)).astype(np.uint16)
GREY = BANDS[..., 0].astype(np.uint8)
TOP = np.indices((32, 48))[0] < 8
UTM, GRID = CRS.from_epsg(32633), Affine(10, 0, 500_000, 0, -10, 5_000_000)
LOSSLESS = {"QUALITY": 100, "REVERSIBLE": "YES"}
BENT = tuple(
    (row, column, 500_000 + 10 * column + 0.04 * (row - 16) ** 2, 5e6 - 10 * row, 0)
    for row in (0, 16, 32)
    for column in (0, 24, 48)
)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(path, values, crs=UTM, grid=GRID, driver="GTiff", options=(), **attributes):
    planes = np.moveaxis(np.atleast_3d(values), 2, 0)
    n, height, width = planes.shape
    with rasterio.open(
        path, "w", driver, width, height, n, crs, grid, planes.dtype, **dict(options)
    ) as file:
        for name, value in attributes.items():
            setattr(file, name, value)
        file.write(planes)
    return path


def told(image, name, **reading):
    with Source.of(image, reading=Reading(**reading)).open() as opened:
        return getattr(opened, name)


def write_notes(path, text):
    Path(f"{path}.aux.xml").write_text(f"<PAMDataset>{text}</PAMDataset>")


def write_vrt(path, *sources, kinds=("UInt16", "Byte")):
    bands = "".join(
        f'<VRTRasterBand dataType="{kind}" band="{k}"><SimpleSource>'
        f'<SourceFilename relativeToVRT="1">{source}</SourceFilename>'
        "</SimpleSource></VRTRasterBand>"
        for k, (source, kind) in enumerate(zip(sources, kinds, strict=False), 1)
    )
    Path(path).write_text(
        f'<VRTDataset rasterXSize="48" rasterYSize="32"><SRS>EPSG:32633</SRS>'
        f"<GeoTransform>500000,10,0,5000000,0,-10</GeoTransform>{bands}</VRTDataset>"
    )
    return path


@pytest.mark.parametrize(
    ("name", "driver", "options"),
    [
        ("a.tif", "GTiff", {}),
        ("a.jp2", "JP2OpenJPEG", LOSSLESS),
        ("a.img", "HFA", {}),
        ("a.img", "ENVI", {}),
        ("a.dat", "ENVI", {"INTERLEAVE": "BIP"}),
        ("a.raw", "ENVI", {}),
        ("a.bil", "EHdr", {}),
    ],
)
def test_formats_give_their_bands_and_place(name, driver, options):
    write(name, BANDS, driver=driver, options=options)
    with Source.of(name).open() as image:
        assert (image.place.crs, image.place.transform) == (UTM, GRID)
        assert (image.pixel_size, image.band_names) == ((10, 10, "m"), None)
        assert image.dtype == np.uint16 and not image.is_calibrated
        assert_array_equal(image.read().bands, BANDS)
        assert_array_equal(image.read(np.s_[3:9, 5:40]).bands, BANDS[3:9, 5:40])


def test_a_jpeg2000_is_read_from_its_content_and_as_a_mask():
    write("a.jp2", GREY, driver="JP2OpenJPEG", options=LOSSLESS)
    with open("a.jp2", "rb") as file:
        assert told(file, "place").transform == GRID
    assert_array_equal(read_mask("a.jp2"), GREY)
    write("b.jp2", GREY, driver="JP2OpenJPEG")
    with pytest.raises(ValueError, match="lossy"):
        read_mask("b.jp2")


@pytest.mark.parametrize(
    ("name", "driver", "options"),
    [("a.dat", "ENVI", {}), ("a.jp2", "JP2OpenJPEG", LOSSLESS)],
)
def test_a_file_that_is_cut_off_is_refused(name, driver, options):
    write(name, BANDS, driver=driver, options=options)
    Path(name).write_bytes(Path(name).read_bytes()[:-4000])
    with pytest.raises(ValueError, match=f"{name} is damaged"):
        read_samples(name)


def test_a_codec_that_gdal_lacks_costs_no_place():
    with tifffile.TiffFile(write("a.tif", GREY)) as tiff:
        tags = [t for t in tiff.pages.first.tags if t.code > 33000]
        copies = [(t.code, t.dtype, t.count, t.value) for t in tags]
    tifffile.imwrite("b.tif", GREY, compression="jpegxl", extratags=copies)
    assert told("b.tif", "place") == Place(UTM, GRID)
    assert_array_equal(read_samples("b.tif").bands[..., 0], GREY)


def test_a_vrt_joins_files_of_any_types():
    write("deep.tif", BANDS[..., 1] * 9)
    write("grey.png", GREY, driver="PNG")
    write_vrt("inner.vrt", "deep.tif")
    source = Source.of(write_vrt("a.vrt", "inner.vrt", "grey.png"))
    assert_array_equal(source.read().bands, np.dstack([BANDS[..., 1] * 9, GREY]))
    names = ["a.vrt", "inner.vrt", "deep.tif", "grey.png", "grey.png.aux.xml"]
    assert [Path(file).name for file in source.files()] == names
    Path("deep.tif").unlink()
    with pytest.raises(ValueError, match=r"deep\.tif, which is not a file"):
        source.read()


def test_a_vrt_that_holds_itself_is_an_error():
    with pytest.raises(ValueError, match=r"a\.vrt"):
        read_samples(write_vrt("a.vrt", "a.vrt"))


@pytest.fixture
def opened_in_gdal(monkeypatch):
    """Note the files that would be opened in GDAL, and open none."""
    paths = []

    def refuse(path, drivers, name):
        paths.append((Path(path).name, drivers))
        raise ValueError(f"{name} was stopped.")

    monkeypatch.setattr(_gdal_files, "_opened", refuse)
    return paths


@pytest.mark.parametrize(
    "source",
    ["https://a.invalid/b.tif", "/vsicurl/a.invalid/b.tif", "/vsis3/a/b", "tiles.xml"],
)
@pytest.mark.parametrize("depth", [1, 2])
def test_a_vrt_that_leads_to_the_network_is_refused(source, depth, opened_in_gdal):
    Path("tiles.xml").write_text("<GDAL_WMS><Service/></GDAL_WMS>")
    write_vrt("1.vrt", source)
    write_vrt("2.vrt", "1.vrt")
    with pytest.raises(ValueError, match="only local image files are read"):
        read_samples(f"{depth}.vrt")
    assert opened_in_gdal == []


@pytest.mark.parametrize("ending", ["msk", "ovr"])
def test_a_sidecar_must_be_a_tiff_before_gdal_may_choose(ending, opened_in_gdal):
    Path(f"{write('a.tif', GREY)}.{ending}").write_text("<GDAL_WMS/>")
    with pytest.raises(ValueError, match="was stopped"):
        read_samples("a.tif")
    assert opened_in_gdal == [(f"a.tif.{ending}", ["GTiff"])]


def test_overviews_elsewhere_are_refused():
    item = '<MDI key="OVERVIEW_FILE">other.tif</MDI>'
    write_notes(write("a.tif", GREY), f'<Metadata domain="OVERVIEWS">{item}</Metadata>')
    with pytest.raises(ValueError, match=r"overviews at other\.tif"):
        read_samples("a.tif")


def test_plain_images_do_not_wait_for_gdal():
    Image.fromarray(GREY).save("a.png")
    tifffile.imwrite("a.tif", GREY, imagej=True, metadata={"unit": "um"})
    code = (
        "import sys; from sklearn_segclass import read_samples as read; "
        "read('a.png'); read('a.tif'); sys.exit('rasterio' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("is_internal", [False, True])
def test_a_mask_marks_missing_pixels(is_internal):
    write("a.tif", BANDS)
    with (
        rasterio.Env(GDAL_TIFF_INTERNAL_MASK=is_internal),
        rasterio.open("a.tif", "r+") as file,
    ):
        file.write_mask(~TOP)
    with Source.of("a.tif").open() as image:
        assert_array_equal(image.read().missing, TOP)
        assert_array_equal(image.read(np.s_[6:12, 1:4]).missing, TOP[6:12, 1:4])
    assert len(Source.of("a.tif").files()) == 2 - is_internal


@pytest.mark.parametrize("name", ["a.tif", "a.png"])
def test_notes_give_each_band_its_own_no_data(name):
    values = BANDS[..., :3].astype(np.uint8)
    values[:4, :, 0], values[4:8, :, 2], values[20, 20, 1] = 251, 252, 251
    Image.fromarray(values).save(name)
    band = '<PAMRasterBand band="{}"><NoDataValue>{}</NoDataValue></PAMRasterBand>'
    write_notes(name, band.format(1, 251) + band.format(3, 252))
    assert_array_equal(read_samples(name).missing, TOP)
    assert read_samples(name, bands=1).missing is None


def test_notes_overrule_the_place_in_the_file():
    write("a.tif", GREY)
    write_notes("a.tif", "<GeoTransform>600000,10,0,5000000,0,-10</GeoTransform>")
    assert told("a.tif", "place").transform.c == 600_000


@pytest.mark.parametrize(
    ("dtype", "value", "tag"),
    [
        ("f4", np.finfo("f4").min, "-3.40282e+38"),
        ("f4", np.finfo("f4").min, "-3.4028235e+38"),
        ("f4", np.finfo("f4").max, "3.402823e+38"),
        ("f8", np.finfo("f8").min, "-1.79769e+308"),
        ("f8", np.float32(-9999.9), "-9999.9"),
    ],
)
def test_a_rounded_no_data_value_is_found(dtype, value, tag):
    values = np.where(TOP, value, GREY.astype(dtype))
    tifffile.imwrite("a.tif", values, extratags=[(42113, "s", 0, tag, True)])
    assert_array_equal(read_samples("a.tif").missing, TOP)


def test_two_encodings_of_a_scene_read_alike():
    old = write("old.tif", BANDS, scales=[1e-4] * 5)
    counts = np.where(TOP[..., None], 0, BANDS + 1000)
    new = write("new.tif", counts, scales=[1e-4] * 5, offsets=[-0.1] * 5, nodata=0)
    bands, missing, _ = read_samples(new)
    assert bands.dtype == told(new, "dtype") == np.float32
    assert_array_equal(missing, TOP)
    assert_array_equal(bands[~TOP], read_samples(old).bands[~TOP])
    assert_allclose(bands[~TOP], BANDS[~TOP] / 10_000, 1e-6)
    assert told(new, "is_calibrated")
    assert told(write("units.tif", GREY, units=["K"]), "is_calibrated")


def test_each_band_has_its_own_scale_and_a_mask_has_none():
    write("a.tif", BANDS, scales=[1, 2, 3, 4, 5])
    found = read_samples("a.tif", bands=(4, 1)).bands
    assert_array_equal(found, BANDS[..., [4, 1]] * [5, 2])
    assert_array_equal(read_mask(write("m.tif", GREY, scales=[2])), GREY)


def test_bands_are_chosen_by_their_descriptions():
    names = "blue", "green", "red", "NIR", "SWIR"
    write("a.tif", BANDS, descriptions=names)
    assert told("a.tif", "band_names") == names
    assert told("a.tif", "band_indices", bands=("nir", 0)) == (3, 0)
    rgb = read_image("a.tif", bands=("red", "green", "blue"))
    assert_array_equal(rgb, BANDS[..., 2::-1])
    with pytest.raises(ValueError, match=r"named 'B8'\. It has 'blue', 'green'"):
        read_samples("a.tif", bands="B8")


@pytest.mark.parametrize("place", [1, 3, 5])
@pytest.mark.parametrize("driver", ["GTiff", "VRT"])
def test_an_alpha_marks_missing_pixels_after_any_band(place, driver):
    values = np.insert(BANDS, place, np.where(TOP, 0, 65535), axis=2)
    roles = [ColorInterp.gray, *[ColorInterp.undefined] * 4]
    roles.insert(place, ColorInterp.alpha)
    path = write("a.tif", values, colorinterp=roles)
    if driver == "VRT":
        path = "a.vrt"
        rasterio.shutil.copy("a.tif", path, driver="VRT")
    bands, missing, _ = read_samples(path)
    assert_array_equal(bands, BANDS)
    assert_array_equal(missing, TOP)
    assert place not in told(path, "band_indices")


@pytest.mark.parametrize(
    ("crs", "grid", "sides"),
    [
        ("EPSG:32633", Affine(1, 0.8, 5e5, 0, -1, 5e6), (1, 1)),
        ("EPSG:2263+6360", Affine(1, 0, 1e6, 0, -2, 2e5), (0.6096, 0.3048)),
        ("EPSG:3857", Affine(2, 0, 1e6, 0, -2, 8_399_738), (1.0008, 1.0025)),
        ("EPSG:4326", Affine(1e-4, 0, 179.9976, 0, -1e-4, 60), (11.141, 5.580)),
        ("EPSG:3031", Affine(1, 0, -24, 0, -1, 16), (1.028, 1.028)),
    ],
)
def test_a_pixel_has_its_size_on_the_ground(crs, grid, sides):
    size = told(write("a.tif", GREY, crs, grid), "pixel_size")
    assert size.unit == "m"
    assert_allclose(size.in_metres(), sides, 2e-4)


def test_a_world_file_has_a_size_only_with_its_crs():
    Image.fromarray(GREY).save("a.jpg")
    Path("a.JGW").write_text("10\n0\n0\n-10\n500005\n4999995\n")
    assert told("a.jpg", "place") == Place(None, GRID)
    assert told("a.jpg", "pixel_size") is None
    Path("a.prj").write_text(UTM.to_wkt(version="WKT1_ESRI"))
    assert told("a.jpg", "pixel_size") == (10, 10, "m")
    assert len(Source.of("a.jpg").files()) == 3


def test_control_points_are_followed():
    place, columns, rows = Place(UTM, None, BENT), [[3.5, 40]], [[0, 16]]
    x, y = place.to_map(columns, rows)
    assert_allclose(x, [[500_045.24, 500_400]], 0, 1e-3)
    with GCPTransformer(place.profile()["gcps"]) as gdal:
        assert_allclose((x[0, 0], y[0, 0]), gdal.xy(0, 3.5, offset="ul"), 0, 1e-6)
    assert_allclose(place.to_pixels(x, y), [columns, rows], atol=0.01)
    assert_allclose(place.ground_steps(24, 16), [[[0, 10], [-10, 0]]], atol=1e-6)


@pytest.mark.parametrize(
    "place", [Place(UTM, GRID), Place(None, GRID), Place(UTM, None, BENT)]
)
def test_a_result_lies_where_its_image_does(place):
    with open("a.tif", "wb") as file:
        write_tiff(file, GREY, place=pickle.loads(pickle.dumps(place)))
    assert told("a.tif", "place") == place
