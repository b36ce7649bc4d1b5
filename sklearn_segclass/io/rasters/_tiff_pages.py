"""The pages of a TIFF series as one array, of which any block can be decoded."""

import functools
import math
from itertools import product
from typing import IO, Any

import numpy as np

from sklearn_segclass._core.spool import read_block
from sklearn_segclass._core.typing import Array, Shape, Window
from sklearn_segclass.grid.windows import shape_of

_KEPT_BYTES = 2**27


class Decoder:
    """Decodes the tiles or strips of an open file, and keeps the latest tiles.

    Windows are read with margins, so most tiles are asked for several times.
    """

    def __init__(self, file: IO[bytes], page: Any) -> None:
        tile_bytes = math.prod(page.chunks) * page.dtype.itemsize
        n_kept = _KEPT_BYTES // tile_bytes if page.is_tiled else 0
        self.file = file
        self.decode = functools.lru_cache(n_kept)(functools.partial(_decode, file))


class Pages:
    """The first axes of the series count its pages, and the others lie within each.

    It notes where they are, and reads them from whichever handle on the file it gets.

    Attributes
    ----------
    is_raw : bool
        Whether all values follow each other as they are, as ImageJ writes them.
    """

    def __init__(self, series: Any) -> None:
        self._series, self._key = series, series.keyframe
        self.is_raw = series.dataoffset is not None and self._key.is_final
        self._pages = [] if self.is_raw else list(series)
        self.are_all_there = all(page is not None for page in self._pages)
        self.dtype = series.dtype.newbyteorder("=")
        self._n_outer = len(series.shape)
        while math.prod(series.shape[self._n_outer :]) < self._key.size:
            self._n_outer -= 1

    @property
    def has_blocks(self) -> bool:
        """Whether a block can be read without all the rest."""
        inner = [side for side in self._series.shape[self._n_outer :] if side > 1]
        is_by_page = inner == [side for side in self._key.shape if side > 1]
        return self.is_raw or (is_by_page and self._key.imagedepth == 1)

    def end(self) -> int:
        """Return where the pixels end. tifffile may pad those that a file lacks."""
        if self.is_raw:
            return int(self._series.dataoffset + self._series.nbytes)
        return max(_end_of(page) for page in self._pages if page is not None)

    def read(self, decoder: Decoder, block: Window) -> Array:
        """Return a block, which has a span on each axis of the series."""
        series, outer = self._series, block[: self._n_outer]
        if self.is_raw:
            offset = series.dataoffset
            return _read_raw(decoder.file, self._key, offset, series.shape, block)
        inner = zip(block[self._n_outer :], series.shape[self._n_outer :], strict=True)
        spans = (span for span, side in inner if side > 1)
        on_page = [next(spans) if n > 1 else slice(0, 1) for n in self._key.shaped]
        planes, _, rows, columns, samples = on_page
        numbers = np.arange(math.prod(series.shape[: self._n_outer]))
        numbers = numbers.reshape(series.shape[: self._n_outer])[outer].ravel()
        values = np.empty((len(numbers), *shape_of(tuple(on_page))), self.dtype)
        for index, number in enumerate(numbers.tolist()):
            page = read_page(decoder, self._pages[number], (rows, columns))
            values[index, :, 0] = page[planes, :, :, samples]
        return values.reshape(shape_of(block))


def segment_of(file: IO[bytes], page: Any, index: int) -> bytes:
    """Return one tile or strip as it is stored."""
    file.seek(page.dataoffsets[index])
    return file.read(page.databytecounts[index])


def read_page(decoder: Decoder, page: Any, window: Window) -> Array:
    """Decode the tiles or strips that a window touches, as (planes, h, w, samples)."""
    key, (rows, columns) = page.keyframe, window
    n_planes, _, height, width, n_samples = key.shaped
    if key.is_final:  # plain rows, perhaps all in one strip
        shape = n_planes, height, width, n_samples
        block = slice(0, n_planes), *window
        return _read_raw(decoder.file, page, page.dataoffsets[0], shape, block)
    out = np.full((n_planes, *shape_of(window), n_samples), key.nodata, key.dtype)
    tall, wide = (
        (key.tilelength, key.tilewidth) if key.is_tiled else (key.rowsperstrip, width)
    )
    for plane, i, j in product(
        range(n_planes),
        range(rows.start // tall, -(-rows.stop // tall)),
        range(columns.start // wide, -(-columns.stop // wide)),
    ):
        index = (plane * -(-height // tall) + i) * -(-width // wide) + j
        if not page.databytecounts[index]:  # a sparse file leaves out empty tiles
            continue
        piece = decoder.decode(page, index)
        top, left = i * tall - rows.start, j * wide - columns.start
        target = out[plane, max(top, 0) : top + tall, max(left, 0) : left + wide]
        piece = piece[max(-top, 0) :, max(-left, 0) :]
        target[:] = piece[: target.shape[0], : target.shape[1]]
    return out


def _decode(file: IO[bytes], page: Any, index: int) -> Array:
    """Return the (h, w, samples) values of one tile or strip."""
    key = page.keyframe
    tables = {"jpegtables": page.jpegtables, "jpegheader": key.jpegheader}
    return np.asarray(key.decode(segment_of(file, page, index), index, **tables)[0][0])


def _read_raw(
    file: IO[bytes], page: Any, offset: int, shape: Shape, block: Window
) -> Array:
    dtype = page.keyframe.dtype
    stored = dtype.newbyteorder(page.parent.byteorder)
    values = read_block(file, shape, stored, block, offset)
    return values.astype(dtype.newbyteorder("="), copy=False)


def _end_of(page: Any) -> int:
    # Some writers count a short last strip as a full one.
    if page.keyframe.is_contiguous:
        return int(page.dataoffsets[0] + page.keyframe.nbytes)
    return int(np.add(page.dataoffsets, page.databytecounts).max(initial=0))
