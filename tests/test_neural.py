import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.signal import correlate
from skimage.measure import block_reduce

from sklearn_segclass.neural._convnet import ConvNet, input_planes
from sklearn_segclass.neural._planes import convolve, interior, new_planes


@given(st.sampled_from([1, 2, 5, 70]), st.integers(1, 45), st.integers(1, 45))
def test_convolution_equals_scipys(n_inputs, height, width):
    rng, planes = np.random.default_rng(0), new_planes(n_inputs, height, width)
    interior(planes)[:] = rng.normal(size=(n_inputs, height, width))
    weights, bias = (
        rng.random((8, n_inputs, 9), np.float32) - 0.5,
        rng.random(8, np.float32),
    )
    sums = [correlate(planes, w.reshape(-1, 3, 3), "valid")[0] for w in weights]
    expected = np.pad(
        np.maximum(sums + bias[:, None, None], 0), [(0, 0), (1, 1), (1, 1)]
    )
    assert_allclose(convolve(planes, weights, bias, 0), expected, atol=1e-4)


def naive_network(levels, parameters, planes):
    """The forward pass in float64, on planes without a frame."""
    latest, n = {}, len(levels)
    for i, level in enumerate(levels):
        step = level - levels[max(i - 1, 0)]
        if step > 0:
            planes = block_reduce(planes, (1, 2, 2), np.mean)
        elif step < 0:
            _, height, width = latest[level].shape
            planes = (
                latest[level] + np.kron(planes, np.ones((2, 2)))[:, :height, :width]
            )
        padded = np.pad(planes, [(0, 0), (1, 1), (1, 1)])
        sums = [
            correlate(padded, w.reshape(-1, 3, 3), "valid")[0] for w in parameters[i]
        ]
        planes = sums + parameters[n + i][:, None, None]
        latest[level] = np.maximum(planes, 0)
        planes = planes if i == n - 1 else latest[level]
    return planes


@pytest.mark.parametrize("shape", [(1, 1), (2, 19), (16, 16), (21, 13)])
def test_backpropagation_equals_finite_differences(shape):
    rng = np.random.default_rng(0)
    network = ConvNet.random([(0, 4), (1, 8), (2, 8), (1, 4), (0, 4)], rng)
    planes = input_planes(rng.integers(0, 256, (*shape, 3), np.uint8))
    trace = network.forward(planes)
    error = np.zeros_like(trace.outputs[-1])
    interior(error)[:] = rng.normal(size=interior(error).shape)
    parameters = [array.astype(float) for array in network.weights + network.biases]
    start = naive_network(network.levels, parameters, interior(planes))
    assert_allclose(interior(trace.outputs[-1]), start, atol=1e-5)
    for parameter, gradient in zip(
        parameters, network.backward(trace, error)[0], strict=True
    ):
        step = 1e-8 * rng.normal(size=parameter.shape)
        parameter += step
        change = naive_network(network.levels, parameters, interior(planes)) - start
        parameter -= step
        expected = (change * interior(error)).sum()
        assert (gradient * step).sum() == pytest.approx(expected, rel=1e-3, abs=1e-13)


def test_layers_that_do_not_fit_are_refused():
    network = ConvNet.random([(0, 4), (0, 4)], np.random.default_rng(0))
    network.weights[1] = network.weights[1][:, :2]
    with pytest.raises(ValueError, match="do not fit"):
        network.forward(new_planes(6, 3, 3))
