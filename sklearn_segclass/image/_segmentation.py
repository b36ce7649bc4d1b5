"""The record that travels between the image steps."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from types import MappingProxyType
from typing import Any, NamedTuple, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from scipy.sparse import csr_array
from sklearn.utils import check_scalar

from sklearn_segclass._core.angles import angle_mask
from sklearn_segclass._core.typing import Array, Shape
from sklearn_segclass._core.validation import check_count, sealed
from sklearn_segclass.grid.enlarge import resize_nearest
from sklearn_segclass.grid.geometry import boundary_lengths, position_sums
from sklearn_segclass.grid.label_maps import (
    color_codes,
    connected_components,
    grid_labels,
    paint,
    renumber,
    renumber_inside,
)
from sklearn_segclass.image._recorded_image import RecordedImage, copy_with
from sklearn_segclass.image._regions import Regions
from sklearn_segclass.image._tree import MergeTree
from sklearn_segclass.image._working import WorkingImage
from sklearn_segclass.io import Source, read_mask
from sklearn_segclass.io.masks import check_mask_shape


class _Features(NamedTuple):
    table: Array | None = None
    names: tuple[str, ...] = ()
    is_angle: Array = np.zeros(0, bool)


class Segmentation(RecordedImage):
    """An image, its regions, and what is known about them.

    A record is frozen, and its arrays are read-only. Its ``with_`` methods check their
    arguments and return a new one.

    It holds all the image's :attr:`bands`, of which :attr:`image` is a view in colour.
    Regions are labelled 1..n. Label 0 is outside them all: a pixel without data, or
    the background of :meth:`with_objects`.

    The record of a stack has the axes (Z, Y, X) wherever others have (H, W). It has no
    colours, boundaries or blocks.

    A photo, or an array in memory, is copied. A file of more than three bands is read
    only when its pixels are needed; if it has changed by then, that is an error.

    Parameters
    ----------
    image : path, PIL image or array-like
        Anything that :func:`read_samples` takes.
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
    >>> cells = Segmentation(np.zeros((1, 4, 5))).with_objects([[0, 7, 7, 3]])
    >>> cells.labels.tolist(), cells.areas.tolist(), cells.bands.shape
    ([[0, 2, 2, 1]], [1, 2], (1, 4, 5))
    """

    _regions: Regions
    _features: _Features
    _notes: Mapping[Any, Any]
    _key: bytes | None = None  # under which a cache keeps it
    _is_measured = False

    def __init__(self, image: Any, labels: ArrayLike | None = None) -> None:
        source = image if isinstance(image, Source) else Source.of(image)
        pixels = WorkingImage.of(source)
        vars(self).update(_pixels=pixels, _features=_Features(), _notes={})
        regions = Regions() if labels is None else self._renumbered(labels)
        vars(self).update(_regions=regions)

    def __repr__(self) -> str:
        size = "x".join(map(str, self.shape))
        return f"<Segmentation of {size} pixels in {self.n_regions} regions>"

    def __array__(
        self, dtype: DTypeLike | None = None, copy: bool | None = None
    ) -> Array:
        return np.asarray(self.labels, dtype)

    def __float__(self) -> NoReturn:
        raise TypeError(
            "A Segmentation is no number, so a step for tables cannot follow one for "
            "images. Wrap it, as in RegionTransformer(StandardScaler()), or put "
            "RegionTable() before it."
        )

    def __setattr__(self, name: str, value: Any = None) -> NoReturn:
        raise AttributeError(
            f"A Segmentation is frozen, so {name} cannot be changed. Derive another "
            "with with_labels, with_features or with_image."
        )

    __delattr__ = __setattr__

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_notes": {}}

    def fingerprinted(self) -> Any:
        """Return what a :class:`Cache` tells this record by."""
        return self._key or self.__getstate__()

    @property
    def n_regions(self) -> int:
        """The number of regions."""
        return self._regions.n

    @property
    def is_bare(self) -> bool:
        """Whether this is an image that no step has divided yet."""
        return self._regions.labels is None and self._regions.base is None

    @property
    def has_outside(self) -> bool:
        """Whether label 0 may occur: the regions are objects, or data is missing."""
        if self.is_bare:
            return self._blank() is not None
        return self._regions.has_outside

    @property
    def is_measured(self) -> bool:
        """Whether a step took the bands for measurements, and not for a photo's."""
        return self._is_measured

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
        """The int32 labels, 1..n without gaps and 0 outside, at working size."""
        labels = self._regions.labels
        grouping = self._regions.grouping()
        if grouping:
            parts, groups = grouping
            labels = paint(parts.working_labels, groups)
        if labels is None:
            labels = np.ones(self.working_shape, np.int32)
            blank = self._blank()
            if blank is not None:
                labels[blank] = 0
        return sealed(labels)

    @property
    def labels(self) -> Array:
        """The int32 labels, 1..n without gaps and 0 outside, at the size passed.

        Each access computes a new array. If a photo was shrunk, it is read again so
        that boundaries can follow its edges; if it has changed, that is an error.
        """
        is_shrunk = self._pixels.is_shrunk
        grouping = self._regions.grouping()
        if grouping:
            parts, groups = grouping
            return paint(parts.labels if is_shrunk else parts.working_labels, groups)
        if is_shrunk:
            return self._enlarged(self.working_labels)
        return self.working_labels.copy()

    @property
    def areas(self) -> Array:
        """Each region's number of working pixels."""
        labels = self.working_labels
        rows = labels.reshape(-1, labels.shape[-1])
        return position_sums(rows, self.n_regions)[:, 0].astype(int)

    @property
    def adjacency(self) -> csr_array:
        """The symmetric sparse array of boundary lengths, in working pixels."""
        self._require_plane()
        return boundary_lengths(self.working_labels, self.n_regions)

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
            side. Above any height, the map outlines ``cut(threshold=height)``. A
            boundary with the outside never disappears, and is infinite.
        """
        leaves, tree = self._hierarchy()
        return tree.boundary_strength(leaves.labels)

    def components(self) -> Self:
        """Split into 4-connected parts: of the regions or, if bare, of equal colour."""
        if self._regions.is_connected:
            return self
        if self.is_bare:
            return self.with_components(color_codes(self.image))
        labels, n = connected_components(self.working_labels)
        if self.has_outside:
            labels, n = renumber_inside(labels, self.working_labels == 0)
        if n == self.n_regions:
            return self
        return self._with(self._alike(n, labels=labels))

    def detached(self) -> Self:
        """Return the same regions, without the finer ones that they came from."""
        return self._with(self._alike(self.n_regions, labels=self.working_labels))

    def shrunk(self, shape: Shape) -> Self:
        """Average all bands down to a smaller working size, keeping the regions."""
        self._require_plane()
        height, width = shape
        for side, most in zip(shape, self.working_shape, strict=True):
            check_scalar(side, "Each side", Integral, min_val=1, max_val=most)
        if (height, width) == self.working_shape:
            return self
        return self._on(self._pixels.shrunk((int(height), int(width))))

    def as_measured(self) -> Self:
        """Return the same record, whose regions later steps describe by its bands."""
        return self._changed(_is_measured=True)

    def with_bands(self, bands: Sequence[int | str]) -> Self:
        """Read other bands of the image passed, from 0 or by name. The regions stay."""
        self._pixels.original.check_unchanged()
        pixels = WorkingImage.of(self.source.with_reading(bands=bands))
        if self._pixels.is_shrunk:
            pixels = pixels.shrunk(self.working_shape)
        return self._changed(_pixels=pixels, _notes={})

    def with_image(self, image: ArrayLike) -> Self:
        """Swap all bands for a filtered or smaller RGB image, keeping the regions."""
        pixels = np.array(image, order="C")
        fits = pixels.ndim == 3 and np.all(np.less_equal(pixels.shape[:2], self.shape))
        if not (fits and pixels.size and pixels.shape[2] == 3 and pixels.dtype == "u1"):
            raise ValueError(
                f"A working image must be uint8 RGB, no larger than {self.shape}; got "
                f"{pixels.dtype} of shape {pixels.shape}."
            )
        return self._on(self._pixels.filtered(pixels))

    def with_labels(self, labels: ArrayLike) -> Self:
        """Return the same image with other regions, given at working size."""
        return self._with(self._renumbered(labels))

    def with_objects(self, numbers: ArrayLike) -> Self:
        """Return the same image with objects, given at working size.

        0 stays outside, and so do pixels without data. The other numbers become 1..n
        in rising order. There may be none.
        """
        values = self._checked_map(numbers)
        if values.dtype.kind not in "biu" or values.min() < 0:
            raise ValueError(
                "numbers must hold 0 outside, and a whole number above 0 for each "
                "object."
            )
        outside = values == 0
        if self.missing is not None:
            outside |= self.missing
        return self._with(Regions.of(values, outside))

    def with_components(self, values: ArrayLike) -> Self:
        """Return the 4-connected areas of equal value in a map of working size."""
        values = self._checked_map(values)
        if not np.can_cast(values.dtype, np.int32):
            values = renumber(values)[0]
        blank = self._blank()
        if blank is not None:
            return self._with(Regions.of(values, blank)).components()
        labels, n = connected_components(values)
        return self._with(Regions(n, labels, is_connected=True))

    def with_connected(self, labels: Array) -> Self:
        """Take over int32 labels that number connected regions 1..n, and 0 outside.

        It is for large maps: they are neither copied nor checked, but for their shape.
        """
        check_mask_shape(labels.shape, self.working_shape, self.name)
        regions = Regions(int(labels.max()), labels, is_connected=True)
        return self._with(regions._replace(has_outside=not labels.min()))

    def to_frame(self) -> Any:
        """Return the :attr:`features` as a pandas DataFrame, indexed by label."""
        import pandas as pd

        if self.features is None:
            raise ValueError(
                f"The regions of {self.name} have no features. Use RegionFeatures."
            )
        labels = pd.RangeIndex(1, self.n_regions + 1, name="region")
        return pd.DataFrame(self.features, labels, self.feature_names, copy=True)

    def with_blocks(self, size: int) -> Self:
        """Return a grid of square blocks, row by row; partial ones count.

        What is outside stays so, and a block is the part of its square that is not.
        """
        check_count(size, "size")
        self._require_plane()
        labels = grid_labels(self.working_shape, size)
        grid = Regions(int(labels[-1, -1]), labels, is_connected=True)
        if self.has_outside:
            grid = Regions.of(labels, self.working_labels == 0)
        return self._with(grid._replace(block_size=int(size), is_grid=True))

    def with_groups(self, groups: ArrayLike) -> Self:
        """Join regions. `groups` gives each its new label, 1..n without gaps."""
        groups = np.asarray(groups)
        if self.n_regions == groups.size == 0:
            return self
        if not (
            groups.shape == (self.n_regions,)
            and groups.dtype.kind in "iu"
            and 1 <= groups.min() <= groups.max() <= self.n_regions
            and np.bincount(groups.astype(np.int32))[1:].all()
        ):
            raise ValueError(
                f"groups must give each of the {self.n_regions} regions a label from "
                "1..n, without gaps."
            )
        groups = groups.astype(np.int32)
        return self._with(self._alike(int(groups.max()), base=self, groups=groups))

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
        expected = self.n_regions, len(names)
        if table.shape != expected:
            raise ValueError(f"features has shape {table.shape}, not {expected}.")
        if table.dtype.kind not in "biuf":
            table = table.astype(float)
        is_angle = angle_mask(circular_features, len(names), names)
        return self._changed(_features=_Features(table, tuple(names), is_angle))

    def with_notes(self, notes: Mapping[Any, Any]) -> Self:
        """Return the same record with other :attr:`notes`. A pickle leaves them out."""
        base = self.base and self.base.with_notes(notes)
        regions = self._regions._replace(base=base)
        return self._changed(_regions=regions, _notes=dict(notes))

    def _changed(self, **parts: Any) -> Self:
        """Return a record with other parts, which no cache knows yet."""
        return copy_with(self, _key=None, **parts)

    def _with(self, regions: Regions) -> Self:
        """Return a record with other regions, and so without features."""
        return self._changed(_regions=regions, _features=_Features())

    def _alike(self, n: int, **fields: Any) -> Regions:
        """Return other regions on the same grid of blocks, with the same outside."""
        return Regions(
            n, block_size=self.block_size, has_outside=self.has_outside, **fields
        )

    def _on(self, pixels: WorkingImage) -> Self:
        """Bring the regions onto another working image."""
        regions = Regions()
        if not self.is_bare:
            labels = resize_nearest(self.working_labels, pixels.shape)
            regions = Regions.of(labels, labels == 0 if self.has_outside else None)
            if pixels.shape == self.working_shape:
                regions = regions._replace(block_size=self.block_size)
        return self._with(regions)._changed(_pixels=pixels, _notes={})

    def _enlarged(self, labels: Array) -> Array:
        """Bring (h, w) labels to the size of the image passed."""
        original = self._pixels.original
        is_whole = self.n_regions == 1 and not self.has_outside
        if original.has_color and not (self.block_size or is_whole):
            labels = original.enlarged(labels, self.image)
        else:
            labels = resize_nearest(labels, self.shape)
        if not original.has_color and original.missing is not None:
            labels[original.missing] = 0
        return labels

    def _checked_map(self, labels: ArrayLike) -> Array:
        values = read_mask(labels, name=f"the label map of {self.name}")
        check_mask_shape(values.shape, self.working_shape, self.name)
        return values

    def _renumbered(self, labels: ArrayLike) -> Regions:
        return Regions.of(self._checked_map(labels), self._blank())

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
        n = int(n_regions)
        return self._with(self._alike(n, base=self, groups=tree.groups(n), tree=tree))
