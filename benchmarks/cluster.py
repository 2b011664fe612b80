"""Measures the Ray backend beside the local one: `python -m benchmarks.cluster`.

The nodes share this machine's cores, so the checks sleep. It shows the harness's cost, not a real speed-up.
"""

import asyncio
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import psutil

from tests.support.ray_cluster import ray_cluster
from tests.support.repos import make_repo, project_of
from tests.support.sandboxes import open_rig, until

FILES, CHANGED = 5_000, 5
CHECKS, CHECK = 24, "sleep 1"
SAMPLES = 40


def trees(rig, count):
    """New trees that each differ from the base in a few files."""
    edits = (
        {f"pkg{n}/m{n * 50}.py": f"N = {time.time_ns()}\n" for n in range(CHANGED)} for _ in range(count)
    )
    return [rig.edited(edit) for edit in edits]


async def check(rig, script, tree):
    began = time.perf_counter()
    await rig.output(script, tree, sees_denied=True)
    return time.perf_counter() - began


async def warm_up(rig):
    await asyncio.gather(*(check(rig, CHECK, tree) for tree in trees(rig, 2 * rig.sandbox.capacity)))


async def latency(rig):
    return statistics.median([await check(rig, "true", tree) for tree in trees(rig, SAMPLES)])


async def throughput(rig):
    await warm_up(rig)
    work, began = trees(rig, CHECKS), time.perf_counter()
    await asyncio.gather(*(check(rig, CHECK, tree) for tree in work))
    return CHECKS / (time.perf_counter() - began)


async def cpu_per_command(rig):
    """Seconds of CPU in the supervisor's process, and in its Ray driver."""
    children = psutil.Process().children(recursive=True)
    driver = [child for child in children if "sandbox.cluster.driver" in " ".join(child.cmdline())][-1]
    work = trees(rig, 5 * SAMPLES)
    before = time.process_time(), sum(driver.cpu_times()[:2])
    await asyncio.gather(*(check(rig, "true", tree) for tree in work))
    after = time.process_time(), sum(driver.cpu_times()[:2])
    return [(end - start) / len(work) for start, end in zip(before, after, strict=True)]


async def main(folder):
    files = {f"pkg{number // 50}/m{number}.py": f"N = {number}\n" for number in range(FILES)}
    project = project_of(make_repo(folder / "repo", files), folder)[0]
    async with open_rig(project) as rig:
        await warm_up(rig)
        local = await latency(rig)
    with ray_cluster("a", hidden=folder) as cluster, cluster.joined():
        async with open_rig(project, backend="ray", address=cluster.address) as rig:
            one, remote = await throughput(rig), await latency(rig)
            await asyncio.to_thread(cluster.add_nodes, "b", "c", "d")
            await until(lambda: rig.sandbox.capacity == 4)
            four, (supervisor, driver) = await throughput(rig), await cpu_per_command(rig)
    print(f"{FILES:,} files, {CHANGED} changed for each command; {os.cpu_count()} cores; one CPU a node")
    print(f"Checks of `{CHECK}` a second: {one:.2f} on one node, {four:.2f} on four")
    print(f"  ratio {four / one:.2f}x (target: at least 3x)")
    print(f"A session with one empty command: {local * 1000:.0f} ms local, {remote * 1000:.0f} ms remote")
    print(f"  {(remote - local) * 1000:.0f} ms more, {remote / local:.2f}x (target: under 100 ms more)")
    print(f"CPU a command: {supervisor * 1000:.1f} ms in the supervisor, {driver * 1000:.1f} in its driver")
    return four / one >= 3 and remote - local < 0.1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        sys.exit(0 if asyncio.run(main(Path(name))) else 1)
