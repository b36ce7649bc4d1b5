"""Masks as labelling tools save them."""

import imagecodecs
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image, ImageDraw, ImageFilter
from sklearn.model_selection import GridSearchCV

from sklearn_segclass import (
    make_block_labeler,
    make_region_segmenter,
    metrics,
    read_mask,
)
from sklearn_segclass.io import Source
from sklearn_segclass.io.masks._rules import MaskRules
from tests.helpers import landscape, save

LEVELS = np.arange(256, dtype=np.uint8).reshape(16, 16)
IMAGE, MASK = landscape(0)
BLACK, WHITE, RED, GREEN = (0, 0, 0), (255, 255, 255), (255, 0, 0), (0, 255, 0)


def as_classes(masks, **settings):
    """Read a set of masks as `fit` does."""
    sources = [Source.of([[0]])] * len(masks)
    rules = MaskRules(**settings).settled(masks, sources)
    found = []
    for mask, source in zip(masks, sources, strict=True):
        with rules.open(mask, source) as opened:
            found.append(opened.read(tuple(slice(0, side) for side in opened.shape)))
    return found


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


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"])
@pytest.mark.parametrize(
    "options",
    [{}, {"byteorder": ">", "compression": "zlib"}, {"photometric": "miniswhite"}],
)
def test_every_integer_type_gives_its_values(dtype, options, tmp_path):
    values = np.array([[np.iinfo(dtype).min, 1, np.iinfo(dtype).max]] * 2, dtype)
    tifffile.imwrite(tmp_path / "m.tif", values, **options)
    np.save(tmp_path / "m.npy", values)
    for name in ("m.tif", "m.npy"):
        assert read_mask(tmp_path / name).tolist() == values.tolist()


@pytest.mark.parametrize("dtype", ["u1", "u2"])
def test_a_value_that_a_png_shows_as_transparent_is_kept(dtype, tmp_path):
    path = save(tmp_path / "m.png", MASK.astype(dtype), transparency=2)
    assert_array_equal(read_mask(path), MASK)


def test_a_boolean_tiff_is_not_inverted(tmp_path):
    tifffile.imwrite(tmp_path / "m.tif", MASK == 2)
    assert_array_equal(read_mask(tmp_path / "m.tif"), MASK == 2)


@pytest.mark.parametrize("n_bits", [2, 4])
def test_a_packed_grey_png_is_not_scaled(n_bits, tmp_path):
    picture = Image.fromarray(MASK)
    picture.putpalette(bytes(3 * 2**n_bits))
    data = bytearray(save(tmp_path / "m.png", picture, bits=n_bits).read_bytes())
    data[25] = 0  # from a palette to grey
    data[29:33] = imagecodecs.zlib_crc32(bytes(data[12:29])).to_bytes(4)
    (tmp_path / "m.png").write_bytes(data)
    assert_array_equal(read_mask(tmp_path / "m.png"), MASK)


@pytest.mark.parametrize("top", [2, 255, 1000, 65535])
def test_a_pgm_is_not_scaled(top, tmp_path):
    text = " ".join(map(str, MASK.ravel())).encode()
    binary = MASK.astype(">u2" if top > 255 else "u1").tobytes()
    for kind, pixels in ((2, text), (5, binary)):
        (tmp_path / "m.pgm").write_bytes(b"P%d 80 60 %d\n" % (kind, top) + pixels)
        assert_array_equal(read_mask(tmp_path / "m.pgm"), MASK)


@pytest.mark.parametrize(
    ("name", "lossy", "exact"),
    [
        ("m.webp", {}, {"lossless": True}),
        ("m.jp2", {"irreversible": True}, {}),
        ("m.jp2", {"quality_layers": [20]}, {}),
        ("m.tif", {"compression": "jpeg"}, {"compression": "tiff_lzw"}),
    ],
)
def test_a_lossy_mask_is_refused_in_any_container(name, lossy, exact, tmp_path):
    values = MASK * 100
    assert_array_equal(read_mask(save(tmp_path / name, values, **exact)), values)
    with pytest.raises(ValueError, match="lossy compression"):
        read_mask(save(tmp_path / name, values, **lossy))


def forms_of(colors, codes, folder):
    """One drawing, whose first colour is the paper, in every form that can hold it."""
    rgb = np.uint8(colors)[codes]
    order = np.arange(len(colors))[::-1]
    palette = Image.fromarray(order[codes].astype(np.uint8))
    palette.putpalette(np.uint8(colors)[order].tobytes())
    clear = np.dstack([rgb, np.uint8(255) * (codes > 0)])
    clear[codes == 0, :3] = 77
    forms = [rgb, clear, palette, Image.fromarray(clear)]
    forms += [save(folder / "clear.png", palette, transparency=len(colors) - 1)]
    forms += [save(folder / "palette.tif", palette)]
    if (rgb == rgb[..., :1]).all():
        forms += [rgb[..., 0], Image.fromarray(clear).convert("LA")]
    if set(colors) == {BLACK, WHITE}:
        forms += [save(folder / "bits.png", rgb[..., 0] > 0)]
    return forms


@pytest.mark.parametrize(
    "colors",
    [[BLACK, WHITE], [WHITE, BLACK], [BLACK, (128,) * 3, WHITE], [WHITE, RED, BLACK]],
)
@pytest.mark.parametrize("is_blank", [False, True])
def test_all_forms_of_a_drawing_agree(colors, is_blank, tmp_path):
    codes = MASK % len(colors) * (not is_blank)
    table = {color: i for i, color in enumerate(colors)}
    for form in forms_of(colors, codes, tmp_path):
        assert_array_equal(read_mask(form, table), codes)


def test_transparency_beside_black_paint_is_unlabelled():
    layer = np.uint8([[(*BLACK, 255), (*RED, 255), (*BLACK, 0)]])
    assert read_mask(layer, {BLACK: 0, RED: 1}).tolist() == [[0, 1, -1]]


def test_a_stray_pixel_is_named_and_switches_nothing():
    picture = Image.fromarray(np.uint8([[0, 0, 1, 1, 2]]))
    picture.putpalette([*GREEN, *BLACK, *WHITE])
    with pytest.raises(ValueError, match=r"\(255, 255, 255\).*row 0 and column 4"):
        read_mask(picture, {BLACK: 0, GREEN: 1, RED: 2})


def test_masks_of_values_stay_so_under_a_table_of_display_colours():
    masks = [MASK, np.zeros_like(MASK)]
    table = {WHITE: 0, BLACK: 1, RED: 2}
    assert_array_equal(as_classes(masks, color_table=table), masks)


def test_one_bit_and_eight_bit_masks_agree(tmp_path):
    house = MASK == 2
    bits = save(tmp_path / "1.png", house)
    greys = save(tmp_path / "8.png", np.uint8(255) * house)
    model = make_block_labeler().fit([IMAGE] * 2, [bits, greys])
    assert model.classes_.tolist() == [0, 255]
    for fitted in (model, make_block_labeler().fit([IMAGE], [bits])):
        assert fitted.score([IMAGE], [bits]) == fitted.score([IMAGE], [greys]) > 0.9


def shapes(colors, soften):
    """Two touching discs, softened; the true codes; and where those are sure."""
    large = Image.new("L", (640, 480))
    ImageDraw.Draw(large).ellipse((60, 70, 370, 390), 1)
    ImageDraw.Draw(large).ellipse((300, 100, 600, 420), 2)
    shares = [np.array(large) == k for k in range(3)]
    shares = np.reshape(shares, (3, 60, 8, 80, 8)).mean(axis=(2, 4))
    soft = soften(Image.fromarray(np.uint8(colors)[np.array(large)]))
    return np.array(soft), shares.argmax(axis=0), shares.max(axis=0) > 0.8


SOFTENINGS = [
    lambda x: x.resize((80, 60), Image.Resampling.BOX),
    lambda x: x.resize((80, 60), Image.Resampling.LANCZOS),
    lambda x: x.resize((80, 60), Image.Resampling.BOX).filter(
        ImageFilter.GaussianBlur(0.8)
    ),
]


@pytest.mark.parametrize("soften", SOFTENINGS)
@pytest.mark.parametrize("greys", [(0, 255, 255), (0, 128, 255)])
def test_soft_grey_edges_give_the_true_classes(greys, soften):
    soft, codes, is_sure = shapes(greys, soften)
    soft[57] = 60  # a real class, one pixel thin
    expected = np.array(greys)[codes]
    expected[57] = 60
    (found,) = as_classes([soft])
    assert set(np.unique(found)) == {*greys, 60}
    assert np.mean(found[is_sure] == expected[is_sure]) > 0.995
    assert_array_equal(read_mask(soft), soft)
    assert make_block_labeler().fit([IMAGE], [soft]).classes_.tolist() == sorted(
        {*greys, 60}
    )


@pytest.mark.parametrize("soften", SOFTENINGS)
def test_soft_colour_edges_give_the_true_classes(soften):
    colors = [BLACK, RED, GREEN, (128, 0, 0), (128, 128, 0)]  # the last two are blends
    soft, codes, is_sure = shapes(colors, soften)
    found = read_mask(soft, {color: i for i, color in enumerate(colors)})
    assert np.mean(found[is_sure] == codes[is_sure]) > 0.995


@pytest.mark.parametrize("step", [1, 50])
def test_nested_thin_rings_are_classes(step):
    y, x = np.indices((40, 40))
    rings = (step * (14 - np.maximum(abs(y - 20), abs(x - 20))).clip(0, 5)).astype("u1")
    assert_array_equal(as_classes([rings])[0], rings)


def test_255_beside_counted_classes_is_a_question():
    void = np.where(np.arange(80) < 9, 255, MASK)
    with pytest.raises(ValueError, match=r"--ignore 255.*ignore_label=255"):
        make_block_labeler().fit([IMAGE], [void])
    with pytest.raises(ValueError, match="--ignore 255"):
        make_block_labeler().fit([IMAGE], [MASK]).score([IMAGE], [void])
    for answer, last in (
        ({"label__ignore_label": 255}, 2),
        ({"label__ignore_label": None}, 255),
        ({"label__class_names": {255: "frame"}}, 255),
    ):
        model = make_block_labeler().set_params(**answer).fit([IMAGE], [void])
        assert model.classes_[-1] == last and model.score([IMAGE], [void]) > 0.7


def test_no_data_in_a_mask_is_unlabelled(tmp_path):
    values = np.where(MASK == 2, 9, MASK)
    tifffile.imwrite(tmp_path / "m.tif", values, extratags=[(42113, "s", 0, "9", True)])
    model = make_block_labeler().fit([IMAGE], [tmp_path / "m.tif"])
    assert model.classes_.tolist() == [0, 1]


def test_a_path_is_never_a_class_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("m.npy", MASK)
    save(tmp_path / "m.odd", MASK, format="PNG")
    for path in ("m.npy", "m.odd"):
        assert make_block_labeler().fit([IMAGE], [path]).classes_.tolist() == [0, 1, 2]
    for path in ("gone.nii.gz", "masks/gone.odd"):
        with pytest.raises(FileNotFoundError):
            make_block_labeler().fit([IMAGE], [path])
    names = ["E.coli", "sand/gravel"]
    assert make_block_labeler().fit([IMAGE, ~IMAGE], names).classes_.tolist() == names


@pytest.mark.parametrize("upright", [True, False])
def test_the_orientation_setting_holds_in_every_score(upright, tmp_path):
    (exif := Image.Exif())[0x0112] = 3
    X = [save(tmp_path / "a.png", IMAGE, exif=exif)] * 2
    y = [save(tmp_path / "m.png", MASK, exif=exif)] * 2
    for factory in (make_block_labeler, make_region_segmenter):
        model = factory().set_params(rescale__upright=upright).fit(X, y)
        assert model.score(X, y) > 0.85
        assert metrics.covering_scorer(model, X, y) > 0.75
        search = GridSearchCV(model, {}, scoring=metrics.covering_scorer, cv=2)
        assert search.fit(X, y).best_score_ > 0.75


def fine_grained(codes, share=1):
    """Codes that change from pixel to pixel, in a share of a mask of the first."""
    mask = np.random.default_rng(0).choice(codes, MASK.shape).astype(np.uint8)
    mask[: int(60 * (1 - share))] = codes[0]
    return mask


@pytest.mark.parametrize("share", [1, 0.2])
@pytest.mark.parametrize(
    "codes", [range(10, 111, 10), [11, 21, 22, 23, 41, 71, 82, 95]]
)
def test_the_codes_of_a_fine_grained_map_are_classes(codes, share):
    mask = fine_grained(codes, share)
    assert_array_equal(as_classes([mask])[0], mask)


def test_most_of_a_mask_is_never_rewritten():
    mask = fine_grained(range(0, 256, 5), 0.8)
    with pytest.raises(ValueError, match=r"52 values.*--classes"):
        as_classes([mask])
    names = {code: str(code) for code in range(0, 256, 5)}
    assert_array_equal(as_classes([mask], class_names=names)[0], mask)


def test_a_named_value_is_never_a_blend():
    soft = shapes((0, 255, 255), SOFTENINGS[0])[0]
    level = int(soft[(soft > 90) & (soft < 160)][0])
    names = {0: "ground", level: "rim", 255: "leaf"}
    (found,) = as_classes([soft], class_names=names)
    assert set(np.unique(found)) == set(names)
    assert (found[soft == level] == level).all()
    model = make_block_labeler().set_params(label__class_names=names)
    (predicted,) = model.fit([IMAGE], [soft]).predict([IMAGE])
    assert model.score([IMAGE], [soft]) == pytest.approx(np.mean(predicted == found))


@pytest.mark.parametrize("width", [1, 5])
def test_strokes_on_zeros_are_a_question(width):
    strokes = np.zeros_like(MASK)
    strokes[2 : 2 + width, 5:75], strokes[52 : 52 + width, 5:75] = 1, 2
    with pytest.raises(ValueError, match=r"strokes.*--ignore 0.*ignore_label=0"):
        make_block_labeler().fit([IMAGE], [strokes])
    for answer, first in (
        ({"label__ignore_label": 0}, 1),
        ({"label__ignore_label": None}, 0),
        ({"label__class_names": {0: "rest"}}, 0),
    ):
        model = make_block_labeler().set_params(**answer).fit([IMAGE], [strokes])
        assert model.classes_.tolist() == list(range(first, 3))
        is_right = (model.predict([IMAGE])[0] == strokes)[strokes >= first]
        assert model.score([IMAGE], [strokes]) == pytest.approx(is_right.mean())


@pytest.mark.parametrize("contrast", [6, 60])
def test_thin_and_small_objects_on_zeros_are_no_question(contrast):
    mask = np.zeros_like(MASK)
    mask[5:30:8, 5:75], mask[40::9, 4::6] = 1, 2
    levels = np.array([100, 100 + contrast, 100 - 3 * contrast / 2])
    image = np.random.default_rng(0).normal(levels[mask], 5).clip(0).astype(np.uint8)
    assert make_block_labeler().fit([image], [mask]).classes_.tolist() == [0, 1, 2]
