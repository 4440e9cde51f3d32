"""Running a service as several processes, and stopping each on a signal."""

import asyncio
import logging
import multiprocessing
import signal
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

_RESTART_SECONDS = 1

log = logging.getLogger(__name__)


def stop_event() -> asyncio.Event:
    """An event that is set when a signal asks this process to stop, or when the process that started it has died."""
    stopping = asyncio.Event()
    loop = asyncio.get_running_loop()
    signals = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # under nohup it is ignored, and stays so
        signals.append(signal.SIGHUP)
    for number in signals:
        loop.add_signal_handler(number, stopping.set)
    parent = multiprocessing.parent_process()
    if parent:
        _set_on_exit(parent.sentinel, stopping)
    return stopping


@asynccontextmanager
async def child_processes(count: int, target: Callable[[], None]) -> AsyncIterator[None]:
    """Keeps `count` new processes calling `target`, which is pickled. At the end it waits for them to stop."""
    children = [asyncio.create_task(_keep_running(target)) for _ in range(count)]
    try:
        yield
    finally:
        for child in children:
            child.cancel()
        await asyncio.gather(*children, return_exceptions=True)


async def _keep_running(target: Callable[[], None]) -> None:
    while True:
        try:
            exit_code = await _run(target)
        except OSError as error:
            log.warning("A process of the service could not be started: %s", error)
        else:
            if exit_code:
                log.warning("A process of the service ended with status %d, and will be replaced", exit_code)
        await asyncio.sleep(_RESTART_SECONDS)


async def _run(target: Callable[[], None]) -> int | None:
    """Runs a process to its end. If this is cancelled, it asks the process to stop, and waits for that."""
    process = multiprocessing.get_context("spawn").Process(target=target)
    process.start()
    has_exited = asyncio.Event()
    _set_on_exit(process.sentinel, has_exited)
    try:
        await has_exited.wait()
    finally:
        process.terminate()
        await has_exited.wait()
        await asyncio.to_thread(process.join)
    return process.exitcode


def _set_on_exit(sentinel: int, event: asyncio.Event) -> None:
    loop = asyncio.get_running_loop()

    def on_exit() -> None:
        loop.remove_reader(sentinel)
        event.set()

    loop.add_reader(sentinel, on_exit)
