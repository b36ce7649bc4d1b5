"""The words in which an estimator states what it saves, and their check."""

from collections.abc import Callable, Mapping
from numbers import Integral, Real
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

Sizes = dict[str, int]  # the length of each named axis, as first met


class Saved(NamedTuple):
    """One fitted attribute: what it must be, in words and as a test."""

    description: str
    accepts: Callable[[Any, Sizes], bool]
    is_required: bool = True


def table(**attributes: Saved) -> Mapping[str, Saved]:
    """Return the value of an estimator's `saved`."""
    return MappingProxyType(attributes)


def optional(saved: Saved) -> Saved:
    """Return the same, for an attribute that a fitted estimator may lack."""
    return saved._replace(is_required=False)


def none_or(saved: Saved) -> Saved:
    """Return the same, for an attribute that may be None."""
    return saved._replace(accepts=lambda x, sizes: x is None or saved.accepts(x, sizes))


def size(axis: str) -> Saved:
    """A count, which is the length of the axes of that name."""
    return Saved(
        f"the number of {axis}",
        lambda n, sizes: (
            isinstance(n, Integral) and sizes.setdefault(axis, int(n)) == n
        ),
    )


def number() -> Saved:
    """A finite number."""
    return Saved("a number", lambda x, _: isinstance(x, Real) and np.isfinite(float(x)))


def numbers(*axes: str, kinds: str = "f") -> Saved:
    """An array of finite values, of the dtype `kinds`, along named axes."""

    def accepts(array: Any, sizes: Sizes) -> bool:
        return (
            isinstance(array, np.ndarray)
            and array.dtype.kind in kinds
            and array.ndim == len(axes)
            and tuple(map(sizes.setdefault, axes, array.shape)) == array.shape
            and (array.dtype.kind != "f" or bool(np.isfinite(array).all()))
        )

    return Saved(f"a finite array of shape ({', '.join(axes)})", accepts)


def classes() -> Saved:
    """The distinct classes, in rising order."""
    is_array = numbers("classes", kinds="biufUO").accepts
    return Saved(
        "a sorted array of classes",
        lambda x, sizes: is_array(x, sizes) and len(x) > 0 and (x[1:] > x[:-1]).all(),
    )


def names(axis: str) -> Saved:
    """A sequence of strings."""
    return Saved(
        f"one name for each of the {axis}",
        lambda x, sizes: (
            all(isinstance(name, str) for name in x)
            and sizes.setdefault(axis, len(x)) == len(x)
        ),
    )


def arrays() -> Saved:
    """A list or dict of arrays that hold no NaN; `check_state` checks their shapes."""

    def accepts(group: Any, _: Sizes) -> bool:
        return isinstance(group, list | dict) and all(
            isinstance(x, np.ndarray) and (x.dtype.kind != "f" or np.isfinite(x).all())
            for x in (group.values() if isinstance(group, dict) else group)
        )

    return Saved("a group of finite arrays", accepts)


def having(attribute: str) -> Saved:
    """An object, such as a nested estimator, which has checked itself."""
    return Saved(f"something with {attribute}", lambda x, _: hasattr(x, attribute))


def check_saved(
    owner: str, state: Mapping[str, Any], saved: Mapping[str, Saved]
) -> None:
    """Require `state` to be empty, or else whole and as `saved` says."""
    unknown = state.keys() - saved.keys()
    if unknown:
        raise ValueError(f"{owner} has the unknown attribute {min(unknown)}.")
    is_fitted = any(saved[name].is_required for name in state)
    sizes: Sizes = {}
    for name, (description, accepts, is_required) in saved.items():
        if name not in state and is_required and is_fitted:
            raise ValueError(f"{owner} lacks {name}.")
        if name in state and not accepts(state[name], sizes):
            raise ValueError(
                f"{owner}.{name} is not {description}, or does not fit the others."
            )
