import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.signal import correlate

from sklearn_segclass.neural._convnet import ConvNet, input_planes
from sklearn_segclass.neural._planes import convolve, interior, new_planes
from tests.helpers import images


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


@given(images(largest=21))
def test_backpropagation_equals_finite_differences(image):
    rng = np.random.default_rng(0)
    network = ConvNet.random([(0, 4), (1, 8), (2, 8), (1, 4), (0, 4)], rng)
    for bias in network.biases:
        bias += rng.choice(
            [-9, 9], len(bias), p=[0.25, 0.75]
        )  # away from the rectifier's kink
    for weights in network.weights:
        weights *= 0.1
    trace = network.forward(planes := input_planes(image))
    error = np.zeros_like(trace.outputs[-1])
    interior(error)[:] = rng.normal(size=interior(error).shape)
    gradients = network.backward(trace, error)
    for parameter, gradient in zip(
        network.weights + network.biases, gradients, strict=True
    ):
        step, losses = 0.01 * np.sign(gradient), []
        for move in (step, -2 * step):
            parameter += move
            losses.append(
                (network.forward(planes).outputs[-1] * error).sum(dtype=float)
            )
        parameter += step
        assert (losses[0] - losses[1]) / 2 == pytest.approx(
            (gradient * step).sum(), rel=0.02, abs=2e-5
        )


def test_layers_that_do_not_fit_are_refused():
    network = ConvNet.random([(0, 4), (0, 4)], np.random.default_rng(0))
    network.weights[1] = network.weights[1][:, :2]
    with pytest.raises(ValueError, match="do not fit"):
        network.forward(new_planes(6, 3, 3))
