"""Stacks in the files that microscopes and converters write."""

import tifffile
import zarr

KINDS = {"t": "time", "c": "channel", "z": "space", "y": "space", "x": "space"}


def save_imagej(path, values, axes, sides=(2.0, 0.5, 0.5), **notes):
    notes = {"axes": axes, "unit": "um", **notes}
    if "Z" in axes:
        notes["spacing"] = sides[0]
    resolution = 1 / sides[-1], 1 / sides[-2]
    tifffile.imwrite(path, values, imagej=True, resolution=resolution, metadata=notes)
    return path


def save_zarr(path, values, axes, scale, version="0.5", channels=(), chunks="auto"):
    """Write an OME-Zarr image of two levels, which lies 7 units from the origin."""
    group = zarr.open_group(path, mode="w", zarr_format=2 if version == "0.4" else 3)
    datasets = []
    for level in range(2):
        own = values[..., :: 2**level, :: 2**level]
        array = group.create_array(
            f"s{level}", shape=own.shape, dtype=own.dtype, chunks=chunks
        )
        array[:] = own
        sides = [*scale[:-2], *(side * 2**level for side in scale[-2:])]
        shift = [7.0 * (KINDS[axis] == "space") for axis in axes]
        steps = [
            {"type": "scale", "scale": sides},
            {"type": "translation", "translation": shift},
        ]
        datasets.append({"path": f"s{level}", "coordinateTransformations": steps})
    described = [
        {"name": axis, "type": KINDS[axis]}
        | ({"unit": "nanometer"} if axis > "w" else {})
        for axis in axes
    ]
    ome = {"multiscales": [{"axes": described, "datasets": datasets}]}
    if channels:
        ome["omero"] = {"channels": [{"label": name} for name in channels]}
    if version == "0.4":
        ome["multiscales"][0]["version"] = version
        group.attrs.update(ome)
    else:
        group.attrs["ome"] = {"version": version, **ome}
    return path
