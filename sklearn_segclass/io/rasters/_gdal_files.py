"""Opening files in GDAL, which must never be led from them onto the network."""

import contextlib
import functools
import os
import re
import threading
import warnings
from collections.abc import Iterator
from typing import Any

from sklearn_segclass.io.rasters._sidecars import existing, sidecars_of
from sklearn_segclass.io.rasters._vrt import head_of, images_in, is_vrt, not_local

# Formats that hold their own pixels. Others of GDAL's describe web services.
_DRIVERS = [
    "GTiff", "JP2OpenJPEG", "PNG", "JPEG", "GIF", "BMP", "WEBP", "PNM", "HFA", "ENVI",
    "EHdr", "AAIGrid",
]  # fmt: skip
_OPTIONS = {
    "GDAL_CACHEMAX": 2**28,
    "GDAL_DISABLE_READDIR_ON_OPEN": True,  # a folder may hold a million tiles
    "GDAL_VRT_ENABLE_PYTHON": False,
}
_MARKUP = re.compile(rb'\s*(<[?!]|<[A-Z]+_[A-Z]+|<\w+\s+\w+=|\{\s*")[ -~\s]*\Z')
_FILTERS = threading.Lock()  # those of warnings are shared by all threads


def gdal_settings() -> Any:
    """Return the context in which GDAL is called."""
    import rasterio

    return rasterio.Env(**_OPTIONS)


@contextlib.contextmanager
def open_dataset(data: str | bytes, name: str) -> Iterator[Any]:
    """Open a path or a file's content in rasterio, for reading."""
    import rasterio

    with contextlib.ExitStack() as stack:
        if isinstance(data, str):
            path, drivers = data, [*_DRIVERS, "VRT"]
            _check_companions(path, name)
        else:
            path = stack.enter_context(rasterio.MemoryFile(data)).name
            drivers = _DRIVERS
        yield stack.enter_context(contextlib.closing(_opened(path, drivers, name)))


def _opened(path: str, drivers: list[str], name: str) -> Any:
    import rasterio

    with gdal_settings(), _FILTERS, warnings.catch_warnings():
        warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
        dataset = rasterio.DatasetReader(path, driver=drivers)
        overviews = dataset.get_tag_item("OVERVIEW_FILE", "OVERVIEWS")
    if overviews:
        dataset.close()
        raise not_local(name, f"overviews at {overviews}")
    return dataset


def _check_companions(path: str, name: str) -> None:
    """Check the files that GDAL would open along with one, in any of its formats."""
    images = images_in(path, name)
    waiting = list(images)
    while waiting:
        for extra in existing(waiting.pop(), ".msk", ".ovr"):
            _opened(extra, ["GTiff"], name).close()
            waiting.append(extra)
    # A VRT comes last, as opening it may open its own sources.
    for source in sorted(images[1:], key=lambda image: is_vrt(head_of(image))):
        times = tuple(map(os.path.getmtime, [source, *sidecars_of(source)]))
        _check_source(source, name, times)


@functools.lru_cache(2**16)
def _check_source(path: str, name: str, times: tuple[float, ...]) -> None:
    """Check one source of a VRT, once for the `times` at which its files changed."""
    head = head_of(path)
    if _MARKUP.match(head) and not is_vrt(head):
        raise not_local(name, f"the description {path}")
    _opened(path, [*_DRIVERS, "VRT"], name).close()
