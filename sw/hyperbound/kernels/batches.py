"""Long work on rows, a batch at a time: on every core, with a bar, and until Ctrl-C."""

import sys
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, closing, nullcontext
from typing import Any, TypeVar

from . import dispatch

Result = TypeVar("Result")

_SHARED_SECONDS = 0.05  # less work does not repay starting threads
_QUIET_SECONDS = 0.5  # a job that ends sooner shows no bar
_BATCHES_PER_THREAD = 4  # so that the threads end at about the same time


class _AbandonedError(Exception):
    """Ends a thread's batch once nobody waits for it."""


def stop_if_abandoned() -> None:
    """A batch that can take long calls this now and then, so that Ctrl-C need not wait for it."""
    abandoned = getattr(dispatch.this_thread, "abandoned", None)
    if abandoned is not None and abandoned.is_set():
        raise _AbandonedError


def in_batches(
    work: Callable[[slice], Result], rows: int, least: int, most: int, progress: str | None = None
) -> list[Result]:
    """`work` of each slice of the rows, in order; of one empty slice if there are none.

    Args:
        work: its answer for a row must not depend on the other rows, since the slices vary.
        rows: how many there are.
        least: so many rows are not worth splitting.
        most: the most rows in a slice.
        progress: the title of a bar on stderr, if one is wanted.
    """
    results, bar, began = [], None, time.perf_counter()
    try:
        with closing(_finished(work, rows, least, most)) as batches:
            for done, result in batches:
                results.append(result)
                if bar is not None:
                    bar.update(done - bar.n)
                elif progress and done < rows and time.perf_counter() - began > _QUIET_SECONDS:
                    bar = _bar(progress, done, rows)
    finally:
        if bar is not None:
            bar.close()
    return results


def _finished(
    work: Callable[[slice], Result], rows: int, least: int, most: int
) -> Generator[tuple[int, Result], None, None]:
    """The rows done so far, and the latest batch's result."""
    threads, done = dispatch.free_threads(), 0
    even = -(-rows // (threads * _BATCHES_PER_THREAD))
    size = most if threads == 1 else min(most, max(even, least))
    # The first batch runs alone: it loads and fills what the others share, and shows their cost.
    while True:
        start, done, began = done, min(done + size, rows), time.perf_counter()
        result = work(slice(start, done))
        spent = time.perf_counter() - began
        yield done, result
        if done == rows:
            return
        if threads > 1 and spent * (rows - done) > _SHARED_SECONDS * (done - start):
            break
        size = most
    size = min(size, -(-(rows - done) // threads))
    parts = [slice(start, min(start + size, rows)) for start in range(done, rows, size)]
    yield from _shared(work, parts, threads)


def _shared(
    work: Callable[[slice], Result], parts: list[slice], threads: int
) -> Iterator[tuple[int, Result]]:
    from concurrent.futures import ThreadPoolExecutor

    abandoned = threading.Event()
    pool = ThreadPoolExecutor(
        threads, initializer=setattr, initargs=(dispatch.this_thread, "abandoned", abandoned)
    )
    with _one_blas_thread():
        try:
            for part, result in zip(parts, pool.map(work, parts), strict=True):
                yield part.stop, result
        finally:
            abandoned.set()
            pool.shutdown(cancel_futures=True)


def _one_blas_thread() -> AbstractContextManager[Any]:
    """Each of our threads calls BLAS, whose own threads would only fight them for the cores."""
    if not dispatch.installed("threadpoolctl"):
        return nullcontext()
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1, user_api="blas")


def _bar(title: str, done: int, rows: int) -> Any:
    if not dispatch.installed("tqdm"):
        return None
    from tqdm import tqdm

    return tqdm(desc=title, total=rows, initial=done, unit="row", leave=False, file=sys.stderr)
