"""Writing a mask from tiles that are packed one by one, so that most can be reused."""

import zlib
from collections.abc import Mapping
from typing import IO, Any

import numpy as np
import tifffile
from numpy.typing import DTypeLike

from sklearn_segclass._core.typing import Array, Shape
from sklearn_segclass.io.rasters._tiff_tags import GDAL_NODATA

TILE_SIDE = 256
TILED_SUFFIX = ".tif"


def pack_tile(tile: Array) -> bytes:
    """Return a (TILE_SIDE, TILE_SIDE) tile as `write_tiled_mask` takes it."""
    return zlib.compress(tile.astype(_stored_type(tile.dtype)).tobytes())


def write_tiled_mask(
    file: IO[bytes],
    tiles: Mapping[tuple[int, ...], bytes],
    shape: Shape,
    dtype: DTypeLike,
    axes: str,
    zero_is_unlabelled: bool,
) -> None:
    """Write a TIFF whose `axes` end in "YX". It is 0 where there is no tile.

    A tile's key is the index of its plane, if any, and then its row and its column.
    """
    blank = pack_tile(np.zeros((TILE_SIDE, TILE_SIDE), dtype))
    counts = *shape[:-2], *(-(-side // TILE_SIDE) for side in shape[-2:])
    tifffile.imwrite(
        file,
        (tiles.get(key, blank) for key in np.ndindex(counts)),
        shape=shape,
        dtype=_stored_type(dtype),
        tile=(TILE_SIDE, TILE_SIDE),
        photometric="minisblack",
        compression="zlib",
        metadata={"axes": axes},
        extratags=[(GDAL_NODATA, "s", 0, "0", False)] if zero_is_unlabelled else [],
    )


def _stored_type(dtype: DTypeLike) -> np.dtype[Any]:
    """Widen bytes, which a class table with dark colours would take for greys."""
    return np.promote_types(dtype, np.uint16)
