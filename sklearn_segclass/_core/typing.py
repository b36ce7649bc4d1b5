"""Type names shared across the package."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Scalar: TypeAlias = Any  # in a kernel: a number of whatever width Numba infers
Seed: TypeAlias = int | np.random.RandomState | None
Shape: TypeAlias = tuple[int, ...]  # of a plane, (Y, X), or of a stack, (Z, Y, X)
Window: TypeAlias = tuple[slice, ...]  # on those axes, each with a start and a stop
Progress = Callable[[Window], object]  # is told of each part that is done
