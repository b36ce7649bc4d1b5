"""Timing our call and a peer's in turns, with peak memory and quality. Needs Linux."""

import ctypes
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

SECONDS_PER_CASE, MOST_ROUNDS, LONGEST_COMPILATION = 0.7, 40, 15
COLUMNS = "call,input,ms,peer,peer ms,ratio,MB,peer MB,quality"


class Case(NamedTuple):
    """Two calls that do one job. `score` turns the result of either into a number."""

    name: str
    size: str
    ours: Callable[[], Any]
    peer_name: str
    peer: Callable[[], Any]
    measure: str = ""
    score: Callable[[Any], float] | None = None
    n_items: int = 1  # times are given for one


class Run(NamedTuple):
    seconds: float
    megabytes: float
    result: Any


class Child(NamedTuple):
    """The result of a call that ran another process."""

    megabytes: float


def seconds(call: Callable[[], Any]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def peak_megabytes(process: int | str = "self") -> float:
    """Return a process's peak resident memory so far; 0 once it has ended."""
    status = Path(f"/proc/{process}/status").read_text()
    return max(map(int, re.findall(r"VmHWM:\s*(\d+)", status)), default=0) / 1024


def observed(call: Callable[[], Any]) -> Run:
    """Run once, and see how far resident memory rises."""
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before, start = peak_megabytes(), time.perf_counter()
    result = call()
    elapsed, rise = time.perf_counter() - start, peak_megabytes() - before
    return Run(elapsed, result.megabytes if isinstance(result, Child) else rise, result)


def compare(case: Case) -> list[str]:
    """Return the case's row of `COLUMNS`. Times are medians; a slow call runs once."""
    calls = case.ours, case.peer
    ours = observed(case.ours)
    if ours.seconds < LONGEST_COMPILATION:  # or else that hardly counts
        ours = observed(case.ours)
    runs = ours, (peer := observed(case.peer))
    rounds = min(int(SECONDS_PER_CASE / (ours.seconds + peer.seconds)) + 3, MOST_ROUNDS)
    times = [[run.seconds] for run in runs]
    for _ in range(rounds):
        for call, own in zip(calls, times, strict=True):
            if own[0] < 3 * SECONDS_PER_CASE:
                own.append(seconds(call))
    mine, theirs = (1000 * np.median(own) / case.n_items for own in times)
    quality = ""
    if case.score:
        quality = f"{case.measure} " + " / ".join(
            digits(case.score(run.result)) for run in runs
        )
    return [
        *(case.name, case.size, digits(mine), case.peer_name, digits(theirs)),
        *(
            f"{digits(theirs / mine, 2)}×",
            f"{ours.megabytes:.0f}",
            f"{peer.megabytes:.0f}",
            quality,
        ),
    ]


def digits(value: float, n: int = 3) -> str:
    return np.format_float_positional(value, n, fractional=False, trim="-")
