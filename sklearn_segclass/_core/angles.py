"""Arithmetic on angles, which are in degrees throughout the package."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from sklearn_segclass._core.typing import Array

FULL_TURN = 360.0


def wrap(angles: Array) -> Array:
    """Bring angles into [0, 360)."""
    return angles % FULL_TURN % FULL_TURN  # -1e-20 % 360 rounds to 360


def wrap_columns(table: Array, is_angle: Array) -> Array:
    """Return a (n_rows, n_features) table with its angles in [0, 360)."""
    if is_angle.any():
        angles = table[:, is_angle]
        if angles.min() < 0 or angles.max() >= FULL_TURN:
            table = table.copy()
            table[:, is_angle] = wrap(angles)
    return table


def direction(cosines: Array, sines: Array) -> Array:
    """Return the angles of vectors, in [0, 360). All three arrays have one shape."""
    angles = np.degrees(np.arctan2(sines, cosines))
    angles[angles < 0] += FULL_TURN
    return np.where(angles < FULL_TURN, angles, 0)


def angle_mask(
    circular_features: ArrayLike | None,
    n_features: int,
    feature_names: Iterable[str] | None = None,
) -> Array:
    """Turn column indices or names, booleans or None into a (n_features,) mask."""
    mask = np.zeros(n_features, bool)
    if circular_features is None or not np.size(circular_features):
        return mask
    columns = [
        _column_named(column, feature_names) if isinstance(column, str) else column
        for column in np.ravel(np.asarray(circular_features, object))
    ]
    try:
        mask[np.array(columns)] = True
    except IndexError:
        raise ValueError(
            f"circular_features must index the {n_features} columns of X; "
            f"got {circular_features!r}."
        ) from None
    return mask


def _column_named(name: str, feature_names: Iterable[str] | None) -> int:
    names = [] if feature_names is None else list(feature_names)
    if name not in names:
        found = f"the columns {names}" if names else "no column names"
        raise ValueError(f"circular_features names {name!r}, but X has {found}.")
    return names.index(name)


def embed_angles(X: Array, is_angle: Array, radius: float = 1.0) -> Array:
    """Replace each angle by its cosine, and append the sines as further columns.

    That turns (n_rows, n_features) into (n_rows, n_features + n_angles).
    """
    if not is_angle.any():
        return X
    radians = np.radians(X[:, is_angle])
    embedded = np.hstack([X, radius * np.sin(radians)])
    embedded[:, np.flatnonzero(is_angle)] = radius * np.cos(radians)
    return embedded


def recover_angles(embedded: Array, is_angle: Array) -> Array:
    """Undo `embed_angles`. A mean of embedded rows gives their circular mean.

    That turns (n_rows, n_features + n_angles) into (n_rows, n_features).
    """
    X = embedded[:, : len(is_angle)].copy()
    X[:, is_angle] = direction(X[:, is_angle], embedded[:, len(is_angle) :])
    return X
