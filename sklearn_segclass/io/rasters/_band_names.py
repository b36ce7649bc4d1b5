"""The names of bands, and finding the bands that a user asks for."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

BandNames = tuple[str | None, ...]

# What writers put where they were given no name: "Band 1", "Channel:0:0", "Layer_1".
_AUTOMATIC = re.compile(r"((band|channel|ch|layer)[\s_:#-]*\d+(:\d+)*)?", re.IGNORECASE)


def true_names(given: Iterable[Any]) -> BandNames | None:
    """Return each band's name, or None if it is empty, automatic or not its own.

    If that leaves no name at all, return None.
    """
    names = [name.strip() if isinstance(name, str) else "" for name in given]
    own = tuple(
        None if _AUTOMATIC.fullmatch(name) or names.count(name) > 1 else name
        for name in names
    )
    return own if any(own) else None


def check_bands(bands: Any) -> tuple[int | str, ...]:
    """Return a user's choice of one or more bands as plain indices and names."""
    chosen = tuple(
        band.item() if isinstance(band, np.generic) else band
        for band in np.array(bands, object).ravel()
    )
    if not chosen or not all(map(_is_band, chosen)):
        raise ValueError(f"bands must be indices from 0, or names; got {bands!r}.")
    return chosen


def find_bands(
    bands: Sequence[int | str], names: BandNames, n_bands: int, image_name: str
) -> tuple[int, ...]:
    """Return the indices of bands that are given by index or by name."""
    indices = tuple(
        _index_of(band, names, image_name) if isinstance(band, str) else band
        for band in bands
    )
    if max(indices) >= n_bands:
        raise ValueError(
            f"{image_name} has {n_bands} bands, so it lacks one of those named. "
            "Python counts them from 0, and the command from 1."
        )
    return indices


def _is_band(band: Any) -> bool:
    return bool(band) if isinstance(band, str) else isinstance(band, int) and band >= 0


def _index_of(band: str, names: BandNames, image_name: str) -> int:
    """Find a name; in another case too, if that leaves no doubt."""
    if band in names:
        return names.index(band)
    folded = [name and name.casefold() for name in names]
    if folded.count(band.casefold()) == 1:
        return folded.index(band.casefold())
    present = ", ".join(repr(name) for name in names if name)
    hint = f"It has {present}." if present else "Its bands have no names: give numbers."
    raise ValueError(f"{image_name} has no band named {band!r}. {hint}")
