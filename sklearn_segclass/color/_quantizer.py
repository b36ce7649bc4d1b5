"""Pujol and Chen's perceptual colour reduction."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags

from sklearn_segclass._core import state
from sklearn_segclass._core.base import Estimator
from sklearn_segclass._core.jit import kernel
from sklearn_segclass._core.rows import (
    canonical_order,
    group_means,
    group_rows,
    look_up,
)
from sklearn_segclass._core.typing import Array
from sklearn_segclass._core.validation import (
    check_number,
    check_table,
    check_weights,
)
from sklearn_segclass.color._cmc import nearest_by_cmc, paired_cmc

_ERROR_ROWS = 1000
_STRETCH = 256  # rows per pass


class CMCQuantizer(OneToOneFeatureMixin, TransformerMixin, Estimator):
    """Replace Lab colours (not RGB) by the barycentre of their cuboid.

    The first column is lightness and the others are chroma axes. A colour whose
    cuboid was not seen in `fit` goes to the barycentre nearest by CMC.

    Parameters
    ----------
    cuboid_size : (float, float, float), default=(1.5, 3.0, 3.0)
        The cuboid's sides along L, a and b. The last serves any further columns.
    l, c : float, default=1.0
        The weights of :func:`delta_e_cmc`.

    Attributes
    ----------
    cuboids_ : ndarray of shape (n_colors, n_features)
        The grid coordinates of the occupied cuboids.
    cluster_centers_ : ndarray of shape (n_colors, n_features)
        Their barycentres.
    weights_ : ndarray of shape (n_colors,)
        The weight of the colours in each.
    labels_ : ndarray of shape (n_samples,)
        The barycentre of each training colour.
    cmc_error_ : float
        The mean CMC difference from a training colour to its barycentre, estimated
        on 1,000 evenly spaced rows if there are more. See also :meth:`cmc_error`.

    References
    ----------
    A. Pujol and L. Chen, "Coarse adaptive color image segmentation for visual object
    classification", section 3.1.

    Examples
    --------
    >>> from sklearn_segclass import CMCQuantizer
    >>> CMCQuantizer().fit_transform([[50, 1, 1], [50.5, 2, 2], [80, 0, 0]])
    array([[50.25,  1.5 ,  1.5 ],
           [50.25,  1.5 ,  1.5 ],
           [80.  ,  0.  ,  0.  ]])
    """

    saved = state.table(
        n_features_in_=state.size("features"),
        cuboids_=state.numbers("colors", "features", kinds="i"),
        cluster_centers_=state.numbers("colors", "features"),
        weights_=state.numbers("colors"),
        labels_=state.numbers("rows", kinds="i"),
        cmc_error_=state.number(),
    )

    def __init__(
        self,
        cuboid_size: tuple[float, float, float] = (1.5, 3.0, 3.0),
        *,
        l: float = 1.0,
        c: float = 1.0,
    ) -> None:
        self.cuboid_size = cuboid_size
        self.l = l
        self.c = c

    def fit(
        self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Find the occupied cuboids and their barycentres."""
        if np.shape(self.cuboid_size) != (3,):
            raise ValueError(f"cuboid_size needs 3 sides; got {self.cuboid_size!r}.")
        for side in self.cuboid_size:
            check_number(side, "cuboid_size", positive=True)
        check_number(self.l, "l", positive=True)
        check_number(self.c, "c", positive=True)
        colors = check_table(self, X, reset=True)
        weights = check_weights(sample_weight, len(colors))

        cuboids = self._cuboids(colors)
        groups = group_rows(cuboids)
        centers, totals = group_means(
            colors, groups.of_row, weights, len(groups.first_row)
        )
        order, position = canonical_order(cuboids, groups, totals)
        self.cuboids_ = cuboids.take(groups.first_row[order], axis=0)
        self.cluster_centers_ = centers.take(order, axis=0).astype(colors.dtype)
        self.weights_ = totals[order]
        self.labels_ = self._place_unseen(colors, look_up(position, groups.of_row))

        counted = [colors, self.labels_, weights]
        if sample_weight is not None:
            counted = [rows[weights > 0] for rows in counted]
        step = -(-len(counted[0]) // _ERROR_ROWS)
        colors, labels, weights = (rows[::step] for rows in counted)
        self.cmc_error_ = float(weights @ self._errors(colors, labels) / weights.sum())
        return self

    def predict(self, X: ArrayLike) -> Array:
        """Return the index of each colour's barycentre."""
        return self._assign(check_table(self, X, reset=False))

    def transform(self, X: ArrayLike) -> Array:
        """Return each colour's barycentre."""
        labels = self.predict(X)
        return self.cluster_centers_.take(labels, axis=0)

    def cmc_error(self, X: ArrayLike) -> Array:
        """Return the CMC difference from each colour to its barycentre."""
        colors = check_table(self, X, reset=False)
        return self._errors(colors, self._assign(colors))

    def _cuboids(self, colors: Array) -> Array:
        """Return the int32 grid coordinates of (n, n_features) colours."""
        sides = np.take(self.cuboid_size, np.arange(colors.shape[1]), mode="clip")
        cuboids = np.empty(colors.shape, np.int32)
        sides = np.tile(sides.astype(np.float64), _STRETCH)
        if _floor_divide(colors.ravel(), sides, cuboids.ravel()) >= 2**31:
            raise ValueError("X holds values too large for cuboid_size; is it Lab?")
        return cuboids

    def _assign(self, colors: Array) -> Array:
        """Return the (n,) barycentres of (n, n_features) colours."""
        n_seen = len(self.cuboids_)
        labels = group_rows(np.vstack([self.cuboids_, self._cuboids(colors)])).of_row
        return self._place_unseen(
            colors, np.where(labels < n_seen, labels, -1)[n_seen:]
        )

    def _place_unseen(self, colors: Array, labels: Array) -> Array:
        """Replace each -1 in (n,) labels by the barycentre nearest to its colour."""
        unseen = labels < 0
        if unseen.any():
            palette = self.cluster_centers_
            labels[unseen] = nearest_by_cmc(colors[unseen], palette, self.l, self.c)
        return labels

    def _errors(self, colors: Array, labels: Array) -> Array:
        """Return the (n,) differences of colours from the barycentres named."""
        return paired_cmc(colors, self.cluster_centers_[labels], self.l, self.c)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


@kernel
def _floor_divide(values: Array, sides: Array, out: Array) -> float:
    """Divide (n,) values by `sides`, repeated; return the largest magnitude met."""
    largest = 0.0
    for start in range(0, len(values), len(sides)):
        source, target = values[start:], out[start:]
        for i in range(min(len(sides), len(source))):
            quotient = np.floor(source[i] / sides[i])
            largest = max(largest, abs(quotient))
            target[i] = np.int32(quotient)
    return largest
