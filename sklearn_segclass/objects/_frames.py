"""Reading a whole mask, one time point after the other."""

from collections.abc import Iterator
from typing import Any

from sklearn_segclass._core.typing import Array
from sklearn_segclass.grid.windows import whole
from sklearn_segclass.io import Source
from sklearn_segclass.io.masks import open_on
from sklearn_segclass.io.rasters import check_whole


def read_frames(mask: Any, name: str, image: Source) -> Iterator[tuple[Source, Array]]:
    """Yield each frame of a stack or a series, with its part of the mask."""
    for frame in image.frames():
        with open_on(frame, mask, name, None, lambda raster: raster) as opened:
            check_whole(opened.shape, opened.name)
            yield frame, opened.read(whole(opened.shape))[0]
