"""When a tuned kernel is worth loading, and how many threads it gets."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

# Loading numba takes about half a second. A program that has called the library for this long is
# likely to go on, so it loads early. A command runs once, and waits until loading repays itself.
_LIBRARY_PATIENCE = 0.02
_COMMAND_PATIENCE = 0.6
NOTHING = 1 << 62  # the least of no values
_BRIEF = 2e-4  # calls shorter than this never cause a load, so a model's rows never stall

_patience = _LIBRARY_PATIENCE
_plain_seconds = 0.0
_forced: bool | None = None
this_thread = threading.local()  # a thread of `in_batches` has an event here, `abandoned`


def run_once() -> None:
    """Say that this process does one job and exits."""
    global _patience
    _patience = _COMMAND_PATIENCE


@contextmanager
def forced(use_tuned: bool) -> Iterator[None]:
    """Take the tuned forms, or the plain ones, whatever the size of the work."""
    global _forced
    earlier, _forced = _forced, use_tuned
    try:
        yield
    finally:
        _forced = earlier


@cache
def installed(library: str) -> bool:
    # A build folder's runtime has no compiled loops, even where numba is installed.
    needed = [library, f"{__package__}.compiler"] if library == "numba" else [library]
    return all(map(find_spec, needed))


def usable(library: str) -> bool:
    """Whether a kernel may use this library. A board has none."""
    return _forced is not False and installed(library)


def tuned(seconds: float, brief: float = _BRIEF) -> bool:
    """Whether to use numba for work that takes about this long without it."""
    global _plain_seconds
    if seconds > brief:
        _plain_seconds += seconds
    return (_forced or _plain_seconds > _patience) and usable("numba")


@cache
def loops(name: str) -> Any:
    """The module `<name>_jit`. It loads numba, so ask only after `tuned`."""
    return import_module(f".{name}_jit", __package__)


def read_only(array: np.ndarray) -> np.ndarray:
    """A contiguous view that cannot be written, so that numba compiles one form for all callers."""
    view = np.ascontiguousarray(array).view()
    view.setflags(write=False)
    return view


def expect(seconds: float) -> None:
    """Say that this much work is coming in pieces, so that numba loads before them or not at all,
    rather than near their end."""
    if _plain_seconds + seconds > _patience:
        tuned(seconds)


@cache
def cpu_has(feature: str) -> bool:
    """Whether numba compiles for a feature, by LLVM's name for it. Ask only after `tuned`."""
    from numba.core import codegen, config

    asked = getattr(config, "CPU_FEATURES", None)  # NUMBA_CPU_FEATURES
    return f"+{feature}" in (codegen.get_host_cpu_features() if asked is None else asked).split(",")


@cache
def threads() -> int:
    """OMP_NUM_THREADS, which BLAS and torch obey too, or else the cores this process may use."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    if asked.isdigit():
        return max(int(asked), 1)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def free_threads() -> int:
    """`threads`, or 1 where the caller is already one of that many."""
    return 1 if hasattr(this_thread, "abandoned") else threads()


@cache
def _pool(process: int) -> Any:
    """One pool for each process, since a forked child inherits no threads."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(threads() - 1)


def in_threads(work: Callable[[int, int], object], rows: int, least: int = 1) -> None:
    """Call `work(start, stop)` on ranges that cover the rows, each of at least `least` rows.

    `work` must release the GIL to gain from this, and must not call `in_threads` itself.
    """
    parts = rows // max(least, 1)
    if parts > 1:
        parts = min(free_threads(), parts)
    if parts < 2:
        work(0, rows)
        return
    ends = [rows * part // parts for part in range(parts + 1)]
    others = [_pool(os.getpid()).submit(work, *ends[part : part + 2]) for part in range(1, parts)]
    work(ends[0], ends[1])
    for other in others:
        other.result()
