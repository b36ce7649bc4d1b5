"""Stacks and series: their axes, their spacing, and their masks."""

import pickle
from itertools import permutations

import numpy as np
import pytest
import tifffile
import xarray
from numpy.testing import assert_array_equal

from sklearn_segclass import PixelLabeler, read_image, read_mask, read_samples
from sklearn_segclass._core.spool import Spool
from sklearn_segclass.io import PixelSize, Reading, Source
from sklearn_segclass.io.masks._numbering import are_numbered
from sklearn_segclass.io.masks._objects import (
    as_two_classes,
    open_objects,
    painted_images,
)
from sklearn_segclass.io.masks._rules import MaskRules
from tests.stacks import save_imagej

SERIES = np.random.default_rng(0).integers(0, 4096, (2, 5, 40, 36, 3), np.uint16)
STACK = SERIES[0, ..., 0]
BLOCK = slice(1, 4), slice(7, 35), slice(15, 33)


def in_order(axes, values=SERIES, own="TZYXC"):
    return values.transpose([own.index(axis) for axis in axes])


def source_of(image, **reading):
    return Source.of(image, reading=Reading(**reading))


def size_of(image, **reading):
    with source_of(image, **reading).open() as opened:
        return opened.pixel_size


def assert_is_the_series(source):
    frames = source.frames()
    assert len(frames) == 2
    for frame, expected in zip(frames, SERIES, strict=True):
        with pickle.loads(pickle.dumps(frame)).open() as image:
            assert (image.shape, image.n_frames) == ((5, 40, 36), 2)
            assert_array_equal(image.read(BLOCK).bands, expected[BLOCK])
            assert_array_equal(image.read().bands, expected)


@pytest.mark.parametrize("axes", ["TZYXC", "CTZYX", "XYZCT"])
def test_array_is_read_by_its_axes(axes):
    assert_is_the_series(source_of(in_order(axes), axes=axes))
    assert_array_equal(read_samples(in_order(axes), axes=axes).bands, SERIES)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"byteorder": ">"},
        {"truncate": True},  # one page for all, as ImageJ writes beyond 4 GB
        {"truncate": True, "byteorder": ">"},
        {"compression": "zlib", "rowsperstrip": 9},
    ],
)
def test_hyperstack_of_imagej(tmp_path, options):
    notes = {"axes": "TZCYX", "spacing": 2.0, "unit": "um"}
    tifffile.imwrite(
        tmp_path / "a.tif", in_order("TZCYX"), imagej=True, resolution=(4, 2),
        metadata=notes, **options,
    )  # fmt: skip
    assert_is_the_series(source_of(tmp_path / "a.tif"))
    assert size_of(tmp_path / "a.tif") == (2, 0.5, 0.25, "µm")


@pytest.mark.parametrize("outer", list(map("".join, permutations("TZC"))))
@pytest.mark.parametrize("options", [{}, {"compression": "zlib", "tile": (16, 16)}])
def test_ome_tiff_in_any_order(tmp_path, outer, options):
    notes = {"axes": outer + "YX", "PhysicalSizeZ": 500, "PhysicalSizeZUnit": "nm"}
    notes |= {"PhysicalSizeY": 0.2, "PhysicalSizeX": 0.1}
    path = tmp_path / "a.ome.tif"
    values = in_order(outer + "YX")
    tifffile.imwrite(path, values, photometric="minisblack", metadata=notes, **options)
    assert_is_the_series(source_of(path))
    assert size_of(path) == (0.5, 0.2, 0.1, "µm")


@pytest.mark.parametrize("axes", ["TZYXC", "TCZYX"])
@pytest.mark.parametrize("photometric", [None, "minisblack"])
@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_unnamed_pages_ask_for_their_axes(tmp_path, axes, photometric, compression):
    path = tmp_path / "a.tif"
    tifffile.imwrite(
        path, in_order(axes), photometric=photometric, compression=compression
    )
    with pytest.raises(ValueError, match=r"a\.tif .* axes=.* --axes"):
        read_samples(path)
    assert_is_the_series(source_of(path, axes=axes))


def test_stack_that_was_written_page_by_page(tmp_path):
    path = tmp_path / "a.tif"
    for plane in STACK:
        tifffile.imwrite(path, plane, append=True)
    with pytest.raises(ValueError, match="--axes ZYX"):
        read_samples(path)
    assert_array_equal(read_samples(path, axes="ZYX").bands[..., 0], STACK)
    assert_array_equal(read_mask(path), STACK)


def test_axes_of_length_one_need_no_letter():
    assert source_of(STACK[None, :, None], axes="ZYX").shape() == STACK.shape


def test_narrow_stack_is_not_taken_for_bands(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((35, 50, 30), np.uint8))
    with pytest.raises(ValueError, match="--axes ZYX"):
        read_samples(tmp_path / "a.tif")


def test_axes_of_length_one_give_a_plane():
    source = source_of(STACK[None, :1], axes="TZYX", pixel_size=(3, 2, 1))
    assert source.frames() == [source]
    assert source.read().bands.shape == (40, 36, 1)
    with source.open() as image:
        assert image.pixel_size == (2, 1, "µm")


def test_file_with_another_number_of_axes_keeps_its_own(tmp_path):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, in_order("TZCYX"), imagej=True)
    assert_is_the_series(source_of(path, axes="ZYX"))
    tifffile.imwrite(path, np.zeros((8, 9, 3), np.uint8))
    assert source_of(path, axes="ZYX").shape() == (8, 9)
    with pytest.raises(ValueError, match="names 3 axes"):
        source_of(SERIES, axes="ZYX")


@pytest.mark.parametrize("axes", ["ZY", "ZZYX", "QYX", 3])
def test_bad_axes(axes):
    with pytest.raises(ValueError, match="one letter for each axis"):
        read_samples(STACK, axes=axes)


def test_stack_is_shown_in_colour():
    values = (STACK >> 4).astype(np.uint8)
    assert_array_equal(read_image(values, axes="ZYX")[..., 1], values)


def test_users_size_keeps_the_depth_of_the_file(tmp_path):
    notes = {"axes": "ZYX", "spacing": 2000, "unit": "nm"}
    tifffile.imwrite(tmp_path / "a.tif", STACK, imagej=True, metadata=notes)
    assert size_of(tmp_path / "a.tif", pixel_size=0.5).sides == (2, 0.5, 0.5)
    assert size_of(STACK, axes="ZYX", pixel_size=0.5).sides == (0.5, 0.5, 0.5)
    assert size_of(STACK, axes="ZYX", pixel_size="3,2,1 nm") == (3, 2, 1, "nm")
    with pytest.raises(ValueError, match="three lengths"):
        size_of(STACK, axes="ZYX", pixel_size=(2, 1))
    size = PixelSize(2, 1, "µm", depth=3)
    assert pickle.loads(pickle.dumps(size)) == PixelSize.of(tuple(size)) == size


def test_xarray_names_axes_and_spacing():
    coords = {"z": np.arange(5) * 2.0, "y": np.arange(40) * 0.5, "x": np.arange(36) / 4}
    coords["channel"] = ["dapi", "gfp", "actin"]
    dims = "channel", "time", "x", "y", "z"
    values = xarray.DataArray(in_order("CTXYZ"), coords, dims)
    assert_is_the_series(source_of(values))
    with source_of(values).open() as image:
        assert image.band_names == ("dapi", "gfp", "actin")
        assert image.pixel_size == (2, 0.5, 0.25, "µm")


@pytest.mark.parametrize("shape", [(2, 5, 40, 36), (3, 1, 40, 36), (1, 4, 40, 36)])
@pytest.mark.parametrize(
    "options", [None, {}, {"imagej": True}, {"ome": True, "compression": "zlib"}]
)
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_mask_takes_the_axes_of_its_image(tmp_path, shape, options):
    classes = np.random.default_rng(0).integers(0, 3, shape, np.uint8)
    mask = classes.squeeze()
    if options is not None:
        tifffile.imwrite(tmp_path / "mask.tif", mask, **options)
        mask = tmp_path / "mask.tif"
    frames = source_of(np.zeros((2, *shape)), axes="CTZYX").frames()
    for frame, expected in zip(frames, classes, strict=True):
        found = MaskRules().read(mask, frame, frame.shape())
        assert_array_equal(found, expected.squeeze())


def test_mask_of_one_plane_is_refused_on_a_stack():
    image = source_of(STACK, axes="ZYX")
    with pytest.raises(ValueError, match="on the axes ZYX"):
        MaskRules().read(STACK[0], image, image.shape())


def test_mask_alone(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", STACK)
    assert_array_equal(read_mask(tmp_path / "a.tif"), STACK)
    assert_array_equal(read_mask(STACK), STACK)
    assert_array_equal(read_mask(SERIES[..., 0], axes="TZYX"), SERIES[..., 0])


def test_parts_of_a_stack_join_across_tiles():
    mask = np.zeros((20, 300, 30), np.uint8)
    mask[2:19, 250:270, 3] = mask[0, 0, 0] = 1
    with open_objects(mask, source_of(mask, axes="ZYX")) as read:
        numbers = read(tuple(slice(0, side) for side in mask.shape))
    assert np.bincount(numbers.ravel())[1:].tolist() == [1, 17 * 20]


def test_numbered_stack_is_told_from_classes():
    z, y, x = np.indices((24, 64, 64))
    balls = np.hypot(z % 12 - 6, np.hypot(y % 16 - 8, x % 16 - 8)) < 5
    numbers = balls * (z // 12 * 16 + y // 16 * 4 + x // 16 + 1)
    strokes = (z % 8 == 2) * (y % 8 == 0) * (y // 8 + 1)
    images = [source_of(balls, axes="ZYX")]
    assert are_numbered([numbers], images, MaskRules())
    for classes in (numbers % 5, strokes):
        assert are_numbered([classes], images, MaskRules()) is False


def test_faint_solids_that_meet_are_no_strokes():
    z, y, x = np.indices((24, 48, 48))
    organ = (np.hypot(z - 12, np.hypot(y - 24, x - 24)) < 10) * (1 + (z > 12))
    image = [source_of(np.random.default_rng(0).random(z.shape), axes="ZYX")]
    assert MaskRules().settled([organ], image).unlabelled == -1
    for planes in (z % 8 == 2, abs(z - 12) < 4):  # by a flat brush, and a round one
        strokes = planes * (y % 16 < 3) * (1 + (y > 24))
        with pytest.raises(ValueError, match="strokes on a ground of 0"):
            MaskRules().settled([strokes], image)


def as_learnt(mask, image, **rules):
    """Return a mask as `fit` reads it, with the frames of a series first."""
    frames = image.frames()
    settled, masks = MaskRules(**rules).settled_for_fit([mask] * len(frames), frames)
    pairs = zip(masks, frames, strict=True)
    return np.squeeze([settled.read(own, frame, frame.shape()) for own, frame in pairs])


@pytest.mark.parametrize("axes", ["ZYX", "TYX"])
@pytest.mark.parametrize("planes", [[12], [4, 12, 16], [11, 12, 13], range(12, 24)])
def test_planes_that_were_not_painted_are_no_class(monkeypatch, planes, axes):
    monkeypatch.setattr("sklearn_segclass.io.masks._masks._WINDOW_SIDE", 32)
    z, y, x = np.indices((24, 48, 48))
    ball = np.hypot(z - 12, np.hypot(y - 24, x - 24)) < 10
    image = source_of(np.random.default_rng(0).random(z.shape), axes=axes)
    is_painted = np.isin(z, planes) & ball.any(axis=(1, 2), keepdims=True)
    expected, mask = np.where(is_painted, ball, -1), is_painted & ball
    assert_array_equal(as_learnt(mask, image), expected)
    assert_array_equal(as_learnt(mask, image, ignore_label=None), mask)
    expected[0] = 0  # surely empty, where other planes are marked as unlabelled
    assert_array_equal(as_learnt(expected, image), expected)

    frames, parts = image.frames(), "planes" if "Z" in axes else "frames"
    with pytest.raises(ValueError, match=f"painted on only some {parts}"):
        MaskRules().settled([mask] * len(frames), frames)
    with pytest.raises(ValueError, match=f"painted on only some {parts}"):
        as_learnt(is_painted * (1 + ball), image)


@pytest.mark.parametrize("paper", [0, 5, "ground"])
def test_blank_frames_of_a_drawing_are_no_class(paper):
    leaf = "leaf" if paper == "ground" else 1
    drawing = np.zeros((3, 20, 24, 3), np.uint8)
    drawing[1, :9, :9] = 0, 200, 0
    table = {(0, 0, 0): paper, (0, 200, 0): leaf}
    image = source_of(drawing[..., 1], axes="TYX")
    learnt = as_learnt(drawing, image, color_table=table)
    assert_array_equal(learnt[1], np.where(drawing[1, ..., 1], leaf, paper))
    assert (learnt[[0, 2]].astype(int) == -1).all()


def test_frames_without_marked_objects_are_left_out():
    numbers = np.zeros((4, 20, 24), int)
    numbers[1, :5, :5], numbers[3, 9:, 9:] = 1, 2
    frames = source_of(numbers, axes="TYX").frames()
    images, targets = [source_of(numbers[0]), *frames], [numbers[0], *[numbers] * 4]
    assert painted_images(targets, images, -1) == [0, 2, 4]
    assert painted_images(targets, images, None) == [0, 1, 2, 3, 4]

    masks = [as_two_classes(numbers, frame, MaskRules()) for frame in frames]
    rules, masks = MaskRules().settled_for_fit(masks, frames)
    pairs = zip(masks, frames, strict=True)
    assert [rules.read(*pair, (20, 24)).max() for pair in pairs] == [-1, 1, -1, 1]


def test_planes_beyond_an_object_are_background():
    t, z, y, x = np.indices((3, 24, 32, 32))
    balls = (np.hypot(z - 12, np.hypot(y - 16, x - 16)) < 10) & (t != 1)
    stack = source_of(balls[0], axes="ZYX")
    for mask in balls[0], balls[1]:
        assert_array_equal(as_learnt(mask, stack), mask)
        assert MaskRules().settled([mask], [stack]).unlabelled == -1
    learnt = as_learnt(balls, source_of(balls, axes="TZYX"))
    assert_array_equal(learnt, np.where(t == 1, -1, balls))


def test_text_is_a_mask_but_no_image(tmp_path):
    names = np.array([["sea", "wood"]])
    np.save(tmp_path / "a.npy", names)
    for given in names, names.astype(object), tmp_path / "a.npy":
        assert_array_equal(read_mask(given), names)
        with pytest.raises(ValueError, match="an array of real numbers"):
            read_samples(given)


def test_spool_holds_a_stack():
    spool, expected = Spool(SERIES.shape[1:], np.uint16), np.zeros_like(SERIES[0])
    spool[BLOCK] = expected[BLOCK] = SERIES[0][BLOCK]
    assert_array_equal(spool[slice(0, 5), slice(0, 40)], expected)
    assert_array_equal(spool[BLOCK], expected[BLOCK])


@pytest.mark.parametrize("field", ["pixel_size", "assumed_pixel_size"])
def test_three_lengths_state_three_axes(tmp_path, field):
    size = PixelSize.of((2, 0.5, 0.5))
    tifffile.imwrite(tmp_path / "a.tif", STACK)
    for image in STACK, tmp_path / "a.tif":
        source = source_of(image, **{field: size})
        assert_array_equal(source.read().bands[..., 0], STACK)
        assert size_of(image, **{field: size}) == size
        assert source.with_reading(**{field: None}).shape() == STACK.shape
    assert source_of(SERIES[0, 0], **{field: size}).shape() == (40, 36)
    assert source_of(STACK, axes="TYX", **{field: size}).shape() == (40, 36)


def test_a_stack_that_was_scanned_downwards_has_its_spacing(tmp_path):
    path = save_imagej(tmp_path / "a.tif", STACK, "ZYX", (-2, 0.5, 0.5))
    assert size_of(path).sides == (2, 0.5, 0.5)


def test_uneven_planes_state_no_spacing():
    plane = {"y": np.arange(40) / 2, "x": np.arange(36) / 2}
    even = xarray.DataArray(STACK, {"z": [0, 2, 4, 6, 8], **plane})
    assert size_of(even).sides == (2, 0.5, 0.5)
    assert size_of(even.assign_coords(z=[0, 1, 2, 4, 8])) is None


def test_assumed_axes_give_way_to_a_files_own(tmp_path):
    path = save_imagej(tmp_path / "a.tif", STACK, "TYX")
    assert source_of(path, axes="ZYX").shape() == STACK.shape
    assert source_of(path, axes="ZYX", assumes_axes=True).shape() == STACK.shape[1:]


def test_a_bare_stack_with_its_mask_is_told_to_name_its_axes():
    with pytest.raises(ValueError, match="axes='ZYX'"):
        MaskRules().read(STACK % 2, source_of(STACK), STACK.shape[:2])
    with pytest.raises(ValueError, match="axes='ZYX'"):
        PixelLabeler().fit([STACK], [STACK % 2])
