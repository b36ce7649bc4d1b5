"""The record that travels between the image steps."""

import copy
from collections.abc import Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from scipy.sparse import csr_array

from sklearn_segclass._typing import Array
from sklearn_segclass.color._hue import angle_mask
from sklearn_segclass.image._enlarge import enlarge_along_edges, resize_nearest
from sklearn_segclass.image._geometry import position_sums
from sklearn_segclass.image._masks import check_mask_shape, read_mask
from sklearn_segclass.image._regions import (
    connected_components,
    find_cracks,
    find_edges,
    paint,
    renumber,
)
from sklearn_segclass.image._source import Source
from sklearn_segclass.image._tree import MergeTree

_COLOR_PLACES = np.array([1 << 16, 1 << 8, 1], np.int32)


class Segmentation:
    """An image, its regions, and what is known about them.

    Steps never change a record; they return a new one, which shares its arrays.

    Parameters
    ----------
    image : path, PIL image or array-like
        Anything that :func:`read_image` takes.
    labels : array-like of shape (H, W) or None, default=None
        One value for each region; they are renumbered 1..n in rising order. Without
        it the record is a bare image, and counts as one region.

    Attributes
    ----------
    image : uint8 ndarray of shape (h, w, 3)
        The pixels at working size.
    shape : (int, int)
        The height and width of the image that was passed, and so of :attr:`labels`.
    n_regions : int
    features : ndarray of shape (n_regions, n_features) or None
        Row ``i`` describes label ``i + 1``.
    feature_names : tuple of str
    circular_features : bool ndarray of shape (n_features,)
        Which features are angles, in degrees.
    base : Segmentation or None
        The finer segmentation that this one came from.
    tree : MergeTree or None
        The order in which a merger joined the regions of `base`.
    block_size : int or None
        The side of the grid's blocks, if the regions are made of blocks.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_segclass import Segmentation
    >>> regions = Segmentation(np.zeros((2, 3)), [[0, 0, 9], [0, 9, 9]])
    >>> regions.labels
    array([[1, 1, 2],
           [1, 2, 2]], dtype=int32)
    >>> regions.adjacency.toarray().tolist()
    [[0, 3], [3, 0]]
    """

    n_regions: int = 1
    features: Array | None = None
    feature_names: tuple[str, ...] = ()
    circular_features: Array = np.zeros(0, bool)
    base: "Segmentation | None" = None
    tree: MergeTree | None = None
    block_size: int | None = None
    _labels: Array | None = None  # at working size, unless bare or made of `_groups`
    _groups: Array | None = None  # the label of each region of `base`
    _connected: bool = False
    _is_grid: bool = False  # each region is one block

    def __init__(self, image: Any, labels: ArrayLike | None = None) -> None:
        self._source = image if isinstance(image, Source) else Source.of(image)
        self.image = self._source.read()
        self.shape: tuple[int, int] = self.image.shape[:2]
        if labels is not None:
            self._labels, self.n_regions = self._renumbered(labels)

    def __repr__(self) -> str:
        height, width = self.shape
        return f"<Segmentation of {height}x{width} pixels in {self.n_regions} regions>"

    def __array__(
        self, dtype: DTypeLike | None = None, copy: bool | None = None
    ) -> Array:
        return np.asarray(self.labels, dtype)

    @property
    def name(self) -> str:
        """What messages call the image: its path, or its place in the batch."""
        return self._source.name

    @property
    def is_bare(self) -> bool:
        """Whether this is an image that no step has divided yet."""
        return self._labels is None and self._groups is None

    @property
    def working_labels(self) -> Array:
        """The int32 labels, 1..n without gaps, at the size of :attr:`image`."""
        if self.base is not None and self._groups is not None:
            return paint(self.base.working_labels, self._groups)
        if self._labels is None:
            return np.ones(self.image.shape[:2], np.int32)
        return self._labels

    @property
    def labels(self) -> Array:
        """The int32 labels, 1..n without gaps, at the size of the image passed.

        They are computed on each access. If the image was shrunk, it is read again so
        that boundaries can follow its edges.
        """
        if self.base is not None and self._groups is not None:
            return paint(self.base.labels, self._groups)
        if self.image.shape[:2] == self.shape:
            return self.working_labels.copy()
        if self.block_size or self.n_regions == 1:
            return resize_nearest(self.working_labels, self.shape)
        photo = self._source.read()
        if photo.shape[:2] != self.shape:
            raise ValueError(f"{self.name} has changed since it was segmented.")
        return enlarge_along_edges(self.working_labels, self.image, photo)

    @property
    def areas(self) -> Array:
        """Each region's number of working pixels."""
        return position_sums(self.working_labels, self.n_regions)[:, 0].astype(int)

    @property
    def adjacency(self) -> csr_array:
        """The symmetric sparse array of boundary lengths, in working pixels."""
        pairs, edge_of_crack = find_edges(find_cracks(self.working_labels))
        lengths = np.bincount(edge_of_crack).repeat(2)
        ends = pairs.ravel(), pairs[:, ::-1].ravel()
        return csr_array((lengths, ends), (self.n_regions, self.n_regions))

    def cut(
        self, n_regions: int | None = None, *, threshold: float | None = None
    ) -> Self:
        """Return another level of a merger's tree. All levels are nested.

        Parameters
        ----------
        n_regions : int, optional
            The exact number of regions.
        threshold : float, optional
            Instead: make the merges up to this height.

        Returns
        -------
        Segmentation
        """
        leaves, tree = self._hierarchy()
        if (n_regions is None) == (threshold is None):
            raise ValueError("Give either n_regions or threshold.")
        if threshold is not None:
            n_regions = tree.n_regions_at(threshold)
        if not isinstance(n_regions, Integral) or not 1 <= n_regions <= tree.n_leaves:
            raise ValueError(
                f"This tree gives from 1 to {tree.n_leaves} regions; "
                f"got n_regions={n_regions!r}."
            )
        return leaves._merged(tree, int(n_regions))

    def boundary_strength(self) -> Array:
        """Return the height in the tree at which each boundary disappears.

        Returns
        -------
        float32 ndarray of the shape of :attr:`labels`
            Zero inside the tree's leaves. A boundary is marked on its upper or left
            side. Above any height, the map outlines ``cut(threshold=height)``.
        """
        leaves, tree = self._hierarchy()
        cracks = find_cracks(leaves.labels)
        edges = find_edges(cracks)
        heights = tree.joining_heights(edges.regions).astype(np.float32)
        strength = np.zeros(self.shape, np.float32)
        np.maximum.at(strength.ravel(), cracks.place // 2, heights[edges.of_crack])
        return strength

    def with_labels(self, labels: ArrayLike) -> Self:
        """Return the same image with other regions, given at working size."""
        return self._divided(*self._renumbered(labels))

    def with_features(
        self,
        features: ArrayLike,
        names: Sequence[str],
        circular_features: ArrayLike | None = None,
    ) -> Self:
        """Return the same regions, described by one row of `features` each."""
        if np.shape(features) != (expected := (self.n_regions, len(names))):
            raise ValueError(
                f"features has shape {np.shape(features)}, not {expected}."
            )
        described = copy.copy(self)
        described.features, described.feature_names = np.asarray(features), tuple(names)
        described.circular_features = angle_mask(circular_features, len(names))
        return described

    def _check_features(self, names: Sequence[str]) -> None:
        if self.feature_names != tuple(names):
            raise ValueError(
                f"The regions of {self.name} have other features than the first image "
                "in fit. Pass all images through the same steps."
            )

    def _renumbered(self, labels: ArrayLike) -> tuple[Array, int]:
        values = read_mask(labels, name=f"the label map of {self.name}")
        check_mask_shape(values, self.image.shape[:2], self.name)
        return renumber(values)

    def _hierarchy(self) -> tuple[Self, MergeTree]:
        if self.tree is None or not isinstance(self.base, type(self)):
            raise ValueError("Only the result of a region merger has a merge tree.")
        return self.base, self.tree

    def _derive(self, **fields: Any) -> Self:
        """Return a record of the same image, with nothing but `fields` known."""
        derived = object.__new__(type(self))
        kept = {"_source": self._source, "image": self.image, "shape": self.shape}
        vars(derived).update(kept | fields)
        return derived

    def _with_image(self, image: Array) -> Self:
        """Swap the working image for a filtered or smaller one, keeping the regions."""
        if self.is_bare:
            return self._derive(image=image)
        labels, n = renumber(resize_nearest(self.working_labels, image.shape[:2]))
        block_size = self.block_size if image.shape == self.image.shape else None
        return self._derive(
            image=image, _labels=labels, n_regions=n, block_size=block_size
        )

    def _divided(self, labels: Array, n_regions: int, **fields: Any) -> Self:
        """Return new regions, from labels that already run 1..n."""
        return self._derive(_labels=labels, n_regions=n_regions, **fields)

    def _grouped(self, groups: Array, **fields: Any) -> Self:
        """Join regions: `groups` gives each its new int32 label, 1..n."""
        fields |= {"n_regions": int(groups.max()), "block_size": self.block_size}
        return self._derive(_groups=groups, base=self, **fields)

    def _merged(self, tree: MergeTree, n_regions: int) -> Self:
        return self._grouped(tree.groups(n_regions), tree=tree, _connected=True)

    def _components(self) -> Self:
        """Split into 4-connected parts: of the regions or, if bare, of equal colour."""
        if self._connected:
            return self
        values = self.image @ _COLOR_PLACES if self.is_bare else None
        labels, n = connected_components(
            self.working_labels if values is None else values
        )
        if n == self.n_regions and not self.is_bare:
            return self
        return self._divided(labels, n, block_size=self.block_size, _connected=True)
