"""What the command tells its user along the way."""

import contextlib
import io
import math
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

from tqdm import tqdm

from sklearn_segclass._core.typing import Progress, Window
from sklearn_segclass.cli._compiling import on_first_compilation
from sklearn_segclass.io import Source
from sklearn_segclass.results import Watcher, hush_libraries

_LEAST_PAUSE = 10  # seconds between signs of life


def say(message: str) -> None:
    """Print one line to standard error, above any progress bar."""
    tqdm.write(f"segclass: {' '.join(message.split())}", sys.stderr)


class Bars(Watcher):
    """Shows a run's course as progress bars."""

    def __init__(self) -> None:
        self._bar = tqdm(disable=True)

    def say(self, message: str) -> None:
        say(message)

    @contextlib.contextmanager
    def photos(self, n_photos: int) -> Iterator[None]:
        with tqdm(total=n_photos, unit="photo") as self._bar:
            yield

    def advance(self) -> None:
        self._bar.update()

    @contextlib.contextmanager
    def tiles(self, source: Source) -> Iterator[Progress]:
        n_pixels = math.prod(source.shape()) * len(source.frames())
        sizes = []  # of the tiles that are done

        def advance(window: Window) -> None:
            sizes.append(math.prod(span.stop - span.start for span in window))
            bar.total = len(sizes) + math.ceil((n_pixels - sum(sizes)) / max(sizes))
            bar.update()

        with tqdm(desc=Path(source.name).name, unit="tile", leave=False) as bar:
            yield advance


@contextlib.contextmanager
def clock(stage: str) -> Iterator[None]:
    """Tell now and then, and ever more rarely, how long a stage has been running."""

    def tick() -> None:
        seconds = 0
        pause = _LEAST_PAUSE
        while not over.wait(pause):
            seconds += pause
            pause = max(_LEAST_PAUSE, seconds // 2)
            say(f"still {stage}, after {tqdm.format_interval(seconds)}")

    over = threading.Event()
    thread = threading.Thread(target=tick)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


@contextlib.contextmanager
def console() -> Iterator[None]:
    """Explain the first run's wait, keep warnings to a line, and stop in good order."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    notice = "compiling kernels for this machine. Later runs load them from a cache."
    with contextlib.ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings())
        stack.enter_context(on_first_compilation(lambda: say(notice)))
        warnings.showwarning = _show_warning
        hush_libraries()
        if threading.current_thread() is threading.main_thread():
            usual = signal.signal(signal.SIGTERM, _interrupt)
            stack.callback(signal.signal, signal.SIGTERM, usual)
        yield


def _show_warning(message: Warning | str, *where: Any, **more: Any) -> None:
    say(f"warning: {message}")


def _interrupt(number: int, frame: Any) -> NoReturn:
    raise KeyboardInterrupt(number)
