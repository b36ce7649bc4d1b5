"""Masks that are drawings: from their colours to classes, through a table."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sklearn_segclass._core.rows import group_rows
from sklearn_segclass._core.typing import Array
from sklearn_segclass.io.masks._soft_edges import SOFT, resolve_blends

Color = tuple[int, int, int]
ColorTable = Mapping[Color, Any]

BLACK, WHITE = (0, 0, 0), (255, 255, 255)
_STRAY_SHARE = 0.01


def is_drawing(
    counts: Mapping[int, int], color_of: Mapping[int, Color], table: ColorTable
) -> bool | None:
    """Tell whether a grey or palette mask means its colours or its stored values.

    `counts` has the pixels of each stored value. Black proves little, as value 0 is
    black in most such files. So if it is black but for stray pixels, and that matters,
    the answer is None.
    """
    if any(color in table and color != BLACK for color in color_of.values()):
        return True
    blacks = [value for value in counts if color_of[value] == BLACK]
    if all(table.get(BLACK, value) == value for value in blacks):
        return False
    n_black = sum(counts[value] for value in blacks)
    return None if n_black > (1 - _STRAY_SHARE) * sum(counts.values()) else False


def look_up_colors(
    pixels: Array, table: ColorTable, unlabelled: Any, name: str
) -> Array:
    """Return the (h, w) classes of (h, w, 3 or 4) colours."""
    colors = pixels[..., :3].astype(np.int32)
    if pixels.dtype == np.uint16 and pixels.max() > 255:
        pixels, colors = pixels >> 8, colors >> 8
    groups = group_rows(colors.reshape(-1, 3))
    place = {tuple(color): i for i, color in enumerate(table)}
    found = colors.reshape(-1, 3)[groups.first_row].tolist()
    codes = np.array([place.get(tuple(color), SOFT) for color in found], np.int32)
    codes = codes[groups.of_row].reshape(colors.shape[:2])
    classes, blank = list(table.values()), None
    if pixels.shape[2] == 4 and pixels[..., 3].min() < 128:
        clear = pixels[..., 3] < 128
        paper = place.get(paper_color(table, unlabelled))
        if paper is None or (codes[~clear] == paper).any():
            blank = clear
        codes[clear] = paper or 0
    if (codes == SOFT).any():
        codes, is_foreign = resolve_blends(colors, np.array(list(table)), codes)
        if is_foreign.any():
            y, x = np.argwhere(is_foreign)[0]
            raise ValueError(
                f"{name} has the colour {tuple(colors[y, x].tolist())}, which is not "
                f"in the colour table, at row {y} and column {x}."
            )
    if blank is not None:
        codes[blank], classes = len(classes), [*classes, unlabelled]
    return np.array(classes)[codes]


def paper_color(table: ColorTable, unlabelled: Any) -> Color:
    """Return the colour that transparency stands for: white if that is the background.

    Where that colour is painted too, what is left transparent is unlabelled instead.
    """
    if BLACK in table and table[BLACK] == unlabelled:
        return BLACK
    if WHITE in table and table[WHITE] in (unlabelled, 0, "background"):
        return WHITE
    return BLACK
