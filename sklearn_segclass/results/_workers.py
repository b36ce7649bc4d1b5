"""Where the work runs: in threads, in processes or on a Dask cluster."""

import contextlib
import logging
import os
import threading
import time
import warnings
from collections.abc import Iterator

import joblib
from PIL import Image
from threadpoolctl import threadpool_limits

_NOWHERE = logging.NullHandler()
_WATCH_SECONDS = 0.3


@contextlib.contextmanager
def workers(scheduler: str | None = None, processes: bool = False) -> Iterator[None]:
    """Choose joblib's backend. No process that it starts outlives this one."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(threadpool_limits(1))
        if scheduler:
            stack.enter_context(_connect(scheduler))
            config = joblib.parallel_config("dask")
        elif processes:
            config = joblib.parallel_config(
                "loky", initializer=_serve, initargs=(os.getpid(),)
            )
        else:
            config = joblib.parallel_config("threading")
        stack.enter_context(config)
        yield


def hush_libraries() -> None:
    """Drop the remarks of libraries on matters that a run reports itself."""
    warnings.simplefilter("ignore", Image.DecompressionBombWarning)
    warnings.filterwarnings("ignore", module=r"PIL\.")
    warnings.filterwarnings("ignore", r"\d+ tasks ", module="joblib")
    logging.getLogger("tifffile").addHandler(_NOWHERE)


def _connect(address: str) -> contextlib.AbstractContextManager[object]:
    try:
        from distributed import Client
    except ImportError:
        raise ValueError(
            "--scheduler needs Dask: install this package's dask extra."
        ) from None
    return Client(address, timeout=10)


def _serve(parent: int) -> None:
    """Start a worker. A parent that is killed cannot stop it, so it keeps watch."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_WATCH_SECONDS)
        os._exit(1)

    hush_libraries()
    if os.name == "posix":  # elsewhere, an orphan keeps its parent's number
        threading.Thread(target=watch, daemon=True).start()
