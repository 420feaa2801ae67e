"""Timing a call or a command, and a Markdown table of the results."""

import math
import multiprocessing
import os
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

_SECONDS = 0.25  # a call is repeated for about this long, and its best time is taken
_TURNS, _TURN_SECONDS = 4, 0.015
# A child starts with its parent's peak memory, so a small process stands between.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@dataclass(frozen=True)
class Timing:
    seconds: float
    result: Any = None
    peak: float | None = None  # bytes


def time_call(call: Callable[[], Any], *, traced: bool = False) -> Timing:
    """The best time after a first call. With `traced`, also the most that one call allocates."""
    peak = None
    result = call()
    if traced:
        tracemalloc.start()
        call()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    times: list[float] = []
    while sum(times) < _SECONDS or (len(times) < 3 and sum(times) < 4 * _SECONDS):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return Timing(min(times), result, peak)


def time_both(*calls: Callable[[], Any]) -> list[Timing]:
    """Each call's best time. They take turns, and on one thread only their own time on the
    processor counts, so that a busy machine slows them alike."""
    clock = time.process_time if os.environ.get("OMP_NUM_THREADS") == "1" else time.perf_counter
    found = [Timing(math.inf) for _ in calls]
    for turn in range(_TURNS):
        for index, call in enumerate(calls):
            if turn > 1 and found[index].seconds > _SECONDS:
                continue
            end = clock() + _TURN_SECONDS
            while (start := clock()) < end:
                result = call()
                seconds = clock() - start
                if seconds < found[index].seconds:
                    found[index] = Timing(seconds, result)
    return found


def in_a_copy(call: Callable[[], Any]) -> Any:
    """The call's result in a fork of this process, which stays as it was."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    copy = context.Process(target=lambda: sender.send(call()))
    copy.start()
    sender.close()
    result = receiver.recv()
    copy.join()
    return result


def time_command(*words: object) -> Timing:
    """`hyperbound` with these arguments in a new process: the better of two runs."""
    command = [sys.executable, "-c", _MEASURE, sys.executable, "-m", "hyperbound_cli"]
    runs = []
    for _ in range(2):
        done = subprocess.run([*command, *map(str, words)], capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(done.stderr)
        runs.append(tuple(map(float, done.stdout.split())))
    seconds, peak = min(runs)
    return Timing(seconds, None, peak * (1 if sys.platform == "darwin" else 1024))


def duration(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def megabytes(timing: Timing) -> str:
    return f"{(timing.peak or 0) / 1e6:,.0f} MB"


def heading(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    row(columns)
    row(["---"] * len(columns))


def row(cells: Sequence[object]) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
