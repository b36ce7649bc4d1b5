"""Dividing an image into windows, and working on them side by side."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

from joblib import effective_n_jobs
from sklearn.utils.parallel import Parallel, delayed

from sklearn_segclass._typing import Window

_Result = TypeVar("_Result")
_TASKS_PER_JOB = 2


def tiles_of(window: Window, height: int, width: int) -> list[Window]:
    """Divide a window into tiles of at most this size, row by row."""
    rows, columns = (
        [
            slice(start, min(start + side, span.stop))
            for start in range(span.start, span.stop, side)
        ]
        for span, side in zip(window, (height, width), strict=True)
    )
    return [(row, column) for row in rows for column in columns]


def strips_of(window: Window, n_pixels: int, multiple: int = 1) -> list[Window]:
    """Divide a window into strips of about `n_pixels`, a `multiple` of rows high."""
    width = shape_of(window)[1]
    return tiles_of(window, max(n_pixels // (width * multiple), 1) * multiple, width)


def grown(
    window: Window, margin: int, shape: tuple[int, ...], multiple: int = 1
) -> Window:
    """Add a margin and round outwards to a `multiple`, but stay within `shape`."""
    rows, columns = (
        slice(
            max((span.start - margin) // multiple * multiple, 0),
            min(-(-(span.stop + margin) // multiple) * multiple, side),
        )
        for span, side in zip(window, shape, strict=True)
    )
    return rows, columns


def within(window: Window, outer: Window) -> Window:
    """Return where a window lies in the array that holds `outer`."""
    rows, columns = (
        slice(span.start - origin.start, span.stop - origin.start)
        for span, origin in zip(window, outer, strict=True)
    )
    return rows, columns


def shape_of(window: Window) -> tuple[int, int]:
    """Return a window's height and width."""
    return window[0].stop - window[0].start, window[1].stop - window[1].start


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
