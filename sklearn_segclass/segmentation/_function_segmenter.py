"""Any segmentation function as a step."""

from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sklearn_segclass._core.rows import group_rows
from sklearn_segclass._core.typing import Array
from sklearn_segclass.grid.label_maps import color_codes
from sklearn_segclass.image import Cache, Segmentation
from sklearn_segclass.segmentation._base import Segmenter

_NESTED = "kw_args__"


class FunctionSegmenter(Segmenter):
    """Segment with a function, such as :func:`skimage.segmentation.slic`.

    Parameters
    ----------
    func : callable or None, default=None
        Takes a uint8 RGB image and returns a label map of its size. None gives the
        connected areas of equal colour. An image of more than three bands, or with
        missing data, comes as its own (H, W, n_bands) values instead. Missing pixels
        then hold each band's median, and get label 0.
    kw_args : dict or None, default=None
        Further arguments of `func`. Each can be set, and so searched, by a name such
        as ``kw_args__n_segments``.
    image_shape : tuple or None, default=None
        The shape of one image, if `X` is a table of flattened ones.
    n_jobs : int or None, default=None
        Images to work on at once.
    cache : Cache or None, default=None
        Keeps what was worked out, for searches and other repeated calls.

    Examples
    --------
    >>> from sklearn_segclass import FunctionSegmenter
    >>> bright = FunctionSegmenter(lambda image: image.mean(axis=2) > 127)
    >>> bright.predict([[[0, 200, 10, 255, 90]]])[0]
    array([[1, 2, 1, 2, 1]], dtype=int32)
    """

    takes_any_bands = True

    def __init__(
        self,
        func: Callable[..., ArrayLike] | None = None,
        kw_args: dict[str, Any] | None = None,
        *,
        image_shape: tuple[int, ...] | None = None,
        n_jobs: int | None = None,
        cache: Cache | None = None,
    ) -> None:
        self.func = func
        self.kw_args = kw_args
        self.image_shape = image_shape
        self.n_jobs = n_jobs
        self.cache = cache

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters and, if `deep`, each of the function's arguments."""
        parameters: dict[str, Any] = super().get_params(deep)
        if deep and isinstance(self.kw_args, Mapping):
            parameters |= {_NESTED + name: x for name, x in self.kw_args.items()}
        return parameters

    def set_params(self, **parameters: Any) -> Self:
        """Set parameters. Those named ``kw_args__...`` go into a copy of `kw_args`."""
        nested = [name for name in parameters if name.startswith(_NESTED)]
        arguments = {x.removeprefix(_NESTED): parameters.pop(x) for x in nested}
        super().set_params(**parameters)
        if arguments:
            self.kw_args = {**(self.kw_args or {}), **arguments}
        return self

    def check_parameters(self) -> None:
        if not (self.func is None or callable(self.func)):
            raise TypeError(f"func must be callable; got {self.func!r}.")

    def transform_one(self, record: Segmentation) -> Segmentation:
        if self.func is not None:
            image = record.image.copy() if record.has_color else _filled_bands(record)
            return record.with_labels(self.func(image, **(self.kw_args or {})))
        if record.has_color:
            return record.with_components(color_codes(record.image))
        pixels = _filled_bands(record).reshape(-1, record.n_bands)
        codes = group_rows(pixels.astype(float)).of_row
        return record.with_components(codes.reshape(record.working_shape))


def _filled_bands(record: Segmentation) -> Array:
    """Return a copy of the bands, with ordinary values where there are no data."""
    bands, missing = record.bands.copy(), record.missing
    if missing is not None:
        bands[missing] = 0 if missing.all() else np.median(bands[~missing], axis=0)
    return bands
