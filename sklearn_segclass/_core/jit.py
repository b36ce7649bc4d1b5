"""The decorators that turn plain functions into compiled kernels."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import register_jitable

from sklearn_segclass._core.kernel_cache import KernelCache

_Function = TypeVar("_Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {
    "nogil": True,
    # Enough freedom to vectorise sums and minima; infinities and division stay exact.
    "fastmath": {"contract", "reassoc", "nsz", "nnan"},
    "error_model": "numpy",
    # Neither is documented. They save a twentieth in compiling and in segmenting.
    "no_cfunc_wrapper": True,
    "_nrt": False,  # no allocation, and so no reference counts
}


def kernel(function: _Function) -> _Function:
    """Compile `function` on its first call: serial, cached, and free of the GIL.

    A kernel cannot allocate: its driver passes in every array. It then needs no
    reference counts, which otherwise dominate calls that take tuples of arrays.
    """
    compiled = numba.njit(**_OPTIONS)(function)
    if compiled is function:  # NUMBA_DISABLE_JIT; hashes overflow on purpose
        return np.errstate(all="ignore")(function)
    with contextlib.suppress(RuntimeError):  # no writable cache folder
        compiled._cache = KernelCache(function)  # what `cache=True` sets
    return cast(_Function, compiled)


def inline_kernel(function: _Function) -> _Function:
    """Compile `function` into each kernel that calls it. Python calls it as it is.

    Kernels call only these. Their loops then vectorise; and there is no second copy,
    rounding differently, for a first run to use and a cached one not.
    """
    return cast(_Function, register_jitable(forceinline=True, **_OPTIONS)(function))


@functools.cache
def record_type(*fields: tuple[Any, ...]) -> np.dtype[Any]:
    """Return a structured type whose fields are attributes, compiled or not."""
    return np.dtype((np.record, np.dtype(list(fields), align=True)))
