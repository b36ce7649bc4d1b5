"""From an image's bands, of any number and type, to a few standardised channels."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sklearn_segclass._core.rows import standardization
from sklearn_segclass._core.typing import Array, Window
from sklearn_segclass.grid.windows import shape_of, strips_of, whole, within
from sklearn_segclass.io import Samples, Source
from sklearn_segclass.io.rasters import OpenImage, survey_windows

_VALUES_AT_ONCE = 2**24
_MOST_IMAGES, _N_PIXELS = 64, 50_000  # from which the channels are learnt
_OUTLIERS = 0.0005  # the share at each end of a band's range that sets no scale
_LIMIT = 50  # in standard deviations, so that one hot pixel cannot flood its filters
_OTHER_SCALE = 30
_MOST_CAMERA_BANDS = 4
_COLOR_BANDS = (1, 3)  # grey and RGB


class Channels(NamedTuple):
    """A window's float32 values, (n_channels, *shape), and its missing pixels."""

    values: Array
    missing: Array | None


def sample_sizes(n_images: int) -> Array:
    """Return how many pixels each image gives towards learning the channels."""
    chosen = np.unique(np.linspace(0, n_images - 1, _MOST_IMAGES, dtype=int))
    sizes = np.zeros(n_images, int)
    sizes[chosen] = _N_PIXELS // len(chosen)
    return sizes


def learn_channels(pixels: Array, n_components: int | None) -> tuple[Array, Array]:
    """Return the (n_bands,) mean and the (n_channels, n_bands) map to unit variance.

    The channels are the bands or, if `n_components` is given, principal components.
    """
    low, high = np.quantile(pixels, [_OUTLIERS, 1 - _OUTLIERS], axis=0)
    pixels = np.where(low < high, pixels.clip(low, high), pixels)
    mean, scale = standardization(pixels)
    scale[scale == 0] = 1 / np.maximum(abs(mean), 1)[scale == 0]
    if n_components is None:
        return mean, np.diag(scale)
    standard = (pixels - mean) * scale
    variances, axes = np.linalg.eigh(standard.T @ standard / len(pixels))
    whitening = (axes / np.sqrt(variances.clip(1e-4))).T[::-1]
    return mean, whitening[:n_components] * scale


def read_channels(
    image: OpenImage, window: Window, mean: Array, components: Array
) -> Channels:
    """Read a window in strips, so that its bands are never held all at once.

    `mean` is (n_bands,), and `components` (n_channels, n_bands).
    """
    values = np.empty((len(components), *shape_of(window)), np.float32)
    missing = np.zeros(shape_of(window), bool)
    for strip, samples in read_strips(image, window):
        rows = within(strip, window)[0]
        bands = with_bands(samples.bands, len(mean), image.name)
        # Deep samples keep their precision until their offset is gone.
        dtype = np.result_type(bands.dtype, np.float32)
        with np.errstate(invalid="ignore", over="ignore"):
            offsets = mean.astype(dtype).reshape(-1, *[1] * len(window))
            centred = np.subtract(np.moveaxis(bands, -1, 0), offsets, order="C")
            mixed = np.tensordot(components.astype(dtype), centred, 1)
        mixed.clip(-_LIMIT, _LIMIT, out=values[:, rows])
        absent = samples.absent()
        if absent is not None:
            missing[rows] = absent
    if not missing.any():
        return Channels(values, None)
    values[:, missing] = 0
    return Channels(values, missing)


def other_scale(image: OpenImage, largest: float) -> str | None:
    """Say so if an image's values reach much further or less far than `largest`."""
    found = abs(sample_pixels(image, _N_PIXELS)).max(initial=0)
    if not (found and largest) or 1 / _OTHER_SCALE < found / largest < _OTHER_SCALE:
        return None
    return (
        f"{image.name} has another sample type than the training images, and values "
        f"up to {found:g} where theirs reach {largest:g}. Values are taken as they "
        "are, so bring it to their scale."
    )


def sample_pixels(image: OpenImage, n_pixels: int) -> Array:
    """Return about (n_pixels, n_bands) values of pixels that hold data, if any do."""
    rng = np.random.default_rng(0)
    for windows in (survey_windows(image.shape), [whole(image.shape)]):
        share = n_pixels / sum(np.prod(shape_of(window)) for window in windows)
        parts = []
        for window in windows:
            for _, samples in read_strips(image, window):
                pixels = samples.bands.reshape(-1, image.n_bands)
                n_drawn = int(np.ceil(share * len(pixels)))
                absent = samples.absent()
                if absent is not None:
                    pixels = pixels[~absent.ravel()]
                if n_drawn < len(pixels):
                    pixels = pixels[rng.integers(len(pixels), size=n_drawn)]
                parts.append(pixels.astype(float))
        if any(map(len, parts)):
            break
    return np.concatenate(parts)


def check_has_data(image: OpenImage) -> None:
    """Refuse a training image in which every pixel is missing."""
    if not len(sample_pixels(image, 1)):
        raise ValueError(f"{image.name} contains NaN or no data in every pixel.")


def read_strips(image: OpenImage, window: Window) -> Iterator[tuple[Window, Samples]]:
    """Yield a window's samples in parts of a bounded size."""
    for strip in strips_of(window, _VALUES_AT_ONCE // image.n_samples):
        yield strip, image.read(strip)


def with_bands(bands: Array, n_bands: int, name: str) -> Array:
    """Return (..., n_bands) values. Grey and RGB stand in for each other."""
    found = bands.shape[-1]
    if found == n_bands:
        return bands
    if found not in _COLOR_BANDS or n_bands not in _COLOR_BANDS:
        raise ValueError(
            f"{name} has {found} band{'s' * (found > 1)}, but the training images "
            f"have {n_bands}."
        )
    return bands.mean(axis=-1, keepdims=True).repeat(n_bands, axis=-1)


def for_model(source: Source, n_bands: int) -> Source:
    """Return an image as a model of so many bands reads it: RGBA will do for RGB."""
    if n_bands not in _COLOR_BANDS or source.reading.bands is not None:
        return source
    return source.with_reading(expects_color=True)


def for_training(sources: Sequence[Source]) -> list[Source]:
    """Return the images as a model of colours reads them, if that is what they show."""
    if any(map(_is_color, sources)) or all(map(_is_opaque_rgba, sources)):
        return [for_model(source, 3) for source in sources]
    return list(sources)


def _is_color(source: Source) -> bool:
    with source.open() as image:
        return image.n_bands in _COLOR_BANDS


def _is_opaque_rgba(source: Source) -> bool:
    """Tell whether a fourth band is full throughout, and so could teach nothing."""
    with for_model(source, 3).open() as image:
        if image.n_bands != 3:
            return False
        strips = read_strips(image, whole(image.shape))
        return all(samples.opacity is None for _, samples in strips)


def has_physical_values(image: OpenImage) -> bool:
    """Tell whether an image is calibrated, on the map, or a product of many bands.

    A camera or a microscope writes unsigned counts, in a few bands.
    """
    is_product = image.n_bands > _MOST_CAMERA_BANDS and image.dtype.kind != "u"
    return image.is_calibrated or image.place is not None or is_product
