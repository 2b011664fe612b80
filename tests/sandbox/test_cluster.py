"""A real cluster of three nodes. The last test destroys it, and conftest.py keeps that one last."""

import asyncio
from contextlib import suppress
from dataclasses import replace

import psutil
import pytest

from core.objects import Objects
from sandbox.api import Command, SandboxLost, SandboxUnavailable
from sandbox.backends import diagnose
from sandbox.cluster import transfer
from sandbox.policy import Policy
from tests.support.repos import commit_files, git, make_repo, project_of
from tests.support.sandboxes import Nap, open_rig, until

FILES = {f"pkg{number % 4}/m{number}.py": f"N = {number}\n" for number in range(40)}


@pytest.fixture
def project(tmp_path):
    origin = make_repo(tmp_path / "origin", FILES)
    commit_files(origin, {"deps.lock": "one"})
    git(tmp_path, "clone", "-q", "--depth=1", f"file://{origin}", "repo")
    return project_of(tmp_path / "repo", tmp_path)[0]


def on(cluster):
    return {"backend": "ray", "address": cluster.address}


async def test_a_delta_holds_only_what_the_other_side_lacks(project):
    async with open_rig(project) as rig:
        objects, first = Objects(project.store / "objects"), rig.edited({"pkg0/m0.py": "N = -1\n"})
        sent = await transfer.delta(objects, first, rig.tree)
        again = await transfer.delta(objects, rig.edited({"top.py": "T = 1\n"}, first), rig.tree, sent)
    assert len(sent) == 3 and list(sent)[-1] == first and len(again) == 2


async def test_doctor_checks_each_node(cluster):
    summary, *nodes = await diagnose(Policy(**on(cluster)))
    assert summary.ok and len({node.name for node in nodes}) == 3
    assert all(node.ok and "bubblewrap runs commands" in node.detail for node in nodes)


async def test_a_node_whose_setup_fails_stops_the_run_before_it_starts(cluster, project):
    with pytest.raises(SandboxUnavailable, match=r"(?s)Node \S+ cannot run commands.*no compiler"):
        async with open_rig(replace(project, setup=("echo no compiler; false",)), **on(cluster)):
            pass


@pytest.mark.destroys_cluster
async def test_work_spreads_without_keys_and_outlives_nodes_but_not_the_cluster(
    cluster, project, monkeypatch
):
    monkeypatch.setenv("QINIU_API_KEY", "planted-key")
    project, progress, nap = replace(project, setup=("mkdir .venv; cp deps.lock .venv",)), [], Nap()
    async with open_rig(project, progress.append, **on(cluster)) as rig:
        assert rig.sandbox.capacity == 3 and sum("history" in line for line in progress) == 3
        script = f"cat .venv/deps.lock >>pkg0/m0.py; git log --oneline | wc -l; {nap}; :"
        runs = [asyncio.ensure_future(rig.run(script, capture=True)) for _ in range(3)]
        await until(lambda: len(nap.processes()) == 3)
        busy = {cluster.node_of(process) for process in nap.processes()}
        assert busy == cluster.nodes.keys() - {"head"}
        environments = []
        for process in (p for name in busy for p in psutil.Process(cluster.nodes[name].pid).children(True)):
            with suppress(psutil.NoSuchProcess):
                environments.append(process.environ())
        assert len(environments) > len(busy) and not any("planted-key" in e.values() for e in environments)

        cluster.kill(min(busy))
        await until(lambda: rig.sandbox.capacity == 2)
        while not all(run.done() for run in runs):
            nap.end()
            await asyncio.sleep(0.05)
        outcomes = [run.result() for run in runs]
        assert {(o.stdout, o.tree) for o in outcomes} == {("1\n", rig.edited({"pkg0/m0.py": "N = 0\none"}))}
        assert len({outcome.node for outcome in outcomes}) == 2

        await asyncio.to_thread(cluster.add_nodes, "d")
        await until(lambda: rig.sandbox.capacity == 3)

    progress.clear()
    async with open_rig(project, progress.append, **on(cluster)) as rig:
        assert progress == []  # Every node has the history from the first run.
        running = asyncio.ensure_future(rig.sandbox.session().run(rig.tree, Command(str(nap))))
        await until(nap.processes)
        cluster.kill("head")
        with pytest.raises(SandboxLost, match="Ray cluster"):
            await running
        await until(lambda: not nap.processes())
