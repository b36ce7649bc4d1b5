"""Working on the tiles of an image side by side."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

from joblib import effective_n_jobs
from joblib.parallel import ThreadingBackend, get_active_backend
from sklearn.utils.parallel import Parallel, delayed

_Result = TypeVar("_Result")
_TASKS_PER_JOB = 2  # in a round


def side_by_side(
    tasks: Iterable[Callable[[], _Result]], n_jobs: int | None
) -> Iterator[_Result]:
    """Yield the result of each task, in order, holding only a few at a time.

    The tasks are drawn in the caller's thread, and run where joblib is set to run
    them: in threads, unless another backend has been chosen.
    """
    backend = get_active_backend(prefer="threads")[0]
    parallel = Parallel(
        n_jobs,
        prefer="threads",
        return_as="generator" if backend.supports_return_generator else "list",
        pre_dispatch="all",
        batch_size=1,
    )
    n_workers = effective_n_jobs(parallel.n_jobs)
    if n_workers == 1:
        yield from (task() for task in tasks)
    elif isinstance(backend, ThreadingBackend):
        yield from _in_threads(tasks, n_workers)
    else:
        yield from _in_rounds(iter(tasks), parallel, _TASKS_PER_JOB * n_workers)


def _in_threads(
    tasks: Iterable[Callable[[], _Result]], n_workers: int
) -> Iterator[_Result]:
    """Keep one task more than there are workers, and draw the next as one ends."""
    pool = ThreadPoolExecutor(n_workers)
    pending: deque[Future[_Result]] = deque()
    try:
        for task in tasks:
            pending.append(pool.submit(task))
            if len(pending) > n_workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _in_rounds(
    tasks: Iterator[Callable[[], _Result]], parallel: Parallel, size: int
) -> Iterator[_Result]:
    """Hand joblib a few tasks at a time, or it would outrun a slow reader for good.

    While one round runs, the caller uses the results of the last and draws the next.
    """
    running: Iterable[_Result] = ()
    with parallel:
        try:
            while waiting := list(islice(tasks, size)):
                finished = list(running)
                running = parallel([delayed(task)() for task in waiting])
                yield from finished
        finally:  # joblib warns about a round that is abandoned
            finished = list(running)
    yield from finished
