"""The fields of a volume, from what a network for planes says of its sections.

A section across one axis tells the directions along the other two, so each direction is
told twice [1]_. The network's maps are smooth, so it is shown only every other section,
and the fields have half as many voxels along each axis.

References
----------
.. [1] C. Stringer, T. Wang, M. Michaelos and M. Pachitariu, "Cellpose: a generalist
   algorithm for cellular segmentation", Nature Methods 18, 2021.
"""

import numpy as np

from sklearn_segclass._core.typing import Array
from sklearn_segclass.features import Backbone
from sklearn_segclass.objects.learned._flows import DEPTH, FLOWS, INSIDE

STRIDE = 16  # of the network's coarsest maps
_TRUST = np.array([2, 1, 1], np.float32)  # a microscope's own planes are the sharpest


def plane_fields(network: Backbone, colors: Array) -> Array:
    """Return the (4, h, w) fields of (3, h, w) levelled colours, or (1, h, w) greys."""
    _, height, width = colors.shape
    padded = np.zeros(
        (3, height + -height % STRIDE, width + -width % STRIDE), "float32"
    )
    padded[:, :height, :width] = colors
    return network.run(padded)["fields"][:, :height, :width]


def volume_fields(network: Backbone, colors: Array) -> Array:
    """Return the (5, d, h, w) fields of colours on (2 * d, 2 * h, 2 * w) cubes."""
    fields = np.zeros((5, *(side // 2 for side in colors.shape[1:])), np.float32)
    fields[DEPTH] = 1
    for axis, trust in enumerate(_TRUST):
        seen = _section_fields(network, colors, axis)
        fields[INSIDE] += trust / _TRUST.sum() * seen[INSIDE]
        # A section that grazes an object takes it for deep, so all three must agree.
        fields[DEPTH] *= seen[DEPTH].clip(0)
        for along, flow in zip(np.delete(range(3), axis), seen[FLOWS:], strict=True):
            fields[FLOWS + along] += trust / np.delete(_TRUST, along).sum() * flow
    return fields


def _section_fields(network: Backbone, colors: Array, axis: int) -> Array:
    """Return the (4, d, h, w) fields of the sections across one axis."""
    sections = np.moveaxis(colors, 1 + axis, 0)
    depth, _, height, width = sections.shape
    fields = np.empty((4, depth // 2, height // 2, width // 2), np.float32)
    for i in range(depth // 2):
        fine = plane_fields(network, (sections[2 * i] + sections[2 * i + 1]) / 2)
        rows = fine[:, ::2] + fine[:, 1::2]
        fields[:, i] = (rows[:, :, ::2] + rows[:, :, 1::2]) / 4
    return np.moveaxis(fields, 1, 1 + axis)
