"""The run under ``NUMBA_BOUNDSCHECK=1``, which needs a new process and an empty cache.

It takes the property tests, backpropagation, and tests marked ``hypothesis`` by hand.
A kernel that none of them reaches fails it: give that one a case in `test_odd_sizes`.
"""

import importlib.util
import pkgutil

import numpy as np
import pytest
from numba.extending import is_jitted

import sklearn_segclass
from sklearn_segclass._core.jit import kernel


@kernel
def _past_the_end(values):
    return values[len(values)]


def all_kernels():
    found = pkgutil.walk_packages(sklearn_segclass.__path__, "sklearn_segclass.")
    names = [module.name for module in found]
    if not importlib.util.find_spec("napari"):  # the window needs it, and has no kernel
        names.remove("sklearn_segclass.painting.window")
    modules = list(map(importlib.import_module, names))
    kernels = {x for module in modules for x in vars(module).values() if is_jitted(x)}
    assert kernels
    return kernels


def main():
    with pytest.raises(IndexError):
        _past_the_end(np.zeros(9)[:3])
    chosen = ["-k", "hypothesis or backpropagation", "tests"]
    assert pytest.main(["-qx", "-p", "no:cacheprovider", *chosen]) == 0
    missed = [f"{k.__module__}.{k.__name__}" for k in all_kernels() if not k.signatures]
    assert not missed, f"No test reached {missed}."
