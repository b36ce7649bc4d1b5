"""Working on the tiles of an image side by side."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

from joblib import effective_n_jobs
from sklearn.utils.parallel import Parallel, delayed

_Result = TypeVar("_Result")
_TASKS_PER_JOB = 2


def side_by_side(
    tasks: Iterable[Callable[[], _Result]], n_jobs: int | None
) -> Iterator[_Result]:
    """Yield the result of each task, in order, holding only a few at a time.

    joblib draws tasks in its own threads and runs ahead of a slow reader without
    limit, so it gets them in rounds. While one round runs, the caller's thread uses
    the results of the last and draws the tasks of the next.
    """
    tasks = iter(tasks)
    parallel = Parallel(
        n_jobs,
        prefer="threads",
        return_as="generator",
        pre_dispatch="all",
        batch_size=1,
    )
    if (n_workers := effective_n_jobs(parallel.n_jobs)) == 1:
        yield from (task() for task in tasks)
        return
    running: Iterable[_Result] = ()
    with parallel:
        try:
            while waiting := list(islice(tasks, _TASKS_PER_JOB * n_workers)):
                finished = list(running)
                running = parallel([delayed(task)() for task in waiting])
                yield from finished
        finally:  # joblib warns about a round that is abandoned
            finished = list(running)
    yield from finished
