"""Numba's cache of compiled code, made safe against stale, damaged and full folders."""

import contextlib
import functools
import pickle
import re
import sys
import zlib
from pathlib import Path
from typing import Any

from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.serialize import dumps


class _CheckedEntries(CompileResultCacheImpl):
    """Entries that carry the checksums of their source and of their machine code.

    Numba itself watches only a kernel's own file, and not those of the kernels and
    constants that were compiled into it.
    """

    # Files inside the package would outlive `pip uninstall`, and the folder that they
    # keep would hide the next install. So they go to the user's cache folder.
    _locator_classes = [  # noqa: RUF012
        locator
        for locator in CompileResultCacheImpl._locator_classes
        if "InTree" not in locator.__name__
    ]

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._source_checksum = _checksum(function.__module__)

    def reduce(self, compiled: Any) -> tuple[int, bytes]:
        return self._source_checksum, zlib.compress(dumps(super().reduce(compiled)), 1)

    def rebuild(self, context: Any, entry: tuple[int, bytes]) -> Any:
        source_checksum, packed = entry
        if source_checksum != self._source_checksum:
            return None
        return super().rebuild(context, pickle.loads(zlib.decompress(packed)))


class KernelCache(FunctionCache):
    """A cache that, whatever is wrong with it, costs only a compilation."""

    _impl_class = _CheckedEntries

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Return the compiled kernel, or None."""
        try:
            # The public method first loads all that Numba needs to compile anything,
            # which takes a fifth of a short command's time. Machine code needs none.
            found = self._load_overload(signature, context)
        except Exception:  # unpickling damaged bytes can raise anything
            with contextlib.suppress(OSError):
                self.flush()
            return None
        # Two processes that save at once can give two signatures one file.
        return found if found and found.signature.args == signature else None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Store a compiled kernel, if there is room."""
        with contextlib.suppress(Exception):  # saving reads the index, too
            super().save_overload(signature, compiled)


@functools.cache
def _checksum(module_name: str) -> int:
    """Checksum of a module's source, and of all that it imports from its package."""
    source = Path(str(sys.modules[module_name].__file__)).read_bytes()
    checksum, package = zlib.crc32(source), module_name.partition(".")[0]
    for name in re.findall(
        rf"^(?:from|import) ({package}\.[\w.]+)", source.decode(), re.M
    ):
        checksum = zlib.crc32(_checksum(name).to_bytes(4), checksum)
    return checksum
