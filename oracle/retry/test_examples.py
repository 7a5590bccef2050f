"""Plain examples for what no model predicts: misuse, stopping, and the real clock and event loop."""

import asyncio
import json
import time

import pytest

from subjects.retry import Executor, MemoryStorage, RetryPolicy


def run(scenario, provider=None, **options):
    """Play `scenario(executor, storage)` on a started executor. By default, the provider never answers."""

    async def main():
        storage = MemoryStorage()
        executor = Executor(storage, provider or (lambda *_: asyncio.Event().wait()), **options)
        await executor.start()
        async with asyncio.timeout(5):
            await scenario(executor, storage)
        await executor.stop()

    asyncio.run(main())


async def offline(*_):
    raise ConnectionError


def test_the_defaults_use_the_wall_clock_and_jitter():
    async def scenario(executor, storage):
        before = time.time() * 1000
        executor.commit("order", {})
        for _ in range(20):
            await asyncio.sleep(0)
        row = json.loads(storage.texts["order"])
        assert type(row["created_at"]) is type(row["next_attempt_at"]) is int
        assert before - 1 <= row["created_at"] <= time.time() * 1000
        assert before + 999 <= row["next_attempt_at"] <= time.time() * 1000 + 1300

    run(scenario, offline)
    assert len({RetryPolicy().delay_ms(6) for _ in range(20)}) > 1


def test_a_policy_can_be_shared_since_it_cannot_be_changed():
    with pytest.raises(AttributeError):
        RetryPolicy().max_retries = 3


def test_a_pending_id_cannot_be_committed_again():
    async def scenario(executor, _):
        executor.commit("order", {"total": 1})
        with pytest.raises(ValueError, match="'order' is still pending"):
            executor.commit("order", {"total": 2})
        assert executor.collection.rows() == {"total": 1}

    run(scenario)


def test_commit_needs_a_running_executor():
    with pytest.raises(RuntimeError, match=r"^The executor is not running\. Await start\(\) first\.$"):
        Executor(MemoryStorage(), asyncio.sleep).commit("order", {})


def test_stop_cancels_the_callers_and_keeps_their_rows():
    async def scenario(executor, storage):
        caller = executor.commit("order", {})
        await asyncio.sleep(0)
        await executor.stop()
        assert asyncio.all_tasks() == {asyncio.current_task()}
        await asyncio.sleep(0)
        assert caller.cancelled()
        assert list(storage.texts) == ["order"]
        with pytest.raises(RuntimeError, match="not running"):
            executor.commit("another", {})

    run(scenario)


def test_a_caller_that_gives_up_does_not_cancel_the_delivery():
    async def scenario(executor, storage):
        executor.commit("order", {"total": 1}).cancel()
        await executor.wait("order")
        assert (executor.collection.rows(), storage.texts) == ({"total": 1}, {})

    run(scenario, lambda *_: asyncio.sleep(0))


def test_a_wrong_answer_is_named_in_the_callers_error():
    async def scenario(executor, _):
        with pytest.raises(TypeError, match="True, False or None, not str"):
            await executor.commit("order", {})

    run(scenario, offline, should_retry=lambda *_: "yes")
