"""How a limiter shares its units among callers."""

import asyncio

import pytest

from cubemill.core.errors import Busy
from cubemill.core.limits import Limiter


async def test_callers_take_turns_however_many_requests_one_has_queued():
    limiter, order = Limiter("jobs", shared=1, waiting=None), []

    async def work(caller):
        async with limiter.slot(caller):
            order.append(caller)
            await asyncio.sleep(0)

    await asyncio.gather(*map(work, "aaaabbc"))
    assert "".join(order) == "abcabaa"


async def test_a_full_queue_refuses_only_its_own_caller_and_a_cancelled_wait_frees_its_place():
    limiter = Limiter("jobs", shared=1, waiting=1)

    async def work(caller):
        async with limiter.slot(caller):
            return caller

    async with limiter.slot("a"):
        left, at_its_turn, other = (asyncio.create_task(work(caller)) for caller in "abc")
        await asyncio.sleep(0)
        with pytest.raises(Busy, match="Too many jobs"):
            await work("a")
        left.cancel()
        await asyncio.wait([left])
    at_its_turn.cancel()
    assert await asyncio.wait_for(asyncio.gather(other, work("a")), 60) == ["c", "a"]


def test_the_reserve_is_for_callers_that_hold_little():
    limiter = Limiter("bodies", shared=100, reserve=15, allowance=10)
    with limiter.budget("a") as greedy, limiter.budget("b") as modest, limiter.budget("c") as late:
        greedy(100)
        modest(10)
        for take, amount in ((greedy, 1), (modest, 1), (late, 6)):
            with pytest.raises(Busy):
                take(amount)
        late(5)
    with limiter.budget("b") as take:
        take(100)
