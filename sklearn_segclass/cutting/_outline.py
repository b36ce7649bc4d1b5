"""Fitting a rough mask to the edges of the photo, from coarse to fine."""

from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFilter
from scipy.special import expit, logit

from sklearn_segclass._core.jit import kernel
from sklearn_segclass._core.typing import Array
from sklearn_segclass._core.validation import for_kernel
from sklearn_segclass.cutting._hints import Hints
from sklearn_segclass.grid.shrink import shrink_by_area

_COARSEST_PIXELS = 320_000
_FULL = 255  # chances are held as bytes


class _Vote(NamedTuple):
    """One pass, in which pixels near the outline take the side that they resemble."""

    blur: float  # of the mask, in pixels. Where it stays 0 or 1, nothing changes.
    step: int  # between the 7x7 pixels that a pixel is compared with
    color_scale: float  # the RGB distance at which a likeness falls to a quarter
    color_weight: float  # of the colours, against the blurred mask


_FIRST_VOTES = _Vote(2, 3, 14, 1.5), _Vote(1, 1, 14, 1.0)
_LATER_VOTES = (_Vote(1.5, 2, 14, 1.5),)


def pyramid_of(photo: Array) -> list[Array]:
    """Return ever smaller halves of (H, W, 3) bytes, from the smallest to the photo."""
    levels = [np.array(photo, order="C")]
    while levels[0][..., 0].size > _COARSEST_PIXELS:
        height, width = levels[0].shape[:2]
        levels.insert(0, shrink_by_area(levels[0], (-(-height // 2), -(-width // 2))))
    return levels


def fit_outline(chances: Array, pyramid: list[Array], hints: Hints) -> Array:
    """Return the (H, W) mask, from (h, w) chances of any size."""
    mask = np.rint(chances * _FULL).astype(np.uint8)
    for photo in pyramid:
        height, width = photo.shape[:2]
        known = hints.scaled((height, width))
        resized = Image.fromarray(mask).resize(
            (width, height), Image.Resampling.BILINEAR
        )
        mask = np.array(resized)
        for vote in _FIRST_VOTES if photo is pyramid[0] else _LATER_VOTES:
            known.impose(mask, _FULL)
            mask = _voted(mask, photo, vote)
    return mask > _FULL // 2


def _voted(mask: Array, photo: Array, vote: _Vote) -> Array:
    hard = (mask > _FULL // 2) * np.uint8(_FULL)
    out = np.array(Image.fromarray(hard).filter(ImageFilter.GaussianBlur(vote.blur)))
    band = np.flatnonzero((out > 0) & (out < _FULL))
    odds = np.empty(len(band), np.float32)
    _color_odds(
        for_kernel(photo),
        for_kernel(mask),
        band,
        vote.step,
        float(vote.color_scale),
        odds,
    )
    logits = vote.color_weight * np.log(odds) + logit(out.ravel()[band] / _FULL)
    out.ravel()[band] = np.rint(_FULL * expit(logits))
    return out


@kernel
def _color_odds(
    photo: Array, mask: Array, band: Array, step: int, scale: float, odds: Array
) -> None:
    """Find how much more each pixel resembles the object near it than the rest.

    `photo` is (H, W, 3), `mask` is (H, W), and `band` holds (n,) flat indices.
    """
    height, width = mask.shape
    spread, one = np.float32(scale * scale), np.float32(1)
    for i in range(len(band)):
        row, column = divmod(band[i], width)
        r = np.float32(photo[row, column, 0])
        g = np.float32(photo[row, column, 1])
        b = np.float32(photo[row, column, 2])
        like_inside = like_outside = np.float32(1e-3)
        n_inside = n_outside = np.float32(0.5)
        for down in range(-3, 4):
            y = np.uint64(min(max(row + down * step, 0), height - 1))
            for across in range(-3, 4):
                x = np.uint64(min(max(column + across * step, 0), width - 1))
                dr = np.float32(photo[y, x, 0]) - r
                dg = np.float32(photo[y, x, 1]) - g
                db = np.float32(photo[y, x, 2]) - b
                likeness = spread / (spread + dr * dr + dg * dg + db * db)
                likeness *= likeness * np.float32(down != 0 or across != 0)
                inside = np.float32(mask[y, x]) * np.float32(1 / _FULL)
                like_inside += likeness * inside
                like_outside += likeness * (one - inside)
                n_inside += inside
                n_outside += one - inside
        odds[i] = like_inside * n_outside / (like_outside * n_inside)
