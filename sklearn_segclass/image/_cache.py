"""Results that are kept in memory, so that work is done once."""

import os
import threading
import uuid
import weakref
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, NamedTuple, Self, TypeVar

from sklearn_segclass._core.validation import check_count
from sklearn_segclass.image._fingerprint import fingerprint
from sklearn_segclass.image._footprint import Block, footprint

_Value = TypeVar("_Value")


class _Entry(NamedTuple):
    value: Any
    blocks: list[Block]
    n_bytes: int


class Cache:
    """Keeps what steps have worked out, so that a search does not repeat it.

    Give one to a factory, or to each step, as ``cache``. The answers are the same as
    without it. A result is found again by the content of its image and by the
    parameters that bear on it, so a file that was replaced, or an array that was
    changed in place, is worked on afresh.

    Clones of a step share its cache, and so do threads. Each worker process has its
    own. What it holds is never pickled, and :func:`save_model` leaves it out.

    Nothing is kept of a step whose `random_state` is not a whole number. A function
    that you give to a step must depend only on its arguments, and on the numbers,
    texts, paths and arrays that it or other functions of its module name.

    Parameters
    ----------
    max_bytes : int, default=2**30
        When it holds more, it drops results that have long been unused, and large ones
        sooner than small ones [1]_.

    Attributes
    ----------
    n_bytes : int
        The memory that it holds now.
    hits, misses : int
        How often it had a result, and how often one had to be worked out.

    References
    ----------
    .. [1] P. Cao and S. Irani, "Cost-aware WWW proxy caching algorithms", USENIX
       Symposium on Internet Technologies and Systems, 1997.

    Examples
    --------
    >>> from skimage.data import coffee
    >>> from sklearn_segclass import Cache, make_region_segmenter
    >>> cache = Cache()
    >>> segmenter = make_region_segmenter(cache=cache)
    >>> fine = segmenter.set_params(merge__n_regions=50).predict([coffee()])
    >>> coarse = segmenter.set_params(merge__n_regions=5).predict([coffee()])
    >>> cache.hits > 0  # the same tree was cut again
    True
    """

    def __init__(self, max_bytes: int = 2**30) -> None:
        check_count(max_bytes, "max_bytes", least=0)
        self.max_bytes = max_bytes
        self.n_bytes = self.hits = self.misses = 0
        self._entries: dict[bytes, _Entry] = {}
        # A search goes round its folds, so if only age counted, each result would go
        # just before its turn. Instead the least worth goes, and sets the floor.
        self._worths: dict[bytes, float] = {}
        self._floor = 0.0
        self._n_holders: Counter[Block] = Counter()
        self._in_progress: dict[bytes, Future[None]] = {}
        self._lock = threading.Lock()
        self._register(uuid.uuid4().hex)

    def __repr__(self) -> str:
        return f"Cache(max_bytes={self.max_bytes})"

    def __sklearn_clone__(self) -> Self:
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _in_this_process, (self._name, self.max_bytes)

    def fingerprinted(self) -> None:
        """Return nothing, as a cache bears on no result."""

    def clear(self) -> None:
        """Drop all results."""
        with self._lock:
            for key in list(self._entries):
                self._drop(key)

    def remember(self, compute: Callable[[], _Value], *inputs: Any) -> _Value:
        """Return ``compute()``, or what it gave before for equal `inputs`.

        This is for steps of your own. The result is shared, so do not change it.

        Parameters
        ----------
        compute : callable
            Takes no arguments.
        *inputs
            A name for the work, and all that its result depends on: plain values,
            arrays, paths, records and estimators. If one cannot be compared by its
            content, as a Dask array cannot, nothing is kept.

        Returns
        -------
        object
        """
        key = fingerprint(*inputs)
        if key is None:
            return compute()
        entry = self._find_or_claim(key)
        if entry is not None:
            return entry.value
        try:
            value = compute()
            self._store(key, value)
        finally:
            with self._lock:
                self._in_progress.pop(key).set_result(None)
        return value

    def _find_or_claim(self, key: bytes) -> _Entry | None:
        """Wait if another thread is at this work. None makes it the caller's."""
        while True:
            with self._lock:
                if key in self._entries:
                    self.hits += 1
                    self._renew(key)
                    return self._entries[key]
                if key not in self._in_progress:
                    self.misses += 1
                    self._in_progress[key] = Future()
                    return None
                other = self._in_progress[key]
            wait([other])

    def _store(self, key: bytes, value: Any) -> None:
        blocks = footprint(value)
        entry = _Entry(value, blocks, sum(block.n_bytes for block in blocks))
        if entry.n_bytes > self.max_bytes:
            return
        with self._lock:
            self._entries[key] = entry
            for block in entry.blocks:
                if not self._n_holders[block]:
                    self.n_bytes += block.n_bytes
                self._n_holders[block] += 1
            while self.n_bytes > self.max_bytes:
                least = min(self._worths, key=self._worths.__getitem__)
                self._floor = self._worths[least]
                self._drop(least)
            self._renew(key)

    def _renew(self, key: bytes) -> None:
        self._worths.pop(key, None)  # of equal worths, the oldest comes first
        self._worths[key] = self._floor + 1 / (1 + self._entries[key].n_bytes)

    def _drop(self, key: bytes) -> None:
        entry = self._entries.pop(key)
        del self._worths[key]
        for block in entry.blocks:
            self._n_holders[block] -= 1
            if not self._n_holders[block]:
                self.n_bytes -= block.n_bytes
                del self._n_holders[block]

    def _register(self, name: str) -> None:
        self._name = name
        _CACHES[os.getpid(), name] = self


def remembered(
    cache: Cache | None, compute: Callable[[], _Value], *inputs: Any
) -> _Value:
    """Do what :meth:`.Cache.remember` does, or just compute if there is no cache."""
    return compute() if cache is None else cache.remember(compute, *inputs)


_CACHES: weakref.WeakValueDictionary[tuple[int, str], Cache]
_CACHES = weakref.WeakValueDictionary()
# A worker lets go of each task's estimator, and its cache must last until the next.
_LATEST_UNPICKLED: deque[Cache] = deque(maxlen=1)


def _in_this_process(name: str, max_bytes: int) -> Cache:
    cache = _CACHES.get((os.getpid(), name))
    if cache is None:
        cache = Cache(max_bytes)
        cache._register(name)
        _LATEST_UNPICKLED.append(cache)
    return cache
