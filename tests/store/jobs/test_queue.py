"""A transient error is retried until it clears; a bug gets a few attempts, and stops no other work."""

import asyncio
import errno
from collections import Counter
from contextlib import asynccontextmanager

import pytest

from cubemill.core.errors import Code, Failure, Unavailable
from cubemill.store.db.locks import Lock
from cubemill.store.db.notifications import Wakeup
from cubemill.store.jobs import queue
from cubemill.store.jobs.queue import MAX_ATTEMPTS, at_most, every, repeat, retry, run_queue


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(queue, "POLL_SECONDS", 0.001)
    monkeypatch.setattr(queue, "SLOW_POLL_SECONDS", 0.001)
    monkeypatch.setattr(queue, "MAX_BACK_OFF_SECONDS", 0.004)


@asynccontextmanager
async def running(loop):
    task = asyncio.create_task(loop)
    try:
        yield
        assert not task.done()
    finally:
        task.cancel()
        await asyncio.wait([task])


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.001)


class Flaky:
    """A step that raises `error` the first `times` that it is called."""

    def __init__(self, error, times):
        self.error, self.times, self.calls = error, times, 0

    async def __call__(self):
        self.calls += 1
        if self.calls <= self.times:
            raise self.error


class Jobs:
    """A queue's jobs. Those in `broken` meet a bug."""

    def __init__(self, waiting, broken):
        self.waiting, self.broken = waiting, broken
        self.attempts, self.searches = Counter(), 0

    async def find(self, connection):
        self.searches += 1
        return sorted(self.waiting)

    async def do(self, connection, job):
        if job in self.waiting:
            self.attempts[job] += 1
            if job in self.broken:
                raise KeyError("a private cell")
            self.waiting.remove(job)

    async def after_more_searches(self):
        wanted = self.searches + 20
        await until(lambda: self.searches >= wanted)


@pytest.mark.parametrize("error", [Unavailable("away"), OSError(errno.ENOSPC, "full"), OSError(errno.EACCES, "no")])
async def test_an_error_that_can_clear_is_retried_until_it_does(error):
    step = Flaky(error, times=3 * MAX_ATTEMPTS)
    assert await retry("A step", step) is None
    assert step.calls == 3 * MAX_ATTEMPTS + 1


async def test_a_bug_is_logged_and_given_up(caplog):
    step = Flaky(KeyError(), times=100)
    assert await retry("A step", step) is step.error
    assert step.calls == MAX_ATTEMPTS
    assert [record.levelname for record in caplog.records] == ["WARNING"] * (MAX_ATTEMPTS - 1) + ["ERROR"]
    assert all(record.exc_info for record in caplog.records)


@pytest.mark.parametrize("loop", [lambda step: every(0, "A step", step), lambda step: repeat("A step", Wakeup(), step)])
async def test_a_loop_goes_on_after_a_round_is_given_up(loop, caplog):
    step = Flaky(KeyError(), times=MAX_ATTEMPTS)
    async with running(loop(step)):
        await until(lambda: step.calls > MAX_ATTEMPTS + 1)
    assert caplog.text.count("was given up") == 1


async def test_a_job_with_a_bug_is_parked_while_others_run(database, caplog):
    jobs = Jobs(waiting={1, 2}, broken={1})
    async with running(run_queue(database, Wakeup(), Lock.RUN, jobs.find, jobs.do, at_most(1))):
        await until(lambda: "was given up" in caplog.text)
        jobs.waiting.add(3)
        await until(lambda: jobs.waiting == {1})
        await jobs.after_more_searches()
        assert jobs.attempts == {1: MAX_ATTEMPTS, 2: 1, 3: 1}

        jobs.waiting.clear()  # someone else has finished it, so the next job with its id is a new one
        jobs.broken.clear()
        await jobs.after_more_searches()
        jobs.waiting.add(1)
        await until(lambda: not jobs.waiting)


async def test_a_job_with_a_bug_is_failed_without_the_text_of_the_error(database):
    jobs, failures = Jobs(waiting={1}, broken={1}), []

    async def fail(connection, job, failure):
        failures.append((job, failure))

    async with running(run_queue(database, Wakeup(), Lock.RUN, jobs.find, jobs.do, at_most(1), fail=fail)):
        await until(lambda: failures)
        await jobs.after_more_searches()
    assert failures == [(1, Failure(Code.INTERNAL, "Run 1 failed (KeyError); see the service's log"))]


async def test_a_notification_that_comes_while_its_job_runs_is_not_lost(database, monkeypatch):
    monkeypatch.setattr(queue, "POLL_SECONDS", 3600)
    monkeypatch.setattr(queue, "SLOW_POLL_SECONDS", 3600)
    wakeup, jobs = Wakeup(), Jobs(waiting={1}, broken=set())

    async def wait_the_first_time(connection, job):
        if jobs.searches == 1:
            wakeup.notify()
            await until(lambda: jobs.searches == 2)
        else:
            await jobs.do(connection, job)

    async with running(run_queue(database, wakeup, Lock.RUN, jobs.find, wait_the_first_time, at_most(1))):
        await until(lambda: not jobs.waiting)


async def test_a_job_is_taken_over_when_its_claim_ends_with_no_notification(database, monkeypatch):
    monkeypatch.setattr(queue, "SLOW_POLL_SECONDS", 3600)
    jobs = Jobs(waiting={1}, broken=set())
    async with database.connection() as other:
        await other.execute("SELECT pg_advisory_lock($1)", Lock.RUN.key(1))
        async with running(run_queue(database, Wakeup(), Lock.RUN, jobs.find, jobs.do, at_most(1))):
            await jobs.after_more_searches()
            assert jobs.waiting
            await other.execute("SELECT pg_advisory_unlock_all()")
            await until(lambda: not jobs.waiting)


async def test_a_loop_runs_again_when_its_step_says_that_more_is_due(monkeypatch):
    monkeypatch.setattr(queue, "SLOW_POLL_SECONDS", 3600)
    due_in = [None, -1, 0.001]

    async def step():
        return due_in.pop()

    async with running(repeat("A step", Wakeup(), step)):
        await until(lambda: not due_in)
