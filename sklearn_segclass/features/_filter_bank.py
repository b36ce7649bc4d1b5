"""Each pixel's surroundings, as Gaussian derivatives at several scales."""

import functools
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from sklearn_segclass._core import state
from sklearn_segclass._core.jit import inline_kernel, kernel
from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass._core.validation import check_count, check_number
from sklearn_segclass.features._bands import (
    Channels,
    check_has_data,
    for_model,
    for_training,
    learn_channels,
    other_scale,
    read_channels,
    sample_pixels,
    sample_sizes,
    with_bands,
)
from sklearn_segclass.features._exposure import Levels
from sklearn_segclass.grid.planes import (
    CELL,
    Planes,
    add_enlarged,
    blur,
    fill_missing,
    gaussian_taps,
    halve,
)
from sklearn_segclass.grid.windows import grown, shape_of, whole, within
from sklearn_segclass.image import Batch, ImageStep
from sklearn_segclass.io import Source
from sklearn_segclass.io.rasters import OpenImage, check_whole

FILTERS = ("gaussian", "gradient", "hessian_high", "hessian_low")
_WIDE = 2.5  # the least sigma that a grid of cells can carry
_MOST_SIGMA = 64


class FilterBank(TransformerMixin, ImageStep):
    r"""Describe each pixel by its brightness, edges and ridges at several scales.

    Each band is standardised as in the training images. With :math:`g` its Gaussian
    at scale :math:`\sigma`, the features are the band itself and, for each scale,
    :math:`g`, :math:`\sigma |\nabla g|` and the two eigenvalues of
    :math:`\sigma^2 \nabla \nabla^T g`. None depends on direction. Scales from 2.5 are
    computed on a pyramid [1]_ and interpolated, so that they cost almost nothing.

    Parameters
    ----------
    sigmas : sequence of float, default=(1, 2, 4, 8, 16, 32)
        The scales in pixels, rising, up to 64.
    max_bands : int, default=8
        An image with more bands is reduced to twice this many principal components,
        of which the leading `max_bands` are filtered.
    image_shape : tuple or None, default=None
        The shape of one image, if `X` is a table of flattened ones.
    n_jobs : int or None, default=None
        Images to work on at once.

    Attributes
    ----------
    mean_ : ndarray of shape (n_bands,)
    components_ : ndarray of shape (n_channels, n_bands)
        From centred bands to the channels, which have unit variance.
    sample_type_ : str
        The type of the first training image.
    largest_ : float
        The largest magnitude seen. An image of another type, whose values are far
        from it, causes a warning.

    References
    ----------
    .. [1] P. Burt and E. Adelson, "The Laplacian pyramid as a compact image code",
       IEEE Transactions on Communications 31(4), 1983.

    Examples
    --------
    >>> from skimage.data import coins
    >>> from sklearn_segclass import FilterBank
    >>> bank = FilterBank(sigmas=[1, 4]).fit([coins()])
    >>> bank.transform([coins()])[0].shape
    (303, 384, 9)
    >>> bank.get_feature_names_out()[:3].tolist()
    ['band0', 'band0_gaussian_1', 'band0_gradient_1']
    """

    works_on_color = False
    saved = state.table(
        mean_=state.numbers("bands"),
        components_=state.numbers("channels", "bands"),
        sample_type_=state.Saved("a name", lambda x, _: isinstance(x, str)),
        largest_=state.number(),
    )

    def __init__(
        self,
        sigmas: Sequence[float] = (1, 2, 4, 8, 16, 32),
        *,
        max_bands: int = 8,
        image_shape: tuple[int, ...] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.sigmas = sigmas
        self.max_bands = max_bands
        self.image_shape = image_shape
        self.n_jobs = n_jobs

    def check_parameters(self) -> None:
        """Raise if a parameter is out of range."""
        if np.ndim(self.sigmas) != 1:
            raise ValueError(f"sigmas must be a sequence; got {self.sigmas!r}.")
        for sigma in self.sigmas:
            check_number(sigma, "sigmas", positive=True, most=_MOST_SIGMA)
        if (np.diff(self.sigmas) <= 0).any():
            raise ValueError(f"sigmas must rise; got {self.sigmas!r}.")
        check_count(self.max_bands, "max_bands")

    def check_state(self) -> None:
        """Require scales that the kernels can work with."""
        self.check_parameters()

    def learn(self, batch: Batch, y: Any) -> None:
        """Learn the channels from a bounded sample of pixels."""
        parts = []
        sources = for_training(self.sources_of(batch))
        for source, size in zip(sources, sample_sizes(len(sources)), strict=True):
            if size:
                with source.open() as image:
                    check_has_data(image)
                    parts.append((source.name, image.dtype, sample_pixels(image, size)))
        n_bands = max(pixels.shape[1] for *_, pixels in parts)
        rows = [with_bands(pixels, n_bands, name) for name, _, pixels in parts]
        self.learn_pixels(np.concatenate(rows), parts[0][1])

    def learn_pixels(self, pixels: Array, dtype: np.dtype[Any]) -> None:
        """Learn the channels from (n_pixels, n_bands) values of images of this type."""
        self.check_parameters()
        is_reduced = pixels.shape[1] > self.max_bands
        self.mean_, self.components_ = learn_channels(
            pixels, 2 * self.max_bands if is_reduced else None
        )
        self.largest_ = float(abs(pixels).max())
        self.sample_type_ = dtype.name

    def transform(self, X: Any) -> Array:
        """Return each image's float32 (H, W, n_features), in a 1-D object array.

        They are at the size that earlier steps left. Missing pixels get NaN.
        """
        batch = self.check_batch(X)
        features = self.map_items(self._transform_one, self.sources_of(batch))
        if batch.strips:
            features = [strip.reshape(1, -1) for strip in features]
        return batch.collect(features)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the features' names, such as ``band0_gradient_2``."""
        check_is_fitted(self)
        kind = "component" if self._is_reduced() else "band"
        channels = [f"{kind}{i}" for i in range(len(self.components_))]
        filtered = [
            f"{channel}_{name}_{sigma:g}"
            for sigma in self.sigmas
            for channel in channels[: self.max_bands]
            for name in FILTERS
        ]
        return np.array(channels + filtered, object)

    def other_scale(self, image: OpenImage) -> str | None:
        """Say so if an image seems to be on another scale than the training images."""
        if image.dtype.name == self.sample_type_:
            return None
        return other_scale(image, self.largest_)

    def read(
        self, image: OpenImage, window: Window, levels: Levels | None = None
    ) -> Channels:
        """Return the standardised channels of a window, perhaps levelled first."""
        if levels is None:
            return read_channels(image, window, self.mean_, self.components_)
        mean = levels.black + levels.span * self.mean_
        return read_channels(image, window, mean, self.components_ / levels.span)

    def count(self, below: float) -> int:
        """Return the number of leading features, whose scale is less than `below`."""
        n_channels = len(self.components_)
        n_scales = sum(sigma < below for sigma in self.sigmas)
        return n_channels + n_scales * min(n_channels, self.max_bands) * len(FILTERS)

    def count_fine(self) -> int:
        """Return the number of features that `fine` gives."""
        return self.count(_WIDE)

    def reach(self) -> int:
        """Return the greatest distance from which a pixel bears on the features."""
        # Beyond the taps: two cells for the pyramid, and one each for the derivatives
        # and for interpolation.
        scales = map(pyramid_scale, self.sigmas)
        return max(((len(taps) + 3) * stride for stride, taps in scales), default=0)

    def fine(self, channels: Array, window: Window) -> Array:
        """Return the (n, h, w) full-size features in a window of the channels."""
        out = np.empty((self.count_fine(), *shape_of(window)), np.float32)
        out[: len(channels)] = channels[:, *window]
        outer = grown(window, 1, channels.shape[1:])
        rows, columns = within(window, outer)
        for sigma in (sigma for sigma in self.sigmas if sigma < _WIDE):
            smooth = blur(
                channels[: self.max_bands], pyramid_scale(sigma)[1], window=outer
            )
            own = out[self.count(sigma) :]
            _differentiate(smooth, np.float32(sigma), rows.start, columns.start, own)
        return out

    def wide(self, channels: Array) -> list[Planes]:
        """Return the other features of (n, h, w) channels, each scale at its stride."""
        level, found = Planes(channels[: self.max_bands], 1), []
        for sigma in (sigma for sigma in self.sigmas if sigma >= _WIDE):
            stride, taps = pyramid_scale(sigma)
            while level.stride < stride:
                level = Planes(halve(level.values), 2 * level.stride)
            smooth = blur(level.values, taps)
            out = np.empty((len(FILTERS) * len(smooth), *smooth.shape[1:]), np.float32)
            _differentiate(smooth, np.float32(sigma / stride), 0, 0, out)
            found.append(Planes(out, stride))
        return found

    def color_mixture(self) -> Array:
        """Return the (3, n_channels) weights that make three colours of the channels.

        Components are taken from the first. Bands are averaged in three runs.
        """
        n_channels = len(self.components_)
        n_used = min(n_channels, 3) if self._is_reduced() else n_channels
        shares = np.eye(n_used, n_channels, dtype=np.float32).repeat(3, axis=0)
        return shares.reshape(3, n_used, n_channels).mean(axis=1)

    def _is_reduced(self) -> bool:
        return len(self.mean_) > self.max_bands

    def _transform_one(self, source: Source) -> Array:
        n_features = self.count(np.inf)
        with for_model(source, len(self.mean_)).open() as image:
            check_whole(image.shape, source.name, 4 * n_features)
            message = self.other_scale(image)
            if message:
                warnings.warn(message, stacklevel=2)
            window = whole(image.shape)
            values, missing = self.read(image, window)
        values = fill_missing(values, missing)
        features = np.zeros((n_features, *shape_of(window)), np.float32)
        start = self.count_fine()
        features[:start] = self.fine(values, window)
        for cells, stride in self.wide(values):
            add_enlarged(cells, stride, features[start : start + len(cells)])
            start += len(cells)
        if missing is not None:
            features[:, missing] = np.nan
        return features.transpose(1, 2, 0)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


@functools.lru_cache
def pyramid_scale(sigma: float) -> tuple[int, Array]:
    """Return the stride to work at, and the taps that take that level on to `sigma`."""
    stride = 1 if sigma < _WIDE else max(CELL, 2 ** int(np.log2(sigma / 1.2)))
    variance_so_far = (stride**2 - 1) / 3
    return stride, gaussian_taps(np.sqrt(sigma**2 - variance_so_far) / stride)


@kernel
def _differentiate(
    smooth: Array, sigma: np.float32, top: int, left: int, out: Array
) -> None:
    """Fill four planes of `out` for each of `smooth`, from its cell (top, left) on."""
    n_planes, height, width = smooth.shape
    n_columns = out.shape[2]
    for plane in range(n_planes):
        for row in range(out.shape[1]):
            y = top + row
            above, here = smooth[plane, max(y - 1, 0)], smooth[plane, y]
            below = smooth[plane, min(y + 1, height - 1)]
            targets = (
                out[4 * plane, row],
                out[4 * plane + 1, row],
                out[4 * plane + 2, row],
                out[4 * plane + 3, row],
            )
            # Indices that are plainly not negative let the inner columns vectorise.
            lines = above[left:], here[left:], below[left:]
            for i in range(n_columns - 2):
                _filters(lines, i, i + 1, i + 2, sigma, targets, i + 1)
            for i in (0, n_columns - 1):
                x = left + i
                before, after = max(x - 1, 0), min(x + 1, width - 1)
                _filters((above, here, below), before, x, after, sigma, targets, i)


@inline_kernel
def _filters(
    lines: tuple[Array, Array, Array],
    before: int,
    x: int,
    after: int,
    sigma: np.float32,
    targets: tuple[Array, ...],
    i: int,
) -> None:
    above, here, below = lines
    half, g = np.float32(0.5), here[x]
    gy, gx = half * (below[x] - above[x]), half * (here[after] - here[before])
    gyy, gxx = above[x] + below[x] - g - g, here[before] + here[after] - g - g
    gxy = half * half * (below[after] + above[before] - below[before] - above[after])
    mean, skew = half * (gyy + gxx), half * (gyy - gxx)
    spread = np.sqrt(skew * skew + gxy * gxy)
    targets[0][i] = g
    targets[1][i] = sigma * np.sqrt(gy * gy + gx * gx)
    targets[2][i] = sigma * sigma * (mean + spread)
    targets[3][i] = sigma * sigma * (mean - spread)
