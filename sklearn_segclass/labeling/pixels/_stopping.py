"""Cancelling a fit."""

from collections.abc import Callable

ShouldStop = Callable[[], bool]


class FitCancelled(Exception):
    """Raised by a `fit` whose ``should_stop()`` was true. The model is as it was."""


def stop_if_asked(should_stop: ShouldStop | None) -> None:
    """Raise `FitCancelled` if the caller wants it."""
    if should_stop is not None and should_stop():
        raise FitCancelled("The fit was cancelled.")
