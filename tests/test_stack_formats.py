"""OME-Zarr, series and levels, joined files, and microscopes' own formats."""

import pickle
import struct
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import rasterio
import tifffile
import zarr
from numpy.testing import assert_array_equal
from PIL import Image

from sklearn_segclass import ObjectSegmenter, read_mask, read_samples
from sklearn_segclass.grid.windows import tiles_of, whole
from sklearn_segclass.io import ImageFile, Joined, Source
from sklearn_segclass.io.masks._rules import MaskRules
from sklearn_segclass.io.rasters._stack_writing import Form, write_stack
from tests.helpers import save
from tests.stacks import save_imagej, save_zarr
from tests.test_stack_reading import (
    SERIES,
    STACK,
    assert_is_the_series,
    in_order,
    size_of,
    source_of,
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("version", ["0.4", "0.5"])
def test_ome_zarr(version):
    names = "dapi", "gfp", "actin"
    path = save_zarr(
        "a.zarr", in_order("TCZYX"), "tczyx", [1, 1, 900, 200, 100], version, names
    )
    assert_is_the_series(source_of(path))
    assert size_of(path).sides == pytest.approx((0.9, 0.2, 0.1))
    assert_array_equal(read_samples(path, bands="gfp").bands[..., 0], SERIES[..., 1])
    smaller = ImageFile(path, level=1)
    assert_array_equal(read_samples(smaller).bands, SERIES[:, :, ::2, ::2])
    assert size_of(smaller).sides == pytest.approx((0.9, 0.4, 0.2))
    with pytest.raises(ValueError, match=r"a\.zarr has no level 2"):
        read_samples(ImageFile(path, level=2))


def test_series_of_bioformats2raw_and_other_groups():
    root = zarr.open_group("a.zarr", mode="w", zarr_format=2)
    with pytest.raises(ValueError, match="no OME-Zarr image"):
        read_samples("a.zarr")
    root.attrs["bioformats2raw.layout"] = 3
    for k in range(2):
        save_zarr(f"a.zarr/{k}", STACK + k, "zyx", [1, 1, 1], "0.4")
    with pytest.raises(ValueError, match=r"2 images.*series=0.*--series"):
        read_samples("a.zarr")
    assert_array_equal(read_mask(ImageFile("a.zarr", series=1)), STACK + 1)


def test_bare_zarr_array_takes_axes():
    zarr.create_array("a.zarr", data=in_order("TZCYX"))
    assert_is_the_series(source_of("a.zarr", axes="TZCYX"))


def test_missing_extras_are_named(monkeypatch):
    save_zarr("a.zarr", STACK, "zyx", [1, 1, 1])
    Path("a.nd2").write_bytes(b"\0" * 64)
    for module, path in (("zarr", "a.zarr"), ("bioio", "a.nd2")):
        monkeypatch.setitem(sys.modules, module, None)
        with pytest.raises(ValueError, match=rf"{path} .*segclass\[{module}\]"):
            read_samples(path)


def test_series_and_levels_of_a_tiff():
    with tifffile.TiffWriter("a.ome.tif") as tiff:
        for k, name in enumerate(["left", "right"]):
            notes = {"axes": "ZYX", "Name": name}
            notes |= {f"PhysicalSize{axis}": k + 1 for axis in "ZYX"}
            tiff.write(STACK + k, metadata=notes, subifds=1, tile=(16, 16))
            tiff.write((STACK + k)[:, ::2, ::2], subfiletype=1, tile=(16, 16))
    with pytest.raises(ValueError, match="2 images, such as 'left', 'right'"):
        read_samples("a.ome.tif")
    for series in (1, "right"):
        smaller = ImageFile("a.ome.tif", series=series, level=1)
        assert_array_equal(read_mask(smaller), STACK[:, ::2, ::2] + 1)
        assert size_of(smaller).sides == (2, 4, 4)
    save(Path("a.png"), STACK[0])
    with pytest.raises(ValueError, match="only one image"):
        read_samples(ImageFile("a.png", series=1))


def test_files_joined_along_each_axis():
    for t, z, c in np.ndindex(2, 5, 3):
        save(Path(f"t{t}/c{c}/z{z + 8}.png"), SERIES[t, z, ..., c])
    stacks = [[Joined(f"t{t}/c{c}", "Z") for c in range(3)] for t in range(2)]
    assert_is_the_series(source_of(Joined([Joined(s, "C") for s in stacks], "T")))
    by_channel = [Joined(series, "T") for series in zip(*stacks, strict=True)]
    assert_is_the_series(source_of(Joined(by_channel, "C")))
    assert_array_equal(read_mask(Joined("t0/c0/z*.png", "Z")), STACK)
    assert len(source_of(stacks[0][0]).files()) == 5


def test_joined_channels_keep_their_spacing_and_masks():
    paths = [save_imagej(f"{c}.tif", SERIES[0, ..., c], "ZYX") for c in range(3)]
    image = pickle.loads(pickle.dumps(source_of(Joined(paths, "C"))))
    assert_array_equal(image.read().bands, SERIES[0])
    assert size_of(Joined(paths, "C")).sides == (2, 0.5, 0.5)
    assert_array_equal(MaskRules().read(STACK % 2, image, image.shape()), STACK % 2)


@pytest.mark.parametrize("along", "CZT")
def test_files_that_differ_are_not_joined(along):
    paths = [save(Path(f"{k}.png"), STACK[0, k:]) for k in range(2)]
    with pytest.raises(ValueError, match=r"cannot be joined: the shape of .*1\.png"):
        read_samples(Joined(paths, along))


def test_planes_are_not_joined_out_of_order_or_across_a_gap():
    paths = [save(Path(f"p/z{z + 8}.png"), STACK[z]) for z in range(5)]
    with pytest.raises(ValueError, match=r"out of order: .*z8.png follows .*z12.png"):
        Joined(sorted(paths), "Z")
    assert_array_equal(read_mask(Joined(paths[::-1], "z")), STACK[::-1])
    assert Joined(sorted(paths), "C").paths[0].endswith("z10.png")
    paths.pop(2).unlink()
    with pytest.raises(ValueError, match=r"'z11.png' follows 'z9.png'"):
        Joined("p", "T")
    assert_array_equal(read_mask(Joined(paths, "Z")), STACK[[0, 1, 3, 4]])
    assert read_samples(Joined("p", "C")).bands.shape == (40, 36, 4)


@pytest.mark.parametrize(
    ("west", "names", "trait"), [(90, "ab", "place"), (0, "ba", "order of the bands")]
)
def test_dates_of_other_ground_or_other_bands_are_not_joined(west, names, trait):
    for path, x, own in ("a.tif", 0, "ab"), ("b.tif", west, names):
        grid = rasterio.Affine(30, 0, x, 0, -30, 0)
        with rasterio.open(
            path, "w", "GTiff", 36, 40, 2, 32633, grid, "uint16"
        ) as file:
            file.write(STACK[:2])
            file.descriptions = tuple(own)
    with pytest.raises(ValueError, match=f"cannot be joined: the {trait} of"):
        read_samples(Joined(["a.tif", "b.tif"], "T"))


def test_joined_frames_are_upright():
    frames, exif = STACK[:2].astype(np.uint8), Image.Exif()
    exif[274] = 3
    for t, frame in enumerate(frames):
        Image.fromarray(frame).save(f"{t}.png", exif=exif)
    found = read_samples(Joined("*.png", "T")).bands[..., 0]
    assert_array_equal(found, frames[:, ::-1, ::-1])


def test_level_of_a_zarr_stack_is_not_taken_for_bands():
    save_zarr("a.zarr", STACK, "zyx", [1, 1, 1], "0.4")
    with pytest.raises(ValueError, match="does not say what its axes are"):
        read_samples("a.zarr/s0")
    assert_array_equal(read_samples("a.zarr/s0", axes="ZYX").bands[..., 0], STACK)
    zarr.save_array("b.zarr", SERIES[0, 0])
    assert_array_equal(read_samples("b.zarr").bands, SERIES[0, 0])


def test_picture_is_no_mask_of_a_series():
    frame = source_of(STACK, axes="TYX").frames()[1]
    with pytest.raises(ValueError, match="number of time points is 5"):
        MaskRules().read(save(Path("a.png"), STACK[0]), frame, frame.shape())


def test_outlines_are_refused_on_a_stack():
    Path("a.geojson").write_text('{"type": "FeatureCollection", "features": []}')
    image = source_of(STACK, axes="ZYX")
    with pytest.raises(ValueError, match="only on a single plane"):
        MaskRules().read("a.geojson", image, image.shape())


@pytest.mark.parametrize("compression", [None, "zlib"])
def test_header_of_a_series_is_read_once(monkeypatch, compression):
    tifffile.imwrite(
        "a.ome.tif", STACK, metadata={"axes": "TYX"}, compression=compression
    )
    monkeypatch.setattr("sklearn_segclass.io.rasters._tiff._SETTLED_NS", -(10**9))
    frames, opened, real = Source.of("a.ome.tif").frames(), [], tifffile.TiffFile
    monkeypatch.setattr(
        tifffile, "TiffFile", lambda *a, **k: opened.append(a) or real(*a, **k)
    )
    for frame, plane in zip(frames[1:], STACK[1:], strict=True):
        assert_array_equal(frame.read().bands[..., 0], plane)
    assert len(opened) == 1


@pytest.mark.parametrize("form", ["raw", "strips", "planes", "zarr"])
def test_blocks_are_read_in_little_memory(form):
    values = np.resize(np.arange(251, dtype=np.uint16), (40, 512, 1024))
    image = "a.tif"
    if form == "planes":
        image = Joined([f"{z}.tif" for z in range(40)], "Z")
        for path, plane in zip(image.paths, values, strict=True):
            tifffile.imwrite(path, plane)
    elif form == "zarr":
        image = save_zarr("a.zarr", values, "zyx", [1, 1, 1], chunks=(1, 512, 1024))
    else:
        compression = "zlib" if form == "strips" else None
        tifffile.imwrite(
            image,
            values,
            imagej=True,
            metadata={"axes": "ZYX"},
            compression=compression,
        )
    tracemalloc.start()
    with Source.of(image).open() as opened:
        for block in tiles_of(whole(values.shape), 16, 256, 256):
            assert np.array_equal(opened.read(block).bands[..., 0], values[block])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < values.nbytes / 4


def test_limits_are_refused_from_the_header():
    voxels = np.broadcast_to(np.uint8(0), (2000, 1000, 1000))
    with pytest.raises(ValueError, match="limit of 1,073,741,824 voxels"):
        read_samples(voxels, axes="ZYX")
    with pytest.raises(ValueError, match="limit of 1,000,000 planes"):
        read_samples(np.broadcast_to(np.uint8(0), (2000, 2000, 8, 8)), axes="TZYX")
    save_imagej("a.tif", STACK, "ZYX")
    Path("a.tif").write_bytes(Path("a.tif").read_bytes()[:9000])
    with pytest.raises(ValueError, match=r"a\.tif is damaged"):
        source_of("a.tif").shape()


def test_czi_through_bioio():
    pytest.importorskip("bioio_czi")
    czi = pytest.importorskip("pylibCZIrw.czi")
    with czi.create_czi("a.czi") as file:
        for t, z, c in np.ndindex(2, 5, 3):
            plane = np.ascontiguousarray(SERIES[t, z, ..., c, None])
            file.write(plane, plane={"T": t, "Z": z, "C": c})
        names = {0: "dapi", 1: "gfp", 2: "actin"}
        file.write_metadata("a", names, scale_x=1e-7, scale_y=2e-7, scale_z=9e-7)
    assert_is_the_series(source_of("a.czi"))
    assert size_of("a.czi").sides == pytest.approx((0.9, 0.2, 0.1))
    assert_array_equal(read_samples("a.czi", bands="gfp").bands[..., 0], SERIES[..., 1])


def save_lif(path, stacks):
    """Write 16-bit stacks by their names, with voxels of 3 × 2 × 1 µm."""
    elements, blocks = "", b""
    for name, values in stacks.items():
        axes = zip((3, 2, 1), values.shape, values.strides, strict=True)
        dimensions = "".join(
            f'<DimensionDescription DimID="{k}" NumberOfElements="{n}" Origin="0" '
            f'Length="{(n - 1) * k}e-6" Unit="m" BytesInc="{step}" BitInc="0"/>'
            for k, n, step in reversed(list(axes))
        )
        elements += (
            f'<Element Name="{name}"><Data><Image><ImageDescription><Channels>'
            '<ChannelDescription DataType="0" ChannelTag="0" Resolution="16" Min="0" '
            'Max="65535" LUTName="Gray" BytesInc="0" BitInc="0" Unit="" '
            'NameOfMeasuredQuantity="" IsLUTInverted="0"/></Channels>'
            f"<Dimensions>{dimensions}</Dimensions></ImageDescription></Image></Data>"
            f'<Memory Size="{values.nbytes}" MemoryBlockID="{name}"/></Element>'
        )
        head = struct.pack("<BQBI", 42, values.nbytes, 42, len(name))
        head += name.encode("utf-16-le")
        blocks += struct.pack("<II", 112, len(head)) + head + values.tobytes()
    text = (
        '<LMSDataContainerHeader Version="2"><Element Name="a"><Children>'
        f"{elements}</Children></Element></LMSDataContainerHeader>"
    )
    head = struct.pack("<IIBI", 112, 2 * len(text) + 5, 42, len(text))
    Path(path).write_bytes(head + text.encode("utf-16-le") + blocks)


def test_lif_through_bioio():
    pytest.importorskip("bioio_lif")
    save_lif("a.lif", {"left": STACK + 0, "right": STACK + 1})
    with pytest.raises(ValueError, match="2 images, such as 'left', 'right'"):
        read_samples("a.lif")
    image = ImageFile("a.lif", series="right")
    assert_array_equal(read_samples(image).bands[..., 0], STACK + 1)
    assert size_of(image).sides == pytest.approx((3, 2, 1))


@pytest.mark.parametrize("axes", ["TZYX", "ZTYX"])
def test_results_keep_an_ome_tiffs_order_of_depth_and_time(axes):
    values = SERIES[..., 0]
    stored = in_order(axes, values, "TZYX")
    tifffile.imwrite("a.ome.tif", stored, metadata={"axes": axes})
    with Source.of("a.ome.tif").open() as image, open("out.tif", "wb") as file:
        write_stack(file, values, Form.of(image), text="")
    assert_array_equal(tifffile.imread("out.tif"), stored)
    assert_array_equal(read_mask("out.tif"), values)


def test_zarr_scales_multiply_and_hold_without_a_unit():
    group = zarr.open_group(save_zarr("a.zarr", STACK, "zyx", [2, 1, 1], "0.4"))
    (image,) = group.attrs["multiscales"]
    image["coordinateTransformations"] = [{"type": "scale", "scale": [3, 2, 2]}]
    for axis in image["axes"]:
        del axis["unit"]
    group.attrs["multiscales"] = [image]
    assert size_of("a.zarr") == (6, 2, 2, "unit")


def test_joined_channels_keep_their_no_data_values():
    for name, value in ("a.tif", STACK[0, 0, 0]), ("b.tif", STACK[0, 0, 1]):
        tifffile.imwrite(name, STACK[0], extratags=[(42113, "s", 0, str(value))])
    missing = read_samples(Joined("?.tif", "C")).missing
    assert_array_equal(missing, np.isin(STACK[0], STACK[0, 0, :2]))


@pytest.mark.parametrize(("given", "is_assumed"), [(0.5, True), (2, False)])
def test_one_side_is_compared_with_those_that_a_stack_states(given, is_assumed):
    save_imagej("a.tif", STACK, "ZYX", (3, 0.5, 0.5))
    step = ObjectSegmenter(pixel_size=given).fit(["a.tif"])
    assert hasattr(step, "assumed_pixel_size_") == is_assumed
