"""Letting parts of a job run on other cores."""

import asyncio
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_MOST_THREADS = 4
_QUICKER_THAN_A_THREAD = 8 << 10  # bytes of JSON


async def in_thread_if_large(size: int, work: Callable[[], T]) -> T:
    """Works on `size` bytes in a thread, unless handing them over would hold up the loop for longer."""
    return work() if size < _QUICKER_THAN_A_THREAD else await asyncio.to_thread(work)


@contextmanager
def prefetch(items: Iterable[T]) -> Iterator[Iterator[T]]:
    """The same items, each made in a thread while the one before it is being used. None may be None.

    Once the block is left, nothing is being made any more.
    """
    source = iter(items)

    def made() -> Iterator[T]:
        item = next(source, None)  # here, as Polars would compile its patterns anew in a new thread
        while item is not None:
            coming = thread.submit(next, source, None)
            yield item
            item = coming.result()

    with ThreadPoolExecutor(1) as thread:
        yield made()


def parallel_map(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Like `map`, for work that is mostly done outside Python."""
    with ThreadPoolExecutor(min(_MOST_THREADS, os.cpu_count() or 1)) as threads:
        return iter(list(threads.map(work, items)))
