"""Keeping the interpreter alive until ONNX Runtime's calls have returned.

After Ctrl-C, joblib's daemon threads may still be at work. Python ends such a thread
where it stands, and within ONNX Runtime that aborts the whole process.
"""

import atexit
import contextlib
import threading
import time
from collections.abc import Iterator

_inside: list[threading.Thread] = []
_is_exiting = threading.Event()


@contextlib.contextmanager
def delaying_exit() -> Iterator[None]:
    """Let the exit wait for this block; once it has begun, keep daemon threads out."""
    thread = threading.current_thread()
    _inside.append(thread)
    try:
        if thread.daemon and _is_exiting.is_set():
            raise RuntimeError("The interpreter is exiting.")
        yield
    finally:
        _inside.remove(thread)


@atexit.register
def _wait() -> None:
    _is_exiting.set()
    while any(thread.is_alive() for thread in _inside.copy()):  # none is after a fork
        time.sleep(0.005)
