"""Masks, strokes and class tables, and the rules by which they are read."""

from sklearn_segclass.io.masks._burning import class_of
from sklearn_segclass.io.masks._class_tables import ClassTable, read_class_table
from sklearn_segclass.io.masks._mask_axes import (
    MOST_SAMPLES,
    axes_by_shape,
    is_single_plane,
)
from sklearn_segclass.io.masks._mask_colors import ColorTable
from sklearn_segclass.io.masks._masks import (
    MaskReader,
    class_values,
    mask_windows,
    open_mask,
    open_on,
    with_value,
)
from sklearn_segclass.io.masks._numbering import are_numbered, refuse_classes
from sklearn_segclass.io.masks._objects import (
    OBJECT_CLASSES,
    as_two_classes,
    open_objects,
    painted_images,
)
from sklearn_segclass.io.masks._outlined import UNKNOWN, is_outlined, outline_reader
from sklearn_segclass.io.masks._placing import Elsewhere, PixelGrid
from sklearn_segclass.io.masks._rois import ROI_SUFFIXES, is_roi_set
from sklearn_segclass.io.masks._rules import ClassMask, MaskRules
from sklearn_segclass.io.masks._targets import (
    PreparedMask,
    check_mask_shape,
    each_map,
    is_mask,
    one_per_image,
    single_class,
)
from sklearn_segclass.io.masks._tiled_masks import (
    TILE_SIDE,
    TILED_SUFFIX,
    pack_tile,
    write_tiled_mask,
)
from sklearn_segclass.io.masks._unpaired import stack_or_series
