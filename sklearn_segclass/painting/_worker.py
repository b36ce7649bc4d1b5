"""Work that is done off the drawing thread, and how it is heard of."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from sklearn_segclass.labeling import FitCancelled

Post = Callable[[Callable[[], Any]], None]  # has the drawing thread make a call


class Stopped(BaseException):
    """Ends a job. It is no `Exception`, which would be taken for one image's fault."""


class Listener:
    """Is told what to show, always on the drawing thread. This one shows nothing."""

    def page_changed(self) -> None:
        """Hear that another image is open, or none."""

    def brushes_changed(self) -> None:
        """Hear that the classes are others."""

    def marks_changed(self) -> None:
        """Hear of a stroke or an undo, which lasts until `Session.end_stroke`."""

    def answered(self) -> None:
        """Hear that the visible part of the result has changed."""

    def advise(self, text: str) -> None:
        """Hear what the user might do next, or is waiting for."""

    def report(self, text: str) -> None:
        """Hear how saving, applying or learning goes."""

    def progress(self, done: int, total: int) -> None:
        """Hear how far that is."""

    def busy_changed(self) -> None:
        """Hear that it has begun or ended."""

    def fail(self, text: str) -> None:
        """Hear what went wrong; an empty text means that it no longer matters."""


class Run:
    """What a job has of the window: it can speak to it, and be stopped by it."""

    def __init__(self, listener: Listener, post: Post) -> None:
        self.listener, self._post = listener, post
        self._stop = threading.Event()

    def stop(self) -> None:
        """Ask the job to end."""
        self._stop.set()

    def should_stop(self) -> bool:
        """Tell whether the job is no longer wanted."""
        return self._stop.is_set()

    def check(self) -> None:
        """End the job here, if it is no longer wanted."""
        if self.should_stop():
            raise Stopped

    def call(self, function: Callable[..., Any], *arguments: Any) -> None:
        """Have the drawing thread make a call, unless the job is stopped by then."""

        def call_if_wanted() -> None:
            if not self.should_stop():
                function(*arguments)

        self._post(call_if_wanted)


class Worker:
    """Does jobs one after the other, in a thread of its own."""

    def __init__(self, listener: Listener, post: Post) -> None:
        self._listener, self._post = listener, post
        self._thread = ThreadPoolExecutor(1)
        self._run = Run(listener, post)
        self._last: Future[None] = self._thread.submit(lambda: None)

    @property
    def is_idle(self) -> bool:
        """Whether all jobs have ended."""
        return self._last.done()

    def add(
        self, job: Callable[[Run], None], then: Callable[[], None] = lambda: None
    ) -> None:
        """Queue a job. However it ends, the drawing thread calls `then` afterwards."""
        self._last = self._thread.submit(self._do, job, self._run, then)

    def add_in_place(self, job: Callable[[Run], None]) -> None:
        """Queue a job in place of the last one, if that has not begun."""
        self._last.cancel()
        self.add(job)

    def stop(self) -> None:
        """Ask all jobs so far to end, without waiting for that."""
        self._run.stop()
        self._run = Run(self._listener, self._post)

    def close(self) -> None:
        """Stop the jobs, and wait for the thread to end."""
        self.stop()
        self._thread.shutdown()

    def _do(
        self, job: Callable[[Run], None], run: Run, then: Callable[[], None]
    ) -> None:
        try:
            run.check()
            job(run)
        except (Stopped, FitCancelled):
            pass
        except Exception as error:
            run.call(self._listener.fail, message_of(error))
        self._post(then)


def message_of(error: BaseException) -> str:
    """Return what the user is told of an error."""
    is_told = isinstance(error, ValueError | OSError | ImportError)
    return str(error) if is_told else f"{type(error).__name__}: {error}"
