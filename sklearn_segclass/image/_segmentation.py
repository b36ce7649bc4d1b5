"""The record that travels between the image steps."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple, NoReturn, Self

import numpy as np
from imagecodecs import deflate_crc32
from numpy.typing import ArrayLike, DTypeLike
from scipy.sparse import csr_array

from sklearn_segclass._core.angles import angle_mask
from sklearn_segclass._core.typing import Array
from sklearn_segclass._core.validation import check_count, sealed
from sklearn_segclass.grid.enlarge import enlarge_along_edges, resize_nearest
from sklearn_segclass.grid.geometry import position_sums
from sklearn_segclass.grid.label_maps import (
    color_codes,
    connected_components,
    find_cracks,
    find_edges,
    grid_labels,
    paint,
    renumber,
)
from sklearn_segclass.image._tree import MergeTree
from sklearn_segclass.io import Source, read_mask
from sklearn_segclass.io.masks._targets import check_mask_shape


class _Photo(NamedTuple):
    """What all records of one working image share."""

    source: Source
    shape: tuple[int, int]
    checksum: int  # of the full-size pixels, as they were first read
    image: Array


class _Regions(NamedTuple):
    """Regions: a map of their own, or groups of a finer record's, or neither."""

    n: int = 1
    labels: Array | None = None
    base: "Segmentation | None" = None
    groups: Array | None = None  # the label of each region of `base`
    tree: MergeTree | None = None
    block_size: int | None = None
    is_grid: bool = False
    is_connected: bool = False  # as far as is known


class _Features(NamedTuple):
    table: Array | None = None
    names: tuple[str, ...] = ()
    is_angle: Array = np.zeros(0, bool)


class Segmentation:
    """An image, its regions, and what is known about them.

    A record is frozen, and its arrays are read-only. Its ``with_`` methods check their
    arguments and return a new one.

    Parameters
    ----------
    image : path, PIL image or array-like
        Anything that :func:`read_image` takes.
    labels : array-like of shape (H, W) or None, default=None
        One value for each region; they are renumbered 1..n in rising order. Without
        it the record is a bare image, and counts as one region.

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

    _photo: _Photo
    _regions: _Regions
    _features: _Features
    _notes: Mapping[Any, Any]

    def __init__(self, image: Any, labels: ArrayLike | None = None) -> None:
        source = image if isinstance(image, Source) else Source.of(image)
        pixels = np.array(source.rgb(), order="C")  # its own, whatever the user does
        height, width, _ = pixels.shape
        photo = _Photo(source, (height, width), _checksum(pixels), pixels)
        vars(self).update(_photo=photo, _features=_Features(), _notes={})
        regions = _Regions() if labels is None else self._renumbered(labels)
        vars(self).update(_regions=regions)

    def __repr__(self) -> str:
        height, width = self.shape
        return f"<Segmentation of {height}x{width} pixels in {self.n_regions} regions>"

    def __array__(
        self, dtype: DTypeLike | None = None, copy: bool | None = None
    ) -> Array:
        return np.asarray(self.labels, dtype)

    def __setattr__(self, name: str, value: Any = None) -> NoReturn:
        raise AttributeError(
            f"A Segmentation is frozen, so {name} cannot be changed. Derive another "
            "with with_labels, with_features or with_image."
        )

    __delattr__ = __setattr__

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_notes": {}}

    @property
    def source(self) -> Source:
        """Where the image came from, and how it is read."""
        return self._photo.source

    @property
    def name(self) -> str:
        """What messages call the image: its path, or its place in the batch."""
        return self.source.name

    @property
    def shape(self) -> tuple[int, int]:
        """The height and width of the image passed, and so of :attr:`labels`."""
        return self._photo.shape

    @property
    def image(self) -> Array:
        """The uint8 (h, w, 3) pixels at working size."""
        return sealed(self._photo.image)

    @property
    def n_regions(self) -> int:
        """The number of regions."""
        return self._regions.n

    @property
    def is_bare(self) -> bool:
        """Whether this is an image that no step has divided yet."""
        return self._regions.labels is None and self._regions.base is None

    @property
    def base(self) -> "Segmentation | None":
        """The finer segmentation that this one came from, if any."""
        return self._regions.base

    @property
    def tree(self) -> MergeTree | None:
        """The order in which a merger, if any, joined the regions of `base`."""
        tree = self._regions.tree
        return tree and MergeTree(*map(sealed, tree))

    @property
    def block_size(self) -> int | None:
        """The side of the grid's blocks, if the regions are made of blocks."""
        return self._regions.block_size

    @property
    def is_grid(self) -> bool:
        """Whether each region is one block."""
        return self._regions.is_grid

    @property
    def features(self) -> Array | None:
        """The (n_regions, n_features) table, if any. Row i describes label i + 1."""
        return None if self._features.table is None else sealed(self._features.table)

    @property
    def feature_names(self) -> tuple[str, ...]:
        """The names of the columns of :attr:`features`."""
        return self._features.names

    @property
    def circular_features(self) -> Array:
        """Which features are angles, in degrees, as booleans."""
        return sealed(self._features.is_angle)

    @property
    def notes(self) -> Mapping[Any, Any]:
        """What steps worked out about :attr:`image`, to spare later ones the work."""
        return MappingProxyType(self._notes)

    @property
    def working_labels(self) -> Array:
        """The int32 labels, 1..n without gaps, at the size of :attr:`image`."""
        labels = self._regions.labels
        if grouping := self._grouping():
            labels = paint(grouping[0].working_labels, grouping[1])
        if labels is None:
            labels = np.ones(self.image.shape[:2], np.int32)
        return sealed(labels)

    @property
    def labels(self) -> Array:
        """The int32 labels, 1..n without gaps, at the size of the image passed.

        Each access computes a new array. If the image was shrunk, it is read again so
        that boundaries can follow its edges; if it has changed, that is an error.
        """
        if grouping := self._grouping():
            parts, groups = grouping
            is_shrunk = self.image.shape[:2] != self.shape
            return paint(parts.labels if is_shrunk else parts.working_labels, groups)
        if self.image.shape[:2] == self.shape:
            return self.working_labels.copy()
        if self.block_size or self.n_regions == 1:
            return resize_nearest(self.working_labels, self.shape)
        pixels = np.ascontiguousarray(self.source.rgb())
        if (pixels.shape[:2], _checksum(pixels)) != self._photo[1:3]:
            raise ValueError(f"{self.name} has changed since it was segmented.")
        return enlarge_along_edges(self.working_labels, self.image, pixels)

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
        return leaves._at_level(tree, n_regions)

    def at_most(self, n_regions: int) -> Self:
        """Cut the tree at `n_regions`, or at its leaves if it has fewer."""
        check_count(n_regions, "n_regions")
        return self.cut(min(n_regions, self._hierarchy()[1].n_leaves))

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

    def components(self) -> Self:
        """Split into 4-connected parts: of the regions or, if bare, of equal colour."""
        if self._regions.is_connected:
            return self
        if self.is_bare:
            return self.with_components(color_codes(self.image))
        labels, n = connected_components(self.working_labels)
        if n == self.n_regions:
            return self
        return self._with(_Regions(n, labels, block_size=self.block_size))

    def detached(self) -> Self:
        """Return the same regions, without the finer ones that they came from."""
        labels = self.working_labels
        return self._with(_Regions(self.n_regions, labels, block_size=self.block_size))

    def with_image(self, image: ArrayLike) -> Self:
        """Swap the working image for a filtered or smaller one, keeping the regions."""
        pixels = np.array(image, order="C")
        fits = pixels.ndim == 3 and np.all(np.less_equal(pixels.shape[:2], self.shape))
        if not (fits and pixels.size and pixels.shape[2] == 3 and pixels.dtype == "u1"):
            raise ValueError(
                f"A working image must be uint8 RGB, no larger than {self.shape}; got "
                f"{pixels.dtype} of shape {pixels.shape}."
            )
        regions = _Regions()
        if not self.is_bare:
            labels, n = renumber(resize_nearest(self.working_labels, pixels.shape[:2]))
            block_size = self.block_size if pixels.shape == self.image.shape else None
            regions = _Regions(n, labels, block_size=block_size)
        return self._with(regions, _photo=self._photo._replace(image=pixels), _notes={})

    def with_labels(self, labels: ArrayLike) -> Self:
        """Return the same image with other regions, given at working size."""
        return self._with(self._renumbered(labels))

    def with_components(self, values: ArrayLike) -> Self:
        """Return the 4-connected areas of equal value in a map of working size."""
        values = self._checked_map(values)
        if not np.can_cast(values.dtype, np.int32):
            values = renumber(values)[0]
        labels, n = connected_components(values)
        return self._with(_Regions(n, labels, is_connected=True))

    def with_blocks(self, size: int) -> Self:
        """Return a grid of square blocks, row by row; partial ones count."""
        check_count(size, "size")
        labels = grid_labels(self.image.shape[:2], size)
        grid = _Regions(int(labels[-1, -1]), labels, block_size=int(size))
        return self._with(grid._replace(is_grid=True, is_connected=True))

    def with_groups(self, groups: ArrayLike) -> Self:
        """Join regions. `groups` gives each its new label, 1..n without gaps."""
        groups = np.asarray(groups)
        if not (
            groups.shape == (self.n_regions,)
            and groups.dtype.kind in "iu"
            and 1 <= groups.min() <= groups.max() <= self.n_regions
            and np.bincount(groups := groups.astype(np.int32))[1:].all()
        ):
            raise ValueError(
                f"groups must give each of the {self.n_regions} regions a label from "
                "1..n, without gaps."
            )
        n = int(groups.max())
        return self._with(_Regions(n, None, self, groups, block_size=self.block_size))

    def with_tree(self, tree: MergeTree, n_regions: int) -> Self:
        """Join regions in the order of a tree that has them as its leaves."""
        return self._at_level(MergeTree.checked(*tree, self.n_regions), n_regions)

    def with_features(
        self,
        features: ArrayLike,
        names: Sequence[str],
        circular_features: ArrayLike | None = None,
    ) -> Self:
        """Return the same regions, described by one row of `features` each."""
        table = np.array(features, order="C")
        if table.shape != (expected := (self.n_regions, len(names))):
            raise ValueError(f"features has shape {table.shape}, not {expected}.")
        if table.dtype.kind not in "biuf":
            table = table.astype(float)
        is_angle = angle_mask(circular_features, len(names))
        return self._with(
            self._regions, _features=_Features(table, tuple(names), is_angle)
        )

    def with_notes(self, notes: Mapping[Any, Any]) -> Self:
        """Return the same record with other :attr:`notes`. A pickle leaves them out."""
        base = self.base and self.base.with_notes(notes)
        regions = self._regions._replace(base=base)
        return self._with(regions, _features=self._features, _notes=dict(notes))

    def _with(self, regions: _Regions, **others: Any) -> Self:
        derived = object.__new__(type(self))
        changed = {"_regions": regions, "_features": _Features()} | others
        vars(derived).update(vars(self) | changed)
        return derived

    def _grouping(self) -> "tuple[Segmentation, Array] | None":
        """Return the finest record below this one, and its regions' labels here."""
        base, groups = self._regions.base, self._regions.groups
        if base is None or groups is None:
            return None
        if below := base._grouping():
            return below[0], groups[below[1] - 1]
        return base, groups

    def _checked_map(self, labels: ArrayLike) -> Array:
        values = read_mask(labels, name=f"the label map of {self.name}")
        check_mask_shape(values.shape, self.image.shape[:2], self.name)
        return values

    def _renumbered(self, labels: ArrayLike) -> _Regions:
        numbered, n = renumber(self._checked_map(labels))
        return _Regions(n, numbered)

    def _hierarchy(self) -> tuple[Self, MergeTree]:
        if self._regions.tree is None or not isinstance(self.base, type(self)):
            raise ValueError("Only the result of a region merger has a merge tree.")
        return self.base, self._regions.tree

    def _at_level(self, tree: MergeTree, n_regions: Any) -> Self:
        if (
            not isinstance(n_regions, int | np.integer)
            or not 1 <= n_regions <= tree.n_leaves
        ):
            raise ValueError(
                f"This tree gives from 1 to {tree.n_leaves} regions; "
                f"got n_regions={n_regions!r}."
            )
        groups = tree.groups(n := int(n_regions))
        return self._with(_Regions(n, None, self, groups, tree, self.block_size))


def _checksum(pixels: Array) -> int:
    return deflate_crc32(pixels.reshape(-1))  # type: ignore[arg-type, unused-ignore]
