"""Bringing deep samples to 8 bits."""

import imagecodecs
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal

import sklearn_segclass as sc
from sklearn_segclass import read_image, read_samples


@pytest.mark.parametrize("n_bits", [8, 10, 12, 14, 16])
def test_every_depth_gives_the_8_bit_photo(n_bits, photo):
    noise = np.random.default_rng(0).integers(0, 2 ** (n_bits - 8), photo.shape)
    deep = ((photo.astype(int) << n_bits - 8) + noise).astype(np.uint16)
    for dtype in ("u2", "i4", "f4"):
        assert_array_equal(read_image(deep.astype(dtype)), photo)


def test_a_dark_8_bit_photo_in_16_bits_stays_as_it_is(photo):
    assert_array_equal(read_image(photo // 8 * np.uint16(257)), photo // 8)


@pytest.mark.parametrize(
    ("dtype", "black", "white"),
    [
        ("u2", 0, 300), ("u2", 1000, 1300), ("u2", 30_000, 30_500), ("i2", -1000, 3000),
        ("u4", 0, 10**9), ("f4", 0, 0.003), ("f4", 0, 7), ("f8", -1, 1),
        ("f8", 0, 1e-200), ("f8", -1e300, 1e300),
    ],
)  # fmt: skip
def test_any_range_keeps_its_contrast_despite_a_hot_pixel(dtype, black, white, photo):
    image = (black + photo / 255 * (white - black)).astype(dtype)
    clean = read_image(image)
    assert np.ptp(clean) > 150
    assert np.corrcoef(clean.ravel(), photo.ravel())[0, 1] > 0.999
    image[0, 0] = (np.finfo if image.dtype.kind == "f" else np.iinfo)(dtype).max
    assert_array_equal(read_image(image)[1:], clean[1:])


def test_16_bit_colour_files_keep_their_low_bits(photo, tmp_path):
    deep = photo * np.uint16(4)
    tifffile.imwrite(tmp_path / "a.tif", deep)
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(deep))
    (tmp_path / "a.jp2").write_bytes(imagecodecs.jpeg2k_encode(deep, reversible=True))
    header = b"P6 %d %d 65535\n" % deep.shape[1::-1]
    (tmp_path / "a.ppm").write_bytes(header + deep.astype(">u2").tobytes())
    for path in tmp_path.iterdir():
        assert_array_equal(read_samples(path).bands, deep)
        assert_array_equal(read_image(path), photo)


@pytest.mark.parametrize(("dtype", "unit"), [("u2", 1), ("f4", 1), ("f8", 1e-7)])
def test_a_fitted_model_scales_all_images_alike(dtype, unit, tmp_path):
    rng = np.random.default_rng(0)

    def frames(*tops):
        return [(unit * rng.integers(t - 50, t, (24, 24))).astype(dtype) for t in tops]

    model = sc.make_block_labeler()
    model.fit(frames(900, 1500, 50_000, 60_000), ["dark", "dark", "bright", "bright"])
    sc.save_model(model, tmp_path / "m")
    for fitted in (model, sc.load_model(tmp_path / "m")):
        found = fitted.predict(frames(51, 250, 1000, 55_000))
        assert [mask[0, 0] for mask in found] == ["dark"] * 3 + ["bright"]
        records = fitted[0].transform(frames(250, 1000, 16_000, 40_000))
        assert np.diff([record.image.mean() for record in records]).min() > 0


def test_a_fitted_model_takes_other_types_and_refuses_other_units(photo):
    step = sc.Rescale().fit([photo * np.uint16(4)])
    for form in (photo, photo / 255, photo * 4.0):
        assert_array_equal(step.transform([form])[0].image, photo)
    with pytest.raises(ValueError, match=r"fitted on floats in 0\.\.1"):
        step.fit([photo / 255]).transform([photo * 1.0])


def test_tables_of_bytes_and_of_fractions_agree(photo):
    table = photo.reshape(1, -1)
    for seen in (table, table / 255):
        step = sc.Rescale(image_shape=photo.shape).fit(seen)
        for form in (table, table / 255):
            assert_allclose(step.transform(form)[0].image, photo)


@pytest.mark.parametrize(("gain", "offset"), [(16, 0), (1, 2000)])
def test_an_image_above_the_learnt_white_is_not_blank(gain, offset):
    ramp = np.tile(np.arange(200, 1001, 100, dtype=np.uint16), (32, 1))
    step = sc.Rescale().fit([ramp])
    brighter = gain * ramp + offset
    (record,) = step.transform([brighter])
    expected = 255.0 * brighter / brighter.max()
    assert abs(record.image[..., 0] - expected).max() < 1
    step.former_reading_ = True
    assert step.transform([brighter])[0].image.min() == 255
