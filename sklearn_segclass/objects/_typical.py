"""What the other objects of a mask tell about one: is it a speck, or merely ragged?"""

import numpy as np

from sklearn_segclass._core.typing import Array
from sklearn_segclass.objects._shapes import Shapes

_SPECK_SHARE = 0.1
_LARGEST_SPECK = {2: 50, 3: 350}  # by the number of axes
_LEAST_EVIDENCE = 20  # fewer pixels than this tell nothing of the typical size
_FEWEST_WHOLE, _LEAST_WHOLE_SHARE = 3, 0.2  # of the patches, to show what one object is
_SINGLE_SIZES = 0.25, 1.5  # the areas of one object, as multiples of the typical one
_RAGGED = 0.05  # the misfit of an ellipse, as a share of the area


def least_size(parts: Shapes, patches: Array) -> int:
    """Return the least area that is no speck, given the (n,) patches of objects.

    The typical object holds the median pixel. But a bubble or a fold must not outvote
    the cells, so the largest patch is left out, and no other object counts for more
    than it takes to make the largest specks.
    """
    areas, largest = parts.area, _LARGEST_SPECK[parts.center.shape[1]]
    others = areas[patches != np.bincount(patches, areas, 1).argmax()]
    if others.sum() >= _LEAST_EVIDENCE:
        areas = others
    rising = np.sort(np.minimum(np.append(areas, 0), largest / _SPECK_SHARE))
    typical = rising[rising.cumsum().searchsorted(rising.sum() / 2)]
    return max(int(np.ceil(_SPECK_SHARE * typical)), 1)


def ragged_patches(parts: Shapes, patches: Array) -> Array:
    """Mark the patches that are one ragged object, given the (n,) patches of parts.

    By its outline alone, a nucleus with lobes is a clump of small ones. But it has the
    size of the patches that were not cut; and its parts, or those, are poor ellipses.
    """
    n_parts = np.bincount(patches, minlength=1)
    areas = np.bincount(patches, parts.area, 1)
    is_object = areas >= least_size(parts, patches)
    is_whole = is_object & (n_parts == 1)
    if is_whole.sum() < max(_FEWEST_WHOLE, _LEAST_WHOLE_SHARE * is_object.sum()):
        return np.zeros(len(areas), bool)
    misfits = np.bincount(patches, parts.misfits()) / areas.clip(1)
    is_ragged = np.maximum(misfits, np.median(misfits[is_whole])) > _RAGGED
    least, most = np.multiply(_SINGLE_SIZES, np.median(areas[is_whole]))
    return np.asarray(is_ragged & (n_parts > 1) & (least < areas) & (areas < most))
