"""The filter bank and its kernels, against SciPy."""

import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from sklearn_segclass import FilterBank
from sklearn_segclass.grid.planes import (
    Planes,
    add_enlarged,
    blur,
    fill_missing,
    gaussian_taps,
    interpolate,
)
from sklearn_segclass.grid.tiles import side_by_side
from sklearn_segclass.neural._pixel_network import PixelNetwork
from sklearn_segclass.neural._pixel_training import _gradients, train_pixel_network

SHAPES = [(1, 1), (1, 9), (7, 2), (21, 34)]


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("step", [1, 2])
def test_blur(shape, step):
    values = noise(2, *shape)
    expected = ndimage.gaussian_filter(
        values, (0, 1.4, 1.4), mode="nearest", truncate=3
    )
    found = blur(values, gaussian_taps(1.4), step)
    assert_allclose(found, expected[:, ::step, ::step], atol=1e-6)
    window = tuple(slice(side // 3, side - side // 4) for side in shape)
    found = blur(values, gaussian_taps(1.4), window=window)
    assert_allclose(found, expected[:, *window], atol=1e-6)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("stride", [2, 4, 16])
def test_enlarging_and_sampling_are_bilinear(shape, stride):
    cells, top = noise(1, *shape), 1
    y, x = np.mgrid[top : shape[0] * stride, : shape[1] * stride]
    expected = ndimage.map_coordinates(
        cells[0], [y / stride, x / stride], order=1, mode="nearest"
    )
    add_enlarged(cells, stride, out := np.ones((1, *y.shape), np.float32), top)
    assert_allclose(out[0], 1 + expected, atol=1e-5)
    table = interpolate([Planes(cells, stride)], y.ravel(), x.ravel(), 0)
    assert_allclose(table[:, 0], expected.ravel(), atol=1e-5)


@pytest.mark.parametrize(("sigma", "error"), [(1.4, 0.01), (5.6, 0.25)])
def test_each_name_is_its_filter(sigma, error):
    image = ndimage.gaussian_filter(noise(200, 210), 2 * sigma)
    bank = FilterBank([sigma]).fit([image])
    planes = np.moveaxis(bank.transform([image])[0], 2, 0)
    found = dict(zip(bank.get_feature_names_out(), planes, strict=True))
    assert_allclose(found["band0"], (image - image.mean()) / image.std(), atol=0.05)

    g = ndimage.gaussian_filter(found["band0"], sigma, truncate=3)
    gy, gx = np.gradient(g)
    gyy, gxx = (ndimage.correlate1d(g, [1, -2, 1], axis) for axis in (0, 1))
    gxy = np.gradient(gy, axis=1)
    hessian = np.moveaxis(np.array([[gyy, gxy], [gxy, gxx]]), (0, 1), (2, 3))
    low, high = np.moveaxis(np.linalg.eigvalsh(sigma**2 * hessian), 2, 0)
    for name, expected in {
        "gaussian": g,
        "gradient": sigma * np.hypot(gy, gx),
        "hessian_high": high,
        "hessian_low": low,
    }.items():
        difference = (found[f"band0_{name}_{sigma}"] - expected)[40:-40, 40:-40]
        assert abs(difference).mean() < error * expected.std()


def test_a_hole_makes_no_edge():
    values, missing = np.full((1, 60, 60), 3, np.float32), np.zeros((60, 60), bool)
    missing[20:35, 10:50] = True
    values[:, missing] = np.nan
    assert_allclose(fill_missing(values, missing), 3, rtol=1e-5)


def test_missing_pixels_have_no_features():
    image = noise(30, 40, 2)
    image[3:9, 5:20, 0] = np.nan
    (features,) = FilterBank().fit_transform([image[..., 0]])
    assert_array_equal(np.isnan(features).any(axis=2), np.isnan(image[..., 0]))


def test_many_bands_become_components():
    cube = noise(30, 30, 3) @ noise(3, 40) + 0.01 * noise(30, 30, 40)
    bank = FilterBank([1], max_bands=3).fit([cube])
    channels = bank.transform([cube])[0][..., :3].reshape(-1, 3)
    assert_allclose(np.cov(channels.T), np.eye(3), atol=0.05)
    assert bank.get_feature_names_out()[5:7].tolist() == [
        "component5",
        "component0_gaussian_1",
    ]


@pytest.mark.parametrize("sigmas", [3, [2, 1], [0], [100]])
def test_bad_scales(sigmas):
    with pytest.raises(ValueError, match="sigmas"):
        FilterBank(sigmas).fit([noise(8, 8)])


def test_the_networks_gradients():
    rng = np.random.default_rng(0)
    shapes = (3, 4), (5, 6), (6,), (6, 4), (4,), (4, 2), (2,)
    network = PixelNetwork(*(rng.normal(0, 0.5, shape) for shape in shapes))
    X, shares = rng.normal(size=(9, 8)), np.eye(2)[rng.integers(2, size=9)]

    def loss():
        logits = network.logits(X)
        return np.mean(np.logaddexp(*logits.T) - (shares * logits).sum(axis=1))

    gradients, start = _gradients(network, X[:, :3], X[:, 3:], shares), loss()
    for values, gradient in zip(network, gradients, strict=True):
        for index in np.ndindex(values.shape):
            values[index] += 1e-6
            assert (loss() - start) / 1e-6 == pytest.approx(gradient[index], abs=1e-4)
            values[index] -= 1e-6


def test_training_refuses_more_labels_than_rows():
    with pytest.raises(ValueError, match="inconsistent numbers"):
        train_pixel_network(np.zeros((3, 4), "f"), 2, np.arange(5) % 2, np.ones(5))


@pytest.mark.parametrize("n_detail", [-1, 5])
def test_training_refuses_detail_that_the_table_lacks(n_detail):
    with pytest.raises(ValueError, match="n_detail"):
        train_pixel_network(np.zeros((3, 4), "f"), n_detail, np.arange(3), np.ones(3))


def test_tasks_run_at_once_and_come_back_in_order():
    second_is_done = threading.Event()
    tasks = [lambda: second_is_done.wait(60), second_is_done.set, lambda: 1 / 0]
    results = side_by_side(tasks, 2)
    assert [next(results), next(results)] == [True, None]
    with pytest.raises(ZeroDivisionError):
        next(results)


@pytest.mark.parametrize(("n_jobs", "most"), [(1, 1), (2, 3)])
def test_tasks_are_drawn_only_a_little_ahead(n_jobs, most):
    drawn = []

    def tasks():
        for i in range(50):
            drawn.append(i)
            yield lambda i=i: i

    leads = [len(drawn) - i for i in side_by_side(tasks(), n_jobs)]
    assert len(leads) == 50
    assert 1 <= min(leads) <= max(leads) <= most
