"""Noticing that a kernel is not in the cache, as on the very first run."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any

from numba.core import event


def on_first_compilation(
    callback: Callable[[], None],
) -> contextlib.AbstractContextManager[Any]:
    """Within this context, call back once if a kernel has to be compiled."""
    return event.install_listener("numba:compile", _FirstCompilation(callback))


class _FirstCompilation(event.Listener):
    def __init__(self, callback: Callable[[], None]) -> None:
        self._callback = functools.cache(callback)

    def on_start(self, event: event.Event) -> None:
        self._callback()

    def on_end(self, event: event.Event) -> None:
        pass
