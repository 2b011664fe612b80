"""A command waits for a busy workspace only where that is likely to be quicker than filling another."""

import asyncio

import pytest

from core.objects import Objects
from sandbox.workspace.pool import Pool


@pytest.fixture
def pool(tmp_path):
    for name in ("objects", "workspaces"):
        (tmp_path / name).mkdir()
    pool = Pool(tmp_path / "workspaces", Objects(tmp_path / "objects"), None)
    yield pool
    pool.close()


async def test_a_workspace_that_is_slow_to_fill_is_waited_for(pool):
    first = await pool.take(briefly=True)
    first.files.seconds_to_fill = 600
    waiting = asyncio.create_task(pool.take(briefly=True))
    await asyncio.sleep(0)
    assert not waiting.done()
    pool.give_back(first)
    assert await waiting is first


async def test_the_time_that_it_takes_to_prepare_is_waited_as_well(pool):
    first = await pool.take(briefly=True)
    async with first.preparing:
        waiting = asyncio.create_task(pool.take(briefly=True))
        await asyncio.sleep(0.01)
        assert not waiting.done()
        pool.give_back(first)
    assert await waiting is first


@pytest.mark.parametrize(("briefly", "seconds_to_fill"), [(True, 0.01), (False, 600)])
async def test_one_that_is_quick_to_fill_or_kept_by_a_coder_is_not(pool, briefly, seconds_to_fill):
    first = await pool.take(briefly=briefly)
    first.files.seconds_to_fill = seconds_to_fill
    assert await pool.take(briefly=True) is not first
