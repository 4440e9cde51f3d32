"""Letting one stage of a job run on another core."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")


@contextmanager
def ahead(items: Iterable[T]) -> Iterator[Iterator[T]]:
    """The same items, each made in a thread while the one before it is being used. None may be None.

    Once the block is left, nothing is being made any more.
    """
    source = iter(items)

    def made() -> Iterator[T]:
        coming = thread.submit(next, source, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, source, None)
            yield item

    with ThreadPoolExecutor(1) as thread:
        yield made()
