"""Running parts of a job in other threads."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager
from contextvars import copy_context
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_MAX_THREADS = 4
_MIN_BYTES_FOR_A_THREAD = 8 << 10  # less JSON than this is handled faster than it can be handed to a thread


async def in_thread_if_large(size: int, work: Callable[[], T], threads: Executor | None = None) -> T:
    """Calls `work`, which handles `size` bytes, in a thread if it would otherwise hold up the event loop.

    The thread is one of `threads`, or else of the event loop's own.
    """
    if size < _MIN_BYTES_FOR_A_THREAD:
        return work()
    return await asyncio.get_running_loop().run_in_executor(threads, copy_context().run, work)


@contextmanager
def prefetch(items: Iterable[T]) -> Iterator[Iterator[T]]:
    """Iterates over `items`, producing each in a thread while the one before it is in use. No item may be None.

    Leaving the block waits for the thread to stop.
    """
    source = iter(items)

    def prefetched() -> Iterator[T]:
        item = next(source, None)  # not in the thread, where Polars would compile its patterns again
        while item is not None:
            upcoming = thread.submit(next, source, None)
            yield item
            item = upcoming.result()

    with ThreadPoolExecutor(1) as thread:
        yield prefetched()


@asynccontextmanager
async def in_background(items: Iterable[T]) -> AsyncIterator[AsyncIterator[T]]:
    """Like `prefetch`, for a coroutine. Leaving the block waits for the thread, without holding up the event loop."""
    source = iter(items)
    loop = asyncio.get_running_loop()
    thread = ThreadPoolExecutor(1)
    upcoming = loop.run_in_executor(thread, next, source, None)

    async def prefetched() -> AsyncIterator[T]:
        nonlocal upcoming
        while True:
            item = await asyncio.shield(upcoming)
            if item is None:
                return
            upcoming = loop.run_in_executor(thread, next, source, None)
            yield item

    try:
        yield prefetched()
    finally:
        thread.shutdown(wait=False)
        await asyncio.gather(upcoming, return_exceptions=True)


def parallel_map(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Like `map`, but in several threads. It is faster only for work that releases the GIL."""
    with ThreadPoolExecutor(min(_MAX_THREADS, os.cpu_count() or 1)) as threads:
        return iter(list(threads.map(work, items)))
