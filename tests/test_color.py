import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from skimage.color import deltaE_cmc, lab2rgb, rgb2lab

from sklearn_segclass import (
    CMCQuantizer,
    delta_e_cmc,
    hue_distance,
    lab_to_rgb,
    rgb_to_lab,
)
from tests.helpers import images

hues = st.floats(-720, 720)
finite = st.floats(allow_nan=False, allow_infinity=False, width=32)


@given(hues, hues, hues)
def test_hue_distance_is_a_metric_that_rotation_keeps(a, b, c):
    distance = hue_distance(a, b)
    assert 0 <= distance <= 180
    assert hue_distance(a, a) == 0
    assert distance == hue_distance(b, a)
    assert distance <= hue_distance(a, c) + hue_distance(c, b) + 1e-9
    assert distance == pytest.approx(hue_distance(a + c, b + c), abs=1e-9)


def test_hue_distance_of_unsigned_integers():
    assert hue_distance(np.uint8(10), np.uint8(250)) == 120


def test_lab_equals_scikit_image():
    levels = np.arange(0, 256, 5, dtype=np.uint8)
    colors = np.stack(np.meshgrid(levels, levels, levels), axis=-1)
    assert_allclose(rgb_to_lab(colors), rgb2lab(colors), atol=3e-3)


@given(st.floats(0, 100), st.floats(-128, 128), st.floats(-128, 128))
@pytest.mark.filterwarnings("ignore:Conversion from CIE-LAB")
def test_the_way_back_from_lab_equals_scikit_image(lightness, a, b):
    lab = [lightness, a, min(b, 1.7 * (lightness + 16))]  # past that, it clips Z too
    assert_allclose(lab_to_rgb(lab), 255 * lab2rgb(lab), atol=0.6)


@given(st.tuples(finite, finite, finite))
def test_any_finite_colour_has_a_byte(lab):
    assert lab_to_rgb(lab).dtype == np.uint8
    assert_array_equal(lab_to_rgb([100 + abs(lab[0]), 0, 0]), 255)
    assert_array_equal(lab_to_rgb([-abs(lab[0]), 0, 0]), 0)


def test_cmc_published_values():
    first, second = (50, 2.5, 0), (73, 25, -18)
    assert delta_e_cmc(first, second) == pytest.approx(42.108755)
    assert delta_e_cmc(second, first) == pytest.approx(22.736740)
    assert delta_e_cmc(first, second, l=2) == pytest.approx(37.923276)


@given(images())
def test_cmc_equals_scikit_image(image):
    lab = rgb2lab(image)
    expected = deltaE_cmc(lab, lab[::-1, ::-1], kL=2)
    assert_allclose(delta_e_cmc(lab, lab[::-1, ::-1], l=2), expected, atol=1e-5)


@given(images(elements=st.integers(100, 115)))
def test_quantised_colours_are_the_barycentres_of_their_cuboids(image):
    lab = rgb2lab(image).reshape(-1, 3)
    quantizer = CMCQuantizer().fit(lab)
    cuboids, quantised = np.floor(lab / quantizer.cuboid_size), quantizer.transform(lab)
    assert_array_equal(np.floor(quantised / quantizer.cuboid_size), cuboids)
    assert_allclose(
        quantised, [lab[(cuboids == c).all(axis=1)].mean(axis=0) for c in cuboids]
    )
    assert quantizer.weights_.sum() == len(lab)
    assert quantizer.cmc_error_ == pytest.approx(delta_e_cmc(lab, quantised).mean())


@given(images())
def test_an_unseen_colour_goes_to_its_nearest_by_cmc(image):
    palette = np.array([[30.0, 200, 0], [60, -200, 40], [90, 10, 200], [10, 0, -200]])
    lab = rgb2lab(image).reshape(-1, 3)
    expected = palette[delta_e_cmc(lab[:, None], palette).argmin(axis=1)]
    assert_array_equal(CMCQuantizer().fit(palette).transform(lab), expected)
