"""Writing OME-Zarr images that open over the one that they were made from."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sklearn_segclass._core.spool import Plane
from sklearn_segclass._core.typing import Array, Shape
from sklearn_segclass.grid.windows import tiles_of, whole
from sklearn_segclass.io.rasters._pixel_size import microns_in
from sklearn_segclass.io.rasters._stack_writing import Form
from sklearn_segclass.io.rasters._zarr import Axis, import_zarr

_KINDS = {"T": "time", "C": "channel", "Z": "space", "Y": "space", "X": "space"}
_CHUNK = {"Z": 16, "Y": 256, "X": 256}
_CHUNKS_AT_ONCE = 4
_SMALLEST_LEVEL = 1024  # pixels a side, which a viewer can show whole


def write_zarr(
    folder: Path,
    values: Plane,
    form: Form,
    *,
    attributes: Mapping[str, Any],
    palette: Array | None = None,
    class_names: Mapping[int, str] | None = None,
    band_names: Sequence[str] = (),
) -> None:
    """Write values on the `form`'s axes: labels or, with `band_names`, an image.

    Each level of the pyramid takes every second row and column of the one before.
    """
    own = form.axes + "C" * bool(band_names)
    letters = "".join(a for a in _KINDS if a in own or a in form.described)
    lengths = dict(zip(own, values.shape, strict=True))
    axes = [_axis(letter, form) for letter in letters]
    group = import_zarr(str(folder)).open_group(
        folder, mode="w", zarr_format=form.zarr_format
    )
    shape = tuple(lengths.get(letter, 1) for letter in letters)
    n_levels = 1 + max(math.ceil(math.log2(max(shape[-2:]) / _SMALLEST_LEVEL)), 0)
    for level in range(n_levels):
        array = _level_in(group, level, letters, axes, shape, values.dtype)
        sides = *array.chunks[:-1], _CHUNKS_AT_ONCE * array.chunks[-1]
        for block in tiles_of(whole(shape), *sides):
            spans = dict(zip(letters, block, strict=True))
            if level == 0:
                part = values[tuple(spans[letter] for letter in own)]
                part = np.moveaxis(part, -1, own.count("T")) if band_names else part
                array[block] = part.reshape([s.stop - s.start for s in block])
            else:
                plane = (slice(2 * s.start, 2 * s.stop, 2) for s in block[-2:])
                array[block] = group[str(level - 1)][*block[:-2], *plane]
        shape = *shape[:-2], -(-shape[-2] // 2), -(-shape[-1] // 2)

    ome: dict[str, Any] = {"multiscales": [_multiscale(axes, n_levels)]}
    if band_names:
        ome["omero"] = {"channels": [_channel(name) for name in band_names]}
    else:
        ome["image-label"] = _legend(class_names or {}, palette)
    if form.zarr_format == 3:
        ome = {"ome": {"version": "0.5", **ome}}
    else:
        for part in ome["multiscales"][0], ome.get("image-label", {}):
            part["version"] = "0.4"
    group.attrs.update({**attributes, **ome})


def _level_in(
    group: Any, level: int, letters: str, axes: list[Axis], shape: Shape, dtype: Any
) -> Any:
    chunks = [min(_CHUNK.get(a, 1), n) for a, n in zip(letters, shape, strict=True)]
    options: dict[str, Any] = {"dimension_names": [axis.name for axis in axes]}
    if group.metadata.zarr_format == 2:
        options = {"chunk_key_encoding": {"name": "v2", "separator": "/"}}
    return group.create_array(
        str(level), shape=shape, chunks=tuple(chunks), dtype=dtype, **options
    )


def _axis(letter: str, form: Form) -> Axis:
    """Describe an axis as the image does, but for a pixel size that the user gave."""
    axis = form.described.get(letter, Axis(letter.lower()))
    if axis.kind != _KINDS[letter]:
        axis = Axis(letter.lower(), _KINDS[letter], None, *axis[3:])
    size = form.pixel_size
    sides = dict(zip("XYZ", reversed(size.sides), strict=False)) if size else {}
    microns = microns_in(size.unit) if size else None
    if letter not in sides or microns is None:
        return axis
    return axis._replace(unit="micrometer", scale=sides[letter] * microns)


def _multiscale(axes: list[Axis], n_levels: int) -> dict[str, Any]:
    datasets = []
    for level in range(n_levels):
        zooms = [1] * (len(axes) - 2) + [2**level] * 2
        scale = [axis.scale * zoom for axis, zoom in zip(axes, zooms, strict=True)]
        steps = [
            {"type": "scale", "scale": scale},
            {"type": "translation", "translation": [a.translation for a in axes]},
        ]
        datasets.append({"path": str(level), "coordinateTransformations": steps})
    described = [
        {"name": axis.name, "type": axis.kind}
        | ({"unit": axis.unit} if axis.unit else {})
        for axis in axes
    ]
    return {"name": "segclass", "axes": described, "datasets": datasets}


def _channel(name: str) -> dict[str, Any]:
    window = {"min": 0, "max": 1, "start": 0, "end": 1}
    return {"label": name, "color": "FFFFFF", "window": window}


def _legend(names: Mapping[int, str], palette: Array | None) -> dict[str, Any]:
    if not names or palette is None:
        return {}
    return {
        "colors": [
            {
                "label-value": value,
                "rgba": [*palette[value % len(palette)].tolist(), 255],
            }
            for value in names
        ],
        "properties": [
            {"label-value": value, "class": name} for value, name in names.items()
        ],
    }
