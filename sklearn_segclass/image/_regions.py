"""How a record holds its regions."""

from typing import TYPE_CHECKING, NamedTuple

from sklearn_segclass._core.typing import Array
from sklearn_segclass.grid.label_maps import renumber, renumber_inside
from sklearn_segclass.image._tree import MergeTree

if TYPE_CHECKING:
    from sklearn_segclass.image._segmentation import Segmentation


class Regions(NamedTuple):
    """Regions: a map of their own, or groups of a finer record's, or neither."""

    n: int = 1
    labels: Array | None = None
    base: "Segmentation | None" = None
    groups: Array | None = None  # the label of each region of `base`
    tree: MergeTree | None = None
    block_size: int | None = None
    is_grid: bool = False
    is_connected: bool = False  # as far as is known
    has_outside: bool = False

    @classmethod
    def of(cls, values: Array, outside: Array | None = None) -> "Regions":
        """Make a region of each value in a map, but for the pixels `outside`."""
        if outside is None:
            labels, n = renumber(values)
        else:
            labels, n = renumber_inside(values, outside)
        return cls(n, labels, has_outside=outside is not None)

    def grouping(self) -> "tuple[Segmentation, Array] | None":
        """Return the finest record below these, and the label here of its regions."""
        if self.base is None or self.groups is None:
            return None
        below = self.base._regions.grouping()
        if below is None:
            return self.base, self.groups
        finest, finer_groups = below
        return finest, self.groups[finer_groups - 1]
