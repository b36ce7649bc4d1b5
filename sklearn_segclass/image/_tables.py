"""Tables as batches: each row is a flattened image, or else a strip one pixel high.

Strips exist because scikit-learn's checks run only on estimators that take any table.
"""

import numpy as np

from sklearn_segclass._core.typing import Array
from sklearn_segclass.io.rasters import LevelScale, extent_of

_PICTURE_COLUMNS = 16  # a table this wide could as well be one grey picture


def table_range(table: Array) -> LevelScale | None:
    """Return black and white of (n_images, n_values); None for bytes or fractions."""
    if table.dtype == np.uint8 or 0 <= table.min() <= table.max() <= 1:
        return None
    extent = extent_of(table.reshape(-1, 1))
    return extent.low, extent.high


def unflatten(
    table: Array, image_shape: tuple[int, ...] | None, scale: LevelScale | None
) -> list[Array]:
    """Return the images in the rows of an (n_images, n_values) table."""
    if image_shape is None and table.shape[1] >= _PICTURE_COLUMNS:
        raise ValueError(
            f"X has shape {table.shape}. If it is one grey image, pass [image]; if "
            "each row is a flattened image, set image_shape."
        )
    shape = image_shape or (1, table.shape[1])
    if np.prod(shape) != table.shape[1]:
        raise ValueError(f"{table.shape[1]} columns do not fill image_shape={shape}.")
    is_fractions = table.dtype.kind == "f" and 0 <= table.min() < table.max() <= 1
    if scale is not None and not (is_fractions and scale == (0, 255)):
        black, white = scale
        table = ((table.astype(float) - black) / (white - black or 1)).clip(0, 1)
    elif table.dtype.kind in "iu" and table.dtype != np.uint8 and table.max() <= 1:
        table = table.astype(float)
    return list(table.reshape(-1, *shape))
