"""The one decorator that turns a plain function into a compiled kernel."""

import contextlib
import functools
import re
import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

_Function = TypeVar("_Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {
    "nogil": True,
    # Enough freedom to vectorise sums and minima; infinities and division stay exact.
    "fastmath": {"contract", "reassoc", "nsz", "nnan"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,  # no allocation, and so no reference counts
}


def kernel(function: _Function, *, inline: bool = False) -> _Function:
    """Compile `function` on its first call: serial, cached, and free of the GIL.

    A kernel cannot allocate: its driver passes in every array. It then needs no
    reference counts, which otherwise dominate calls that take tuples of arrays.
    """
    # Numba names a cache file after the function and checks only that function's
    # own source, so the name has to carry those of the kernels and constants it uses.
    function.__qualname__ += f"_{_checksum(function.__module__):08x}"
    compiled = numba.njit(forceinline=inline, **_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # no writable cache folder
        compiled.enable_caching()
    return cast(_Function, compiled)


def inline_kernel(function: _Function) -> _Function:
    """Compile a small kernel into its callers, so that their loops vectorise."""
    return kernel(function, inline=True)


class _FirstCompilation(event.Listener):
    def __init__(self, callback: Callable[[], None]) -> None:
        self._callback = functools.cache(callback)

    def on_start(self, event: event.Event) -> None:
        self._callback()

    def on_end(self, event: event.Event) -> None:
        pass


def on_first_compilation(
    callback: Callable[[], None],
) -> contextlib.AbstractContextManager[Any]:
    """Within this context, call back once if a kernel is not in the cache."""
    return event.install_listener("numba:compile", _FirstCompilation(callback))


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
