"""Telling whether files have changed, without reading them."""

import os
from collections.abc import Iterable

Stamp = tuple[tuple[str, int, int], ...]


def stamp_of(paths: Iterable[str]) -> Stamp:
    """Return the path, size and time of change of each file that exists."""
    stamp = []
    for path in filter(os.path.exists, paths):
        status = os.stat(path)
        # A copy may keep the time of its original, but not that of its own making.
        changed = max(status.st_mtime_ns, status.st_ctime_ns)
        stamp.append((path, status.st_size, changed))
    return tuple(stamp)
