"""What is done to one photo, on whichever core or machine: bytes in, bytes out."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from PIL import Image
from sklearn.pipeline import Pipeline

from sklearn_segclass._drawing import class_colors, distinct_colors, outlined, tinted
from sklearn_segclass._typing import Array
from sklearn_segclass.image import Segmentation

_PALETTE = distinct_colors(256)


class Outcome(NamedTuple):
    """A photo's mask, its overlay if one is wanted, and each class's share."""

    mask: Image.Image
    overlay: Array | None
    shares: list[float]


@dataclass(frozen=True)
class Segmenting:
    """Find a photo's regions."""

    model: Pipeline
    n_regions: int | None

    def __call__(self, photo: Segmentation, overlay: bool) -> Outcome:
        (regions,) = self.model.transform([photo])
        if self.n_regions:
            regions = regions.cut(min(self.n_regions, regions.tree.n_leaves))
        labels = regions.labels
        drawn = outlined(photo.image, labels) if overlay else None
        return Outcome(_picture(labels, regions.n_regions, _PALETTE), drawn, [])


@dataclass(frozen=True)
class Labelling:
    """Find a photo's classes."""

    model: Pipeline

    @property
    def names(self) -> dict[Any, str]:
        """The name of each class value, in the model's order."""
        known = self.model[-1].class_names or {}
        return {c: str(known.get(c, c)) for c in self.model[-1].classes_.tolist()}

    @property
    def colors(self) -> Array:
        """Each class's colour: that in the training masks, if they had any."""
        own = {c: color for color, c in (self.model[-1].color_table or {}).items()}
        usual = zip(self.names, class_colors(list(self.names.values())), strict=True)
        return np.array([own.get(c, color) for c, color in usual], np.uint8)

    def __call__(self, photo: Segmentation, overlay: bool) -> Outcome:
        classes, colors = self.model[-1].classes_, self.colors
        codes = self.model[-1].predict_codes(self.model[:-1].transform([photo])[0])
        counts = sum(
            np.bincount(rows.ravel(), None, len(classes))
            for rows in np.array_split(codes, 16)
        )
        # Text and negative numbers cannot be pixels; their places stand for them.
        is_storable = (
            classes.dtype.kind in "biu" and 0 <= classes[0] <= classes[-1] < 2**24
        )
        values = classes.astype(np.int32) if is_storable else np.arange(len(classes))
        palette = _PALETTE.copy()
        palette[values % 256] = colors
        is_plain = values[-1] == len(values) - 1
        mask = _picture(codes if is_plain else values[codes], values[-1], palette)
        drawn = tinted(photo.image, codes, colors) if overlay else None
        return Outcome(mask, drawn, np.divide(counts, codes.size).tolist())


def _picture(values: Array, highest: int, palette: Array) -> Image.Image:
    """Store values with a palette, in 16 bits, or as 65536 R + 256 G + B."""
    if highest >= 2**16:
        channels = values.astype(">u4")[..., None].view(np.uint8)
        return Image.fromarray(channels[..., 1:])
    if highest >= 2**8:
        return Image.fromarray(values.astype(np.uint16))
    picture = Image.fromarray(values.astype(np.uint8))
    picture.putpalette(palette.tobytes())
    return picture
