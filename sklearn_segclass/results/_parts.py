"""The files that one photo can have, and how their names end."""

from collections.abc import Collection

OF_OBJECTS = "objects "  # begins a part that shows the objects in a mask of classes
ZARR = ".zarr"
EXTRAS = {
    "overlay": ".overlay.png",
    "probabilities": ".probabilities.tif",
    "polygons": ".geojson",
    "geopackage": ".gpkg",
}


def parts_of(extras: Collection[str], with_objects: bool) -> tuple[str, ...]:
    """List the mask and these extras; and, `with_objects`, the same of the objects."""
    parts = "mask", *extras
    of_objects = [OF_OBJECTS + part for part in parts if part != "probabilities"]
    return (*parts, *of_objects) if with_objects else parts


def ending_of(part: str, mask_suffix: str) -> str:
    """Return what follows the stem in the name of a part."""
    kind = part.removeprefix(OF_OBJECTS)
    ending = EXTRAS.get(kind, mask_suffix)
    if mask_suffix == ZARR:
        ending = ending.replace(".tif", ZARR)
    return ("" if kind == part else ".objects") + ending


ENDINGS = {
    ending_of(part, suffix)
    for part in parts_of(EXTRAS, with_objects=True)
    for suffix in (".png", ".tif", ZARR)
}
