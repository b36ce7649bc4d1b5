"""Any segmentation function as a step."""

from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike

from sklearn_segclass.grid.label_maps import color_codes
from sklearn_segclass.image import Segmentation
from sklearn_segclass.segmentation._base import Segmenter


class FunctionSegmenter(Segmenter):
    """Segment with a function, such as :func:`skimage.segmentation.slic`.

    Parameters
    ----------
    func : callable or None, default=None
        Takes a uint8 RGB image and returns a label map of its size. None gives the
        connected areas of equal colour.
    kw_args : dict or None, default=None
        Further arguments of `func`.
    image_shape : tuple or None, default=None
        The shape of one image, if `X` is a table of flattened ones.
    n_jobs : int or None, default=None
        Images to work on at once.

    Examples
    --------
    >>> from sklearn_segclass import FunctionSegmenter
    >>> bright = FunctionSegmenter(lambda image: image.mean(axis=2) > 127)
    >>> bright.predict([[[0, 200, 10, 255, 90]]])[0]
    array([[1, 2, 1, 2, 1]], dtype=int32)
    """

    def __init__(
        self,
        func: Callable[..., ArrayLike] | None = None,
        kw_args: dict[str, Any] | None = None,
        *,
        image_shape: tuple[int, ...] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.func = func
        self.kw_args = kw_args
        self.image_shape = image_shape
        self.n_jobs = n_jobs

    def check_parameters(self) -> None:
        if not (self.func is None or callable(self.func)):
            raise TypeError(f"func must be callable; got {self.func!r}.")

    def transform_one(self, record: Segmentation) -> Segmentation:
        if self.func is None:
            return record.with_components(color_codes(record.image))
        return record.with_labels(
            self.func(record.image.copy(), **(self.kw_args or {}))
        )
