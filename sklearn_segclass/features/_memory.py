"""Keeping what was worked out from some windows of an image."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

from sklearn_segclass._core.typing import Window
from sklearn_segclass.features._bands import read_strips
from sklearn_segclass.image import Cache, fingerprint
from sklearn_segclass.io import Source
from sklearn_segclass.io.rasters import OpenImage

_Value = TypeVar("_Value")


class ImageMemory:
    """An open image, and a cache that knows its windows by their content.

    A file's digest is worked out only once. An array may have been changed in place,
    and is too large to go through for each result, so only the windows are digested.
    """

    def __init__(self, cache: Cache | None, source: Source, image: OpenImage) -> None:
        self.cache, self.source, self.image = cache, source, image
        self._digests: dict[str, bytes | None] = {}

    def remember(
        self, compute: Callable[[], _Value], windows: list[Window], *inputs: Any
    ) -> _Value:
        """Return ``compute()``, which depends only on these windows and `inputs`."""
        if self.cache is None:
            return compute()
        return self.cache.remember(compute, self.digest(windows), *inputs)

    def digest(self, windows: list[Window]) -> bytes | None:
        """Return what stands for the pixels in some windows."""
        where = repr([[(int(x.start), int(x.stop)) for x in own] for own in windows])
        if where not in self._digests:
            content = self._of_file or [
                fingerprint(samples)
                for window in windows
                for _, samples in read_strips(self.image, window)
            ]
            self._digests[where] = fingerprint(
                content, where.encode(), self.image.shape
            )
        return self._digests[where]

    @cached_property
    def _of_file(self) -> bytes | None:
        return fingerprint(self.source) if isinstance(self.source.data, str) else None
