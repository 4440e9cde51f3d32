"""Running and retrying background work. Jobs are listed in the database, so any service can start or resume one."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from typing import NoReturn, TypeAlias

from cubemill.core.errors import Code, Failure, is_transient
from cubemill.core.limits import Limiter
from cubemill.store.db import locks
from cubemill.store.db.connection import Connection
from cubemill.store.db.notifications import SLOW_POLL_SECONDS, Wakeup, wait_at_most
from cubemill.store.db.pool import Database

POLL_SECONDS = 0.25  # for what sends no notification, such as the end of a dead process's claim
MAX_BACK_OFF_SECONDS = 10
MAX_ATTEMPTS = 5  # that end in a permanent error

# One round of a loop. It returns the seconds until more work is due, or None if it knows of none.
Step: TypeAlias = Callable[[], Awaitable[float | None]]
# Waits until the job with this id may run, and holds its place meanwhile.
Slot: TypeAlias = Callable[[int], AbstractAsyncContextManager[None]]
# Claims the job with this id. It gives the connection that holds the claim, or None if another has it.
Claim: TypeAlias = Callable[[int], AbstractAsyncContextManager[Connection | None]]

log = logging.getLogger(__name__)


async def retry(what: str, attempt: Callable[[], Awaitable[object]]) -> Exception | None:
    """Calls `attempt` until it succeeds, backing off after each error. Returns the last error if it gave up.

    A transient error is retried for as long as it lasts, and so is a denied file permission, which an operator can
    grant while the service runs. Any other error is probably a bug, and gets `MAX_ATTEMPTS`.
    """
    delay = POLL_SECONDS
    permanent_errors = 0
    while True:
        try:
            await attempt()
            return None
        except Exception as error:
            if not is_transient(error) and not isinstance(error, PermissionError):
                permanent_errors += 1
            if permanent_errors == MAX_ATTEMPTS:
                log.error("%s failed %d times and was given up: %s", what, MAX_ATTEMPTS, error, exc_info=True)
                return error
            log.warning("%s failed and will be tried again: %s", what, error, exc_info=not is_transient(error))
        await asyncio.sleep(delay)
        delay = min(delay * 2, MAX_BACK_OFF_SECONDS)


async def every(seconds: float, what: str, step: Callable[[], Awaitable[None]]) -> NoReturn:
    """Runs `step` again and again, `seconds` apart."""
    while True:
        await _run_step(what, step)
        await asyncio.sleep(seconds)


async def repeat(what: str, wakeup: Wakeup, step: Step) -> NoReturn:
    """Runs `step` at each notification or slow poll, and when it says that more will be due."""
    while True:
        notified = wakeup.upcoming
        due_in = await _run_step(what, step)
        if due_in is None:
            due_in = SLOW_POLL_SECONDS
        elif due_in <= 0:  # it is in another process's hands, which may die without a word
            due_in = POLL_SECONDS
        await wait_at_most(min(due_in, SLOW_POLL_SECONDS), notified)


async def _run_step(what: str, step: Step) -> float | None:
    """Runs one round of a loop. After a round that was given up, the loop pauses so as not to flood the log."""
    due_in: float | None = 0

    async def attempt() -> None:
        nonlocal due_in
        due_in = await step()

    error = await retry(what, attempt)
    if error is not None:
        await asyncio.sleep(MAX_BACK_OFF_SECONDS)
    return due_in


def at_most(count: int) -> Slot:
    """Lets so many jobs run at once, in the order that they come."""
    limiter = Limiter("jobs", shared=count, waiting=None)
    return lambda job: limiter.slot("")


async def run_queue(
    database: Database,
    wakeup: Wakeup,
    lock: locks.Lock,
    find: Callable[[Connection], Awaitable[Sequence[int]]],
    do: Callable[[Connection, int], Awaitable[None]],
    slot: Slot,
    drain_seconds: float = 0,
    *,
    fail: Callable[[Connection, int, Failure], Awaitable[None]] | None = None,
    claim: Claim | None = None,
) -> NoReturn:
    """Calls `do` for each job id that `find` lists, under a claim on it. `do` may find the job done already.

    While it lists any, it is also polled: a job may be waiting for a claim, whose end sends no notification.

    Each job has a connection of its own, which holds its claim, unless `claim` arranges otherwise.

    A job that `retry` gives up is passed to `fail`, and is parked: this process does not try it again
    until `find` has stopped listing it, or the service restarts.

    Once cancelled, the queue starts no more jobs, and gives those that are running `drain_seconds` to finish.
    """
    kind = lock.name.capitalize()
    active: set[int] = set()
    running: dict[int, asyncio.Event] = {}  # those of `active` that have a slot; the event marks its release
    parked: set[int] = set()
    draining = False

    @asynccontextmanager
    async def claim_alone(job: int) -> AsyncIterator[Connection | None]:
        async with database.connection() as connection, locks.claim(connection, lock, job) as claimed:
            yield connection if claimed else None

    async def under_claim(job: int, action: Callable[..., Awaitable[None]], *arguments: object) -> None:
        async with slot(job):
            if draining:
                return
            running[job] = asyncio.Event()
            try:
                async with (claim or claim_alone)(job) as connection:
                    if connection is not None:
                        await action(connection, job, *arguments)
            finally:
                running.pop(job).set()

    async def run_job(job: int) -> None:
        notified = wakeup.upcoming
        count_before = wakeup.count
        error = await retry(f"{kind} {job}", lambda: under_claim(job, do))
        if error is not None:
            parked.add(job)
            if fail is not None:
                failure = Failure(Code.INTERNAL, f"{kind} {job} failed ({type(error).__name__}); see the service's log")
                await retry(f"Recording that {kind} {job} failed", lambda: under_claim(job, fail, failure))
        active.remove(job)
        # A search since then passed over this job, which may have more to do now. A delayed one would come late.
        if notified.is_set() or wakeup.count > count_before:
            await _run_step(f"{kind} search", start_jobs)

    async def start_jobs() -> float | None:
        async with database.connection() as connection:
            jobs = await find(connection)
        parked.intersection_update(jobs)
        unfinished = [job for job in jobs if job not in parked]
        if draining or not unfinished:
            return None
        for job in unfinished:
            if job not in active:
                active.add(job)
                tasks.create_task(run_job(job))
        return POLL_SECONDS

    async with asyncio.TaskGroup() as tasks:
        try:
            await repeat(f"{kind} search", wakeup, start_jobs)
        finally:
            draining = True
            with suppress(TimeoutError):
                async with asyncio.timeout(drain_seconds):
                    for has_ended in list(running.values()):
                        await has_ended.wait()
    raise AssertionError("repeat never returns")
